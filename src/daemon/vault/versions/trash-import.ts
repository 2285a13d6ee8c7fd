/** Reads `trash.db`, in which earlier releases kept deleted and replaced text, so that the change log can take it over. */
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Logger } from "pino";
import { StateDatabase } from "../../storage/state-database.ts";
import type { VaultFile } from "../note.ts";

const MIGRATIONS = [
  `CREATE TABLE trash (
     id INTEGER PRIMARY KEY AUTOINCREMENT, vault TEXT NOT NULL, path TEXT NOT NULL, version TEXT NOT NULL,
     at INTEGER NOT NULL, author TEXT NOT NULL, mode INTEGER NOT NULL, uid INTEGER NOT NULL, gid INTEGER NOT NULL,
     bytes BLOB NOT NULL, UNIQUE (vault, path, version)
   );`,
  "ALTER TABLE trash ADD COLUMN cause TEXT NOT NULL DEFAULT 'deleted';",
];

export type Trashed = Omit<VaultFile, "owner"> &
  VaultFile["owner"] & { id: number; vault: string; at: number; author: string; cause: "deleted" | "replaced" };

/** Hands the entries to `take`, oldest first, and deletes the file once that has returned. */
export function importTrash(stateDir: string, log: Logger, take: (entries: Iterable<Trashed>) => void): void {
  const file = join(stateDir, "trash.db");
  const db = new StateDatabase({
    file,
    migrations: MIGRATIONS,
    synchronous: "FULL",
    createOn: "first use",
    onDamage: (keptAs) => log.error({ keptAs }, "the trash is damaged, so the change log starts without it"),
  });
  if (!db.exists()) return;
  try {
    take(db.prepare<[], Trashed>("SELECT * FROM trash ORDER BY id").iterate());
  } finally {
    db.close();
  }
  for (const suffix of ["", "-wal", "-shm"]) rmSync(file + suffix, { force: true });
}
