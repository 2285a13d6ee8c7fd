/**
 * The record of every change that the writer makes, with each file's text before and after it.
 *
 * A change's rows are drafted first, and reach the disk in the journal's transaction, so they cost no sync of their own.
 * They are added here once the files are in place. The journal keeps its copy until this database has been synced.
 */
import { deserialize, serialize } from "node:v8";
import type { Logger } from "pino";
import type { Retention, Via } from "../../../common/protocol/activity.ts";
import type { Settings } from "../../../common/settings/load.ts";
import { DAY_MS } from "../../../common/time.ts";
import { Listeners } from "../../async/listeners.ts";
import { inSlices } from "../../async/slices.ts";
import { type VaultFile, versionOf } from "../note.ts";
import type { Journal, Unlogged } from "../write/journal.ts";
import { ChangeReader, changeId, type LoggedFile } from "./change-reader.ts";
import { ChangeTables, type Draft, type FileRow } from "./change-tables.ts";
import { type TextHandle, type TextRow, textRow } from "./stored-texts.ts";
import { importTrash, type Trashed } from "./trash-import.ts";

export interface FileChange {
  path: string;
  /** What the plan read; undefined for a new file. */
  before: VaultFile | undefined;
  /** Undefined removes the file. */
  after: Uint8Array | undefined;
  /** The mode and owner of a new file that stands for another. */
  owner?: VaultFile["owner"] | undefined;
  /** Marks a new file as the one that this change removes from that path. */
  movedFrom?: string | undefined;
}

export interface ChangeFacts {
  author: string;
  via: Via;
  subject: string;
  undoes?: number | undefined;
}

type Base = TextHandle & { bytes: Buffer };

const UPKEEP_DELAY_MS = 5000;
const EXPIRY_INTERVAL_MS = 3_600_000;
const DROPPED_AT_ONCE = 200;
/** How long pruning runs before other calls get their turn. */
const PRUNING_MS = 20;

const asBuffer = (text: Uint8Array | string) =>
  typeof text === "string" ? Buffer.from(text) : Buffer.from(text.buffer, text.byteOffset, text.byteLength);

export class ChangeLog {
  /** Told of each new change and each purge. */
  readonly listeners = new Listeners<void>();
  private readonly reader: ChangeReader;
  private readonly tables: ChangeTables;
  /** Changes that are under way. Their deltas start from stored texts, which must stay until they are added. */
  private readonly drafts = new Map<number, Draft>();
  /** Changes that happened, and that a failing disk has kept out of the database so far. */
  private readonly waiting: Draft[] = [];
  private unsynced: number[] = [];
  private lastChange: number;
  private lastText: number;
  private upkeep: NodeJS.Timeout | undefined;
  private upkeepAt = Number.POSITIVE_INFINITY;
  private closed = false;

  constructor(private readonly parts: { settings: Settings; journal: Journal; log: Logger }) {
    const { settings, journal, log } = parts;
    const tables = new ChangeTables(settings.stateDir, log);
    this.tables = tables;
    this.reader = new ChangeReader(tables, settings);
    const stored = () => ({
      change: Math.max(tables.lastId("changes"), tables.fact("last change") ?? 0),
      text: tables.lastId("texts"),
    });
    const last = tables.db.replacingDamaged(stored);
    // An id is never given twice, even where one of the two databases was lost.
    this.lastChange = Math.max(last.change, journal.lastLogged());
    this.lastText = last.text;
    const unfinished = new Set(journal.unfinished().map(({ change }) => change));
    for (const { rows } of journal.unlogged()) {
      const draft: Draft = deserialize(rows);
      this.lastChange = Math.max(this.lastChange, draft.id);
      for (const { id } of draft.texts) this.lastText = Math.max(this.lastText, id);
      this.drafts.set(draft.id, draft);
      if (!unfinished.has(draft.id)) this.confirm(draft.id);
    }
    importTrash(settings.stateDir, log, (entries) => this.takeOver(entries));
    this.schedule(UPKEEP_DELAY_MS);
  }

