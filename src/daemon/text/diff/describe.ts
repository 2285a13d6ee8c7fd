import { diffArrays } from "diff";
import { splitLines } from "../lines.ts";

/** These bound the diff's work without a clock, so its result does not depend on the machine's load. */
const MAX_EDITS = 200;
const MAX_COMPARED_LINES = 10_000;
const SHOWN_CHARACTERS = 200;

/** What changed, in the style of a unified diff without context, in at most `maxLines` lines. "" for equal texts. */
export function describeDifference(before: string, after: string, maxLines = 40): string {
  if (before === after) return "";
  const old = splitLines(before);
  const current = splitLines(after);
  const shortest = Math.min(old.length, current.length);
  let head = 0;
  while (head < shortest && old[head] === current[head]) head++;
  let tail = 0;
  while (head + tail < shortest && old.at(-1 - tail) === current.at(-1 - tail)) tail++;
  const removed = old.slice(head, old.length - tail);
  const added = current.slice(head, current.length - tail);
  if (removed.length + added.length === 0) return "Only line endings differ.";

  const hunks = findHunks(removed, added, head + 1);
  if (!hunks) {
    return `Too many changes to list: from line ${head + 1} on, ${removed.length} lines became ${added.length} lines.`;
  }
  const lines = hunks.flatMap((hunk) => [
    `@@ -${span(hunk.oldLine, hunk.removed)} +${span(hunk.newLine, hunk.added)} @@`,
    ...render(hunk.removed.slice(0, maxLines), hunk.added, "-"),
    ...render(hunk.added.slice(0, maxLines), hunk.removed, "+"),
  ]);
  const total = hunks.reduce((sum, hunk) => sum + 1 + hunk.removed.length + hunk.added.length, 0);
  if (total <= maxLines) return lines.join("\n");
  const shown = lines.slice(0, Math.max(0, maxLines - 1));
  return [...shown, `[... truncated, ${total - shown.length} more lines]`].join("\n");
}

interface Hunk {
  oldLine: number;
  newLine: number;
  removed: string[];
  added: string[];
}

function findHunks(removed: string[], added: string[], firstLine: number): Hunk[] | undefined {
  let oldLine = firstLine;
  let newLine = firstLine;
  if (removed.length === 0 || added.length === 0) return [{ oldLine, newLine, removed, added }];
  if (removed.length + added.length > MAX_COMPARED_LINES) return undefined;
  const changes = diffArrays(removed, added, { maxEditLength: MAX_EDITS });
  if (!changes) return undefined;

  const hunks: Hunk[] = [];
  let hunk: Hunk | undefined;
  for (const change of changes) {
    if (change.added || change.removed) {
      if (!hunk) {
        hunk = { oldLine, newLine, removed: [], added: [] };
        hunks.push(hunk);
      }
      (change.added ? hunk.added : hunk.removed).push(...change.value);
    } else hunk = undefined;
    if (!change.added) oldLine += change.value.length;
    if (!change.removed) newLine += change.value.length;
  }
  return hunks;
}

/** As in a unified diff, an empty range names the line before it. */
function span(line: number, lines: string[]): string {
  return `${lines.length === 0 ? line - 1 : line},${lines.length}`;
}

/** A long line is cut to the place where it departs from its counterpart, as a paragraph is often one line. */
function render(lines: string[], counterparts: string[], sign: string): string[] {
  return lines.map((line, index) => {
    if (line.length <= SHOWN_CHARACTERS) return sign + line;
    const other = counterparts[index] ?? "";
    let same = 0;
    while (same < line.length && line[same] === other[same]) same++;
    const start = Math.max(0, same - SHOWN_CHARACTERS / 4);
    const end = start + SHOWN_CHARACTERS;
    const excerpt = line.slice(start, end).replace(/\p{Surrogate}/gu, "");
    return `${sign}${start > 0 ? "…" : ""}${excerpt}${end < line.length ? "…" : ""}`;
  });
}
