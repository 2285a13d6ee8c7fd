/** Binds the page's buttons and keys to commands. */
import { redo, undo } from "@codemirror/commands";
import type { EditorView } from "@codemirror/view";
import { part, toastFailure } from "./dom.ts";

const MAC = /Mac|iP/.test(navigator.platform);

/** On a layout of another script, the key's position stands for its letter. */
function letterOf({ key, code }: KeyboardEvent): string {
  return (/^[ -~]+$/.test(key) ? key : code.replace("Key", "")).toLowerCase();
}

/** Runs a command when its button in index.html is pressed, or the button's `data-key` with Ctrl or Cmd. */
export function bindCommands(commands: Record<string, () => unknown>): void {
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
    const shortcut = key && `${MAC ? "⌘" : "Ctrl+"}${key}`;
    if (key) byKey.set(key.toLowerCase(), run);
    if (menu.contains(control)) control.dataset.shortcut = shortcut ?? "";
    else if (shortcut) control.title += ` (${shortcut})`;
  }

  // In the capture phase, ahead of the editor's own keys.
  addEventListener(
    "keydown",
    (event) => {
      if (!(MAC ? event.metaKey : event.ctrlKey) || event.altKey || event.isComposing) return;
      const run = byKey.get(`${event.shiftKey ? "shift+" : ""}${letterOf(event)}`);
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
    const items = [...menu.querySelectorAll<HTMLElement>("button, a")];
    const at = items.findIndex((item) => item.matches(":focus"));
    items.at((at + (event.key === "ArrowDown" ? 1 : -1)) % items.length)?.focus();
  };
}

/** Undo also works from the find bar and the preview, which change the text while they hold the focus. */
export function bindUndo(view: EditorView): void {
  addEventListener("keydown", (event) => {
    const { target } = event;
    const elsewhere = target instanceof Element && !target.closest("dialog, textarea, .cm-content");
    if (!elsewhere || event.defaultPrevented || !(MAC ? event.metaKey : event.ctrlKey) || event.altKey) return;
    const command = { z: event.shiftKey ? redo : undo, y: redo }[letterOf(event)];
    if (command?.(view)) event.preventDefault();
  });
}
