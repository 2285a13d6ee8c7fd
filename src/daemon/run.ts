/** Ties the daemon to its process: signals, standard streams and the exit code. */
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import { setFlagsFromString } from "node:v8";
import type { Logger } from "pino";
import type { LaunchMode } from "../common/protocol/daemon.ts";
import { type Environment, type Flags, loadSettings, type Settings } from "../common/settings/load.ts";
import { startParts } from "./serve.ts";
import { live } from "./server/lifecycle/lifecycle.ts";

/** Longer than a whole drain. It ends a daemon whose start hangs, as on a network drive that is gone. */
const GIVE_UP_MS = 45_000;

export interface Launch {
  env: Environment;
  flags: Flags;
  mode: LaunchMode;
}

/** Libraries and child processes read process.env, not the settings. */
function startInEnvironment(settings: Settings, log: Logger) {
  for (const name of Object.keys(process.env)) {
    if (!(name in settings.environment)) delete process.env[name];
  }
  Object.assign(process.env, settings.environment);
  return startParts(settings, log);
}

/** Resolves to the exit code once the daemon has stopped. The caller then ends the process. */
export function runDaemon({ env, flags, mode }: Launch): Promise<number> {
  // Under steady writing V8 otherwise leaves ever more room for garbage, up to four times the live heap.
  setFlagsFromString("--heap-growing-percent=30");
  const stop = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => stop.abort(name));
  // Whoever reads the output may go away; the daemon's clients do not.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  const print = (text: string) => process.stdout.write(`${text}\n`);
  const printError = (text: string) => process.stderr.write(`${text}\n`);
  // Even after a defect, running calls are answered and the commit backlog is drained.
  process.on("uncaughtException", (error) => (stop.signal.aborted ? printError(inspect(error)) : stop.abort(error)));

  async function giveUp(): Promise<number> {
    await once(stop.signal, "abort");
    await sleep(GIVE_UP_MS, undefined, { ref: false });
    printError("Hive did not stop in time, and ends now.");
    return 1;
  }

  // A copy, so that a restart does not take what was adopted from hive.env for the daemon's own environment.
  const inherited = { ...env };
  const readSettings = () => loadSettings(inherited, flags);
  const around = { mode, readSettings, startParts: startInEnvironment, print, printError, signal: stop.signal };
  return Promise.race([live(around), giveUp()]);
}