  /** Prepares the rows of a change, in the form that the journal stores. `confirm` or `discard` must follow. */
  async draft(files: readonly FileChange[], { undoes, ...facts }: ChangeFacts): Promise<Unlogged> {
    const texts: TextRow[] = [];
    const found: FileRow[] = [];
    const changed: FileRow[] = [];
    const common = { at: Date.now(), trash: null };
    const draft: Draft = { id: 0, vault: this.parts.settings.vaultPath, changes: [], texts, bases: [] };
    const store = (bytes: Buffer, version: string, base: Base | undefined): Base => {
      const row = textRow(++this.lastText, bytes, version, base);
      texts.push(row);
      return { id: row.id, version, weight: row.weight, bytes };
    };
    const movedTo = new Map(files.map(({ path, movedFrom }) => [movedFrom, path]));
    const befores = new Map<string, Base>();
    // The draft is listed before it has an id, so that its bases stay while it is made.
    const placeholder = -++this.lastText;
    this.drafts.set(placeholder, draft);
    try {
      await inSlices(files, ({ path, before, after }) => {
        if (!before) return;
        const last = this.lastTextOf(before);
        if (last) draft.bases.push(last.id);
        const text = last?.version === before.version ? last : store(before.bytes, before.version, last);
        befores.set(path, text);
        // A deletion is itself listed with the text that it removed.
        if (text !== last && (after || movedTo.has(path))) {
          found.push({ path, before: null, after: text.id, movedFrom: null, movedTo: null });
        }
      });
      await inSlices(files, ({ path, before, after, movedFrom }) => {
        const text = after && store(asBuffer(after), versionOf(after), befores.get(movedFrom ?? path));
        const ids = { before: befores.get(path)?.id ?? null, after: text?.id ?? null };
        const owner = after ? undefined : before?.owner;
        changed.push({ path, ...ids, movedFrom: movedFrom ?? null, movedTo: movedTo.get(path) ?? null, owner });
      });
    } finally {
      this.drafts.delete(placeholder);
    }
    if (found.length > 0) {
      const id = ++this.lastChange;
      draft.changes.push({ ...common, id, author: "", via: "found", subject: "", undoes: null, files: found });
    }
    draft.id = ++this.lastChange;
    draft.changes.push({ ...common, ...facts, id: draft.id, undoes: undoes ?? null, files: changed });
    this.drafts.set(draft.id, draft);
    return { id: draft.id, rows: serialize(draft) };
  }

  /** The change is on disk, but for the paths in `except`. Never throws: the journal still holds the rows. */
  confirm(id: number | undefined, except: readonly string[] = []): void {
    const draft = id === undefined ? undefined : this.drafts.get(id);
    if (!draft) return;
    this.drafts.delete(draft.id);
    const change = draft.changes.at(-1);
    if (change && except.length > 0) {
      const unused = new Set(change.files.filter(({ path }) => except.includes(path)).map(({ after }) => after));
      change.files = change.files.filter(({ path }) => !except.includes(path));
      draft.texts = draft.texts.filter((text) => !unused.has(text.id));
    }
    this.waiting.push(draft);
    this.attempt(() => this.addWaiting());
    this.changed();
  }

  discard(id: number | undefined): void {
    if (id !== undefined) this.drafts.delete(id);
  }

  /**
   * Records a text of the note that no change of the writer's passes through, such as a teammate's that is not taken in.
   * `subject` says what it is in the note's history. Returns its id, once it would survive a power cut.
   */
  keep({
    path,
    text,
    author,
    subject,
  }: {
    path: string;
    text: Uint8Array | string;
    author: string;
    subject: string;
  }): string {
    const bytes = asBuffer(text);
    const row = textRow(++this.lastText, bytes, versionOf(bytes));
    const id = ++this.lastChange;
    const files = [{ path, before: null, after: row.id, movedFrom: null, movedTo: null }];
    const changes: Draft["changes"] = [
      { id, at: Date.now(), author, via: "found", subject, undoes: null, trash: null, files },
    ];
    const { db } = this.tables;
    const draft = { id, vault: this.parts.settings.vaultPath, changes, texts: [row], bases: [] };
    db.replacingDamaged(() => db.durably(() => this.tables.add(draft)));
    this.schedule(UPKEEP_DELAY_MS);
    return changeId(id);
  }

  /** The file is too large to check at each start, so damage is dealt with where a statement meets it. */
  read<T>(query: (reader: ChangeReader) => T): T {
    return this.tables.db.replacingDamaged(() => query(this.reader));
  }

  /**
   * The id up to which the log lacks no change. Changes to different files end in any order, so the newest id in the
   * log can lie beyond one that is still under way.
   */
  completeThrough(): number {
    const open = [...this.drafts.values(), ...this.waiting].filter(({ id }) => id > 0);
    const newest = this.read(() => this.tables.lastId("changes"));
    return open.reduce((last, { id }) => Math.min(last, id - 1), newest);
  }

  retention(): Retention {
    const { historyDays: days, maxHistoryBytes: maxBytes } = this.parts.settings;
    const [bytes, trimmed = 0] = this.read(() => [this.tables.size(), this.tables.fact("trimmed until")] as const);
    const trimmedUntil = trimmed > Date.now() - days * DAY_MS ? new Date(trimmed).toISOString() : null;
    return { days, maxBytes, bytes, trimmedUntil };
  }

  /**
   * Removes the selected rows, and every trace of their texts from both databases. No change to their paths may be
   * under way. Returns how many versions went.
   */
  purge(select: () => readonly LoggedFile[]): number {
    this.sync();
    // No reader selects the rows that have expired, so those go first.
    while (this.prune());
    const rows = select();
    this.tables.dropFiles(this.parts.settings.vaultPath, rows);
    this.tables.db.eraseDeleted();
    this.parts.journal.eraseTexts();
    this.changed();
    return new Set(rows.map(({ id }) => id)).size;
  }

