/** The top-level blocks of an LF text. Parsing can begin again at any of them, which is what makes it incremental. */
import type { SyntaxNode } from "@lezer/common";
import { type LeafBlockParser, parser } from "@lezer/markdown";
import { locateFrontmatter } from "../frontmatter/read.ts";

export interface Block {
  /** The start of its first line. Every other place is a distance from here, so a block moves by this alone. */
  from: number;
  /** To the end of its last line. */
  length: number;
  /** How far the search for a closing mark read; infinite when it found none. */
  reach: number;
  heading?: { text: string; level: number };
  /** Where the items of a list begin that follow a blank line. */
  looseItems?: number[];
  frontmatter?: true;
}

/** The parser's time grows with the square of each. Neither bound moves a heading that a person would write. */
const MAX_NESTING = 32;
const MAX_DEFINITION = 1000;

/** What may be a link's definition is read again for each further line, so a long one ends as a paragraph. */
const SHORT_DEFINITION: LeafBlockParser = {
  nextLine(context, _line, leaf) {
    if (leaf.content.length <= MAX_DEFINITION) return false;
    context.addLeafElement(leaf, context.elt("Paragraph", leaf.start, leaf.start + leaf.content.length));
    return true;
  },
  finish: () => false,
};

const BLOCKS_ONLY = parser.configure({
  remove: ["Escape", "Entity", "InlineCode", "HTMLTag", "Emphasis", "HardBreak", "Link", "Image", "LinkEnd"],
  parseBlock: [
    {
      name: "Bounds",
      before: "Blockquote",
      parse(context, line) {
        if (context.depth <= MAX_NESTING) return false;
        const { lineStart } = context;
        context.addElement(context.elt("Paragraph", lineStart + line.pos, lineStart + line.text.length));
        context.nextLine();
        return true;
      },
      leaf: (_context, { content }) => (content.startsWith("[") ? SHORT_DEFINITION : null),
    },
  ],
});
const SMALLEST_WINDOW = 256;
const LARGEST_WINDOW = 32_768;
/** Text that follows can still change this many blocks, as an underline or a link's title does. */
const UNSETTLED = 2;
const VERBATIM = /^(?:FencedCode|CodeBlock|CommentBlock)$/;
const OPENER = /%%|\$\$|<!--/;
const CLOSER = /%%|\$\$|---/;

export function parseBlocks(text: string): Block[] {
  return [...blocksFrom(text, 0)];
}

/** `from` and `to` enclose all that changed, in the new text, which is longer than the old by `growth`. */
export function reparseBlocks(old: Block[], text: string, from: number, to: number, growth: number): Block[] {
  const mayClose = CLOSER.test(text.slice(lineStart(text, from), lineEnd(text, to)));
  const touched = old.findIndex((block) => {
    const reach = Number.isFinite(block.reach) || mayClose ? block.reach : 0;
    return block.from + Math.max(block.length, reach) >= from;
  });
  let next = Math.max(0, (touched < 0 ? old.length : touched) - UNSETTLED);
  const blocks = old.slice(0, next);
  for (const block of blocksFrom(text, next === 0 ? 0 : (old[next]?.from ?? 0))) {
    while ((old[next]?.from ?? Infinity) + growth < block.from) next++;
    // The first block is left out because only there does `---` open frontmatter.
    if (block.from > to && next > 0 && blocks.length > 0 && old[next]?.from === block.from - growth) {
      return blocks.concat(old.slice(next).map((kept) => ({ ...kept, from: kept.from + growth })));
    }
    blocks.push(block);
  }
  return blocks;
}

function* blocksFrom(text: string, offset: number): Generator<Block, void> {
  let start = offset;
  let unclosedHeader = false;
  if (start === 0) {
    const header = locateFrontmatter(text);
    if (header) {
      start = header.closing.next;
      yield { from: 0, length: lineEnd(text, header.closing.start), reach: 0, frontmatter: true };
    } else {
      unclosedHeader = /^\s*---/.test(text);
      if (text.startsWith("\uFEFF")) start = 1;
    }
  }
  const ahead = lookAhead(text);
  let size = SMALLEST_WINDOW;
  while (start < text.length) {
    const base = start;
    const end = lineEnd(text, base + size);
    const nodes: SyntaxNode[] = [];
    const top = BLOCKS_ONLY.parse(text.slice(base, end)).topNode;
    for (let node = top.firstChild; node; node = node.nextSibling) nodes.push(node);
    const [unsettled] = end < text.length ? nodes.splice(-UNSETTLED) : [];
    start = unsettled ? Math.max(base, lineStart(text, base + unsettled.from)) : end + 1;
    if (size < LARGEST_WINDOW || nodes.length === 0) size *= nodes.length === 0 ? 4 : 2;
    for (const node of nodes) {
      const block = readBlock(text, base, node, ahead);
      if (unclosedHeader) block.reach = Infinity;
      unclosedHeader = false;
      yield block;
      if (block.from + block.length > lineEnd(text, base + node.to)) {
        start = block.from + block.length + 1;
        size = SMALLEST_WINDOW;
        break;
      }
    }
  }
}

