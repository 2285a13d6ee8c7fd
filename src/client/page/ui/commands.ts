/** Binds the page's buttons and keys to commands, and defines those that bring text in and out. */
import type { PageContext } from "../context.ts";
import { element, openForm, part, toast, toastFailure } from "./dom.ts";

/** Runs a command when its button in index.html is pressed, or the button's `data-key` with Ctrl or Cmd. */
export function bindCommands(commands: Record<string, () => unknown>): void {
  const mac = /Mac|iP/.test(navigator.platform);
  const menu = part("menu");
  const byKey = new Map<string, () => void>();

  for (const control of document.querySelectorAll<HTMLElement>("[data-command]")) {
    const { command = "", key } = control.dataset;
    const run = async () => {
      menu.hidePopover();
      try {
        await commands[command]?.();
      } catch (error) {
        toastFailure(error);
      }
    };
    control.onclick = run;
    const shortcut = key && `${mac ? "⌘" : "Ctrl+"}${key}`;
    if (key) byKey.set(key.toLowerCase(), run);
    if (menu.contains(control)) control.dataset.shortcut = shortcut ?? "";
    else if (shortcut) control.title += ` (${shortcut})`;
  }

  // In the capture phase, ahead of the editor's own keys.
  addEventListener(
    "keydown",
    (event) => {
      if (!(mac ? event.metaKey : event.ctrlKey) || event.altKey || event.isComposing) return;
      // On a layout of another script, the key's position stands for its letter.
      const name = /^[ -~]+$/.test(event.key) ? event.key : event.code.replace("Key", "");
      const run = byKey.get(`${event.shiftKey ? "shift+" : ""}${name.toLowerCase()}`);
      if (!run) return;
      event.preventDefault();
      event.stopPropagation();
      if (!document.querySelector("dialog[open]")) run();
    },
    true,
  );

  menu.onkeydown = (event) => {
    if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
    event.preventDefault();
    const items = [...menu.querySelectorAll("button")];
    const at = items.findIndex((item) => item.matches(":focus"));
    items.at((at + (event.key === "ArrowDown" ? 1 : -1)) % items.length)?.focus();
  };
}

const withExtension = (name: string) => (/\.(md|markdown|txt|text)$/i.test(name) ? name : `${name}.md`);

function askForPath(title: string, action: string, value: string, use: (path: string) => Promise<void>): void {
  const path = element("input", { value, autofocus: true, required: true, placeholder: "folder/name.md" });
  openForm(title, action, [element("label", {}, "Path in the vault", path)], () =>
    use(withExtension(path.value.trim())),
  );
  path.setSelectionRange(value.lastIndexOf("/") + 1, value.lastIndexOf("."));
}

/**
 * The commands that bring text into and out of the editor. `confirmed` resolves once the daemon has all typing, and
 * rejects if it cannot.
 */
export function fileCommands(host: PageContext, html: () => string, confirmed: () => Promise<void>) {
  const { connection, view } = host;

  async function saveTo(document: string, path?: string): Promise<void> {
    await confirmed();
    const saved = await connection.request("save", { document, path });
    toast(saved.problem ?? `Saved ${saved.path}`);
  }

  async function openFile(file: File): Promise<void> {
    const bytes = await file.arrayBuffer();
    let text: string;
    try {
      text = new TextDecoder("utf-8", { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");
    } catch {
      throw new Error(`${file.name} is not UTF-8 text. Convert it, and open it again.`);
    }
    host.show(await connection.request("newScratch", { title: file.name, text }));
  }

  return {
    newNote() {
      const folder = host.info()?.kind === "vault" ? host.info()?.path?.replace(/[^/]*$/, "") : "";
      askForPath("New note", "Create", `${folder}Untitled.md`, async (path) =>
        host.show(await connection.request("openNote", { path, create: true })),
      );
    },

    async newScratch() {
      host.show(await connection.request("newScratch", {}));
    },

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
        const suggested = (info.kind === "vault" && info.path) || withExtension(info.title);
        askForPath("Save into the vault", "Save", suggested, (path) => saveTo(info.id, path));
      } else await saveTo(info.id);
    },

    download() {
      const href = URL.createObjectURL(new Blob([view.state.doc.toString()], { type: "text/markdown" }));
      element("a", { href, download: withExtension(host.info()?.title ?? "Untitled") }).click();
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
