import { statSync } from "node:fs";
import type Database from "better-sqlite3";
import { DAY_MS } from "../../common/time.ts";
import { StatementCache } from "../storage/state-database.ts";
import type { NoteProperties } from "../text/frontmatter/properties.ts";
import type { Access } from "../vault/access.ts";
import { type Conditions, type Filter, filterSql } from "./filter.ts";
import type { PassageKind } from "./passages/passage.ts";
import { openForReading } from "./schema.ts";
import type { Language } from "./words/languages.ts";

/** Which notes a search may return. */
export interface Scope {
  filter: Filter;
  access: Access;
}

export interface Candidate {
  passage: number;
  file: number;
  path: string;
}

export interface IndexedPassage {
  passage: number;
  file: number;
  kind: PassageKind;
  retired: 0 | 1;
  english: 0 | 1;
  /** It is a lesson, or all of a note. */
  whole: 0 | 1;
  /** 0 for a passage without text. */
  vectorKey: number;
  headings: readonly string[];
  place: string;
  firstLine: number;
  lastLine: number;
  date: string;
  language: Language;
  text: string;
}

export interface IndexedNote {
  path: string;
  properties: NoteProperties;
  dated: number | null;
}

/** A passage, as far as embedding it needs. */
export interface Embeddable extends Pick<IndexedPassage, "passage" | "kind" | "english" | "vectorKey"> {
  path: string;
  modified: number;
}

type Stored<T> = Omit<T, "properties"> & { properties: string };
type Listed = Stored<Pick<IndexedNote, "path" | "properties">>;

