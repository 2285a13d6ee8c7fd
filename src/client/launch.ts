/** Starts a daemon, through its service or else on demand, and stops one. */

import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { closeSync, openSync, readSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, parse } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { backoffMs } from "../common/backoff.ts";
import { errorMessage, HiveError } from "../common/errors.ts";
import { STOP_ROUTE, type StatusReport } from "../common/protocol/daemon.ts";
import { path } from "../common/settings/kinds.ts";
import type { Environment, Settings } from "../common/settings/load.ts";
import { SETTINGS } from "../common/settings/schema.ts";
import { LAUNCHER } from "../common/system/installation.ts";
import { isRunning } from "../common/system/process.ts";
import { installedService } from "../service/supervisors/supervisor.ts";
import { contact, probe } from "./https/client.ts";
import { startService } from "./start-service.ts";

/** Longer than the 65 s for which a daemon waits for a busy port. */
const START_MS = 75_000;
/** Longer than a daemon takes to drain. */
const LOCK_HELD_MS = 45_000;
const STOP_MS = 90_000;
const POLL_MS = 25;

const INHERITED = new RegExp(
  `^(${[
    "PATH|HOME|USER|LOGNAME|LANG|LC_\\w+|TZ|TMPDIR|XDG_\\w+",
    "SYSTEMROOT|SYSTEMDRIVE|WINDIR|COMSPEC|PATHEXT|USERPROFILE|USERNAME|HOMEDRIVE|HOMEPATH|(LOCAL)?APPDATA|TE?MP",
    "(HTTPS?|NO)_PROXY|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|AWS_\\w+",
    "GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)|SSH_AUTH_SOCK|GNUPGHOME",
  ].join("|")})$`,
  "i",
);

/** The daemon outlives its starter and serves other callers, so it inherits only what is listed here. */
export function daemonEnvironment(settings: Settings, env: Environment): Environment {
  const inherited = Object.fromEntries(Object.entries(env).filter(([name]) => INHERITED.test(name)));
  for (const [key, { raw, source }] of settings.given) {
    const setting = SETTINGS[key];
    // The daemon reads hive.env itself, so that a restart sees changes to it.
    if (setting.perCaller || source === "hive.env") continue;
    inherited[setting.name] = setting.kind === path ? path.parse(raw, settings.home) : raw;
  }
  return inherited;
}

/** An empty variable counts as unset, so only a flag can pass on an empty value, such as the notebook's prefix. */
function emptyFlags({ given }: Settings): string[] {
  const empty = [...given].filter(([key, { raw }]) => raw === "" && !SETTINGS[key].perCaller);
  return empty.map(([key]) => `--${SETTINGS[key].flag}=`);
}

/**
 * Starts the daemon, and leaves when its own stdin ends. Some hosts end every descendant of theirs when they exit, in
 * whichever process group, so the daemon must lose its parent. Until then this process ends as the daemon does, and
 * ends the daemon when it is sent anything.
 */
const STARTER = `
  const daemon = require("node:child_process").spawn(process.execPath, process.argv.slice(1), {
    detached: true, windowsHide: true, stdio: ["ignore", "ignore", "inherit"],
  });
  daemon.on("exit", (code, signal) => (signal ? process.kill(process.pid, signal) : process.exit(code)));
  process.stdin.on("data", () => daemon.kill()).on("close", () => process.exit(0));
`;

/** Resolves with the status once a daemon answers, or with nothing when another one holds the lock. */
async function launch(settings: Settings, env: Environment): Promise<StatusReport | undefined> {
  // A pipe would break when this process leaves. An unlinked file takes the daemon's stderr for as long as it runs.
  const file = join(tmpdir(), `hive-start-${randomUUID()}`);
  const stderr = openSync(file, "wx+", 0o600);
  const failure = (what: string) => {
    const buffer = Buffer.alloc(4096);
    const said = buffer.toString("utf8", 0, readSync(stderr, buffer, 0, buffer.length, 0)).trim();
    const cause = said.replace(/^hive: /, "") || "Run `hive serve` to see why.";
    return new HiveError("DAEMON_DOWN", `The Hive daemon could not start (${what}). ${cause}`);
  };
  try {
    rmSync(file);
    const serve = [LAUNCHER, "serve", "--mode", "on-demand", ...emptyFlags(settings)];
    const child = spawn(process.execPath, ["-e", STARTER, "--", ...serve], {
      cwd: parse(process.execPath).root,
      env: daemonEnvironment(settings, env),
      detached: true,
      windowsHide: true,
      stdio: ["pipe", "ignore", stderr],
    });
    const left = new Promise((resolve) => child.once("close", resolve));
    child.stdin?.on("error", () => {});
    let problem: string | undefined;
    child.on("error", (error) => {
      problem = errorMessage(error);
    });
    for (const deadline = Date.now() + START_MS; Date.now() < deadline; await sleep(POLL_MS)) {
      // The daemon's own error about a taken port is more useful than a failed identity check.
      const status = await probe(settings).catch(() => undefined);
      if (status) {
        child.stdin?.end();
        return await left.then(() => status);
      }
      if (child.exitCode === 0) return undefined;
      if (problem || child.exitCode || child.signalCode) {
        throw failure(problem ?? child.signalCode ?? `exit code ${child.exitCode}`);
      }
    }
    child.stdin?.end("stop");
    throw failure(`no answer within ${START_MS / 1000} s`);
  } finally {
    closeSync(stderr);
  }
}

/** Resolves once a daemon answers. That may be one that another process started at the same time. */
export async function startDaemon(settings: Settings, env: Environment): Promise<StatusReport> {
  const deadline = Date.now() + LOCK_HELD_MS;
  for (let failures = 0; Date.now() < deadline; failures++) {
    const pause = backoffMs(250, 2, 2000, failures);
    const service = installedService(settings, env);
    if (service) return startService(service, settings, START_MS);
    let status = await launch(settings, env);
    // Whoever holds the lock is either about to answer, or about to leave.
    for (const until = Date.now() + pause; !status && Date.now() < until; status = await probe(settings)) {
      await sleep(POLL_MS);
    }
    if (status) return status;
  }
  throw new HiveError(
    "DAEMON_DOWN",
    `A Hive daemon holds the lock in ${settings.stateDir}, but does not answer on port ${settings.port}. ` +
      "If it was given another port, set HIVE_DAEMON_PORT to that one; otherwise end its process.",
  );
}

/** Resolves once the process is gone. With `ifUnused`, a daemon that has a relay stays, and the result is false. */
export async function stopDaemon(settings: Settings, { ifUnused = false } = {}): Promise<boolean> {
  const { connection, status } = await contact(settings);
  const route = ifUnused ? `${STOP_ROUTE}?if_unused=1` : STOP_ROUTE;
  const answer = await connection.control("POST", route).finally(() => connection.close());
  if (answer.status === 409) return false;
  for (const deadline = Date.now() + STOP_MS; answer.status === 202 && Date.now() < deadline; await sleep(POLL_MS)) {
    if (!isRunning(status.pid)) return true;
  }
  throw new HiveError("BUSY", `The daemon did not stop (HTTP ${answer.status}). End process ${status.pid} yourself.`);
}
