/** Cuts a note into pieces that can be ranked, quoted and embedded. */
import { startOf } from "../../../common/wording.ts";
import { locateFrontmatter } from "../frontmatter/read.ts";
import { type Heading, scanOutline } from "./outline.ts";

export interface Chunk {
  /** Those that it stands under, the outermost first. */
  headings: readonly string[];
  /** Counted from 1, frontmatter included. */
  firstLine: number;
  lastLine: number;
  /** A stretch of the note. */
  text: string;
}

/** About what a small sentence model reads at once. */
const LONGEST = 900;
const SHORTEST = 300;
const DEEPEST_LEVEL = 3;
const MAX_HEADING = 200;
/** From the best place for a cut to the worst. */
const BREAKS = ["\n\n", "\n", ". ", "。", "। ", "? ", ", ", " "];

/** The offset just after the best break of a stretch. Never inside a surrogate pair. */
function breakWithin(text: string, from: number, to: number): number {
  const stretch = text.slice(from, to);
  for (const mark of BREAKS) {
    const at = stretch.lastIndexOf(mark);
    if (at >= 0) return from + at + mark.length;
  }
  return /[\udc00-\udfff]/.test(text.charAt(to)) ? to - 1 : to;
}

function breaksIn(text: string): number {
  let breaks = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) breaks++;
  return breaks;
}

/** Cuts one stretch of text that starts at `line`. It depends on that alone, so an edit elsewhere changes no piece. */
export function* chunkText(section: string, headings: readonly string[], line: number): Generator<Chunk> {
  for (let start = 0; start < section.length; ) {
    const latest = Math.min(start + LONGEST, section.length - SHORTEST / 2);
    const end = section.length - start <= LONGEST ? section.length : breakWithin(section, start + SHORTEST, latest);
    const piece = section.slice(start, end);
    const blank = piece.lastIndexOf("\n", piece.search(/\S/)) + 1;
    const text = piece.slice(blank).trimEnd();
    const firstLine = line + breaksIn(piece.slice(0, blank));
    if (text) yield { headings, firstLine, lastLine: firstLine + breaksIn(text), text };
    line += breaksIn(piece);
    start = end;
  }
}

/**
 * Takes a note with LF line endings. Splits at H1 to H3, then between paragraphs. Leaves out frontmatter, and a heading
 * with only sub-sections.
 */
export function chunkNote(text: string, outline: readonly Heading[] = scanOutline(text)): Chunk[] {
  const closing = locateFrontmatter(text)?.closing;
  const headings = outline.filter(({ level }) => level <= DEEPEST_LEVEL);
  const opening = text.slice(closing?.next ?? 0, headings[0]?.start);
  let open: Heading[] = [];
  const sections = headings.flatMap((heading, at) => {
    const { start, bodyStart, end, line, level } = heading;
    open = [...open.filter((outer) => outer.level < level), heading];
    const next = headings[at + 1]?.start ?? text.length;
    if (next < end && text.slice(bodyStart, next).trim() === "") return [];
    const path = open.map((outer) => startOf(outer.text, MAX_HEADING));
    return [...chunkText(text.slice(start, next), path, line)];
  });
  return [...chunkText(opening, [], (closing?.line ?? 0) + 1), ...sections];
}
