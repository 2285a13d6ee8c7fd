import { ChangeSet, Text } from "@codemirror/state";
import { merge } from "../../../common/editing/merge.ts";
import { mapOverlap, type Overlap, overlapAt } from "../../../common/editing/overlap.ts";
import type { WireUpdate } from "../../../common/protocol/editor.ts";
import { wordChanges } from "../../text/diff/words.ts";
import { stretchesOfLines } from "../../text/lines.ts";
import { SectionMap } from "../../text/sections/section-map.ts";
import { afterSave, afterStep, olderBase, type RecentEdits, restoreRecent, storeRecent } from "./recent-edits.ts";
import { type OpenReview, reviewsAfter } from "./reviews.ts";
import type { UpdateLog } from "./update-log.ts";
import { byteGrowth, changesTo, composed, fromWire, toWire, type UpdateStep } from "./updates.ts";

const ENDING = /\r\n?|\n/g;
const STEP_CHARACTERS = 256 * 1024;
const UNSTORABLE = /[\0\p{Surrogate}]/gu;

/** A file's text twice: `raw` with its own line endings, and `text` as the editor has it. */
export interface FileText {
  raw: string;
  text: Text;
}

export function fileText(raw: string): FileText {
  return { raw, text: Text.of(raw.split(ENDING)) };
}

/** `fileText`, as work that can pause. */
export function* fileTextInSteps(raw: string): Generator<void, FileText> {
  let text = Text.empty;
  for (const stretch of stretchesOfLines(raw, STEP_CHARACTERS)) {
    text = text.append(fileText(stretch).text);
    yield;
  }
  return { raw, text };
}

/**
 * Each line ending that `changes` leaves alone stays as it is, and a new one is of the commonest kind.
 * What no text file can hold becomes U+FFFD, so that one pasted character cannot block every save.
 */
export function applyToFile(before: FileText, changes: ChangeSet): FileText {
  const text = changes.apply(before.text);
  const raw = before.raw.includes("\r") ? withEndings(before, changes, text) : text.toString();
  return { raw: raw.replace(UNSTORABLE, "\uFFFD"), text };
}

function withEndings(before: FileText, changes: ChangeSet, text: Text): string {
  const old: string[] = before.raw.match(ENDING) ?? [];
  const count = (kind: string) => old.filter((ending) => ending === kind).length;
  const usual = ["\n", "\r\n", "\r"].reduce((best, kind) => (count(kind) > count(best) ? kind : best));
  const endings = new Array<string>(text.lines - 1).fill(usual);
  changes.iterGaps((from, movedTo, length) => {
    const first = before.text.lineAt(from).number - 1;
    const last = before.text.lineAt(from + length).number - 1;
    const shift = text.lineAt(movedTo).number - 1 - first;
    for (let line = first; line < last; line++) endings[line + shift] = old[line] ?? usual;
  });
  const join = (line: string, index: number) => {
    // A lone CR and then an LF would be read back as one ending.
    const fuses = line === "" && endings[index] === "\n" && endings[index - 1] === "\r";
    return line + (fuses ? "\r\n" : (endings[index] ?? ""));
  };
  return text.toJSON().map(join).join("");
}

/** How many characters differ. */
function distance(a: Text, b: Text): number {
  return wordChanges(a.toString(), b.toString()).reduce((sum, e) => sum + e.to - e.from + e.insert.length, 0);
}

/** Who saved a file. Only another program's copy can be older than the editor's last save. */
export type Saver = NonNullable<WireUpdate["by"]> | "another program";

interface State {
  text: Text;
  version: number;
  bytes: number;
  /** The file as it was last read or written. */
  saved: FileText;
  /** From `saved` to `text`. */
  unsaved: ChangeSet;
  /** A save that may or may not have reached the disk, and the changes made since it began. */
  saving: { file: FileText; since: ChangeSet } | undefined;
  overlaps: readonly Overlap[];
  reviews: readonly OpenReview[];
  recent: RecentEdits;
}

