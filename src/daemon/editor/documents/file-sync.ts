import { existsSync } from "node:fs";
import { backoffMs } from "../../../common/backoff.ts";
import { errorCode, errorMessage, HiveError } from "../../../common/errors.ts";
import type { DocumentInfo } from "../../../common/protocol/editor.ts";
import { Queue } from "../../async/queue.ts";
import { encodeNote, PLAIN_FORM, type TextForm } from "../../text/encoding.ts";
import { withLineEnding } from "../../text/lines.ts";
import { asNote, type VaultFile, versionOf } from "../../vault/note.ts";
import type { Origin } from "../../vault/write/writer.ts";
import type { DocumentEntry, DocumentTable } from "./database.ts";
import { describe } from "./describe.ts";
import { applyToFile, type DocumentState, type Saver } from "./document-state.ts";
import { currentStamp, type FileLocation, type Files, isMarkedReadOnly } from "./files.ts";
import { hasIdentity, identityOf } from "./moves.ts";
import type { Snapshots } from "./snapshots.ts";

const STEADY_TYPING_MS = 3000;
const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 15_000;
const SAVE_ATTEMPTS = 8;

class ChangedSinceLook extends HiveError {
  constructor(path: string) {
    super("BUSY", `Another program keeps saving ${path}. Try again.`);
  }
}

export interface FileSyncParts {
  files: Files;
  table: DocumentTable;
  autosaveMs: number;
  /** Where the file that has vanished from this path is now. */
  findMoved(path: string, identity: string): string | undefined;
  /** The same for a note that vanished while it was not loaded. */
  searchMoved(identity: string, texts: string[]): Promise<string | undefined>;
  /** Whether no document stands for the file at this path. */
  isFree(path: string): boolean;
}

/** Keeps a document and its file in step. Reads and writes are queued, so it never mistakes its own save for another's. */
export class FileSync {
  /** Resolves when the checks of the file that were requested so far are done. Never rejects. */
  checked: Promise<void> = Promise.resolve();
  private readonly queue = new Queue();
  private checkWaiting = false;
  private timer: NodeJS.Timeout | undefined;
  private dirtySince: number | undefined;
  private failures = 0;
  private problem: string | null = null;
  private deleted: boolean;
  private markedReadOnly = false;
  private form: TextForm;
  /** The file at the last poll. It is dropped when the file comes back, as the next absence would look like the last. */
  private stamp = "";
  /** The version that the writer has just left, which is therefore whole, and for whom it wrote. */
  private vouched: { version: string; saver: Saver } | undefined;
  private looked = false;
  private stopped = false;

  constructor(
    public entry: DocumentEntry,
    private readonly state: DocumentState,
    private readonly snapshots: Snapshots,
    private readonly parts: FileSyncParts,
    private readonly onChange: () => void,
    private readonly onOlderCopy: () => void,
  ) {
    this.deleted = parts.table.flag(entry.id, "gone");
    this.form = { ...PLAIN_FORM, bom: parts.table.flag(entry.id, "bom") };
  }

  info(): Omit<DocumentInfo, "suggestionsOnly"> {
    const { place, problem } = this;
    const readOnly = place !== undefined && (this.markedReadOnly || !this.parts.files.mayWrite(place));
    const progress = place && this.state.dirty ? "unsaved" : "saved";
    const save = this.deleted ? "deleted" : problem ? "failed" : progress;
    return { ...describe(this.entry, () => this.state.current.text.sliceString(0, 2000)), readOnly, save, problem };
  }

  /** The text as its file would hold it. */
  bytes(): Buffer {
    const { saved, unsaved } = this.state.current;
    return encodeNote(applyToFile(saved, unsaved).raw, this.form);
  }

  /** Saves after a pause in the typing, or after a few seconds without one. */
  schedule(): void {
    if (this.failures > 0 || this.deleted) return;
    const { autosaveMs } = this.parts;
    this.dirtySince ??= performance.now();
    const latest = this.dirtySince + Math.max(STEADY_TYPING_MS, autosaveMs) - performance.now();
    this.saveIn(Math.max(0, Math.min(autosaveMs, latest)));
  }

