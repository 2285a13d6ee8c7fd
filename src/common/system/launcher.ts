/**
 * How a launcher finds the version that `hive self-upgrade` switched to. Launchers of every age read the
 * runtime root, so its layout must stay as it is.
 */
import { existsSync, readFileSync, realpathSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { parseArgs } from "node:util";
import { type Environment, loadRuntimeRoot } from "../settings/load.ts";
import { HANDED_OVER_BY, LAUNCHER, PACKAGE_NAME, programIn } from "./installation.ts";

export const LAUNCHER_ROOT = dirname(dirname(LAUNCHER));

export function runtimeFiles(runtimeRoot: string) {
  return {
    versions: join(runtimeRoot, "versions"),
    /** A link to one of `versions`. */
    current: join(runtimeRoot, "current"),
    /** Stands in for `current` during a switch on Windows, which cannot rename one junction over another. */
    outgoing: join(runtimeRoot, "outgoing"),
    /** The `launcherStamp` of each launcher that follows `current`, one a line. */
    launchers: join(runtimeRoot, "launchers"),
  };
}

export function versionFiles(folder: string) {
  return {
    packageRoot: join(folder, "node_modules", PACKAGE_NAME),
    /** Holds an empty file for each process that runs this version, named by its id. */
    running: join(folder, "running"),
  };
}

export function versionAt(packageRoot: string): string {
  return String(JSON.parse(readFileSync(join(packageRoot, "package.json"), "utf8")).version);
}

/** Changes when the user installs or builds over the launcher, which then runs its own code again. */
export function launcherStamp(): string {
  const { size, mtimeMs } = statSync(LAUNCHER);
  return JSON.stringify([LAUNCHER, versionAt(LAUNCHER_ROOT), size, Math.floor(mtimeMs / 1000)]);
}

/** The folder of the version that the launcher hands over to, if it does. */
export function switchedFolder(runtimeRoot: string): string | undefined {
  const { launchers, current, outgoing } = runtimeFiles(runtimeRoot);
  if (!existsSync(launchers) || !readFileSync(launchers, "utf8").split("\n").includes(launcherStamp())) return;
  const link = [current, outgoing].find((path) => existsSync(programIn(versionFiles(path).packageRoot)));
  return link && realpathSync(link);
}

function findFolder(args: string[], env: Environment): string | undefined {
  try {
    const { profile } = parseArgs({ args, options: { profile: { type: "string" } }, strict: false }).values;
    return switchedFolder(loadRuntimeRoot(env, typeof profile === "string" ? { profile } : {}));
  } catch {
    // The launcher's own code runs, and reports a bad profile or hive.env.
    return undefined;
  }
}

function markRunning(folder: string): void {
  const mark = join(versionFiles(folder).running, String(process.pid));
  try {
    writeFileSync(mark, "");
    process.on("exit", () => rmSync(mark, { force: true }));
  } catch {
    // A full or read-only disk must not keep Hive from starting.
  }
}

/** Runs the switched version in this process. False means that the caller is the one to run. */
export function handOver(args: string[], env: Environment): boolean {
  const folder = HANDED_OVER_BY in globalThis ? undefined : findFolder(args, env);
  if (!folder) return false;
  markRunning(folder);
  Reflect.set(globalThis, HANDED_OVER_BY, LAUNCHER);
  createRequire(LAUNCHER)(programIn(versionFiles(folder).packageRoot));
  return true;
}
