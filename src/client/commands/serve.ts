import { Option } from "commander";
import type { LaunchMode } from "../../common/protocol/daemon.ts";
import { addSettingFlags, type DefineCommand, hostOption } from "./command.ts";

export const define: DefineCommand = (command, context) => {
  addSettingFlags(command)
    .addOption(hostOption())
    .addOption(new Option("--mode <mode>").choices(["on-demand", "service"]).hideHelp())
    .action(async ({ mode = "foreground" }: { mode?: LaunchMode }) => {
      const { runDaemon } = await context.loadDaemon();
      context.exitWith(await runDaemon({ ...context.sources(), mode }));
    });
};
