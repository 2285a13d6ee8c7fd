import { existsSync, readdirSync, renameSync } from "node:fs";
import { basename, dirname } from "node:path";
import Database from "better-sqlite3";
import { errorCode, errorMessage, HiveError } from "../errors.ts";

/** Opens a SQLite file, and explains a native module that this Node cannot load. */
export function openSqlite(file: string, options?: Database.Options): Database.Database {
  try {
    return new Database(file, options);
  } catch (error) {
    if (errorCode(error) !== "ERR_DLOPEN_FAILED" && !/bindings file/.test(errorMessage(error))) throw error;
    throw new HiveError(
      "NATIVE_MODULE",
      `The SQLite module is missing or was built for another Node than ${process.version}. Run \`npm rebuild better-sqlite3\` in Hive's folder with this Node.`,
      { cause: error },
    );
  }
}

export function isCorruption(error: unknown): boolean {
  return /^SQLITE_(CORRUPT|NOTADB)/.test(errorCode(error) ?? "");
}

export interface StateFile {
  file: string;
  /** SQL that takes the schema from version `index` to the next. Only ever appended to. */
  migrations: readonly string[];
  /** FULL survives a power cut; NORMAL survives the end of the process. */
  synchronous: "FULL" | "NORMAL";
  /** Told where a damaged file was set aside, before an empty one takes its place. */
  onDamage(keptAs: string): void;
}

function openAndMigrate({ file, migrations, synchronous }: StateFile): Database.Database {
  const db = openSqlite(file, { timeout: 10_000 });
  try {
    db.pragma("journal_mode = WAL");
    db.pragma(`synchronous = ${synchronous}`);
    db.pragma("cache_size = -1024");
    const verdict = db.pragma("quick_check(1)", { simple: true });
    if (verdict !== "ok") throw new Database.SqliteError(String(verdict), "SQLITE_CORRUPT");
    const version = Number(db.pragma("user_version", { simple: true }));
    if (version > migrations.length) {
      throw new HiveError("IO_ERROR", `${file} was written by a newer Hive (schema ${version}). Upgrade Hive.`);
    }
    if (version < migrations.length) {
      db.transaction(() => {
        for (const migration of migrations.slice(version)) db.exec(migration);
        db.pragma(`user_version = ${migrations.length}`);
      })();
    }
    return db;
  } catch (error) {
    db.close();
    throw error;
  }
}

/** Whether a damaged predecessor of this database lies beside it. */
export function wasSetAside(file: string): boolean {
  return readdirSync(dirname(file)).some((name) => name.startsWith(`${basename(file)}.damaged-`));
}

/** Opens a versioned database of things that cannot be rebuilt. A damaged one is kept, never deleted. */
export function openStateDatabase(database: StateFile): Database.Database {
  try {
    return openAndMigrate(database);
  } catch (error) {
    if (!isCorruption(error)) throw error;
    const keptAs = `${database.file}.damaged-${Date.now()}`;
    for (const suffix of ["", "-wal", "-shm"]) {
      if (existsSync(database.file + suffix)) renameSync(database.file + suffix, keptAs + suffix);
    }
    database.onDamage(keptAs);
    return openAndMigrate(database);
  }
}
