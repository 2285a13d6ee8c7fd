/** Tells a note's prose from its frontmatter, fenced and indented code, math blocks and comments, in one pass. */
import { locateFrontmatter } from "../frontmatter/read.ts";
import { eachLine, type Line } from "../lines.ts";

export interface ProseLine extends Line {
  /** `text` with inline code and comments overwritten by `MASK`, so that columns still agree. */
  visible: string;
}

/** Neither a space nor part of a word, a tag or any Markdown syntax. */
const MASK = "\uFFFC";

/** A fence may stand in a quote or a list item. */
const FENCE = /^([ \t>]*)((?:[-*+]|\d{1,9}[.)])[ \t]{1,4})?(`{3,}|~{3,})/;
const LIST_ITEM = /^[ \t]*(?:[-*+]|\d{1,9}[.)])(?:[ \t]|$)/;
const INDENTED = /^(?: {4}| {0,3}\t)/;
const INLINE_OPENER = /`|%%|<!--/;
const COMMENT_END = /%%/;
const HTML_COMMENT_END = /-->/;
const MATH_END = /\$\$/;
const BLANK_LINE = /(?:\n|\r(?!\n))[ \t]*[\r\n]/;

interface Fence {
  marks: string;
  /** The column at which the marks stand. */
  column: number;
  quoted: boolean;
}

/** Blank lines count as prose. A gap in the line numbers means that something else stood there. */
export function* proseLines(text: string): Generator<ProseLine, void> {
  const header = locateFrontmatter(text)?.closing;
  const ahead = lookAhead(text);
  let fence: Fence | undefined;
  let hiddenUntil = 0;
  let inParagraph = false;
  let inList = false;

  for (const line of eachLine(text, header?.next ?? (text.startsWith("\uFEFF") ? 1 : 0), (header?.line ?? 0) + 1)) {
    if (fence && leavesContainer(fence, line.text)) fence = undefined;
    if (fence) {
      if (closesFence(fence, line.text)) fence = undefined;
      continue;
    }
    if (hiddenUntil >= line.next) continue;

    if (hiddenUntil <= line.start) {
      const trimmed = line.text.trim();
      if (trimmed === "") inParagraph = false;
      else {
        if (!inParagraph && !inList && INDENTED.test(line.text)) continue;
        inList = LIST_ITEM.test(line.text) || (inList && /^[ \t]/.test(line.text));
        fence = opensFence(line.text);
        inParagraph = !fence && !/^#{1,6} /.test(trimmed);
        if (fence) continue;
        if (trimmed.startsWith("$$") && !trimmed.includes("$$", 2) && ahead(MATH_END, line.next) < text.length) {
          hiddenUntil = ahead(MATH_END, line.next) + 2;
          continue;
        }
      }
    }

    let visible = line.text;
    if (hiddenUntil > line.start || INLINE_OPENER.test(visible)) {
      ({ visible, hiddenUntil } = maskLine(text, line, hiddenUntil, ahead));
    }
    yield { text: line.text, line: line.line, start: line.start, next: line.next, visible };
  }
}

/** Where a pattern next matches, or the length of the text. `from` must not go back. */
type LookAhead = (pattern: RegExp, from: number) => number;

/** Remembers each answer, which spares a search to the end of the note for every opener that is not closed. */
function lookAhead(text: string): LookAhead {
  const known = new Map<RegExp, number>();
  return (pattern, from) => {
    const last = known.get(pattern) ?? -1;
    if (last >= from) return last;
    const distance = text.slice(from).search(pattern);
    const index = distance < 0 ? text.length : from + distance;
    known.set(pattern, index);
    return index;
  };
}

function opensFence(line: string): Fence | undefined {
  const match = FENCE.exec(line);
  if (!match) return undefined;
  const [whole, indent = "", bullet = "", marks = ""] = match;
  if (marks.startsWith("`") && line.includes("`", whole.length)) return undefined;
  return { marks, column: indent.length + bullet.length, quoted: indent.includes(">") };
}

function closesFence(fence: Fence, line: string): boolean {
  const match = FENCE.exec(line);
  if (!match) return false;
  const [whole, indent = "", bullet, marks = ""] = match;
  const aligned = indent.length <= fence.column + 3 && indent.includes(">") === fence.quoted;
  return aligned && !bullet && marks.startsWith(fence.marks) && line.slice(whole.length).trim() === "";
}

/** A fence in a quote ends with the quote. People often leave code in a list unindented, so a list does not end one. */
function leavesContainer(fence: Fence, line: string): boolean {
  return fence.quoted && !line.trimStart().startsWith(">");
}

/**
 * An opener is plain text if it is never closed, or if it stands in mid-line and is not closed in its paragraph.
 * So a stray `%%` hides no heading, and an edit of its section cannot reach into the next.
 */
function maskLine(
  text: string,
  line: Line,
  hiddenUntil: number,
  ahead: LookAhead,
): { visible: string; hiddenUntil: number } {
  const source = line.text;
  const indent = source.search(/[^ \t>]/);
  const lastRun = new Map<number, number>();
  for (const run of source.matchAll(/`+/g)) lastRun.set(run[0].length, run.index);

  let done = Math.max(0, hiddenUntil - line.start);
  let visible = MASK.repeat(done);
  const openers = /\\.|`+|%%|<!--/g;
  openers.lastIndex = done;
  for (let opener = openers.exec(source); opener; opener = openers.exec(source)) {
    const [marks] = opener;
    let end: number;
    if (marks.startsWith("\\")) continue;
    if (marks.startsWith("`")) {
      if ((lastRun.get(marks.length) ?? -1) <= opener.index) continue;
      end = endOfCodeSpan(source, openers.lastIndex, marks.length);
    } else {
      const closer = marks === "%%" ? COMMENT_END : HTML_COMMENT_END;
      const from = line.start + openers.lastIndex;
      const limit = opener.index === indent ? text.length : ahead(BLANK_LINE, from);
      if (ahead(closer, from) >= limit) continue;
      hiddenUntil = ahead(closer, from) + closer.source.length;
      end = Math.min(source.length, hiddenUntil - line.start);
    }
    visible += source.slice(done, opener.index) + MASK.repeat(end - opener.index);
    done = end;
    openers.lastIndex = end;
  }
  return { visible: visible + source.slice(done), hiddenUntil };
}

function endOfCodeSpan(source: string, from: number, length: number): number {
  const runs = /`+/g;
  runs.lastIndex = from;
  for (let run = runs.exec(source); run; run = runs.exec(source)) if (run[0].length === length) return runs.lastIndex;
  return source.length;
}
