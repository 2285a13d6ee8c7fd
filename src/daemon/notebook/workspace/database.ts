/** What is remembered of one store's workspaces. Saves that arrive together share one sync. */

import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Logger } from "pino";
import { DAY_MS } from "../../../common/time.ts";
import { StateDatabase, wasSetAside } from "../../storage/state-database.ts";
import { makeObject, type ObjectId } from "../git/objects.ts";
import { Tree } from "../git/tree.ts";
import type { HistoryPoint } from "../remote/ancestry.ts";
import type { FileStep } from "./apply-changes.ts";
import type { Contents } from "./baseline.ts";
import type { FileCounts, WorkspaceResult } from "./results.ts";

const RECEIPT_LIFE_MS = DAY_MS;

const MIGRATIONS = [
  `CREATE TABLE workspaces (folder TEXT PRIMARY KEY, identity TEXT NOT NULL, state TEXT NOT NULL);
   CREATE TABLE contents (folder TEXT NOT NULL, id TEXT NOT NULL, bytes BLOB NOT NULL, PRIMARY KEY (folder, id));
   CREATE TABLE receipts (
     folder TEXT NOT NULL, key TEXT NOT NULL, result TEXT NOT NULL, expires INTEGER NOT NULL, PRIMARY KEY (folder, key));
   CREATE INDEX receipts_by_age ON receipts (expires);`,
];

type VersionList = [path: string, id: ObjectId | null][];

export interface WorkspaceBase extends HistoryPoint {
  /** Null before the first pull. */
  tree: ObjectId | null;
  /** Which of two pins keeps the tree. The next tree takes the other, so that a crash leaves this one whole. */
  pin: 0 | 1;
  held: VersionList;
  /** Where a file met a folder, and the key of the commit that this stopped. */
  clashes: string[];
  stoppedKey?: string | undefined;
}

export interface WorkspaceState {
  identity: string;
  base: WorkspaceBase;
  /** A commit that may have been published. */
  sent?: Sent | undefined;
  /** Commits that were not found in the store, but can still arrive until it moves past their generation. */
  awaited?: Sent[] | undefined;
  /** A rewrite that may have begun, and the base that holds once it ends. */
  rewrite?: { steps: FileStep[]; next: WorkspaceBase } | undefined;
}

interface Sent {
  key: string | undefined;
  changes: VersionList;
  attempts: Attempt[];
  /** Of the head that the last attempt stood on. */
  generation?: number | undefined;
}

export function unsettled({ awaited = [], sent }: WorkspaceState): Sent[] {
  return sent ? [...awaited, sent] : awaited;
}

export interface Attempt {
  publication: string;
  files: FileCounts[];
}

export interface CommitReceipt {
  key: string;
  result: WorkspaceResult | "unknown";
}

function prepare(db: StateDatabase) {
  return {
    state: db.prepare<[string], string>("SELECT state FROM workspaces WHERE folder = ?").pluck(),
    all: db.prepare<[], { folder: string; identity: string }>("SELECT folder, identity FROM workspaces"),
    save: db.prepare<[string, string, string]>("INSERT OR REPLACE INTO workspaces VALUES (?, ?, ?)"),
    ids: db.prepare<[string], string>("SELECT id FROM contents WHERE folder = ?").pluck(),
    content: db.prepare<[string, string], Buffer>("SELECT bytes FROM contents WHERE folder = ? AND id = ?").pluck(),
    addContent: db.prepare<[string, string, Buffer]>("INSERT OR IGNORE INTO contents VALUES (?, ?, ?)"),
    dropContent: db.prepare<[string, string]>("DELETE FROM contents WHERE folder = ? AND id = ?"),
    receipt: db.prepare<[string, string], string>("SELECT result FROM receipts WHERE folder = ? AND key = ?").pluck(),
    addReceipt: db.prepare<[string, string, string, number]>("INSERT OR REPLACE INTO receipts VALUES (?, ?, ?, ?)"),
    expire: db.prepare<[number]>("DELETE FROM receipts WHERE expires < ?"),
  };
}

export class WorkspaceDatabase {
  /** True if a damaged database was set aside, so a folder without a state may have had one. */
  readonly wasDamaged: boolean;
  private readonly db: StateDatabase;
  private readonly sql: ReturnType<typeof prepare>;
  private batch: { writes: (() => void)[]; done: Promise<void> } | undefined;

  constructor(folder: string, log: Logger) {
    const file = join(folder, "workspaces.db");
    this.db = new StateDatabase({
      file,
      migrations: MIGRATIONS,
      synchronous: "FULL",
      onDamage: () => log.warn("the notebook's baselines were damaged and set aside; each workspace needs a pull"),
    });
    this.sql = prepare(this.db);
    this.wasDamaged = wasSetAside(file);
  }

  state(folder: string): WorkspaceState | undefined {
    const state = this.sql.state.get(folder);
    return state === undefined ? undefined : JSON.parse(state);
  }

  all(): { folder: string; identity: string }[] {
    return this.sql.all.all();
  }

  content(folder: string, id: ObjectId): Buffer | undefined {
    return this.sql.content.get(folder, id);
  }

  receipt(folder: string, key: string): CommitReceipt["result"] | undefined {
    const result = this.sql.receipt.get(folder, key);
    return result === undefined ? undefined : JSON.parse(result);
  }

  /** A tree that was saved with the folder's state. */
  tree(folder: string, id: ObjectId): Tree | undefined {
    return Tree.loadIfWhole(id, (listing) => {
      const body = this.content(folder, listing);
      const object = body && makeObject("tree", body);
      return object?.id === listing ? object : undefined;
    });
  }

  /**
   * Keeps the state with the content of every version that it holds or has sent, and with the listings of its `trees`,
   * so that who changed a file is known without the object cache. Durable once it resolves.
   */
  async save(
    folder: string,
    state: WorkspaceState,
    trees: Tree[],
    contents: Contents,
    receipt?: CommitReceipt,
  ): Promise<void> {
    const { sql } = this;
    const sent = unsettled(state).flatMap(({ changes }) => changes);
    const versions = [...state.base.held, ...sent, ...(state.rewrite?.next.held ?? [])];
    const listings = new Map(trees.flatMap((tree) => tree.treeObjects()).map(({ id, body }) => [id, body]));
    const needed = new Set([...versions.flatMap(([, id]) => id ?? []), ...listings.keys()]);
    const stored = new Set(sql.ids.all(folder));
    const added = [...needed]
      .filter((id) => !stored.has(id))
      .map((id) => ({ id, bytes: listings.get(id) ?? contents.find(id) }));
    await this.write(() => {
      sql.save.run(folder, state.identity, JSON.stringify(state));
      for (const id of stored) if (!needed.has(id)) sql.dropContent.run(folder, id);
      for (const { id, bytes } of added) if (bytes) sql.addContent.run(folder, id, bytes);
      if (!receipt) return;
      sql.expire.run(Date.now());
      sql.addReceipt.run(folder, receipt.key, JSON.stringify(receipt.result), Date.now() + RECEIPT_LIFE_MS);
    });
  }

  private write(work: () => void): Promise<void> {
    if (!this.batch) {
      const writes: (() => void)[] = [];
      const done = setImmediate().then(() => {
        this.batch = undefined;
        this.db.transaction(() => {
          for (const write of writes) write();
        });
      });
      this.batch = { writes, done };
    }
    this.batch.writes.push(work);
    return this.batch.done;
  }

  close(): void {
    this.db.close();
  }
}
