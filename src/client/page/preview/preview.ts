/** The live preview beside the editor. */
import "./preview.css";
import type { Extension } from "@codemirror/state";
import type { PageContext } from "../context.ts";
import { toastFailure } from "../ui/dom.ts";
import { Attachments } from "./attachments.ts";
import { followLink, targetOf } from "./links.ts";
import { followText } from "./redraw.ts";
import { Sheet } from "./rendered-blocks.ts";
import { syncScrolling } from "./scroll-sync.ts";
import { TASK } from "./syntax.ts";

export function createPreview(element: HTMLElement, host: PageContext) {
  const attachments = new Attachments(host);
  const sheet = new Sheet(element, (block) => attachments.fill(block));
  const follower = followText(element, (text, replaced) => {
    if (replaced) attachments.forget();
    sheet.show(text, replaced);
    scrolling.align();
  });
  const scrolling = syncScrolling(element, sheet, host, follower.shown);

  function sourceLine(inner: Element) {
    // An edit that is not drawn yet may have moved the lines.
    follower.catchUp();
    const number = sheet.lineOf(inner);
    const { doc } = host.view.state;
    return number === undefined ? undefined : doc.line(Math.min(number, doc.lines));
  }

  function tick(checkbox: HTMLInputElement): boolean {
    const line = sourceLine(checkbox.closest("li") ?? checkbox);
    const before = line && TASK.exec(line.text)?.[1];
    if (!line || !before || host.view.state.readOnly) return false;
    const from = line.from + before.length;
    const boxes = () => [...element.querySelectorAll("input")];
    const index = boxes().indexOf(checkbox);
    host.view.dispatch({ changes: { from, to: from + 1, insert: checkbox.checked ? "x" : " " }, userEvent: "input" });
    follower.catchUp();
    boxes()[index]?.focus({ preventScroll: true });
    return true;
  }

  function moveCaret(clicked: Element): void {
    const line = getSelection()?.isCollapsed === false ? undefined : sourceLine(clicked);
    if (!line) return;
    host.view.dispatch({ selection: { anchor: line.from }, scrollIntoView: true, userEvent: "select.preview" });
    host.view.focus();
  }

  element.addEventListener("click", (event) => {
    const { target } = event;
    if (!(target instanceof Element)) return;
    const link = target.closest<HTMLElement>("a[data-target]");
    if (link) followLink(host, targetOf(link)).catch(toastFailure);
    else if (target instanceof HTMLInputElement) {
      if (!tick(target)) event.preventDefault();
    } else if (!target.closest("a, summary")) moveCaret(target);
  });
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.target instanceof HTMLElement) || !event.target.matches("a[data-target]"))
      return;
    event.preventDefault();
    event.target.click();
  });

  const extension: Extension = [follower.extension, scrolling.extension];
  const { topLine, showLine } = scrolling;
  return { extension, topLine, showLine, html: () => sheet.html(host.view.state.doc) };
}
