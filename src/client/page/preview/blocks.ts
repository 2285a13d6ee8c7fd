/** Cuts a note into runs of lines that render on their own. One cheap pass, so that no refresh parses the whole note. */
import type { Text } from "@codemirror/state";

export interface PreviewBlock {
  kind: "frontmatter" | "markdown";
  /** Counted from 1. */
  line: number;
  lines: number;
  /** Comments are blanked out, and every line keeps its place. */
  source: string;
  /** The opening of the code block or table that this block continues, with its final line break. */
  lead: string;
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
}

const FENCE = /^((?:[ \t]*(?:>|[-+*] |\d{1,9}[.)] )){0,9}[ \t]*)(`{3,}(?!.*`)|~{3,})/;
const ATX = /^ {0,3}(#{1,6})(?:[ \t]+(.*))?$/s;
const UNDERLINE = /^ {0,3}(?:=+|-+)[ \t]*$/;
const ITEM = /^(?:[-+*]|\d{1,9}[.)])(?:[ \t]|$)/;
const DEFINITION = /^ {0,3}\[(?!\^)[^[\]]{1,999}\]:[ \t]*\S/;
const TABLE_RULE = /^(?=.*\|)(?=.*-)[ \t|:-]+$/;
const MAX_FRONTMATTER_LINES = 2000;
/** Past these many characters, a block ends at the next paragraph or list item, and then at the next line. */
const LONG = 4000;
const TOO_LONG = 20_000;

function frontmatterLines(text: Text): number {
  if (text.line(1).text.trimEnd() !== "---") return 0;
  for (let line = 2; line <= Math.min(text.lines, MAX_FRONTMATTER_LINES); line++) {
    if (/^(?:---|\.\.\.)[ \t]*$/.test(text.line(line).text)) return line;
  }
  return 0;
}

/** Returns a function that takes the lines of prose in order. As in Obsidian, an open comment runs to the end. */
function commentRemover(): (line: string) => string {
  let inside = false;
  return (line) => {
    if (!line.includes("%%")) return inside ? "" : line;
    const marks = /%%|`+/g;
    let kept = "";
    let from = 0;
    for (let mark = marks.exec(line); mark; mark = marks.exec(line)) {
      if (mark[0] === "%%") {
        if (!inside) kept += line.slice(from, mark.index);
        from = marks.lastIndex;
        inside = !inside;
      } else if (!inside) {
        const end = line.indexOf(mark[0], marks.lastIndex);
        if (end >= 0) marks.lastIndex = end + mark[0].length;
      }
    }
    return inside ? kept : kept + line.slice(from);
  };
}

function closes(line: string, marker: string): boolean {
  if (!line.includes(marker)) return false;
  const rest = line.replace(/^[ \t>]*/, "").trimEnd();
  return rest === marker.charAt(0).repeat(rest.length);
}

export function layOut(text: Text): Layout {
  const blocks: PreviewBlock[] = [];
  const headings: PreviewHeading[] = [];
  const definitions: string[] = [];
  const skipped = frontmatterLines(text);
  if (skipped > 0) {
    const source = text.sliceString(text.line(2).from, text.line(skipped).from);
    blocks.push({ kind: "frontmatter", line: 1, lines: skipped, source, lead: "" });
  }

  const withoutComments = commentRemover();
  let run: string[] = [];
  let size = 0;
  let lead = "";
  let number = skipped + 1;
  let fence: { opening: string; marker: string; quoted: boolean } | undefined;
  let tableHead = "";
  let previous = "";
  let inList = false;
  const cut = (nextLead = "") => {
    if (run.length === 0) return;
    blocks.push({ kind: "markdown", line: number - run.length, lines: run.length, source: run.join("\n"), lead });
    run = [];
    size = 0;
    lead = nextLead;
  };

  function readProse(line: string): void {
    const afterBlank = previous.trim() === "";
    const item = ITEM.test(line);
    const atMargin = /^\S/.test(line);
    const atx = ATX.exec(line);
    if (afterBlank) tableHead = "";
    // Where a block ends depends on the text there, so an edit leaves the blocks after it as they are.
    const startsAfresh = afterBlank && !(item && inList) && line.length % 8 === 0;
    if (atMargin && (atx || startsAfresh || (size > LONG && (afterBlank || item)))) cut();
    else if (size > TOO_LONG) cut(tableHead);
    if (atMargin && (afterBlank || item || atx)) inList = item;

    const opening = FENCE.exec(line);
    if (opening) fence = { opening: `${line}\n`, marker: opening[2] ?? "", quoted: !!opening[1]?.includes(">") };
    else if (atx) {
      const title = (atx[2] ?? "").trim().replace(/(?:^|[ \t])#+$/, "");
      headings.push({ level: atx[1]?.length ?? 1, text: title.trim(), line: number });
    } else if (UNDERLINE.test(line)) {
      const titles = !afterBlank && !inList && !tableHead && /^[^\s>#`~=-]/.test(previous);
      if (titles) headings.push({ level: line.includes("=") ? 1 : 2, text: previous.trim(), line: number - 1 });
    } else if (DEFINITION.test(line)) definitions.push(line);
    else if (!tableHead && TABLE_RULE.test(line)) tableHead = `${previous}\n${line}\n`;
  }

  for (let line of skipped < text.lines ? text.iterLines(number) : []) {
    if (fence?.quoted && !line.includes(">")) fence = undefined;
    if (!fence) {
      line = withoutComments(line);
      readProse(line);
    } else if (closes(line, fence.marker)) fence = undefined;
    else if (size > TOO_LONG) cut(fence.opening);
    run.push(line);
    size += line.length + 1;
    previous = line;
    number++;
  }
  cut();
  return { blocks, headings, definitions: definitions.join("\n\n") };
}
