/** The live preview beside the editor. */
import "./preview.css";
import "./rich-content.css";
import type { Extension } from "@codemirror/state";
import type { PageContext } from "../context.ts";
import { toastFailure } from "../ui/dom.ts";
import { Attachments } from "./attachments.ts";
import { Embeds } from "./embeds.ts";
import { Folds } from "./folds.ts";
import { followLink, targetOf } from "./links.ts";
import { followText } from "./redraw.ts";
import { Sheet } from "./rendered-blocks.ts";
import { syncScrolling } from "./scroll-sync.ts";
import { renderSources } from "./sources.ts";
import { TASK } from "./syntax.ts";

export function createPreview(element: HTMLElement, host: PageContext) {
  const attachments = new Attachments(host);
  const folds = new Folds();
  const complete = (rendered: HTMLElement) => {
    attachments.fill(rendered);
    renderSources(rendered);
  };
  const embeds = new Embeds(host, element, folds, complete);
  const sheet = new Sheet(element, folds, (block) => {
    complete(block);
    embeds.fill(block);
  });
  const follower = followText(element, (text, replaced) => {
    if (replaced) attachments.forget();
    if (replaced) embeds.forget();
    sheet.show(text, replaced);
    embeds.followOwnText();
    scrolling.align();
  });
  const scrolling = syncScrolling(element, sheet, host, follower.shown);
  // Diagrams, embeds and images arrive late, and move what is below them.
  new ResizeObserver(scrolling.align).observe(sheet.article);

  function sourceLine(inner: Element) {
    // An edit that is not drawn yet may have moved the lines.
    follower.catchUp();
    const number = sheet.lineOf(inner);
    const { doc } = host.view.state;
    return number === undefined ? undefined : doc.line(Math.min(number, doc.lines));
  }

  function tick(checkbox: HTMLInputElement): boolean {
    const line = sourceLine(checkbox.closest("li") ?? checkbox);
    const [, before, mark = ""] = TASK.exec(line?.text ?? "") ?? [];
    if (!line || !before || host.view.state.readOnly) return false;
    const from = line.from + before.length;
    const boxes = () => [...element.querySelectorAll<HTMLElement>("input:enabled")];
    const index = boxes().indexOf(checkbox);
    host.view.dispatch({
      changes: { from, to: from + mark.length, insert: checkbox.checked ? "x" : " " },
      userEvent: "input",
    });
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

  /** From a footnote's number to its words, or back. Each embed numbers its own. */
  function followFootnote(link: HTMLElement): void {
    const { toFootnote, fromFootnote } = link.dataset;
    const embed = link.closest(".embed");
    if (!embed) sheet.drawFootnote(Number(toFootnote ?? fromFootnote));
    const selector = toFootnote ? `[data-footnote="${toFootnote}"]` : `[data-to-footnote="${fromFootnote}"]`;
    const other = [...element.querySelectorAll<HTMLElement>(selector)].find((each) => each.closest(".embed") === embed);
    other?.scrollIntoView({ block: "center" });
    other?.focus({ preventScroll: true });
  }

  element.addEventListener("click", (event) => {
    const { target } = event;
    if (!(target instanceof Element)) return;
    const link = target.closest<HTMLElement>("a[role=link]");
    if (link?.matches("[data-target]")) followLink(host, targetOf(link)).catch(toastFailure);
    else if (link) followFootnote(link);
    else if (target instanceof HTMLInputElement) {
      if (!tick(target)) event.preventDefault();
    } else if (!target.closest("a, summary, button, select")) moveCaret(target);
  });
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.target instanceof HTMLElement) || !event.target.matches("a[role=link]"))
      return;
    event.preventDefault();
    event.target.click();
  });

  const extension: Extension = [follower.extension, scrolling.extension];
  const { topLine, leads, showLine } = scrolling;
  return { extension, topLine, leads, showLine, html: () => sheet.html(host.view.state.doc) };
}
