import { MergeView } from "@codemirror/merge";
import { EditorState, type Text } from "@codemirror/state";
import { reading } from "../editor/markdown-mode.ts";
import { element } from "./dom.ts";

/** Two texts side by side, with long unchanged stretches folded away. */
export class DiffView {
  readonly dom: HTMLElement;
  private readonly body = element("div", { className: "diff-body" });
  private merge: MergeView | undefined;

  constructor(
    private readonly left: string,
    private readonly right: string,
  ) {
    const labels = element("header", {}, element("span", {}, left), element("span", {}, right));
    this.dom = element("div", { className: "diff" }, labels, this.body);
  }

  show(left: Text | string, right: Text | string): void {
    const side = (doc: Text | string, label: string) => ({
      doc,
      extensions: [reading(label), EditorState.readOnly.of(true)],
    });
    const { scrollTop } = this.body;
    this.clear();
    this.merge = new MergeView({
      parent: this.body,
      a: side(left, this.left),
      b: side(right, this.right),
      collapseUnchanged: { margin: 3, minSize: 6 },
      diffConfig: { scanLimit: 5000, timeout: 500 },
    });
    this.body.scrollTop = scrollTop;
  }

  clear(): void {
    this.merge?.destroy();
    this.merge = undefined;
  }
}
