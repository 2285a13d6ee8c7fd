import { HiveError } from "../../common/errors.ts";
import { callTool, printable, printReply } from "./call-tool.ts";
import { addSettingFlags, type DefineCommand, INSTANCE } from "./command.ts";
import { fetchTable, plainRows, tableText } from "./select-call.ts";
import { TASK_JSON_COLUMNS } from "./tasks.ts";

interface TodayOptions {
  date: string;
  heading?: string;
  create?: true;
  json?: true;
}

export const define: DefineCommand = (command, context) => {
  command
    .argument("[text...]", "Add this line to the daily note, which is made from its template if it is missing")
    .option("--date <day>", "today, yesterday, tomorrow or a date", "today")
    .option("--heading <title>", "Add the line under this heading")
    .option("--create", "Make the note if it is missing, without adding a line")
    .option("--json", "Print JSON");
  addSettingFlags(command, ["vaultPath", "hiddenPaths", ...INSTANCE]).action(
    async (words: string[], { date: daily, heading, create, json }: TodayOptions) => {
      if (words.length > 0 || create) {
        const content = words.length > 0 ? `${words.join(" ")}\n` : "";
        const written = await callTool(context, "vault_write", { daily, content, heading });
        if (written.isError || (words.length > 0 && !json)) {
          return printReply(context, { ...written, texts: written.texts.slice(0, 1) });
        }
      }
      const { isError, texts, structured } = await callTool(context, "daily_note", { daily });
      if (isError) throw new HiveError("INVALID_REQUEST", printable(texts.join("\n")));
      const { path, date, text } = structured;
      const tasks = await fetchTable(context, {
        from: "tasks",
        where: `!done && due.date() <= date(${JSON.stringify(date)})`,
        columns: json ? TASK_JSON_COLUMNS : "text, due, priority",
      });
      if (json)
        return context.print(
          JSON.stringify({ date, path, exists: text !== null, text, tasks: plainRows(tasks) }, null, 2),
        );
      const note =
        text === null ? `${path} does not exist yet. \`hive today --create\` makes it.` : `${path}\n\n${text}`;
      const due = tasks.total > 0 ? `Due by ${date}:\n${tableText(tasks)}` : `No task is due by ${date}.`;
      context.print(`${printable(note).trimEnd()}\n\n${due}`);
    },
  );
};
