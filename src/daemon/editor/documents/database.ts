import { join } from "node:path";
import type { Logger } from "pino";
import type { DocumentInfo } from "../../../common/protocol/editor.ts";
import { DAY_MS } from "../../../common/time.ts";
import { StateDatabase } from "../../storage/state-database.ts";
import { explainIoError } from "../../vault/io-errors.ts";

const MIGRATIONS = [
  `CREATE TABLE documents (
     id TEXT PRIMARY KEY, kind TEXT NOT NULL, path TEXT, title TEXT, used INTEGER NOT NULL,
     version INTEGER NOT NULL DEFAULT 0, dirty INTEGER NOT NULL DEFAULT 0, saving TEXT);
   CREATE INDEX documents_by_path ON documents (path);
   CREATE TABLE checkpoints (
     document TEXT PRIMARY KEY REFERENCES documents ON DELETE CASCADE, state TEXT NOT NULL, saved TEXT NOT NULL);
   CREATE TABLE updates (
     document TEXT NOT NULL REFERENCES documents ON DELETE CASCADE, version INTEGER NOT NULL, body TEXT NOT NULL,
     PRIMARY KEY (document, version));
   CREATE TABLE snapshots (
     id TEXT PRIMARY KEY, document TEXT NOT NULL REFERENCES documents ON DELETE CASCADE, label TEXT NOT NULL,
     timestamp TEXT NOT NULL, lines INTEGER NOT NULL, automatic INTEGER NOT NULL, text TEXT NOT NULL);
   CREATE INDEX snapshots_by_document ON snapshots (document);
   CREATE TABLE receipts (key TEXT PRIMARY KEY, made INTEGER NOT NULL, result TEXT NOT NULL);
   CREATE INDEX receipts_by_age ON receipts (made);`,
  "ALTER TABLE documents ADD COLUMN inode TEXT",
  `ALTER TABLE documents ADD COLUMN gone INTEGER NOT NULL DEFAULT 0;
   ALTER TABLE documents ADD COLUMN bom INTEGER NOT NULL DEFAULT 0;
   ALTER TABLE documents ADD COLUMN suggestionsOnly INTEGER NOT NULL DEFAULT 0;
   ALTER TABLE documents ADD COLUMN suggestions INTEGER NOT NULL DEFAULT 0;
   ALTER TABLE documents ADD COLUMN opened INTEGER;
   CREATE TABLE outcomes (
     id TEXT PRIMARY KEY, document TEXT NOT NULL REFERENCES documents ON DELETE CASCADE, agent TEXT NOT NULL,
     author TEXT NOT NULL, accepted INTEGER NOT NULL, old TEXT NOT NULL, new TEXT NOT NULL, at INTEGER NOT NULL);`,
];

/** The editor's database. It is not made until a document is opened. A write that has returned is on disk. */
export class EditorDatabase extends StateDatabase {
  constructor(stateDir: string, log: Logger) {
    super({
      file: join(stateDir, "editor.db"),
      migrations: MIGRATIONS,
      synchronous: "FULL",
      onDamage: (keptAs) => log.error({ keptAs }, "the editor's database is damaged and was set aside"),
      createOn: "first write",
      // A deleted scratch document or snapshot leaves no text in free pages.
      onOpen: (db) => db.pragma("secure_delete = ON"),
    });
  }

  /** Costs one disk sync, and explains a full or failing disk. */
  override transaction<T>(work: () => T): T {
    try {
      return super.transaction(work);
    } catch (error) {
      throw explainIoError("record the change", error);
    }
  }
}

/** What a document is. Only a scratch document has a title of its own, and only it has no path. */
export interface DocumentEntry {
  id: string;
  kind: DocumentInfo["kind"];
  path: string | null;
  title: string | null;
}

/**
 * `gone`: its file was deleted, so a file at its path is another note. `bom`: a scratch document came from a file with
 * a byte order mark.
 */
type Flag = "gone" | "bom" | "suggestionsOnly";

const FORGET_AFTER_MS = 30 * DAY_MS;
const ENTRIES = "SELECT id, kind, path, title FROM documents";
const UNSAVED =
  "(dirty OR EXISTS (SELECT 1 FROM updates WHERE document = id AND updates.version >= documents.version))";

