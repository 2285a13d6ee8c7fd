import { button, element, messageOf } from "./ui/dom.ts";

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
      problem.textContent = messageOf(error);
      confirm.disabled = false;
    }
  };
  return form;
}
