/** How much each of a project's standing notes is used, which orders a briefing's blocks. */

import { mkdirSync } from "node:fs";
import { dirname, posix } from "node:path";
import type { Logger } from "pino";
import type { Settings } from "../../common/settings/load.ts";
import { StateDatabase } from "../storage/state-database.ts";
import type { Changes } from "../vault/changes.ts";
import { SECTIONS } from "../vault/vault.ts";

/** The Python Hive's tables, so that its file opens as it is. */
const MIGRATIONS = [
  `CREATE TABLE IF NOT EXISTS section_scores (
     project TEXT NOT NULL, section TEXT NOT NULL, score REAL NOT NULL DEFAULT 0,
     access_count INTEGER NOT NULL DEFAULT 0, last_accessed TEXT, PRIMARY KEY (project, section));
   CREATE TABLE IF NOT EXISTS relevance_meta (key TEXT PRIMARY KEY, value TEXT);`,
];

const DECAY_INTERVAL_S = 60;

function sectionOf(path: string): string | undefined {
  const name = posix.basename(path).toLowerCase();
  return [...SECTIONS].find(([section, file]) => name === file || name === `${section}.md`)?.[0];
}

/** Scores are a hint, so a failure to keep them is logged and fails nothing. */
export class SectionUsage {
  private readonly db: StateDatabase;
  private readonly settings: Settings;
  private readonly log: Logger;
  private readonly stopListening: () => void;

  constructor({ settings, changes, log }: { settings: Settings; changes: Changes; log: Logger }) {
    this.settings = settings;
    this.log = log;
    mkdirSync(dirname(settings.relevanceDbPath), { recursive: true, mode: 0o700 });
    this.db = new StateDatabase({
      file: settings.relevanceDbPath,
      migrations: MIGRATIONS,
      synchronous: "NORMAL",
      onDamage: (keptAs) => log.error({ keptAs }, "the relevance scores were damaged and start empty"),
    });
    this.stopListening = changes.listen(({ path, origin }) => origin === "writer" && this.raise(path, 2));
  }

  read(path: string): void {
    this.raise(path, 1);
  }

  /** The scores of the project in this folder, by section. Asking lets all scores decay, once a minute at most. */
  forBriefing(folder: string): ReadonlyMap<string, number> {
    const rows = this.attempt(() => {
      const now = Date.now() / 1000;
      const last = this.db.prepare("SELECT value FROM relevance_meta WHERE key = 'last_decay'").pluck().get();
      if (!(Math.abs(now - Number(last)) < DECAY_INTERVAL_S)) {
        this.db.prepare("UPDATE section_scores SET score = score * ?").run(this.settings.relevanceDecay);
        this.db.prepare("INSERT OR REPLACE INTO relevance_meta (key, value) VALUES ('last_decay', ?)").run(String(now));
      }
      const scores = "SELECT section, score FROM section_scores WHERE project = ?";
      return this.db.prepare<[string], [string, number]>(scores).raw().all(posix.basename(folder));
    });
    return new Map(rows);
  }

  close(): void {
    this.stopListening();
    this.db.close();
  }

  private raise(path: string, weight: number): void {
    const section = sectionOf(path);
    if (!section) return;
    const alpha = this.settings.relevanceAlpha;
    const row = { project: posix.basename(posix.dirname(path)), section, gain: weight * alpha, kept: 1 - alpha };
    const update = `UPDATE section_scores SET score = @gain + @kept * score, access_count = access_count + 1,
      last_accessed = datetime('now') WHERE project = @project AND section = @section`;
    const insert = `INSERT INTO section_scores (project, section, score, access_count, last_accessed)
      VALUES (@project, @section, @gain, 1, datetime('now'))`;
    this.attempt(() => this.db.prepare(update).run(row).changes || this.db.prepare(insert).run(row));
  }

  private attempt<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      this.log.warn({ err: error }, "relevance scores cannot be kept");
      return undefined;
    }
  }
}
