/** Builds the page's elements, dialogs and toasts. */
import { errorMessage } from "../../../common/errors.ts";

/** Strings become text nodes, so nothing that a note or an agent says is read as HTML. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function button(label: string, onclick: () => void, className = ""): HTMLButtonElement {
  return element("button", { type: "button", className, onclick }, label);
}

/** An element of index.html. */
export function part(id: string): HTMLElement {
  const found = document.getElementById(id);
  if (!found) throw new Error(`The page has no #${id}.`);
  return found;
}

/**
 * Shows a modal dialog, which leaves the page when it closes. Without an `autofocus` field the title takes the focus,
 * so that a key meant for the note cannot press a button.
 */
export function openDialog(title: string, className: string, ...content: Node[]): HTMLDialogElement {
  const heading = element("h2", { tabIndex: -1 }, title);
  const dialog = element("dialog", { className: `sheet ${className}`, ariaLabel: title }, heading, ...content);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  (dialog.querySelector<HTMLElement>("[autofocus]") ?? heading).focus();
  return dialog;
}

/** A form that stays open, with what was typed, until `submit` succeeds. */
export function openForm(title: string, action: string, fields: Node[], submit: () => unknown): HTMLFormElement {
  const problem = element("p", { className: "problem", role: "alert" });
  const confirm = element("button", { className: "primary" }, action);
  const cancel = button("Cancel", () => dialog.close());
  const form = element("form", {}, ...fields, problem, element("footer", {}, cancel, confirm));
  const dialog = openDialog(title, "form", form);
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (confirm.disabled) return;
    confirm.disabled = true;
    try {
      await submit();
      dialog.close();
    } catch (error) {
      problem.textContent = errorMessage(error);
      confirm.disabled = false;
    }
  };
  return form;
}

/** A question above the text. It leaves the focus alone, so the person can finish a sentence. */
export function card(text: string, ...content: Node[]): HTMLElement {
  const shown = element("div", { className: "card", role: "alert" }, element("p", {}, text), ...content);
  part("cards").append(shown);
  return shown;
}

const TOAST_MS = 2500;
const TOAST_MS_PER_CHARACTER = 40;

export function toast(text: string): void {
  const shown = element("p", {}, text);
  part("toasts").append(shown);
  setTimeout(() => shown.remove(), TOAST_MS + text.length * TOAST_MS_PER_CHARACTER);
}

export function toastFailure(error: unknown): void {
  toast(errorMessage(error));
}
