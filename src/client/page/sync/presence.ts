import { type Extension, Transaction } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import type { PageContext } from "../context.ts";
import type { SharedText } from "./shared-text.ts";

const REPORT_MS = 60;
const PAUSE_MS = 1500;

/** Tells the daemon where the person is: which tab is in front, and where its caret is. */
export function createPresence(host: PageContext, shared: () => SharedText | undefined) {
  let scheduled = false;
  let typed = false;
  let typedAt = Number.NEGATIVE_INFINITY;

  function schedule(): void {
    if (!scheduled) setTimeout(reportCursor, REPORT_MS);
    scheduled = true;
  }

  function reportCursor(): void {
    scheduled = false;
    const text = shared();
    if (!text) return;
    const { anchor, head } = host.view.state.selection.main;
    const place = { anchor: text.toConfirmed(anchor), head: text.toConfirmed(head) };
    const sent = host.connection.send({ type: "cursor", document: text.id, version: text.version, ...place, typed });
    typed = false;
    // A place inside unconfirmed typing has no position at the daemon yet.
    if (sent && text.unconfirmed > 0) schedule();
  }

  function report(): void {
    if (document.hasFocus()) host.connection.send({ type: "front" });
    schedule();
  }

  /** Resolves once the person has stopped typing for a moment. */
  async function pause(): Promise<void> {
    const left = () => typedAt + PAUSE_MS - performance.now();
    while (left() > 0) await new Promise((resolve) => setTimeout(resolve, left()));
  }

  const extension: Extension = EditorView.updateListener.of((update) => {
    const edited = update.transactions.some((step) => step.docChanged && !step.annotation(Transaction.remote));
    if (edited) {
      typed = true;
      typedAt = performance.now();
    }
    if (edited || update.selectionSet) schedule();
  });

  addEventListener("focus", report);
  host.connection.onState(report);
  return { extension, report, pause };
}
