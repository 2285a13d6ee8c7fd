/** Keeps, for a time, what Hive deletes or restores over and git never saw. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type Database from "better-sqlite3";
import type { Logger } from "pino";
import type { Settings } from "../../../common/settings/load.ts";
import { openStateDatabase } from "../../../common/system/sqlite.ts";
import { DAY_MS } from "../../../common/time.ts";
import type { VaultFile } from "../note.ts";

export const TRASH_DAYS = 30;

const MIGRATIONS = [
  `CREATE TABLE trash (
     id INTEGER PRIMARY KEY AUTOINCREMENT, vault TEXT NOT NULL, path TEXT NOT NULL, version TEXT NOT NULL,
     at INTEGER NOT NULL, author TEXT NOT NULL, mode INTEGER NOT NULL, uid INTEGER NOT NULL, gid INTEGER NOT NULL,
     bytes BLOB NOT NULL, UNIQUE (vault, path, version)
   );`,
  "ALTER TABLE trash ADD COLUMN cause TEXT NOT NULL DEFAULT 'deleted';",
];

export type TrashCause = "deleted" | "replaced";

export type Trashed = VaultFile["owner"] & {
  id: number;
  /** Milliseconds since the epoch. */
  at: number;
  /** The client that deleted or replaced it. */
  author: string;
  cause: TrashCause;
};

export class Trash {
  private readonly file: string;
  private db: Database.Database | undefined;

  constructor(private readonly parts: { settings: Settings; log: Logger }) {
    this.file = join(parts.settings.stateDir, "trash.db");
  }

  /** Returns the entry's id once it would survive a power cut. The same content at the same path is kept once. */
  keep({ path, version, bytes, owner }: VaultFile, author: string, cause: TrashCause): number {
    const { vaultPath } = this.parts.settings;
    const { lastInsertRowid } = this.open()
      .prepare("INSERT OR REPLACE INTO trash VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")
      .run(vaultPath, path, version, Date.now(), author, owner.mode, owner.uid, owner.gid, bytes, cause);
    return Number(lastInsertRowid);
  }

  /** Newest first. */
  list(path: string): Trashed[] {
    if (!existsSync(this.file)) return [];
    return this.open()
      .prepare<[string, string], Trashed>(
        "SELECT id, at, author, cause, mode, uid, gid FROM trash WHERE vault = ? AND path = ? ORDER BY id DESC",
      )
      .all(this.parts.settings.vaultPath, path);
  }

  bytes(id: number): Buffer | undefined {
    return this.open().prepare<[number], { bytes: Buffer }>("SELECT bytes FROM trash WHERE id = ?").get(id)?.bytes;
  }

  close(): void {
    if (this.db?.open) this.db.close();
  }

  /** Opened on first use, because the check of a large file would slow every start. */
  private open(): Database.Database {
    this.db ??= openStateDatabase({
      file: this.file,
      migrations: MIGRATIONS,
      synchronous: "FULL",
      onDamage: (keptAs) => this.parts.log.error({ keptAs }, "the trash was damaged and starts empty"),
    });
    this.db.prepare("DELETE FROM trash WHERE at < ?").run(Date.now() - TRASH_DAYS * DAY_MS);
    return this.db;
  }
}
