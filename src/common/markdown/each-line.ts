/** Walks a text by lines. A line ends with LF, CRLF or a lone CR, and a final line ending starts no further line. */

export interface Line {
  /** Without its line ending. */
  text: string;
  /** Counted from 1. */
  line: number;
  start: number;
  /** Where the following line starts, or the length of the text. */
  next: number;
}

/** The lines from offset `start` on, the first of which has the number `line`. */
export function* eachLine(text: string, start = 0, line = 1): Generator<Line, void> {
  let lf = -1;
  let cr = -1;
  while (start < text.length) {
    if (lf < start) lf = indexOrEnd(text, "\n", start);
    if (cr < start) cr = indexOrEnd(text, "\r", start);
    const end = Math.min(lf, cr);
    const next = Math.min(text.length, cr + 1 === lf ? lf + 1 : end + 1);
    yield { text: text.slice(start, end), line: line++, start, next };
    start = next;
  }
}

function indexOrEnd(text: string, character: string, from: number): number {
  const index = text.indexOf(character, from);
  return index < 0 ? text.length : index;
}
