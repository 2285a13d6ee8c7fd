/**
 * Finds the inline code, comments and math of a note's lines, for the scanner. An opener is plain text if it is never
 * closed, or if it stands in mid-line and is not closed in its paragraph. So a stray `%%` hides no heading, and an edit
 * of its section cannot reach into the next.
 */
import type { Line } from "./each-line.ts";

/** Neither a space nor part of a word, a tag or any Markdown syntax. */
const MASK = "\uFFFC";

const ANY_OPENER = /`|%%|<!--|\$\$/;
const CLOSERS = { "%%": /%%/, "<!--": /-->/, $$: /\$\$/ };
const BLANK_LINE = /(?:\n|\r(?!\n))[ \t]*[\r\n]/;
const MATH_OPENER = /^[ \t>]*\$\$/;

interface MaskedLine extends Line {
  visible: string;
  comments: readonly (readonly [number, number])[];
  reach: number;
}

/** Takes the lines in order. */
export class InlineMasker {
  /** The latest comment or math block, and the offset just after its closing mark. */
  open: { kind: "comment" | "math"; until: number } | undefined;
  private readonly text: string;
  /** Remembering each answer spares a search to the end of the note for every opener that is not closed. */
  private readonly known = new Map<RegExp, number>();

  constructor(text: string) {
    this.text = text;
  }

  /** Whether the line starts with a `$$` that a later line closes. */
  opensMath(line: MaskedLine): boolean {
    const opener = MATH_OPENER.exec(line.text)?.[0];
    if (!opener || line.text.includes("$$", opener.length)) return false;
    const until = this.closing(line, CLOSERS.$$, line.next, true);
    if (until) this.open = { kind: "math", until };
    return until !== undefined;
  }

  /** Fills in the line's `visible`, `comments` and `reach`. */
  mask(line: MaskedLine): void {
    const source = line.text;
    let done = Math.max(0, (this.open?.until ?? 0) - line.start);
    line.visible = source;
    if (done === 0 && !ANY_OPENER.test(source)) return;

    const comments: [number, number][] = done > 0 && this.open?.kind === "comment" ? [[0, done]] : [];
    const indent = source.search(/[^ \t>]/);
    const lastRun = new Map<number, number>();
    for (const run of source.matchAll(/`+/g)) lastRun.set(run[0].length, run.index);
    let visible = MASK.repeat(done);
    let inMath = false;
    const openers = /\\.|`+|%%|<!--|\$\$/g;
    openers.lastIndex = done;
    for (let opener = openers.exec(source); opener; opener = openers.exec(source)) {
      const [marks] = opener;
      const after = line.start + openers.lastIndex;
      let end: number;
      if (marks === "%%" || marks === "<!--") {
        const until = this.closing(line, CLOSERS[marks], after, opener.index === indent);
        if (!until) continue;
        this.open = { kind: "comment", until };
        end = Math.min(source.length, until - line.start);
        comments.push([opener.index, end]);
      } else if (marks.startsWith("`")) {
        if ((lastRun.get(marks.length) ?? -1) <= opener.index) continue;
        end = endOfCodeSpan(source, openers.lastIndex, marks.length);
      } else {
        if (marks === "$$") inMath = !inMath;
        continue;
      }
      visible += source.slice(done, opener.index) + MASK.repeat(end - opener.index);
      done = end;
      openers.lastIndex = end;
    }
    line.visible = visible + source.slice(done);
    line.comments = comments;
    if (inMath && line.visible.trimEnd().endsWith("$$")) this.openMathAfter(line);
  }

  /** `$$` also stands for a price. At the end of a line it opens math only if the next `$$` starts a line. */
  private openMathAfter(line: MaskedLine): void {
    const until = this.closing(line, CLOSERS.$$, line.next - 1, false);
    if (!until) return;
    let before = until - 3;
    while (/[ \t>]/.test(this.text.charAt(before))) before--;
    if (/[\r\n]/.test(this.text.charAt(before))) this.open = { kind: "math", until };
  }

  /** The offset just after the closing mark, if one comes in time. */
  private closing(line: MaskedLine, closer: RegExp, from: number, leadsLine: boolean): number | undefined {
    const { length } = this.text;
    const limit = leadsLine ? length : this.ahead(BLANK_LINE, from);
    const at = this.ahead(closer, from);
    const until = at < limit ? at + (closer === CLOSERS["<!--"] ? 3 : 2) : undefined;
    const stop = until ?? (limit < length ? limit + 1 : Number.POSITIVE_INFINITY);
    line.reach = Math.max(line.reach, stop);
    return until;
  }

  /** Where a pattern next matches, or the length of the text. `from` must not go back. */
  private ahead(pattern: RegExp, from: number): number {
    const last = this.known.get(pattern) ?? -1;
    if (last >= from) return last;
    const distance = this.text.slice(from).search(pattern);
    const index = distance < 0 ? this.text.length : from + distance;
    this.known.set(pattern, index);
    return index;
  }
}

function endOfCodeSpan(source: string, from: number, length: number): number {
  const runs = /`+/g;
  runs.lastIndex = from;
  for (let run = runs.exec(source); run; run = runs.exec(source)) if (run[0].length === length) return runs.lastIndex;
  return source.length;
}
