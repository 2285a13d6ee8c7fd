/** Runs git, npm and Node for an upgrade. No shell is involved, so every argument stays text. */
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import type { Environment } from "../../common/settings/load.ts";
import { withoutGitRedirects } from "../../common/system/git-environment.ts";
import { upgradeFailed } from "./source.ts";

/** Enough to compile SQLite on a slow machine. */
const STEP_MS = 30 * 60_000;
const SHOWN_LINES = 15;

export interface ProgramContext {
  cwd: string;
  env: Environment;
  timeout?: number;
}

export const lastLines = (text: string) => text.trim().split("\n").slice(-SHOWN_LINES).join("\n");

/** Resolves to the standard output. `what` names the step in a failure. */
export function run(what: string, program: string, args: string[], place: ProgramContext): Promise<string> {
  const options = { timeout: STEP_MS, maxBuffer: 1 << 26, windowsHide: true, ...place };
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, options, (error, stdout, stderr) => {
      if (!error) return resolve(stdout);
      if (error.code === "ENOENT") return reject(upgradeFailed(`${what} needs ${program}. Put it on the PATH.`));
      const ending = error.killed ? "took too long" : `failed (${error.signal ?? `exit code ${error.code}`})`;
      reject(upgradeFailed(`${what} ${ending}.\n${lastLines(stderr || stdout)}`.trim()));
    });
    child.stdin?.end();
  });
}

export function git(args: string[], { cwd, env }: ProgramContext): Promise<string> {
  return run(`git ${args[0]}`, "git", args, { cwd, env: withoutGitRedirects(env) });
}

/** Only a shell can start npm.cmd, so on Windows Node runs the script that npm.cmd would. */
export function npmCommand(folders: string[], platform = process.platform): [program: string, ...args: string[]] {
  if (platform !== "win32") return ["npm"];
  const script = folders.map((folder) => join(folder, "node_modules", "npm", "bin", "npm-cli.js")).find(existsSync);
  if (!script) throw upgradeFailed("npm is neither beside Node nor on the PATH. Install it, then try again.");
  return [process.execPath, script];
}

/** Works on the package in `cwd`, with this Node first on the PATH, so that native modules are built for it. */
export function npm(args: string[], { cwd, env }: ProgramContext): Promise<string> {
  const pathName = Object.keys(env).find((name) => name.toUpperCase() === "PATH") ?? "PATH";
  const folders = [dirname(process.execPath), ...(env[pathName]?.split(delimiter) ?? [])];
  const [program, ...first] = npmCommand(folders);
  const flags = ["--global=false", `--prefix=${cwd}`, "--no-audit", "--no-fund", "--no-update-notifier"];
  const place = { cwd, env: { ...env, [pathName]: folders.join(delimiter) } };
  return run(`npm ${args[0]}`, program, [...first, ...args, ...flags], place);
}
