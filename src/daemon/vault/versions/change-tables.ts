/** The change log's database, `changes.db`: its schema, and what adds to it and takes from it. */
import { join } from "node:path";
import type { Logger } from "pino";
import type { Via } from "../../../common/protocol/activity.ts";
import { StateDatabase } from "../../storage/state-database.ts";
import type { VaultFile } from "../note.ts";
import { StoredTexts, type TextHandle, type TextRow } from "./stored-texts.ts";

const MIGRATIONS = [
  `CREATE TABLE facts (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
   CREATE TABLE changes (
     id INTEGER PRIMARY KEY, at INTEGER NOT NULL, author TEXT NOT NULL, via TEXT NOT NULL, subject TEXT NOT NULL,
     undoes INTEGER, trash INTEGER
   );
   CREATE INDEX changes_by_undoes ON changes (undoes) WHERE undoes IS NOT NULL;
   CREATE TABLE paths (id INTEGER PRIMARY KEY, vault TEXT NOT NULL, path TEXT NOT NULL, UNIQUE (vault, path));
   CREATE TABLE files (
     change INTEGER NOT NULL, path INTEGER NOT NULL, before INTEGER, after INTEGER, moved_from TEXT, moved_to TEXT,
     owner TEXT, PRIMARY KEY (change, path)
   ) WITHOUT ROWID;
   CREATE INDEX files_by_path ON files (path, change);
   CREATE INDEX files_moved_away ON files (path, change) WHERE moved_to IS NOT NULL;
   CREATE TABLE texts (
     id INTEGER PRIMARY KEY, version TEXT NOT NULL, digest TEXT NOT NULL, size INTEGER NOT NULL,
     weight INTEGER NOT NULL, used INTEGER NOT NULL, base INTEGER, at INTEGER NOT NULL, removed INTEGER NOT NULL,
     deflated INTEGER NOT NULL, inserted BLOB NOT NULL
   );
   CREATE INDEX texts_by_base ON texts (base);`,
];

export interface ChangeRow {
  id: number;
  /** Milliseconds since the epoch. */
  at: number;
  author: string;
  /** A `found` row is no change of Hive's. It gives an id to texts that Hive came upon, mostly on disk just before a change. */
  via: Via | "found";
  subject: string;
  undoes: number | null;
  /** Its id in the trash of an earlier release. */
  trash: number | null;
}

export interface FileRow {
  path: string;
  /** The ids of its texts. Null where there was no file. */
  before: number | null;
  after: number | null;
  movedFrom: string | null;
  movedTo: string | null;
  /** Only of a removed file. */
  owner?: VaultFile["owner"] | undefined;
}

/** All the rows that one change adds. The journal stores this form, so it may only gain optional fields. */
export interface Draft {
  id: number;
  vault: string;
  changes: (ChangeRow & { files: FileRow[] })[];
  texts: TextRow[];
  /** The stored texts that its rows name or start from. */
  bases: number[];
}

type Fact = "last change" | "trimmed until";

export class ChangeTables {
  readonly db: StateDatabase;
  readonly texts: StoredTexts;

  constructor(stateDir: string, log: Logger) {
    this.db = new StateDatabase({
      file: join(stateDir, "changes.db"),
      migrations: MIGRATIONS,
      synchronous: "NORMAL",
      tooLargeToCheck: true,
      onDamage: (keptAs) => log.error({ keptAs }, "the change log was damaged and starts empty"),
    });
    this.texts = new StoredTexts(this.db);
  }

  fact(name: Fact): number | undefined {
    return this.db.get<{ value: number }>("SELECT value FROM facts WHERE name = ?", name)?.value;
  }

  setFact(name: Fact, value: number): void {
    this.db.run("INSERT OR REPLACE INTO facts VALUES (?, ?)", name, value);
  }

  lastId(table: "changes" | "texts"): number {
    return this.db.get<{ id: number | null }>(`SELECT max(id) AS id FROM ${table}`)?.id ?? 0;
  }