/** The list of documents, loaded or not. */
export class DocumentTable {
  constructor(private readonly database: EditorDatabase) {}

  put({ id, kind, path, title }: DocumentEntry): void {
    this.database.run(
      `INSERT INTO documents (id, kind, path, title, used) VALUES (@id, @kind, @path, @title, @used)
       ON CONFLICT DO UPDATE SET kind = @kind, path = @path, title = @title, used = @used`,
      { id, kind, path, title, used: Date.now() },
    );
  }

  byId(id: string): DocumentEntry | undefined {
    return this.database.get<DocumentEntry>(`${ENTRIES} WHERE id = ?`, id);
  }

  byPath(kind: DocumentEntry["kind"], path: string): DocumentEntry | undefined {
    return this.database.get<DocumentEntry>(
      `${ENTRIES} WHERE kind = ? AND path = ? ORDER BY gone, used DESC LIMIT 1`,
      kind,
      path,
    );
  }

  /** The note at `path`, if it takes only suggestions or a tab has opened it `since`. */
  reviewedAt(path: string, since: number): DocumentEntry | undefined {
    const sql = `${ENTRIES} WHERE kind = 'vault' AND path = ? AND NOT gone AND (suggestionsOnly OR opened > ?)`;
    return this.database.get<DocumentEntry>(`${sql} ORDER BY used DESC LIMIT 1`, path, since);
  }

  /** The notes that take only suggestions, or have open ones, with the file that each was. */
  withSuggestions(): { id: string; path: string; inode: string }[] {
    // Without a time of birth, the inode may be a newer file's.
    return this.database.all(
      `SELECT id, path, inode FROM documents
       WHERE kind = 'vault' AND NOT gone AND (suggestionsOnly OR suggestions > 0) AND inode LIKE '%:%' AND inode NOT LIKE '%:0'`,
    );
  }

  /** The most recently changed first. */
  scratches(): DocumentEntry[] {
    return this.database.all(`${ENTRIES} WHERE kind = 'scratch' ORDER BY used DESC, rowid DESC`);
  }

  unsaved(): DocumentEntry[] {
    return this.database.all(`${ENTRIES} WHERE kind != 'scratch' AND ${UNSAVED}`);
  }

  flag(id: string, name: Flag): boolean {
    return this.database.get(`SELECT 1 FROM documents WHERE id = ? AND ${name}`, id) !== undefined;
  }

  setFlag(id: string, name: Flag, on: boolean): void {
    this.database.run(`UPDATE documents SET ${name} = @on WHERE id = @id AND ${name} != @on`, { id, on: +on });
  }

  /** How the text began when it was last stored. */
  beginning(id: string): string {
    const sql = "SELECT substr(saved, 1, 2000) AS text FROM checkpoints WHERE document = ?";
    return this.database.get<{ text: string }>(sql, id)?.text ?? "";
  }

  markOpened(id: string): void {
    this.database.run("UPDATE documents SET opened = @now, used = @now WHERE id = @id", { id, now: Date.now() });
  }

  /** The paths of the notes that a tab showed last, the latest first. */
  openedLast(limit: number): string[] {
    const sql = "SELECT path FROM documents WHERE kind = 'vault' AND opened AND NOT gone ORDER BY opened DESC LIMIT ?";
    return this.database.all<{ path: string }>(sql, limit).map(({ path }) => path);
  }

  /** Which file the note was when it was last seen: see `identityOf`. */
  inode(id: string): string | null {
    return this.database.get<{ inode: string | null }>("SELECT inode FROM documents WHERE id = ?", id)?.inode ?? null;
  }

  setInode(id: string, inode: string | null): void {
    this.database.run("UPDATE documents SET inode = @inode WHERE id = @id AND inode IS NOT @inode", { id, inode });
  }

  delete(id: string): void {
    this.database.run("DELETE FROM documents WHERE id = ?", id);
  }

  /** Forgets files that were not edited for long, unless something of theirs is kept only here. */
  forgetOld(): void {
    this.database.run(
      `DELETE FROM documents WHERE kind != 'scratch' AND used < ? AND NOT ${UNSAVED}
       AND NOT suggestionsOnly AND suggestions = 0
       AND NOT EXISTS (SELECT 1 FROM snapshots WHERE document = documents.id)`,
      Date.now() - FORGET_AFTER_MS,
    );
  }
}
