/** Renames a tag or a property in one note. It changes the name alone, so quotes, comments and layout stay. */
import { isMap, isScalar, isSeq, type Pair, type ParsedNode, parseDocument } from "yaml";
import { HiveError } from "../../common/errors.ts";
import { foldName } from "./characters.ts";
import { editKeys } from "./frontmatter/edit-keys.ts";
import { lineTags } from "./frontmatter/properties.ts";
import { locateFrontmatter, readFrontmatter } from "./frontmatter/read.ts";
import { inlineFields } from "./markdown/inline-fields.ts";
import { proseLines } from "./markdown/prose.ts";
import { applySplices, type Splice } from "./splices.ts";

export interface Renamed {
  text: string;
  places: number;
}

interface Entry {
  name: string;
  pair: Pair<ParsedNode, ParsedNode | null>;
  /** What to add to the pair's ranges to get offsets in the note. */
  offset: number;
}

const LISTED_TAG = /[^\s,"'#]+/g;
const PLAIN_KEY = /^(?!(?:true|false|null)$)[\p{L}_](?:[\p{L}\p{M}\p{N}_ ./-]*[\p{L}\p{M}\p{N}_])?$/iu;

export function isTagName(name: string): boolean {
  return lineTags(`#${name}`)[0]?.tag === name;
}

/** Where a header cannot be read, a name in it cannot be changed with any certainty. */
function entriesOf(text: string, name: string, maxBytes: number): Entry[] {
  const place = locateFrontmatter(text);
  const source = place ? text.slice(place.opening.next, place.closing.start) : "";
  if (!place || !foldName(source).includes(foldName(name))) return [];
  const problem = readFrontmatter(text, maxBytes)?.problem;
  if (problem) throw new HiveError("BAD_FRONTMATTER", `its frontmatter is broken at line ${problem.line}`);
  const { contents } = parseDocument(source.replace(/\r(?!\n)/g, "\n"), {
    schema: "core",
    resolveKnownTags: false,
    uniqueKeys: false,
  });
  const pairs = isMap(contents) ? contents.items : [];
  return pairs.map((pair) => ({
    name: isScalar(pair.key) ? foldName(String(pair.key.value)) : "",
    pair,
    offset: place.opening.next,
  }));
}

/** Undefined unless the tag is `from` or lies below it. */
function renamedTag(tag: string, from: string, to: string): string | undefined {
  const steps = tag.split("/");
  const depth = from.split("/").length;
  return foldName(steps.slice(0, depth).join("/")) === foldName(from)
    ? [to, ...steps.slice(depth)].join("/")
    : undefined;
}

export function renameTag(text: string, from: string, to: string, maxBytes: number): Renamed {
  const splices: Splice[] = [];
  const rename = (tag: string, start: number) => {
    const renamed = renamedTag(tag, from, to);
    if (renamed !== undefined && renamed !== tag) splices.push({ start, end: start + tag.length, text: renamed });
  };
  const lists = entriesOf(text, from, maxBytes).filter(({ name }) => name === "tags" || name === "tag");
  for (const { pair, offset } of lists) {
    for (const item of isSeq(pair.value) ? pair.value.items : [pair.value]) {
      if (!isScalar(item) || String(item.value).includes("{{")) continue;
      const [start, end] = [offset + item.range[0], offset + item.range[1]];
      for (const { 0: tag, index } of text.slice(start, end).matchAll(LISTED_TAG)) rename(tag, start + index);
    }
  }
  for (const { visible, start } of proseLines(text))
    for (const { tag, column } of lineTags(visible)) rename(tag, start + column);
  const renamed = applySplices(text, splices);
  return {
    text: lists.length > 0 && splices.length > 0 ? withoutRepeats(renamed, to, maxBytes) : renamed,
    places: splices.length,
  };
}

/** Two tags that became one are listed once, unless a comment could go with the line. */
function withoutRepeats(text: string, to: string, maxBytes: number): string {
  const header = readFrontmatter(text, maxBytes);
  const [key, tags] = Object.entries(header?.data ?? {}).find(([name]) => foldName(name) === "tags") ?? [];
  if (key === undefined || !Array.isArray(tags)) return text;
  const written = /^tags:.*(?:\r?\n[ \t#-].*)*/im.exec(text.slice(0, header?.bodyStart).replace(/---\s*$/, ""))?.[0];
  if (written === undefined || /\s#/.test(written)) return text;
  const seen = new Set<string>();
  const kept = tags.filter((item) => {
    const tag = foldName(String(item)).replace(/^#/, "");
    return renamedTag(tag, to, to) === undefined || (!seen.has(tag) && seen.add(tag));
  });
  return kept.length === tags.length ? text : editKeys(text, { set: { [key]: kept }, unset: [] }, maxBytes);
}

/** In the frontmatter and in inline fields. A task's fields are its own, and stay. */
export function renameProperty(text: string, from: string, to: string, maxBytes: number): Renamed {
  const entries = entriesOf(text, from, maxBytes);
  const wanted = entries.filter(({ name }) => name === foldName(from));
  const taken = foldName(from) !== foldName(to) && entries.some(({ name }) => name === foldName(to));
  if (wanted.length + Number(taken) > 1)
    throw new HiveError("ALREADY_EXISTS", `it would have the property ${to} twice`);
  const key = PLAIN_KEY.test(to) ? to : JSON.stringify(to);
  const splices = wanted.map(
    ({ pair, offset }): Splice => ({ start: offset + pair.key.range[0], end: offset + pair.key.range[1], text: key }),
  );
  for (const line of proseLines(text)) {
    for (const field of line.item?.task ? [] : inlineFields(line)) {
      if (foldName(field.key) !== foldName(from)) continue;
      const start = line.start + line.text.indexOf(field.key, field.start);
      splices.push({ start, end: start + field.key.length, text: to });
    }
  }
  const changes = splices.filter(({ start, end, text: name }) => text.slice(start, end) !== name);
  return { text: applySplices(text, changes), places: changes.length };
}
