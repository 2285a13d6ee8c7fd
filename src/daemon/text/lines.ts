/** A line ends with LF, CRLF or a lone CR. A final line ending starts no further line. */

export { eachLine, type Line } from "../../common/markdown/each-line.ts";

const LINE_BREAK = /\r\n?|\n/g;
const LF = 10;
const CR = 13;

export function splitLines(text: string): string[] {
  const lines = text.split(text.includes("\r") ? LINE_BREAK : "\n");
  if (lines.at(-1) === "") lines.pop();
  return lines;
}

/** The most frequent line ending; LF where there is none. */
export function lineEnding(text: string): string {
  if (!text.includes("\r")) return "\n";
  let lf = 0;
  let cr = 0;
  let crlf = 0;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code === LF) lf++;
    else if (code === CR && text.charCodeAt(index + 1) === LF) {
      crlf++;
      index++;
    } else if (code === CR) cr++;
  }
  if (lf >= crlf && lf >= cr) return "\n";
  return crlf >= cr ? "\r\n" : "\r";
}

export function withLineEnding(text: string, eol: string): string {
  return eol === "\n" && !text.includes("\r") ? text : text.split(LINE_BREAK).join(eol);
}

export function endsWithLineBreak(text: string): boolean {
  return text.endsWith("\n") || text.endsWith("\r");
}

/** The addition starts on a new line and takes the note's line endings. The old text is a prefix of the result. */
export function appendText(text: string, addition: string): string {
  if (text === "" || addition === "") return text + addition;
  const eol = lineEnding(text);
  return text + (endsWithLineBreak(text) ? "" : eol) + withLineEnding(addition, eol);
}

/** The number, from 1, of the line that holds the offset. A line ending belongs to the line that it ends. */
export function lineAt(text: string, offset: number): number {
  const end = Math.min(offset, text.length);
  let line = 1;
  for (let index = 0; index < end; index++) {
    const code = text.charCodeAt(index);
    if (code === LF || (code === CR && text.charCodeAt(index + 1) !== LF)) line++;
  }
  return line;
}

/** Cuts a text after whole lines, into stretches of about `length` characters. */
export function* stretchesOfLines(text: string, length: number): Generator<string, void> {
  for (let from = 0; from < text.length; ) {
    const to = text.indexOf("\n", from + length) + 1 || text.length;
    yield text.slice(from, to);
    from = to;
  }
}
