import type { Extension, Text } from "@codemirror/state";
import { ViewPlugin } from "@codemirror/view";

const QUIET_MS = 150;

export interface Follower {
  extension: Extension;
  shown(): boolean;
  /** Draws now what is still waiting. */
  catchUp(): void;
}

/** Keeps a pane in step with the text: it draws once typing pauses, and never while the pane is hidden. */
export function followText(pane: HTMLElement, draw: (text: Text, replaced: boolean) => void): Follower {
  let shown = false;
  let waiting: Text | undefined;
  let replaced = false;
  let timer: number | undefined;

  function catchUp(): void {
    clearTimeout(timer);
    if (!shown || !waiting) return;
    const [text, whole] = [waiting, replaced];
    waiting = undefined;
    replaced = false;
    draw(text, whole);
  }
  function schedule(text: Text, delay: number): void {
    waiting = text;
    clearTimeout(timer);
    if (shown) timer = setTimeout(catchUp, delay);
  }

  new ResizeObserver(([entry]) => {
    const was = shown;
    shown = (entry?.contentRect.width ?? 0) > 0;
    if (shown && !was) catchUp();
  }).observe(pane);

  const extension = ViewPlugin.define((view) => {
    replaced = true;
    schedule(view.state.doc, 0);
    return {
      update({ docChanged, state }) {
        if (docChanged) schedule(state.doc, QUIET_MS);
      },
    };
  });
  return { extension, shown: () => shown, catchUp };
}
