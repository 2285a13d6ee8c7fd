/** The daemon's life: start, serve, drain, and perhaps start again with new settings. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Logger } from "pino";
import { type ErrorCode, errorCode, errorMessage, HiveError } from "../../../common/errors.ts";
import { EXIT_MISCONFIGURED, EXIT_UPGRADED, type LaunchMode } from "../../../common/protocol/daemon.ts";
import { ensureIdentity, type Identity, readIdentity } from "../../../common/security/identity.ts";
import { makePrivateFolder, writePrivateFile } from "../../../common/security/private-files.ts";
import type { Settings } from "../../../common/settings/load.ts";
import { SETTINGS } from "../../../common/settings/schema.ts";
import { LAUNCHER, VERSION } from "../../../common/system/installation.ts";
import { acquireOsLock, type OsLock } from "../../../common/system/os-lock.ts";
import { DAY_MS } from "../../../common/time.ts";
import { endsWithin } from "../../async/abort.ts";
import { type Log, openLog } from "../../log.ts";
import { type DaemonServer, type ServerOptions, startServer } from "../http.ts";
import { refuseTakenPort } from "./listen.ts";
import { watchForUpgrade } from "./upgrade-watch.ts";

/** The settings by which a relay finds this daemon and its credentials, or starts the same one. */
const LOCATING = ["profile", "port", "dbPath", "vaultPath"] as const;

