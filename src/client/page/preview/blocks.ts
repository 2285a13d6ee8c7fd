/** Cuts a note into runs of lines that render on their own. One cheap pass, so that no refresh parses the whole note. */
import type { Text } from "@codemirror/state";
import { locateFrontmatter } from "../../../common/markdown/frontmatter.ts";
import { type MarkdownLine, scanLines, withoutComments } from "../../../common/markdown/scanner.ts";
import { type Footnote, Footnotes } from "./footnotes.ts";
import { MATH_LINE } from "./syntax.ts";

export interface PreviewBlock {
  kind: "frontmatter" | "markdown" | "footnotes";
  /** Counted from 1. */
  line: number;
  lines: number;
  /** Comments and the definitions of footnotes are blanked out, and every line keeps its place. */
  source: string;
  /** The opening of the code block or table that this block continues, with its final line break. */
  lead: string;
  /** What a block of footnotes lists. Those blocks follow the last line, and have no lines of their own. */
  footnotes?: Footnote[];
}

export interface PreviewHeading {
  level: number;
  text: string;
  line: number;
}

export interface Layout {
  blocks: PreviewBlock[];
  headings: PreviewHeading[];
  /** The definitions of reference links, which hold for every block. */
  definitions: string;
  footnotes: Footnote[];
}

const TABLE_RULE = /^(?=.*\|)(?=.*-)[ \t|:-]+$/;
/** Past these many characters, a block ends at the next paragraph or list item, and then at the next line. */
const LONG = 4000;
const TOO_LONG = 20_000;
const FOOTNOTES_PER_BLOCK = 50;

function footnoteBlocks(footnotes: Footnote[], line: number): PreviewBlock[] {
  return Array.from({ length: Math.ceil(footnotes.length / FOOTNOTES_PER_BLOCK) }, (_, at) => {
    const listed = footnotes.slice(at * FOOTNOTES_PER_BLOCK, (at + 1) * FOOTNOTES_PER_BLOCK);
    const source = listed.map(({ number, source, usedAt }) => `${number}${usedAt ? "." : ")"} ${source}`).join("\n");
    return { kind: "footnotes", line, lines: 0, source, lead: "", footnotes: listed };
  });
}

/** Marks each line that belongs to a formula. It takes the note's lines in order. */
function mathMarker(): (line: MarkdownLine, shown: string) => string {
  let opening = "";
  let afterMath = false;
  return ({ kind, visible }, shown) => {
    // The scanner masks the end of a formula on a line that goes on with words.
    const isMath = kind === "math" || (afterMath && visible.startsWith("\uFFFC"));
    afterMath = kind === "math";
    if (!isMath || /^[ \t>]*\$\$/.test(shown)) opening = shown;
    if (!isMath) return shown;
    // Any `>` beyond those of the quote in which the formula opened is a sign of the formula.
    const depth = /^[ \t>]*/.exec(opening)?.[0].replace(/[^>]/g, "").length;
    return shown.replace(new RegExp(`^(?:[ \\t]*>){0,${depth}}[ \\t]*`), `$&${MATH_LINE}`);
  };
}

/** The preview, the outline and each embed of a note's own parts all ask for one text's layout. */
const layouts = new WeakMap<Text, Layout>();

export function layOut(text: Text): Layout {
  const layout = layouts.get(text) ?? layOutPart(text, undefined);
  layouts.set(text, layout);
  return layout;
}

/** If the text is an excerpt, `whole` is its note, whose definitions hold for it. */
export function layOutPart(text: Text, whole: Layout | undefined): Layout {
  const source = text.toString();
  const header = locateFrontmatter(source);
  const blocks: PreviewBlock[] = [];
  const headings: PreviewHeading[] = [];
  const definitions = whole ? [whole.definitions] : [];
  const collected = new Footnotes();
  const markMath = mathMarker();
  let run: string[] = [];
  let first = 1;
  let size = 0;
  let lead = "";
  let fenceOpening = "";
  let tableHead = "";
  let previous = "";
  let inList = false;
  const cut = (nextLead = "") => {
    if (run.length === 0) return;
    blocks.push({ kind: "markdown", line: first, lines: run.length, source: run.join("\n"), lead });
    run = [];
    size = 0;
    lead = nextLead;
  };

  function readProse({ kind, heading, item: listed }: MarkdownLine, shown: string): void {
    const afterBlank = previous.trim() === "";
    const item = listed?.indent === 0;
    const atMargin = /^\S/.test(shown);
    const isHeading = kind === "heading";
    if (afterBlank) tableHead = "";
    // Where a block ends depends on the text there, so an edit leaves the blocks after it as they are.
    const startsAfresh = afterBlank && !(item && inList) && shown.length % 8 === 0;
    if (atMargin && (isHeading || startsAfresh || (size > LONG && (afterBlank || item)))) cut();
    else if (size > TOO_LONG) cut(tableHead);
    if (atMargin && (afterBlank || item || isHeading)) inList = item;

    if (heading) headings.push({ level: heading.level, text: heading.text, line: heading.line });
    else if (kind === "definition") definitions.push(shown);
    else if (!tableHead && TABLE_RULE.test(shown)) tableHead = `${previous}\n${shown}\n`;
  }

  for (const line of scanLines(source)) {
    if (header && line.start >= header.opening.start && line.kind === "frontmatter") {
      if (line.start < header.closing.start) continue;
      cut();
      const { opening, closing } = header;
      const lines = closing.line - opening.line + 1;
      blocks.push({
        kind: "frontmatter",
        line: opening.line,
        lines,
        source: source.slice(opening.next, closing.start),
        lead: "",
      });
      continue;
    }
    const inFootnote = collected.take(line);
    const shown = inFootnote ? "" : markMath(line, withoutComments(line));
    const closesFence = line.kind === "fence" && fenceOpening !== "";
    if (inFootnote) fenceOpening = "";
    else if (line.kind !== "code" && line.kind !== "math" && !closesFence) {
      readProse(line, shown);
      fenceOpening = line.kind === "fence" ? `${shown}\n` : "";
    } else if (closesFence) fenceOpening = "";
    else if (size > TOO_LONG) cut(fenceOpening);
    if (run.length === 0) first = line.line;
    run.push(shown);
    size += shown.length + 1;
    previous = shown;
  }
  // The scanner yields no line after a final line break, and the editor shows one.
  if (source === "" || source.endsWith("\n")) {
    if (run.length === 0) first = text.lines;
    run.push("");
  }
  cut();
  const footnotes = collected.list(whole?.footnotes ?? []);
  blocks.push(...footnoteBlocks(footnotes, text.lines + 1));
  return { blocks, headings, definitions: definitions.join("\n\n"), footnotes };
}
