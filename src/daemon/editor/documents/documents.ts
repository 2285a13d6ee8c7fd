import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { sep } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Logger } from "pino";
import { HiveError } from "../../../common/errors.ts";
import type { DocumentInfo } from "../../../common/protocol/editor.ts";
import type { Settings } from "../../../common/settings/load.ts";
import { DAY_MS } from "../../../common/time.ts";
import { finishInSlices } from "../../async/slices.ts";
import type { Notebook } from "../../notebook/notebook.ts";
import { encodeNote, PLAIN_FORM } from "../../text/encoding.ts";
import { SectionMap } from "../../text/sections/section-map.ts";
import type { VaultChange } from "../../vault/changes.ts";
import { asNote } from "../../vault/note.ts";
import type { Vault } from "../../vault/vault.ts";
import type { Writer } from "../../vault/write/writer.ts";
import { type DocumentEntry, DocumentTable, EditorDatabase } from "./database.ts";
import { describe } from "./describe.ts";
import { DocumentState, fileTextInSteps, type Saver } from "./document-state.ts";
import { type FileLocation, Files } from "./files.ts";
import { type DocumentParts, LiveDocument } from "./live-document.ts";
import { hasIdentity, identityOf, Moves } from "./moves.ts";
import { Outcomes } from "./outcomes.ts";
import { UpdateLog } from "./update-log.ts";

const TICK_MS = 250;
const UNLOAD_AFTER_MS = 60_000;
/** For this long after a tab has opened a note, the vault tools' edits to it are kept for review. */
const REVIEWED_MS = 7 * DAY_MS;

interface Parts {
  settings: Settings;
  log: Logger;
  vault: Vault;
  writer: Writer;
  notebook: Pick<Notebook, "beforeAccess">;
}

function saverOf({ by }: VaultChange): Saver {
  return { kind: by?.via === "tool" ? "agent" : "disk", name: by?.author ?? "Hive" };
}

/** The editor's documents: it opens them, tells them what happens on disk, and unloads those that nobody uses. */
export class Documents {
  readonly outcomes: Outcomes;
  private readonly database: EditorDatabase;
  private readonly table: DocumentTable;
  private readonly files: Files;
  private readonly moves: Moves;
  private readonly shared: DocumentParts;
  /** The loaded documents, and when each was last used. */
  private readonly active = new Map<LiveDocument, number>();
  /** A caller may still hold an unloaded document, and there must never be two of one. */
  private readonly instances = new Map<string, WeakRef<LiveDocument>>();
  private readonly stopListening: () => void;
  private ticker: NodeJS.Timeout | undefined;

  constructor(private readonly parts: Parts) {
    const { settings, log, vault, notebook } = parts;
    this.database = new EditorDatabase(settings.stateDir, log);
    this.table = new DocumentTable(this.database);
    this.files = new Files(parts);
    this.moves = new Moves(vault);
    this.outcomes = new Outcomes(this.database);
    const isFree = (path: string) => (this.loaded(path)?.info().save ?? "deleted") === "deleted";
    const mayTake = (path: string) => this.files.access.canSee(path) && isFree(path);
    this.shared = {
      log,
      files: this.files,
      table: this.table,
      autosaveMs: settings.editorAutosaveS * 1000,
      snapshotCap: settings.editorSnapshots,
      outcomes: this.outcomes,
      isFree,
      findMoved: (path, identity) => this.moves.find(path, identity, mayTake),
      searchMoved: (identity, texts) => this.moves.search(identity, texts, mayTake),
      onUse: (document) => this.use(document),
    };
    this.stopListening = vault.changes.listen((change) => this.changed(change));
    parts.writer.guard((path, { via }) => (via === "tool" ? this.beforeToolWrite(path) : undefined));
    vault.beforeAccess(async (path) => {
      if (!this.files.isOwnFlush(path)) await this.loaded(path)?.flush();
    });
    notebook.beforeAccess(async (folder) => {
      for (const document of this.where("notebook", (path) => path.startsWith(folder + sep))) await document.flush();
    });
  }

  /** Saves what a crash left in the log. Trouble with that does not keep the daemon from starting. */
  async start(): Promise<void> {
    if (!this.database.exists()) return;
    this.logged(() => {
      this.table.forgetOld();
      for (const entry of this.table.unsaved()) this.logged(() => this.load(entry));
    });
    for (const document of [...this.active.keys()]) await document.flush();
  }

  /** The index knows only what is saved, so this comes before it is asked which notes a change affects. */
  async flushNotes(except?: string): Promise<void> {
    for (const document of this.where("vault", (path) => path !== except)) await document.flush();
  }

  /** `path` is vault-relative, and spelt as on disk. */
  openNote(path: string): Promise<LiveDocument> {
    return this.open({ kind: "vault", path });
  }

