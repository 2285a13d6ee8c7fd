/** Starts the daemon through its supervisor, and waits until it answers and has proved its identity. */
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join, parse } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { HiveError } from "../common/errors.ts";
import type { StatusReport } from "../common/protocol/daemon.ts";
import type { Settings } from "../common/settings/load.ts";
import type { Supervisor } from "../service/supervisors/definition.ts";
import { obstacle, serviceSettings } from "../service/supervisors/supervisor.ts";
import { probe } from "./https/client.ts";

const POLL_MS = 50;
const ASK_SUPERVISOR_MS = 1000;
/** A start request does nothing while the previous daemon is still exiting, so it is repeated after that exit. */
const MAX_STARTS = 2;

/** The reason that a daemon has logged for its failure since then. */
function loggedFailure(settings: Settings, since: number): string | undefined {
  try {
    const { dir, name } = parse(serviceSettings(settings).logPath);
    const line = readdirSync(dir)
      .filter((file) => file.startsWith(`${name}-`) && statSync(join(dir, file)).mtimeMs >= since)
      .flatMap((file) => readFileSync(join(dir, file), "utf8").split("\n"))
      .findLast((entry) => entry.includes('"daemon.failed"'));
    return line && JSON.parse(line).err.message;
  } catch {
    return undefined;
  }
}

export async function startService(supervisor: Supervisor, settings: Settings, waitMs: number): Promise<StatusReport> {
  const blocked = obstacle(settings);
  if (blocked) throw new HiveError("SERVICE_FAILED", `${blocked.problem} ${blocked.cure}`);
  const since = Date.now();
  await supervisor.start();
  let starts = 1;
  let askedAt = Date.now();
  for (; Date.now() < since + waitMs; await sleep(POLL_MS)) {
    // The daemon's own error about a taken port is more useful than a failed identity check.
    const status = await probe(settings).catch(() => undefined);
    if (status) return status;
    if (Date.now() - askedAt < ASK_SUPERVISOR_MS) continue;
    const { active } = await supervisor.activity();
    askedAt = Date.now();
    if (active) continue;
    if (loggedFailure(settings, since)) break;
    if (active === null) continue;
    if (starts++ === MAX_STARTS) break;
    await supervisor.start();
  }
  const { detail } = await supervisor.activity();
  const cause = loggedFailure(settings, since) ?? "Run `hive serve` to see why.";
  throw new HiveError("SERVICE_FAILED", `The Hive service did not come up: ${detail}. ${cause}`);
}
