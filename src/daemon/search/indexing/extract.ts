/** What the index learns from one note. It does no I/O: `IndexWriter` stores the result. */
import { posix } from "node:path";
import { type NoteProperties, noteProperties } from "../../text/frontmatter/properties.ts";
import { readFrontmatter } from "../../text/frontmatter/read.ts";
import { listAnchors } from "../../text/markdown/anchors.ts";
import { type Link, scanLinks } from "../../text/markdown/links.ts";
import { scanOutline } from "../../text/markdown/outline.ts";
import { type ProseLine, proseLines } from "../../text/markdown/prose.ts";
import { facetsOf } from "../filter.ts";
import { packLinks } from "../links/resolver.ts";
import { attachmentPassages } from "../passages/attachment.ts";
import { markdownPassages } from "../passages/markdown.ts";
import type { Passage } from "../passages/passage.ts";
import { type NoteRecord, recordOf } from "../structured/record.ts";
import { nameKey } from "../words/words.ts";
import { agesFrom, frontmatterFlaws } from "./frontmatter-checks.ts";
import { type PassageRow, passageRows } from "./passage-rows.ts";
import type { NoteText } from "./read-file.ts";

export interface Extract {
  /** The text in UTF-8. */
  bytes: Uint8Array;
  properties: NoteProperties;
  facets: string;
  /** When the note says that it was last updated or else created, in milliseconds since the epoch. */
  dated: number | null;
  /** Null for an attachment, which is not counted among the notes. */
  lines: number | null;
  agesFrom: number | null;
  /** As the tables `graph` and `mentions` hold them. */
  graph: { links: string | null; mentions: string; anchors: string; flaws: string | null };
  record: NoteRecord;
  /** The keys under which the note comes first. */
  names: string[];
  passages: PassageRow[];
}

/** The lines of a longer note would take too much memory at once. */
const KEPT_PROSE_CHARACTERS = 1_000_000;
const PROPERTY_KEY = /^[\w-]+:/gm;

export function noteName(path: string): string {
  return posix.basename(path).replace(/\.md$/i, "");
}

function latest(...dates: string[]): number | null {
  const times = dates.map((date) => Date.parse(/^\d{4}-\d\d-\d\d/.exec(date)?.[0] ?? "")).filter(Number.isFinite);
  return times.length > 0 ? Math.max(...times) : null;
}

/** The note's prose, to be gone through several times. */
function sharedProse(text: string): Iterable<ProseLine> {
  return text.length <= KEPT_PROSE_CHARACTERS ? [...proseLines(text)] : { [Symbol.iterator]: () => proseLines(text) };
}

function countLines(text: string): number {
  let lines = 0;
  for (let start = 0; start < text.length; start = text.indexOf("\n", start) + 1 || text.length) lines++;
  return lines;
}

export function extractNote(path: string, { text, bytes }: NoteText, maxFrontmatterBytes: number): Extract {
  const frontmatter = readFrontmatter(text, maxFrontmatterBytes);
  const prose = sharedProse(text);
  const properties = noteProperties(text, frontmatter, prose);
  const flaws = frontmatterFlaws(path, frontmatter);
  const head = text.slice(0, frontmatter?.bodyStart ?? 0);
  const headings = scanOutline(text, prose);
  const links = scanLinks(text, prose);
  const names = [noteName(path), ...properties.aliases];
  const title = headings.find((heading) => heading.level === 1)?.text ?? "";
  const words = {
    names: [...new Set([...names, title])].join("\n").normalize(),
    tags: properties.tags.join("\n").normalize(),
    properties: head.replace(PROPERTY_KEY, "").normalize(),
  };
  return {
    bytes,
    properties,
    facets: facetsOf(properties),
    dated: latest(properties.created, properties.updated),
    lines: countLines(text),
    agesFrom: agesFrom(properties),
    graph: {
      ...packLinks(links),
      anchors: listAnchors(headings, prose),
      flaws: flaws.length > 0 ? JSON.stringify(flaws) : null,
    },
    record: recordOf(frontmatter?.data, prose, links),
    names: [...new Set([...names, path.replace(/\.md$/i, "")].map(nameKey))],
    passages: passageRows(path, markdownPassages(path, text, headings), words),
  };
}

/** For a file that has passages, and no properties or links. */
export function extractPassages(path: string, { text, bytes }: NoteText, passages: readonly Passage[]): Extract {
  const properties = noteProperties("", undefined);
  return {
    bytes,
    properties,
    facets: facetsOf(properties),
    dated: null,
    lines: countLines(text),
    agesFrom: null,
    graph: { ...packLinks([]), anchors: "", flaws: null },
    record: recordOf(undefined, [], []),
    names: [],
    passages: passageRows(path, passages, { names: "", tags: "", properties: "" }),
  };
}

/** Takes the result of `joinParts`. */
export function extractAttachment(path: string, text: string, links: readonly Link[] = []): Extract {
  const name = posix.basename(path);
  const stem = posix.parse(path).name;
  return {
    // The bytes avoid Node's buffer pool, since posting them to another thread would copy the whole pool.
    ...extractPassages(path, { text: "", bytes: Buffer.from(new TextEncoder().encode(text).buffer) }, []),
    lines: null,
    graph: { ...packLinks(links), anchors: "", flaws: null },
    record: recordOf(undefined, [], links),
    names: [...new Set([stem, name, path].map(nameKey))],
    passages: passageRows(path, attachmentPassages(text), { names: name.normalize(), tags: "", properties: "" }),
  };
}