  openNotebookFile(absolute: string): Promise<LiveDocument> {
    return this.open({ kind: "notebook", path: absolute });
  }

  async newScratch(options: { title?: string | undefined; text?: string | undefined } = {}): Promise<LiveDocument> {
    const text = (options.text ?? "").replace(/^\uFEFF/, "");
    this.files.requireSize("scratch", encodeNote(text, PLAIN_FORM).length);
    const create = await this.prepare({ kind: "scratch", path: null, title: options.title || null }, text);
    return create(options.text?.startsWith("\uFEFF"));
  }

  /** With every change on disk that has been announced merged in. */
  async get(id: string): Promise<LiveDocument | undefined> {
    const entry = this.instances.get(id)?.deref()?.fileSync.entry ?? this.table.byId(id);
    if (!entry) return undefined;
    const document = this.load(entry);
    document.fileSync.poll();
    await document.sections.prepare();
    await document.fileSync.checked;
    return document;
  }

  /** Where a document is now, without loading it. */
  entry(id: string): DocumentEntry | undefined {
    return this.table.byId(id);
  }

  /** By a vault-relative path, or a notebook file's absolute one. */
  loaded(path: string): LiveDocument | undefined {
    const found = [...this.active.keys()].filter((document) => document.fileSync.entry.path === path);
    return found.find((document) => document.info().save !== "deleted") ?? found[0];
  }

  /** Whether assistants may only suggest changes to the vault note at this path. */
  takesOnlySuggestions(path: string): boolean {
    this.followUnseenMove(path);
    const entry = this.table.byPath("vault", path);
    return entry !== undefined && this.table.flag(entry.id, "suggestionsOnly") && !this.table.flag(entry.id, "gone");
  }

  markOpened({ id }: LiveDocument): void {
    this.table.markOpened(id);
  }

  openedLast(limit: number): string[] {
    return this.table.openedLast(limit);
  }

  /** The most recently changed first. */
  scratches(): DocumentInfo[] {
    return this.table
      .scratches()
      .map(
        (entry) =>
          this.instances.get(entry.id)?.deref()?.info() ?? describe(entry, () => this.table.beginning(entry.id)),
      );
  }

  /** The documents whose file is gone, with text that was never saved. No path leads to them. */
  stranded(): DocumentInfo[] {
    return this.table
      .unsaved()
      .filter(({ id, kind, path }) => {
        if (kind === "scratch" || path === null) return false;
        return this.table.flag(id, "gone") || !existsSync(this.files.absolute({ kind, path }));
      })
      .map((entry) => ({ ...describe(entry, () => ""), save: "deleted" }));
  }

  /** Also takes a document whose file is gone. Its snapshots and history go with it. */
  async deleteScratch(id: string): Promise<void> {
    const document = this.instances.get(id)?.deref();
    if (this.table.byId(id)?.kind !== "scratch" && document?.info().save !== "deleted") {
      throw new HiveError("NOT_FOUND", "There is no such scratch document. Use vault_delete for a note.");
    }
    await document?.close();
    this.table.delete(id);
    this.instances.delete(id);
    if (document) this.active.delete(document);
  }

  busy(): boolean {
    return [...this.active.keys()].some((document) => document.info().save === "unsaved");
  }

  async close(): Promise<void> {
    this.stopListening();
    for (const document of [...this.active.keys()]) {
      await document.close();
      this.logged(() => document.checkpoint());
    }
    clearInterval(this.ticker);
    this.active.clear();
    this.instances.clear();
    this.database.close();
  }

  /** Only a loaded document can tell a tool's edit from what other programs changed before it. */
  private async beforeToolWrite(path: string): Promise<void> {
    const entry = !this.loaded(path) && this.table.reviewedAt(path, Date.now() - REVIEWED_MS);
    if (entry) {
      this.logged(() => this.load(entry));
      await this.loaded(path)?.fileSync.checked;
    }
    if (!this.takesOnlySuggestions(path)) return;
    const instead = "Use vault_patch or replace_text, which suggest a change, or ask the person.";
    throw new HiveError("FORBIDDEN", `Nothing was changed: the person set ${path} to suggestions only. ${instead}`);
  }

  /** Another program may have moved a note to `path` while it was not loaded. Its suggestions and its mode go with it. */
  private followUnseenMove(path: string): void {
    const identity = (at: string) => identityOf(this.files.absolute({ kind: "vault", path: at }));
    const others = this.table.withSuggestions().filter((other) => other.path !== path);
    const here = others.length > 0 && this.shared.isFree(path) && identity(path);
    const moved = others.find((other) => other.inode === here && identity(other.path) !== here);
    if (moved) this.relocate(moved.id, path);
  }