  save(): Promise<void> {
    return this.enqueue(async () => {
      clearTimeout(this.timer);
      this.dirtySince = undefined;
      try {
        await this.saveNow();
        this.failures = 0;
        this.problem = null;
      } catch (error) {
        this.fail(error);
        throw error;
      }
    });
  }

  /** Saves what can be saved. A failure shows in `info`, and must not keep others from the file. */
  async flush(): Promise<void> {
    if (this.state.dirty && !this.deleted) await this.save().catch(() => {});
  }

  /** Puts all typing into the file before somebody else reads it, also words that an older copy has just overwritten. */
  async settle(): Promise<void> {
    this.poll();
    await this.checked;
    await this.flush();
  }

  saveAs(path: string, origin: Origin): Promise<void> {
    return this.enqueue(async () => {
      if (this.place && !this.deleted) {
        throw new HiveError(
          "INVALID_REQUEST",
          `This document is ${this.entry.path} already. Use vault_move to rename it.`,
        );
      }
      const requireFree = (file: VaultFile | undefined) => {
        if (file) throw new HiveError("ALREADY_EXISTS", `${path} exists already. Choose another name.`);
      };
      await this.write({ kind: "vault", path }, requireFree, origin, () => this.relocate(path));
      this.problem = null;
      this.markedReadOnly = false;
    });
  }

  /** Looks at the file, and merges in what has changed. */
  check(): Promise<void> {
    if (this.checkWaiting) return this.checked;
    this.checkWaiting = true;
    this.checked = this.enqueue(async () => {
      this.checkWaiting = false;
      await this.look();
      if (this.failures > 0) this.saveIn(FIRST_RETRY_MS);
    }).catch((error) => {
      this.fail(error);
      this.onChange();
    });
    return this.checked;
  }

  /** Nothing announces a notebook file's changes, and file events leave out a note that comes and goes at once. */
  poll(): void {
    if (!this.place) return;
    const stamp = currentStamp(this.parts.files.absolute(this.place));
    if (stamp !== this.stamp) void this.check();
    this.stamp = stamp;
  }

  /** The vault's writer wrote these bytes, or with null removed the file. Another program may have saved over them since. */
  vouch(bytes: Uint8Array | null, saver: Saver): void {
    if (bytes) this.vouched = { version: versionOf(bytes), saver };
    else if (this.place && !existsSync(this.parts.files.absolute(this.place))) this.markDeleted(true);
  }

  follow(path: string): void {
    this.relocate(path);
    void this.check();
  }

  /** Waits for queued reads and writes, and schedules no more. */
  async stop(): Promise<void> {
    this.stopped = true;
    clearTimeout(this.timer);
    await this.queue.drained();
  }

  private get place(): FileLocation | undefined {
    const { kind, path } = this.entry;
    return kind === "scratch" || path === null ? undefined : { kind, path };
  }

  private enqueue(work: () => Promise<void>): Promise<void> {
    return this.queue.run(() => work().finally(this.onChange));
  }

  private saveIn(delay: number): void {
    clearTimeout(this.timer);
    if (!this.stopped) this.timer = setTimeout(() => this.save().catch(() => {}), delay).unref();
  }

  private fail(error: unknown): void {
    if (this.deleted) return;
    this.problem = errorMessage(error);
    if (this.state.dirty) this.saveIn(backoffMs(FIRST_RETRY_MS, 2, LAST_RETRY_MS, this.failures++));
  }

  private relocate(path: string): void {
    const entry: DocumentEntry = { id: this.entry.id, kind: "vault", path, title: null };
    this.parts.table.put(entry);
    this.entry = entry;
    this.markDeleted(false);
    this.stamp = "";
  }

  private markDeleted(deleted: boolean): void {
    if (deleted !== this.deleted) this.parts.table.setFlag(this.entry.id, "gone", deleted);
    this.deleted = deleted;
  }

  private async saveNow(attempt = 1): Promise<void> {
    if (!this.place) return this.state.keep();
    await this.look();
    const { place } = this;
    const gone = () => new HiveError("NOT_FOUND", `${place.path} was deleted. Save the text under a name to keep it.`);
    if (this.deleted) throw gone();
    if (!this.state.dirty) return;
    try {
      await this.write(place, (file) => {
        if (!file) throw gone();
        // Replacing a file that is half written would lose its other half.
        if (!this.isKnown(file)) throw new ChangedSinceLook(place.path);
      });
    } catch (error) {
      if (!(error instanceof ChangedSinceLook) || attempt === SAVE_ATTEMPTS) throw error;
      await this.saveNow(attempt + 1);
    }
  }

