import { ChangeSet, type ChangeSpec, type Text } from "@codemirror/state";
import type { Logger } from "pino";
import { keeping, wordsOf } from "../../../common/editing/overlap.ts";
import { HiveError } from "../../../common/errors.ts";
import type { Decision, DocumentInfo, WireUpdate } from "../../../common/protocol/editor.ts";
import { encodeNote, PLAIN_FORM } from "../../text/encoding.ts";
import type { SectionMap } from "../../text/sections/section-map.ts";
import type { Origin } from "../../vault/write/writer.ts";
import type { DocumentEntry } from "./database.ts";
import type { DocumentState } from "./document-state.ts";
import { FileSync, type FileSyncParts } from "./file-sync.ts";
import type { Outcome, Outcomes } from "./outcomes.ts";
import { applying, type OpenReview, suggestionsFor } from "./reviews.ts";
import { Snapshots } from "./snapshots.ts";
import { byteGrowth, composed, fromWire, insertedText, parsePush, rebase, toWire, type UpdateStep } from "./updates.ts";

export type DocumentEvent =
  /** `version` is the one before them, and `changes` is all of them in one. */
  | { type: "updates"; version: number; updates: WireUpdate[]; changes: ChangeSet }
  | { type: "info" | "overlaps" | "reviews" | "olderCopy" };

export interface DocumentParts extends FileSyncParts {
  log: Logger;
  snapshotCap: number;
  outcomes: Outcomes;
  /** Keeps the document loaded, or loads it again. */
  onUse(document: LiveDocument): void;
}

interface WaitingPush {
  version: number;
  steps: UpdateStep[];
  keepsWords: boolean;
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
  private told: Record<"info" | "overlaps" | "reviews", string>;
  private suggestionsOnly: boolean;
  private closed = false;

  constructor(
    entry: DocumentEntry,
    private readonly state: DocumentState,
    private readonly parts: DocumentParts,
  ) {
    this.id = entry.id;
    this.snapshots = new Snapshots(state.log.database, entry.id, parts.snapshotCap, () => this.text.toString());
    const olderCopy = () => this.tell({ type: "olderCopy" });
    this.fileSync = new FileSync(entry, state, this.snapshots, parts, () => this.tellState(), olderCopy);
    this.suggestionsOnly = parts.table.flag(entry.id, "suggestionsOnly");
    this.told = this.summary();
    state.onSteps = (version, steps) => {
      if (state.dirty) this.fileSync.schedule();
      this.tell({ type: "updates", version, updates: steps.map(toWire), changes: composed(steps) });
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
    return { ...this.fileSync.info(), suggestionsOnly: this.suggestionsOnly };
  }

  get reviews(): readonly OpenReview[] {
    return this.state.current.reviews;
  }

  /** Names the tab whose undo gets assistants' edits, and the person's choices, from now on. */
  undoIn(clientID: string | undefined): void {
    this.state.undoIn = clientID;
  }

  setSuggestionsOnly(on: boolean): void {
    this.parts.table.setFlag(this.id, "suggestionsOnly", on);
    this.suggestionsOnly = on;
    this.tellState();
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
  push(version: number, updates: WireUpdate[], keepsWords = false): Promise<void> {
    return new Promise((resolve, reject) => {
      this.use();
      const push = { version, steps: parsePush(updates), keepsWords, resolve, reject };
      if (this.waiting.push(push) === 1) setImmediate(() => this.takePushes());
    });
  }

  /**
   * `plan` runs on the current text and may throw; `result` sees the document after the change.
   * A repeat of `key` gets the recorded result, as JSON keeps it. `whole` issues fresh section ids.
   * With `suggestAs`, an agent's key, the text stays as it is and `result` gets the ids of the suggestions.
   */
  async edit<T>(
    by: { kind: "agent"; name: string; reason?: string },
    plan: (text: Text) => ChangeSpec,
    options: {
      key?: string | undefined;
      whole?: boolean | undefined;
      suggestAs?: string | undefined;
      result(changes: ChangeSet, suggestions: string[]): T;
    },
  ): Promise<T> {
    this.use();
    this.takePushes();
    const { state } = this;
    const { key, whole = false, suggestAs: agent } = options;
    const receipt = key === undefined ? undefined : state.log.receipt<T>(key);
    if (receipt) return receipt.result;
    this.requireWritable();
    const changes = ChangeSet.of(plan(this.text), this.text.length);
    changes.iterChanges((_a, _b, _c, _d, inserted) => encodeNote(inserted.toString(), PLAIN_FORM));
    this.requireRoom([changes]);
    const from = { author: by.name, reason: by.reason };
    const made = agent === undefined ? [] : suggestionsFor(changes, this.text, this.reviews, { ...from, agent });
    const result = state.atomically(() => {
      if (agent !== undefined) state.setReviews([...new Set([...this.reviews, ...made])]);
      else if (whole || !changes.empty) state.apply({ clientID: "agent", changes, by }, whole);
      const ids = made.map(({ id }) => id);
      const result = options.result(changes, ids);
      if (key !== undefined) state.log.keepReceipt(key, result);
      return result;
    });
    this.tellState();
    return result;
  }

  /**
   * Returns what became of the suggestions among them. One that is decided already is left alone. A reverted edit goes
   * to the undo that holds the edit, if that is one of `tabs`.
   */
  decide(ids: readonly string[], decision: Decision, tabs: readonly (string | undefined)[]): Outcome[] {
    this.use();
    this.takePushes();
    const { state } = this;
    const wanted = new Set(ids);
    const chosen = this.reviews.filter(({ id }) => wanted.has(id));
    const { taken, changes } = decision === "apply" ? applying(chosen, this.text.length) : { taken: chosen };
    if (changes) this.requireWritable();
    if (changes) this.requireRoom([changes]);
    const outcomes = state.atomically(() => {
      const undoIn = taken[0]?.undoIn;
      state.setReviews(this.reviews.filter((review) => !taken.includes(review)));
      if (changes?.empty === false)
        state.apply({ clientID: "choice", changes, ...(undoIn && tabs.includes(undoIn) && { undoIn }) });
      const suggestions = taken.filter(({ kind }) => kind === "suggestion");
      return suggestions.map((review) => this.parts.outcomes.add(this.id, review, decision === "apply"));
    });
    this.tellState();
    return outcomes;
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
    return this.fileSync.settle();
  }

  overlaps(): { id: string; mine: string; theirs: string }[] {
    return this.state.current.overlaps.map(({ id, mine, theirs }) => ({
      id,
      mine: wordsOf(mine, this.text),
      theirs: wordsOf(theirs, this.text),
    }));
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
        this.snapshots.take("Before choosing between two versions", true);
        state.apply({ clientID: "choice", changes: ChangeSet.of(keeping(keep, overlap, this.text), this.text.length) });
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
    this.takePushes();
    await this.fileSync.flush();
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
  private take({ version, steps, keepsWords }: WaitingPush): unknown {
    if (steps.length === 0) return undefined;
    const over = this.since(version)?.map(fromWire);
    const fresh = over && rebase(steps, over, this.text.length, keepsWords);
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

  private summary(): LiveDocument["told"] {
    const reviews = this.reviews.map(({ id }) => id).join();
    return { info: JSON.stringify(this.info()), overlaps: JSON.stringify(this.overlaps()), reviews };
  }

  private tellState(): void {
    const [before, now] = [this.told, this.summary()];
    this.told = now;
    for (const type of ["info", "overlaps", "reviews"] as const) if (now[type] !== before[type]) this.tell({ type });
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
