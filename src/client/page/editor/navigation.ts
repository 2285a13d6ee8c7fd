/** Where the person is in a document, in whichever pane shows it. */
import { EditorView } from "@codemirror/view";
import { anchorLine } from "../preview/targets.ts";

export interface Place {
  line?: number;
  heading?: string;
  /** The caret. */
  offset?: number;
  /** The line at the top of the pane. */
  top?: number;
}

/** The panes can disagree by a blank line or two about what is at the top. */
const SAME_PLACE_LINES = 2;

interface Rendered {
  topLine(): number;
  /** Whether the person has touched the preview since the caret last moved. */
  leads(): boolean;
  showLine(line: number): void;
}

/** Puts the caret on a line, and the line at the top of the editor. */
export function goToLine(view: EditorView, line: number): void {
  const { from } = view.state.doc.line(Math.min(line, view.state.doc.lines));
  view.dispatch({ selection: { anchor: from }, effects: EditorView.scrollIntoView(from, { y: "start", yMargin: 8 }) });
  view.focus();
}

export class Places {
  /** The line at which reading began. */
  private readFrom = 1;

  constructor(
    private readonly view: EditorView,
    private readonly preview: Rendered,
  ) {}

  now(): { offset: number; top: number } {
    const { view } = this;
    const offset = view.state.selection.main.head;
    if (this.reading) return { offset, top: Math.max(1, Math.round(this.preview.topLine())) };
    const block = view.lineBlockAtHeight(view.scrollDOM.getBoundingClientRect().top - view.documentTop + 10);
    return { offset, top: view.state.doc.lineAt(block.from).number };
  }

  go({ line, heading, offset, top }: Place): void {
    const { view } = this;
    const { doc } = view.state;
    const startOf = (number: number) => doc.line(Math.max(1, Math.min(number, doc.lines))).from;
    const named = heading ? anchorLine(doc, heading) : undefined;
    const wanted = line || named;
    const anchor = wanted ? startOf(wanted) : Math.min(offset ?? view.state.selection.main.head, doc.length);
    const first = top ?? named;
    const effects = first
      ? EditorView.scrollIntoView(startOf(first), { y: "start", yMargin: first > 1 ? 8 : 100 })
      : EditorView.scrollIntoView(anchor, { y: "center" });
    view.dispatch({ selection: { anchor }, effects });
    this.readFrom = first ?? doc.lineAt(anchor).number;
    if (this.reading) this.preview.showLine(this.readFrom);
    this.focus();
  }

  /** Keys go to the text, or in Read they scroll it. */
  focus(): void {
    if (!this.reading) this.view.focus();
    else if (!document.querySelector("dialog[open]"))
      document.getElementById("preview")?.focus({ preventScroll: true });
  }

  /** Shows the same lines after a change of panes. A caret that reading has left behind comes along. */
  keepThrough(change: () => void): void {
    const wasReading = this.reading;
    const { offset, top } = this.now();
    // Near the end of a note the panes stop at different lines, so another top line does not prove any scrolling.
    const scrolled = this.preview.leads();
    change();
    if (wasReading === this.reading) {
      this.focus();
      return;
    }
    const { doc } = this.view.state;
    const leftBehind = wasReading && scrolled && Math.abs(top - this.readFrom) > SAME_PLACE_LINES;
    this.go({ top, offset: leftBehind ? doc.line(Math.min(top, doc.lines)).to : offset });
  }

  private get reading(): boolean {
    return document.documentElement.dataset.view === "preview";
  }
}
