import { element, messageOf, part } from "./ui/dom.ts";

const TOAST_MS = 2500;
const TOAST_MS_PER_CHARACTER = 40;

export function toast(text: string): void {
  const shown = element("p", {}, text);
  part("toasts").append(shown);
  setTimeout(() => shown.remove(), TOAST_MS + text.length * TOAST_MS_PER_CHARACTER);
}

export function toastFailure(error: unknown): void {
  toast(messageOf(error));
}
