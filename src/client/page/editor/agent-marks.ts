/** Shows in the text what a save on disk has just changed, and which sections agents hold. */
import { Annotation, type Extension, type Range, StateEffect, StateField, type Transaction } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView } from "@codemirror/view";
import type { Lock, WireUpdate } from "../../../common/protocol/editor.ts";

const HIGHLIGHT_MS = 8000;

/** The agent or program that made a transaction. */
export const editedBy = Annotation.define<NonNullable<WireUpdate["by"]>>();
export const showLocks = StateEffect.define<Lock[]>();

function marksOf(transaction: Transaction, name: string): Range<Decoration>[] {
  const time = Date.now();
  const marks: Range<Decoration>[] = [];
  transaction.changes.iterChangedRanges((_fromA, _toA, from, to) => {
    if (marks.length === 0) {
      const start = transaction.newDoc.lineAt(from);
      const line = start.to === from && to > from ? transaction.newDoc.lineAt(from + 1) : start;
      marks.push(Decoration.line({ time, attributes: { "data-edited-by": name } }).range(line.from));
    }
    if (to > from)
      marks.push(Decoration.mark({ time, class: "agent-edit", attributes: { title: name } }).range(from, to));
  });
  return marks;
}

const edits = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(previous, transaction) {
    let marks = previous.map(transaction.changes);
    if (marks.size > 0)
      marks = marks.update({ filter: (_from, _to, mark) => mark.spec.time > Date.now() - HIGHLIGHT_MS });
    const by = transaction.annotation(editedBy);
    return by?.kind === "disk" ? marks.update({ add: marksOf(transaction, by.name), sort: true }) : marks;
  },
  provide: (field) => EditorView.decorations.from(field),
});

const fading = EditorView.updateListener.of(({ view, transactions }) => {
  if (!transactions.some((transaction) => transaction.annotation(editedBy)?.kind === "disk")) return;
  // Any transaction drops the marks that are too old.
  setTimeout(() => view.dispatch({}), HIGHLIGHT_MS + 50);
});

const heldLocks = StateField.define<Lock[]>({
  create: () => [],
  update(locks, { changes, effects }) {
    for (const effect of effects) if (effect.is(showLocks)) return effect.value;
    if (changes.empty) return locks;
    return locks.map((lock) => ({ ...lock, from: changes.mapPos(lock.from), to: changes.mapPos(lock.to) }));
  },
});

/** Only the lines in view, since a locked section can be the whole of a long note. */
function lockedLines({ state, viewport }: EditorView): DecorationSet {
  const lines: Range<Decoration>[] = [];
  for (const lock of state.field(heldLocks)) {
    for (let at = Math.max(lock.from, viewport.from); at < lock.to && at <= viewport.to; ) {
      const line = state.doc.lineAt(at);
      const attributes = at === lock.from ? { "data-locked-by": lock.agent } : undefined;
      lines.push(Decoration.line({ class: "agent-lock", attributes }).range(line.from));
      at = line.to + 1;
    }
  }
  return Decoration.set(lines, true);
}

export const agentMarks: Extension = [edits, fading, heldLocks, EditorView.decorations.of(lockedLines)];
