import { ChangeSet, type ChangeSpec, type Text } from "@codemirror/state";
import type { Logger } from "pino";
import { HiveError } from "../../../common/errors.ts";
import type { DocumentInfo, WireUpdate } from "../../../common/protocol/editor.ts";
import { encodeNote, PLAIN_FORM } from "../../text/encoding.ts";
import type { SectionMap } from "../../text/sections/section-map.ts";
import type { Origin } from "../../vault/write/writer.ts";
import type { DocumentEntry } from "./database.ts";
import type { DocumentState } from "./document-state.ts";
import { FileSync, type FileSyncParts } from "./file-sync.ts";
import { Snapshots } from "./snapshots.ts";
import { byteGrowth, fromWire, insertedText, parsePush, rebase, toWire, type UpdateStep } from "./updates.ts";

export type DocumentEvent =
  /** `version` is the one before them, and `changes` is all of them in one. */
  | { type: "updates"; version: number; updates: WireUpdate[]; changes: ChangeSet }
  | { type: "info" }
  | { type: "overlaps" };

export interface DocumentParts extends FileSyncParts {
  log: Logger;
  snapshotCap: number;
  /** Keeps the document loaded, or loads it again. */
  onUse(document: LiveDocument): void;
}

interface WaitingPush {
  version: number;
  steps: UpdateStep[];
  resolve(): void;
  reject(error: unknown): void;
}

const RESCUED = "Typing that could not be merged";

/** The authority on one document's text. All text that it returns or announces is durable. */
export class LiveDocument {
  readonly id: string;
  readonly snapshots: Snapshots;
  /** Exposed so that `Documents` can report changes on disk to it. */
  readonly fileSync: FileSync;
  private readonly listeners = new Set<(event: DocumentEvent) => void>();
  private readonly events: DocumentEvent[] = [];
  private waiting: WaitingPush[] = [];
  private told: { info: string; overlaps: string };
  private closed = false;

  constructor(
    entry: DocumentEntry,
    private readonly state: DocumentState,
    private readonly parts: DocumentParts,
  ) {
    this.id = entry.id;
    this.snapshots = new Snapshots(state.log.database, entry.id, parts.snapshotCap, () => this.text.toString());
    this.fileSync = new FileSync(entry, state, this.snapshots, parts, () => this.tellState());
    this.told = this.summary();
    state.onSteps = (version, steps) => {
      if (state.dirty) this.fileSync.schedule();
      const changes = steps.map((step) => step.changes).reduce((a, b) => a.compose(b));
      this.tell({ type: "updates", version, updates: steps.map(toWire), changes });
      this.tellState();
    };
  }

  get text(): Text {
    return this.state.current.text;
  }

  get version(): number {
    return this.state.current.version;
  }

  get sections(): SectionMap {
    return this.state.sections;
  }

  /** True while the document has a listener or unsaved text. */
  get needed(): boolean {
    const unsaved = this.state.dirty && this.info().save !== "deleted";
    return this.listeners.size > 0 || this.waiting.length > 0 || unsaved;
  }

  info(): DocumentInfo {
    return this.fileSync.info();
  }

  /** Undefined for a version that is too old, or that never was. */
  since(version: number): WireUpdate[] | undefined {
    if (version === this.version) return [];
    const updates = this.state.log.since(version);
    return updates.length === this.version - version ? updates : undefined;
  }

  /** Where an offset in the text at `version` is now. */
  mapFrom(version: number, offset: number): number | undefined {
    const steps = this.since(version)?.map(fromWire);
    if (!steps || offset < 0 || offset > (steps[0]?.changes.length ?? this.text.length)) return undefined;
    return steps.reduce((position, step) => step.changes.mapPos(position), offset);
  }

  /** A person's updates: rebased, never applied twice, and durable when it resolves. Pushes that arrive together share a sync. */
  push(version: number, updates: WireUpdate[]): Promise<void> {
    return new Promise((resolve, reject) => {
      this.use();
      const push = { version, steps: parsePush(updates), resolve, reject };
      if (this.waiting.push(push) === 1) setImmediate(() => this.takePushes());
    });
  }

  /**
   * `plan` runs on the current text and may throw; `result` sees the document after the change.
   * A repeat of `key` gets the recorded result, as JSON keeps it. `whole` issues fresh section ids.
   */
  async edit<T>(
    by: { kind: "agent"; name: string },
    plan: (text: Text) => ChangeSpec,
    options: { key?: string | undefined; whole?: boolean | undefined; result(changes: ChangeSet): T },
  ): Promise<T> {
    this.use();
    this.takePushes();
    const { state } = this;
    const { key, whole = false } = options;
    const receipt = key === undefined ? undefined : state.log.receipt<T>(key);
    if (receipt) return receipt.result;
    this.requireWritable();
    const changes = ChangeSet.of(plan(this.text), this.text.length);
    changes.iterChanges((_a, _b, _c, _d, inserted) => encodeNote(inserted.toString(), PLAIN_FORM));
    this.requireRoom([changes]);
    return state.atomically(() => {
      if (whole || !changes.empty) state.apply({ clientID: "agent", changes, by }, whole);
      const result = options.result(changes);
      if (key !== undefined) state.log.keepReceipt(key, result);
      return result;
    });
  }

