/** The values of the Bases language, and how they turn into one another. */
import type { Cell } from "../../../../common/protocol/select.ts";
import { foldName } from "../../../text/characters.ts";
import { fileKey } from "../../links/resolver.ts";
import { type DateValue, type Duration, dateText, durationMs, durationText, parseDate } from "./dates.ts";
import type { Pattern } from "./pattern.ts";

export interface LinkValue {
  kind: "link";
  /** Without its heading or block. */
  target: string;
  /** The `fileKey` of the target. Links with different keys never find the same file. */
  key: string;
  display: string;
  /** The path of the note that holds the link. */
  from: string;
  style: "wiki" | "markdown";
}

export interface FileValue {
  readonly kind: "file";
  readonly path: string;
  /** The `fileKey` of the path. */
  readonly key: string;
  readonly size: number;
  readonly created: number;
  readonly modified: number;
  /** Without the leading `#`. */
  readonly tags: string[];
  readonly properties: ObjectValue;
}

export interface ObjectValue {
  kind: "object";
  /** By folded name. */
  values: ReadonlyMap<string, Value>;
  /** As they were written. */
  names: readonly string[];
}

/** One of a few words that have an order, such as a task's priority. */
export interface Choice {
  kind: "choice";
  name: string;
  /** All the words, from the lowest. */
  scale: readonly string[];
  /** Other spellings, and the word that each stands for. */
  synonyms: ReadonlyMap<string, string>;
}

export interface Media {
  kind: "image" | "icon" | "html";
  source: string;
}

type Tagged = DateValue | Duration | LinkValue | FileValue | ObjectValue | Choice | Pattern | Media;
export type Value = null | boolean | number | string | Value[] | Tagged;

/** The files that an expression can reach. It holds none that the caller may not see. */
export interface Files {
  resolve(link: LinkValue): FileValue | undefined;
  links(file: FileValue): LinkValue[];
  embeds(file: FileValue): LinkValue[];
  backlinks(file: FileValue): FileValue[];
}

/** A value does not fit what is done with it. That drops one row or blanks one cell, and is reported once. */
export class ValueError {
  readonly message: string;

  constructor(message: string) {
    this.message = message;
  }
}

const WIKILINK = /^!?\[\[([^[\]|]+)(?:\|([^[\]]*))?\]\]$/;
const NUMBER = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)$/;

export function is<Kind extends Tagged["kind"]>(
  value: Value | undefined,
  kind: Kind,
): value is Tagged & { kind: Kind } {
  return typeof value === "object" && value !== null && !Array.isArray(value) && value.kind === kind;
}

/** The name that `isType` knows it by. */
export function typeOf(value: Value): string {
  if (value === null) return "null";
  if (Array.isArray(value)) return "list";
  if (typeof value !== "object") return typeof value;
  return value.kind === "choice" ? "string" : value.kind;
}

/** `written` may have double brackets, a heading and a display text. */
export function linkTo(written: string, from: string, style: LinkValue["style"] = "wiki"): LinkValue {
  const [, reference = written, display = ""] = WIKILINK.exec(written) ?? [];
  const target = reference.split("#", 1)[0]?.trim() || (reference.startsWith("#") ? from : "");
  return { kind: "link", target, key: fileKey(target), display, from, style };
}

export function linkToFile({ path, key }: FileValue, display = ""): LinkValue {
  return { kind: "link", target: path.replace(/\.md$/i, ""), key, display, from: "", style: "wiki" };
}

/** A name that comes more than once collects its values in a list. */
export function objectOf(entries: Iterable<readonly [string, Value]>): ObjectValue {
  const values = new Map<string, Value>();
  const names: string[] = [];
  const collected = new Map<string, Value[]>();
  for (const [name, value] of entries) {
    const key = foldName(name);
    const earlier = values.get(key);
    if (earlier === undefined) {
      names.push(name);
      values.set(key, value);
      continue;
    }
    const all = collected.get(key) ?? [...listOf(earlier)];
    for (const item of listOf(value)) all.push(item);
    collected.set(key, all);
    values.set(key, all);
  }
  // As in Dataview, `Due Date` also answers to `due-date`.
  for (const [key, value] of values) {
    if (key.includes(" ") && !values.has(key.replaceAll(" ", "-"))) values.set(key.replaceAll(" ", "-"), value);
  }
  return { kind: "object", values, names };
}

