/** Takes the keys that are typed between choosing a document and its arrival, which belong to neither the old text nor a dialog. */
import type { EditorView } from "@codemirror/view";
import { button, card, element } from "../ui/dom.ts";

export class TypeAhead {
  private readonly field = element("textarea", {
    id: "type-ahead",
    ariaLabel: "Text for the note that is opening",
    hidden: true,
  });

  constructor(private readonly view: EditorView) {
    document.body.append(this.field);
    this.field.oninput = () => this.field.classList.add("used");
  }

  hold(): void {
    this.field.hidden = false;
    this.field.focus();
  }

  /** Types the keys into the view if the document has `arrived` and takes them. Otherwise they are offered back. */
  release(arrived: boolean): void {
    const { field, view } = this;
    const typed = field.value;
    Object.assign(field, { value: "", hidden: true, className: "" });
    if (typed === "") return;
    const insert = () =>
      view.dispatch(view.state.replaceSelection(typed), { scrollIntoView: true, userEvent: "input.type" });
    if (arrived && !view.state.readOnly && view.dom.offsetParent) {
      insert();
      return;
    }
    const keep = button("Insert at the caret", () => {
      if (view.state.readOnly) return;
      insert();
      offer.remove();
      view.focus();
    });
    const choices = element(
      "footer",
      {},
      button("Discard", () => offer.remove()),
      keep,
    );
    const offer = card("No note was open for writing when you typed this.", element("blockquote", {}, typed), choices);
  }
}
