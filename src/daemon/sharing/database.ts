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
import { StateDatabase } from "../storage/state-database.ts";
import { idOf } from "./plain-text.ts";

const SCHEMA = `
  CREATE TABLE bases (path TEXT PRIMARY KEY, local TEXT NOT NULL, remote TEXT NOT NULL, text TEXT NOT NULL);
  CREATE TABLE news (path TEXT PRIMARY KEY, kind TEXT NOT NULL, author TEXT NOT NULL, time TEXT NOT NULL);
  CREATE TABLE allowed (path TEXT NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (path, digest));
  CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);`;

const LOSSES_AND_PAST = `
  CREATE TABLE losses (path TEXT PRIMARY KEY, time INTEGER NOT NULL, held INTEGER NOT NULL, text TEXT NOT NULL);
  CREATE TABLE past (path TEXT NOT NULL, id TEXT NOT NULL, time INTEGER NOT NULL, PRIMARY KEY (path, id));
  CREATE INDEX past_by_time ON past (time);
  INSERT OR REPLACE INTO losses
    SELECT loss.value ->> 'path', loss.value ->> 'time',
      (SELECT count(*) FROM bases) + json_array_length(facts.value), loss.value ->> 'text'
    FROM facts, json_each(facts.value) AS loss WHERE name = 'losses';
  DELETE FROM facts WHERE name = 'losses';`;

/** How long the ids of earlier baselines are kept. */
const PAST_MS = 90 * DAY_MS;

/** The newest text of a file that both sides have taken in. The ids differ where the notebook's copy has CRLF or a BOM. */
export interface SharedBase {
  local: ObjectId;
  remote: ObjectId;
}

export interface News {
  path: string;
  kind: "added" | "changed" | "deleted";
  author: string;
  time: string;
}

/** A local change. A null text is a deletion. */
export interface LocalChange {
  path: string;
  text: string | null;
}

/** A publication whose fate is not known yet, and the generation that it stood on. */
export interface Sent {
  publication: string;
  generation: number;
  changes: LocalChange[];
}

export type SharingSide = "local" | "remote";

/** A file that was lately deleted or emptied, which may turn out to be the start of a wipe. */
export interface Loss {
  path: string;
  /** How many files the folder had before. */
  held: number;
}

export interface PauseQuestion {
  about: SharingSide | "git" | "store";
  text: string;
}

interface Facts {
  generation: number;
  gitMark: string | null;
  /** Where git stood when its pulls were last looked through for outdated notes. */
  pullMark: string | null;
  question: PauseQuestion | null;
  sent: Sent[];
  lastSync: string | null;
}

export class SharingDatabase {
  private readonly db: StateDatabase;
  private readonly file: string;
  private readonly known = new Map<string, SharedBase>();
  private readonly values: Facts = {
    generation: 0,
    gitMark: null,
    pullMark: null,
    question: null,
    sent: [],
    lastSync: null,
  };

  constructor(settings: Settings, folder: string, log: Logger) {
    const home = join(settings.stateDir, "sharing");
    makePrivateFolder(home);
    const identity = JSON.stringify([realPath(settings.vaultPath), storeName(settings), folder]);
    this.file = join(home, `${createHash("sha256").update(identity).digest("hex").slice(0, 16)}.db`);
    this.db = new StateDatabase({
      file: this.file,
      migrations: [SCHEMA, LOSSES_AND_PAST],
      synchronous: "FULL",
      onDamage: (keptAs) => log.warn({ keptAs }, "a shared folder's records are damaged; both sides are merged afresh"),
    });
    const bases = this.db.prepare<[], SharedBase & { path: string }>("SELECT path, local, remote FROM bases");
    for (const { path, ...base } of bases.all()) this.known.set(path, base);
    const facts = this.db.prepare<[], { name: string; value: string }>("SELECT * FROM facts");
    for (const { name, value } of facts.all()) Object.assign(this.values, { [name]: JSON.parse(value) });
  }

  get bases(): ReadonlyMap<string, SharedBase> {
    return this.known;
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
  advance(changes: readonly (LocalChange & { remote?: ObjectId | undefined })[], facts: Partial<Facts> = {}): void {
    const moved = new Map<string, SharedBase | undefined>();
    const put = this.db.prepare("INSERT OR REPLACE INTO bases VALUES (?, ?, ?, ?)");
    const drop = this.db.prepare("DELETE FROM bases WHERE path = ?");
    const retire = this.db.prepare("INSERT OR REPLACE INTO past SELECT path, local, ? FROM bases WHERE path = ?");
    this.db.transaction(() => {
      this.db.run("DELETE FROM past WHERE time < ?", Date.now() - PAST_MS);
      for (const { path, text, remote } of changes) {
        retire.run(Date.now(), path);
        const local = text === null ? undefined : idOf(text);
        const base = local === undefined ? undefined : { local, remote: remote ?? local };
        if (base) put.run(path, base.local, base.remote, text);
        else drop.run(path);
        moved.set(path, base);
      }
      this.note(facts);
    });
    for (const [path, base] of moved) {
      if (base) this.known.set(path, base);
      else this.known.delete(path);
    }
  }

  hadBase(path: string, id: ObjectId): boolean {
    return this.db.get("SELECT 1 FROM past WHERE path = ? AND id = ?", path, id) !== undefined;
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
}
