/** The part of a note that an embed shows: all of it, the section under a heading, or a block with an id. */
import type { Text } from "@codemirror/state";
import { isProse, type MarkdownLine, scanLines } from "../../../common/markdown/scanner.ts";
import { anchorLine } from "./targets.ts";

/** Many embeds may show parts of one note. */
const scans = new WeakMap<Text, MarkdownLine[]>();

function section(lines: MarkdownLine[], at: number): MarkdownLine[] {
  const [own, ...later] = lines.slice(at).flatMap(({ heading }) => heading ?? []);
  const next = later.find(({ level }) => level <= (own?.level ?? 0));
  return lines.slice(at, next && next.line - 1);
}

function itemWithChildren(lines: MarkdownLine[], at: number, indent: number): MarkdownLine[] {
  const isOutside = ({ text, kind, item }: MarkdownLine, index: number) => {
    const continuesWords = kind === "text" && lines[index - 1]?.kind !== "blank";
    return !continuesWords && kind !== "blank" && (item?.indent ?? text.search(/[^ \t>]|$/)) <= indent;
  };
  const end = lines.findIndex((line, index) => index > at && isOutside(line, index));
  return lines.slice(at, end < 0 ? undefined : end).map((line) => {
    return { ...line, text: line.text.slice(Math.min(indent, line.text.search(/[^ \t>]|$/))) };
  });
}

/** An id ends a paragraph or a list item. On a line of its own, it names the whole list, quote, table or code above. */
function block(lines: MarkdownLine[], at: number): MarkdownLine[] {
  const alone = /^[ \t>]*\^\S+\s*$/.test(lines[at]?.text ?? "");
  const last = alone ? lines.findLastIndex(({ kind }, index) => index < at && kind !== "blank") : at;
  const isBreak = ({ kind }: MarkdownLine) => ["blank", "heading", "underline", "rule", "frontmatter"].includes(kind);
  const isCode = (line: MarkdownLine) => !alone && !isProse(line) && line.kind !== "math";
  const first = lines.findLastIndex((line, index) => index < last && (isBreak(line) || isCode(line))) + 1;
  if (lines[last]?.heading?.line === last + 1) return lines.slice(last, last + 1);
  const item = alone ? undefined : lines.slice(first, last + 1).findLast((line) => line.item);
  return item?.item ? itemWithChildren(lines, item.line - 1, item.item.indent) : lines.slice(first, last + 1);
}

/** Undefined if the note has no such heading or block. The note's properties are left out, as in Obsidian. */
export function excerpt(text: Text, anchor: string): string | undefined {
  let lines = scans.get(text) ?? [...scanLines(text.toString())];
  scans.set(text, lines);
  if (anchor) {
    const line = anchorLine(text, anchor);
    if (line === undefined) return undefined;
    lines = (anchor.startsWith("^") ? block : section)(lines, line - 1);
  }
  return lines.flatMap(({ kind, text }) => (kind === "frontmatter" ? [] : text)).join("\n");
}
