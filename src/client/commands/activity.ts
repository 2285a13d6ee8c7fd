import { Option } from "commander";
import {
  type ActivityDetail,
  type ActivityEntry,
  type ActivityPage,
  MAX_LISTED_CHANGES,
  retentionText,
  VIAS,
  type Via,
} from "../../common/protocol/activity.ts";
import { DAY_MS, localDate } from "../../common/time.ts";
import { counted } from "../../common/wording.ts";
import { type Paint, painter } from "../terminal.ts";
import { askActivity, fileLine, inOneLine } from "./activity-call.ts";
import { printable } from "./call-tool.ts";
import { addSettingFlags, type DefineCommand, INSTANCE, wholeNumber } from "./command.ts";

interface ActivityOptions {
  path?: string;
  author?: string;
  via?: Via;
  sinceDays?: number;
  limit: number;
  before?: string;
  diff?: true;
  json?: true;
}

const THROUGH: Record<Via, string> = {
  tool: "",
  editor: ", in the editor",
  teammate: ", a teammate",
  command: ", by a command",
};

const DIFF_COLOURS = new Map<string, Parameters<Paint>[0]>([
  ["+", "green"],
  ["-", "red"],
  ["@", "cyan"],
]);

function diffLines(diff: string, paint: Paint): string[] {
  return printable(diff)
    .split("\n")
    .map((line) => {
      const colour = DIFF_COLOURS.get(line.charAt(0));
      return `    ${colour ? paint(colour, line) : line}`;
    });
}

function describe(entry: ActivityEntry | ActivityDetail, paint: Paint): string {
  const { id, author, via, summary, files, fileCount, undoneBy } = entry;
  const at = new Date(entry.at);
  const time = `${localDate(at)} ${at.toTimeString().slice(0, 5)}`;
  const undone = undoneBy ? ` (undone by ${undoneBy})` : "";
  const diffs = new Map("diffs" in entry ? entry.diffs.map(({ path, diff }) => [path, diffLines(diff, paint)]) : []);
  return [
    `${paint("yellow", id)}  ${time}  ${inOneLine(`${author}${THROUGH[via]}: ${summary}`)}${undone}`,
    ...files.flatMap((file) => [fileLine(file), ...(diffs.get(file.path) ?? [])]),
    ...(fileCount > files.length ? [`  and ${counted(fileCount - files.length, "more file")}`] : []),
  ].join("\n");
}

function describePage({ changes, next, retention }: ActivityPage, filtered: boolean, paint: Paint): string {
  const nothing = filtered
    ? "No change matches."
    : "No changes yet. What assistants, the editor and teammates change through Hive is listed here.";
  return [
    ...changes.map((entry) => describe(entry, paint)),
    changes.length > 0 ? "\n`hive activity <id>` shows a change, and `hive undo <id>` takes it back." : nothing,
    next ? `For older changes, add --before ${next}.` : retentionText(retention),
  ].join("\n");
}

export const define: DefineCommand = (command, context) => {
  command
    .argument("[id]", "Show this change with its diff, such as change-12")
    .option("--path <path>", "Only changes to this file or folder")
    .option("--author <name>", "Only changes by an author whose name holds this")
    .addOption(new Option("--via <way>", "Only changes that came this way").choices(VIAS))
    .option("--since-days <days>", "Only changes of the last so many days", wholeNumber)
    .option("-n, --limit <count>", "How many changes", wholeNumber, 20)
    .option("--before <id>", "Only changes older than this one")
    .option("--diff", "Show each change's diff")
    .option("--json", "Print the result as JSON");
  addSettingFlags(command, ["vaultPath", "hiddenPaths", ...INSTANCE]).action(
    async (id: string | undefined, { path, author, via, sinceDays, limit, before, diff, json }: ActivityOptions) => {
      const paint = painter(context.env);
      if (id !== undefined) {
        const detail = await askActivity<ActivityDetail>(context, { action: "show", id });
        return context.print(json ? JSON.stringify(detail, null, 2) : describe(detail, paint));
      }
      if (limit < 1 || limit > MAX_LISTED_CHANGES) command.error(`error: --limit takes 1 to ${MAX_LISTED_CHANGES}`);
      const since = sinceDays === undefined ? undefined : Date.now() - sinceDays * DAY_MS;
      const filter = { path, author, via, since, before };
      const page = await askActivity<ActivityPage>(context, { action: "list", ...filter, limit, diff });
      const filtered = Object.values(filter).some((value) => value !== undefined);
      context.print(json ? JSON.stringify(page, null, 2) : describePage(page, filtered, paint));
    },
  );
};