/** A document's text and how it stands to its file. Outside `atomically`, all of it is in the log. */
export class DocumentState {
  current: State;
  sections: SectionMap;
  /** Told of steps once they are durable. */
  onSteps: (version: number, steps: UpdateStep[]) => void = () => {};
  /** The tab whose undo gets the changes of assistants, and the person's choices. */
  undoIn: string | undefined;
  /** The steps of the running transaction. */
  private staged: UpdateStep[] | undefined;

  /** Starts from `start`, or without it from what the log holds. */
  constructor(
    readonly log: UpdateLog,
    start?: { file: FileText; sections: SectionMap },
  ) {
    const stored = start ? undefined : log.read();
    const saved = start?.file ?? fileText(stored?.saved ?? "");
    const unsaved = stored ? ChangeSet.fromJSON(stored.state.unsaved) : ChangeSet.empty(saved.text.length);
    const text = unsaved.apply(saved.text);
    const { overlaps = [], reviews = [], recent = [] } = stored?.state ?? {};
    const version = stored?.version ?? 0;
    this.current = {
      ...{ text, version, bytes: Buffer.byteLength(text.toString()), saved, unsaved, saving: undefined, reviews },
      overlaps: overlaps.map((overlap) => ("mineTo" in overlap ? overlapAt(overlap.id, overlap) : overlap)),
      recent: restoreRecent(recent),
    };
    this.sections = start?.sections ?? SectionMap.restore(log.id, stored?.state.sections, text);
    if (!stored) this.checkpoint();
    const markSave = () => {
      if (this.current.version === stored?.saving?.version) this.current.recent = afterSave(this.current.recent);
    };
    markSave();
    for (const update of log.since(version)) {
      this.advance(fromWire(update));
      markSave();
    }
    if (stored?.saving) {
      const file = applyToFile(saved, ChangeSet.fromJSON(stored.saving.changes));
      const later = log.since(stored.saving.version).map((update) => fromWire(update).changes);
      const since = later.reduce((all, next) => all.compose(next), ChangeSet.empty(file.text.length));
      this.current = { ...this.current, saving: { file, since } };
    }
  }

  get dirty(): boolean {
    return !this.current.unsaved.empty || this.current.saving !== undefined;
  }

  /** Runs `work` with one sync. If it or the sync fails, nothing has changed and nobody is told. */
  atomically<T>(work: () => T): T {
    if (this.staged) return work();
    const { current: state, sections } = this;
    const steps: UpdateStep[] = [];
    this.staged = steps;
    let result: T;
    try {
      result = this.log.database.transaction(work);
    } catch (error) {
      this.current = state;
      if (this.sections === sections && steps.length > 0) {
        sections.update(composed(steps).invert(state.text), state.text);
      }
      this.sections = sections;
      throw error;
    } finally {
      this.staged = undefined;
    }
    if (steps.length > 0) this.onSteps(state.version, steps);
    return result;
  }

  /** `whole` issues fresh section ids. */
  apply(made: UpdateStep, whole = false): void {
    const undoable = made.by?.kind === "agent" || made.clientID === "choice";
    const step = undoable && this.undoIn ? { undoIn: this.undoIn, ...made } : made;
    this.atomically(() => {
      this.log.append(this.current.version, [toWire(step)]);
      this.staged?.push(step);
      this.advance(step, whole);
      if (whole) this.checkpoint();
    });
  }

  dropOverlap(id: string): void {
    this.change({ overlaps: this.current.overlaps.filter((overlap) => overlap.id !== id) });
  }

  setReviews(reviews: readonly OpenReview[]): void {
    this.change({ reviews });
  }