  /** Saves now. It refuses to bring back a deleted file; `saveAs` does that. */
  async save(): Promise<void> {
    this.use();
    this.takePushes();
    await this.fileSync.save();
  }

  /** Makes a scratch or deleted document a new vault note. */
  async saveAs(path: string, origin: Origin): Promise<void> {
    this.use();
    this.takePushes();
    await this.fileSync.saveAs(path, origin);
  }

  /** Like `save`, but only if there is something to save, and it never throws. */
  flush(): Promise<void> {
    this.takePushes();
    return this.fileSync.flush();
  }

  overlaps(): { id: string; mine: string; theirs: string }[] {
    return this.state.current.overlaps.map(({ id, mine, theirs }) => ({ id, mine, theirs }));
  }

  /** One that is settled already is left alone. */
  async settleOverlap(id: string, keep: "mine" | "theirs" | "both"): Promise<void> {
    this.use();
    this.takePushes();
    const { state } = this;
    const overlap = state.current.overlaps.find((other) => other.id === id);
    if (!overlap) return;
    state.atomically(() => {
      if (keep !== "both") {
        this.requireWritable();
        const [from, to] = keep === "mine" ? [overlap.mineTo, overlap.to] : [overlap.from, overlap.theirsFrom];
        this.snapshots.take("Before choosing between two versions", true);
        state.apply({ clientID: "overlap", changes: ChangeSet.of({ from, to }, this.text.length) });
      }
      state.dropOverlap(id);
    });
    this.tellState();
  }

  /** A document that somebody listens to stays loaded. Returns the way to stop. */
  listen(listener: (event: DocumentEvent) => void): () => void {
    if (!this.closed) this.use();
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** Records the section ids as they were handed out. */
  checkpoint(): void {
    this.state.checkpoint();
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.flush();
    await this.fileSync.stop();
  }

  private use(): void {
    if (this.closed) throw new HiveError("NOT_FOUND", "That document was deleted, or Hive is stopping. Open it again.");
    this.parts.onUse(this);
  }

  private takePushes(): void {
    const pushes = this.waiting;
    this.waiting = [];
    if (pushes.length === 0) return;
    try {
      const refusals = this.state.atomically(() => pushes.map((push) => this.take(push)));
      for (const [index, push] of pushes.entries()) {
        if (refusals[index]) push.reject(refusals[index]);
        else push.resolve();
      }
    } catch (error) {
      for (const push of pushes) push.reject(error);
    }
  }

  /** A refusal is returned, as it concerns this push alone. */
  private take({ version, steps }: WaitingPush): unknown {
    if (steps.length === 0) return undefined;
    const over = this.since(version)?.map(fromWire);
    const fresh = over && rebase(steps, over, this.text.length);
    if (!fresh) {
      const typed = insertedText(steps);
      if (typed) this.snapshots.rescue(RESCUED, typed);
      const kept = typed ? ` What you typed is in the history, as “${RESCUED}”.` : "";
      return new HiveError("STALE", `This page is too far behind the document to merge its changes.${kept}`);
    }
    try {
      if (fresh.length > 0) this.requireWritable();
      this.requireRoom(fresh.map((step) => step.changes));
    } catch (refusal) {
      return refusal;
    }
    for (const step of fresh) this.state.apply(step);
    return undefined;
  }

  private requireWritable(): void {
    const { readOnly, path } = this.info();
    if (!readOnly) return;
    const cause = "it is read-only, by its file mode, HIVE_READ_ONLY or HIVE_WRITABLE_PATHS";
    throw new HiveError("FORBIDDEN", `Cannot change ${path}: ${cause}.`);
  }

  /** A text that is over the limit may still shrink. */
  private requireRoom(series: ChangeSet[]): void {
    if (series.length === 0) return;
    const all = series.reduce((a, b) => a.compose(b));
    const growth = byteGrowth(this.text, all);
    if (growth > 0) this.parts.files.requireSize(this.fileSync.entry.kind, this.state.current.bytes + growth);
  }

  private summary(): { info: string; overlaps: string } {
    return { info: JSON.stringify(this.info()), overlaps: this.state.current.overlaps.map(({ id }) => id).join() };
  }

  private tellState(): void {
    const [before, now] = [this.told, this.summary()];
    this.told = now;
    if (now.info !== before.info) this.tell({ type: "info" });
    if (now.overlaps !== before.overlaps) this.tell({ type: "overlaps" });
  }

  /** All listeners get events in the same order, even when a listener causes the next. */
  private tell(event: DocumentEvent): void {
    if (this.events.push(event) > 1) return;
    for (const next of this.events) {
      for (const listener of [...this.listeners]) {
        try {
          listener(next);
        } catch (error) {
          this.parts.log.error({ err: error }, "a document's listener failed");
        }
      }
    }
    this.events.length = 0;
  }
}
