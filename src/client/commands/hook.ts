import { HOOK_EVENTS } from "../../common/protocol/hook.ts";
import { UsageError } from "../command-line.ts";
import { HOOK_HOSTS } from "../hook/hosts.ts";
import { ACCESS, addSettingFlags, type DefineCommand, INSTANCE } from "./command.ts";

/** Only the help is here. A host's call goes straight to client/hook/, which loads no package. */
export const define: DefineCommand = (command) => {
  command
    .argument("<host>", `One of ${Object.keys(HOOK_HOSTS).join(", ")}.`)
    .argument("<event>", `One of ${HOOK_EVENTS.join(", ")}.`)
    .option("--no-record", "Keep no conversation, and no record of what was told.")
    .option("--no-record-in <project>", "The same for one project, repository or folder. It may be repeated.")
    .option("--env <name=value>", "A variable of the host's entry, which a hook would not get. It may be repeated.");
  addSettingFlags(command, [...INSTANCE, "vaultPath", ...ACCESS]).action(() => {
    throw new UsageError("A host runs this, with JSON on stdin. Set that up with `hive connect <host> --hooks`.");
  });
};
