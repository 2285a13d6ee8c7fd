import { setFlagsFromString } from "node:v8";
import { HiveError } from "../../common/errors.ts";
import { counted } from "../../common/wording.ts";
import { thisMachine } from "../hosts/catalog.ts";
import { type ImportReport, importSources } from "../import/import.ts";
import { sourcesNamed } from "../import/sources.ts";
import { canAsk, confirmed, withProgress } from "../terminal.ts";
import { askDaemon } from "./ask-daemon.ts";
import { printable } from "./call-tool.ts";
import { addSettingFlags, type DefineCommand, INSTANCE } from "./command.ts";

const LISTED = 10;

const SOURCES = `
A source is one of:
  claude-code, codex, gemini, copilot   that host's transcripts and memory
  a .jsonl file, or a folder of them    transcripts
  a .zip file, or conversations.json    a ChatGPT or Claude export
  CLAUDE.md, AGENTS.md, a memory folder standing context, for the project's context note`;

interface Options {
  project?: string;
  preview?: true;
  yes?: true;
  json?: true;
}

function describe(report: ImportReport): string {
  const { preview, conversations, turns, known, unrecorded, skipped, first, last } = report;
  const context = report.context.filter(({ change }) => change !== "none");
  const dates = first ? `, from ${first.slice(0, 10)} to ${last.slice(0, 10)}` : "";
  const verb = preview ? "To import" : "Imported";
  const lines = [
    conversations > 0 && `${verb}: ${counted(turns, "turn")} of ${counted(conversations, "conversation")}.`,
    ...context.map(
      ({ file, note, change }) =>
        `${verb}: ${file} into ${note}${change === "updated" ? ", in place of its earlier text" : ""}.`,
    ),
    conversations + context.length === 0 && "There is nothing new to import.",
    report.titles.length > 0 && `Read: ${counted(conversations + known + unrecorded, "conversation")}${dates}, such as`,
    ...report.titles.map((title) => `  ${title}`),
    known > 0 && `Already there: ${counted(known, "conversation")}.`,
    report.context.length > context.length &&
      `Already there: ${counted(report.context.length - context.length, "file")} of context.`,
    unrecorded > 0 && `Left out, since recording is off there: ${counted(unrecorded, "conversation")}.`,
    report.empty > 0 && `Left out, with no prompt of yours: ${counted(report.empty, "conversation")}.`,
    skipped.length > 0 && `Skipped: ${skipped.reduce((sum, { count }) => sum + count, 0)}`,
    ...skipped
      .slice(0, LISTED)
      .map(({ file, reason, count }) => `  ${file}: ${reason}${count > 1 ? ` (${count} times)` : ""}`),
    skipped.length > LISTED && "  --json lists them all.",
  ];
  return printable(lines.filter(Boolean).join("\n"));
}

export const define: DefineCommand = (command, context) => {
  command
    .argument("<sources...>", "Hosts, files or folders. Nothing else is read")
    .option("-p, --project <name>", "Where it all belongs, in place of the project of each conversation's folder")
    .option("--preview", "Show what would come in, and change nothing")
    .option("-y, --yes", "Do not show the preview and ask first")
    .option("--json", "Print the result as JSON")
    .addHelpText("after", SOURCES);
  addSettingFlags(command, ["vaultPath", ...INSTANCE]).action(async (names: string[], options: Options) => {
    // Nearly all that is read is garbage at once, for which V8 would let the heap grow by half as much again.
    for (const flag of ["--semi-space-growth-factor=1", "--heap-growing-percent=30"]) setFlagsFromString(flag);
    const settings = context.settings();
    const sources = sourcesNamed(names, thisMachine(settings.home, context.env));
    const run = (preview: boolean) =>
      withProgress("Reading", (say) =>
        importSources(sources, {
          preview,
          project: options.project,
          limit: settings.maxRequestBytes,
          ask: (tool, args) => askDaemon(context, tool, args),
          onProgress: (share, read) =>
            say(`${preview ? "Reading" : "Importing"}: ${Math.floor(100 * share)}%, ${counted(read, "conversation")}`),
        }),
      );
    const asks = !options.preview && !options.yes && canAsk();
    let report = await run(asks || options.preview === true);
    if (asks && (report.conversations > 0 || report.context.some(({ change }) => change !== "none"))) {
      process.stderr.write(`${describe(report)}\n`);
      if (!(await confirmed("Import it?"))) throw new HiveError("INVALID_REQUEST", "Nothing was imported.");
      report = await run(false);
    }
    context.print(options.json ? JSON.stringify(report, null, 2) : describe(report));
    const read = report.conversations + report.known + report.unrecorded + report.context.length;
    if (read === 0 && report.skipped.length > 0) context.exitWith(1);
  });
};
