import { isolateHistory } from "@codemirror/commands";
import { errorMessage } from "../../../common/errors.ts";
import type { SnapshotInfo } from "../../../common/protocol/editor.ts";
import { counted } from "../../../common/wording.ts";
import type { PageContext } from "../context.ts";
import { changesBetween } from "../sync/shared-text.ts";
import { DiffView } from "./diff-view.ts";
import { button, element, openDialog, openForm, toast } from "./dom.ts";

const REFRESH_MS = 150;

/** The snapshots of the open document, each beside the present text. */
export function openHistory(host: PageContext): void {
  const { connection, view } = host;
  const info = host.info();
  if (!info) return;
  const document = info.id;
  let chosen: { snapshot: SnapshotInfo; text: string } | undefined;

  const problem = element("p", { className: "problem", role: "alert" });
  const attempt = (action: () => Promise<unknown>) => () => {
    problem.textContent = "";
    action().catch((error) => {
      problem.textContent = errorMessage(error);
    });
  };
  const diff = new DiffView("Snapshot", "Now");
  const list = element("nav", { ariaLabel: "Snapshots" });
  const label = element("input", { placeholder: "Name this version", ariaLabel: "Snapshot name" });
  const taking = element("form", {}, label, element("button", { disabled: info.readOnly }, "Take snapshot"));
  const remove = button("Delete", confirmDeletion, "danger");
  const restoring = button("Restore", attempt(restore), "primary");

  function mark(choice: typeof chosen): void {
    chosen = choice;
    remove.disabled = !choice || view.state.readOnly;
    restoring.disabled = !choice || view.state.readOnly;
    if (choice) diff.show(choice.text, view.state.doc);
    else diff.clear();
  }

  async function choose(snapshot: SnapshotInfo, row: Element): Promise<void> {
    for (const other of list.children) other.ariaCurrent = String(other === row);
    mark(undefined);
    const { text } = await connection.request("readSnapshot", { document, id: snapshot.id });
    if (row.ariaCurrent === "true" && dialog.open) mark({ snapshot, text });
  }

  function rowOf(snapshot: SnapshotInfo): HTMLButtonElement {
    const time = new Date(snapshot.timestamp).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const facts = `${time} · ${counted(snapshot.lines, "line")}`;
    const row: HTMLButtonElement = button(
      snapshot.label,
      attempt(() => choose(snapshot, row)),
    );
    row.append(element("small", {}, snapshot.automatic ? `${facts} · automatic` : facts));
    return row;
  }

  async function load(): Promise<void> {
    mark(undefined);
    const rows = (await connection.request("listSnapshots", { document })).toReversed().map(rowOf);
    list.replaceChildren(...rows);
    if (rows[0]) rows[0].click();
    else list.append(element("p", { className: "hint" }, "No snapshots yet."));
  }

  function confirmDeletion(): void {
    if (!chosen) return;
    const { id, label } = chosen.snapshot;
    openForm("Delete this snapshot?", "Delete", [element("p", {}, `“${label}” cannot be brought back.`)], async () => {
      await connection.request("deleteSnapshot", { document, id });
      await load();
    });
  }

  async function restore(): Promise<void> {
    if (!chosen) return;
    const { snapshot, text } = chosen;
    restoring.disabled = true;
    try {
      await host.confirmed();
      await connection.request("takeSnapshot", { document, label: `Before restoring “${snapshot.label}”` });
    } finally {
      restoring.disabled = false;
    }
    if (host.info()?.id !== document || view.state.readOnly) throw new Error("That document is not open for editing.");
    const changes = changesBetween(view.state.doc, view.state.toText(text));
    view.dispatch({ changes, annotations: isolateHistory.of("full") });
    dialog.close();
    view.focus();
    toast(`Restored “${snapshot.label}”. Undo takes it back.`);
  }

  const take = attempt(async () => {
    await connection.request("takeSnapshot", { document, label: label.value.trim() || "Snapshot" });
    label.value = "";
    await load();
  });
  taking.onsubmit = (event) => {
    event.preventDefault();
    take();
  };
  const close = button("Close", () => dialog.close());
  const dialog = openDialog(
    `History of ${info.title}`,
    "wide history",
    element(
      "div",
      { className: "history-body" },
      element("div", { className: "history-list" }, taking, list),
      diff.dom,
    ),
    problem,
    element("footer", {}, remove, close, restoring),
  );
  let timer: number | undefined;
  const stop = host.onUpdate(({ docChanged }) => {
    if (!docChanged) return;
    clearTimeout(timer);
    timer = setTimeout(() => chosen && diff.show(chosen.text, view.state.doc), REFRESH_MS);
  });
  dialog.addEventListener("close", () => {
    stop();
    clearTimeout(timer);
    diff.clear();
  });
  attempt(load)();
}
