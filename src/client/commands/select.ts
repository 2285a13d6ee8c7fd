import { Option } from "commander";
import { SELECT_SOURCES } from "../../common/protocol/select.ts";
import { addSettingFlags, type DefineCommand, INSTANCE, wholeNumber } from "./command.ts";
import { fetchTable, printTable, type SelectArguments } from "./select-call.ts";

type SelectOptions = Omit<SelectArguments, "group_by"> & { groupBy?: string; json?: true };

export const define: DefineCommand = (command, context) => {
  command
    .argument("[where]", "A condition in Obsidian's Bases language, such as 'rating > 4 && file.hasTag(\"book\")'")
    .addOption(new Option("--from <rows>", "What to list; notes by default").choices(SELECT_SOURCES))
    .option("--where <condition>", "The condition, as an option")
    .option("-c, --columns <list>", "Properties or expressions, with commas between them")
    .option("-s, --sort <list>", "As in 'rating desc, file.name'")
    .option("-g, --group-by <expression>", "Count the rows for each value")
    .option("-n, --limit <count>", "How many rows; all by default", wholeNumber)
    .option("--offset <count>", "Rows to skip", wholeNumber)
    .option("--base <file>", "Run this .base file")
    .option("--view <name>", "The base's view; the first by default")
    .option("--this <note>", "The note that `this` stands for")
    .option("--json", "Print JSON");
  addSettingFlags(command, ["vaultPath", "hiddenPaths", ...INSTANCE]).action(
    async (where: string | undefined, options: SelectOptions) => {
      if (where !== undefined && options.where !== undefined) command.error("error: give the condition once");
      const { from, columns, sort, groupBy, limit, offset, base, view } = options;
      const args = { from, columns, sort, limit, offset, base, view, this: options.this, group_by: groupBy };
      printTable(context, await fetchTable(context, { ...args, where: where ?? options.where }), options.json);
    },
  );
};
