import { HiveError } from "../../common/errors.ts";
import { installedService } from "../../service/supervisors/supervisor.ts";
import { examineListener } from "../doctor/listener.ts";
import { probe } from "../https/client.ts";
import { stopService } from "../install-service.ts";
import { stopDaemon } from "../launch.ts";
import { withProgress } from "../terminal.ts";
import { addSettingFlags, type DefineCommand, INSTANCE } from "./command.ts";

export const define: DefineCommand = (command, context) => {
  addSettingFlags(command, INSTANCE).action(async () => {
    const settings = context.settings();
    const service = installedService(settings, context.env);
    // A supervisor can also stop a daemon whose credentials are damaged.
    const status = await probe(settings).catch(() => undefined);
    const wasActive = service && (await service.activity()).active;
    await withProgress("Stopping the daemon", async () => {
      if (service) await stopService(service, settings);
      if (status && !(service && status.mode === "service")) await stopDaemon(settings);
    });
    const left = status ? undefined : await examineListener(settings);
    if (left?.state === "unverified") {
      const cure = "Hive cannot ask an unverified listener to stop. If it is your daemon, end its process yourself.";
      throw new HiveError("BUSY", `${left.problem}\n${cure}`);
    }
    if (!status && !wasActive) return context.print("The daemon is not running.");
    context.print(status ? `Stopped the daemon (pid ${status.pid}).` : "Stopped the service.");
    if (service)
      context.print("The service stays installed: `hive restart` starts it, and so does a host that needs it.");
  });
};
