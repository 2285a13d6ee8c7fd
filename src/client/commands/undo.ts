import { HiveError } from "../../common/errors.ts";
import { ACTIVITY_TOOL, type Obstacle, type UndoOutcome } from "../../common/protocol/activity.ts";
import { firstOf } from "../../common/protocol/share-report.ts";
import { fileLine, inOneLine } from "./activity-call.ts";
import { callTool, printable } from "./call-tool.ts";
import { addSettingFlags, type DefineCommand, INSTANCE } from "./command.ts";

const LISTED = 20;

function describeObstacle({ path, reason, lines }: Obstacle): string {
  const quoted = lines.map(({ line, text }) => `line ${line}: ${inOneLine(text)}`);
  const listed = firstOf(quoted, LISTED, "lines").map((line) => `    ${line}`);
  return [`  ${inOneLine(`${path}: ${reason}`)}`, ...listed].join("\n");
}

function describe(outcome: UndoOutcome): string {
  const { id } = outcome;
  if (!outcome.undone) {
    return [
      `${id} was not undone, and nothing was changed. This stands in the way:`,
      ...firstOf(outcome.obstacles.map(describeObstacle), LISTED, "files"),
      `Undo the later changes first, or edit by hand: \`hive activity ${id}\` shows the earlier text.`,
    ].join("\n");
  }
  if (outcome.files.length === 0) return `Nothing to undo: the files already are as they were before ${id}.`;
  return [
    `Undid ${id}.`,
    ...firstOf(outcome.files.map(fileLine), LISTED, "files"),
    ...(outcome.change ? [`\`hive undo ${outcome.change}\` brings it back.`] : []),
  ].join("\n");
}

export const define: DefineCommand = (command, context) => {
  command
    .argument("<id>", "A change that `hive activity` lists, such as change-12")
    .option("--json", "Print the result as JSON");
  addSettingFlags(command, ["vaultPath", "hiddenPaths", ...INSTANCE]).action(
    async (id: string, { json }: { json?: true }) => {
      const { isError, texts, structured } = await callTool(context, ACTIVITY_TOOL, { action: "undo", id });
      // An undo that met obstacles is an error too, but one with an outcome to print.
      if (isError && structured.undone !== false) throw new HiveError("INVALID_REQUEST", printable(texts.join("\n")));
      const outcome: UndoOutcome = JSON.parse(texts.join("\n"));
      if (json) context.print(JSON.stringify(outcome, null, 2));
      else if (outcome.undone) context.print(describe(outcome));
      else process.stderr.write(`hive: ${describe(outcome)}\n`);
      context.exitWith(outcome.undone ? 0 : 1);
    },
  );
};