  /** Gives the text to write, and records that it may be on disk from now on. */
  beginSave(): string {
    const { saved, unsaved, version, text } = this.current;
    const file = applyToFile(saved, unsaved);
    this.atomically(() => {
      this.log.markSaving({ version, changes: unsaved.toJSON() });
      const saving = { file, since: ChangeSet.empty(text.length) };
      this.current = { ...this.current, saving, recent: afterSave(this.current.recent) };
    });
    return file.raw;
  }

  endSave(written: boolean): void {
    const { saving } = this.current;
    if (!saving) return;
    this.atomically(() => {
      this.log.markSaving(null);
      this.current = { ...this.current, saving: undefined };
      if (written) this.change({ saved: saving.file, unsaved: saving.since });
    });
  }

  /** For a document without a file, whose checkpoint is its save. */
  keep(): void {
    this.endSave(false);
    const { saved, unsaved, text } = this.current;
    this.change({ saved: applyToFile(saved, unsaved), unsaved: ChangeSet.empty(text.length) });
  }

  /**
   * Merges in what the file holds now. `beforeChange` runs if that alters the text. Returns true for a copy that
   * lacks some of the latest saves, which stay in the text.
   */
  absorb(raw: string, saver: Saver, beforeChange: () => void): boolean {
    if (!this.current.saving && raw === this.current.saved.raw) return false;
    const disk = fileText(raw);
    return this.atomically(() => {
      this.endSave(this.reached(disk));
      const { saved, text, recent } = this.current;
      if (raw === saved.raw) return false;
      const copy = disk.text.toString();
      const file = { text: saved.text, mine: this.current.unsaved, theirs: changesTo(saved.text, copy) };
      const base = (saver === "another program" && olderBase(recent, text, file, copy)) || file;
      const { changes, unsaved, overlaps } = merge(base.text, base.mine, base.theirs);
      if (!changes.empty) {
        beforeChange();
        this.apply({
          clientID: "disk",
          changes,
          by: saver === "another program" ? { kind: "disk", name: saver } : saver,
        });
      }
      this.change({ saved: disk, unsaved, overlaps: [...this.current.overlaps, ...overlaps] });
      return base !== file && overlaps.length === 0 && !unsaved.empty;
    });
  }

  checkpoint(): void {
    const { version, saved, unsaved, overlaps, reviews, recent, saving } = this.current;
    const state = {
      unsaved: unsaved.toJSON(),
      sections: this.sections.toJSON(),
      overlaps: [...overlaps],
      reviews,
      recent: storeRecent(recent),
    };
    this.atomically(() => {
      this.log.checkpoint({ version, saved: saved.raw, state }, this.dirty);
      if (!saving) this.log.prune();
    });
  }

  /** Whether a save of unknown outcome was written. A file that has changed again comes from the text that it is nearer to. */
  private reached(disk: FileText): boolean {
    const { saved, saving } = this.current;
    if (!saving || disk.raw === saved.raw) return false;
    return disk.raw === saving.file.raw || distance(saving.file.text, disk.text) < distance(saved.text, disk.text);
  }

  private change(part: Partial<State>): void {
    this.atomically(() => {
      this.current = { ...this.current, ...part };
      this.checkpoint();
    });
  }

  private advance(step: UpdateStep, whole = false): void {
    const { changes } = step;
    const { text, version, bytes, saved, unsaved, saving, overlaps, reviews, recent } = this.current;
    const after = changes.apply(text);
    this.current = {
      text: after,
      version: version + 1,
      bytes: bytes + byteGrowth(text, changes),
      saved,
      unsaved: unsaved.compose(changes),
      saving: saving && { file: saving.file, since: saving.since.compose(changes) },
      overlaps: overlaps.map((overlap) => mapOverlap(overlap, changes, after)),
      reviews: reviewsAfter(reviews, step, version, text, after),
      recent: afterStep(recent, step, text),
    };
    if (whole) this.sections = SectionMap.fresh(this.log.id, after, this.sections);
    else this.sections.update(changes, this.current.text);
  }
}
