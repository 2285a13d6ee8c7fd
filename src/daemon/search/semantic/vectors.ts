/** The vector cache: the vault's passages, and one vector for each distinct text. It lives in the passage thread. */

import { createHash } from "node:crypto";
import { rmSync } from "node:fs";
import { dirname } from "node:path";
import type Database from "better-sqlite3";
import { makePrivateFolder } from "../../../common/security/private-files.ts";
import { openSqlite } from "../../../common/system/sqlite.ts";
import { DAY_MS } from "../../../common/time.ts";
import { StatementCache } from "../../storage/state-database.ts";
import { type Chunk, chunkNote } from "../../text/markdown/chunks.ts";
import { pathsBelow } from "../filter.ts";
import type { Passage } from "./ranking.ts";

export interface Counts {
  embedded: number;
  rejected: number;
  total: number;
}

export interface Pending {
  key: string;
  input: string;
}

type Visible = (path: string) => boolean;
type Row = Chunk & { path: string; key: string };

/** Raise it when the tables or the chunks change. */
export const CACHE_VERSION = 1;
/** A vector outlives its text for a while, so that a move, an undo or a rebuilt index embeds nothing again. */
const KEPT_MS = 7 * DAY_MS;

const TABLES = `
  CREATE TABLE IF NOT EXISTS notes (path TEXT PRIMARY KEY, stamp TEXT NOT NULL, digest TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS chunks (
    path TEXT NOT NULL, key TEXT NOT NULL, state TEXT NOT NULL,
    heading TEXT NOT NULL, firstLine INTEGER NOT NULL, lastLine INTEGER NOT NULL, text TEXT NOT NULL);
  CREATE INDEX IF NOT EXISTS chunks_by_path ON chunks (path, key);
  CREATE INDEX IF NOT EXISTS chunks_by_key ON chunks (key, path);
  CREATE INDEX IF NOT EXISTS chunks_by_state ON chunks (state, path);
  CREATE TABLE IF NOT EXISTS vectors (key TEXT NOT NULL UNIQUE, vector BLOB NOT NULL);
  CREATE TABLE IF NOT EXISTS released (key TEXT PRIMARY KEY, since INTEGER NOT NULL) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS policies (id INTEGER PRIMARY KEY, json TEXT NOT NULL);`;

function digest(text: string): string {
  return createHash("sha256").update(text).digest().toString("base64", 0, 18);
}

/** What is sent for a passage. It has no path and no line number. */
function inputOf({ heading, text }: Chunk): string {
  return text.includes(heading) ? text : `${heading}\n${text}`;
}

function blob(vector: Float32Array): Buffer {
  return Buffer.from(vector.buffer, vector.byteOffset, vector.byteLength);
}

export function deleteVectors(file: string): void {
  for (const suffix of ["-wal", "-shm", ""]) rmSync(file + suffix, { force: true, maxRetries: 5 });
}

export class Vectors {
  private readonly db: Database.Database;
  private readonly statements: StatementCache;
  /** Backs the SQL function `visible`. Each query that uses it sets it first. */
  private visible: Visible = () => false;

  constructor(file: string, extension: string) {
    makePrivateFolder(dirname(file));
    this.db = openSqlite(file, { timeout: 5000 });
    this.statements = new StatementCache(this.db);
    try {
      this.db.loadExtension(extension);
      this.db.pragma("page_size = 16384");
      this.db.pragma("journal_mode = WAL");
      this.db.pragma("synchronous = NORMAL");
      this.db.pragma("cache_size = -4096");
      this.db.exec(TABLES);
      this.db.function("visible", (path) => Number(this.visible(String(path))));
    } catch (error) {
      this.db.close();
      throw error;
    }
  }

  together<T>(work: () => T): T {
    return this.db.transaction(work)();
  }

  isSound(): boolean {
    try {
      return this.db.pragma("quick_check(1)", { simple: true }) === "ok";
    } catch {
      return false;
    }
  }

  stamps(): Map<string, string> {
    return new Map(this.sql<[string, string]>("SELECT path, stamp FROM notes").raw().all());
  }

  putNote(path: string, stamp: string, text: string): void {
    const current = digest(text);
    if (this.sql<string>("SELECT digest FROM notes WHERE path = ?").pluck().get(path) === current) {
      this.sql("UPDATE notes SET stamp = ? WHERE path = ? AND stamp != ?").run(stamp, path, stamp);
      return;
    }
    this.dropNote(path);
    this.sql("INSERT INTO notes VALUES (?, ?, ?)").run(path, stamp, current);
    const add = this.sql(`INSERT INTO chunks VALUES (@path, @key,
      iif(EXISTS (SELECT 1 FROM vectors WHERE key = @key), 'embedded', 'pending'), @heading, @firstLine, @lastLine, @text)`);
    for (const chunk of chunkNote(text)) add.run({ ...chunk, path, key: digest(inputOf(chunk)) });
  }

