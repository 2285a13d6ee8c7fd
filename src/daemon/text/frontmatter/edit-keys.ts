/** Sets and removes top-level frontmatter keys, changing no byte that belongs to another key. */

import { inspect, isDeepStrictEqual } from "node:util";
import { isMap, isScalar, isSeq, type Pair, type ParsedNode, parse, parseDocument } from "yaml";
import { HiveError } from "../../../common/errors.ts";
import { isFields, parseJson } from "../../../common/json.ts";
import { foldName } from "../characters.ts";
import { lineEnding } from "../lines.ts";
import { applySplices, type Splice } from "../splices.ts";
import { locateFrontmatter, mayWriteOwnHeader, readFrontmatter } from "./read.ts";

const UNPRINTABLE = /[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\uFEFF\uFFFE\uFFFF]/gu;
/** What YAML 1.1, which many other programs read, takes for a boolean or a number. */
const OLD_MEANINGS = /^(?:yes|no|on|off|y|n|\d[\d_]*(?::[\d_]+)*)$/i;

function doubleQuoted(text: string): string {
  return JSON.stringify(text).replace(UNPRINTABLE, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function canBePlain(text: string, inFlow: boolean): boolean {
  if (!/^[\p{L}\p{N}_/]/u.test(text) || /:\s|\s#|[:\s]$/.test(text) || OLD_MEANINGS.test(text)) return false;
  return !(inFlow && /[,[\]{}]/.test(text)) && parse(text, { schema: "core" }) === text;
}

/** `like` is the YAML node whose quotes are kept. A date stays bare, which is how Obsidian writes one. */
function inlineYaml(value: unknown, like?: unknown, inFlow = false): string {
  if (Array.isArray(value)) {
    const old = isSeq(like) ? like.items : [];
    const scalars = new Map(
      old
        .filter(isScalar)
        .map((node) => [node.value, node] as const)
        .reverse(),
    );
    const model = (item: unknown) => scalars.get(item) ?? old[0];
    return `[${value.map((item) => inlineYaml(item, model(item), true)).join(", ")}]`;
  }
  if (isFields(value)) {
    const pairs = Object.entries(value).map((pair) => pair.map((part) => inlineYaml(part, undefined, true)).join(": "));
    return `{${pairs.join(", ")}}`;
  }
  if (typeof value !== "string") return Object.is(value, -0) ? "-0.0" : String(value);
  const style = isScalar(like) ? like.type : undefined;
  if (style === "QUOTE_DOUBLE" || value.search(UNPRINTABLE) >= 0) return doubleQuoted(value);
  if (style === "QUOTE_SINGLE") return `'${value.replaceAll("'", "''")}'`;
  return canBePlain(value, inFlow) ? value : doubleQuoted(value);
}

type Entry = Pair<ParsedNode, ParsedNode | null>;

export interface KeyEdits {
  set: Record<string, unknown>;
  unset: readonly string[];
}

const nameOf = ({ key }: Entry) => String(isScalar(key) ? (key.value ?? "") : key);

/** The same for equal values, whatever the order of their keys. */
function fingerprint(value: unknown): string {
  const whole = { depth: null, maxArrayLength: null, maxStringLength: null };
  return inspect(value, { ...whole, sorted: true, breakLength: Number.POSITIVE_INFINITY });
}

function refusal(cause: string): HiveError {
  return new HiveError("BAD_FRONTMATTER", `No key was changed: ${cause}. Edit the header with find and replace.`);
}

/** The text between the two `---` lines, with the places of its keys. */
class Header {
  readonly entries: Entry[];
  readonly indent: string;

  constructor(
    private readonly source: string,
    private readonly eol: string,
  ) {
    const options = { schema: "core", resolveKnownTags: false, uniqueKeys: false };
    const { contents } = parseDocument(source.replace(/\r(?!\n)/g, "\n"), options);
    if (isMap(contents) && contents.flow) throw refusal("the frontmatter is one {…} value, not `key: value` lines");
    this.entries = isMap(contents) ? contents.items : [];
    this.indent = this.entries[0] ? this.indentAt(this.entries[0].key.range[0]) : "";
  }

  remove(entry: Entry): Splice {
    const end = this.lineEnd(this.endOf(entry));
    return {
      start: this.lineStart(entry.key.range[0]),
      end: end + (this.source.startsWith("\r\n", end) ? 2 : 1),
      text: "",
    };
  }

  add(key: string, value: unknown): Splice {
    const items = Array.isArray(value) ? this.items(value, null) : "";
    const text = `${this.indent}${inlineYaml(key)}:${items || ` ${inlineYaml(value)}`}${this.eol}`;
    return { start: this.source.length, end: this.source.length, text };
  }

  replace(entry: Entry, value: unknown): Splice {
    const old = entry.value;
    const start = this.source.indexOf(":", entry.key.range[1]) + 1;
    const valueEnd = this.endOf(entry);
    const end = this.lineEnd(valueEnd);
    const keyLine = this.source.slice(start, this.lineEnd(start));
    const isBlock = isBlockCollection(old) || (isScalar(old) && old.type?.startsWith("BLOCK"));
    const comment = isBlock ? (/(?<![ \t])[ \t]+#.*/.exec(keyLine)?.[0] ?? "") : this.source.slice(valueEnd, end);
    const wasFlow = (isSeq(old) || isMap(old)) && old.flow;
    const asBlock = !wasFlow && (Array.isArray(value) || (isFields(value) && isMap(old)));
    const items = asBlock ? this.items(value, old, this.lineEnd(start)) : "";
    if (items) return { start, end, text: comment + items };
    const gap = /^[ \t]+(?=[^\s#])/.exec(keyLine)?.[0] ?? " ";
    return { start, end, text: gap + inlineYaml(value, old) + comment };
  }

  /** A block list or map, each line led by its line break. An item that stays keeps its bytes and comments. */
  private items(value: unknown[] | Record<string, unknown>, old: ParsedNode | null, keyLineEnd = 0): string {
    const model = (Array.isArray(value) ? isSeq(old) : isMap(old)) ? old : null;
    const kept = new Map<string, string[]>();
    if (isSeq(model) || isMap(model)) {
      let from = keyLineEnd;
      for (const item of model.items) {
        const to = this.lineEnd("key" in item ? this.endOf(item) : this.endOfNode(item));
        const held = "key" in item ? [nameOf(item), item.value?.toJSON() ?? null] : item.toJSON();
        const [print, text] = [fingerprint(held), this.source.slice(from, to)];
        if (!kept.get(print)?.push(text)) kept.set(print, [text]);
        from = to;
      }
      for (const texts of kept.values()) texts.reverse();
    }
    const indent = model ? this.indentAt(model.range[0]) : `${this.indent}  `;
    const like = isSeq(model) ? model.items[0] : undefined;
    const line = (held: unknown, fresh: string) => kept.get(fingerprint(held))?.pop() || this.eol + indent + fresh;
    if (Array.isArray(value)) return value.map((item) => line(item, `- ${inlineYaml(item, like)}`)).join("");
    return Object.entries(value)
      .map(([key, item]) => line([key, item], `${inlineYaml(key)}: ${inlineYaml(item)}`))
      .join("");
  }

  private endOf({ key, value }: Entry): number {
    return Math.max(value ? this.endOfNode(value) : 0, this.source.indexOf(":", key.range[1]) + 1);
  }

  /** A block's own range runs on over the comments and blank lines after it. */
  private endOfNode(node: ParsedNode): number {
    const last = (isSeq(node) || isMap(node)) && !node.flow ? node.items.at(-1) : undefined;
    if (last) return "key" in last ? this.endOf(last) : this.endOfNode(last);
    let end = node.range[1];
    while (/[ \t\r\n]/.test(this.source.charAt(end - 1))) end--;
    return end;
  }

  private lineStart(offset: number): number {
    let start = offset;
    while (/[^\r\n]/.test(this.source.charAt(start - 1))) start--;
    return start;
  }

  private lineEnd(offset: number): number {
    let end = offset;
    while (/[^\r\n]/.test(this.source.charAt(end))) end++;
    return end;
  }

  private indentAt(offset: number): string {
    return /^ */.exec(this.source.slice(this.lineStart(offset), offset))?.[0] ?? "";
  }
}

function isBlockCollection(node: ParsedNode | null): boolean {
  return (isSeq(node) || isMap(node)) && !node.flow;
}

/** Obsidian reads these keys only as lists. A tag or a class holds no space, so a space parts them too. */
const LIST_SEPARATORS = new Map([
  ["tags", /[,\s]+/],
  ["cssclasses", /[,\s]+/],
  ["aliases", /,/],
]);

/** Turns "a, b" into a list, for the keys that must be one. */
export function withLists(set: KeyEdits["set"]): KeyEdits["set"] {
  const listed = ([key, value]: [string, unknown]) => {
    const separator = LIST_SEPARATORS.get(foldName(key));
    if (!separator || typeof value !== "string") return [key, value];
    const json = parseJson(value);
    const items = value.replace(/^\s*\[(?!\[)(.*)\]\s*$/s, "$1").split(separator);
    return [key, Array.isArray(json) ? json : items.map((item) => item.trim()).filter(Boolean)];
  };
  return Object.fromEntries(Object.entries(set).map(listed));
}

/** Makes a header where there is none. A key in another letter case is the same key, as it is in Obsidian. */
export function editKeys(text: string, { set, unset }: KeyEdits, maxBytes: number): string {
  const asked = new Set([...Object.keys(set), ...unset]);
  const both = unset.find((key) => Object.hasOwn(set, key));
  if (both !== undefined) throw new HiveError("INVALID_REQUEST", `'${both}' is in both set and unset. Choose one.`);
  if (asked.has("")) throw new HiveError("INVALID_REQUEST", "A frontmatter key cannot be empty.");
  // Writing a value takes far longer than measuring it, and as YAML it is at least half as long as it is as JSON.
  if (JSON.stringify(set).length > 2 * maxBytes) {
    throw refusal(`the frontmatter would be larger than ${maxBytes} bytes (HIVE_MAX_FRONTMATTER_BYTES)`);
  }
  const eol = lineEnding(text);
  const place = locateFrontmatter(text);
  const before = readFrontmatter(text, maxBytes);
  if (!place || !before) {
    if (mayWriteOwnHeader(text) && Object.keys(set).length > 0) throw refusal("the template's script makes the header");
    return Object.keys(set).length === 0 ? text : editKeys(`---${eol}---${eol}${text}`, { set, unset }, maxBytes);
  }
  if (before.problem) throw refusal(`line ${before.problem.line} is at fault: ${before.problem.message}`);

  const source = text.slice(place.opening.next, place.closing.start);
  const header = new Header(source, eol);
  const expected = new Map(Object.entries(before.data));
  const splices: Splice[] = [];
  const free = new Map(header.entries.map((entry) => [nameOf(entry), entry]));
  for (const key of asked) {
    const name = free.has(key)
      ? key
      : ([...free.keys()].find((own) => !asked.has(own) && foldName(own) === foldName(key)) ?? key);
    const entry = free.get(name);
    free.delete(name);
    if (!Object.hasOwn(set, key)) {
      if (entry) splices.push(header.remove(entry));
      expected.delete(name);
    } else if (!entry || !isDeepStrictEqual(expected.get(name), set[key])) {
      splices.push(entry ? header.replace(entry, set[key]) : header.add(key, set[key]));
      expected.set(name, set[key]);
    }
  }

  const edited = text.slice(0, place.opening.next) + applySplices(source, splices) + text.slice(place.closing.start);
  const after = readFrontmatter(edited, maxBytes);
  if (after?.problem)
    throw refusal(`the result would be broken at line ${after.problem.line}: ${after.problem.message}`);
  if (!isDeepStrictEqual(new Map(Object.entries(after?.data ?? {})), expected)) {
    throw refusal("another key would change too, as happens with a YAML anchor");
  }
  return edited;
}
