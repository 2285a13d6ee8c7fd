/** Picks the lines that show why a note is a hit. */
import { lineAt } from "../../text/lines.ts";
import { fold } from "../words/folding.ts";
import type { Searched } from "./term-finder.ts";
import { bestWindow, type Occurrence, type WeightedTerm } from "./term-finder.ts";

export interface ExcerptLine {
  /** Counted from 1, frontmatter included. */
  line: number;
  text: string;
}

const LF = 10;
const EXCERPT_BYTES = 170;
const MIN_LINE_BYTES = 50;
const MAX_LINES = 3;

/** At most about `bytes` of a line, centred on the characters from `from` to `to`. */
export function clipLine(line: string, from: number, to: number, bytes: number): string {
  const sample = line.slice(Math.max(0, from - bytes / 2), from + bytes / 2);
  const width = Math.floor((bytes * sample.length) / Math.max(1, Buffer.byteLength(sample))) || bytes;
  let start = Math.max(0, Math.min(from - Math.max(0, Math.floor((width - (to - from)) / 2)), line.length - width));
  let end = start + width;
  if (start > 0) start += line.slice(start, Math.min(from, start + 15)).indexOf(" ") + 1;
  const lastSpace = line.lastIndexOf(" ", end);
  if (end < line.length && lastSpace > Math.max(to, end - 15)) end = lastSpace;
  const clipped = line
    .slice(start, end)
    .replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, "")
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim();
  return `${start > 0 ? "…" : ""}${clipped}${line.slice(end).trim() ? "…" : ""}`;
}

interface MatchedLine {
  index: number;
  start: number;
  text: string;
  /** With offsets in the folded line. */
  found: Occurrence[];
}

function lineEnd(text: string, start: number): number {
  const end = text.indexOf("\n", start);
  return end < 0 ? text.length : end;
}

function matchedLines(folded: string, found: readonly Occurrence[]): MatchedLine[] {
  const lines: MatchedLine[] = [];
  let [index, start, end] = [0, 0, lineEnd(folded, 0)];
  for (const { at, term } of found) {
    for (; end < at; index++) {
      start = end + 1;
      end = lineEnd(folded, start);
    }
    if (lines.at(-1)?.index !== index) lines.push({ index, start, text: folded.slice(start, end), found: [] });
    lines.at(-1)?.found.push({ at: at - start, term });
  }
  return lines;
}

/** A line of the searched part as the note has it. Folding moves offsets, but keeps line breaks. */
function writtenLine({ bytes }: Searched, index: number): string {
  let start = 0;
  for (let breaks = index; breaks > 0 && start < bytes.length; start++) if (bytes[start] === LF) breaks--;
  const end = bytes.indexOf(LF, start);
  return bytes.toString("utf8", start, end < 0 ? bytes.length : end);
}

/** The number in the note of the searched part's first line. */
function firstLineOf({ before }: Searched): number {
  let line = 1;
  for (let at = 0; at < before.length; at++) if (before[at] === LF) line++;
  return line;
}

function isInUrl(folded: string, offset: number): boolean {
  for (let at = offset - 1; at > offset - 300 && folded.charCodeAt(at) > 32; at--) {
    if (folded[at] === ":" && folded.startsWith("//", at + 1)) return true;
  }
  return false;
}

/** The offset in a line that corresponds to one in its folded form. */
function unfoldedOffset(line: string, foldedOffset: number): number {
  let offset = foldedOffset;
  for (let tries = 0; tries < 4; tries++) {
    const short = foldedOffset - fold(line.slice(0, offset)).length;
    if (short === 0) break;
    offset = Math.max(0, offset + short);
  }
  return offset;
}

/** For a note that matched by its name alone: how it begins. */
function opening(searched: Searched): ExcerptLine[] {
  const { folded, bodyStart } = searched;
  const body = folded.slice(bodyStart);
  const first = /^[^\p{L}\p{N}#\n]*[\p{L}\p{N}]/mu.exec(body) ?? /\S/.exec(body);
  if (!first) return [];
  const index = lineAt(folded, bodyStart + first.index) - 1;
  return [{ line: firstLineOf(searched) + index, text: clipLine(writtenLine(searched, index), 0, 0, EXCERPT_BYTES) }];
}

/** The best line, then lines that add terms that it lacks, in text order. */
export function excerpt(searched: Searched): ExcerptLine[] {
  const readable = searched.found.filter(({ at }) => !isInUrl(searched.folded, at));
  const lines = matchedLines(searched.folded, readable.length > 0 ? readable : searched.found).map(
    ({ index, start, text, found }) => {
      // Of lines with the same terms, prose says more than a heading, a bare link or a property.
      const prose = Math.min(text.length, 80) / 80 - (/^#|:\/\/|<\w/.test(text) ? 0.5 : 0);
      return { index, start, text, found, worth: (start < searched.bodyStart ? 0.5 : 1) + prose / 20 };
    },
  );
  const firstLine = firstLineOf(searched);
  const shown = new Set<WeightedTerm>();
  const chosen: ExcerptLine[] = [];
  for (let room = EXCERPT_BYTES; room >= MIN_LINE_BYTES && chosen.length < MAX_LINES; ) {
    let best: { line: MatchedLine; score: number; from: number; to: number } | undefined;
    for (const line of lines) {
      const fresh = shown.size > 0 ? line.found.filter(({ term }) => !shown.has(term)) : line.found;
      if (fresh.length === 0) continue;
      const { weight, from, to } = bestWindow(fresh, room - 30);
      if (weight * line.worth > (best?.score ?? 0)) best = { line, score: weight * line.worth, from, to };
    }
    if (!best) break;
    const { line, from, to } = best;
    for (const { term } of line.found) shown.add(term);
    const written = writtenLine(searched, line.index);
    const start = unfoldedOffset(written, from);
    const text = clipLine(written, start, start + to - from + 10, room);
    chosen.push({ line: firstLine + line.index, text });
    room -= Buffer.byteLength(text);
  }
  return chosen.length > 0 ? chosen.sort((a, b) => a.line - b.line) : opening(searched);
}
