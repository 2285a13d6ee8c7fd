/** Puts typing that is still on its way on top of a change that arrived first. The page and the daemon must agree on it. */
import type { ChangeSet } from "@codemirror/state";

/** Text such as whole lines, which is complete in itself and belongs in front of whatever is typed at its place. */
export function standsInFront(inserted: string): boolean {
  return /^\S/.test(inserted) && /\s/.test(inserted.slice(-1));
}

/** The places, in the text before them, at which `changes` add something that stands in front. */
export function placesInFront(changes: ChangeSet): Set<number> {
  const places = new Set<number>();
  changes.iterChanges((from, to, _from, _to, inserted) => {
    if (from === to && standsInFront(inserted.toString())) places.add(from);
  });
  return places;
}

/** Where both insert at one place, typing stays with the word that it continues. */
function typingGoesFirst(typing: ChangeSet, other: ChangeSet): boolean {
  const places = placesInFront(other);
  let first = true;
  typing.iterChangedRanges((from) => {
    first &&= !places.has(from);
  });
  return first;
}

/**
 * Gives each step of `typing` as it applies after `other`, and `other` as it applies after all the typing.
 * Without `keepsWords`, `other` always goes first, as pages of version 0.1.0 expect.
 */
export function rebaseTyping(typing: readonly ChangeSet[], other: ChangeSet, keepsWords = true) {
  let moved = other;
  const steps = typing.map((step) => {
    const first = keepsWords && typingGoesFirst(step, moved);
    const rebased = step.map(moved, first);
    moved = moved.map(step, !first);
    return rebased;
  });
  return { typing: steps, other: moved };
}
