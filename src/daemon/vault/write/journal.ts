/** What the writer must know after a crash: changes under way, the keys that were answered, and what git is owed. */

import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Logger } from "pino";
import { StateDatabase } from "../../storage/state-database.ts";
import { pythonKeys } from "./python-keys.ts";

/** A path that Hive changed and git has not recorded yet. */
export interface OwedCommit {
  id: number;
  /** Vault-relative. The file may be gone: then its deletion is owed. */
  path: string;
  /** The commit's subject if it holds this change alone, without the leading "vault: ". */
  subject: string;
  /** The MCP client that made the change. */
  author: string;
  /** Written with commit=false: it waits for vault_commit or an external committer. */
  held: boolean;
  /** Milliseconds since the epoch. */
  since: number;
  /** Where the file went, if the change was a move. */
  movedTo?: string | null | undefined;
}

/** What is owed to git. It is stored with each write, so it survives a crash. */
export interface Backlog {
  /** Oldest first. Only changes that are on disk; a path recurs when it was changed again. */
  owed(): OwedCommit[];
  settle(ids: readonly number[]): void;
}

/** The keys under which a call may come again. */
export interface Receipt {
  keys: { key: string; expires: number }[];
  /** A digest of the tool's name and arguments. */
  payload: string;
}

export interface Answered {
  /** Null for a key from the Python Hive, which kept none. */
  payload: string | null;
  reply: string;
}

/** One file's part in a change. */
export interface Step {
  path: string;
  /** The version that it replaces or removes; null when the file is new. */
  was: string | null;
  /** The vault-relative temporary file that takes its place; null for a removal. */
  temporary: string | null;
  /** Where a removed file went, if the change is a move. */
  movedTo?: string | undefined;
}

/** A change's rows for the change log, which the journal holds until that log has been synced. */
export interface Unlogged {
  id: number;
  rows: Buffer;
}

export interface Intent {
  id: number;
  root: string;
  steps: Step[];
  keys: string[];
  owed: OwedCommit[];
  /** Its id in the change log. An intent that an earlier release left has none. */
  change?: number | undefined;
}

export interface Proposal {
  root: string;
  steps: Step[];
  receipt: Receipt | undefined;
  reply: string;
  commit: Pick<OwedCommit, "subject" | "author" | "held">;
  unlogged?: Unlogged | undefined;
}

const MIGRATIONS = [
  `CREATE TABLE facts (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
   CREATE TABLE intents (id INTEGER PRIMARY KEY, detail TEXT NOT NULL);
   CREATE TABLE receipts (key TEXT PRIMARY KEY, payload TEXT, reply TEXT NOT NULL, expires INTEGER NOT NULL) WITHOUT ROWID;
   CREATE TABLE owed (
     id INTEGER PRIMARY KEY, vault TEXT NOT NULL, path TEXT NOT NULL, subject TEXT NOT NULL,
     author TEXT NOT NULL, held INTEGER NOT NULL, since INTEGER NOT NULL
   );`,
  `CREATE TABLE unlogged (id INTEGER PRIMARY KEY, rows BLOB NOT NULL);
   ALTER TABLE owed ADD COLUMN moved_to TEXT;
   UPDATE owed SET moved_to = substr(subject, length(path) + 10) WHERE instr(subject, 'move ' || path || ' to ') = 1;`,
];

const TIDY_DELAY_MS = 200;
const EXPIRY_INTERVAL_MS = 3_600_000;

