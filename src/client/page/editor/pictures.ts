/** Puts a pasted or dropped picture into the vault, and embeds it. */
import type { Extension } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import type { PageContext } from "../context.ts";
import { toast, toastFailure } from "../ui/dom.ts";

function base64Of(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).replace(/^[^,]*,?/, ""));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

/** A browser calls every picture from the clipboard "image". It gets the name that Obsidian would give it. */
function nameOf({ name }: File): string {
  const now = new Date();
  const local = new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString();
  return name.replace(/^image(?=\.)/, `Pasted image ${local.replace(/\D/g, "").slice(0, 14)}`);
}

/** The text at `range` goes only once the pictures are in the vault, and only if it is still what was selected. */
async function embed(host: PageContext, files: File[], range: { from: number; to: number }): Promise<void> {
  const { view, connection } = host;
  const document = host.info()?.id ?? "";
  let { from, to } = range;
  const stop = host.onUpdate(({ changes }) => {
    if (host.info()?.id !== document) return;
    const touched = changes.touchesRange(from, to);
    from = changes.mapPos(from, -1);
    to = touched ? from : changes.mapPos(to);
  });
  const embeds: string[] = [];
  for (const file of files) {
    try {
      embeds.push(
        (await connection.request("attach", { document, name: nameOf(file), base64: await base64Of(file) })).embed,
      );
    } catch (error) {
      toastFailure(error);
    }
  }
  stop();
  if (embeds.length === 0) return;
  const insert = embeds.join("\n");
  if (host.info()?.id !== document) return toast(`The picture is in the vault. Embed it with ${insert}`);
  const changes = view.state.changes({ from, to, insert });
  const { head } = view.state.selection.main;
  const selection = from <= head && head <= to ? { anchor: from + insert.length } : undefined;
  view.dispatch({ changes, selection, userEvent: "input.paste" });
}

export function pastedPictures(host: PageContext): Extension {
  return EditorView.domEventHandlers({
    paste({ clipboardData }, { state }) {
      if (!clipboardData || state.readOnly) return false;
      const files = [...clipboardData.files];
      const hasText = clipboardData.getData("text/plain") !== "";
      // Office programs put a picture of the copied text beside the text itself.
      if (hasText && (files.length === 0 || clipboardData.types.includes("text/html"))) return false;
      if (files.length > 0) void embed(host, files, state.selection.main);
      // Anything else has no text to paste, and must not delete the selection.
      return !clipboardData.getData("text/uri-list") || files.length > 0;
    },
    drop(event, view) {
      const files = [...(event.dataTransfer?.files ?? [])];
      if (view.state.readOnly || !files.some(({ type }) => type.startsWith("image/"))) return false;
      const at = view.posAtCoords(event, false);
      view.dispatch({ selection: { anchor: at } });
      view.focus();
      void embed(host, files, { from: at, to: at });
      return true;
    },
  });
}
