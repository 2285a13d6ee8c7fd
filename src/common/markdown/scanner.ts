/**
 * The one reading of a note's lines: what is frontmatter, code, math, comment, heading, list item or task. The vault's
 * tools, the editor's tools and the page all use it, so that they agree. It takes linear time and yields line by line,
 * so a caller can stop or pause anywhere.
 */
import { eachLine, type Line } from "./each-line.ts";
import { locateFrontmatter } from "./frontmatter.ts";
import { InlineMasker } from "./inline-masker.ts";

/** The kinds of line that hold no prose. A `fence` opens or closes code, and a `comment` began on an earlier line. */
type HiddenKind = "frontmatter" | "fence" | "code" | "math" | "comment";
/** A `definition` is the first line of a footnote or of a link's reference. An `underline` makes a heading of the text above. */
type ProseKind = "blank" | "text" | "heading" | "underline" | "rule" | "item" | "definition";

interface ScannedHeading {
  /** Without its hashes or underline. */
  text: string;
  level: number;
  /** The number and offset of its first line. */
  line: number;
  start: number;
}

interface ListItem {
  /** The column of its bullet or number, after any indentation and quote marks. */
  indent: number;
  /** The column of its words, after the checkbox if it has one. */
  content: number;
  /** For a task, the character between the brackets, and its column. */
  task: { mark: string; column: number } | undefined;
}

export interface MarkdownLine extends Line {
  kind: HiddenKind | ProseKind;
  /** `text` with inline code and comments overwritten, so that columns still agree. Empty for a line without prose. */
  visible: string;
  /** The columns at which each comment on a line of prose starts and ends. */
  comments: readonly (readonly [number, number])[];
  /** On a `heading` line, and on an `underline`. */
  heading: ScannedHeading | undefined;
  item: ListItem | undefined;
  /** Nothing is open above this line, so a scan that starts here reads the rest as this one does. */
  resumable: boolean;
  /** How far the search for a closing mark on this line read: 0 without a search, and infinite if it met the end. */
  reach: number;
}

