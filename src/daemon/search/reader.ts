import { statSync } from "node:fs";
import type Database from "better-sqlite3";
import { DAY_MS } from "../../common/time.ts";
import { StatementCache } from "../storage/state-database.ts";
import type { NoteProperties } from "../text/frontmatter/properties.ts";
import type { Access } from "../vault/access.ts";
import { type Filter, filterSql } from "./filter.ts";
import { openForReading } from "./schema.ts";

/** Which notes a search may return. */
export interface Scope {
  filter: Filter;
  access: Access;
}

export interface IndexedNote {
  path: string;
  properties: NoteProperties;
  dated: number | null;
  /** These three are as in an `Extract`. */
  length: number;
  bodyStart: number;
  composed: 0 | 1;
  bytes: Buffer;
}

type Stored<T> = Omit<T, "properties"> & { properties: string };
type Listed = Stored<Pick<IndexedNote, "path" | "properties">>;

/** The weights are those of body, name, marked name, headings, tags and header. */
const BM25 = "bm25(words, 1, 10, 10, 3, 3, 1)";
/** SQLite compiles a statement anew for each value of a bare parameter in LIMIT. */
const BOUND_LIMIT = "CAST(? AS INTEGER)";
const CACHE_KIB = 6144;
const MAX_COUNTS = 5000;
const COUNT_DRIFT = 0.02;

/** The main thread's view of the index. Every query here is bounded, since none can be interrupted. */
export class Reader {
  private readonly db: Database.Database;
  private readonly file: string;
  private readonly inode: number;
  private readonly statements: StatementCache;
  private readonly counts = new Map<string, { count: number; edits: number }>();
  private readonly edits: () => number;

  /** `edits` rises with each note that the index takes in or drops. */
  constructor(file: string, edits: () => number) {
    this.edits = edits;
    this.file = file;
    this.inode = statSync(file).ino;
    this.db = openForReading(file, CACHE_KIB);
    this.statements = new StatementCache(this.db);
  }

  /** An open file outlives its name, but a scan's thread could no longer open it. */
  isOnDisk(): boolean {
    return statSync(this.file, { throwIfNoEntry: false })?.ino === this.inode;
  }

  /** Runs queries against one state of the index. */
  snapshot<T>(read: () => T): T {
    this.sql("BEGIN").run();
    try {
      return read();
    } finally {
      if (this.db.inTransaction) this.sql("ROLLBACK").run();
    }
  }

  /** How many notes match an FTS5 expression, counting no further than `atMost`. A large count may be a little out of date. */
  count(match: string, atMost = -1): number {
    const edits = this.edits();
    const known = this.counts.get(match);
    if (known && edits - known.edits <= known.count * COUNT_DRIFT) return known.count;
    if (this.counts.size >= MAX_COUNTS) this.counts.clear();
    const counting = this.sql<number>(
      `SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT ${BOUND_LIMIT})`,
    );
    const count = counting.pluck().get(match, atMost) ?? 0;
    this.counts.set(match, { count, edits });
    return count;
  }

  /** The notes that match best by BM25. Scoring is the costly part, so `match` should not select many. */
  best(match: string, { filter, access }: Scope, limit: number): number[] {
    const { sql, values } = filterSql(filter);
    const ids = this.sql<number>(
      `SELECT words.rowid FROM words ${sql && "CROSS JOIN files ON files.id = words.rowid"}
       WHERE words MATCH ? ${sql} ORDER BY ${BM25} LIMIT ${BOUND_LIMIT}`,
    ).pluck();
    if (!access.hidesAny) return ids.all(match, ...values, limit);
    return this.visible(ids.iterate(match, ...values, -1), access, limit);
  }

  /** The notes that have this name, alias or path. */
  named(key: string, { filter, access }: Scope, limit: number): number[] {
    const { sql, values } = filterSql(filter);
    const ids = this.sql<number>(`SELECT id FROM names CROSS JOIN files ON id = file WHERE key = ? ${sql}`).pluck();
    return this.visible(ids.iterate(key, ...values), access, limit);
  }

  /** The aliases of each note that has any, by its path. */
  aliases(): Map<string, string[]> {
    const rows = this.sql<{ path: string; aliases: string }>(
      `SELECT path, properties -> 'aliases' AS aliases FROM files WHERE instr(properties, '"aliases":["')`,
    ).all();
    return new Map(rows.map(({ path, aliases }) => [path, JSON.parse(aliases)]));
  }

  note(id: number): IndexedNote | undefined {
    const row = this.sql<Stored<IndexedNote>>(
      `SELECT path, properties, dated, length, bodyStart, composed, CAST(text AS BLOB) AS bytes
       FROM files JOIN texts ON file = id WHERE id = ?`,
    ).get(id);
    return row && { ...row, properties: JSON.parse(row.properties) };
  }

  /** The notes that are among `paths` or are dated `since` or later. Without `paths`, a file's own time counts. */
  changed(paths: readonly string[] | undefined, since: number, match: string | undefined, filter: Filter): Listed[] {
    const { sql, values } = filterSql(filter);
    return this.sql<Listed>(
      `SELECT path, properties FROM files WHERE properties IS NOT NULL
       AND (dated BETWEEN ? AND ? OR ${paths ? "path IN (SELECT value FROM json_each(?))" : "modified >= ?"})
       ${match ? "AND +id IN (SELECT rowid FROM words WHERE words MATCH ?)" : ""} ${sql}`,
    ).all(
      since - (since % DAY_MS),
      Date.now() + DAY_MS,
      paths ? JSON.stringify(paths) : since,
      ...(match ? [match] : []),
      ...values,
    );
  }

  /** Those of `paths` for which the index knows no file. */
  unknown(paths: readonly string[]): string[] {
    return this.sql<string>("SELECT value FROM json_each(?) WHERE value NOT IN (SELECT path FROM files)")
      .pluck()
      .all(JSON.stringify(paths));
  }

  close(): void {
    this.db.close();
  }

  private visible(ids: Iterable<number>, access: Access, limit: number): number[] {
    const pathOf = this.sql<string>("SELECT path FROM files WHERE id = ?").pluck();
    const kept: number[] = [];
    for (const id of ids) {
      if (access.canSee(pathOf.get(id) ?? "") && kept.push(id) >= limit) break;
    }
    return kept;
  }

  /** A prepared statement, kept for the next time. */
  sql<Row>(source: string): Database.Statement<unknown[], Row> {
    return this.statements.prepare<unknown[], Row>(source);
  }
}