  /** The text that the path's latest change left, or else the one that it removed. */
  lastText(vault: string, path: string): TextHandle | undefined {
    return this.db.get<TextHandle>(
      `SELECT id, version, weight FROM texts WHERE id = (
         SELECT coalesce(after, before) FROM files WHERE path = (SELECT id FROM paths WHERE vault = ? AND path = ?)
         ORDER BY change DESC LIMIT 1)`,
      vault,
      path,
    );
  }

  /** Adding a draft again changes nothing. */
  add({ id, vault, changes, texts }: Draft): void {
    this.db.transaction(() => {
      if (this.db.get("SELECT 1 FROM changes WHERE id = ?", id)) return;
      for (const text of texts) this.texts.add(text);
      for (const { files, ...change } of changes) {
        this.db.run("INSERT INTO changes VALUES (@id, @at, @author, @via, @subject, @undoes, @trash)", change);
        for (const { path, before, after, movedFrom, movedTo, owner } of files) {
          const values = [before, after, movedFrom, movedTo, owner ? JSON.stringify(owner) : null];
          this.db.run("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?)", change.id, this.pathId(vault, path), ...values);
          for (const text of [before, after]) if (text !== null) this.texts.usedBy(text, change.id);
        }
      }
    });
  }

  /** The bytes that the rows take. The file keeps the room of dropped rows for new ones. */
  size(): number {
    const sql = `SELECT (page_count - freelist_count) * page_size AS bytes
                 FROM pragma_page_count, pragma_freelist_count, pragma_page_size`;
    return this.db.get<{ bytes: number }>(sql)?.bytes ?? 0;
  }

  oldest(count: number): Pick<ChangeRow, "id" | "at" | "via">[] {
    return this.db.all("SELECT id, at, via FROM changes ORDER BY id LIMIT ?", count);
  }

  /** Drops the changes up to this id, and the texts that no later one names. If one is `needed`, it returns false instead. */
  dropThrough(id: number, needed: ReadonlySet<number>): boolean {
    return this.db.transaction(() => {
      const texts = this.db.all<{ id: number }>(
        "SELECT DISTINCT id FROM files JOIN texts ON id IN (before, after) WHERE change <= @id AND used <= @id",
        { id },
      );
      if (texts.some((text) => needed.has(text.id))) return false;
      this.texts.drop(texts.map((text) => text.id));
      const paths = this.db.all<{ path: number }>("DELETE FROM files WHERE change <= ? RETURNING path", id);
      for (const path of new Set(paths.map((row) => row.path))) this.dropUnusedPath(path);
      this.db.run("DELETE FROM changes WHERE id <= ?", id);
      return true;
    });
  }

  /** Drops a path's part in these changes, with its texts. A change that has no other file goes too. */
  dropFiles(vault: string, rows: readonly (FileRow & { id: number })[]): void {
    this.db.transaction(() => {
      this.texts.drop(rows.flatMap(({ before, after }) => [before ?? [], after ?? []].flat()));
      for (const { id, path } of rows) {
        const pathId = this.pathId(vault, path);
        this.db.run("DELETE FROM files WHERE change = ? AND path = ?", id, pathId);
        this.db.run("DELETE FROM changes WHERE id = @id AND NOT EXISTS (SELECT 1 FROM files WHERE change = @id)", {
          id,
        });
        this.dropUnusedPath(pathId);
      }
    });
  }

  private dropUnusedPath(id: number): void {
    this.db.run("DELETE FROM paths WHERE id = @id AND NOT EXISTS (SELECT 1 FROM files WHERE path = @id)", { id });
  }

  private pathId(vault: string, path: string): number {
    const known = this.db.get<{ id: number }>("SELECT id FROM paths WHERE vault = ? AND path = ?", vault, path);
    return known?.id ?? Number(this.db.run("INSERT INTO paths VALUES (NULL, ?, ?)", vault, path).lastInsertRowid);
  }
}
