import type { DocumentInfo } from "../../../common/protocol/editor.ts";
import type { Store } from "./database.ts";

/** What a document is. Only a scratch document has a title of its own, and only it has no path. */
export interface Entry {
  id: string;
  kind: DocumentInfo["kind"];
  path: string | null;
  title: string | null;
}

const FORGET_AFTER_MS = 30 * 24 * 3600_000;
const ENTRIES = "SELECT id, kind, path, title FROM documents";
const UNSAVED =
  "(dirty OR EXISTS (SELECT 1 FROM updates WHERE document = id AND updates.version >= documents.version))";

/** The list of documents, loaded or not. */
export class Register {
  constructor(private readonly store: Store) {}

  put({ id, kind, path, title }: Entry): void {
    this.store.run(
      `INSERT INTO documents (id, kind, path, title, used) VALUES (@id, @kind, @path, @title, @used)
       ON CONFLICT DO UPDATE SET kind = @kind, path = @path, title = @title, used = @used`,
      { id, kind, path, title, used: Date.now() },
    );
  }

  byId(id: string): Entry | undefined {
    return this.store.rows<Entry>(`${ENTRIES} WHERE id = ?`, id)[0];
  }

  byPath(kind: Entry["kind"], path: string): Entry | undefined {
    return this.store.rows<Entry>(`${ENTRIES} WHERE kind = ? AND path = ? ORDER BY used DESC LIMIT 1`, kind, path)[0];
  }

  /** The most recently changed first. */
  scratches(): Entry[] {
    return this.store.rows(`${ENTRIES} WHERE kind = 'scratch' ORDER BY used DESC, rowid DESC`);
  }

  unsaved(): Entry[] {
    return this.store.rows(`${ENTRIES} WHERE kind != 'scratch' AND ${UNSAVED}`);
  }

  /** Which file the note was when it was last seen. Null if it was gone. */
  inode(id: string): string | null {
    return this.store.rows<{ inode: string | null }>("SELECT inode FROM documents WHERE id = ?", id)[0]?.inode ?? null;
  }

  setInode(id: string, inode: string | null): void {
    this.store.run("UPDATE documents SET inode = @inode WHERE id = @id AND inode IS NOT @inode", { id, inode });
  }

  delete(id: string): void {
    this.store.run("DELETE FROM documents WHERE id = ?", id);
  }

  /** Forgets files that were not edited for long, unless something of theirs is kept only here. */
  forgetOld(): void {
    this.store.run(
      `DELETE FROM documents WHERE kind != 'scratch' AND used < ? AND NOT ${UNSAVED}
       AND NOT EXISTS (SELECT 1 FROM snapshots WHERE document = documents.id)`,
      Date.now() - FORGET_AFTER_MS,
    );
  }
}
