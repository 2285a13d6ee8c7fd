/** The record of what each hook told which host, and of what the user found not relevant. It is as private as conversations. */
import { join } from "node:path";
import type { Logger } from "pino";
import { HiveError } from "../../common/errors.ts";
import type {
  ConversationFilter,
  Paged,
  Paging,
  RecalledDay,
  RecalledEntry,
  RecalledMemory,
} from "../../common/protocol/conversations.ts";
import { maskSecrets } from "../../common/secrets.ts";
import type { Settings } from "../../common/settings/load.ts";
import { DAY_MS, localDate } from "../../common/time.ts";
import { looseName } from "../../common/wording.ts";
import { Listeners } from "../async/listeners.ts";
import { StateDatabase } from "../storage/state-database.ts";
import { placeName } from "./catalog.ts";

const MIGRATIONS = [
  `CREATE TABLE entries (
     id INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL, day TEXT NOT NULL, tokens INTEGER NOT NULL, host TEXT NOT NULL,
     event TEXT NOT NULL, conversation TEXT NOT NULL, project TEXT NOT NULL, prompt TEXT NOT NULL, text TEXT NOT NULL
   );
   CREATE INDEX by_time ON entries (time);
   CREATE INDEX by_day ON entries (day, tokens);
   CREATE INDEX by_conversation ON entries (conversation);
   CREATE TABLE memories (
     entry INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE, key TEXT NOT NULL, kind TEXT NOT NULL,
     title TEXT NOT NULL, source TEXT NOT NULL, irrelevant INTEGER NOT NULL DEFAULT 0, UNIQUE (entry, key)
   );
   CREATE INDEX by_source ON memories (source);
   CREATE INDEX marked ON memories (key) WHERE irrelevant;`,
];

const BYTES_PER_TOKEN = 4;
const EXPIRY_CHECK_MS = 3_600_000;
/** Bounds the comparisons that one memory can cost a prompt. */
const MAX_MARKS = 20;

export type Telling = Omit<RecalledEntry, "id" | "time" | "tokens" | "memories"> & {
  memories: readonly Omit<RecalledMemory, "irrelevant">[];
};

export class Recalled {
  private readonly changed = new Listeners<void>();
  readonly onChange = this.changed.add;
  private readonly db: StateDatabase;
  private readonly settings: Settings;
  private readonly log: Logger;
  private readonly expiry: NodeJS.Timeout;

  constructor({ settings, log }: { settings: Settings; log: Logger }) {
    this.settings = settings;
    this.log = log;
    this.db = new StateDatabase({
      file: join(settings.stateDir, "recalled.db"),
      migrations: MIGRATIONS,
      synchronous: "NORMAL",
      createOn: "first write",
      onOpen: (db) => db.pragma("secure_delete = ON"),
      onDamage: (keptAs) => log.error({ keptAs }, "the record of what was recalled was damaged and starts empty"),
    });
    this.expire();
    this.expiry = setInterval(() => this.expire(), EXPIRY_CHECK_MS).unref();
  }

