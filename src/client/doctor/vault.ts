/** The vault's folder and its git repository. */
import { accessSync, constants, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { errorCode, errorMessage } from "../../common/errors.ts";
import { withoutGitRedirects } from "../../common/system/git-environment.ts";
import { type Finding, failed, type Instance, ok, skipped, tryProgram, warning } from "./check.ts";

/** A client that was given no vault uses the daemon's. */
function vaultOf({ settings, listener }: Instance): string {
  const fromDaemon = listener.state === "healthy" && !settings.given.has("vaultPath");
  return fromDaemon ? listener.status.binding.vault : settings.vaultPath;
}

export function checkVault(instance: Instance): Finding[] {
  const vault = vaultOf(instance);
  try {
    readdirSync(vault);
  } catch (error) {
    if (errorCode(error) === "ENOENT") {
      return [failed(`${vault} does not exist.`, "Run `hive init`, or set HIVE_VAULT_PATH to your vault.")];
    }
    const cure = "Set HIVE_VAULT_PATH to a folder that your account can read.";
    return [failed(`${vault} cannot be listed (${errorMessage(error)}).`, cure)];
  }
  try {
    if (!instance.settings.readOnly) accessSync(vault, constants.W_OK);
    return [ok(vault)];
  } catch {
    return [failed(`${vault} is not writable.`, "Give your account write access, or set HIVE_READ_ONLY=true.")];
  }
}

export async function checkGit(instance: Instance): Promise<Finding[]> {
  const { listener, sources } = instance;
  const vault = vaultOf(instance);
  const problem = listener.state === "healthy" && listener.status.git.problem;
  if (problem) {
    const cure = `Run \`git status\` in ${vault} and put right what it reports. Hive then commits what is queued.`;
    return [failed(`The daemon cannot commit: ${problem}`, cure)];
  }
  const git = (...args: string[]) => tryProgram("git", args, { ...withoutGitRedirects(sources.env), LC_ALL: "C" });
  const hasRepository = existsSync(join(vault, ".git"));
  const version = await git("--version");
  if (!version.succeeded) {
    const report = hasRepository ? failed : warning;
    return [report(`git does not run (${version.text}), so notes get no history.`, "Install git, on the PATH.")];
  }
  if (!existsSync(vault)) return [skipped("Needs a vault.")];
  const folder = await git("-C", vault, "rev-parse", "--absolute-git-dir");
  if (!folder.succeeded) {
    if (!hasRepository && folder.text.includes("not a git repository")) {
      return [warning("The vault is not a git repository, so notes get no history.", `Run \`git init\` in ${vault}.`)];
    }
    return [failed(`git cannot open the vault: ${folder.text}`, `Run \`git status\` in ${vault}, and do as it says.`)];
  }
  const lock = join(folder.text, "index.lock");
  if (existsSync(lock)) return [warning(`${lock} holds up commits.`, "If it stays while no git runs, delete it.")];
  return [ok(`${version.text}, ${folder.text}`)];
}
