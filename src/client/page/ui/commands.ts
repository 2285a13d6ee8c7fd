import { toastFailure } from "../toast.ts";
import { part } from "./dom.ts";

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