/** Gives what YAML or an inline field holds its type: text may be a date or a link. `from` is the note's path. */
export function typed(stored: unknown, from: string): Value {
  if (typeof stored === "string") {
    return WIKILINK.test(stored) ? linkTo(stored, from) : (parseDate(stored) ?? stored.normalize());
  }
  if (typeof stored === "number" || typeof stored === "boolean") return stored;
  if (Array.isArray(stored)) {
    // Without quotes, YAML reads `[[Name]]` as a list in a list.
    const [inner] = stored;
    const isBareLink =
      stored.length === 1 && Array.isArray(inner) && inner.length === 1 && typeof inner[0] === "string";
    return isBareLink ? linkTo(`[[${inner[0]}]]`, from) : stored.map((item) => typed(item, from));
  }
  if (typeof stored !== "object" || stored === null) return null;
  const entries = Object.entries(stored);
  // YAML reads a template's `{{date}}` as a mapping, but it stands for a value that is not there yet.
  if (entries.length === 1 && entries[0]?.[0].startsWith("{")) return null;
  return objectOf(entries.map(([name, value]) => [name, typed(value, from)]));
}

export function listOf(value: Value): Value[] {
  if (value === null) return [];
  return Array.isArray(value) ? value : [value];
}

export function isEmpty(value: Value): boolean {
  if (Array.isArray(value)) return value.length === 0;
  return value === null || value === "" || (is(value, "object") && value.names.length === 0);
}

export function isTruthy(value: Value): boolean {
  return value === true || (value !== false && value !== 0 && !isEmpty(value));
}

/** A number, or text that spells one. */
export function asNumber(value: Value): number | undefined {
  if (typeof value === "number") return value;
  return typeof value === "string" && value.length < 300 && NUMBER.test(value) ? Number(value) : undefined;
}

/** A date, text that spells one, or a link to the daily note of one. */
export function asDate(value: Value): DateValue | undefined {
  if (is(value, "date")) return value;
  if (is(value, "link") || is(value, "file")) return parseDate(value.key) ?? undefined;
  return typeof value === "string" ? (parseDate(value) ?? parseDate(`${value}-01`) ?? undefined) : undefined;
}

/** The language has no infinity, and nothing that is not a number. */
export function finite(number: number): number | null {
  return Number.isFinite(number) ? number : null;
}

export function textOf(value: Value): string {
  if (typeof value !== "object") return String(value);
  if (value === null) return "";
  if (Array.isArray(value)) return value.map(textOf).join(", ");
  switch (value.kind) {
    case "date":
      return dateText(value);
    case "duration":
      return durationText(value);
    case "link":
      return `[[${value.target}${value.display && `|${value.display}`}]]`;
    case "file":
      return value.path;
    case "object":
      return value.names.map((name) => `${name}: ${textOf(value.values.get(foldName(name)) ?? null)}`).join(", ");
    case "choice":
      return value.name;
    default:
      return value.source;
  }
}

export function cellOf(value: Value, files: Files): Cell {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map((item) => cellOf(item, files));
  switch (value.kind) {
    case "date":
      return { type: "date", iso: dateText(value) };
    case "duration":
      return { type: "duration", text: durationText(value), ms: durationMs(value) };
    case "link":
      return { type: "link", target: value.target, display: value.display, path: files.resolve(value)?.path ?? null };
    case "file":
      return { type: "link", target: linkToFile(value).target, display: "", path: value.path };
    case "object": {
      const fields = value.names.map((name) => [name, cellOf(value.values.get(foldName(name)) ?? null, files)]);
      return { type: "object", fields: Object.fromEntries(fields) };
    }
    case "choice":
    case "regexp":
      return textOf(value);
    default:
      return { type: value.kind, source: value.source };
  }
}