  dropNote(path: string): void {
    this.sql("INSERT OR REPLACE INTO released SELECT key, ? FROM chunks WHERE path = ?").run(Date.now(), path);
    this.sql("DELETE FROM chunks WHERE path = ?").run(path);
    this.sql("DELETE FROM notes WHERE path = ?").run(path);
  }

  prune(): void {
    const before = Date.now() - KEPT_MS;
    this.sql(`DELETE FROM vectors WHERE key IN (SELECT key FROM released WHERE since < ?)
      AND NOT EXISTS (SELECT 1 FROM chunks WHERE chunks.key = vectors.key)`).run(before);
    this.sql("DELETE FROM released WHERE since < ?").run(before);
  }

  pending(visible: Visible, limit: number): Pending[] {
    this.visible = visible;
    const rows = this.sql<Row>("SELECT * FROM chunks WHERE state = 'pending' AND visible(path) LIMIT ?").all(limit);
    return [...new Map(rows.map((row) => [row.key, { key: row.key, input: inputOf(row) }])).values()];
  }

  put(key: string, vector: Float32Array): void {
    this.sql("INSERT OR REPLACE INTO vectors VALUES (?, ?)").run(key, blob(vector));
    this.sql("UPDATE chunks SET state = 'embedded' WHERE key = ?").run(key);
    // Its passage may have gone while the request was under way.
    this.sql(
      "INSERT INTO released SELECT @key, @now WHERE NOT EXISTS (SELECT 1 FROM chunks WHERE key = @key) ON CONFLICT DO NOTHING",
    ).run({ key, now: Date.now() });
  }

  reject(key: string): void {
    this.sql("UPDATE chunks SET state = 'rejected' WHERE key = ?").run(key);
  }

  retryRejected(): void {
    this.sql("UPDATE chunks SET state = 'pending' WHERE state = 'rejected'").run();
  }

  dimensions(): number | undefined {
    return this.sql<number>("SELECT vec_length(vector) FROM vectors LIMIT 1").pluck().get();
  }

  forgetVectors(): void {
    this.db.exec("DELETE FROM vectors; UPDATE chunks SET state = 'pending'");
  }

  /** Without `visible`, of every passage. */
  counts(visible?: Visible): Counts {
    if (visible) this.visible = visible;
    const query = `SELECT state, count(*) FROM chunks ${visible ? "WHERE visible(path)" : ""} GROUP BY state`;
    const {
      embedded = 0,
      rejected = 0,
      pending = 0,
    } = Object.fromEntries(this.sql<[string, number]>(query).raw().all());
    return { embedded, rejected, total: embedded + rejected + pending };
  }

  /** An exact search by cosine. The filters come before the limit, so hidden notes take no places. */
  nearest(vector: Float32Array, visible: Visible, folder: string, limit: number): Passage[] {
    this.visible = visible;
    return this.sql<Passage>(
      `SELECT path, heading, firstLine, lastLine, text, score, 0 AS focus FROM (
         SELECT chunks.rowid AS id, 1 - vec_distance_cosine(vector, ?) AS score FROM chunks CROSS JOIN vectors USING (key)
         WHERE path >= ? AND path < ? AND visible(path) ORDER BY score DESC LIMIT ?)
       CROSS JOIN chunks ON chunks.rowid = id WHERE score > 0 ORDER BY score DESC`,
    ).all(blob(vector), ...pathsBelow(folder), limit);
  }

  /** Where a passage's text stands in its note now. */
  relocate(passage: Passage): Passage[] {
    const chunk = this.sql<Chunk>(
      "SELECT heading, firstLine, lastLine, text FROM chunks WHERE path = ? AND key = ? ORDER BY abs(firstLine - ?)",
    ).get(passage.path, digest(inputOf(passage)), passage.firstLine);
    return chunk ? [{ ...passage, ...chunk }] : [];
  }

  policies(): string {
    return this.sql<string>("SELECT json FROM policies").pluck().get() ?? "[]";
  }

  savePolicies(json: string): void {
    if (json !== this.policies()) this.sql("INSERT OR REPLACE INTO policies VALUES (1, ?)").run(json);
  }

  close(): void {
    this.db.close();
  }

  private sql<Result>(source: string): Database.Statement<unknown[], Result> {
    return this.statements.prepare<unknown[], Result>(source);
  }
}
