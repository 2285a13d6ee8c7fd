/** Tasks as rows: which checkboxes count, which of them are open, and the names that a task answers to. */
import { fieldsOf } from "../../../common/json.ts";
import { foldName } from "../../text/characters.ts";
import { PRIORITIES, type Task } from "../../text/markdown/task-fields.ts";
import { isWithin } from "../../text/paths.ts";
import { readObsidianSettings } from "../../vault/obsidian-settings.ts";
import { templateFolder } from "../../vault/templates.ts";
import type { Row } from "./language/compile.ts";
import { type Choice, type FileValue, is, typed, type Value } from "./language/values.ts";

const STATUSES = ["todo", "in progress", "on hold", "done", "cancelled"];
const STATUS_OF_MARK = Object.entries({ " ": "todo", "/": "in progress", x: "done", X: "done", "-": "cancelled" });
const STATUS_SYNONYMS = new Map([
  ...STATUS_OF_MARK,
  ...Object.entries({
    open: "todo",
    in_progress: "in progress",
    on_hold: "on hold",
    completed: "done",
    canceled: "cancelled",
  }),
]);
const PRIORITY_SYNONYMS = new Map([["none", "normal"]]);
/** A task that lacks one of these does not take it from its note. */
const FIELDS = ["due", "scheduled", "start", "created", "completion", "cancelled", "repeat", "id", "dependson"];

/** What the Tasks plugin's settings say, or its defaults. */
export class TaskRules {
  private readonly statuses = new Map(STATUS_OF_MARK);
  private readonly requiredText: string;
  private readonly templates: string;

  constructor(root: string) {
    const { globalFilter, statusSettings } = readObsidianSettings(root, "plugins/obsidian-tasks-plugin/data.json");
    this.requiredText = typeof globalFilter === "string" ? globalFilter.trim() : "";
    this.templates = templateFolder(root);
    const { coreStatuses, customStatuses } = fieldsOf(statusSettings);
    for (const { symbol, type } of [coreStatuses, customStatuses].flat().map(fieldsOf)) {
      if (typeof symbol === "string" && typeof type === "string")
        this.statuses.set(symbol, foldName(type).replace("_", " "));
    }
  }

  /** A template's checkboxes are nobody's to do. */
  counts(path: string, task: Task): boolean {
    if (this.templates && isWithin(path, this.templates)) return false;
    return STATUSES.includes(this.status(task)) && task.text.includes(this.requiredText);
  }

  status({ mark }: Task): string {
    return this.statuses.get(mark) ?? "todo";
  }

  isDone(task: Task): boolean {
    return ["done", "cancelled"].includes(this.status(task));
  }
}

export function taskField({ fields }: Task, key: string, path: string): Value | undefined {
  const field = fields.findLast(([name]) => name === key);
  const value = field && typed(field[1], path);
  return is(value, "date") && value.hasTime ? { ...value, byDay: true } : value;
}

function priorityOf(task: Task): Value {
  const written = taskField(task, "priority", "") ?? "normal";
  const name = typeof written === "string" ? foldName(written) : "";
  return PRIORITIES.includes(name) ? choice(name, PRIORITIES, PRIORITY_SYNONYMS) : written;
}

function choice(name: string, scale: Choice["scale"], synonyms: Choice["synonyms"]): Choice {
  return { kind: "choice", name, scale, synonyms };
}

const READERS: ReadonlyMap<string, (task: Task, file: FileValue, rules: TaskRules) => Value> = new Map(
  Object.entries({
    text: ({ text }) => text.normalize(),
    done: (task, _, rules) => rules.isDone(task),
    completed: (task, _, rules) => rules.status(task) === "done",
    status: (task, _, rules) => choice(rules.status(task), STATUSES, STATUS_SYNONYMS),
    mark: ({ mark }) => mark,
    priority: priorityOf,
    tags: ({ tags }) => tags,
    heading: ({ heading }) => heading || null,
    line: ({ line }) => line,
    path: (_, { path }) => path,
    note: (_, file) => file,
  } satisfies Record<string, (task: Task, file: FileValue, rules: TaskRules) => Value>),
);

export const TASK_NAMES = [...READERS.keys(), ...FIELDS];

export function taskRow(task: Task, file: FileValue, rules: TaskRules): Row {
  const get = (key: string) => {
    const read = READERS.get(key);
    if (read) return read(task, file, rules);
    const value = taskField(task, key, file.path);
    return value === undefined && FIELDS.includes(key) ? null : value;
  };
  return { file, line: task.line, own: { get } };
}
