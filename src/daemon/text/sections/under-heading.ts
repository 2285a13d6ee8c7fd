/** Edits under a heading. A section reaches to the next heading of its level or above, so it holds its sub-headings. */

import { foldName } from "../characters.ts";
import { appendText, eachLine, endsWithLineBreak, lineEnding, withLineEnding } from "../lines.ts";
import { findHeading, type Heading, scanOutline } from "../markdown/outline.ts";
import { boardSettingsStart, footerParts, footerStart } from "./footer.ts";

/** Adds the content after the section's last line that is not blank, above its footer. */
export function appendUnderHeading(text: string, reference: string, content: string): string {
  const heading = findHeading(text, reference);
  const body = { start: heading.bodyStart, end: footerStart(text, heading.bodyStart, heading.end) };
  return appendWithin(text, body, withoutOwnHeading(content, heading));
}

/** Adds the content at the end of the note, or above the settings that must end a Kanban board. */
export function appendToNote(text: string, content: string): string {
  const end = boardSettingsStart(text);
  return end ? appendWithin(text, { start: 0, end }, content) : appendText(text, content);
}

function appendWithin(text: string, body: Range, addition: string): string {
  const lines = filledRange(addition, 0, addition.length);
  if (!lines) return text;
  const at = filledRange(text, body.start, body.end)?.end ?? emptyBodyStart(text, body);
  // Blank lines before the content are kept: they are how a caller asks for a new paragraph.
  return splice(text, { start: at, end: at }, addition.slice(0, lines.end));
}

/** Replaces all of the section but its heading, its footer and the blank lines at either end. */
export function replaceUnderHeading(text: string, reference: string, content: string): string {
  const heading = findHeading(text, reference);
  const replacement = withoutOwnHeading(content, heading);
  const footer = footerParts(text, heading.bodyStart, heading.end);
  const body = { start: heading.bodyStart, end: footer[0]?.start ?? heading.end };
  const lines = filledRange(replacement, 0, replacement.length);
  const old = filledRange(text, body.start, body.end);
  if (!lines) return old ? text.slice(0, body.start) + text.slice(old.end) : text;

  // A caller that read the section may send its footer back, changed or not. Those parts must not appear twice.
  const given = footer.length > 0 ? footerParts(`\n.\n\n${replacement}`, 0, Number.POSITIVE_INFINITY) : [];
  const restated = new Set(given.map(({ key }) => key));
  const at = emptyBodyStart(text, body);
  const words = replacement.slice(lines.start, lines.end);
  if (!footer.some(({ key }) => restated.has(key))) return splice(text, old ?? { start: at, end: at }, words);
  const kept = footer.filter(({ key }) => !restated.has(key)).map(({ start, end }) => text.slice(start, end));
  const joined = kept.reduce((above, part) => `${above.trimEnd()}\n\n${part}`, words);
  return splice(text, { start: old?.start ?? body.end, end: footer.at(-1)?.end ?? body.end }, joined);
}

/** Whether an edit under the heading leaves a footer in place. */
export function hasFooter(text: string, reference: string): boolean {
  const { bodyStart, end } = findHeading(text, reference);
  return footerStart(text, bodyStart, end) < end;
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

/** In an empty section, content goes below the first blank line, unless that one is needed before what follows. */
function emptyBodyStart(text: string, body: Range): number {
  const [blank] = eachLine(text.slice(0, body.end), body.start);
  return blank && (blank.next < body.end || body.end === text.length) ? blank.next : body.start;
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
