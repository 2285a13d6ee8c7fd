import { setTimeout as sleep } from "node:timers/promises";
import { HiveError } from "../../common/errors.ts";
import { bindingOf } from "../../common/instance.ts";
import { RESTART_ROUTE, type StatusReport } from "../../common/protocol/daemon.ts";
import type { Environment, Settings } from "../../common/settings/load.ts";
import { isRunning } from "../../common/system/process.ts";
import type { Supervisor } from "../../service/supervisors/definition.ts";
import { installedService, obstacle, serviceSettings } from "../../service/supervisors/supervisor.ts";
import { contact, probe } from "../https/client.ts";
import { stopService } from "../install-service.ts";
import { startDaemon, stopDaemon } from "../launch.ts";
import { messageOf } from "../relay/messages.ts";
import { mismatch } from "../settings-mismatch.ts";
import { withProgress } from "../terminal.ts";
import { addSettingFlags, type DefineCommand, INSTANCE } from "./command.ts";

const RESTART_MS = 90_000;
const POLL_MS = 25;

/** A daemon in a terminal or under a supervisor restarts within its own process, and reads its settings again. */
async function restartInPlace(settings: Settings): Promise<StatusReport> {
  const { connection, status: before } = await contact(settings);
  const answer = await connection.control("POST", RESTART_ROUTE).finally(() => connection.close());
  if (answer.status === 409) {
    throw new HiveError("BAD_SETTING", `The daemon keeps running as it was. ${messageOf(answer.body)}`);
  }
  const deadline = Date.now() + RESTART_MS;
  while (answer.status === 202 && Date.now() < deadline && isRunning(before.pid)) {
    await sleep(POLL_MS);
    const status = await probe(settings);
    if (status) return status;
  }
  throw new HiveError(
    "DAEMON_DOWN",
    `The daemon did not come back. Read its output or its log in ${settings.stateDir}, then run \`hive serve\`.`,
  );
}

/** A new process, so that an exec prefix runs again. It also revives a service that hangs or has given up. */
async function restartService(service: Supervisor, settings: Settings, env: Environment): Promise<StatusReport> {
  const blocked = obstacle(settings);
  if (blocked) throw new HiveError("SERVICE_FAILED", `Nothing was restarted. ${blocked.problem} ${blocked.cure}`);
  if (settings.given.has("vaultPath") && bindingOf(settings).vault !== bindingOf(serviceSettings(settings)).vault) {
    throw new HiveError(
      "DAEMON_MISMATCH",
      `The service takes its vault from ${settings.envFile}. To switch to ${settings.vaultPath}, run \`hive service install\` with it.`,
    );
  }
  await stopService(service, settings);
  return startDaemon(settings, env);
}

export const define: DefineCommand = (command, context) => {
  addSettingFlags(command, ["vaultPath", ...INSTANCE]).action(async () => {
    const settings = context.settings();
    const service = installedService(settings, context.env);
    const before = await probe(settings).catch((error) => (service ? undefined : Promise.reject(error)));
    const status = await withProgress("Restarting the daemon", async () => {
      if (before?.mode === "on-demand") await stopDaemon(settings);
      else if (before && !(service && before.mode === "service")) return restartInPlace(settings);
      return service ? restartService(service, settings, context.env) : startDaemon(settings, context.env);
    });
    context.print(`${before ? "Restarted" : "Started"} the daemon (pid ${status.pid}) on ${status.binding.vault}.`);
    const refusal = mismatch(settings, status);
    if (refusal) throw refusal;
  });
};
