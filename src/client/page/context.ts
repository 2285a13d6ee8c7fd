import type { EditorView } from "@codemirror/view";
import type { DocumentInfo } from "../../common/protocol/editor.ts";
import type { Place } from "./editor/navigation.ts";
import type { PageConnection } from "./sync/connection.ts";

/** What the page lends to its panes. */
export interface PageContext {
  readonly view: EditorView;
  readonly connection: PageConnection;
  info(): DocumentInfo | undefined;
  show(document: DocumentInfo, place?: Place): void;
}
