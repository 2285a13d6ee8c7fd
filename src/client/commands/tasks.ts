import { InvalidArgumentError } from "commander";
import { addSettingFlags, type DefineCommand, INSTANCE, wholeNumber } from "./command.ts";
import { fetchTable, printTable } from "./select-call.ts";

interface TaskOptions {
  all?: true;
  /** A condition. */
  due?: string;
  tag?: string;
  folder?: string;
  sort?: string;
  limit?: number;
  json?: true;
}

export const TASK_JSON_COLUMNS = "text, done, status, due, scheduled, start, priority, tags";

const DUE = new Map([
  ["overdue", "due < today()"],
  ["today", "due.date() <= today()"],
  ["tomorrow", 'due.date() <= today() + "1d"'],
  ["week", 'due.date() <= today() + "7d"'],
  ["month", 'due.date() <= today() + "1M"'],
]);

function dueCondition(when: string): string {
  if (/^\d{4}-\d\d-\d\d$/.test(when)) return `due.date() <= date("${when}")`;
  if (/^\d{1,4}[dw]$/.test(when)) return `due.date() <= today() + "${when}"`;
  const condition = DUE.get(when);
  if (condition) return condition;
  throw new InvalidArgumentError(`Expected ${[...DUE.keys()].join(", ")}, a number of days such as 3d, or a date.`);
}

export const define: DefineCommand = (command, context) => {
  command
    .argument("[where]", "A condition, such as 'priority >= \"high\"'")
    .option("--due <when>", "Only those due by then: overdue, today, tomorrow, week, month, 3d or a date", dueCondition)
    .option("--tag <tag>", "Only those with this tag, or one nested below it")
    .option("--folder <path>", "Only those in this folder")
    .option("-a, --all", "Also those that are done or cancelled")
    .option("-s, --sort <list>", "As in 'priority desc, due'")
    .option("-n, --limit <count>", "How many tasks; all by default", wholeNumber)
    .option("--json", "Print JSON");
  addSettingFlags(command, ["vaultPath", "hiddenPaths", ...INSTANCE]).action(
    async (condition: string | undefined, { all, due, tag, folder, sort, limit, json }: TaskOptions) => {
      const below = JSON.stringify(`${tag?.replace(/^#/, "")}/`);
      const conditions = [
        condition && `(${condition})`,
        !all && "!done",
        due,
        tag && `tags.filter((value + "/").startsWith(${below}))`,
        folder && `file.inFolder(${JSON.stringify(folder)})`,
      ];
      const where = conditions.filter(Boolean).join(" && ");
      const columns = json ? TASK_JSON_COLUMNS : "text, status, due, priority";
      printTable(context, await fetchTable(context, { from: "tasks", where, columns, sort, limit }), json);
    },
  );
};
