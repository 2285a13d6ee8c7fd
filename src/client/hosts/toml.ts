/** Edits TOML. smol-toml keeps no positions or comments, so this finds the statements in text that it has accepted. */
import { parse, TomlError } from "smol-toml";
import { type ConfigChange, type Format, isTable, lineEnding, type Path, splice } from "./format.ts";

const TOKEN = /"""(?:\\.|[^\\])*?"{3,5}|'''.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'|#[^\n]*|\n|[^ \t\r]/gs;

/** A table's header or a `key = value` pair, without the comment after it. */
interface Statement {
  start: number;
  end: number;
  /** The table that a pair's key counts from. For a header, the one that it opens. */
  table: Path;
  path: Path;
  /** Where a pair's value starts. A header has none. */
  value?: number;
  /** Inside `{ }`. */
  inline: boolean;
}

const within = (path: Path, prefix: Path) => prefix.every((key, index) => path[index] === key);
const quote = (text: string) => JSON.stringify(text).replaceAll("\x7f", "\\u007f");
const literal = (value: unknown) => (typeof value === "string" ? quote(value) : String(value));
const dotted = (path: Path) => path.map((key) => (/^[\w-]+$/.test(key) ? key : quote(key))).join(".");

function keysOf(value: unknown): Path {
  const [entry] = isTable(value) ? Object.entries(value) : [];
  return entry ? [entry[0], ...keysOf(entry[1])] : [];
}

/** With `holder`, the range is the inside of that inline table. */
function statements(text: string, from = 0, to = text.length, holder?: Path): Statement[] {
  const found: Statement[] = [];
  const inline = holder !== undefined;
  let table = holder ?? [];
  let open: { start: number; end: number; equals?: number; value?: number } | undefined;
  let depth = 0;
  const finish = () => {
    if (!open) return;
    const { start, end, equals, value } = open;
    if (equals === undefined) table = keysOf(parse(text.slice(start, end)));
    const path = equals === undefined ? table : [...table, ...keysOf(parse(`${text.slice(start, equals)}=0`))];
    found.push({ start, end, table, path, value, inline });
    if (value !== undefined && text[value] === "{") found.push(...statements(text, value + 1, end - 1, path));
    open = undefined;
  };
  for (const { 0: token, index } of text.slice(from, to).matchAll(TOKEN)) {
    const at = from + index;
    if (depth === 0 && token === (inline ? "," : "\n")) finish();
    else if (token !== "\n" && !token.startsWith("#")) {
      open ??= { start: at, end: at };
      open.end = at + token.length;
      if (open.equals !== undefined) open.value ??= at;
      else if (token === "=") open.equals = at;
      if (token === "[" || token === "{") depth++;
      if (token === "]" || token === "}") depth--;
    }
  }
  finish();
  return found;
}

function remove(text: string, { start, end, inline, value }: Statement): string {
  const [before, after] = [text.slice(0, start), text.slice(end)];
  if (inline) return /^\s*,/.test(after) ? before + after.replace(/^\s*, ?/, "") : before.replace(/,\s*$/, "") + after;
  const kept = before.replace(/(?<![ \t])[ \t]+$/, "");
  // Removing a header also removes the blank line that sets it off.
  const lead = value === undefined ? kept.replace(/\n\r?\n$/, "\n") : kept;
  return lead + after.replace(/^[ \t]*(#[^\n]*)?\n?/, "").replace(/^\r\n/, "");
}

function edit(text: string, { path, value }: ConfigChange): string {
  const all = statements(text);
  if (value === undefined) {
    // From the end, as pairs that lost their header would pass to the table above.
    const doomed = all.findLast((statement) => within(statement.path, path));
    return doomed ? edit(remove(text, doomed), { path }) : text;
  }
  const written = Array.isArray(value) ? `[${value.map(literal).join(", ")}]` : literal(value);
  const pairIn = (table: Path) => `${dotted(path.slice(table.length))} = ${written}`;
  const eol = lineEnding(text);
  const parent = path.slice(0, -1);

  const holder = all.findLast((statement) => statement.value !== undefined && within(path, statement.path));
  if (holder?.value !== undefined) {
    if (holder.path.length === path.length) return splice(text, holder.value, holder.end, written);
    const last = all.findLast(({ inline, table }) => inline && dotted(table) === dotted(holder.path));
    const at = last?.end ?? holder.value + 1;
    return splice(text, at, at, last ? `, ${pairIn(holder.path)}` : ` ${pairIn(holder.path)} `);
  }
  const sibling = all.findLast((other) => !other.inline && within(other.path, parent) && within(parent, other.table));
  if (sibling) {
    const at = sibling.end + text.slice(sibling.end).search(/\r?\n|$/);
    return splice(text, at, at, eol + pairIn(sibling.table));
  }
  const gap = text === "" ? "" : eol.repeat(text.endsWith("\n") ? 1 : 2);
  return `${text}${gap}[${dotted(parent)}]${eol}${pairIn(parent)}${eol}`;
}

export const toml: Format = {
  edit,
  parse(text) {
    try {
      return parse(text, { integersAsBigInt: "asNeeded" });
    } catch (error) {
      if (!(error instanceof TomlError)) throw error;
      const problem = error.message.split("\n", 1).join("").replace("Invalid TOML document: ", "");
      throw new Error(`line ${error.line} is not valid TOML (${problem})`);
    }
  },
};
