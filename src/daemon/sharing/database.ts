/** What one shared folder remembers across restarts. */

import { createHash } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Logger } from "pino";
import { realPath, storeName } from "../../common/instance.ts";
import { makePrivateFolder } from "../../common/security/private-files.ts";
import type { Settings } from "../../common/settings/load.ts";
import { DAY_MS } from "../../common/time.ts";
import type { ObjectId } from "../notebook/git/objects.ts";
import type { HistoryPoint } from "../notebook/remote/ancestry.ts";
import { StateDatabase } from "../storage/state-database.ts";
import type { SeenChange } from "./local-changes.ts";
import { hasText, idOf } from "./plain-text.ts";
import type { BaseChange, Facts, LocalChange, Loss, News, SeenFile, Sent, SharedBase, Suspect } from "./records.ts";
import { MIGRATIONS } from "./schema.ts";

/** How long the ids of a file's earlier texts are kept. */
const PAST_MS = 90 * DAY_MS;

export class SharingDatabase {
  private readonly db: StateDatabase;
  private readonly file: string;
  private readonly known = new Map<string, SharedBase>();
  private readonly scanned = new Map<string, SeenFile>();
  private readonly values: Facts = {
    generation: 0,
    point: null,
    question: null,
    sent: [],
    lastSync: null,
    lastChange: null,
    newestFile: 0,
    folderIdentity: null,
    git: null,
  };

  constructor(settings: Settings, folder: string, log: Logger) {
    const home = join(settings.stateDir, "sharing");
    makePrivateFolder(home);
    const identity = JSON.stringify([realPath(settings.vaultPath), storeName(settings), folder]);
    this.file = join(home, `${createHash("sha256").update(identity).digest("hex").slice(0, 16)}.db`);
    this.db = new StateDatabase({
      file: this.file,
      migrations: MIGRATIONS,
      synchronous: "FULL",
      onDamage: (keptAs) => log.warn({ keptAs }, "a shared folder's records are damaged; both sides are merged afresh"),
    });
    this.load();
  }

  get bases(): ReadonlyMap<string, SharedBase> {
    return this.known;
  }

  get seen(): ReadonlyMap<string, SeenFile> {
    return this.scanned;
  }

  get point(): HistoryPoint {
    return this.values.point ?? { generation: this.values.generation };
  }

  get facts(): Readonly<Facts> {
    return this.values;
  }

  /** Writes only what differs. */
  note(facts: Partial<Facts>): void {
    const before = new Map<string, unknown>(Object.entries(this.values));
    for (const [name, value] of Object.entries(facts)) {
      const json = JSON.stringify(value);
      if (json === JSON.stringify(before.get(name))) continue;
      this.db.run("INSERT OR REPLACE INTO facts VALUES (?, ?)", name, json);
    }
    Object.assign(this.values, facts);
  }

  baseText(path: string): string | undefined {
    return this.db.get<{ text: string }>("SELECT text FROM bases WHERE path = ?", path)?.text;
  }

  /** Moves baselines, and notes `facts` in the same transaction. */
  advance(changes: readonly BaseChange[], facts: Partial<Facts> = {}): void {
    this.inTransaction(() => {
      this.retire(changes);
      for (const { path, text, remote } of changes) {
        const local = text === null ? undefined : idOf(text);
        if (local === undefined) {
          this.db.run("DELETE FROM bases WHERE path = ?", path);
          this.known.delete(path);
        } else {
          this.db.run("INSERT OR REPLACE INTO bases VALUES (?, ?, ?, ?)", path, local, remote ?? local, text);
          this.known.set(path, { local, remote: remote ?? local });
        }
        this.setSeen(path, this.scanned.get(path)?.id ?? null, false);
      }
      this.note(facts);
    });
  }

  /** The notebook's text is now the file's, and its baseline. */
  received(change: BaseChange): void {
    this.inTransaction(() => {
      this.advance([change]);
      this.setSeen(change.path, this.known.get(change.path)?.local ?? null, false);
    });
  }

  /** Notes publications that may have landed. What they replace is the past from here on. */
  expect(sent: Sent[]): void {
    this.inTransaction(() => {
      this.retire(sent.at(-1)?.changes ?? []);
      this.note({ sent });
    });
  }

  /** The text that this machine last sent or received. */
  lastShared(path: string): ObjectId | null {
    const sent = this.values.sent.at(-1)?.changes.find((change) => change.path === path);
    if (!sent) return this.known.get(path)?.local ?? null;
    return sent.text === null ? null : idOf(sent.text);
  }

  /** True if the file had this text at some time before it was last shared. */
  hadShared(path: string, id: ObjectId): boolean {
    return this.db.get("SELECT 1 FROM past WHERE path = ? AND id = ?", path, id) !== undefined;
  }

  /** True for a state that needs no judging: the shared one, or the one that a suspect had before. */
  isTrusted(path: string, id: ObjectId | null): boolean {
    const sql = "SELECT 1 FROM suspects WHERE path = ? AND trusted IS ?";
    return id === this.lastShared(path) || this.db.get(sql, path, id) !== undefined;
  }

  /** Records a scan in one step, so that no change is ever seen without being judged. */
  see(changes: readonly SeenChange[], suspects: readonly Suspect[], facts: Partial<Facts>): void {
    this.inTransaction(() => {
      for (const { path, now, outside, passed } of changes) {
        if ([now, outside ?? now].some(({ id }) => this.isTrusted(path, id))) this.clearSuspects([path]);
        const lost = outside ? !hasText(outside.id) : this.scanned.get(path)?.lost;
        this.setSeen(path, now.id, Boolean(lost) && this.known.has(path));
        for (const id of now.id === null ? passed : [...passed, now.id]) {
          this.db.run("INSERT OR REPLACE INTO unsent VALUES (?, ?, ?)", path, id, Date.now());
        }
      }
      this.addSuspects(suspects);
      this.note(facts);
    });
  }

