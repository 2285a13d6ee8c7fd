import { diffArrays } from "diff";
import { isBoundary } from "../characters.ts";

/** Offsets are those of the text before any of the changes. */
export interface TextChange {
  from: number;
  to: number;
  insert: string;
}

/** Comparisons left. Counting them, and not time, gives every machine the same result. */
interface Effort {
  steps: number;
}

/** For the lines, and again for the words. */
const STEPS = 1_500_000;
/** How much changed text is cut into words. What lies beyond is replaced by the line. */
const MAX_CUT = 400_000;
/** Asking whether an emoji ends costs as much as cutting this much plain text. */
const ASTRAL_COST = 16;
/** Scripts without spaces go by the character. */
const WORD = /(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}])[\p{L}\p{N}\p{M}]){1,1000}| +|./gsu;

/**
 * The changes that turn one LF text into another, in order and apart from each other. They keep every word that they
 * can, and never split a character. Where the texts differ too much to compare quickly, the changes are coarser.
 */
export function wordChanges(before: string, after: string): TextChange[] {
  if (before === after) return [];
  const effort = { steps: STEPS };
  let allowance = MAX_CUT;
  return lineChanges(before, after).flatMap((block) => {
    const removed = before.slice(block.from, block.to);
    if (removed === "" || block.insert === "") return [block];
    const cost = cuttingCost(removed) + cuttingCost(block.insert);
    if (cost > allowance) return [withoutCommonEnds(removed, block)];
    allowance -= cost;
    return differences(words(removed), words(block.insert), block.from, effort);
  });
}

/** The same in whole lines. */
export function lineChanges(before: string, after: string): TextChange[] {
  return differences(lines(before), lines(after), 0, { steps: STEPS });
}

function cuttingCost(text: string): number {
  return text.length + ASTRAL_COST * (text.length - text.replace(/[\ud800-\udbff]/g, "").length);
}

function lines(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

function words(text: string): string[] {
  const found: string[] = [];
  let start = 0;
  for (const word of text.matchAll(WORD)) {
    const end = word.index + word[0].length;
    if (!isBoundary(text, end)) continue;
    found.push(text.slice(start, end));
    start = end;
  }
  return found;
}

function differences(before: string[], after: string[], offset: number, effort: Effort): TextChange[] {
  const partners = pairUp(before, after, effort);
  const changes: TextChange[] = [];
  let from = offset;
  let to = offset;
  let next = 0;
  for (let index = 0; index <= before.length; index++) {
    const partner = partners[index] ?? after.length;
    const length = before[index]?.length ?? 0;
    if (partner >= 0) {
      if (from < to || next < partner) changes.push({ from, to, insert: after.slice(next, partner).join("") });
      next = partner + 1;
      from = to + length;
    }
    to += length;
  }
  return changes;
}

/** For each piece of `before`, its place in `after`, or -1. Pieces that only one side has take no effort. */
function pairUp(before: string[], after: string[], effort: Effort): Int32Array {
  const partners = new Int32Array(before.length).fill(-1);
  const shortest = Math.min(before.length, after.length);
  let head = 0;
  for (; head < shortest && before[head] === after[head]; head++) partners[head] = head;
  let tail = 0;
  for (; head + tail < shortest && before.at(-1 - tail) === after.at(-1 - tail); tail++) {
    partners[before.length - 1 - tail] = after.length - 1 - tail;
  }
  if (effort.steps <= 0) return partners;

  const shared = (side: string[], other: string[]) => {
    const known = new Set(other.slice(head, other.length - tail));
    const pieces = side.slice(head, side.length - tail).map((piece, index) => ({ piece, place: head + index }));
    return pieces.filter(({ piece }) => known.has(piece));
  };
  const [left, right] = [shared(before, after), shared(after, before)];
  const runs = diffArrays(left, right, {
    maxEditLength: Math.ceil(Math.sqrt(effort.steps)),
    comparator: (a, b) => effort.steps-- > 0 && a.piece === b.piece,
  });
  let [a, b] = [0, 0];
  for (const { added, removed, count } of runs ?? []) {
    if (added) b += count;
    else if (removed) a += count;
    else for (let step = 0; step < count; step++) partners[left[a++]?.place ?? 0] = right[b++]?.place ?? 0;
  }
  return partners;
}

function withoutCommonEnds(removed: string, { from, to, insert }: TextChange): TextChange {
  const shortest = Math.min(removed.length, insert.length);
  let head = 0;
  while (head < shortest && removed[head] === insert[head]) head++;
  while (!isBoundary(removed, head) || !isBoundary(insert, head)) head--;
  let tail = 0;
  while (head + tail < shortest && removed.at(-1 - tail) === insert.at(-1 - tail)) tail++;
  while (!isBoundary(removed, removed.length - tail) || !isBoundary(insert, insert.length - tail)) tail--;
  return { from: from + head, to: to - tail, insert: insert.slice(head, insert.length - tail) };
}