function quote(word: string): string {
  if (process.platform === "win32") return /^[\w=:.\\/-]+$/.test(word) ? word : `"${word}"`;
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** The line is typed in another shell, so it carries what hive.env does not. Its entry starts a daemon when none runs. */
function hostCommand(settings: Settings): string {
  const given = LOCATING.filter((key) => (settings.given.get(key)?.source ?? "hive.env") !== "hive.env");
  const variables = given.flatMap((key) =>
    SETTINGS[key].flag ? [] : `${SETTINGS[key].name}=${quote(String(settings[key]))}`,
  );
  const flags = given.flatMap((key) => (SETTINGS[key].flag ? [`--${SETTINGS[key].flag}`, String(settings[key])] : []));
  const words = [process.execPath, LAUNCHER, "connect", "claude-code", "--hooks", ...flags];
  return [...variables, ...words.map(quote)].join(" ");
}

/** What the daemon prints once it listens. */
function banner(settings: Settings, logFile: string): string {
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

/** The identity to serve with, renewed if it is close to expiry, and when to ask again. Nothing may be listening. */
async function freshIdentity(
  stateDir: string,
  warn: (message: string) => void,
): Promise<{ identity: Identity; renewAt: number }> {
  try {
    const identity = await ensureIdentity(stateDir);
    return { identity, renewAt: identity.renewAt };
  } catch (error) {
    if (error instanceof HiveError) throw error;
    // A full disk must not stop a daemon whose certificate still holds.
    const identity = readIdentity(stateDir);
    if (identity.expiresAt <= Date.now()) throw error;
    warn(`Cannot renew the certificate: ${errorMessage(error)}. Hive tries again within a day.`);
    return { identity, renewAt: Math.min(Date.now() + DAY_MS, identity.expiresAt) };
  }
}

/** Enough for a daemon that has just closed its port to let go. */
const LOCK_WAIT_MS = 250;
/** For running calls, and again for the parts. Together they stay within a relay's default reconnect window. */
const DRAIN_STEP_MS = 20_000;
/** Failures that starting again cannot cure. */
const MISCONFIGURED: readonly ErrorCode[] = ["BAD_SETTING", "PORT_TAKEN", "BAD_IDENTITY", "NATIVE_MODULE"];

type RunningParts = ServerOptions["parts"] & { busy(): boolean; close(): Promise<void> };

export interface DaemonProcess {
  mode: LaunchMode;
  readSettings(): Settings;
  startParts(settings: Settings, log: Logger): Promise<RunningParts>;
  print(text: string): void;
  printError(text: string): void;
  /** Stops the daemon. Its reason is a text for the log, or the error that makes it fail. */
  signal: AbortSignal;
  drainStepMs?: number;
}

function explain(error: unknown): string {
  if (error instanceof HiveError) return error.message;
  if (errorCode(error)) return `Hive cannot run: ${errorMessage(error)}. Check permissions and free space.`;
  return `Hive failed: ${(error instanceof Error && error.stack) || errorMessage(error)}`;
}

/** One run with one set of settings. Resolves to the settings of the next run, or else to the exit code. */
async function serve(settings: Settings, log: Log, around: DaemonProcess): Promise<Settings | number> {
  const { mode, signal, drainStepMs = DRAIN_STEP_MS } = around;
  const { logger } = log;
  const warn = (message: string) => {
    logger.warn(message);
    around.printError(message);
  };
  settings.warnings.forEach(warn);

  let next: Settings | number = 0;
  let stopped = false;
  const ending = new AbortController();
  const ended = new Promise((resolve) => ending.signal.addEventListener("abort", resolve));
  const stop = (reason: string) => {
    stopped = true;
    ending.abort(reason);
  };
  const restart = async (reason: string) => {
    const fresh = around.readSettings();
    if (fresh.port !== settings.port) await refuseTakenPort(fresh.port);
    if (fresh.stateDir === settings.stateDir) await ensureIdentity(fresh.stateDir);
    if (ending.signal.aborted) return;
    next = fresh;
    ending.abort(reason);
  };
  const makeWay = (version: string) => {
    if (ending.signal.aborted) return;
    const then = mode === "foreground" ? " Run `hive serve` to start it." : "";
    around.print(`Hive ${version} is installed, so Hive ${VERSION} stops.${then}`);
    next = EXIT_UPGRADED;
    ending.abort(`version ${version} is installed`);
  };
  const onSignal = () => stop(errorMessage(signal.reason));

  const { identity, renewAt } = await freshIdentity(settings.stateDir, warn);
  const parts = await around.startParts(settings, logger);
  let server: DaemonServer | undefined;
  let watch: NodeJS.Timeout | undefined;
  let closedInTime: boolean;
  signal.addEventListener("abort", onSignal);
  try {
    signal.throwIfAborted();
    server = await startServer({
      settings,
      identity,
      mode,
      parts,
      log: logger,
      patience: { signal, onWait: warn },
      onStop: () => stop("asked to stop"),
      onRestart: () => restart("asked to restart"),
    });
    recordPort(settings, logger);
    logger.info({ version: VERSION, mode, port: settings.port, vault: settings.vaultPath }, "daemon.started");
    around.print(banner(settings, log.file));
    watch = keepWatch({ settings, renewAt, parts, server, around, stop, restart, warn });
    void watchForUpgrade(settings, logger, ending.signal).then((version) => version && makeWay(version));
    await ended;
    clearInterval(watch);
    logger.info({ reason: ending.signal.reason }, "daemon.stopping");
    if (!(await endsWithin(drainStepMs, server.drain()))) warn("Some calls did not finish before the stop.");
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    signal.removeEventListener("abort", onSignal);
    // The port stays open until all is saved, so a client that sees it closed may start the next daemon.
    closedInTime = await endsWithin(drainStepMs, parts.close()).finally(() => server?.close());
  }
  if (!closedInTime) {
    throw new HiveError("DEADLINE", "Background work did not finish before the stop. The next start takes it up.");
  }
  return stopped || signal.aborted ? 0 : next;
}

/** For people only: clients derive the port. */
function recordPort({ stateDir, port }: Settings, logger: Logger): void {
  try {
    writePrivateFile(join(stateDir, "daemon.port"), String(port));
  } catch (error) {
    logger.warn({ err: error }, "cannot write daemon.port");
  }
}

interface Watched {
  settings: Settings;
  renewAt: number;
  parts: RunningParts;
  server: DaemonServer;
  around: DaemonProcess;
  stop(reason: string): void;
  restart(reason: string): Promise<void>;
  warn(message: string): void;
}

/** Looks out for the daemon's own reasons to stop or to restart. */
function keepWatch({ settings, renewAt, parts, server, around, stop, restart, warn }: Watched): NodeJS.Timeout {
  const idleExitMs = settings.idleExitS * 1000;
  let busyAt = performance.now();
  let lastProblem = "";

  async function look(): Promise<void> {
    if (around.mode === "on-demand") {
      if (parts.busy()) busyAt = performance.now();
      if (Math.min(server.idleMs(), performance.now() - busyAt) >= idleExitMs) return stop("idle");
    }
    if (Date.now() >= renewAt) return restart("the certificate is due for renewal");
    if (!existsSync(settings.vaultPath) && around.readSettings().vaultPath !== settings.vaultPath) {
      return restart("the settings name another vault");
    }
  }

  function report(error: unknown): void {
    const problem = errorMessage(error);
    if (problem !== lastProblem) warn(`Hive keeps its present settings. ${problem}`);
    lastProblem = problem;
  }

  return setInterval(() => look().catch(report), Math.min(1000, idleExitMs / 2));
}

/** Runs the daemon until it stops, and resolves to its exit code. */
export async function live(around: DaemonProcess): Promise<number> {
  // The lock is kept across a restart, so that no other daemon slips in.
  let owned: { stateDir: string; lock: OsLock } | undefined;
  let log: Log | undefined;
  try {
    let next: Settings | number = around.readSettings();
    while (typeof next !== "number") {
      const { stateDir } = next;
      makePrivateFolder(stateDir);
      if (owned?.stateDir !== stateDir) {
        const lock = await acquireOsLock(join(stateDir, "daemon.lock"), LOCK_WAIT_MS);
        if (!lock) {
          around.print(`Hive is already running for ${stateDir}. \`hive status\` shows it, and \`hive stop\` ends it.`);
          return 0;
        }
        owned?.lock.release();
        owned = { stateDir, lock };
      }
      await log?.close();
      log = openLog(next, around.printError);
      next = await serve(next, log, around);
    }
    if (around.signal.reason instanceof Error) throw around.signal.reason;
    log?.logger.info("daemon.stopped");
    return next;
  } catch (error) {
    around.printError(explain(error));
    log?.logger.error({ err: error }, "daemon.failed");
    const isLasting = error instanceof HiveError && MISCONFIGURED.includes(error.code);
    return isLasting && around.mode === "service" ? EXIT_MISCONFIGURED : 1;
  } finally {
    await log?.close();
    owned?.lock.release();
  }
}