  suspects(): Suspect[] {
    return this.db.all<Suspect>("SELECT * FROM suspects");
  }

  addSuspects(suspects: readonly Suspect[]): void {
    const put = this.db.prepare(`
      INSERT INTO suspects VALUES (@path, @change, @text, @trusted)
      ON CONFLICT DO UPDATE SET change = @change, text = @text WHERE @change <> 'pulled'`);
    this.db.transaction(() => {
      for (const suspect of suspects) put.run(suspect);
    });
  }

  /** These files count as edited from here on. */
  clearSuspects(paths: readonly string[]): void {
    this.inTransaction(() => {
      for (const path of paths) {
        this.db.run("DELETE FROM suspects WHERE path = ?", path);
        this.setSeen(path, this.scanned.get(path)?.id ?? null, false);
      }
    });
  }

  /** Makes the state in which each suspect was found its baseline. */
  rebaseOnSuspects(): void {
    this.inTransaction(() => {
      this.advance(this.suspects());
      this.db.run("DELETE FROM suspects");
    });
  }

  /** Keeps the texts that these files' baselines have now. */
  addLosses(paths: readonly string[], held: number): void {
    const put = this.db.prepare("INSERT OR REPLACE INTO losses SELECT path, ?, ?, text FROM bases WHERE path = ?");
    this.db.transaction(() => {
      for (const path of paths) put.run(Date.now(), held, path);
    });
  }

  losses(): Loss[] {
    return this.db.all<Loss>("SELECT path, held FROM losses");
  }

  lostText(path: string): string | undefined {
    return this.db.get<{ text: string }>("SELECT text FROM losses WHERE path = ?", path)?.text;
  }

  forgetLosses(before = Infinity): void {
    this.db.run("DELETE FROM losses WHERE time < ?", before);
  }

  allow(path: string, digest: string): void {
    this.db.run("INSERT OR IGNORE INTO allowed VALUES (?, ?)", path, digest);
  }

  isAllowed(path: string, digest: string): boolean {
    return this.db.get("SELECT 1 FROM allowed WHERE path = ? AND digest = ?", path, digest) !== undefined;
  }

  /** One item for each path: to a reader who has not seen it yet, a new note stays new. */
  addNews(news: News): void {
    const untold = this.db.get<News>("SELECT * FROM news WHERE path = ?", news.path);
    const kind = untold?.kind === "added" && news.kind === "changed" ? "added" : news.kind;
    this.db.run("INSERT OR REPLACE INTO news VALUES (@path, @kind, @author, @time)", { ...news, kind });
  }

  takeNews(wanted: (path: string) => boolean): News[] {
    const all = this.db.all<News>("SELECT * FROM news ORDER BY time DESC, path");
    const taken = all.filter(({ path }) => wanted(path));
    const drop = this.db.prepare("DELETE FROM news WHERE path = ?");
    this.db.transaction(() => {
      for (const { path } of taken) drop.run(path);
    });
    return taken;
  }

  close(): void {
    this.db.close();
  }

  /** Deletes the database's files. Call it after `close`. */
  erase(): void {
    for (const suffix of ["", "-wal", "-shm"]) rmSync(this.file + suffix, { force: true });
  }

  private load(): void {
    this.known.clear();
    this.scanned.clear();
    for (const { path, ...base } of this.db.all<SharedBase & { path: string }>(
      "SELECT path, local, remote FROM bases",
    )) {
      this.known.set(path, base);
    }
    for (const { path, id, lost } of this.db.all<{ path: string; id: ObjectId | null; lost: number }>(
      "SELECT * FROM seen",
    )) {
      this.scanned.set(path, { id, lost: lost === 1 });
    }
    for (const { name, value } of this.db.all<{ name: string; value: string }>("SELECT * FROM facts")) {
      Object.assign(this.values, { [name]: JSON.parse(value) });
    }
  }

  /** What is held in memory follows a transaction that fails. */
  private inTransaction(work: () => void): void {
    try {
      this.db.transaction(work);
    } catch (error) {
      this.load();
      throw error;
    }
  }

  private setSeen(path: string, id: ObjectId | null, lost: boolean): void {
    if (id === null && !lost) {
      this.db.run("DELETE FROM seen WHERE path = ?", path);
      this.scanned.delete(path);
    } else {
      this.db.run("INSERT OR REPLACE INTO seen VALUES (?, ?, ?)", path, id, Number(lost));
      this.scanned.set(path, { id, lost });
    }
  }

  /** Adds these files' baselines, and the texts that they have had since, to their past. */
  private retire(changes: readonly LocalChange[]): void {
    for (const table of ["past", "unsent"]) this.db.run(`DELETE FROM ${table} WHERE time < ?`, Date.now() - PAST_MS);
    for (const { path } of changes) {
      this.db.run("INSERT OR REPLACE INTO past SELECT path, local, ? FROM bases WHERE path = ?", Date.now(), path);
      this.db.run("INSERT OR REPLACE INTO past SELECT * FROM unsent WHERE path = ?", path);
      this.db.run("DELETE FROM unsent WHERE path = ?", path);
    }
  }
}
