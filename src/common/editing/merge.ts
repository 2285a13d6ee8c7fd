/** Merges somebody else's change with typing. Both start from one text, and where they meet in a word both are kept. */
import { ChangeSet, type Text } from "@codemirror/state";
import { endsInWord, type Overlap, overlapAt, startsInWord, wordAfter, wordBefore } from "./overlap.ts";
import { standsInFront } from "./rebase.ts";

interface Edit {
  from: number;
  to: number;
  insert: string;
}

/** A stretch of the saved text, with the edits of each side that meet in it. */
interface Region {
  from: number;
  to: number;
  mine: Edit[];
  theirs: Edit[];
}

interface Merge {
  /** From the document's text to the merged text. */
  changes: ChangeSet;
  /** From the other text to the merged text. */
  unsaved: ChangeSet;
  overlaps: Overlap[];
}

export function merge(saved: Text, unsaved: ChangeSet, other: ChangeSet): Merge {
  const disk = other.apply(saved);
  const current = unsaved.apply(saved);
  const overlaps: Overlap[] = [];
  const toCurrent: Edit[] = [];
  const toDisk: Edit[] = [];
  // How far each text has moved against the saved one, before the region at hand.
  const shift = { current: 0, disk: 0, merged: 0 };
  for (const region of current.eq(disk) ? [] : regions(saved, unsaved, other)) {
    const { from, to } = region;
    const mineEnd = to + shift.current + growth(region.mine);
    const mine = current.sliceString(from + shift.current, mineEnd);
    const theirs = disk.sliceString(from + shift.disk, to + shift.disk + growth(region.theirs));
    let length = mine.length;
    if (region.theirs.length === 0) {
      toDisk.push(...moved(region.mine, shift.disk));
    } else if (region.mine.length === 0) {
      toCurrent.push(...moved(region.theirs, shift.current));
      length = theirs.length;
    } else if (mine !== theirs) {
      const gap = separator(mine, theirs);
      toCurrent.push({ from: mineEnd, to: mineEnd, insert: gap + theirs });
      toDisk.push({ from: from + shift.disk, to: from + shift.disk, insert: mine + gap });
      length += gap.length + theirs.length;
      const [start, end] = [from + shift.merged, from + shift.merged + length];
      const place = { from: start, mineTo: start + mine.length, theirsFrom: end - theirs.length, to: end };
      overlaps.push(overlapAt(crypto.randomUUID(), place));
    }
    shift.current += growth(region.mine);
    shift.disk += growth(region.theirs);
    shift.merged += length - (to - from);
  }
  return { changes: ChangeSet.of(toCurrent, current.length), unsaved: ChangeSet.of(toDisk, disk.length), overlaps };
}

function editsOf(changes: ChangeSet): Edit[] {
  const edits: Edit[] = [];
  changes.iterChanges((from, to, _from, _to, text) => edits.push({ from, to, insert: text.toString() }));
  return edits;
}

/** Typing that continues a word stands for the whole word, so that nobody else can take the word's other half away. */
function inWholeWords(saved: Text, edits: Edit[]): Edit[] {
  let reached = 0;
  return edits.map(({ from, to, insert }, index) => {
    const before = startsInWord(insert) ? wordBefore(saved, from).length : 0;
    const after = endsInWord(insert) ? wordAfter(saved, to).length : 0;
    const start = Math.max(reached, from - before);
    reached = Math.min(edits[index + 1]?.from ?? saved.length, to + after);
    return {
      from: start,
      to: reached,
      insert: saved.sliceString(start, from) + insert + saved.sliceString(to, reached),
    };
  });
}

function regions(saved: Text, unsaved: ChangeSet, other: ChangeSet): Region[] {
  const edits = [
    ...inWholeWords(saved, editsOf(unsaved)).map((edit) => ({ ...edit, side: "mine" as const, turn: 1 })),
    ...editsOf(other).map((edit) => ({ ...edit, side: "theirs" as const, turn: standsInFront(edit.insert) ? 0 : 2 })),
  ];
  edits.sort((a, b) => a.from - b.from || a.to - b.to || a.turn - b.turn);
  const found: Region[] = [];
  for (const edit of edits) {
    const last = found.at(-1);
    const rival = last?.[edit.side === "mine" ? "theirs" : "mine"].at(-1);
    if (last && (edit.from < last.to || (rival && meets(rival, edit)))) {
      last.to = Math.max(last.to, edit.to);
      last[edit.side].push(edit);
    } else {
      found.push({ from: edit.from, to: edit.to, mine: [], theirs: [], [edit.side]: [edit] });
    }
  }
  return found;
}

/** Edits that only touch are independent, unless they are the same or would run together into one word. */
function meets(first: Edit, second: Edit): boolean {
  if (first.to !== second.from) return false;
  if (first.from === second.to && first.insert === second.insert) return true;
  return endsInWord(first.insert) && startsInWord(second.insert);
}

function separator(mine: string, theirs: string): string {
  if (!mine || !theirs || mine.endsWith("\n")) return "";
  return mine.includes("\n") || theirs.includes("\n") ? "\n" : " ";
}

function growth(edits: Edit[]): number {
  return edits.reduce((sum, { from, to, insert }) => sum + insert.length - (to - from), 0);
}

function moved(edits: Edit[], by: number): Edit[] {
  return edits.map(({ from, to, insert }) => ({ from: from + by, to: to + by, insert }));
}
