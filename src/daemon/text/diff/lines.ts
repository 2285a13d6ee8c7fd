import { type Effort, fullEffort, matchItems } from "./myers.ts";

/** The old lines from `start` up to `end` become the new lines from `newStart` up to `newEnd`. */
export interface Hunk {
  start: number;
  end: number;
  newStart: number;
  newEnd: number;
}

/** Lines end at LF only, and keep it. */
export function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** A shortest diff while effort lasts, and a correct but longer one after that. */
export function diffLines(before: string[], after: string[], effort: Effort): Hunk[] {
  const [removed, added] = changedLines(before, after, effort);
  slideRuns(before, removed, added);
  slideRuns(after, added, removed);
  const hunks: Hunk[] = [];
  for (let start = 0, newStart = 0; start < before.length || newStart < after.length; ) {
    const end = runEnd(removed, start);
    const newEnd = runEnd(added, newStart);
    if (end > start || newEnd > newStart) hunks.push({ start, end, newStart, newEnd });
    start = end + 1;
    newStart = newEnd + 1;
  }
  return hunks;
}

/** A flag for each line of each side, set where the line is not kept. */
function changedLines(before: string[], after: string[], effort: Effort): [Uint8Array, Uint8Array] {
  const shorter = Math.min(before.length, after.length);
  let head = 0;
  let tail = 0;
  while (head < shorter && before[head] === after[head]) head++;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;

  // A line that the other side lacks is changed for certain, and stays out of the search.
  const numbers = new Map<string, number>();
  const candidates = (lines: string[], other: string[]) => {
    const changed = new Uint8Array(lines.length).fill(1, head, lines.length - tail);
    const middle = lines.slice(head, lines.length - tail);
    const wanted = new Set(middle);
    const shared = new Set(wanted.size > 0 ? other.filter((line) => wanted.has(line)) : []);
    const places: number[] = [];
    const items: number[] = [];
    for (const [index, line] of middle.entries()) {
      if (!shared.has(line)) continue;
      const number = numbers.get(line) ?? numbers.size;
      numbers.set(line, number);
      places.push(head + index);
      items.push(number);
    }
    return { changed, places, items };
  };
  const left = candidates(before, after);
  const right = candidates(after, before);
  matchItems(left.items, right.items, effort, (a, b) => {
    left.changed[left.places[a] ?? 0] = 0;
    right.changed[right.places[b] ?? 0] = 0;
  });
  return [left.changed, right.changed];
}

function runEnd(changed: Uint8Array, from: number): number {
  let end = from;
  while (changed[end]) end++;
  return end;
}

function runStart(changed: Uint8Array, from: number): number {
  let start = from;
  while (changed[start - 1]) start--;
  return start;
}

/**
 * Among repeated lines, a run of changes fits in several places. As in git, it joins the runs that it can reach,
 * then rests at the last place that faces a change on the other side, or else as far down as it goes.
 */
function slideRuns(lines: string[], changed: Uint8Array, other: Uint8Array): void {
  let start = 0;
  let end = 0;
  /** Where the other side's run between the same two kept lines starts. */
  let facing = 0;
  const up = () => {
    if (start === 0 || lines[start - 1] !== lines[end - 1]) return false;
    changed[--end] = 0;
    changed[--start] = 1;
    start = runStart(changed, start);
    facing = runStart(other, facing - 1);
    return true;
  };
  const down = () => {
    if (end === lines.length || lines[start] !== lines[end]) return false;
    changed[start++] = 0;
    changed[end] = 1;
    end = runEnd(changed, end);
    facing = runEnd(other, facing) + 1;
    return true;
  };
  for (; start < lines.length; start = end + 1, facing = runEnd(other, facing) + 1) {
    end = runEnd(changed, start);
    let rest = end;
    for (let size = 0; size !== end - start; ) {
      size = end - start;
      while (up());
      let faced: number | undefined;
      do {
        if (other[facing]) faced = end;
      } while (down());
      rest = faced ?? end;
    }
    while (end > rest && up());
  }
}

/** Line endings make no difference. Where many thousands of lines change places, the counts are an upper bound. */
export function countLineChanges(before: string, after: string): { insertions: number; deletions: number } {
  const counts = { insertions: 0, deletions: 0 };
  for (const hunk of diffLines(bareLines(before), bareLines(after), fullEffort())) {
    counts.insertions += hunk.newEnd - hunk.newStart;
    counts.deletions += hunk.end - hunk.start;
  }
  return counts;
}

function bareLines(text: string): string[] {
  const lines = text.split("\n");
  if (lines.at(-1) === "") lines.pop();
  return lines.map((line) => (line.endsWith("\r") ? line.slice(0, -1) : line));
}
