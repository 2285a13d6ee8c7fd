/** Shows in the text what others have just changed, and which sections agents hold. */
import { Annotation, type Extension, type Range, StateEffect, StateField, type Transaction } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView } from "@codemirror/view";
import type { Lock } from "../../../common/protocol/editor.ts";

const HIGHLIGHT_MS = 8000;

/** The name of the agent or program that made a transaction. */
export const editedBy = Annotation.define<string>();
export const showLocks = StateEffect.define<Lock[]>();
const fade = StateEffect.define<number>();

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
    for (const effect of transaction.effects)
      if (effect.is(fade)) marks = marks.update({ filter: (_from, _to, mark) => mark.spec.time > effect.value });
    const name = transaction.annotation(editedBy);
    return name === undefined ? marks : marks.update({ add: marksOf(transaction, name), sort: true });
  },
  provide: (field) => EditorView.decorations.from(field),
});

const fading = EditorView.updateListener.of(({ view, transactions }) => {
  if (!transactions.some((transaction) => transaction.annotation(editedBy) !== undefined)) return;
  const effects = fade.of(Date.now());
  setTimeout(() => view.dispatch({ effects }), HIGHLIGHT_MS);
});

export const heldLocks = StateField.define<Lock[]>({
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