function statements(db: StateDatabase) {
  return {
    fact: db.prepare<[string], number>("SELECT value FROM facts WHERE name = ?").pluck(),
    setFact: db.prepare<[string, number]>("INSERT OR REPLACE INTO facts VALUES (?, ?)"),
    intents: db.prepare<[], { id: number; detail: string }>("SELECT id, detail FROM intents ORDER BY id"),
    addIntent: db.prepare<[string]>("INSERT INTO intents (detail) VALUES (?)"),
    dropIntent: db.prepare<[number]>("DELETE FROM intents WHERE id = ?"),
    receipt: db.prepare<[string, number], Answered>(
      "SELECT payload, reply FROM receipts WHERE key = ? AND expires > ?",
    ),
    addReceipt: db.prepare<[string, string | null, string, number]>(
      "INSERT OR REPLACE INTO receipts VALUES (?, ?, ?, ?)",
    ),
    dropReceipt: db.prepare<[string]>("DELETE FROM receipts WHERE key = ?"),
    expire: db.prepare<[number]>("DELETE FROM receipts WHERE expires <= ?"),
    owed: db.prepare<[string], Omit<OwedCommit, "held"> & { held: number }>(
      "SELECT id, path, subject, author, held, since, moved_to AS movedTo FROM owed WHERE vault = ? ORDER BY id",
    ),
    lastOwed: db.prepare<[], number | null>("SELECT max(id) FROM owed").pluck(),
    addOwed: db.prepare<[number, string, string, string, string, number, number, string | null]>(
      "INSERT INTO owed VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
    ),
    dropOwed: db.prepare<[number]>("DELETE FROM owed WHERE id = ?"),
    unlogged: db.prepare<[], Unlogged>("SELECT id, rows FROM unlogged ORDER BY id"),
    addUnlogged: db.prepare<[number, Buffer]>("INSERT INTO unlogged VALUES (?, ?)"),
    dropUnlogged: db.prepare<[number]>("DELETE FROM unlogged WHERE id = ?"),
  };
}

export class Journal implements Backlog {
  /** Since when this journal has seen every change. It knows nothing of a call sent earlier. */
  readonly createdAt: number;
  /** The last daemon ended without closing the journal, so it may have left temporary files. */
  readonly interrupted: boolean;
  private readonly db: StateDatabase;
  private readonly sql: ReturnType<typeof statements>;
  private readonly vault: string;
  private readonly log: Logger;
  private readonly backlog = new Map<number, OwedCommit>();
  private readonly expiry: NodeJS.Timeout;
  private nextOwed: number;
  /** Rows that are no longer needed, to be deleted with the next transaction rather than with a sync of their own. */
  private spent: (() => void)[] = [];
  private tidying: NodeJS.Timeout | undefined;
  private readonly gathered: (() => void)[] = [];
  private gathering: Promise<void> | undefined;

  /** `vault` is the configured path. Commits owed to another vault wait until that one is served again. */
  constructor(stateDir: string, vault: string, log: Logger) {
    this.vault = vault;
    this.log = log;
    this.db = new StateDatabase({
      file: join(stateDir, "journal.db"),
      migrations: MIGRATIONS,
      synchronous: "FULL",
      onDamage: (keptAs) => log.error({ keptAs }, "the journal was damaged and starts empty"),
    });
    this.sql = statements(this.db);
    const created = this.sql.fact.get("created");
    this.createdAt = created ?? Date.now();
    this.interrupted = this.sql.fact.get("closed") !== 1;
    this.db.transaction(() => {
      // The Python Hive promised that its keys never expire.
      for (const key of created === undefined ? pythonKeys(stateDir, log) : []) {
        this.sql.addReceipt.run(userKey(key), null, JSON.stringify(""), Number.MAX_SAFE_INTEGER);
      }
      this.sql.setFact.run("created", this.createdAt);
      this.sql.setFact.run("closed", 0);
      this.sql.expire.run(Date.now());
    });
    this.nextOwed = (this.sql.lastOwed.get() ?? 0) + 1;
    for (const row of this.sql.owed.all(vault)) this.backlog.set(row.id, { ...row, held: row.held === 1 });
    this.expiry = setInterval(() => this.later(() => this.sql.expire.run(Date.now())), EXPIRY_INTERVAL_MS).unref();
  }

  /** Durably records a change that is about to happen. Those proposed in one turn of the event loop share a sync. */
  async intend({ root, steps, receipt, reply, commit, unlogged }: Proposal): Promise<Intent> {
    const since = Date.now();
    const owed = steps.map(({ path, movedTo = null }) => ({ id: this.nextOwed++, path, ...commit, since, movedTo }));
    const detail = { root, steps, keys: receipt?.keys.map(({ key }) => key) ?? [], owed, change: unlogged?.id };
    let id = 0;
    await this.writeTogether(() => {
      id = Number(this.sql.addIntent.run(JSON.stringify(detail)).lastInsertRowid);
      if (receipt) this.addReceipt(receipt, reply);
      if (unlogged) this.sql.addUnlogged.run(unlogged.id, unlogged.rows);
      for (const row of owed) {
        this.sql.addOwed.run(
          row.id,
          this.vault,
          row.path,
          row.subject,
          row.author,
          Number(row.held),
          since,
          row.movedTo,
        );
      }
    });
    return { id, ...detail };
  }