  private changed(): void {
    this.schedule(UPKEEP_DELAY_MS);
    this.listeners.tell().catch((error) => this.parts.log.warn({ err: error }, "a listener of the change log failed"));
  }

  /** Drops some of what is too old, or else the oldest of what is too much. Returns true if there may be more to drop. */
  private prune(): boolean {
    const { historyDays, maxHistoryBytes } = this.parts.settings;
    const { tables } = this;
    const oldest = tables.oldest(DROPPED_AT_ONCE);
    const young = oldest.findIndex(({ at }) => at >= Date.now() - historyDays * DAY_MS);
    let last = (young < 0 ? oldest : oldest.slice(0, young)).at(-1);
    const trimming = !last && tables.size() > maxHistoryBytes;
    if (trimming) {
      // The newest change stays whatever its size. The others go a tenth at a time, since one may be large.
      const newest = tables.lastId("changes");
      const older = oldest.filter(({ id, via }) => id < newest && via !== "found");
      last = older[Math.floor(older.length / 10)];
    }
    if (!last) return false;
    const needed = new Set([...this.drafts.values()].flatMap((draft) => draft.bases));
    if (!tables.dropThrough(last.id, needed)) return false;
    if (trimming) tables.setFact("trimmed until", last.at);
    return true;
  }

  /** Syncs the database, so that the journal cannot bring back what is dropped, and then keeps it within its bounds. */
  tidy(): void {
    this.upkeepAt = Number.POSITIVE_INFINITY;
    const more = this.attempt(() => {
      this.sync();
      const until = performance.now() + PRUNING_MS;
      while (this.prune()) if (performance.now() > until) return true;
      return false;
    });
    const settled = more === false && this.drafts.size === 0;
    this.schedule(more ? PRUNING_MS : settled ? EXPIRY_INTERVAL_MS : UPKEEP_DELAY_MS);
  }

  close(): void {
    if (this.closed) return;
    this.closed = true;
    clearTimeout(this.upkeep);
    this.attempt(() => this.sync());
    this.tables.db.close();
  }

  /** The text that the log last knew at this file's path. A log that cannot be read knows none. */
  private lastTextOf({ path, version, bytes }: VaultFile): Base | undefined {
    return this.attempt(() => {
      const last = this.tables.lastText(this.parts.settings.vaultPath, path);
      const known = last && (last.version === version ? bytes : this.tables.texts.read(last.id));
      return last && known && { ...last, bytes: known };
    });
  }

  private addWaiting(): void {
    for (let [draft] = this.waiting; draft; [draft] = this.waiting) {
      this.tables.add(draft);
      this.unsynced.push(draft.id);
      this.waiting.shift();
    }
  }

  private sync(): void {
    this.addWaiting();
    if (this.unsynced.length === 0) return;
    this.tables.db.durably(() => this.tables.setFact("last change", this.lastChange));
    this.parts.journal.logged(this.unsynced);
    this.unsynced = [];
  }

  /** Has `tidy` run within this time. */
  private schedule(delayMs: number): void {
    const due = performance.now() + delayMs;
    if (this.closed || due >= this.upkeepAt) return;
    clearTimeout(this.upkeep);
    this.upkeepAt = due;
    this.upkeep = setTimeout(() => this.tidy(), delayMs).unref();
  }

  private attempt<T>(work: () => T): T | undefined {
    try {
      return this.tables.db.replacingDamaged(work);
    } catch (error) {
      this.parts.log.warn({ err: error }, "the change log cannot be used at the moment");
      return undefined;
    }
  }

  /** A crash before the trash's file is deleted brings its entries here again. */
  private takeOver(entries: Iterable<Trashed>): void {
    const { tables } = this;
    const sql = "SELECT trash || ' ' || at FROM changes WHERE trash IS NOT NULL";
    const taken = new Set(tables.db.prepare<[], string>(sql).pluck().all());
    tables.db.durably(() => {
      for (const { id: trash, vault, path, version, bytes, at, author, cause, mode, uid, gid } of entries) {
        if (taken.has(`${trash} ${at}`)) continue;
        const text = textRow(++this.lastText, bytes, version);
        const [before, after] = cause === "deleted" ? [text.id, null] : [null, text.id];
        const files = [{ path, before, after, movedFrom: null, movedTo: null, owner: { mode, uid, gid } }];
        const id = ++this.lastChange;
        const via = cause === "deleted" ? "tool" : "found";
        const changes: Draft["changes"] = [
          { id, at, author, via, subject: via === "tool" ? `delete ${path}` : "", undoes: null, trash, files },
        ];
        tables.add({ id, vault, changes, texts: [text], bases: [] });
      }
    });
  }
}
