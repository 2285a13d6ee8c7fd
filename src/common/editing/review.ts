/** An assistant's suggestions and edits, as they wait in a text for the person. The page and the daemon map them alike. */
import type { ChangeSet, Text } from "@codemirror/state";
import type { Review, ReviewPart } from "../protocol/editor.ts";
import { wordAfter, wordBefore } from "./overlap.ts";
import { standsInFront } from "./rebase.ts";

/** A change to more lines than this is one review, as nobody would decide on each. */
const MAX_GROUPS = 100;

/**
 * The parts of `changes`, grouped by line. A suggestion's stand in `before`, and an edit's in the text after it.
 * Changes with only spaces between them are one part.
 */
export function partsByLine(kind: Review["kind"], changes: ChangeSet, before: Text): ReviewPart[][] {
  const after = changes.apply(before);
  const groups: { fromA: number; toA: number; fromB: number; toB: number }[][] = [];
  changes.iterChangedRanges((fromA, toA, fromB, toB) => {
    const last = groups.at(-1)?.at(-1);
    const between = last ? before.sliceString(last.toA, fromA) : "\n";
    if (last && /^ +$/.test(between)) Object.assign(last, { toA, toB });
    else if (between.includes("\n")) groups.push([{ fromA, toA, fromB, toB }]);
    else groups.at(-1)?.push({ fromA, toA, fromB, toB });
  });
  return (groups.length > MAX_GROUPS ? [groups.flat()] : groups).map((group) =>
    group.map(({ fromA, toA, fromB, toB }) => {
      const [old, fresh] = [before.sliceString(fromA, toA), after.sliceString(fromB, toB)];
      return kind === "suggestion"
        ? { from: fromA, to: toA, text: old, other: fresh }
        : { from: fromB, to: toB, text: fresh, other: old };
    }),
  );
}

function mapPart(part: ReviewPart, changes: ChangeSet, text: Text): ReviewPart {
  const touch = changes.touchesRange(part.from, part.to);
  if (part.text === "") {
    const at = changes.mapPos(part.from, standsInFront(part.other) ? -1 : 1);
    return { ...part, from: at, to: at, ...(touch === "cover" && { changed: true }) };
  }
  let from = changes.mapPos(part.from, 1);
  let to = Math.max(from, changes.mapPos(part.to, -1));
  if (!touch) return { ...part, from, to };
  // Letters that are typed onto its first or last word change that word. An undo brings deleted words back to its place.
  const [outerFrom, outerTo] = [changes.mapPos(part.from, -1), changes.mapPos(part.to, 1)];
  if (from === to) [from, to] = [outerFrom, outerTo];
  if (wordAfter(text, from)) from = Math.max(outerFrom, from - wordBefore(text, from).length);
  if (wordBefore(text, to)) to = Math.min(outerTo, to + wordAfter(text, to).length);
  return { ...part, from, to, changed: to - from !== part.text.length || text.sliceString(from, to) !== part.text };
}

/** `text` is the result of `changes`. */
export function mapReview<R extends Review>(review: R, changes: ChangeSet, text: Text): R {
  return { ...review, parts: review.parts.map((part) => mapPart(part, changes, text)) };
}

/** Whether `changes`, such as an undo, put back all that an edit had replaced. */
export function isTakenBack({ parts }: Review, changes: ChangeSet, text: Text): boolean {
  return parts.every(({ from, to, other }) => {
    if (!changes.touchesRange(from, to)) return false;
    const [start, end] = [changes.mapPos(from, -1), changes.mapPos(to, 1)];
    return end - start === other.length && text.sliceString(start, end) === other;
  });
}

/** Whether its words are no longer the ones that its author saw or wrote. */
export function hasChanged({ parts }: Review): boolean {
  return parts.some(({ changed }) => changed);
}
