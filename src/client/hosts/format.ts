/** What the file formats share: a change is made in the text, and proved by parsing the result. */
import { isDeepStrictEqual } from "node:util";

export type Table = Record<string, unknown>;
export type Path = readonly string[];

/** Without a value, the key is removed. */
export interface ConfigChange {
  path: Path;
  value?: string | number | boolean | readonly unknown[];
}

/** Both methods throw a plain Error that says what is wrong, and never quotes the text, which may hold secrets. */
export interface Format {
  parse(text: string): Table;
  edit(text: string, change: ConfigChange): string;
}

export function isTable(value: unknown): value is Table {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Date);
}

export function valueAt(root: unknown, path: Path): unknown {
  return path.reduce((value, key) => (isTable(value) ? value[key] : undefined), root);
}

export function splice(text: string, start: number, end: number, insert = ""): string {
  return text.slice(0, start) + insert + text.slice(end);
}

export function lineEnding(text: string): string {
  return /\r?\n/.exec(text)?.[0] ?? "\n";
}

function changed(table: unknown, [key, ...rest]: Path, value: unknown): unknown {
  if (key === undefined) return value;
  if (table !== undefined && !isTable(table)) throw new Error(`what should hold "${key}" is not a set of keys`);
  return { ...table, [key]: changed(table?.[key], rest, value) };
}

/** Leaves out empty tables, as TOML drops an implied one with its last key. */
function content(value: unknown): unknown {
  if (!isTable(value)) return value;
  const entries = Object.entries(value).map(([key, inner]) => [key, content(inner)]);
  const kept = entries.filter(([, inner]) => inner !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** Throws unless the result parses to exactly the old content with these changes. */
export function applyChanges(format: Format, original: string, changes: readonly ConfigChange[]): string {
  const bom = original.startsWith("\uFEFF") ? "\uFEFF" : "";
  let text = original.slice(bom.length);
  let parsed = format.parse(text);
  for (const change of changes) {
    if (isDeepStrictEqual(valueAt(parsed, change.path), change.value)) continue;
    const expected = changed(parsed, change.path, change.value);
    text = format.edit(text, change);
    parsed = format.parse(text);
    if (!isDeepStrictEqual(content(parsed), content(expected))) {
      throw new Error(`${change.path.join(".")} cannot be changed without touching something else`);
    }
  }
  return bom + text;
}
