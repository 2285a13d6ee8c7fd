/** What the editor remembers about agents across a restart. The file is opened on first use. */

import { join } from "node:path";
import type { Logger } from "pino";
import { DAY_MS } from "../../../common/time.ts";
import { StateDatabase, wasSetAside } from "../../storage/state-database.ts";

const MIGRATIONS = [
  `CREATE TABLE agents (key TEXT PRIMARY KEY, state TEXT NOT NULL, at INTEGER NOT NULL) WITHOUT ROWID;
   CREATE TABLE baselines (
     document TEXT NOT NULL, agent TEXT NOT NULL REFERENCES agents ON DELETE CASCADE, PRIMARY KEY (document, agent)
   ) WITHOUT ROWID;
   CREATE TABLE prints (
     document TEXT NOT NULL, section TEXT NOT NULL, agent TEXT NOT NULL, clean TEXT NOT NULL, known TEXT NOT NULL,
     PRIMARY KEY (document, section, agent), FOREIGN KEY (document, agent) REFERENCES baselines ON DELETE CASCADE
   ) WITHOUT ROWID;
   CREATE TABLE edits (
     document TEXT NOT NULL, section TEXT NOT NULL, at INTEGER NOT NULL, PRIMARY KEY (document, section)
   ) WITHOUT ROWID;
   CREATE TABLE asks (id TEXT NOT NULL UNIQUE, agent TEXT, ask TEXT, taker TEXT, at INTEGER NOT NULL);
   CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;`,
  `CREATE TABLE locks (
     document TEXT NOT NULL, section TEXT NOT NULL, agent TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
     expires INTEGER NOT NULL, PRIMARY KEY (document, section)
   ) WITHOUT ROWID;`,
];

const KEPT_MS = 14 * DAY_MS;

export class AgentDatabase extends StateDatabase {
  private readonly path: string;

  constructor(stateDir: string, log: Logger) {
    const file = join(stateDir, "desk.db");
    super({
      file,
      migrations: MIGRATIONS,
      synchronous: "NORMAL",
      onDamage: (keptAs) => log.error({ keptAs }, "the editor's record of callers was damaged and starts empty"),
      createOn: "first write",
      onOpen: () => this.forgetOld(),
    });
    this.path = file;
  }

  get wasDamaged(): boolean {
    return wasSetAside(this.path);
  }

  private forgetOld(): void {
    const old = Date.now() - KEPT_MS;
    this.run("DELETE FROM agents WHERE at < ?", old);
    this.run("DELETE FROM locks WHERE expires < ?", Date.now());
    this.run("DELETE FROM edits WHERE at < ?", old);
    this.run("DELETE FROM asks WHERE at < ? AND taker IS NOT NULL", old);
  }
}
