/** What the daemon remembers between the hooks of one conversation, also across a restart. */
import { createHash } from "node:crypto";
import { join } from "node:path";
import type { Logger } from "pino";
import type { ConversationFilter, ConversationSummary, Place } from "../../common/protocol/conversations.ts";
import { maskSecrets } from "../../common/secrets.ts";
import { DAY_MS } from "../../common/time.ts";
import { StateDatabase } from "../storage/state-database.ts";
import { conditions, placeName, titleFrom } from "./catalog.ts";

const MIGRATIONS = [
  `CREATE TABLE told (conversation TEXT NOT NULL, digest TEXT NOT NULL, at INTEGER NOT NULL, PRIMARY KEY (conversation, digest)) WITHOUT ROWID;
   CREATE TABLE recorded (request TEXT PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID;
   CREATE TABLE unanswered (
     id TEXT PRIMARY KEY, host TEXT NOT NULL, project TEXT NOT NULL, repository TEXT NOT NULL, name TEXT NOT NULL,
     updated TEXT NOT NULL, prompt TEXT NOT NULL
   );`,
];

const KEPT_MS = 30 * DAY_MS;

/** A prompt whose turn has not ended. `id` is its conversation's. */
export interface Unanswered extends Place {
  id: string;
  host: string;
  time: string;
  prompt: string;
}

/** What was told is remembered where recording is off too, so only a digest of its key is kept. */
const digestOf = (conversation: string, key: string) =>
  createHash("sha256").update(`${conversation}\n${key}`).digest("base64url").slice(0, 16);

export class HookSessions {
  private readonly db: StateDatabase;
  private prunedAt = 0;

  constructor(stateDir: string, log: Logger) {
    this.db = new StateDatabase({
      file: join(stateDir, "hook-sessions.db"),
      migrations: MIGRATIONS,
      synchronous: "NORMAL",
      createOn: "first write",
      onOpen: (db) => db.pragma("secure_delete = ON"),
      onDamage: (keptAs) => log.error({ keptAs }, "the state of open conversations was damaged and starts empty"),
    });
  }

  wasTold(conversation: string, key: string): boolean {
    const sql = "SELECT 1 FROM told WHERE conversation = ? AND digest = ?";
    return this.db.get(sql, conversation, digestOf(conversation, key)) !== undefined;
  }

  markTold(conversation: string, keys: readonly string[]): void {
    const sql = "INSERT OR REPLACE INTO told VALUES (?, ?, ?)";
    this.db.transaction(() => {
      for (const key of keys) this.db.run(sql, conversation, digestOf(conversation, key), Date.now());
    });
    this.prune();
  }

  /** After compaction the model no longer has what it was told. */
  clearTold(conversation: string): void {
    this.db.run("DELETE FROM told WHERE conversation = ?", conversation);
  }

  wasRecorded(request: string): boolean {
    return this.db.get("SELECT 1 FROM recorded WHERE request = ?", request) !== undefined;
  }

  /** Notes that a request is recorded, together with the prompt that its conversation now waits on, if any. */
  markRecorded(request: string, conversation: string, waiting?: Unanswered): void {
    this.db.transaction(() => {
      this.db.run("INSERT OR IGNORE INTO recorded VALUES (?, ?)", request, Date.now());
      this.db.run("DELETE FROM unanswered WHERE id = ?", conversation);
      if (!waiting) return;
      const sql = "INSERT INTO unanswered VALUES (:id, :host, :project, :repository, :name, :time, :prompt)";
      this.db.run(sql, { ...waiting, name: placeName(waiting), prompt: maskSecrets(waiting.prompt) });
    });
    this.prune();
  }

  unanswered(conversation: string): Unanswered | undefined {
    const sql = "SELECT id, host, project, repository, updated time, prompt FROM unanswered WHERE id = ?";
    return this.db.get<Unanswered>(sql, conversation);
  }

  /** A conversation as far as its waiting prompt shows it, for one that has no turn yet. */
  summary(conversation: string): ConversationSummary | undefined {
    const waiting = this.unanswered(conversation);
    if (!waiting) return undefined;
    const { time, prompt, ...origin } = waiting;
    return { ...origin, title: titleFrom(prompt), started: time, updated: time, ended: false, turns: 0 };
  }

  /** The ids of the conversations. */
  unansweredMatching(filter: ConversationFilter): string[] {
    const [where, values] = conditions(filter);
    return this.db.all<{ id: string }>(`SELECT id FROM unanswered WHERE ${where}`, ...values).map(({ id }) => id);
  }

  /** Leaves no byte of the prompts of these conversations, answered or not. */
  forget(conversations: readonly string[]): void {
    if (!this.db.exists()) return;
    this.db.run("DELETE FROM unanswered WHERE id IN (SELECT value FROM json_each(?))", JSON.stringify(conversations));
    this.db.get("PRAGMA wal_checkpoint(TRUNCATE)");
  }

  close(): void {
    this.db.close();
  }

  private prune(): void {
    if (Date.now() - this.prunedAt < DAY_MS) return;
    this.prunedAt = Date.now();
    for (const table of ["told", "recorded"]) this.db.run(`DELETE FROM ${table} WHERE at < ?`, Date.now() - KEPT_MS);
  }
}
