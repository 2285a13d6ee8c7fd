/** Keeps, for a time, what Hive deletes or restores over and git never saw. */

import { join } from "node:path";
import type { Logger } from "pino";
import type { Settings } from "../../../common/settings/load.ts";
import { DAY_MS } from "../../../common/time.ts";
import { StateDatabase } from "../../storage/state-database.ts";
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
  private readonly db: StateDatabase;

  constructor(private readonly parts: { settings: Settings; log: Logger }) {
    this.db = new StateDatabase({
      file: join(parts.settings.stateDir, "trash.db"),
      migrations: MIGRATIONS,
      synchronous: "FULL",
      // Checking a large file as it opens would slow every start.
      createOn: "first use",
      onDamage: (keptAs) => parts.log.error({ keptAs }, "the trash was damaged and starts empty"),
    });
  }

  /** Returns the entry's id once it would survive a power cut. The same content at the same path is kept once. */
  keep({ path, version, bytes, owner }: VaultFile, author: string, cause: TrashCause): number {
    const { vaultPath } = this.parts.settings;
    const { lastInsertRowid } = this.pruned().run(
      "INSERT OR REPLACE INTO trash VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      vaultPath,
      path,
      version,
      Date.now(),
      author,
      owner.mode,
      owner.uid,
      owner.gid,
      bytes,
      cause,
    );
    return Number(lastInsertRowid);
  }

  /** Newest first. */
  list(path: string): Trashed[] {
    if (!this.db.exists()) return [];
    return this.pruned().all<Trashed>(
      "SELECT id, at, author, cause, mode, uid, gid FROM trash WHERE vault = ? AND path = ? ORDER BY id DESC",
      this.parts.settings.vaultPath,
      path,
    );
  }

  bytes(id: number): Buffer | undefined {
    return this.pruned().get<{ bytes: Buffer }>("SELECT bytes FROM trash WHERE id = ?", id)?.bytes;
  }

  close(): void {
    this.db.close();
  }

  /** The database, without the entries that have expired. */
  private pruned(): StateDatabase {
    this.db.run("DELETE FROM trash WHERE at < ?", Date.now() - TRASH_DAYS * DAY_MS);
    return this.db;
  }
}
