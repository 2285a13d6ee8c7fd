/** Fitting text into a reply. */

/** Left free in a reply that is cut, for the lines that say so. */
export const NOTICE_BYTES = 256;

export function truncationMark(moreLines: number): string {
  return `[... truncated, ${moreLines} more lines]`;
}

/** The length of the longest start of `text` that fits in `bytes` of UTF-8, never splitting a character. */
export function fittingLength(text: string, bytes: number): number {
  if (text.length * 3 <= bytes) return text.length;
  return new TextEncoder().encodeInto(text, new Uint8Array(Math.max(0, bytes))).read;
}

export function countLines(text: string): number {
  let count = /[^\r\n]$/.test(text.slice(-1)) ? 1 : 0;
  for (const _ of text.matchAll(/\r\n?|\n/g)) count++;
  return count;
}

/** The last resort for a reply that its tool did not page. */
export function withinBudget(text: string, budget: number): string {
  if (fittingLength(text, budget) === text.length) return text;
  const fitting = text.slice(0, fittingLength(text, budget - NOTICE_BYTES));
  const kept = fitting.slice(0, fitting.lastIndexOf("\n") + 1) || fitting;
  const advice = `A reply holds at most ${budget} bytes (HIVE_MAX_REPLY_BYTES, HIVE_HOST_REPLY_BYTES). Narrow the request to see the rest.`;
  return `${kept.trimEnd()}\n${truncationMark(countLines(text.slice(kept.length)))}\n${advice}`;
}
