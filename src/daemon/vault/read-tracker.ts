/** What each caller has seen of each note, so that nobody replaces text that they never read. */

import { join } from "node:path";
import type { Logger } from "pino";
import { HiveError } from "../../common/errors.ts";
import { DAY_MS } from "../../common/time.ts";
import { StateDatabase } from "../storage/state-database.ts";
import { describeDifference } from "../text/diff/describe.ts";
import type { Note } from "./note.ts";

/** From and to, as offsets into a note's text. */
export type Span = readonly [number, number];

type Seen = Pick<Note, "path" | "version" | "text">;

const MIGRATIONS = [
  `CREATE TABLE seen (
     caller TEXT NOT NULL, path TEXT NOT NULL, version TEXT NOT NULL, spans TEXT NOT NULL, at INTEGER NOT NULL,
     PRIMARY KEY (caller, path)
   ) WITHOUT ROWID;`,
];

const KEPT_DAYS = 14;
/** How much recently served text is kept, to show a stale writer what changed. */
const RECENT_CHARACTERS = 2_000_000;

function merged(spans: Span[]): Span[] {
  const result: Span[] = [];
  for (const [from, to] of spans.toSorted((a, b) => a[0] - b[0])) {
    const last = result.at(-1);
    if (last && from <= last[1]) result[result.length - 1] = [last[0], Math.max(last[1], to)];
    else result.push([from, to]);
  }
  return result;
}

export class ReadTracker {
  private readonly db: StateDatabase;
  private readonly log: Logger;
  private readonly recent = new Map<string, string>();
  private recentCharacters = 0;
  private prunedAt = 0;

  constructor(stateDir: string, log: Logger) {
    this.log = log;
    this.db = new StateDatabase({
      file: join(stateDir, "callers.db"),
      migrations: MIGRATIONS,
      synchronous: "NORMAL",
      onDamage: (keptAs) => log.error({ keptAs }, "the record of what callers read was damaged and starts empty"),
    });
  }

  /** Never throws: a lost record only makes a later replace ask for another read. */
  record(caller: string | undefined, note: Seen, span: Span = [0, note.text.length]): void {
    this.keep(note);
    if (caller === undefined) return;
    try {
      const now = Date.now();
      const known = this.known(caller, note);
      const spans = JSON.stringify(merged([...JSON.parse(known?.spans ?? "[]"), span]));
      if (known?.spans === spans && now - known.at < DAY_MS) return;
      this.db.run("INSERT OR REPLACE INTO seen VALUES (?, ?, ?, ?, ?)", caller, note.path, note.version, spans, now);
      if (now - this.prunedAt < DAY_MS) return;
      this.prunedAt = now;
      this.db.run("DELETE FROM seen WHERE at < ?", now - KEPT_DAYS * DAY_MS);
    } catch (error) {
      this.log.warn({ err: error }, "a read cannot be recorded");
    }
  }

  knowsAll(caller: string | undefined, note: Seen): boolean {
    if (note.text === "") return true;
    const known = caller === undefined ? undefined : this.known(caller, note);
    const [first]: Span[] = JSON.parse(known?.spans ?? "[]");
    return first !== undefined && first[0] === 0 && first[1] >= note.text.length;
  }

  /** The caller has been shown some of this text, and not all. */
  knowsPart(caller: string | undefined, note: Seen): boolean {
    return caller !== undefined && this.known(caller, note) !== undefined && !this.knowsAll(caller, note);
  }

  requireVersion(note: Seen, version: string): void {
    if (version !== note.version) throw this.stale(note, version, `is no longer at version ${version}`);
  }

  requireKnown(caller: string | undefined, note: Seen): void {
    if (this.knowsAll(caller, note)) return;
    const last = caller === undefined ? undefined : this.lastRead(caller, note.path);
    if (last && last.version !== note.version) throw this.stale(note, last.version, "changed since you read it");
    const cure = last
      ? "Read the rest with vault_query's offset"
      : "Read it whole with vault_query first, or pass its if_version";
    throw new HiveError(
      "STALE",
      `Not replaced: you have not read ${last ? "all of " : ""}${note.path}. ${cure}. To change a part, use vault_patch or heading.`,
    );
  }

  close(): void {
    this.db.close();
  }

  private stale(note: Seen, version: string, what: string): HiveError {
    const old = this.recent.get(`${version} ${note.path}`);
    const difference = old === undefined ? "" : `\nWhat changed:\n${describeDifference(old, note.text)}`;
    const cure = "Read it again with vault_query, then redo your change.";
    return new HiveError("STALE", `Nothing was written: ${note.path} ${what}. ${cure}${difference}`);
  }

  private lastRead(caller: string, path: string) {
    const sql = "SELECT version, spans, at FROM seen WHERE caller = ? AND path = ?";
    return this.db.get<{ version: string; spans: string; at: number }>(sql, caller, path);
  }

  private known(caller: string, note: Seen) {
    const row = this.lastRead(caller, note.path);
    return row?.version === note.version ? row : undefined;
  }

  private keep({ path, version, text }: Seen): void {
    const key = `${version} ${path}`;
    if (this.recent.has(key) || text.length > RECENT_CHARACTERS) return;
    this.recent.set(key, text);
    this.recentCharacters += key.length + text.length;
    for (const [oldKey, oldText] of this.recent) {
      if (this.recentCharacters <= RECENT_CHARACTERS) break;
      this.recent.delete(oldKey);
      this.recentCharacters -= oldKey.length + oldText.length;
    }
  }
}
