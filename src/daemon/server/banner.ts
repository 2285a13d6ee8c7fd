import { existsSync } from "node:fs";
import type { Settings } from "../../common/settings/load.ts";
import { SETTINGS } from "../../common/settings/schema.ts";
import { LAUNCHER, VERSION } from "../../common/system/installation.ts";

/** The settings by which a relay finds this daemon and its credentials. */
const LOCATING = ["profile", "port", "dbPath"] as const;

function quote(word: string): string {
  if (process.platform === "win32") return /^[\w=:.\\/-]+$/.test(word) ? word : `"${word}"`;
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** A host does not share this shell's environment, so the line carries what hive.env does not. */
function hostCommand(settings: Settings): string {
  const variables = LOCATING.filter((key) => (settings.given.get(key)?.source ?? "hive.env") !== "hive.env").flatMap(
    (key) => ["--env", `${SETTINGS[key].name}=${settings[key]}`],
  );
  const name = settings.profile ? `hive-${settings.profile}` : "hive";
  const words = ["claude", "mcp", "add", "--scope", "user", name, ...variables, "--", process.execPath, LAUNCHER];
  return [...words, "client"].map(quote).join(" ");
}

/** What the daemon prints once it listens. */
export function banner(settings: Settings, logFile: string): string {
  const { profile, port, vaultPath } = settings;
  const init = profile ? `hive init [path] --profile ${profile}` : "hive init [path]";
  const missing = `none at ${vaultPath}. Run \`${init}\`, or set HIVE_VAULT_PATH in ${settings.envFile}.`;
  return [
    `Hive ${VERSION} is running${profile ? ` with the profile ${profile}` : ""}.`,
    `  Endpoint  https://127.0.0.1:${port}/mcp`,
    `  Vault     ${existsSync(vaultPath) ? vaultPath : missing}`,
    `  Log       ${logFile}`,
    "",
    "Add it to a host, such as Claude Code:",
    `  ${hostCommand(settings)}`,
  ].join("\n");
}
