/** What this machine keeps about one store. */

import { join } from "node:path";
import type { Logger } from "pino";
import { StateDatabase } from "../../storage/state-database.ts";

const MIGRATIONS = [
  `CREATE TABLE objects (id TEXT PRIMARY KEY, type TEXT NOT NULL, size INTEGER NOT NULL, problem TEXT, used INTEGER NOT NULL) WITHOUT ROWID;
   CREATE TABLE bodies (id TEXT NOT NULL UNIQUE, body BLOB NOT NULL);
   CREATE TABLE packs (sha256 TEXT PRIMARY KEY, objects TEXT NOT NULL);
   CREATE TABLE pins (name TEXT PRIMARY KEY, tree TEXT NOT NULL) WITHOUT ROWID;
   CREATE TABLE seen (only INTEGER PRIMARY KEY CHECK (only = 1), generation INTEGER NOT NULL, position INTEGER NOT NULL, head TEXT NOT NULL);
   CREATE TABLE publications (id TEXT PRIMARY KEY, swap TEXT NOT NULL, position INTEGER NOT NULL, fate TEXT, time INTEGER NOT NULL) WITHOUT ROWID;
   CREATE INDEX unsettled ON publications (swap) WHERE fate IS NULL;
   CREATE TABLE generations (head TEXT PRIMARY KEY, generation INTEGER NOT NULL) WITHOUT ROWID;`,
  "CREATE TABLE forgotten (head TEXT PRIMARY KEY) WITHOUT ROWID;",
];

/** Opens on first use, so that a daemon that never touches the notebook leaves no file. */
export function objectDatabase(folder: string, log: Logger): StateDatabase {
  return new StateDatabase({
    file: join(folder, "objects.db"),
    migrations: MIGRATIONS,
    synchronous: "NORMAL",
    createOn: "first use",
    makeFolder: true,
    onDamage: () => log.warn("the notebook's object database was damaged and is set aside; packs are fetched again"),
  });
}
