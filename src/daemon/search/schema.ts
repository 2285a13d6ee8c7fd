/** The index file: where it lies, what it holds, and when it is thrown away. */
import { createHash } from "node:crypto";
import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import type Database from "better-sqlite3";
import { errorCode, errorMessage } from "../../common/errors.ts";
import { makePrivateFolder } from "../../common/security/private-files.ts";
import { isCorruption, openSqlite } from "../../common/system/sqlite.ts";
import type { PdfLimits } from "./pdf/pdf-reader.ts";
import { RECORD_TABLES } from "./structured/record.ts";
import { TOKENIZER } from "./words/tokens.ts";

/** Raise it when the same note would be extracted differently. A change to the tables is noticed without it. */
const EXTRACT_VERSION = 9;

const TABLES = `${RECORD_TABLES}
  -- Every file, attachments too. The columns from properties on are null unless its text is indexed,
  -- and lines is null unless it is a note.
  CREATE TABLE files (
    id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, fileKey TEXT NOT NULL, stamp TEXT NOT NULL, modified REAL,
    problem TEXT, properties TEXT, facets TEXT, dated INTEGER, lines INTEGER, agesFrom INTEGER);
  CREATE INDEX files_by_key ON files (fileKey);
  CREATE INDEX census ON files (path, lines, agesFrom, modified) WHERE lines IS NOT NULL;
  CREATE INDEX skipped ON files (path) WHERE problem IS NOT NULL;
  CREATE TABLE texts (file INTEGER PRIMARY KEY REFERENCES files ON DELETE CASCADE, text TEXT NOT NULL);
  -- An id is never used again, so a reader can ask for all that is new. A unit is a lesson, or all the rest of a file.
  CREATE TABLE passages (
    passage INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER NOT NULL, unit INTEGER NOT NULL, kind TEXT NOT NULL,
    retired INTEGER NOT NULL, tags TEXT NOT NULL, english INTEGER NOT NULL, vectorKey INTEGER NOT NULL);
  CREATE INDEX passages_by_file ON passages (file);
  CREATE INDEX passages_by_vector ON passages (vectorKey);
  -- Apart from the above, which a search reads for many more passages than it looks at.
  CREATE TABLE passage_texts (
    passage INTEGER PRIMARY KEY, headings TEXT NOT NULL, place TEXT NOT NULL, firstLine INTEGER NOT NULL,
    lastLine INTEGER NOT NULL, date TEXT NOT NULL, language TEXT NOT NULL, text TEXT NOT NULL);
  -- A note's links and the flaws of its frontmatter, as JSON, and the anchors that it offers, one a line.
  CREATE TABLE graph (
    file INTEGER PRIMARY KEY REFERENCES files ON DELETE CASCADE, flaws TEXT, links TEXT, anchors TEXT NOT NULL);
  -- Finds the notes that link to a name, without a row for each link.
  CREATE VIRTUAL TABLE mentions USING fts5(tokens, content='', contentless_delete=1, detail=none, tokenize=ascii);
  CREATE TABLE names (
    key TEXT NOT NULL, file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE, PRIMARY KEY (key, file)) WITHOUT ROWID;
  CREATE INDEX names_by_file ON names (file);
  CREATE VIRTUAL TABLE words USING fts5(
    body, name, marked, headings, others, scope, content='', contentless_delete=1, tokenize="${TOKENIZER}");
  -- The first scan does not merge as it goes: Store.compact does that once, after it.
  INSERT INTO words (words, rank) VALUES ('hashsize', 4194304), ('automerge', 0), ('crisismerge', 64);`;

export interface IndexOptions {
  /** The index of conversations keeps no byte of a file that was deleted. */
  source: "vault" | "conversations";
  file: string;
  root: string;
  maxNoteBytes: number;
  maxFrontmatterBytes: number;
  /** Without these, PDFs are only listed. */
  pdf?: PdfLimits;
}

function digest(text: string): Buffer {
  return createHash("sha256").update(text).digest();
}

export function indexFile(cacheDir: string, root: string): string {
  return join(cacheDir, "fts", `${digest(root).toString("hex", 0, 8)}.sqlite`);
}

/** True when only a rebuild helps. */
export function isDamage(error: unknown): boolean {
  const code = errorCode(error);
  if (isCorruption(error) || code === "SQLITE_IOERR_SHORT_READ") return true;
  return code === "SQLITE_ERROR" && /no such (table|column)|file format|vtable constructor/.test(errorMessage(error));
}

export function openForReading(file: string, cacheKib: number): Database.Database {
  const db = openSqlite(file, { readonly: true, timeout: 1000 });
  try {
    db.pragma(`cache_size = -${cacheKib}`);
    return db;
  } catch (error) {
    db.close();
    throw error;
  }
}

export function isCompacted(db: Database.Database): boolean {
  return db.prepare("SELECT v FROM words_config WHERE k = 'automerge'").pluck().get() !== 0;
}

/** A new index is not synced during its first scan, so until `startSyncing` a power cut can damage it. */
export function isSynced(db: Database.Database): boolean {
  return db.pragma("application_id", { simple: true }) === 1;
}

/** The first mark only gives the checkpoint something to write, so that it syncs the whole file. */
export function startSyncing(db: Database.Database): void {
  db.exec("PRAGMA synchronous = NORMAL; PRAGMA application_id = 2; PRAGMA wal_checkpoint; PRAGMA application_id = 1");
}

function openIfCurrent(file: string, version: number): Database.Database | undefined {
  const db = openSqlite(file, { timeout: 5000 });
  try {
    const current = db.pragma("user_version", { simple: true }) === version;
    if (current && (isSynced(db) || db.pragma("quick_check(1)", { simple: true }) === "ok")) return db;
  } catch (error) {
    if (!isDamage(error)) {
      db.close();
      throw error;
    }
  }
  db.close();
  return undefined;
}

/** Opens the index, or an empty one in place of a file that is damaged or was built by other rules. */
export function openForWriting(options: IndexOptions, rebuild: boolean): Database.Database {
  const { file, maxNoteBytes, maxFrontmatterBytes, pdf } = options;
  const version =
    digest(JSON.stringify([EXTRACT_VERSION, TABLES, maxNoteBytes, maxFrontmatterBytes, pdf])).readInt32BE() | 1;
  makePrivateFolder(dirname(file));
  let db = rebuild ? undefined : openIfCurrent(file, version);
  if (!db) {
    for (const suffix of ["-wal", "-shm", ""]) rmSync(file + suffix, { force: true, maxRetries: 5 });
    db = openSqlite(file, { timeout: 5000 });
    db.pragma("page_size = 8192");
    db.pragma("journal_mode = WAL");
    db.exec(`BEGIN; ${TABLES} PRAGMA user_version = ${version}; COMMIT;`);
  }
  db.pragma(`synchronous = ${isSynced(db) ? "NORMAL" : "OFF"}`);
  db.pragma("cache_size = -2048");
  if (options.source === "conversations") db.pragma("secure_delete = ON");
  db.pragma("journal_size_limit = 8388608");
  return db;
}