  private async write(place: FileLocation, inspect: (file?: VaultFile) => void, origin?: Origin, onWritten = () => {}) {
    const { state } = this;
    const rewrite = (file: VaultFile | undefined) => {
      // On a second run, the first one's bytes were not written.
      state.endSave(false);
      inspect(file);
      return encodeNote(state.beginSave(), this.form);
    };
    try {
      await this.parts.files.write(place, rewrite, origin);
    } catch (error) {
      if (errorCode(error) !== "OUTCOME_UNKNOWN") state.endSave(false);
      throw error;
    }
    state.atomically(() => {
      state.endSave(true);
      onWritten();
      this.recordIdentity();
    });
    if (state.dirty) this.schedule();
  }

  private async look(): Promise<void> {
    const { place, entry } = this;
    if (!place) return;
    const { found, saver } = await this.readSettled(place);
    const file = found && (!this.deleted || this.isBack(place, found)) ? found : undefined;
    const moved = !file && place.kind === "vault" && (await this.whereNow(place.path));
    this.looked = true;
    if (moved && entry === this.entry) this.relocate(moved);
    if (entry !== this.entry) return this.look();
    const returned = this.deleted && file !== undefined;
    if (returned) this.stamp = "";
    this.markDeleted(!file);
    if (file) {
      this.recordIdentity();
      this.absorb(file, saver);
    }
    if (!file || !this.state.dirty) {
      this.failures = 0;
      this.problem = null;
    } else if (returned || moved || this.dirtySince === undefined) this.schedule();
  }

  private async readSettled(place: FileLocation): Promise<{ found: VaultFile | undefined; saver: Saver }> {
    const earlier = this.vouched;
    const vouchFor = (found?: VaultFile) => (found?.version === this.vouched?.version ? this.vouched : undefined);
    const isSettled = (found?: VaultFile) =>
      this.deleted || (found !== undefined && (vouchFor(found) !== undefined || this.isKnown(found)));
    const found = await this.parts.files.readSettled(place, isSettled);
    const vouched = vouchFor(found);
    // The writer's word counts for one read. If the same bytes come again, they are another program's older copy.
    if (vouched || earlier === this.vouched) this.vouched = undefined;
    return { found, saver: vouched?.saver ?? "another program" };
  }

  /** Any other file at a deleted note's path is another note, which must not get the words that were typed here. */
  private isBack(place: FileLocation, file: VaultFile): boolean {
    const { files, table, isFree } = this.parts;
    const same = () => hasIdentity(files.absolute(place), table.inode(this.entry.id));
    return isFree(place.path) && ((!this.state.dirty && this.isKnown(file)) || same());
  }

  private isKnown(file: VaultFile): boolean {
    try {
      return asNote(file).text === this.state.current.saved.raw;
    } catch {
      // It may end in the middle of a character.
      return false;
    }
  }

  private async whereNow(path: string): Promise<string | undefined> {
    const { saved, saving } = this.state.current;
    const identity = this.parts.table.inode(this.entry.id);
    if (identity === null) return undefined;
    const announced = this.parts.findMoved(path, identity);
    if (announced !== undefined || this.looked || this.deleted) return announced;
    return this.parts.searchMoved(identity, [(saving?.file ?? saved).raw, saved.raw]);
  }

  private recordIdentity(): void {
    const identity = this.place && identityOf(this.parts.files.absolute(this.place));
    if (identity) this.parts.table.setInode(this.entry.id, identity);
  }

  private absorb(file: VaultFile, saver: Saver): void {
    const { text, form } = asNote(file);
    this.form = form;
    this.markedReadOnly = isMarkedReadOnly(file);
    if (!this.state.absorb(text, saver, () => this.snapshots.take("Before a change on disk", true))) return;
    this.snapshots.rescue("Older copy that another program saved", withLineEnding(text, "\n"), true);
    this.onOlderCopy();
  }
}
