/** Keeps the same line at the top of the editor and the preview. The pane that the person last touched leads. */
import type { Extension } from "@codemirror/state";
import { EditorView, ViewPlugin } from "@codemirror/view";
import type { PageContext } from "../context.ts";
import type { Landmark, Sheet } from "./rendered-blocks.ts";

const TOUCHES = ["wheel", "pointerdown", "touchstart", "keydown"];

function convert(sheet: Sheet, from: keyof Landmark, to: keyof Landmark, value: number): number {
  const marks = sheet.landmarks(from, value);
  const before = marks.findLast((mark) => mark[from] <= value) ?? marks[0];
  const after = marks.find((mark) => mark[from] > value) ?? before;
  if (!before || !after || before === after) return before?.[to] ?? 0;
  return before[to] + ((after[to] - before[to]) * (value - before[from])) / (after[from] - before[from]);
}

/** Where a scroller that is at one of its ends puts the other. */
function matchingEnd({ scrollTop, scrollHeight, clientHeight }: HTMLElement, other: HTMLElement): number | undefined {
  if (scrollTop <= 0) return 0;
  return scrollTop + clientHeight >= scrollHeight - 1 ? other.scrollHeight : undefined;
}

/** How much of the text lies above the editor's top edge, in pixels. */
function scrolledPast(view: EditorView): number {
  return view.scrollDOM.getBoundingClientRect().top - view.documentTop;
}

export function syncScrolling(
  pane: HTMLElement,
  sheet: Sheet,
  host: PageContext,
  shown: () => boolean,
): { extension: Extension; align(): void; topLine(): number; leads(): boolean; showLine(line: number): void } {
  let previewLeads = false;
  /** The caret has moved since the last alignment. A hidden editor has nothing else to go by. */
  let jumped = false;
  /** The line to show in place of the caret's, until the caret or the person moves on. */
  let pinned: number | undefined;

  function topOfCaret({ state }: EditorView): number {
    const number = pinned ?? state.doc.lineAt(state.selection.main.head).number;
    return number === 1 ? 0 : convert(sheet, "line", "top", number);
  }

  function topOfEditor(view: EditorView): number {
    const height = scrolledPast(view);
    // Both panes begin with a margin, through which they move alike.
    if (height < 0) return view.scrollDOM.scrollTop;
    const block = view.lineBlockAtHeight(height);
    const line = view.state.doc.lineAt(block.from).number + (height - block.top) / block.height;
    return matchingEnd(view.scrollDOM, pane) ?? convert(sheet, "line", "top", line);
  }

  function align(): void {
    const { view } = host;
    if (previewLeads || !shown()) return;
    const hidden = view.scrollDOM.clientHeight === 0;
    if (hidden && !jumped) return;
    jumped = false;
    // Drawing changes the heights that the first pass went by.
    for (let pass = 0; pass < 2; pass++) {
      pane.scrollTop = hidden ? topOfCaret(view) : topOfEditor(view);
      sheet.drawScreen();
    }
  }

  function alignEditor(): void {
    if (!previewLeads) return;
    const { view } = host;
    const { doc } = view.state;
    const line = Math.max(1, Math.min(doc.lines, convert(sheet, "top", "line", pane.scrollTop)));
    const block = view.lineBlockAt(doc.line(Math.floor(line)).from);
    const distance = block.top + block.height * (line % 1) - scrolledPast(view);
    view.scrollDOM.scrollTop = matchingEnd(pane, view.scrollDOM) ?? view.scrollDOM.scrollTop + distance;
  }

  const lead = (preview: boolean) => () => {
    previewLeads = preview;
  };
  pane.addEventListener("scroll", alignEditor, { passive: true });
  for (const type of TOUCHES) pane.addEventListener(type, lead(true), { passive: true });

  const listeners = ViewPlugin.define(({ scrollDOM }) => {
    const stop = new AbortController();
    const options = { passive: true, signal: stop.signal };
    previewLeads = false;
    scrollDOM.addEventListener("scroll", align, options);
    for (const type of TOUCHES) scrollDOM.addEventListener(type, lead(false), options);
    return { destroy: () => stop.abort() };
  });
  // A jump to a heading or a search result scrolls the editor without a touch.
  const jumps = EditorView.updateListener.of(({ transactions, docChanged }) => {
    if (!transactions.some((step) => step.selection && !step.isUserEvent("select.preview"))) return;
    previewLeads = false;
    pinned = undefined;
    jumped = !docChanged;
    if (jumped) requestAnimationFrame(() => sheet.text === host.view.state.doc && align());
  });
  return {
    extension: [listeners, jumps],
    align,
    topLine: () => (jumped && pinned) || (pane.scrollTop <= 0 ? 1 : convert(sheet, "top", "line", pane.scrollTop)),
    leads: () => previewLeads,
    showLine(line) {
      pinned = line;
    },
  };
}
