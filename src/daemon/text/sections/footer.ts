/**
 * What stands at the end of a section without being part of its words: a divider, or footnote and link definitions. The
 * end of a note may also hold comments, such as a Kanban board's settings, and a few lines below a divider.
 */
import { type MarkdownLine, scanLines, withoutComments } from "../../../common/markdown/scanner.ts";

export interface FooterPart {
  /** The same for a part and a new version of it. */
  key: string;
  start: number;
  /** Just after its last line that is not blank. */
  end: number;
}

/** More lines than this below a divider are the note's own words. */
const MAX_LINES_BELOW_DIVIDER = 5;
const DIVIDER = "divider";
const BOARD_SETTINGS = "%% kanban:settings";

interface Block extends FooterPart {
  kind: "divider" | "definition" | "comment" | "words";
  lines: number;
}

function blockKind(line: MarkdownLine): Block["kind"] {
  if (line.kind === "rule" && !/^\s/.test(line.text)) return "divider";
  if (line.kind === "definition") return "definition";
  return line.comments[0]?.[0] === 0 && withoutComments(line).trim() === "" ? "comment" : "words";
}

function keyOf(kind: Block["kind"], text: string): string {
  if (kind === "definition") return text.slice(0, text.indexOf("]")).trim().toLowerCase();
  return kind === "divider" ? DIVIDER : text.trim();
}

/** The blocks below the last heading of the stretch. */
function lastBlocks(text: string, from: number, to: number): Block[] {
  let blocks: Block[] = [];
  let afterBlank = false;
  for (const line of scanLines(text)) {
    if (line.start >= to) break;
    if (line.start < from) continue;
    if (line.heading) blocks = [];
    else if (line.kind !== "blank") {
      const last = blocks.at(-1);
      const kind = blockKind(line);
      const isFootnote = last?.kind === "definition" && last.key.startsWith("[^");
      const continuesFootnote = isFootnote && (/^\s/.test(line.text) || (!afterBlank && line.kind === "text"));
      if (last && kind === "words" && (last.kind === "words" || line.kind === "comment" || continuesFootnote)) {
        last.end = line.next;
        last.lines++;
      } else blocks.push({ kind, key: keyOf(kind, line.text), start: line.start, end: line.next, lines: 1 });
    }
    afterBlank = line.kind === "blank";
  }
  return blocks;
}

/** The footer of the section whose body lies between two offsets, in text order. */
export function footerParts(text: string, from: number, to: number): FooterPart[] {
  const endsNote = to >= text.length;
  const blocks = lastBlocks(text, from, to);
  let first = blocks.findLastIndex(({ kind }) => kind === "words" || (kind === "comment" && !endsNote));
  const [divider, below] = [blocks[first - 1], blocks[first]];
  // Where dividers part one entry from the next, what follows the last one is an entry.
  const isOnlyDivider = divider?.kind === "divider" && blocks.filter(({ key }) => key === DIVIDER).length === 1;
  if (endsNote && isOnlyDivider && below && below.lines <= MAX_LINES_BELOW_DIVIDER) {
    blocks.splice(first - 1, 2, { ...divider, end: below.end });
    first = blocks.findLastIndex(({ kind }) => kind === "words");
  }
  return blocks.slice(first + 1);
}

/** Where that footer starts, or `to` without one. */
export function footerStart(text: string, from: number, to: number): number {
  return footerParts(text, from, to)[0]?.start ?? to;
}

/** Where a Kanban board's settings start. The board loses them unless they are last in the file. */
export function boardSettingsStart(text: string): number | undefined {
  if (!text.includes(BOARD_SETTINGS)) return undefined;
  const last = footerParts(text, 0, text.length).at(-1);
  return last?.key === BOARD_SETTINGS ? last.start : undefined;
}
