/** The stretch of a note that one reply shows, and the way to the next. */
import { HiveError } from "../../../common/errors.ts";
import type { Span } from "../../vault/read-tracker.ts";
import { countLines, fittingLength, NOTICE_BYTES, truncationMark } from "../pipeline/reply-budget.ts";

export interface PageRequest {
  /** Lines to skip. */
  offset: number;
  /** Characters to skip after them, to go on inside a line that is longer than a reply. */
  column: number;
  /** Zero or less means no limit. */
  maxLines: number;
  budget: number;
}

/** The position after `count` more lines, or the end. */
function afterLines(text: string, from: number, count: number): number {
  const lineBreak = /\r\n?|\n/g;
  lineBreak.lastIndex = from;
  for (let line = 0; line < count; line++) if (!lineBreak.test(text)) return text.length;
  return lineBreak.lastIndex;
}

export function page(text: string, { offset, column, maxLines, budget }: PageRequest): { shown: string; span: Span } {
  const from = afterLines(text, 0, offset) + column;
  if (from > 0 && from >= text.length) {
    throw new HiveError("INVALID_REQUEST", `offset ${offset} is past the end: there are ${countLines(text)} lines.`);
  }
  const wanted = text.slice(from, maxLines > 0 ? afterLines(text, from, maxLines) : text.length);
  const fitting = wanted.slice(0, fittingLength(wanted, budget - NOTICE_BYTES));
  if (from + fitting.length === text.length) return { shown: fitting, span: [from, text.length] };

  // The cut falls on a line break where there is one, and never between CR and LF.
  const uncut = fitting.endsWith("\r") && wanted[fitting.length] === "\n" ? fitting.slice(0, -1) : fitting;
  const lines = uncut.slice(0, Math.max(uncut.lastIndexOf("\n"), uncut.lastIndexOf("\r")) + 1);
  const kept = lines || uncut;
  const to = from + kept.length;
  const next = lines ? `offset=${offset + countLines(lines)}` : `offset=${offset}, column=${column + kept.length}`;
  const notice = `${truncationMark(countLines(text.slice(to)))}\nContinue with ${next}.`;
  return { shown: `${kept}\n${notice}`, span: [from, to] };
}
