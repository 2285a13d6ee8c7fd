/** Merges a change on disk with unsaved edits. Both start from the last saved text. */
import { randomUUID } from "node:crypto";
import { ChangeSet, type Text } from "@codemirror/state";
import { wordChanges } from "../../text/diff/words.ts";

/** Both versions of some words, side by side: mine is at `from`..`mineTo`, and theirs at `theirsFrom`..`to`. */
export interface Overlap {
  id: string;
  mine: string;
  theirs: string;
  from: number;
  mineTo: number;
  theirsFrom: number;
  to: number;
}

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
  /** From the text on disk to the merged text. */
  unsaved: ChangeSet;
  overlaps: Overlap[];
}

const WORD_END = /[\p{L}\p{N}\p{M}]$/u;
const WORD_START = /^[\p{L}\p{N}\p{M}]/u;

export function merge(saved: Text, unsaved: ChangeSet, disk: Text): Merge {
  const current = unsaved.apply(saved);
  const overlaps: Overlap[] = [];
  const toCurrent: Edit[] = [];
  const toDisk: Edit[] = [];
  // How far each text has moved against the saved one, before the region at hand.
  const shift = { current: 0, disk: 0, merged: 0 };
  for (const region of current.eq(disk) ? [] : regions(saved, unsaved, disk)) {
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
      overlaps.push({ id: randomUUID(), mine, theirs, ...place });
    }
    shift.current += growth(region.mine);
    shift.disk += growth(region.theirs);
    shift.merged += length - (to - from);
  }
  return { changes: ChangeSet.of(toCurrent, current.length), unsaved: ChangeSet.of(toDisk, disk.length), overlaps };
}

/** How many characters differ. */
export function distance(a: Text, b: Text): number {
  return wordChanges(a.toString(), b.toString()).reduce((sum, e) => sum + e.to - e.from + e.insert.length, 0);
}

/** What is typed at an overlap's outer edge stays outside it. */
export function mapOverlap(overlap: Overlap, changes: ChangeSet): Overlap {
  const from = changes.mapPos(overlap.from, 1);
  const mineTo = Math.max(from, changes.mapPos(overlap.mineTo, 1));
  const theirsFrom = Math.max(mineTo, changes.mapPos(overlap.theirsFrom, 1));
  return { ...overlap, from, mineTo, theirsFrom, to: Math.max(theirsFrom, changes.mapPos(overlap.to, -1)) };
}

function regions(saved: Text, unsaved: ChangeSet, disk: Text): Region[] {
  const edits: (Edit & { side: "mine" | "theirs" })[] = [];
  unsaved.iterChanges((from, to, _from, _to, text) => edits.push({ from, to, insert: text.toString(), side: "mine" }));
  for (const edit of wordChanges(saved.toString(), disk.toString())) edits.push({ ...edit, side: "theirs" });
  edits.sort((a, b) => a.from - b.from || a.to - b.to);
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
  return WORD_END.test(first.insert.slice(-2)) && WORD_START.test(second.insert);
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
