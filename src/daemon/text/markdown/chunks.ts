/** Cuts a note into passages that can be quoted and embedded. */
import { startOf } from "../../../common/wording.ts";
import { locateFrontmatter } from "../frontmatter/read.ts";
import { withLineEnding } from "../lines.ts";
import { scanOutline } from "./outline.ts";

export interface Chunk {
  /** Of its section; empty before the first heading. */
  heading: string;
  /** Counted from 1, frontmatter included. */
  firstLine: number;
  lastLine: number;
  /** A stretch of the note, with LF line endings. */
  text: string;
}

const WINDOW = 1200;
const OVERLAP = 200;
const DEEPEST_LEVEL = 3;
const MAX_HEADING = 200;

/** The offset just after the last line break, or else space, of a stretch. Never inside a surrogate pair. */
function breakWithin(text: string, from: number, to: number): number {
  const stretch = text.slice(from, to);
  const after = stretch.lastIndexOf("\n") + 1 || stretch.lastIndexOf(" ") + 1;
  if (after > 0) return from + after;
  return /[\udc00-\udfff]/.test(text.charAt(to)) ? to - 1 : to;
}

function breaksIn(text: string): number {
  return text.split("\n").length - 1;
}

/** Depends on the section alone, so that an edit elsewhere leaves its texts as they are. */
function* windows(section: string, heading: string, line: number): Generator<Chunk> {
  for (let start = 0; ; ) {
    const isLast = section.length - start <= WINDOW;
    const end = isLast ? section.length : breakWithin(section, start + WINDOW - OVERLAP, start + WINDOW);
    const window = section.slice(start, end).trimEnd();
    const blank = window.lastIndexOf("\n", window.search(/\S/)) + 1;
    const text = window.slice(blank);
    const firstLine = line + breaksIn(window.slice(0, blank));
    if (text) yield { heading, firstLine, lastLine: firstLine + breaksIn(text), text };
    if (isLast) return;
    const next = breakWithin(section, end - OVERLAP, end - OVERLAP / 2);
    line += breaksIn(section.slice(start, next));
    start = next;
  }
}

/** Splits at H1 to H3, then into overlapping windows. Leaves out frontmatter, and a heading with only sub-sections. */
export function chunkNote(note: string): Chunk[] {
  const text = withLineEnding(note.replace(/^\uFEFF/, ""), "\n");
  const closing = locateFrontmatter(text)?.closing;
  const headings = scanOutline(text).filter(({ level }) => level <= DEEPEST_LEVEL);
  const opening = text.slice(closing?.next ?? 0, headings[0]?.start);
  const sections = headings.flatMap(({ text: title, start, bodyStart, end, line }, at) => {
    const next = headings[at + 1]?.start ?? text.length;
    if (next < end && text.slice(bodyStart, next).trim() === "") return [];
    const heading = startOf(title, MAX_HEADING);
    return [...windows(text.slice(start, next), heading, line)];
  });
  return [...windows(opening, "", (closing?.line ?? 0) + 1), ...sections];
}
