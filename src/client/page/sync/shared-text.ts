import { getClientID, receiveUpdates, sendableUpdates } from "@codemirror/collab";
import { isolateHistory } from "@codemirror/commands";
import { diff } from "@codemirror/merge";
import { ChangeSet, type Text, Transaction } from "@codemirror/state";
import type { EditorView } from "@codemirror/view";
import type { Push, WireUpdate } from "../../../common/protocol/editor.ts";
import { editedBy } from "../editor/agent-marks.ts";

/** Small changes that turn one text into the other, so that the caret and the marks keep their places. */
export function changesBetween(before: Text, after: Text): ChangeSet {
  const changes = diff(before.toString(), after.toString(), { scanLimit: 5000, timeout: 500 });
  return ChangeSet.of(
    changes.map(({ fromA, toA, fromB, toB }) => ({ from: fromA, to: toA, insert: after.slice(fromB, toB) })),
    before.length,
  );
}

/**
 * One document as the daemon has confirmed it. The view shows `confirmed` with the unconfirmed typing on top.
 * The version is counted here, since collab would also count the corrections that exist only in this tab.
 */
export class SharedText {
  constructor(
    private readonly view: EditorView,
    readonly id: string,
    public version: number,
    private confirmed: Text,
  ) {}

  get unconfirmed(): number {
    return sendableUpdates(this.view.state).length;
  }

  unsent(): Push | undefined {
    const updates = sendableUpdates(this.view.state).map(({ clientID, changes }) => ({
      clientID,
      changes: changes.toJSON(),
    }));
    return updates.length > 0 ? { document: this.id, version: this.version, updates } : undefined;
  }

  toConfirmed(position: number): number {
    return sendableUpdates(this.view.state).reduceRight((at, { changes }) => changes.invertedDesc.mapPos(at), position);
  }

  fromConfirmed(position: number): number {
    const start = Math.min(position, this.confirmed.length);
    return sendableUpdates(this.view.state).reduce((at, { changes }) => changes.mapPos(at), start);
  }

  /** Applies the next update, and says whether it was this tab's own. */
  receive(update: WireUpdate): boolean {
    const changes = ChangeSet.fromJSON(update.changes);
    const before = this.confirmed;
    this.confirmed = changes.apply(before);
    this.version++;
    const [mine] = sendableUpdates(this.view.state);
    if (mine?.clientID !== update.clientID) {
      this.applyRemote(changes, update.by);
      return false;
    }
    this.confirmOwn(1);
    // The daemon and the tab each rebase the typing, and can order two insertions at one place differently.
    if (JSON.stringify(mine.changes) !== JSON.stringify(changes))
      this.applyRemote(changesBetween(mine.changes.apply(before), this.confirmed));
    return true;
  }

  /**
   * Continues from a whole text, with the unconfirmed typing on top.
   * Returns false where the typing had to be merged with other changes, which may have repeated or misplaced it.
   */
  restart(version: number, text: Text): boolean {
    const typing = sendableUpdates(this.view.state);
    let step = this.confirmed;
    let arrived = step.eq(text) ? 0 : -1;
    for (const [index, { changes }] of typing.entries()) {
      step = changes.apply(step);
      if (step.eq(text)) arrived = index + 1;
    }
    const before = this.confirmed;
    this.confirmed = text;
    this.version = version;
    if (arrived < 0) this.applyRemote(changesBetween(before, text));
    else this.confirmOwn(arrived);
    return arrived >= 0 || typing.length === 0;
  }

  private confirmOwn(count: number): void {
    const { state } = this.view;
    this.view.dispatch(receiveUpdates(state, sendableUpdates(state).slice(0, count)));
  }

  private applyRemote(changes: ChangeSet, by?: WireUpdate["by"]): void {
    const { state } = this.view;
    const received = receiveUpdates(state, [{ changes, clientID: `not ${getClientID(state)}` }]);
    // The first annotation of a kind wins, so these override collab's. Only an agent's edit is the person's to undo.
    const undoable = by?.kind === "agent" ? [Transaction.addToHistory.of(true), isolateHistory.of("full")] : [];
    const annotations = by ? [...undoable, editedBy.of(by.name)] : [];
    this.view.dispatch(state.update({ annotations, filter: false }, received));
  }
}
