/** The wrapper around every SQLite file that holds state. Each schema stays with the code that uses it. */
import { existsSync, readdirSync, renameSync } from "node:fs";
import { basename, dirname } from "node:path";
import Database from "better-sqlite3";
import { HiveError } from "../../common/errors.ts";
import { makePrivateFolder } from "../../common/security/private-files.ts";
import { isCorruption, openSqlite } from "../../common/system/sqlite.ts";

/** Prepares each SQL text once. A mode such as `pluck` stays set on the shared statement. */
export class StatementCache {
  private readonly statements = new Map<string, Database.Statement>();

  constructor(private readonly db: Database.Database) {}

  prepare<Values extends unknown[] = unknown[], Row = unknown>(sql: string): Database.Statement<Values, Row> {
    const statement = this.statements.get(sql) ?? this.db.prepare(sql);
    this.statements.set(sql, statement);
    return statement as Database.Statement<Values, Row>;
  }
}

interface StateFile {
  file: string;
  /** SQL that takes the schema from version `index` to the next. Only ever appended to. */
  migrations: readonly string[];
  /** FULL survives a power cut; NORMAL survives the end of the process. */
  synchronous: "FULL" | "NORMAL";
  /** Skips the check of every page as the file opens. The owner runs its statements in `replacingDamaged`. */
  tooLargeToCheck?: boolean;
  /** Told where a damaged file was set aside, before an empty one takes its place. */
  onDamage(keptAs: string): void;
}

function openAndMigrate({ file, migrations, synchronous, tooLargeToCheck }: StateFile): Database.Database {
  const db = openSqlite(file, { timeout: 10_000 });
  try {
    db.pragma("journal_mode = WAL");
    db.pragma(`synchronous = ${synchronous}`);
    // On macOS a plain fsync leaves the data in the drive's cache. Elsewhere this does nothing.
    db.pragma("fullfsync = ON");
    db.pragma("cache_size = -1024");
    const verdict = tooLargeToCheck ? "ok" : db.pragma("quick_check(1)", { simple: true });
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

function setAside({ file, onDamage }: StateFile): void {
  const keptAs = `${file}.damaged-${Date.now()}`;
  for (const suffix of ["", "-wal", "-shm"]) {
    if (existsSync(file + suffix)) renameSync(file + suffix, keptAs + suffix);
  }
  onDamage(keptAs);
}

/** Opens a versioned database of things that cannot be rebuilt. A damaged one is kept, never deleted. */
function openStateFile(database: StateFile): Database.Database {
  try {
    return openAndMigrate(database);
  } catch (error) {
    if (!isCorruption(error)) throw error;
    setAside(database);
    return openAndMigrate(database);
  }
}

interface Options extends StateFile {
  /** When the file is made; at once by default. Until the "first write", reads find no rows. */
  createOn?: "first use" | "first write";
  /** Makes the file's folder, for this user alone, before the file. */
  makeFolder?: boolean;
  /** Runs once, before any other statement. */
  onOpen?(db: Database.Database): void;
}

interface OpenFile {
  db: Database.Database;
  statements: StatementCache;
  /** Made once, because making a transaction costs more than running a small one. */
  transact(work: () => unknown): unknown;
}

export class StateDatabase {
  private file: OpenFile | undefined;
  private closed = false;

  constructor(private readonly options: Options) {
    if (!options.createOn) this.open();
  }

  get isOpen(): boolean {
    return this.file !== undefined;
  }

  exists(): boolean {
    return this.isOpen || existsSync(this.options.file);
  }

  run(sql: string, ...values: unknown[]): Database.RunResult {
    return this.prepare(sql).run(...values);
  }

  get<Row>(sql: string, ...values: unknown[]): Row | undefined {
    return this.awaitsFirstWrite() ? undefined : this.prepare<unknown[], Row>(sql).get(...values);
  }

  all<Row>(sql: string, ...values: unknown[]): Row[] {
    return this.awaitsFirstWrite() ? [] : this.prepare<unknown[], Row>(sql).all(...values);
  }

  /** The cached statement, for a caller that wants typed values, `pluck` or `raw`. */
  prepare<Values extends unknown[] = unknown[], Row = unknown>(sql: string): Database.Statement<Values, Row> {
    return this.open().statements.prepare<Values, Row>(sql);
  }

  /** Stores all of `work` or none of it. Transactions may nest. */
  transaction<T>(work: () => T): T {
    return this.open().transact(work) as T;
  }

  /** A transaction that survives a power cut, with everything written before it, whatever `synchronous` is. */
  durably(work: () => void): void {
    const { db } = this.open();
    db.pragma("synchronous = FULL");
    try {
      this.transaction(work);
    } finally {
      db.pragma(`synchronous = ${this.options.synchronous}`);
    }
  }

  /** If `work` finds the file damaged, that is set aside, and `work` runs again on an empty one. */
  replacingDamaged<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      if (!isCorruption(error)) throw error;
      this.file?.db.close();
      this.file = undefined;
      setAside(this.options);
      return work();
    }
  }

  /** Rewrites the file and empties its write-ahead log, which both hold the bytes of deleted rows until then. */
  eraseDeleted(): void {
    const { db } = this.open();
    db.exec("VACUUM");
    db.pragma("wal_checkpoint(TRUNCATE)");
  }

  close(): void {
    this.closed = true;
    this.file?.db.close();
    this.file = undefined;
  }

  private awaitsFirstWrite(): boolean {
    return this.options.createOn === "first write" && !this.exists();
  }

  private open(): OpenFile {
    if (this.closed) throw new HiveError("BUSY", "Hive is stopping. Try again.");
    if (this.file) return this.file;
    if (this.options.makeFolder) makePrivateFolder(dirname(this.options.file));
    const db = openStateFile(this.options);
    db.pragma("foreign_keys = ON");
    this.file = { db, statements: new StatementCache(db), transact: db.transaction((work: () => unknown) => work()) };
    this.options.onOpen?.(db);
    return this.file;
  }
}
