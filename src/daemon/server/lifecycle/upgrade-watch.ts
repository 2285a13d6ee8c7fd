/** Notices that the launcher would now start another version than the one that runs. */
import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import type { Logger } from "pino";
import { errorMessage } from "../../../common/errors.ts";
import type { Settings } from "../../../common/settings/load.ts";
import { LAUNCHER, programIn, VERSION } from "../../../common/system/installation.ts";
import { LAUNCHER_ROOT, switchedFolder, versionAt, versionFiles } from "../../../common/system/launcher.ts";

const CHECK_MS = 30_000;

/** npm unpacks a package minutes before it has compiled what the package needs. */
const LOAD_NATIVE_MODULES = `
  const load = require("node:module").createRequire(process.argv[1]);
  const needs = load("../package.json").dependencies ?? {};
  if (needs["better-sqlite3"]) new (load("better-sqlite3"))(":memory:").close();
  if (needs["@parcel/watcher"]) load.resolve("@parcel/watcher");`;

/** Throws while the other version is incomplete. */
async function otherVersion({ runtimeRoot, environment }: Settings, signal: AbortSignal): Promise<string | undefined> {
  const folder = switchedFolder(runtimeRoot);
  const packageRoot = folder ? versionFiles(folder).packageRoot : LAUNCHER_ROOT;
  const version = versionAt(packageRoot);
  if (version === VERSION) return undefined;
  const env = { ...environment, HIVE_RUNTIME_ROOT: runtimeRoot };
  const node = (...args: string[]) =>
    promisify(execFile)(process.execPath, args, { env, signal, timeout: CHECK_MS, windowsHide: true });
  await node("--eval", LOAD_NATIVE_MODULES, programIn(packageRoot));
  const { stdout } = await node(LAUNCHER, "--version");
  if (!stdout.split(/\s+/).includes(version)) throw new Error(`The program is not built from version ${version}.`);
  return version;
}

/** Resolves to the other version once it is complete, or to nothing once `signal` aborts. */
export async function watchForUpgrade(
  settings: Settings,
  log: Logger,
  signal: AbortSignal,
): Promise<string | undefined> {
  let lastProblem = "";
  while (!signal.aborted) {
    try {
      await sleep(settings.upgradePollS * 1000, undefined, { signal, ref: false });
      const version = await otherVersion(settings, signal);
      if (version) return version;
    } catch (error) {
      const problem = errorMessage(error);
      if (!signal.aborted && problem !== lastProblem) log.warn({ problem }, "upgrade.incomplete");
      lastProblem = problem;
    }
  }
  return undefined;
}
