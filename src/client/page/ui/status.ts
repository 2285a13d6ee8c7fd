import type { Extension } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { editedBy } from "../editor/agent-marks.ts";
import type { Collaboration } from "../sync/collaboration.ts";
import type { PageConnection } from "../sync/connection.ts";
import { part } from "./dom.ts";

type State = [tone: "good" | "busy" | "bad", label: string, explanation?: string];

function saveState({ info, text, refusal }: Collaboration, connected: boolean): State {
  if (!info) return ["busy", connected ? "Opening…" : "No document"];
  if (refusal) return ["bad", "Not saved", `${refusal} Your text is still in this tab.`];
  if (text?.unconfirmed) return connected ? ["busy", "Saving…"] : ["bad", "Unsent typing"];
  if (info.save === "failed") return ["bad", "Not saved", info.problem ?? "The file could not be written."];
  if (info.save === "deleted")
    return ["bad", "File deleted", "The file is gone. Save this text to keep it in the vault."];
  if (info.readOnly) return ["good", "Read-only", info.problem ?? undefined];
  if (info.kind === "scratch") return ["good", "Kept as scratch"];
  return info.save === "saved" ? ["good", "Saved"] : ["busy", "Saving…"];
}

const CONNECTION: Record<PageConnection["state"], State> = {
  connected: ["good", "Connected"],
  reconnecting: [
    "busy",
    "Reconnecting…",
    "Hive is out of reach. Keep writing and keep this tab open: it all arrives when Hive is back.",
  ],
  closed: ["bad", "Disconnected"],
};

/** Writes only what differs, since this runs on every keystroke and screen readers announce each write. */
function write(id: string, text: string, tone?: string): void {
  const target = part(id);
  if (target.textContent !== text) target.textContent = text;
  if (tone && target.dataset.tone !== tone) target.dataset.tone = tone;
}

export function showStatus(collaboration: Collaboration, connection: PageConnection): void {
  const { info } = collaboration;
  const [saveTone, saveLabel, saveProblem] = saveState(collaboration, connection.state === "connected");
  const [tone, label, problem] = CONNECTION[connection.state];
  write("save-state", saveLabel, saveTone);
  write("connection-state", label, tone);
  write("notice", connection.problem || (problem ?? saveProblem ?? ""));
  write("title", info?.title ?? "Hive");
  write("path", info ? (info.path ?? "Scratch document") : "");
  const title = info ? `${info.title} · Hive` : "Hive";
  if (document.title !== title) document.title = title;
}

/** Shows the caret's place, and the last edit by somebody else as a button that scrolls to it. */
export function activity(view: EditorView): Extension {
  let edited = 0;
  part("activity").onclick = () =>
    view.dispatch({ effects: EditorView.scrollIntoView(Math.min(edited, view.state.doc.length), { y: "center" }) });
  return EditorView.updateListener.of(({ state, transactions }) => {
    for (const transaction of transactions) {
      edited = transaction.changes.mapPos(Math.min(edited, transaction.changes.length));
      const name = transaction.annotation(editedBy)?.name;
      if (name === undefined) continue;
      transaction.changes.iterChangedRanges((_fromA, _toA, from) => {
        edited = from;
      });
      write("activity", `${name} edited line ${transaction.newDoc.lineAt(edited).number}`);
    }
    const { head } = state.selection.main;
    const line = state.doc.lineAt(head);
    write("position", `Ln ${line.number}, Col ${head - line.from + 1}`);
  });
}
