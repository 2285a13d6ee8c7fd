import { VERSION } from "../../common/system/installation.ts";
import { upgrade } from "../../service/upgrade/upgrade.ts";
import { offerModel } from "../model/download.ts";
import { painter, withProgress } from "../terminal.ts";
import { addSettingFlags, type DefineCommand } from "./command.ts";

export const define: DefineCommand = (command, context) => {
  command.argument("[target]", "A version, a tarball's path or URL, or a git URL (default: the latest release)");
  addSettingFlags(command, ["profile"]).action(async (target?: string) => {
    const settings = context.settings();
    const switched = await withProgress("Fetching", (say) => upgrade(target, settings, say));
    if (!switched) return context.print(`Hive ${VERSION} is in use already. Nothing changed.`);
    const paint = painter(context.env);
    context.print(paint("green", `Switched from Hive ${VERSION} to ${switched.version}.`));
    context.print(`A running daemon makes way for it within about ${Math.ceil(settings.upgradePollS)} s.`);
    for (const warning of switched.warnings) context.print(paint("yellow", warning));
    await offerModel(settings, context.env, (text) => context.print(text));
  });
};
