/** Dataview's inline fields: `Key:: value` on a line of its own, and `[key:: value]` or `(key:: value)` anywhere. */
import type { MarkdownLine } from "../../../common/markdown/scanner.ts";

export interface InlineField {
  /** Without bold or italic marks. */
  key: string;
  value: string;
  /** The columns of the whole field, with its brackets. */
  start: number;
  end: number;
}

export type FieldValue = null | boolean | number | string | FieldValue[];

// Every repetition is bounded, so that a long line of brackets takes linear time.
const BRACKETED_KEY = /[[(]([^[\]():\uFFFC]{1,100})::/g;
const LINE_KEY = /^[ \t>]{0,100}([*_~=]{0,3}[\p{L}\p{N}][\p{L}\p{M}\p{N} _*~=/-]{0,100})::/u;
const MAX_VALUE_LENGTH = 2000;
const LIST_ITEM = /\s*("[^"]*"|\[\[[^[\]]*\]\]|-?\d+(?:\.\d+)?|\d{4}-\d\d-\d\d|true|false)\s*(?:,|$)/gy;
const CLOSERS: Record<string, string> = { "[": "]", "(": ")" };

/** The fields of one line of prose. Those in inline code or a comment do not count. */
export function inlineFields({ text, visible, item, comments }: MarkdownLine): InlineField[] {
  if (!visible.includes("::")) return [];
  const fields: InlineField[] = [];
  let from = 0;
  for (const { 0: opening, 1: key = "", index: start } of visible.matchAll(BRACKETED_KEY)) {
    const valueStart = start + opening.length;
    if (start < from || isScopedName(visible, start, valueStart)) continue;
    const close = closingBracket(visible, start, valueStart);
    // An opening without an end is not sought again for each of the openings that follow it.
    from = close === undefined ? valueStart + MAX_VALUE_LENGTH : close + 1;
    if (close !== undefined)
      fields.push({ key: plainKey(key), value: text.slice(valueStart, close).trim(), start, end: from });
  }
  if (fields.length > 0 || item?.task) return fields.filter(({ key }) => key !== "");

  const start = item?.content ?? 0;
  const [opening, key] = LINE_KEY.exec(visible.slice(start)) ?? [];
  if (opening === undefined || key === undefined) return [];
  const valueStart = start + opening.length;
  // In "Use std::vector here" the colons belong to a name in a sentence.
  if (key.trim().includes(" ") && /\w/.test(visible.charAt(valueStart))) return [];
  const end = comments.find(([at]) => at >= valueStart)?.[0] ?? text.length;
  const value = text.slice(valueStart, end).replace(/^[*_]{1,3}(?=\s)/, "");
  return [{ key: plainKey(key), value: value.trim(), start, end }];
}

/** `f(std::string)` is code that was not marked as such. */
function isScopedName(visible: string, start: number, valueStart: number): boolean {
  return visible[start] === "(" && /\w/.test(visible.charAt(start - 1)) && /\w/.test(visible.charAt(valueStart));
}

function closingBracket(visible: string, start: number, from: number): number | undefined {
  const opener = visible.charAt(start);
  const end = Math.min(visible.length, from + MAX_VALUE_LENGTH);
  for (let at = from, depth = 1; at < end; at++) {
    if (visible[at] === opener) depth++;
    else if (visible[at] === CLOSERS[opener] && --depth === 0) return at;
  }
  return undefined;
}

function plainKey(key: string): string {
  return key
    .trim()
    .replace(/^[*_~=]+|[*_~=]+$/g, "")
    .trim();
}

/** What YAML would give for the same value. Dates and links stay text, as they do there. */
export function fieldValue(written: string): FieldValue {
  if (written === "") return null;
  const items = Array.from(written.matchAll(LIST_ITEM));
  const isWhole = items.reduce((length, [whole]) => length + whole.length, 0) === written.length;
  // 1,000 is one number with a separator, and no list of two.
  if (!isWhole || /^\d+(?:,\d+)+$/.test(written))
    return /^(?:true|false)$/i.test(written) ? written.length === 4 : written;
  const values = items.map(([, item = ""]) => {
    if (item.startsWith('"')) return item.slice(1, -1);
    if (item === "true" || item === "false") return item === "true";
    return /^-?[\d.]{1,15}$/.test(item) ? Number(item) : item;
  });
  return values.length === 1 ? (values[0] ?? null) : values;
}
