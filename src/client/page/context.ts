import type { EditorView, ViewUpdate } from "@codemirror/view";
import type { DocumentInfo } from "../../common/protocol/editor.ts";
import type { Place } from "./editor/navigation.ts";
import type { PageConnection } from "./sync/connection.ts";

/** What the page lends to its panes. */
export interface PageContext {
  readonly view: EditorView;
  readonly connection: PageConnection;
  info(): DocumentInfo | undefined;
  /**
   * Goes to a document, as a step that Back returns from. What is typed from this call on goes into that document, so
   * pass the request for it without waiting. Rejects if that request does.
   */
  show(document: DocumentInfo | Promise<DocumentInfo>, place?: Place): Promise<void>;
  /** Resolves once the daemon has all typing, and rejects if it cannot. */
  confirmed(): Promise<void>;
  /** Returns the way to stop listening. */
  onUpdate(listener: (update: ViewUpdate) => void): () => void;
}
