/** The note's headings, with the one that holds the caret marked. */
import "./finder.css";
import type { Extension } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import type { PageContext } from "../context.ts";
import { goToLine } from "../editor/navigation.ts";
import { layOut, type PreviewHeading } from "../preview/blocks.ts";
import { followText } from "../preview/redraw.ts";
import { element } from "../ui/dom.ts";

function plain(title: string): string {
  return title
    .slice(0, 300)
    .replace(/\[\[(?:[^\]|]*\|)?([^\]]*)\]\]|\[([^\]]*)\]\([^)]*\)/g, "$1$2")
    .replace(/\*+|`|==|~~/g, "");
}

export function createOutline(pane: HTMLElement, host: PageContext): { extension: Extension } {
  const list = element("div", { className: "outline-list" });
  pane.append(list);
  let headings: PreviewHeading[] = [];
  const buttons: HTMLButtonElement[] = [];
  let current: HTMLButtonElement | undefined;

  function markCurrent(): void {
    const { doc, selection } = host.view.state;
    const { number } = doc.lineAt(selection.main.head);
    const button = buttons[headings.findLastIndex(({ line }) => line <= number)] ?? buttons[0];
    if (button === current) return;
    current?.removeAttribute("aria-current");
    current?.setAttribute("tabindex", "-1");
    button?.setAttribute("aria-current", "true");
    button?.setAttribute("tabindex", "0");
    button?.scrollIntoView({ block: "nearest" });
    current = button;
  }

  function newButton({ text, level }: PreviewHeading): HTMLButtonElement {
    const title = plain(text) || "Untitled";
    const button = element("button", { textContent: title, title, tabIndex: -1 });
    button.dataset.level = String(level);
    return button;
  }

  const follower = followText(pane, (text) => {
    const next = layOut(text).headings;
    const same = (at: number) =>
      headings.at(at)?.text === next.at(at)?.text && headings.at(at)?.level === next.at(at)?.level;
    const most = Math.min(headings.length, next.length);
    let [head, tail] = [0, 0];
    while (head < most && same(head)) head++;
    while (head + tail < most && same(-1 - tail)) tail++;
    for (const button of buttons.splice(head, headings.length - head - tail)) button.remove();
    const after = buttons.splice(head);
    for (const heading of next.slice(head, next.length - tail)) {
      buttons.push(list.insertBefore(newButton(heading), after[0] ?? null));
    }
    for (const button of after) buttons.push(button);
    headings = next;
    markCurrent();
  });

  list.addEventListener("click", ({ target }) => {
    follower.catchUp();
    const heading = target instanceof HTMLButtonElement && headings[buttons.indexOf(target)];
    if (heading) goToLine(host.view, heading.line);
  });
  list.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || !(event.target instanceof HTMLButtonElement)) return;
    event.preventDefault();
    buttons[buttons.indexOf(event.target) + step]?.focus();
  });

  const caret = EditorView.updateListener.of(({ selectionSet, docChanged }) => {
    if (selectionSet && !docChanged && follower.shown()) markCurrent();
  });
  return { extension: [follower.extension, caret] };
}
