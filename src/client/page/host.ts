import type { EditorView } from "@codemirror/view";
import type { DocumentInfo } from "../../common/protocol/editor.ts";
import type { Place } from "./editor/navigation.ts";
import type { Connection } from "./sync/connection.ts";

/** What the page lends to its panes. */
export interface Host {
  readonly view: EditorView;
  readonly connection: Connection;
  info(): DocumentInfo | undefined;
  show(document: DocumentInfo, place?: Place): void;
}
