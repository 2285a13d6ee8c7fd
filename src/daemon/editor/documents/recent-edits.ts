/**
 * What the editor changed lately, save by save. Another program may save a copy that it read before some of those
 * saves. Compared with the file, that copy would seem to delete them, so it is compared with the text that it came from.
 */
import { ChangeSet, type Text } from "@codemirror/state";
import { type Span, surviving } from "../../../common/editing/overlap.ts";
import { changesTo, type UpdateStep } from "./updates.ts";

/** The edits between two saves. */
interface Stretch {
  /** Takes them back, once all later stretches are taken back. */
  undo: ChangeSet;
  /** When the last of them was made. */
  at: number;
  /** The person made one of them. */
  typed: boolean;
  saved: boolean;
}

/** The latest first. */
export type RecentEdits = readonly Stretch[];
export type StoredStretch = Omit<Stretch, "undo"> & { undo: unknown };

/** A text that the copy may have come from. */
interface Base {
  text: Text;
  /** From it to the document's text. */
  mine: ChangeSet;
  /** From it to the copy. */
  theirs: ChangeSet;
}

const KEPT_MS = 120_000;
const MAX_STRETCHES = 60;
/** Another program does not write so many of the person's characters in a row by chance: it has read them. */
const QUOTATION_LENGTH = 12;

const size = (spans: Span[]) => spans.reduce((sum, { from, to }) => sum + to - from, 0);

function unexpired(recent: RecentEdits): RecentEdits {
  return recent.filter(({ at }, index) => index < MAX_STRETCHES && at > Date.now() - KEPT_MS);
}

export const storeRecent = (recent: RecentEdits): StoredStretch[] =>
  unexpired(recent).map((stretch) => ({ ...stretch, undo: stretch.undo.toJSON() }));

export const restoreRecent = (stored: StoredStretch[]): RecentEdits =>
  stored.map((stretch) => ({ ...stretch, undo: ChangeSet.fromJSON(stretch.undo) }));

/** A change that came from the file is carried through the stretches, and stays when they are taken back. */
export function afterStep(recent: RecentEdits, { clientID, changes, by }: UpdateStep, before: Text): RecentEdits {
  if (clientID === "disk") {
    let other = changes;
    return recent.map((stretch) => {
      const undo = stretch.undo.map(other, true);
      other = other.map(stretch.undo);
      return { ...stretch, undo };
    });
  }
  const [open, ...earlier] = recent;
  const stretch = { undo: changes.invert(before), at: Date.now(), typed: !by, saved: false };
  if (!open || open.saved) return [stretch, ...unexpired(recent)];
  return [{ ...stretch, undo: stretch.undo.compose(open.undo), typed: stretch.typed || open.typed }, ...earlier];
}

export function afterSave(recent: RecentEdits): RecentEdits {
  return recent.map((stretch) => ({ ...stretch, saved: true }));
}

/** The characters that the copy would have added to this base, and the recent ones that it would have removed. */
function unlikeliness({ text, mine, theirs }: Base, written: Span[]): number {
  const inBase = surviving(written, mine.invert(text));
  let added = 0;
  theirs.iterChangedRanges((_fromA, _toA, from, to) => {
    added += to - from;
  });
  return added + size(inBase) - size(surviving(inBase, theirs));
}

/** An earlier text that explains `copy` better than the file's last does, if the person has typed lately. */
export function olderBase(all: RecentEdits, current: Text, file: Base, copy: string): Base | undefined {
  const recent = unexpired(all);
  if (!recent.some(({ typed }) => typed)) return undefined;
  const written: Span[] = [];
  recent
    .map(({ undo }) => undo)
    .reduce((a, b) => a.compose(b))
    .iterChangedRanges((from, to) => written.push({ from, to }));
  const toFile = file.mine.invertedDesc;
  if (!written.some(({ from, to }) => file.theirs.touchesRange(toFile.mapPos(from, -1), toFile.mapPos(to, 1))))
    return undefined;

  const quoted = surviving(surviving(written, file.mine.invert(file.text)), file.theirs).filter(
    ({ from, to }) => to - from >= QUOTATION_LENGTH,
  );
  let best: Base | undefined;
  let least = unlikeliness(file, written);
  let undo = ChangeSet.empty(current.length);
  for (const stretch of recent) {
    if (least === 0) break;
    undo = undo.compose(stretch.undo);
    const text = undo.apply(current);
    const base = { text, mine: undo.invert(current), theirs: changesTo(text, copy) };
    if (size(quoted) - size(surviving(quoted, base.theirs.invert(text))) >= QUOTATION_LENGTH) continue;
    const score = unlikeliness(base, written);
    if (score < least) [best, least] = [base, score];
  }
  return best;
}
