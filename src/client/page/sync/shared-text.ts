import { isolateHistory } from "@codemirror/commands";
import { diff } from "@codemirror/merge";
import {
  ChangeSet,
  EditorSelection,
  type EditorState,
  StateEffect,
  StateField,
  type Text,
  Transaction,
} from "@codemirror/state";
import type { EditorView } from "@codemirror/view";
import { merge } from "../../../common/editing/merge.ts";
import { wordAfter, wordBefore } from "../../../common/editing/overlap.ts";
import { placesInFront, rebaseTyping } from "../../../common/editing/rebase.ts";
import type { Push, WireUpdate } from "../../../common/protocol/editor.ts";
import { editedBy } from "../editor/agent-marks.ts";
import { addOverlaps } from "../editor/overlaps.ts";

/** For this long after a key, the word at the caret counts as unfinished. */
const MID_WORD_MS = 1500;

/** Small changes that turn one text into the other, so that the caret and the marks keep their places. */
export function changesBetween(before: Text, after: Text): ChangeSet {
  const changes = diff(before.toString(), after.toString(), { scanLimit: 5000, timeout: 500 });
  return ChangeSet.of(
    changes.map(({ fromA, toA, fromB, toB }) => ({ from: fromA, to: toA, insert: after.slice(fromB, toB) })),
    before.length,
  );
}

const setSteps = StateEffect.define<readonly ChangeSet[]>();

/** The changes made in this tab that the daemon has yet to confirm, and when the last key was typed. */
export const unconfirmedTyping = StateField.define<{ steps: readonly ChangeSet[]; typedAt: number }>({
  create: () => ({ steps: [], typedAt: 0 }),
  update({ steps, typedAt }, transaction) {
    for (const effect of transaction.effects) if (effect.is(setSteps)) return { steps: effect.value, typedAt };
    if (!transaction.docChanged) return { steps, typedAt };
    return {
      steps: [...steps, transaction.changes],
      typedAt: transaction.isUserEvent("input.type") ? Date.now() : typedAt,
    };
  },
});

/** Writes the word that the person is in the middle of over itself, so that a merge counts all of it as theirs. */
function unfinishedWord({ doc, selection }: EditorState, typedAt: number): ChangeSet {
  const { head } = selection.main;
  const before = Date.now() - typedAt < MID_WORD_MS ? wordBefore(doc, head) : "";
  const insert = before && before + wordAfter(doc, head);
  const from = head - before.length;
  return ChangeSet.of({ from, to: from + insert.length, insert }, doc.length);
}

/** A caret stays with the word that it is writing, and so behind whole lines that arrive at its place. */
function selectionAfter({ selection }: EditorState, changes: ChangeSet): EditorSelection {
  const inFront = placesInFront(changes);
  const ranges = selection.ranges.map((range) => range.map(changes, inFront.has(range.head) ? 1 : -1));
  return EditorSelection.create(ranges, selection.mainIndex);
}

/** One document as the daemon has confirmed it. The view shows `confirmed` with the unconfirmed typing on top. */
export class SharedText {
  constructor(
    private readonly view: EditorView,
    private readonly clientID: string,
    readonly id: string,
    public version: number,
    private confirmed: Text,
  ) {}

  get unconfirmed(): number {
    return this.steps.length;
  }

  unsent(): Push | undefined {
    const updates = this.steps.map((changes) => ({ clientID: this.clientID, changes: changes.toJSON() }));
    return updates.length > 0 ? { document: this.id, version: this.version, updates, keepsWords: true } : undefined;
  }

  /** From the confirmed text to the view's. */
  typing(): ChangeSet {
    return this.steps.reduce((all, next) => all.compose(next), ChangeSet.empty(this.confirmed.length));
  }

  toConfirmed(position: number): number {
    return this.steps.reduceRight((at, changes) => changes.invertedDesc.mapPos(at), position);
  }

  fromConfirmed(position: number): number {
    return this.steps.reduce((at, changes) => changes.mapPos(at), Math.min(position, this.confirmed.length));
  }

  /** Applies the next update, and says whether it was this tab's own. */
  receive(update: WireUpdate): boolean {
    const changes = ChangeSet.fromJSON(update.changes);
    const [mine] = this.steps;
    const isOwn = mine !== undefined && update.clientID === this.clientID;
    this.version++;
    if (!isOwn) this.applyRemote(changes, update);
    else {
      const stored = changes.apply(this.confirmed);
      this.confirmOwn(1);
      // A daemon of another version may have rebased the typing in another way.
      if (JSON.stringify(mine) !== JSON.stringify(changes)) this.applyRemote(changesBetween(this.confirmed, stored));
    }
    return isOwn;
  }

  /**
   * Continues from a whole text, with the unconfirmed typing on top.
   * Returns false where the typing had to be merged with other changes, which may have repeated or misplaced it.
   */
  restart(version: number, text: Text): boolean {
    const { steps } = this;
    let step = this.confirmed;
    let arrived = step.eq(text) ? 0 : -1;
    for (const [index, changes] of steps.entries()) {
      step = changes.apply(step);
      if (step.eq(text)) arrived = index + 1;
    }
    this.version = version;
    if (arrived < 0) this.applyRemote(changesBetween(this.confirmed, text));
    else this.confirmOwn(arrived);
    return arrived >= 0 || steps.length === 0;
  }

  private get steps(): readonly ChangeSet[] {
    return this.view.state.field(unconfirmedTyping).steps;
  }

  private confirmOwn(count: number): void {
    const { steps } = this;
    for (const changes of steps.slice(0, count)) this.confirmed = changes.apply(this.confirmed);
    this.view.dispatch({ effects: setSteps.of(steps.slice(count)) });
  }

  private applyRemote(theirs: ChangeSet, { by, undoIn }: Pick<WireUpdate, "by" | "undoIn"> = {}): void {
    const { state } = this.view;
    const { steps, typedAt } = state.field(unconfirmedTyping);
    const rebased = rebaseTyping(steps, theirs);
    const merged = by && merge(this.confirmed, this.typing().compose(unfinishedWord(state, typedAt)), theirs);
    const overlaps = merged?.overlaps ?? [];
    const changes = merged && overlaps.length > 0 ? merged.changes : rebased.other;
    // The daemon rebases the typing without regard for words. One more step leads from its result to the merged text.
    const repair =
      overlaps.length > 0 ? [changesBetween(rebased.other.apply(state.doc), changes.apply(state.doc))] : [];
    const undoable = undoIn === this.clientID;
    this.confirmed = theirs.apply(this.confirmed);
    this.view.dispatch({
      changes,
      selection: changes.touchesRange(state.selection.main.head) ? selectionAfter(state, changes) : undefined,
      effects: [setSteps.of([...rebased.typing, ...repair]), addOverlaps.of(overlaps)],
      annotations: [
        Transaction.remote.of(true),
        Transaction.addToHistory.of(undoable),
        ...(undoable ? [isolateHistory.of("full")] : []),
        ...(by ? [editedBy.of(by)] : []),
      ],
      filter: false,
    });
  }
}
