/** The vector cache: one vector for each distinct text, in a file for each source and model. */
import { rmSync } from "node:fs";
import { dirname } from "node:path";
import type Database from "better-sqlite3";
import { HiveError } from "../../../common/errors.ts";
import { makePrivateFolder } from "../../../common/security/private-files.ts";
import { isCorruption, openSqlite } from "../../../common/system/sqlite.ts";
import { inSlices } from "../../async/slices.ts";
import { StatementCache } from "../../storage/state-database.ts";
import { SignTable } from "./sign-table.ts";
import { signsOf, type Vector } from "./vector.ts";

/** Raise it when the table or the text that is embedded changes. */
export const CACHE_VERSION = 2;
/** After this many answers of another size in a row, the model behind the name has changed. */
const MISFITS = 3;
const PAGE_ROWS = 500;

const TABLES = `CREATE TABLE IF NOT EXISTS vectors (
  key INTEGER PRIMARY KEY, unusedSince INTEGER, signs BLOB NOT NULL, vector BLOB NOT NULL)`;

type Row = { key: number; unusedSince: number | null; signs: Buffer };

function bytesOf({ buffer, byteOffset, byteLength }: ArrayBufferView): Buffer {
  return Buffer.from(buffer, byteOffset, byteLength);
}

export class Vectors {
  /** Rises when all vectors are lost, so that every passage must be looked at again. */
  losses = 0;
  private readonly file: string;
  private opened: { db: Database.Database; statements: StatementCache } | undefined;
  private signs: { table: SignTable; loaded: Promise<void> } | undefined;
  private misfits = 0;
  private closed = false;

  /** The file opens on first use. */
  constructor(file: string) {
    this.file = file;
  }

  has(key: number): boolean {
    return this.use<number, unknown>("SELECT 1 FROM vectors WHERE key = ?", (sql) => sql.get(key)) !== undefined;
  }

  get(key: number): Vector | undefined {
    const bytes = this.use("SELECT vector FROM vectors WHERE key = ?", (sql: Statement<Buffer>) =>
      sql.pluck().get(key),
    );
    return bytes && new Int8Array(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /** Refuses a vector that cannot be compared with the stored ones. */
  requireFit({ length }: Vector): void {
    const stored = this.use("SELECT length(vector) FROM vectors LIMIT 1", (sql: Statement<number>) =>
      sql.pluck().get(),
    );
    this.misfits = stored === undefined || stored === length ? 0 : this.misfits + 1;
    if (this.misfits >= MISFITS) this.discard();
    if (this.misfits > 0) {
      throw new HiveError("MODEL_FAILED", `The model gave a vector of ${length} dimensions, and earlier of ${stored}.`);
    }
  }

  put(entries: readonly (readonly [key: number, vector: Vector])[]): void {
    const rows = entries.map(([key, vector]) => ({ key, vector, signs: signsOf(vector) }));
    this.use("INSERT OR REPLACE INTO vectors VALUES (?, NULL, ?, ?)", (sql) =>
      sql.database.transaction(() => {
        for (const { key, vector, signs } of rows) sql.run(key, bytesOf(signs), bytesOf(vector));
      })(),
    );
    for (const { key, signs } of rows) this.signs?.table.add(key, signs);
  }

  /** The keys of about the nearest vectors. */
  async shortlist(vector: Vector, count: number, among?: ReadonlySet<number>): Promise<number[]> {
    if (!this.signs) {
      const table = new SignTable();
      const add = ({ key, signs }: Row) => table.add(key, new Int32Array(new Uint8Array(signs).buffer));
      this.signs = { table, loaded: inSlices(this.rows(), add) };
      this.signs.loaded.catch(() => {
        this.signs = undefined;
      });
    }
    const { table, loaded } = this.signs;
    await loaded;
    return [...new Set(await table.closest(signsOf(vector), count, among))];
  }

  /** Deletes the vectors whose text has been gone for `keptMs`. No byte of them stays in the file. */
  async sweep(isUsed: (key: number) => boolean, keptMs: number): Promise<void> {
    const now = Date.now();
    await inSlices(this.rows(), ({ key, unusedSince }) => {
      const since = isUsed(key) ? null : (unusedSince ?? now);
      if (since !== null && since + keptMs <= now) {
        this.use("DELETE FROM vectors WHERE key = ?", (sql) => sql.run(key));
        this.signs = undefined;
      } else if (since !== unusedSince) {
        this.use("UPDATE vectors SET unusedSince = ? WHERE key = ?", (sql) => sql.run(since, key));
      }
    });
    this.use("PRAGMA wal_checkpoint(TRUNCATE)", (sql) => sql.get());
  }

  close(): void {
    this.closed = true;
    this.opened?.db.close();
  }

  /** A page at a time, so that other statements can run in between. */
  private *rows(): Generator<Row> {
    const page = `SELECT key, unusedSince, signs FROM vectors WHERE key > ? ORDER BY key LIMIT ${PAGE_ROWS}`;
    for (let last: number | undefined = -1; last !== undefined; ) {
      const rows: Row[] = this.use(page, (sql: Statement<Row>) => sql.all(last));
      yield* rows;
      last = rows.at(-1)?.key;
    }
  }

  /** A file that is found damaged is deleted, and the work is done on an empty one. */
  private use<Stored, Result>(source: string, work: (sql: Statement<Stored>) => Result): Result {
    if (this.closed) throw new HiveError("BUSY", "Hive is stopping. Search again in a moment.");
    try {
      return work(this.open().prepare<unknown[], Stored>(source));
    } catch (error) {
      if (!isCorruption(error)) throw error;
      this.discard();
      return work(this.open().prepare<unknown[], Stored>(source));
    }
  }

  private open(): StatementCache {
    if (this.opened) return this.opened.statements;
    makePrivateFolder(dirname(this.file));
    const db = openSqlite(this.file, { timeout: 100 });
    try {
      db.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; ${TABLES}`);
      db.pragma("cache_size = -2048");
    } catch (error) {
      db.close();
      throw error;
    }
    this.opened = { db, statements: new StatementCache(db) };
    return this.opened.statements;
  }

  private discard(): void {
    this.opened?.db.close();
    this.opened = undefined;
    this.signs = undefined;
    this.misfits = 0;
    this.losses++;
    for (const suffix of ["-wal", "-shm", ""]) rmSync(this.file + suffix, { force: true, maxRetries: 5 });
  }
}

type Statement<Stored> = Database.Statement<unknown[], Stored>;
