/** The text of a file that has no lines of its own: a PDF's pages or a canvas's cards, each below a line that names it. */

export interface Part {
  /** How it is cited: "page 3", or "card" and the card's id. */
  place: string;
  text: string;
}

const MARK = /^--- ((?:page|card) \S+) ---$/;
const MARKS = /(?<=^|\n)--- ((?:page|card) \S+) ---\n/g;

/** The place that a line opens, if it is a mark. */
export function placeMarked(line: string): string | undefined {
  return MARK.exec(line)?.[1];
}

/** A part's own line that looks like a mark is indented, so a file cannot forge a citation. */
export function joinParts(parts: readonly Part[]): string {
  const clean = (text: string) =>
    text
      .replace(/\r\n?/g, "\n")
      .replace(/[^\P{Cc}\n\t]|\p{Cs}/gu, " ")
      .normalize()
      .trim()
      .replace(/^--- /gm, " $&");
  return parts.map(({ place, text }) => `--- ${place} ---\n${clean(text)}\n`).join("");
}

/** `line` is that of a part's first line of text, counted from 1. */
export function splitParts(joined: string): (Part & { line: number })[] {
  const marks = [...joined.matchAll(MARKS)];
  let next = 2;
  return marks.map(({ 0: mark, 1: place = "", index }, at) => {
    const text = joined.slice(index + mark.length, (marks[at + 1]?.index ?? joined.length) - 1);
    const line = next;
    next += text.split("\n").length + 1;
    return { place, text, line };
  });
}