function readBlock(text: string, base: number, node: SyntaxNode, ahead: LookAhead): Block {
  const from = lineStart(text, base + node.from);
  const source = text.slice(base + node.from, base + node.to);
  const parsedEnd = lineEnd(text, base + node.to);
  const { end, reach } = OPENER.test(source) ? pastHidden(text, base, node, ahead) : { end: parsedEnd, reach: from };
  const block: Block = { from, length: end - from, reach: reach - from };
  const [, style, level] = /^(ATX|Setext)Heading(\d)$/.exec(node.name) ?? [];
  let title = "";
  if (style === "ATX") {
    const [opening, closing] = node.getChildren("HeaderMark");
    title = text.slice(base + (opening?.to ?? node.from), base + (closing?.from ?? node.to)).trim();
  } else if (style && end === parsedEnd && !/^(?:%%|\$\$|\|)/.test(source)) {
    title = source.slice(0, source.lastIndexOf("\n")).replace(/\s+/g, " ").trim();
  } else if (node.name.endsWith("List")) {
    block.looseItems = node
      .getChildren("ListItem")
      .map((item) => lineStart(text, base + item.from))
      .filter((start) => start > from && text.slice(lineStart(text, start - 1), start).trim() === "")
      .map((start) => start - from);
  }
  if (title) block.heading = { text: title, level: Number(level) };
  return block;
}

/**
 * Comments and math, which the parser does not know, stretch a block to the line on which they close. An opener is
 * plain text if it is never closed, or if it stands in mid-line and is not closed before a blank line.
 */
function pastHidden(text: string, base: number, node: SyntaxNode, ahead: LookAhead): { end: number; reach: number } {
  let end = lineEnd(text, base + node.to);
  let reach = end;
  let from = base + node.from;
  while (from < end) {
    const offset = from;
    from = end;
    for (const mark of text.slice(offset, end).matchAll(/\\.|(?<!`)(`+)(?!`).{1,2000}?(?<!`)\1(?!`)|%%|\$\$|<!--/g)) {
      const at = offset + mark.index;
      if (/^[\\`]/.test(mark[0]) || (at < base + node.to && isVerbatim(node, at - base))) continue;
      const after = at + mark[0].length;
      const closing = ahead(mark[0] === "<!--" ? "-->" : mark[0], after);
      let indent = at;
      while (/[ \t>\uFEFF]/.test(text.charAt(indent - 1))) indent--;
      const leads = mark[0] !== "<!--" && (indent === 0 || text[indent - 1] === "\n");
      const limit = leads ? text.length : ahead(BLANK_LINE, after);
      if (closing >= limit) {
        reach = Math.max(reach, leads ? Infinity : lineEnd(text, limit + 1));
        continue;
      }
      from = closing + 2;
      if (from > end) end = lineEnd(text, from);
      break;
    }
  }
  return { end, reach };
}

function isVerbatim(block: SyntaxNode, offset: number): boolean {
  for (let node: SyntaxNode | null = block.resolve(offset, 1); node; node = node.parent) {
    if (VERBATIM.test(node.name)) return true;
  }
  return false;
}

const BLANK_LINE = /\n[ \t]*\n/;

/** Where something next stands, or the length of the text. `from` must not go back. */
type LookAhead = (wanted: string | RegExp, from: number) => number;

function lookAhead(text: string): LookAhead {
  const known = new Map<string | RegExp, number>();
  return (wanted, from) => {
    let index = known.get(wanted) ?? -1;
    if (index >= from) return index;
    const rest = text.slice(from);
    const distance = typeof wanted === "string" ? rest.indexOf(wanted) : rest.search(wanted);
    index = distance < 0 ? text.length : from + distance;
    known.set(wanted, index);
    return index;
  };
}

function lineStart(text: string, offset: number): number {
  return offset === 0 ? 0 : text.lastIndexOf("\n", offset - 1) + 1;
}

function lineEnd(text: string, offset: number): number {
  const end = text.indexOf("\n", offset);
  return end < 0 ? text.length : end;
}
