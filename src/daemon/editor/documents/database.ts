import { join } from "node:path";
import type Database from "better-sqlite3";
import type { Logger } from "pino";
import { LazyDatabase } from "../../storage/state-database.ts";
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
];

/** The editor's database. It is not made until a document is opened. A write that has returned is on disk. */
export class Store extends LazyDatabase {
  constructor(stateDir: string, log: Logger) {
    super({
      file: join(stateDir, "editor.db"),
      migrations: MIGRATIONS,
      synchronous: "FULL",
      onDamage: (keptAs) => log.error({ keptAs }, "the editor's database is damaged and was set aside"),
    });
  }

  /** It takes one sync. */
  override atomically<T>(work: () => T): T {
    try {
      return super.atomically(work);
    } catch (error) {
      throw explainIoError("record the change", error);
    }
  }

  protected override opened(db: Database.Database): void {
    // A deleted scratch document or snapshot leaves no text in free pages.
    db.pragma("secure_delete = ON");
  }
}
