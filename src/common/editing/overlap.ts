/** Two versions of the same words, which stand side by side in a text until the person picks one. */
import type { ChangeSet, ChangeSpec, Text } from "@codemirror/state";

export interface Span {
  from: number;
  to: number;
}

/** Each side is a list, because what is written into it later is no part of the question. */
export interface Overlap {
  id: string;
  mine: Span[];
  /** The space or line break that keeps the two apart. */
  gap: Span[];
  theirs: Span[];
}

/** Scripts without spaces are left out, since a run of their letters is a whole clause. */
const LETTER = "(?:(?![\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}])[\\p{L}\\p{N}\\p{M}])";
const LEADING = new RegExp(`^${LETTER}*`, "u");
const TRAILING = new RegExp(`${LETTER}*$`, "u");
const LONGEST_WORD = 60;

/** The letters of a word that stand right before a place. */
export function wordBefore(text: Text, at: number): string {
  return TRAILING.exec(text.sliceString(Math.max(0, at - LONGEST_WORD), at))?.[0] ?? "";
}

export function wordAfter(text: Text, at: number): string {
  return LEADING.exec(text.sliceString(at, at + LONGEST_WORD))?.[0] ?? "";
}

export const startsInWord = (text: string) => LEADING.exec(text.slice(0, 2))?.[0] !== "";
export const endsInWord = (text: string) => TRAILING.exec(text.slice(-2))?.[0] !== "";

/** `mine` ends at `mineTo`, and `theirs` starts at `theirsFrom`. */
export function overlapAt(id: string, at: Span & { mineTo: number; theirsFrom: number }): Overlap {
  const span = (from: number, to: number) => (from < to ? [{ from, to }] : []);
  return {
    id,
    mine: span(at.from, at.mineTo),
    gap: span(at.mineTo, at.theirsFrom),
    theirs: span(at.theirsFrom, at.to),
  };
}

/** What `changes` leave of the spans, in the new text. */
export function surviving(spans: readonly Span[], changes: ChangeSet): Span[] {
  const left: Span[] = [];
  changes.iterGaps((start, movedTo, length) => {
    for (const span of spans) {
      const [from, to] = [Math.max(span.from, start), Math.min(span.to, start + length)];
      if (from < to) left.push({ from: from - start + movedTo, to: to - start + movedTo });
    }
  });
  return left;
}

/** The person's side grows only by the letters that finish one of its words. `text` is the result of `changes`. */
export function mapOverlap({ id, mine, gap, theirs }: Overlap, changes: ChangeSet, text: Text): Overlap {
  const pieces = surviving(mine, changes);
  changes.iterChangedRanges((_fromA, _toA, from, to) => {
    if (!pieces.some((piece) => piece.to === from) || !wordBefore(text, from)) return;
    pieces.push({ from, to: Math.min(to, from + wordAfter(text, from).length) });
  });
  const joined: Span[] = [];
  for (const piece of pieces.sort((a, b) => a.from - b.from)) {
    const last = joined.at(-1);
    if (last?.to === piece.from) last.to = piece.to;
    else joined.push(piece);
  }
  return { id, mine: joined, gap: surviving(gap, changes), theirs: surviving(theirs, changes) };
}

export function wordsOf(spans: readonly Span[], text: Text): string {
  return spans.map(({ from, to }) => text.sliceString(from, to)).join("");
}

/** Removes the other side and nothing else. Their words go back to where they belong, if typing has pushed them on. */
export function keeping(side: "mine" | "theirs", { mine, gap, theirs }: Overlap, text: Text): ChangeSpec {
  if (side === "mine") return [...gap, ...theirs];
  const [first, ...rest] = mine;
  const pushedOn = first && theirs.length === 1 && mine.at(-1)?.to !== (gap[0] ?? theirs[0])?.from;
  return pushedOn ? [{ ...first, insert: wordsOf(theirs, text) }, ...rest, ...gap, ...theirs] : [...mine, ...gap];
}
