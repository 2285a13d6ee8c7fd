/** The rendered note. A block is an empty box of about the right height until it comes near the screen. */
import type { Text } from "@codemirror/state";
import { layOut, type PreviewBlock } from "./blocks.ts";
import type { Folds } from "./folds.ts";
import type { Footnote } from "./footnotes.ts";
import { Markdown } from "./markdown.ts";
import { forClipboard, toFragment } from "./sanitize.ts";

interface Box {
  block: PreviewBlock;
  element: HTMLElement;
  drawn: boolean;
}

/** A line of the source, and its vertical position in the preview. */
export interface Landmark {
  line: number;
  top: number;
}

function same(a: PreviewBlock | undefined, b: PreviewBlock | undefined): boolean {
  return a?.source === b?.source && a?.lead === b?.lead && a?.kind === b?.kind;
}

export class Sheet {
  /** The text that the preview shows, which trails the editor during typing. */
  text: Text | undefined;
  private readonly scroller: HTMLElement;
  readonly article = Object.assign(document.createElement("article"), { className: "prose" });
  private readonly markdown = new Markdown();
  private readonly nearby: IntersectionObserver;
  private readonly folds: Folds;
  private readonly onDrawn: (element: HTMLElement) => void;
  private readonly byElement = new WeakMap<Element, Box>();
  private boxes: Box[] = [];
  /** All that one block's look can depend on in the others. */
  private definitions = "";
  private footnotes: Footnote[] = [];

  constructor(scroller: HTMLElement, folds: Folds, onDrawn: (element: HTMLElement) => void) {
    this.scroller = scroller;
    this.folds = folds;
    this.onDrawn = onDrawn;
    scroller.append(this.article);
    this.nearby = new IntersectionObserver(
      (entries) => {
        for (const { target, isIntersecting } of entries) {
          const box = this.byElement.get(target);
          if (box && isIntersecting) this.draw(box);
        }
      },
      { root: scroller, rootMargin: "100% 0px" },
    );
  }

  /** Keeps the element of each block whose text is as it was, unless `afresh`. */
  show(text: Text, afresh: boolean): void {
    const layout = layOut(text);
    const { blocks, footnotes } = layout;
    const definitions = [layout.definitions, ...footnotes.map(({ key }) => key)].join("\n");
    const reusable = afresh || definitions !== this.definitions ? [] : this.boxes;
    if (definitions !== this.definitions) this.markdown.define(layout);
    this.definitions = definitions;
    this.footnotes = footnotes;

    const most = Math.min(reusable.length, blocks.length);
    let head = 0;
    while (head < most && same(reusable[head]?.block, blocks[head])) head++;
    let tail = 0;
    while (head + tail < most && same(reusable.at(-1 - tail)?.block, blocks.at(-1 - tail))) tail++;
    const between = new Map(reusable.slice(head, reusable.length - tail).map((box) => [box.block.source, box]));
    const boxes = blocks.map((block, at) => {
      let old = between.get(block.source);
      if (at < head) old = reusable[at];
      else if (at >= blocks.length - tail) old = reusable.at(at - blocks.length);
      else between.delete(block.source);
      return old && same(old.block, block) ? Object.assign(old, { block }) : this.newBox(block);
    });

    const kept = new Set(boxes);
    const leaving = this.boxes.filter((box) => !kept.has(box)).map(({ element }) => element);
    this.folds.remember(afresh ? [] : leaving);
    for (const element of leaving) {
      this.nearby.unobserve(element);
      element.remove();
    }
    let next = this.article.firstElementChild;
    for (const { element } of boxes) {
      if (element === next) next = next.nextElementSibling;
      else this.article.insertBefore(element, next);
    }
    this.boxes = boxes;
    this.text = text;
    this.drawScreen();
  }

  /** The whole note, for the clipboard. */
  html(text: Text): string {
    return forClipboard(new Markdown().renderAll(layOut(text)));
  }

  /** Draws the blocks that hold a footnote and its first use, however far from the screen they are. */
  drawFootnote(number: number): void {
    const listing = this.boxes.find(({ block }) => block.footnotes?.some((footnote) => footnote.number === number));
    const using = this.boxes[this.indexAt("line", this.footnotes[number - 1]?.usedAt ?? 1)];
    for (const box of [listing, using]) if (box) this.draw(box);
  }

  /** The source line of an element, or undefined once it has been removed from the preview. */
  lineOf(element: Element): number | undefined {
    const holder = element.closest(".block");
    const box = holder?.isConnected ? this.byElement.get(holder) : undefined;
    const listed = box?.block.footnotes && element.closest<HTMLElement>(".block > ol > [data-footnote]");
    if (listed) return this.footnotes[Number(listed.dataset.footnote) - 1]?.line;
    return box && box.block.line + Number(element.closest<HTMLElement>("[data-line]")?.dataset.line ?? 0);
  }

  /** The landmarks of the block that holds a line or a height, in order, from its start to its end. */
  landmarks(by: keyof Landmark, value: number): Landmark[] {
    const index = this.indexAt(by, value);
    const box = this.boxes[index];
    if (!box) return [];
    this.draw(box);
    const { block, element } = box;
    const marks = [{ line: block.line, top: this.topOf(element) }];
    for (const inner of element.querySelectorAll<HTMLElement>("[data-line]")) {
      const mark = { line: block.line + Number(inner.dataset.line), top: this.topOf(inner) };
      const last = marks.at(-1);
      if (last && mark.line > last.line && mark.top > last.top) marks.push(mark);
    }
    const next = this.boxes[index + 1]?.element;
    const end = next ? this.topOf(next) : this.topOf(element) + element.offsetHeight;
    return [...marks, { line: block.line + block.lines, top: end }];
  }

  /** Draws what is on the screen at once. The observer would leave it empty for a frame. */
  drawScreen(): void {
    const { scrollTop, clientHeight } = this.scroller;
    for (const box of this.boxes.slice(this.indexAt("top", scrollTop))) {
      if (this.topOf(box.element) > scrollTop + clientHeight) break;
      this.draw(box);
    }
  }

  private indexAt(by: keyof Landmark, value: number): number {
    let [low, high] = [0, this.boxes.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      const box = this.boxes[middle];
      if (box && (by === "line" ? box.block.line : this.topOf(box.element)) <= value) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  private topOf(element: Element): number {
    return element.getBoundingClientRect().top - this.scroller.getBoundingClientRect().top + this.scroller.scrollTop;
  }

  private newBox(block: PreviewBlock): Box {
    const element = Object.assign(document.createElement("div"), { className: "block" });
    element.style.height = `${Math.ceil(block.lines * 1.1 + block.source.length / 50)}em`;
    const box = { block, element, drawn: false };
    this.byElement.set(element, box);
    this.nearby.observe(element);
    return box;
  }

  private draw(box: Box): void {
    if (box.drawn) return;
    box.drawn = true;
    const { element, block } = box;
    this.nearby.unobserve(element);
    element.append(toFragment(this.markdown.render(block)));
    this.folds.restore(element);
    element.style.height = "";
    this.onDrawn(element);
  }
}
