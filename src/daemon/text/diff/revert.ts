/** Takes one change out of a text that has changed again since. Unlike in a merge, changes that only touch do not conflict. */
import { isDeepStrictEqual } from "node:util";
import { lineEnding } from "../lines.ts";
import { diffLines, type Hunk, linesOf } from "./lines.ts";
import { fullEffort } from "./myers.ts";

export type Reverted =
  | { text: string }
  /** The present lines that later changes wrote in the same place, counted from 1. Empty if they only removed lines. */
  | { inTheWay: { line: number; text: string }[] };

const withoutEnding = (line: string) => line.replace(/\r?\n$/, "");
const bareLines = (text: string) => linesOf(text).map(withoutEnding);
const overlap = (a: Hunk, b: Hunk) => a.start < b.end && b.start < a.end;

function numbered(lines: string[], hunks: Iterable<Hunk>) {
  return [...hunks].flatMap(({ newStart, newEnd }) =>
    lines.slice(newStart, newEnd).map((text, index) => ({ line: newStart + index + 1, text })),
  );
}

/** The lines of `present` that `earlier` did not have. */
export function linesSince(earlier: string, present: string): { line: number; text: string }[] {
  const lines = bareLines(present);
  return numbered(lines, diffLines(bareLines(earlier), lines, fullEffort()));
}

/**
 * Where two entries start alike, a diff finds the one that was inserted above the other in the middle of it.
 * This moves such an insertion up to line `start`, if it reads the same there.
 */
function liftInsertion(hunk: Hunk, start: number, lines: string[]): void {
  const distance = hunk.start - start;
  if (hunk.start !== hunk.end || distance > hunk.newStart) return;
  for (let up = 1; up <= distance; up++) if (lines[hunk.newStart - up] !== lines[hunk.newEnd - up]) return;
  hunk.start = hunk.end = start;
  hunk.newStart -= distance;
  hunk.newEnd -= distance;
}

/** The change made `after` of `before`. Lines that come back get the line endings of `present`. */
export function revertLines(before: string, after: string, present: string): Reverted {
  const [old, base, now] = [bareLines(before), bareLines(after), bareLines(present)];
  const later = diffLines(base, now, fullEffort());
  const kept = linesOf(present);
  const ending = lineEnding(present || before);
  const pieces: string[][] = [];
  const blocking = new Set<Hunk>();
  let passed = 0;
  let taken = 0;
  for (const undo of diffLines(base, old, fullEffort())) {
    const restored = old.slice(undo.newStart, undo.newEnd);
    const isUndone = ({ start, end, newStart, newEnd }: Hunk) =>
      start === undo.start && end === undo.end && isDeepStrictEqual(now.slice(newStart, newEnd), restored);
    const isAbove = (hunk: Hunk | undefined) => hunk !== undefined && hunk.end <= undo.start && !isUndone(hunk);
    while (isAbove(later[passed])) passed++;
    const first = later[passed];
    if (first && isUndone(first)) continue;
    if (first && overlap(first, undo)) liftInsertion(first, undo.start, now);
    if (isAbove(first)) passed++;
    for (let index = passed, hunk = later[index]; hunk && overlap(hunk, undo); hunk = later[++index])
      blocking.add(hunk);
    const above = later[passed - 1];
    const shift = above ? above.newEnd - above.end : 0;
    pieces.push(
      kept.slice(taken, undo.start + shift),
      restored.map((line) => line + ending),
    );
    taken = undo.end + shift;
  }
  if (blocking.size > 0) return { inTheWay: numbered(now, blocking) };
  const lines = [...pieces.flat(), ...kept.slice(taken)];
  return {
    text: lines.map((line, at) => (line.endsWith("\n") || at === lines.length - 1 ? line : line + ending)).join(""),
  };
}