  record({ memories, prompt, text, ...entry }: Telling): void {
    const now = new Date();
    this.db.transaction(() => {
      const { lastInsertRowid } = this.db.run(
        `INSERT INTO entries (time, day, tokens, host, event, conversation, project, prompt, text)
         VALUES (:time, :day, :tokens, :host, :event, :conversation, :project, :prompt, :text)`,
        {
          ...entry,
          time: now.toISOString(),
          day: localDate(now),
          tokens: Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN),
          prompt: maskSecrets(prompt),
          text: maskSecrets(text),
        },
      );
      for (const { key, kind, title, source } of memories) {
        const sql = "INSERT OR IGNORE INTO memories (entry, key, kind, title, source) VALUES (?, ?, ?, ?, ?)";
        this.db.run(sql, lastInsertRowid, key, kind, maskSecrets(title), source);
      }
    });
    this.announce();
  }

  /** The latest first. */
  list({ limit, offset = 0 }: Paging): Paged<RecalledEntry> {
    const rows = this.db.all<Omit<RecalledEntry, "memories">>(
      `SELECT id, time, host, event, conversation, project, prompt, text, tokens FROM entries
       ORDER BY id DESC LIMIT ? OFFSET ?`,
      limit,
      offset,
    );
    const items = rows.map((row) => {
      const sql = "SELECT key, kind, title, source, irrelevant FROM memories WHERE entry = ? ORDER BY rowid";
      const memories = this.db.all<Omit<RecalledMemory, "irrelevant"> & { irrelevant: number }>(sql, row.id);
      return { ...row, memories: memories.map((memory) => ({ ...memory, irrelevant: memory.irrelevant === 1 })) };
    });
    return { items, total: this.db.get<{ total: number }>("SELECT count(*) total FROM entries")?.total ?? 0 };
  }

  /** One item for each of the last days, the oldest first, also for days on which nothing was told. */
  days(count: number): RecalledDay[] {
    const today = Date.parse(localDate());
    const dates = Array.from({ length: count }, (_, index) =>
      new Date(today - (count - 1 - index) * DAY_MS).toISOString().slice(0, 10),
    );
    const sql = "SELECT day date, count(*) entries, sum(tokens) tokens FROM entries WHERE day >= ? GROUP BY day";
    const rows = this.db.all<RecalledDay>(sql, dates[0] ?? "");
    return dates.map((date) => rows.find((row) => row.date === date) ?? { date, entries: 0, tokens: 0 });
  }

  /** Keeps a memory from prompts like this entry's, or lets it be told for them again. */
  markIrrelevant(entryId: number, key: string, irrelevant = true): void {
    const sql = "UPDATE memories SET irrelevant = ? WHERE entry = ? AND key = ?";
    if (this.db.run(sql, Number(irrelevant), entryId, key).changes === 0) {
      throw new HiveError("NOT_FOUND", "That entry has expired or was forgotten. Load the list again.");
    }
    this.announce();
  }

  /** The prompts for which the user found this memory not relevant. */
  promptsRejecting(key: string): string[] {
    const sql = `SELECT prompt FROM memories JOIN entries ON id = entry
                 WHERE key = ? AND irrelevant AND prompt != '' ORDER BY id DESC LIMIT ${MAX_MARKS}`;
    return this.db.all<{ prompt: string }>(sql, key).map(({ prompt }) => prompt);
  }

  /** The conversations that were told something in this project and time. */
  conversations({ place, project = place?.project, since = "", until = "9" }: ConversationFilter): string[] {
    // An entry knows no repository.
    if (place && !project) return [];
    const sql = "SELECT DISTINCT conversation, project FROM entries WHERE time >= ? AND time < ?";
    const isNamed = (folder: string) =>
      !project || folder === project || placeName({ project: folder, repository: "" }) === looseName(project);
    return this.db
      .all<{ conversation: string; project: string }>(sql, since, until)
      .flatMap((row) => (isNamed(row.project) ? row.conversation : []));
  }

  /** Removes what was told in these conversations, and every entry that quotes one of them. */
  forget(conversations: readonly string[]): void {
    this.remove(
      `conversation IN (SELECT value FROM json_each(:ids))
       OR id IN (SELECT entry FROM memories WHERE source IN (SELECT value FROM json_each(:ids)))`,
      { ids: JSON.stringify(conversations) },
    );
  }

  close(): void {
    clearInterval(this.expiry);
    this.db.close();
  }

  /** An entry with feedback stays for as long as conversations do, or the memory would come back after a month. */
  private expire(): void {
    const { recalledDays, conversationDays } = this.settings;
    const before = (days: number) => (days > 0 ? new Date(Date.now() - days * DAY_MS).toISOString() : "");
    try {
      this.remove("time < :all OR (time < :unmarked AND id NOT IN (SELECT entry FROM memories WHERE irrelevant))", {
        all: before(conversationDays),
        unmarked: before(recalledDays),
      });
    } catch (error) {
      this.log.error({ err: error }, "the record of what was recalled cannot be pruned");
    }
  }

  private remove(where: string, values: Record<string, string>): void {
    if (!this.db.exists() || this.db.run(`DELETE FROM entries WHERE ${where}`, values).changes === 0) return;
    // The write-ahead log would keep the texts.
    this.db.get("PRAGMA wal_checkpoint(TRUNCATE)");
    this.announce();
  }

  private announce(): void {
    this.changed.tell().catch((error) => this.log.error({ err: error }, "a listener to the recalled record failed"));
  }
}