/** A fence may stand in a quote or a list item. */
const FENCE = /^([ \t>]*)((?:[-*+]|\d{1,9}[.)])[ \t]{1,4})?(`{3,}|~{3,})/;
const ITEM =
  /^([ \t>]*)(?:[-*+]|\d{1,9}[.)])(?:[ \t]+|$)(?:(?:[-*+>]|\d{1,9}[.)])[ \t]+){0,9}(\[([^\]])\](?:[ \t]+|$))?/u;
const INDENTED = /^(?: {4}| {0,3}\t)/;
export const HASHES = /^ {0,3}(#{1,6})(?:[ \t]|$)/;
const UNDERLINE = /^ {0,3}(?:=+|-+)[ \t]*$/;
const RULE = /^ {0,3}([-*_])[ \t]*\1[ \t]*\1[-*_ \t]*$/;
const DEFINITION = /^ {0,3}\[(?:\^[^[\]]{1,1000}\]:|[^[\]]{1,1000}\]:[ \t]*(?:<[^<>]*>|\S+)(?:[ \t]+["'(].*)?[ \t]*$)/;
/** A quote, a table row, HTML or a comment: an underline below it is a rule. */
const OTHER_BLOCK = /^[ \t]*[>|<\uFFFC]/;
const NO_COMMENTS: MarkdownLine["comments"] = [];
const HIDDEN_KINDS: ReadonlySet<string> = new Set<HiddenKind>(["frontmatter", "fence", "code", "math", "comment"]);

interface Fence {
  marks: string;
  /** The column at which the marks stand. */
  column: number;
  quoted: boolean;
}

/** Every line of the text, or those from a line on that an earlier scan found `resumable`. */
export function* scanLines(text: string, from?: Pick<Line, "start" | "line">): Generator<MarkdownLine, void> {
  const start = from?.start || (text.startsWith("\uFEFF") ? 1 : 0);
  const scanner = new Scanner(text, (from?.line ?? 1) === 1 ? (locateFrontmatter(text)?.closing.next ?? 0) : 0);
  for (const line of eachLine(text, start, from?.line)) yield scanner.read(line);
}

export function isProse({ kind }: MarkdownLine): boolean {
  return !HIDDEN_KINDS.has(kind);
}

/** The line as a reader sees it. Code stays. */
export function withoutComments({ kind, text, comments }: MarkdownLine): string {
  if (kind === "comment") return "";
  let kept = "";
  let from = 0;
  for (const [start, end] of comments) {
    kept += text.slice(from, start);
    from = end;
  }
  return kept + text.slice(from);
}

export function withoutClosingHashes(source: string): string {
  const title = source.trim();
  let end = title.length;
  while (title[end - 1] === "#") end--;
  return end === 0 || /[ \t]/.test(title.charAt(end - 1)) ? title.slice(0, end).trimEnd() : title;
}

class Scanner {
  private readonly text: string;
  private readonly bodyStart: number;
  private readonly masker: InlineMasker;
  private fence: Fence | undefined;
  /** What the lines since the last blank one are. Only a plain paragraph, kept as its first line, can be underlined. */
  private block: Line | "other" | "indented code" | undefined;
  /** In a list item or a footnote, where an indented line is more of the same and not code. */
  private nested = false;

  constructor(text: string, bodyStart: number) {
    this.text = text;
    this.bodyStart = bodyStart;
    this.masker = new InlineMasker(text);
  }

  read({ text, line, start, next }: Line): MarkdownLine {
    const result: MarkdownLine = {
      text,
      line,
      start,
      next,
      kind: "text",
      visible: "",
      comments: NO_COMMENTS,
      heading: undefined,
      item: undefined,
      resumable: false,
      reach: 0,
    };
    result.kind = this.hiddenKind(result) ?? this.proseKind(result);
    return result;
  }

  private hiddenKind(line: MarkdownLine): HiddenKind | undefined {
    const { text, start } = line;
    if (start < this.bodyStart) return "frontmatter";
    // A fence in a quote ends with the quote. People often leave code in a list unindented, so a list does not end one.
    if (this.fence?.quoted && !text.trimStart().startsWith(">")) this.fence = undefined;
    if (this.fence) {
      if (!closesFence(this.fence, text)) return "code";
      this.fence = undefined;
      return "fence";
    }
    const { open } = this.masker;
    if (open && open.until > start) return open.until >= start + text.length ? open.kind : undefined;
    if (text.trim() === "") return undefined;

    const indented = text[0] === " " || text[0] === "\t";
    const isItem = ITEM.test(text);
    line.resumable = !indented && (isItem ? !UNDERLINE.test(text) : this.block === undefined || HASHES.test(text));
    if (indented && !this.nested && INDENTED.test(text)) {
      // Outliners indent the bullets under a heading, so an indented bullet is code only among other code.
      if (this.block === "indented code" || (this.block === undefined && !isItem)) {
        this.block = "indented code";
        return "code";
      }
    }
    if (this.block === "indented code") this.block = undefined;
    this.fence = opensFence(text);
    // A line right below an item's words belongs to the item, even without indentation.
    const continues = indented || (this.block !== undefined && !this.fence);
    this.nested = isItem || (this.nested && continues);
    if (this.fence) {
      this.block = undefined;
      return "fence";
    }
    if (!isItem && this.masker.opensMath(line)) {
      this.block = undefined;
      return "math";
    }
    return undefined;
  }

  private proseKind(line: MarkdownLine): ProseKind {
    this.masker.mask(line);
    const { visible, text } = line;
    const { block } = this;
    this.block = undefined;
    if (visible.trim() === "") {
      if (block === "indented code") this.block = block;
      return "blank";
    }
    const [opening, hashes] = HASHES.exec(visible) ?? [];
    if (opening && hashes) {
      const title = withoutClosingHashes(text.slice(opening.length));
      line.heading = { text: title, level: hashes.length, line: line.line, start: line.start };
      if (text[0] === "#") this.nested = false;
      return "heading";
    }
    if (typeof block === "object" && UNDERLINE.test(visible)) {
      const title = this.text.slice(block.start, line.start).replace(/\s+/g, " ").trim();
      line.heading = { text: title, level: visible.includes("=") ? 1 : 2, line: block.line, start: block.start };
      return "underline";
    }
    if (RULE.test(visible)) {
      if (text[0] !== " ") this.nested = false;
      return "rule";
    }
    this.block = "other";
    line.item = listItem(visible);
    if (line.item) return "item";
    if (typeof block !== "object" || visible.startsWith("[^")) {
      if (DEFINITION.test(visible)) {
        this.nested ||= visible.trimStart().startsWith("[^");
        return "definition";
      }
    }
    if (!OTHER_BLOCK.test(text[0] === "`" ? text : visible)) this.block = block ?? line;
    return "text";
  }
}

function listItem(visible: string): ListItem | undefined {
  const [whole, indent = "", box = "", mark] = ITEM.exec(visible) ?? [];
  if (whole === undefined) return undefined;
  const task = mark === undefined ? undefined : { mark, column: whole.length - box.length + 1 };
  return { indent: indent.length, content: whole.length, task };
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
