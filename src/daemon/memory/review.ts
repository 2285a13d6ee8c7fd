/** What waits for a person's review, and what they decided: proposed lessons, and pairs that are no duplicates. */
import { join } from "node:path";
import type { Logger } from "pino";
import type { LessonText } from "../../common/protocol/lesson.ts";
import { Listeners } from "../async/listeners.ts";
import { StateDatabase } from "../storage/state-database.ts";

const MIGRATIONS = [
  `CREATE TABLE conversations (id TEXT PRIMARY KEY, examined INTEGER NOT NULL DEFAULT 0, waiting INTEGER NOT NULL);
   CREATE TABLE proposals (
     id INTEGER PRIMARY KEY AUTOINCREMENT, conversation TEXT NOT NULL, key TEXT NOT NULL UNIQUE, lesson TEXT NOT NULL,
     dismissed INTEGER NOT NULL DEFAULT 0
   );
   CREATE TABLE distinct_pairs (pair TEXT PRIMARY KEY);`,
];

export interface StoredProposal {
  id: number;
  conversation: string;
  lesson: LessonText;
}

type Row = Omit<StoredProposal, "lesson"> & { lesson: string };

const OPEN = "SELECT id, conversation, lesson FROM proposals WHERE NOT dismissed";

const proposalOf = (row: Row): StoredProposal => ({ ...row, lesson: JSON.parse(row.lesson) });
const pairOf = (ids: readonly string[]) => ids.toSorted().join(" ");

export class Review {
  private readonly changed = new Listeners<void>();
  readonly onChange = this.changed.add;
  private readonly db: StateDatabase;

  constructor(
    stateDir: string,
    private readonly log: Logger,
  ) {
    this.db = new StateDatabase({
      file: join(stateDir, "review.db"),
      migrations: MIGRATIONS,
      synchronous: "NORMAL",
      createOn: "first write",
      onOpen: (db) => db.pragma("secure_delete = ON"),
      onDamage: (keptAs) => log.error({ keptAs }, "the proposed lessons were damaged and start empty"),
    });
  }

  /** The conversation has turns that the worker has yet to see. */
  enqueue(conversation: string): void {
    const sql = "INSERT INTO conversations (id, waiting) VALUES (?, 1) ON CONFLICT DO UPDATE SET waiting = 1";
    this.db.run(sql, conversation);
  }

  /** The conversation that was first queued last, with the number of its turns that the worker has seen. */
  nextWaiting(): { id: string; examined: number } | undefined {
    return this.db.get("SELECT id, examined FROM conversations WHERE waiting ORDER BY rowid DESC LIMIT 1");
  }

  dequeue(conversation: string): void {
    this.db.run("UPDATE conversations SET waiting = 0 WHERE id = ?", conversation);
  }

  /** A `key` is proposed once, also if it was dismissed. Nothing is kept of a conversation that was forgotten meanwhile. */
  record(conversation: string, examined: number, found: readonly { key: string; lesson: LessonText }[]): void {
    this.db.transaction(() => {
      const known = this.db.run("UPDATE conversations SET examined = ? WHERE id = ?", examined, conversation).changes;
      for (const { key, lesson } of known ? found : []) {
        const sql = "INSERT OR IGNORE INTO proposals (conversation, key, lesson) VALUES (?, ?, ?)";
        this.db.run(sql, conversation, key, JSON.stringify(lesson));
      }
    });
    this.announce();
  }

  /** The latest first. */
  proposals(): StoredProposal[] {
    return this.db.all<Row>(`${OPEN} ORDER BY id DESC`).map(proposalOf);
  }

  proposal(id: number): StoredProposal | undefined {
    const row = this.db.get<Row>(`${OPEN} AND id = ?`, id);
    return row && proposalOf(row);
  }

  /** The proposal was approved or turned down. Its key stays, so that it is not proposed again. */
  dismiss(id: number): void {
    this.db.run("UPDATE proposals SET dismissed = 1, lesson = '' WHERE id = ?", id);
    this.announce();
  }

  forget(conversations: readonly string[]): void {
    if (!this.db.exists()) return;
    const ids = JSON.stringify(conversations);
    this.db.transaction(() => {
      this.db.run("DELETE FROM proposals WHERE conversation IN (SELECT value FROM json_each(?))", ids);
      this.db.run("DELETE FROM conversations WHERE id IN (SELECT value FROM json_each(?))", ids);
    });
    // The write-ahead log would keep the texts.
    this.db.get("PRAGMA wal_checkpoint(TRUNCATE)");
    this.announce();
  }

  markDistinct(lessonIds: readonly string[]): void {
    this.db.run("INSERT OR IGNORE INTO distinct_pairs VALUES (?)", pairOf(lessonIds));
    this.announce();
  }

  areDistinct(lessonIds: readonly string[]): boolean {
    return this.db.get("SELECT 1 FROM distinct_pairs WHERE pair = ?", pairOf(lessonIds)) !== undefined;
  }

  close(): void {
    this.db.close();
  }

  private announce(): void {
    this.changed.tell().catch((error) => this.log.error({ err: error }, "a listener to proposals failed"));
  }
}
