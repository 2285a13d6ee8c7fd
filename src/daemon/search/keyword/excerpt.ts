/** Picks the lines that show why a note is a hit. */
import { bestWindow, type Occurrence, type WeightedTerm } from "./term-finder.ts";

export interface ExcerptLine {
  /** Counted from 1, frontmatter included. */
  line: number;
  /** What to cite in a file that has no lines, such as "page 3". */
  place?: string | undefined;
  text: string;
}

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

/** A stretch of a note, and the query's terms in it. */
export interface Searched {
  text: string;
  firstLine: number;
  found: readonly Occurrence[];
  /** What its lines are worth, where those of the best passage are worth 1. */
  worth: number;
}

interface MatchedLine extends ExcerptLine {
  /** With offsets in the line. */
  found: Occurrence[];
  worth: number;
}

function lineEnd(text: string, start: number): number {
  const end = text.indexOf("\n", start);
  return end < 0 ? text.length : end;
}

function isInUrl(text: string, offset: number): boolean {
  for (let at = offset - 1; at > offset - 300 && text.charCodeAt(at) > 32; at--) {
    if (text[at] === ":" && text.startsWith("//", at + 1)) return true;
  }
  return false;
}

function matchedLines({ text: whole, firstLine, found, worth }: Searched): MatchedLine[] {
  const lines: MatchedLine[] = [];
  let [line, start, end] = [firstLine, 0, lineEnd(whole, 0)];
  for (const occurrence of found) {
    for (; end < occurrence.at && end < whole.length; line++) {
      start = end + 1;
      end = lineEnd(whole, start);
    }
    if (lines.at(-1)?.line !== line) {
      const text = whole.slice(start, end);
      // Of lines with the same terms, prose says more than a heading or a bare link.
      const prose = Math.min(text.length, 80) / 80 - (/^#|:\/\/|<\w/.test(text) ? 0.5 : 0);
      lines.push({ line, text, found: [], worth: worth + prose / 20 });
    }
    lines.at(-1)?.found.push({ ...occurrence, at: occurrence.at - start });
  }
  return lines;
}

/** For a note that matched by its name or its meaning alone: how the passage begins. */
function opening({ text, firstLine }: Searched): ExcerptLine[] {
  const lines = text.split("\n");
  const prose = lines.findIndex((line) => /^[^\p{L}\p{N}#]*[\p{L}\p{N}]/u.test(line));
  const at = Math.max(0, prose);
  return text ? [{ line: firstLine + at, text: clipLine(lines[at] ?? "", 0, 0, EXCERPT_BYTES) }] : [];
}

/** The best line, then lines that add terms that it lacks, in text order. The best stretch comes first in `stretches`. */
export function excerpt(stretches: readonly Searched[]): ExcerptLine[] {
  const readable = stretches.map((each) => ({
    ...each,
    found: each.found.filter(({ at }) => !isInUrl(each.text, at)),
  }));
  const lines = (readable.some(({ found }) => found.length > 0) ? readable : stretches).flatMap(matchedLines);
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
    const text = clipLine(line.text, from, to + 10, room);
    chosen.push({ line: line.line, text });
    room -= Buffer.byteLength(text);
  }
  return chosen.length > 0 ? chosen.sort((a, b) => a.line - b.line) : stretches.slice(0, 1).flatMap(opening);
}
