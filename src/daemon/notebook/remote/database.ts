/** What this machine keeps about one store. */
import { join } from "node:path";
import type Database from "better-sqlite3";
import type { Logger } from "pino";
import { makePrivateFolder } from "../../../common/security/private-files.ts";
import { openStateDatabase } from "../../../common/system/sqlite.ts";

const MIGRATIONS = [
  `CREATE TABLE objects (id TEXT PRIMARY KEY, type TEXT NOT NULL, size INTEGER NOT NULL, problem TEXT, used INTEGER NOT NULL) WITHOUT ROWID;
   CREATE TABLE bodies (id TEXT NOT NULL UNIQUE, body BLOB NOT NULL);
   CREATE TABLE packs (sha256 TEXT PRIMARY KEY, objects TEXT NOT NULL);
   CREATE TABLE pins (name TEXT PRIMARY KEY, tree TEXT NOT NULL) WITHOUT ROWID;
   CREATE TABLE seen (only INTEGER PRIMARY KEY CHECK (only = 1), generation INTEGER NOT NULL, position INTEGER NOT NULL, head TEXT NOT NULL);
   CREATE TABLE publications (id TEXT PRIMARY KEY, swap TEXT NOT NULL, position INTEGER NOT NULL, fate TEXT, time INTEGER NOT NULL) WITHOUT ROWID;
   CREATE INDEX unsettled ON publications (swap) WHERE fate IS NULL;
   CREATE TABLE generations (head TEXT PRIMARY KEY, generation INTEGER NOT NULL) WITHOUT ROWID;`,
];

/** Opens on first use, so that a daemon that never touches the notebook leaves no file. */
export class RemoteDatabase {
  private db: Database.Database | undefined;
  private closed = false;
  /** Made once: making a transaction costs more than running a small one. */
  private transaction: ((work: () => void) => void) | undefined;
  private readonly statements = new Map<string, Database.Statement<unknown[]>>();

  constructor(
    private readonly folder: string,
    private readonly log: Logger,
  ) {}

  run(sql: string, ...values: unknown[]): void {
    this.statement(sql).run(...values);
  }

  get<Row>(sql: string, ...values: unknown[]): Row | undefined {
    return this.statement(sql).get(...values) as Row | undefined;
  }

  all<Row>(sql: string, ...values: unknown[]): Row[] {
    return this.statement(sql).all(...values) as Row[];
  }

  /** Survives the end of the process. */
  atomically(work: () => void): void {
    this.transaction ??= this.opened().transaction((inner: () => void) => inner());
    this.transaction(work);
  }

  /** Survives a power cut, as does everything written before it. */
  durably(work: () => void): void {
    const db = this.opened();
    db.pragma("synchronous = FULL");
    try {
      this.atomically(work);
    } finally {
      db.pragma("synchronous = NORMAL");
    }
  }

  close(): void {
    this.closed = true;
    this.db?.close();
  }

  private statement(sql: string): Database.Statement<unknown[]> {
    const statement = this.statements.get(sql) ?? this.opened().prepare(sql);
    this.statements.set(sql, statement);
    return statement;
  }

  private opened(): Database.Database {
    if (this.db) return this.db;
    if (this.closed) throw new Error("The notebook's database is closed.");
    makePrivateFolder(this.folder);
    this.db = openStateDatabase({
      file: join(this.folder, "objects.db"),
      migrations: MIGRATIONS,
      synchronous: "NORMAL",
      onDamage: () =>
        this.log.warn("the notebook's object database was damaged and is set aside; packs are fetched again"),
    });
    return this.db;
  }
}