  private async open(place: FileLocation): Promise<LiveDocument> {
    if (place.kind === "vault") this.followUnseenMove(place.path);
    const known = () => this.loaded(place.path)?.fileSync.entry ?? this.table.byPath(place.kind, place.path);
    const file = await this.files.read(place);
    const raw = file && this.shared.isFree(place.path) ? asNote(file).text : undefined;
    const entry = known();
    const document = entry && (await this.get(entry.id));
    await document?.fileSync.check();
    const isHere = document?.info().path === place.path && document.info().save !== "deleted";
    if (document && (isHere || !file)) return document;
    if (!file) throw new HiveError("NOT_FOUND", `${place.path} not found. Check the path, or create the note first.`);
    const create = await this.prepare({ ...place, title: null }, raw ?? asNote(file).text);
    // Another caller may have opened the note meanwhile.
    if (!this.shared.isFree(place.path)) return this.open(place);
    const created = create();
    await created.fileSync.checked;
    return created;
  }

  /** Reads a new document's text, letting other calls in between the steps, and returns the way to create it. */
  private async prepare(what: Omit<DocumentEntry, "id">, raw: string): Promise<(bom?: boolean) => LiveDocument> {
    const entry = { id: `doc_${randomBytes(8).toString("hex")}`, ...what };
    await setImmediate();
    const file = await finishInSlices(fileTextInSteps(raw));
    await setImmediate();
    const sections = SectionMap.fresh(entry.id, file.text);
    await sections.prepare();
    await setImmediate();
    return (bom = false) => {
      const state = this.database.transaction(() => {
        this.table.put(entry);
        this.table.setFlag(entry.id, "bom", bom);
        return new DocumentState(new UpdateLog(this.database, entry.id), { file, sections });
      });
      return this.load(entry, state);
    };
  }

  private load(entry: DocumentEntry, state?: DocumentState): LiveDocument {
    let document = this.instances.get(entry.id)?.deref();
    if (!document) {
      document = new LiveDocument(
        entry,
        state ?? new DocumentState(new UpdateLog(this.database, entry.id)),
        this.shared,
      );
      this.instances.set(entry.id, new WeakRef(document));
    }
    this.use(document);
    return document;
  }

  private use(document: LiveDocument): void {
    if (!this.active.has(document)) void document.fileSync.check();
    this.active.set(document, Date.now());
    this.ticker ??= setInterval(() => this.logged(() => this.tick()), TICK_MS).unref();
  }

  private tick(): void {
    for (const [document, used] of this.active) {
      document.fileSync.poll();
      if (document.needed) this.active.set(document, Date.now());
      else if (Date.now() - used > UNLOAD_AFTER_MS) {
        this.active.delete(document);
        document.checkpoint();
      }
    }
    for (const [id, instance] of this.instances) if (!instance.deref()) this.instances.delete(id);
    if (this.active.size > 0) return;
    clearInterval(this.ticker);
    this.ticker = undefined;
  }

  private changed(change: VaultChange): void {
    const { bytes, movedFrom } = change;
    if (movedFrom !== undefined) this.logged(() => this.moved(movedFrom, change.path));
    if (change.origin === "outside") this.moves.notice(change.path);
    const covers = (path: string) => change.path === "" || `${path}/`.startsWith(`${change.path}/`);
    // Any change may be the new place of a note that has vanished.
    const concerned = (path: string, document: LiveDocument) => covers(path) || document.info().save === "deleted";
    for (const document of this.where("vault", concerned)) {
      if (bytes !== undefined && document.fileSync.entry.path === change.path)
        this.logged(() => document.fileSync.vouch(bytes, saverOf(change)));
      void document.fileSync.check();
    }
  }

  private moved(from: string, to: string): void {
    const entry = this.loaded(from)?.fileSync.entry ?? this.table.byPath("vault", from);
    if (!entry) return;
    const isSameFile = () => hasIdentity(this.files.absolute({ kind: "vault", path: to }), this.table.inode(entry.id));
    // What has moved may be another note, which stood at the path of one that was deleted.
    if (this.table.flag(entry.id, "gone") && !isSameFile()) return;
    this.relocate(entry.id, to);
  }

  private relocate(id: string, path: string): void {
    const document = this.instances.get(id)?.deref();
    if (document) document.fileSync.follow(path);
    else this.table.put({ id, kind: "vault", path, title: null });
  }

  private where(kind: FileLocation["kind"], test: (path: string, document: LiveDocument) => boolean): LiveDocument[] {
    return [...this.active.keys()].filter((document) => {
      const { entry } = document.fileSync;
      return entry.kind === kind && entry.path !== null && test(entry.path, document);
    });
  }

  private logged(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.parts.log.error({ err: error }, "the editor's documents cannot be kept up");
    }
  }
}