/** The weights are those of body, name, marked name, headings, others and scope. */
const BM25 = "bm25(words, 1, 6, 6, 2, 0.8, 0)";
const WITH_FILES = "CROSS JOIN files ON files.id = passages.file";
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

  /** Changes with each commit to the index. */
  version(): number {
    return this.sql<number>("SELECT data_version FROM pragma_data_version").pluck().get() ?? 0;
  }

  /** How many passages match an FTS5 expression, or exist. It counts no further than `atMost`, and a large count may be a little out of date. */
  count(match: string, atMost = -1): number {
    if (!match) return this.counted("SELECT count(*) FROM passages");
    return this.counted(`SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT ${atMost})`, match);
  }

  /** Among how many notes the first `passages` matches lie. Each lesson counts as a note. */
  notesAmong(match: string, passages: number): number {
    return this.counted(
      `SELECT count(DISTINCT unit) FROM (SELECT rowid AS found FROM words WHERE words MATCH ? LIMIT ${passages})
       CROSS JOIN passages ON passage = found`,
      match,
    );
  }

  /** The passages that match, the best by BM25 first. Scoring is the costly part, so `match` should not select many. */
  best(match: string, { sql, values }: Conditions): Iterable<Candidate> {
    // The inner LIMIT makes SQLite sort first, and join only the rows that are asked for.
    return this.sql<Candidate>(
      `SELECT passage, file, path FROM (SELECT rowid AS found FROM words WHERE words MATCH ? ORDER BY ${BM25} LIMIT -1)
       CROSS JOIN passages ON passage = found ${WITH_FILES} WHERE 1 ${sql}`,
    ).iterate(match, ...values);
  }

  /** The first passage of each note that has this name, alias or path. */
  named(key: string, { sql, values }: Conditions): Iterable<Candidate> {
    return this.sql<Candidate>(
      `SELECT min(passage) AS passage, names.file, path FROM names CROSS JOIN passages USING (file) ${WITH_FILES}
       WHERE key = ? ${sql} GROUP BY names.file`,
    ).iterate(key, ...values);
  }

  /** The passages that have one of these vectors. */
  withVectors(keys: readonly number[], { sql, values }: Conditions): (Candidate & { vectorKey: number })[] {
    return this.sql<Candidate & { vectorKey: number }>(
      `SELECT passage, file, files.path, vectorKey FROM json_each(?) AS wanted
       CROSS JOIN passages ON vectorKey = wanted.value ${WITH_FILES} WHERE 1 ${sql}`,
    ).all(JSON.stringify(keys), ...values);
  }

  vectorKeys(match: string): number[] {
    return this.sql<number>(
      "SELECT vectorKey FROM words CROSS JOIN passages ON passage = words.rowid WHERE words MATCH ?",
    )
      .pluck()
      .all(match);
  }

  vectorKeysOf(paths: readonly string[]): number[] {
    return this.sql<number>(
      "SELECT vectorKey FROM files CROSS JOIN passages ON file = id WHERE path IN (SELECT value FROM json_each(?))",
    )
      .pluck()
      .all(JSON.stringify(paths));
  }

  /** How many passages a model could read. */
  embeddable(englishOnly: boolean): number {
    const counting = this.sql<number>("SELECT count(*) FROM passages WHERE +vectorKey != 0 AND english >= ?");
    return counting.pluck().get(Number(englishOnly)) ?? 0;
  }

  usesVector(key: number): boolean {
    return this.sql("SELECT 1 FROM passages WHERE vectorKey = ?").get(key) !== undefined;
  }

  /** The passages that came after this one, in the order of their coming. */
  passagesAfter(passage: number, limit: number): Embeddable[] {
    return this.sql<Embeddable>(
      `SELECT passage, kind, english, vectorKey, path, modified FROM passages ${WITH_FILES}
       WHERE passage > ? ORDER BY passage LIMIT ${BOUND_LIMIT}`,
    ).all(passage, limit);
  }

  /** Every passage that matches, in no order. */
  matching(match: string, { sql, values }: Conditions): Candidate[] {
    return this.sql<Candidate>(
      `SELECT passage, file, path FROM words CROSS JOIN passages ON passage = words.rowid ${WITH_FILES}
       WHERE words MATCH ? ${sql}`,
    ).all(match, ...values);
  }

  /** A file's first passages. */
  opening(path: string, limit: number): number[] {
    return this.sql<number>(
      `SELECT passage FROM files CROSS JOIN passages ON file = id WHERE path = ? ORDER BY passage LIMIT ${BOUND_LIMIT}`,
    )
      .pluck()
      .all(path, limit);
  }

  passage(id: number): IndexedPassage | undefined {
    const row = this.sql<Omit<IndexedPassage, "headings"> & { headings: string }>(
      `SELECT passage, file, kind, retired, english, vectorKey, headings, place, firstLine, lastLine, date, language, text,
       unit = passage AND unit IS NOT (SELECT unit FROM passages AS next WHERE next.passage = passages.passage + 1) AS whole
       FROM passages CROSS JOIN passage_texts USING (passage) WHERE passage = ?`,
    ).get(id);
    return row && { ...row, headings: row.headings ? row.headings.split("\n") : [] };
  }

  /** The aliases of each note that has any, by its path. */
  aliases(): Map<string, string[]> {
    const rows = this.sql<{ path: string; aliases: string }>(
      `SELECT path, properties -> 'aliases' AS aliases FROM files WHERE instr(properties, '"aliases":["')`,
    ).all();
    return new Map(rows.map(({ path, aliases }) => [path, JSON.parse(aliases)]));
  }

  note(id: number): IndexedNote | undefined {
    const row = this.sql<Stored<IndexedNote>>("SELECT path, properties, dated FROM files WHERE id = ?").get(id);
    return row && { ...row, properties: JSON.parse(row.properties) };
  }

  /** The notes that are among `paths` or are dated `since` or later. Without `paths`, a file's own time counts. */
  changed(paths: readonly string[] | undefined, since: number, words: Conditions, filter: Filter): Listed[] {
    const { sql, values } = filterSql(filter);
    return this.sql<Listed>(
      `SELECT path, properties FROM files WHERE lines IS NOT NULL
       AND (dated BETWEEN ? AND ? OR ${paths ? "path IN (SELECT value FROM json_each(?))" : "modified >= ?"})
       ${words.sql} ${sql}`,
    ).all(
      since - (since % DAY_MS),
      Date.now() + DAY_MS,
      paths ? JSON.stringify(paths) : since,
      ...words.values,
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

  /** A prepared statement, kept for the next time. */
  sql<Row>(source: string): Database.Statement<unknown[], Row> {
    return this.statements.prepare<unknown[], Row>(source);
  }

  private counted(source: string, ...values: string[]): number {
    const edits = this.edits();
    const question = `${source} ${values}`;
    const known = this.counts.get(question);
    if (known && edits - known.edits <= known.count * COUNT_DRIFT) return known.count;
    if (this.counts.size >= MAX_COUNTS) this.counts.clear();
    const counting = this.sql<number>(source).pluck();
    const count = counting.get(...values) ?? 0;
    this.counts.set(question, { count, edits });
    return count;
  }
}
