/** How often each lesson was read, and how far it is trusted. The table is the Python Hive's, unchanged. */

import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import type { Logger } from "pino";
import { StateDatabase } from "../storage/state-database.ts";

export const INITIAL_CONFIDENCE = 0.7;
/** The share of the remaining doubt that one read removes. */
const GAIN = 0.1;
/** Another program may hold the file, and a wait here stops the whole daemon. */
const BUSY_TIMEOUT_MS = 100;

const MIGRATIONS = [
  `CREATE TABLE IF NOT EXISTS lesson_reinforcement (
    project TEXT NOT NULL,
    heading TEXT NOT NULL,
    reinforcements INTEGER NOT NULL DEFAULT 0,
    confidence REAL NOT NULL DEFAULT 0.7,
    first_seen TEXT NOT NULL DEFAULT (date('now')),
    last_referenced TEXT,
    PRIMARY KEY (project, heading)
  )`,
];

export interface LessonUse {
  reinforcements: number;
  confidence: number;
  /** The UTC date of the last read, or else of the capture. */
  lastUsed: string;
}

interface Row extends LessonUse {
  project: string;
  heading: string;
}

/** Whether a name in the `project` column stands for this vault folder. */
type Naming = (name: string, folder: string) => boolean;

/** The project name of new rows. Unlike a bare name, it never comes to mean another folder. */
function ownName(folder: string): string {
  return `./${folder}`;
}

function today(): string {
  return new Date().toISOString().slice(0, 10);
}

/** The file opens on first use, so trouble with it is never trouble with starting. */
export class LessonUsage {
  private readonly file: string;
  private readonly names: Naming;
  private readonly log: Logger;
  private readonly db: StateDatabase;
  private closed = false;

  constructor(file: string, names: Naming, log: Logger) {
    this.file = file;
    this.names = names;
    this.log = log;
    this.db = new StateDatabase({
      file,
      migrations: MIGRATIONS,
      synchronous: "NORMAL",
      createOn: "first use",
      onOpen: (db) => db.pragma(`busy_timeout = ${BUSY_TIMEOUT_MS}`),
      onDamage: (keptAs) => log.error({ keptAs }, "the lesson database is damaged; counting starts afresh"),
    });
  }

  /** By heading. Rows under several spellings of the project add up, as if all reads had gone to the most trusted. */
  of(folder: string): Map<string, LessonUse> {
    return this.attempt((db) => this.merged(db, folder)) ?? new Map();
  }

  /** Records new lessons. One that comes back under an old heading keeps its record. */
  seed(folder: string, lessons: readonly { heading: string; confidence: number }[]): void {
    this.attempt((db) => {
      const known = this.merged(db, folder);
      const insert = db.prepare(
        "INSERT OR IGNORE INTO lesson_reinforcement (project, heading, confidence, first_seen) VALUES (?, ?, ?, ?)",
      );
      db.transaction(() => {
        for (const { heading, confidence } of lessons) {
          if (!known.has(heading)) insert.run(ownName(folder), heading, confidence, today());
        }
      });
    });
  }

  /** Counts one read of each heading. */
  reinforce(folder: string, headings: readonly string[]): void {
    if (headings.length === 0) return;
    this.attempt((db) => {
      const known = this.merged(db, folder);
      const upsert = db.prepare(
        `INSERT INTO lesson_reinforcement (project, heading, reinforcements, confidence, first_seen, last_referenced)
         VALUES (@project, @heading, 1, ${INITIAL_CONFIDENCE} + ${GAIN} * (1 - ${INITIAL_CONFIDENCE}), @date, @date)
         ON CONFLICT (project, heading) DO UPDATE SET reinforcements = reinforcements + 1,
           confidence = min(1, confidence + ${GAIN} * (1 - confidence)), last_referenced = @date`,
      );
      const date = today();
      db.transaction(() => {
        for (const heading of new Set(headings)) {
          upsert.run({ project: known.get(heading)?.project ?? ownName(folder), heading, date });
        }
      });
    });
  }

  /** Leaves no byte of the project's other headings. */
  keepOnly(folder: string, headings: readonly string[]): void {
    this.attempt((db) => {
      db.run(
        `DELETE FROM lesson_reinforcement
         WHERE project IN (SELECT value FROM json_each(?)) AND heading NOT IN (SELECT value FROM json_each(?))`,
        JSON.stringify(this.spellings(db, folder)),
        JSON.stringify(headings),
      );
      db.eraseDeleted();
    });
  }

  close(): void {
    this.closed = true;
    this.db.close();
  }

  private spellings(db: StateDatabase, folder: string): string[] {
    return db
      .prepare<[], string>("SELECT DISTINCT project FROM lesson_reinforcement")
      .pluck()
      .all()
      .filter((name) => name === ownName(folder) || this.names(name, folder));
  }

  private merged(db: StateDatabase, folder: string): Map<string, Row> {
    const rows = db
      .prepare<[string], Row>(
        `SELECT project, heading, reinforcements, confidence, coalesce(last_referenced, first_seen) AS lastUsed
         FROM lesson_reinforcement WHERE project IN (SELECT value FROM json_each(?)) ORDER BY confidence DESC`,
      )
      .all(JSON.stringify(this.spellings(db, folder)));
    const merged = new Map<string, Row>();
    for (const row of rows) {
      const first = merged.get(row.heading);
      if (!first) {
        merged.set(row.heading, row);
        continue;
      }
      first.reinforcements += row.reinforcements;
      first.confidence = 1 - (1 - first.confidence) * (1 - GAIN) ** row.reinforcements;
      if (row.lastUsed > first.lastUsed) first.lastUsed = row.lastUsed;
    }
    return merged;
  }

  /** The counts only order lessons, so a failure is logged and the call that caused it goes on. */
  private attempt<T>(work: (db: StateDatabase) => T): T | undefined {
    if (this.closed) return undefined;
    try {
      if (!this.db.isOpen) mkdirSync(dirname(this.file), { recursive: true, mode: 0o700 });
      return work(this.db);
    } catch (error) {
      this.log.warn({ err: error, file: this.file }, "lesson reinforcements are unavailable");
      return undefined;
    }
  }
}
