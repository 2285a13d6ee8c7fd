import { InvalidArgumentError, Option } from "commander";
import { HiveError } from "../../common/errors.ts";
import type { ConversationSummary } from "../../common/protocol/conversations.ts";
import { FORGET_TOOL, type ForgetOutcome } from "../../common/protocol/import.ts";
import { localDate } from "../../common/time.ts";
import { counted } from "../../common/wording.ts";
import { UsageError } from "../command-line.ts";
import { canAsk, confirmed, withProgress } from "../terminal.ts";
import { askDaemon } from "./ask-daemon.ts";
import { printable } from "./call-tool.ts";
import { addSettingFlags, type CommandContext, type DefineCommand, INSTANCE, placeArgument } from "./command.ts";
import { forgetHistory } from "./forget-history.ts";

interface Options {
  project?: string;
  since?: string;
  before?: string;
  history?: string;
  all?: true;
  preview?: true;
  yes?: true;
  json?: true;
}

/** The start of a day, where the user is. */
function midnight(date: string): string {
  const start = new Date(`${date}T00:00`);
  if (Number.isNaN(start.getTime()) || localDate(start) !== date) {
    throw new InvalidArgumentError("Expected a date such as 2026-03-31.");
  }
  return start.toISOString();
}

function row({ id, updated, host, project, repository, title }: ConversationSummary): string {
  return `  ${[id, localDate(new Date(updated)), host, project || repository, title].filter(Boolean).join("  ")}`;
}

function listing({ ids, latest }: ForgetOutcome): string {
  const more = ids.length > latest.length ? [`  and ${ids.length - latest.length} more`] : [];
  return printable([`${counted(ids.length, "conversation")}:`, ...latest.map(row), ...more].join("\n"));
}

async function forgetConversations(context: CommandContext, named: string[], options: Options): Promise<void> {
  const { project, since, before, json } = options;
  const filter = { ids: named.length > 0 ? named : undefined, project, since, until: before };
  const isChosen = options.all || Object.values(filter).some(Boolean);
  const found = await askDaemon<ForgetOutcome>(context, FORGET_TOOL, { ...filter, preview: true });
  const unknown = named.filter((id) => !found.ids.includes(id));
  if (unknown.length > 0) {
    const cure = "`hive forget` alone lists the latest ids.";
    throw new HiveError(
      "NOT_FOUND",
      printable(`Nothing was forgotten: no conversation is ${unknown.join(", ")}. ${cure}`),
    );
  }
  if (options.preview || !isChosen) {
    const hint = isChosen ? "" : "\nNothing was forgotten. Give ids, --project, --since, --before or --all.";
    const text = found.ids.length > 0 ? listing(found) + hint : "No conversation matches.";
    return context.print(json ? JSON.stringify({ forgotten: false, ...found }, null, 2) : text);
  }
  if (!options.yes && !filter.ids && found.ids.length > 0) {
    process.stderr.write(`${listing(found)}\n`);
    if (!canAsk())
      throw new HiveError("INVALID_REQUEST", "Nothing was forgotten. This cannot be undone, so add --yes.");
    if (!(await confirmed("Forget them for good?"))) throw new HiveError("INVALID_REQUEST", "Nothing was forgotten.");
  }
  const { ids } = await withProgress("Forgetting", () => askDaemon<ForgetOutcome>(context, FORGET_TOOL, filter));
  const kept = "Lessons that came from them stay in the vault, and each host keeps its own transcripts.";
  const text = ids.length > 0 ? `Forgot ${counted(ids.length, "conversation")}. ${kept}` : "No conversation matches.";
  context.print(json ? JSON.stringify({ forgotten: true, ids, latest: found.latest }, null, 2) : text);
}

export const define: DefineCommand = (command, context) => {
  command
    .argument("[ids...]", "The conversations. With no id and no condition, the latest are listed")
    .option("-p, --project <name>", "Those of this project, repository or folder", placeArgument)
    .option("--since <date>", "Those whose last turn was on or after this day", midnight)
    .option("--before <date>", "Those whose last turn was before this day", midnight)
    .option("--all", "All of them")
    .addOption(
      new Option("--history <path>", "In their place, purge this note's old texts from the change log").conflicts([
        "project",
        "since",
        "before",
        "all",
        "preview",
      ]),
    )
    .option("--preview", "List them, and change nothing")
    .option("-y, --yes", "Do not ask")
    .option("--json", "Print the result as JSON");
  addSettingFlags(command, ["vaultPath", ...INSTANCE]).action((ids: string[], options: Options) => {
    if (options.history === undefined) return forgetConversations(context, ids, options);
    if (ids.length > 0) throw new UsageError("--history takes one note's path, and no conversation.");
    return forgetHistory(context, options.history, options.json === true);
  });
};
