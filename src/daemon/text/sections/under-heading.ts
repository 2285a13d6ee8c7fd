/** Edits under a heading. A section reaches to the next heading of its level or above, so it holds its sub-headings. */
import { foldName } from "../characters.ts";
import { eachLine, endsWithLineBreak, lineEnding, withLineEnding } from "../lines.ts";
import { findHeading, type Heading, scanOutline } from "../markdown/outline.ts";

/** Adds the content after the section's last line that is not blank. */
export function appendUnderHeading(text: string, reference: string, content: string): string {
  const heading = findHeading(text, reference);
  const addition = withoutOwnHeading(content, heading);
  const lines = filledRange(addition, 0, addition.length);
  if (!lines) return text;
  const at = filledRange(text, heading.bodyStart, heading.end)?.end ?? emptyBodyStart(text, heading);
  // Blank lines before the content are kept: they are how a caller asks for a new paragraph.
  return splice(text, { start: at, end: at }, addition.slice(0, lines.end));
}

/** Replaces all of the section but its heading and the blank lines at either end. */
export function replaceUnderHeading(text: string, reference: string, content: string): string {
  const heading = findHeading(text, reference);
  const replacement = withoutOwnHeading(content, heading);
  const lines = filledRange(replacement, 0, replacement.length);
  const old = filledRange(text, heading.bodyStart, heading.end);
  if (!lines) return old ? text.slice(0, heading.bodyStart) + text.slice(old.end) : text;
  const at = emptyBodyStart(text, heading);
  return splice(text, old ?? { start: at, end: at }, replacement.slice(lines.start, lines.end));
}

interface Range {
  start: number;
  end: number;
}

/** From the first line that is not blank to the end of the last, its line ending included. */
function filledRange(text: string, from: number, to: number): Range | undefined {
  let range: Range | undefined;
  for (const line of eachLine(text, from)) {
    if (line.start >= to) break;
    if (line.text.trim() !== "") range = { start: range?.start ?? line.start, end: line.next };
  }
  return range;
}

/** In an empty section, content goes below the first blank line, unless that one is needed before the next heading. */
function emptyBodyStart(text: string, heading: Heading): number {
  const [blank] = eachLine(text.slice(0, heading.end), heading.bodyStart);
  return blank && (blank.next < heading.end || heading.end === text.length) ? blank.next : heading.bodyStart;
}

function withoutOwnHeading(content: string, heading: Heading): string {
  const [first] = scanOutline(content);
  const repeats = first?.level === heading.level && foldName(first.text) === foldName(heading.text);
  return repeats && content.slice(0, first.start).trim() === "" ? content.slice(first.bodyStart) : content;
}

/** Puts whole lines in place of a range of whole lines. */
function splice(text: string, range: Range, lines: string): string {
  const eol = lineEnding(text);
  const before = text.slice(0, range.start);
  const after = text.slice(range.end);
  let block = withLineEnding(lines, eol);
  if (!endsWithLineBreak(block) && (after !== "" || endsWithLineBreak(text))) block += eol;
  // An underlined heading would take the lines right above it into its title.
  const [following] = eachLine(after);
  if (following && !/^(?:#|$)/.test(following.text.trim())) block += eol;
  return before + (endsWithLineBreak(before) ? "" : eol) + block + after;
}
