import { existsSync } from "node:fs";
import type Database from "better-sqlite3";
import { HiveError } from "../../common/errors.ts";
import { openStateDatabase } from "../../common/system/sqlite.ts";

/** A state database whose file is not made until something is written. */
export abstract class LazyDatabase {
  private readonly statements = new Map<string, Database.Statement>();
  private db: Database.Database | undefined;
  private closed = false;

  constructor(private readonly options: Parameters<typeof openStateDatabase>[0]) {}

  exists(): boolean {
    return this.db !== undefined || existsSync(this.options.file);
  }

  run(sql: string, ...values: unknown[]): void {
    this.statement(sql).run(...values);
  }

  rows<Row>(sql: string, ...values: unknown[]): Row[] {
    return this.exists() ? (this.statement(sql).all(...values) as Row[]) : [];
  }

  /** All of `work` or none. It may nest. */
  atomically<T>(work: () => T): T {
    return this.open().transaction(work)();
  }

  close(): void {
    this.closed = true;
    this.statements.clear();
    this.db?.close();
    this.db = undefined;
  }

  /** Runs once, before the first statement. */
  protected abstract opened(db: Database.Database): void;

  private statement(sql: string): Database.Statement {
    const statement = this.statements.get(sql) ?? this.open().prepare(sql);
    this.statements.set(sql, statement);
    return statement;
  }

  private open(): Database.Database {
    if (this.closed) throw new HiveError("BUSY", "Hive is stopping. Try again.");
    if (this.db) return this.db;
    this.db = openStateDatabase(this.options);
    this.db.pragma("foreign_keys = ON");
    this.opened(this.db);
    return this.db;
  }
}
