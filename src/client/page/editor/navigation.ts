import { EditorView } from "@codemirror/view";
import { anchorLine } from "../preview/targets.ts";

export interface Place {
  line?: number;
  heading?: string;
  offset?: number;
}

export function goTo(view: EditorView, { line, heading, offset }: Place): void {
  const { doc } = view.state;
  const wanted = line || (heading && anchorLine(doc, heading));
  const at = wanted ? doc.line(Math.max(1, Math.min(wanted, doc.lines))).from : offset;
  if (at !== undefined) {
    const anchor = Math.min(at, doc.length);
    view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "center" }) });
  }
  view.focus();
}

/** Puts the caret on a line, and the line at the top of the editor. */
export function goToLine(view: EditorView, line: number): void {
  const { from } = view.state.doc.line(Math.min(line, view.state.doc.lines));
  view.dispatch({ selection: { anchor: from }, effects: EditorView.scrollIntoView(from, { y: "start", yMargin: 8 }) });
  view.focus();
}
