/** The commands that create, save, rename and delete documents, and that bring text into and out of the editor. */
import { errorMessage } from "../../../common/errors.ts";
import { counted } from "../../../common/wording.ts";
import type { PageContext } from "../context.ts";
import { element, openForm, toast, toastFailure } from "./dom.ts";

const withExtension = (name: string) => (/\.(md|markdown|txt|text)$/i.test(name) ? name : `${name}.md`);

function askForPath(title: string, action: string, value: string, use: (path: string) => unknown) {
  const path = element("input", { value, autofocus: true, required: true, placeholder: "folder/name.md" });
  const form = openForm(title, action, [element("label", {}, "Path in the vault", path)], () =>
    use(withExtension(path.value.trim())),
  );
  path.setSelectionRange(value.lastIndexOf("/") + 1, value.lastIndexOf("."));
  return form;
}

/** `chooseNote` lets the person pick the next note. */
export function fileCommands(host: PageContext, html: () => string, chooseNote: () => void) {
  const { connection, view } = host;

  async function saveTo(document: string, path?: string): Promise<void> {
    await host.confirmed();
    const saved = await connection.request("save", { document, path });
    toast(saved.problem ?? `Saved ${saved.path}`);
  }

  async function openFile(file: File): Promise<void> {
    const bytes = await file.arrayBuffer();
    let text: string;
    try {
      text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
    } catch {
      throw new Error(`${file.name} is not UTF-8 text. Convert it, and open it again.`);
    }
    await host.show(connection.request("newScratch", { title: file.name, text }));
  }

  /** The form closes at once, so that the next keys go to the note. It comes back if the note cannot be made. */
  function askForNewNote(suggested: string, problem = ""): void {
    const form = askForPath("New note", "Create", suggested, (path) => {
      form.closest("dialog")?.close();
      host
        .show(connection.request("openNote", { path, create: true }))
        .catch((error) => askForNewNote(path, errorMessage(error)));
    });
    form.querySelector(".problem")?.append(problem);
  }

  function vaultNote(): { id: string; path: string } {
    const info = host.info();
    if (info?.kind !== "vault" || !info.path || info.save === "deleted")
      throw new Error("This document is no note of the vault.");
    if (info.readOnly) throw new Error("This note is read-only.");
    return { id: info.id, path: info.path };
  }

  /** Only the daemon knows the file's line endings. Without it, the text as it is shown is still worth having. */
  async function fileContent(document: string): Promise<BlobPart> {
    try {
      await host.confirmed();
      const { base64 } = await connection.request("download", { document });
      return Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
    } catch {
      return view.state.doc.toString();
    }
  }

  return {
    newNote() {
      const folder = host.info()?.kind === "vault" ? host.info()?.path?.replace(/[^/]*$/, "") : "";
      askForNewNote(`${folder}Untitled.md`);
    },

    newScratch: () => host.show(connection.request("newScratch", {})),

    openFile() {
      const picker = element("input", { type: "file", accept: ".md,.markdown,.txt,.text" });
      picker.onchange = () => {
        const file = picker.files?.[0];
        if (file) openFile(file).catch(toastFailure);
      };
      picker.click();
    },

    async save() {
      const info = host.info();
      if (!info) return;
      if (info.readOnly) toast("This document is read-only. Download or copy it from the menu.");
      else if (info.kind === "scratch" || info.save === "deleted") {
        const suggested =
          (info.kind === "vault" && info.path) || withExtension(info.title.replace(/[\\/:#^[\]|*?"<>]/g, ""));
        askForPath("Save into the vault", "Save", suggested, (path) => saveTo(info.id, path));
      } else await saveTo(info.id);
    },

    rename() {
      const { id, path: before } = vaultNote();
      askForPath("Rename or move", "Rename", before, async (path) => {
        if (path === before) return;
        await host.confirmed();
        toast(
          `Renamed to ${(await connection.request("renameNote", { document: id, path })).path}. Links to it follow.`,
        );
      });
    },

    async delete() {
      const { id, path } = vaultNote();
      const { total } = await connection.request("backlinks", { document: id });
      const links = total > 0 ? ` This breaks ${counted(total, "link")} to it.` : "";
      const warning = element("p", {}, `${path} leaves the vault.${links} \`hive undo\` brings it back.`);
      const form = openForm("Delete this note?", "Delete", [warning], async () => {
        await host.confirmed();
        await connection.request("deleteNote", { document: id });
        form.closest("dialog")?.close();
        chooseNote();
      });
    },

    async download() {
      const info = host.info();
      if (!info) return;
      const href = URL.createObjectURL(new Blob([await fileContent(info.id)], { type: "text/markdown" }));
      element("a", { href, download: withExtension(info.title) }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    },

    async copyMarkdown() {
      await navigator.clipboard.writeText(view.state.doc.toString());
      toast("Copied as Markdown");
    },

    async copyRichText() {
      const rich = new Blob([html()], { type: "text/html" });
      const plain = new Blob([view.state.doc.toString()], { type: "text/plain" });
      await navigator.clipboard.write([new ClipboardItem({ "text/html": rich, "text/plain": plain })]);
      toast("Copied as rich text");
    },
  };
}