  /** The change is on disk, so git may have it. */
  applied(intent: Intent): void {
    for (const row of intent.owed) this.backlog.set(row.id, row);
  }

  /** Nothing of the change is left to do after a crash. */
  finished(intent: Intent): void {
    this.later(() => this.sql.dropIntent.run(intent.id));
  }

  /** The change did not happen. Call this before its temporary files go, since their absence means "applied". */
  withdraw(intent: Intent): void {
    const forget = () => {
      this.sql.dropIntent.run(intent.id);
      if (intent.change !== undefined) this.sql.dropUnlogged.run(intent.change);
      for (const key of intent.keys) this.sql.dropReceipt.run(key);
      for (const { id } of intent.owed) this.sql.dropOwed.run(id);
    };
    for (const { id } of intent.owed) this.backlog.delete(id);
    try {
      this.write(forget);
    } catch (error) {
      this.later(forget);
      throw error;
    }
  }

  unfinished(): Intent[] {
    return this.sql.intents.all().map(({ id, detail }) => ({ id, ...JSON.parse(detail) }));
  }

  unlogged(): Unlogged[] {
    return this.sql.unlogged.all();
  }

  /** The change log has these changes on disk. */
  logged(ids: readonly number[]): void {
    this.later(() => {
      for (const id of ids) this.sql.dropUnlogged.run(id);
      this.sql.setFact.run(
        "logged",
        ids.reduce((a, b) => Math.max(a, b), this.lastLogged()),
      );
    });
  }

  lastLogged(): number {
    return this.sql.fact.get("logged") ?? 0;
  }

  /** A recorded reply may quote a note, as a lesson's title does, so each loses its words. The keys still hold. */
  eraseTexts(): void {
    this.write(() => this.db.run("UPDATE receipts SET reply = ?", JSON.stringify("The call was carried out.")));
    this.db.eraseDeleted();
  }

  answered(key: string): Answered | undefined {
    const found = this.sql.receipt.get(key, Date.now());
    if (!found || this.spent.length === 0) return found;
    // The receipt may belong to a change whose withdrawal is still to be written.
    this.write(() => {});
    return this.sql.receipt.get(key, Date.now());
  }

  /** Records the answer to a call that did not go through the writer. */
  remember(receipt: Receipt, reply: string): void {
    this.write(() => this.addReceipt(receipt, reply));
  }

  has(receipt: Receipt): boolean {
    return receipt.keys.every(({ key }) => this.sql.receipt.get(key, Date.now()));
  }

  owed(): OwedCommit[] {
    return [...this.backlog.values()];
  }

  settle(ids: readonly number[]): void {
    for (const id of ids) {
      if (this.backlog.delete(id)) this.later(() => this.sql.dropOwed.run(id));
    }
  }

  /** No temporary file is left in the vault, so the next start need not look for any. */
  markSwept(): void {
    this.later(() => this.sql.setFact.run("closed", 1));
  }

  close(): void {
    clearInterval(this.expiry);
    this.tidy();
    this.db.close();
  }

  private addReceipt({ keys, payload }: Receipt, reply: string): void {
    for (const { key, expires } of keys) this.sql.addReceipt.run(key, payload, reply, expires);
  }

  private write(work: () => void): void {
    this.db.transaction(() => {
      for (const drop of this.spent) drop();
      work();
    });
    this.spent = [];
    clearTimeout(this.tidying);
    this.tidying = undefined;
  }

  private writeTogether(work: () => void): Promise<void> {
    this.gathered.push(work);
    this.gathering ??= setImmediate().then(() => {
      const batch = this.gathered.splice(0);
      this.gathering = undefined;
      this.write(() => {
        for (const each of batch) each();
      });
    });
    return this.gathering;
  }

  private later(work: () => void): void {
    this.spent.push(work);
    this.tidying ??= setTimeout(() => this.tidy(), TIDY_DELAY_MS).unref();
  }

  private tidy(): void {
    clearTimeout(this.tidying);
    this.tidying = undefined;
    try {
      this.write(() => {});
    } catch (error) {
      this.log.warn({ err: error }, "the journal cannot be written");
    }
  }
}

/** Keeps a caller's own `idempotency_key` apart from the keys that relays make. */
export function userKey(key: string): string {
  return `user:${key}`;
}
