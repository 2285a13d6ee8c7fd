/** Reads a task's line, with the fields of the Tasks plugin (emoji) and of Dataview (brackets). */
import type { MarkdownLine } from "../../../common/markdown/scanner.ts";
import { foldName } from "../characters.ts";
import { lineTags } from "../frontmatter/properties.ts";
import { type FieldValue, fieldValue, inlineFields } from "./inline-fields.ts";

export interface Task {
  line: number;
  /** The character between the brackets. */
  mark: string;
  /** Without its fields, comments and block id. Tags stay. */
  text: string;
  tags: string[];
  /** The nearest heading above it, or "". */
  heading: string;
  /** Under Dataview's names, folded, whichever form they were written in: `due`, `priority`, `repeat` and so on. */
  fields: [name: string, value: FieldValue][];
}

/** From the lowest. A task that names none is `normal`. */
export const PRIORITIES = ["lowest", "low", "normal", "medium", "high", "highest"];

const PRIORITY_SIGNS: Record<string, string> = {
  "🔺": "highest",
  "⏫": "high",
  "🔼": "medium",
  "🔽": "low",
  "⏬": "lowest",
};
const FIELD_SIGNS: Record<string, string> = {
  "📅": "due",
  "📆": "due",
  "🗓": "due",
  "⏳": "scheduled",
  "⌛": "scheduled",
  "🛫": "start",
  "➕": "created",
  "✅": "completion",
  "❌": "cancelled",
  "🔁": "repeat",
  "🏁": "oncompletion",
  "🆔": "id",
  "⛔": "dependson",
};

// The plugin reads fields only at the end of a line. Dataview reads dates anywhere, and a missed due date does more harm.
const SIGNED_FIELD = new RegExp(
  [
    String.raw`([📅📆🗓⏳⌛🛫➕✅❌])\uFE0F?\s{0,9}(?:\[\[(\d{4}-\d\d-\d\d)\]\]|(\d{4}-\d\d-\d\d))`,
    String.raw`(🔁)\uFE0F?\s{0,9}(every[a-z\d, !]{0,200})`,
    String.raw`(🏁)\uFE0F?\s{0,9}(keep|delete)\b`,
    String.raw`([🆔⛔])\uFE0F?\s{0,9}([\w-]{1,100}(?: ?, ?[\w-]{1,100}){0,50})(?=\s{0,9}(?:$|[#^[(]|\p{Extended_Pictographic}))`,
    String.raw`([🔺⏫🔼🔽⏬])\uFE0F?`,
  ].join("|"),
  "giu",
);
const BLOCK_ID = / \^[a-z\d-]{1,100}$/i;

/** Undefined for a line that is no task, and for an empty checkbox such as templates hold. */
export function readTask(source: MarkdownLine, heading: string): Task | undefined {
  const { item, text, visible, line, comments } = source;
  if (!item?.task) return undefined;
  const fields: Task["fields"] = [];
  const cuts = [...comments];
  for (const { key, value, start, end } of inlineFields(source)) {
    fields.push([foldName(key), fieldValue(value.replace(/^\[\[(\d{4}-\d\d-\d\d)\]\]$/, "$1"))]);
    cuts.push([start, end]);
  }
  for (const match of visible.matchAll(SIGNED_FIELD)) {
    const [sign = "", value = ""] = match.slice(1).filter((group) => group !== undefined);
    const priority = PRIORITY_SIGNS[sign];
    fields.push(priority ? ["priority", priority] : [FIELD_SIGNS[sign] ?? sign, value.trim()]);
    cuts.push([match.index, match.index + match[0].length]);
  }
  let words = "";
  let from = item.content;
  for (const [start, end] of cuts.sort(([a], [b]) => a - b)) {
    words += `${text.slice(from, Math.max(from, start))} `;
    from = Math.max(from, end);
  }
  words = `${words}${text.slice(from)}`.replace(/\s+/g, " ").trimEnd().replace(BLOCK_ID, "").trim();
  if (words === "" && fields.length === 0) return undefined;
  const tags = [...new Set(lineTags(visible).map(({ tag }) => tag))];
  return { line, mark: item.task.mark, text: words, tags, heading, fields };
}
