import { createHash, randomBytes } from "node:crypto";
import { renameSync } from "node:fs";
import { basename, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Logger } from "pino";
import { errorMessage, HiveError } from "../../../common/errors.ts";
import type { Settings } from "../../../common/settings/load.ts";
import { KeyedQueue } from "../../async/queue.ts";
import { pacedSync } from "../../storage/durable-file.ts";
import { foldName } from "../../text/characters.ts";
import type { Access } from "../access.ts";
import { explainIoError } from "../io-errors.ts";
import { requireNoteSize, type VaultFile } from "../note.ts";
import { parentOf } from "../paths.ts";
import type { Vault } from "../vault.ts";
import { childPath } from "../walk.ts";
import { dropTemporaries, isUnchanged, recover, sweep, syncFolders, takeStep, writeSynced } from "./disk-steps.ts";
import type { Intent, Journal, Receipt, Step } from "./journal.ts";

export interface FileChange {
  path: string;
  /** What the plan read; undefined for a new file. */
  before: VaultFile | undefined;
  /** Undefined removes the file. */
  after: Uint8Array | undefined;
  /** The mode and owner of a new file that stands for another. */
  owner?: VaultFile["owner"] | undefined;
}

export interface Plan {
  /** Once the first is on disk the rest follow, even across a crash. Put a removal last. */
  files: FileChange[];
  /** The git commit's subject. */
  subject: string;
  /** What a repeat of the call is told. */
  reply: string | { texts: string[] };
}

/** Who asks for a change, and on what terms. */
export interface Origin {
  author: string;
  access: Access;
  /** Keep it out of background commits. */
  held?: boolean;
  receipt?: Receipt | undefined;
  /** Stops a change that has not begun. One that has begun is never rolled back. */
  signal?: AbortSignal;
}

/** How often a change is planned afresh when another program saves the file first. */
const ATTEMPTS = 8;
const FIRST_CLEARING_MS = 250;
const SLOWEST_CLEARING_MS = 60_000;

/** The one way in which a vault file changes. */
export class Writer {
  private readonly vault: Vault;
  private readonly journal: Journal;
  private readonly log: Logger;
  private readonly maxNoteBytes: number;
  private readonly queue: KeyedQueue;
  /** Temporary names carry the instance, so that two profiles on one vault leave each other's alone, and the run. */
  private readonly instancePrefix: string;
  private readonly runPrefix: string;
  private readonly closing = new AbortController();
  private readonly sync = pacedSync();
  private count = 0;
  private unsettled: Intent[];
  private settling: Promise<void> = Promise.resolve();
  private swept: boolean;

  constructor(parts: { settings: Settings; vault: Vault; journal: Journal; log: Logger }) {
    const { settings, journal } = parts;
    this.vault = parts.vault;
    this.journal = journal;
    this.log = parts.log;
    this.maxNoteBytes = settings.maxNoteBytes;
    this.queue = new KeyedQueue(settings.lockTimeoutS * 1000);
    this.instancePrefix = `.hive-${createHash("sha256").update(settings.stateDir).digest("hex").slice(0, 6)}-`;
    this.runPrefix = `${this.instancePrefix}${randomBytes(4).toString("hex")}-`;
    this.unsettled = journal.unfinished();
    this.swept = !journal.interrupted;
  }

  /** Settles what a crash left, then sweeps in the background. Await it before anything is served. */
  async start(): Promise<void> {
    await this.settled();
    if (this.swept || !this.vault.exists()) return;
    const kept = new Set(this.unsettled.flatMap(({ steps }) => steps.map((step) => basename(step.temporary ?? ""))));
    const isLeftOver = (name: string) =>
      name.startsWith(this.instancePrefix) &&
      name.endsWith(".tmp") &&
      !name.startsWith(this.runPrefix) &&
      !kept.has(name);
    sweep(this.vault.root, isLeftOver, this.closing.signal).then(
      () => {
        this.swept = true;
      },
      (error) => this.closing.signal.aborted || this.log.warn({ err: error }, "temporary files cannot be swept"),
    );
  }

  /** Finishes or withdraws interrupted writes, so that stored replies match the disk. */
  settled(): Promise<void> {
    if (this.unsettled.length === 0) return this.settling;
    this.settling = this.settling.then(async () => {
      const before = this.unsettled;
      const open = await recover(this.journal, before, this.log);
      this.unsettled = [...open, ...this.unsettled.slice(before.length)];
      for (const intent of before) if (!open.includes(intent)) this.announce(intent.steps);
    });
    return this.settling;
  }

  /**
   * Waits for earlier changes to `paths`, hands their current content to `plan`, and carries the plan out.
   * When it resolves, the change is on disk and announced. `plan` may run more than once.
   */
  async change<P extends Plan>(
    paths: readonly string[],
    origin: Origin,
    plan: (current: (VaultFile | undefined)[]) => P | Promise<P>,
  ): Promise<P> {
    for (const path of paths) origin.access.requireWritable(path);
    for (const path of paths) await this.vault.flush(path);
    return this.queue.run(paths.map(foldName), origin.signal, async () => {
      await this.settled();
      for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
        const current: (VaultFile | undefined)[] = [];
        for (const path of paths) current.push(await this.vault.peek(path));
        const planned = await plan(current);
        origin.signal?.throwIfAborted();
        if (await this.carryOut(planned, origin)) return planned;
      }
      throw new HiveError(
        "BUSY",
        `Server busy: another program keeps saving ${paths[0]}. Nothing was changed; try again.`,
      );
    });
  }

  /**
   * Changes a name's letter case on a disk that ignores case. There both names are one file, so that writing
   * the new and removing the old would leave nothing.
   */
  async respell(from: string, to: string, origin: Origin): Promise<void> {
    for (const path of [from, to]) origin.access.requireWritable(path);
    await this.queue.run([foldName(from)], undefined, async () => {
      const root = this.vault.require();
      renameSync(join(root, from), join(root, to));
      const steps = [from, to].map((path) => ({ path, was: null, temporary: null }));
      this.announce(steps);
      await syncFolders(root, steps, this.sync);
    });
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.queue.drained();
    if (this.swept) this.journal.markSwept();
  }

  /** Returns false, with nothing changed, if a file is no longer what the plan read. */
  private async carryOut({ files, subject, reply }: Plan, origin: Origin): Promise<boolean> {
    const changed = files.filter(({ before, after }) => !(before && after && before.bytes.equals(after)));
    const [first] = changed;
    if (!first) return true;
    for (const { path, before, after } of changed) {
      if (after) requireNoteSize(`The new ${path}`, after.length, this.maxNoteBytes);
      if (before && (before.owner.mode & 0o222) === 0) {
        throw new HiveError("FORBIDDEN", `Cannot change ${path}: the file is marked read-only.`);
      }
    }
    const root = this.vault.require();
    const steps: Step[] = [];
    let intent: Intent | undefined;
    let begun = false;
    const commit = { subject, author: origin.author, held: origin.held ?? false };
    const record = async () => {
      intent ??= await this.journal.intend({
        root,
        steps,
        receipt: origin.receipt,
        reply: JSON.stringify(reply),
        commit,
      });
      return intent;
    };
    // One file and its intent sync side by side. Recovery withdraws an intent whose file never reached the disk.
    const whileSyncing = changed.length === 1 ? record : undefined;
    try {
      for (const { path, before, after, owner } of changed) {
        const temporary = after ? childPath(parentOf(path), `${this.runPrefix}${this.count++}.tmp`) : null;
        steps.push({ path, was: before?.version ?? null, temporary });
        // A change to many files lets other calls in between them.
        if (steps.length > 1) await setImmediate();
        if (temporary && after)
          await writeSynced(join(root, temporary), after, this.sync, before?.owner ?? owner, whileSyncing);
      }
      await record();
      const [opening, ...rest] = steps;
      begun = rest.every((step) => isUnchanged(root, step)) && opening !== undefined && (await takeStep(root, opening));
    } catch (error) {
      throw explainIoError(`change ${first.path}`, error);
    } finally {
      if (!begun) this.abandon(root, steps, intent);
    }
    if (begun) await this.complete(await record());
    return begun;
  }

  private abandon(root: string, steps: Step[], intent: Intent | undefined): void {
    try {
      if (intent) this.journal.withdraw(intent);
      this.clearAway(root, steps, FIRST_CLEARING_MS);
    } catch (error) {
      this.swept = false;
      this.log.error({ err: error }, "a failed change cannot be cleared away until the next start");
    }
  }

  /** A folder that turned read-only under a change keeps its temporary file, so this tries until the folder is back. */
  private clearAway(root: string, steps: Step[], pauseMs: number): void {
    try {
      dropTemporaries(root, steps);
    } catch (error) {
      this.swept = false;
      if (pauseMs === FIRST_CLEARING_MS) this.log.warn({ err: error }, "a temporary file cannot be removed yet");
      const again = () => this.clearAway(root, steps, Math.min(pauseMs * 2, SLOWEST_CLEARING_MS));
      if (!this.closing.signal.aborted) setTimeout(again, pauseMs).unref();
    }
  }

  private async complete(intent: Intent): Promise<void> {
    const { root, steps } = intent;
    const overtaken: string[] = [];
    try {
      for (const step of steps.slice(1)) if (!(await takeStep(root, step))) overtaken.push(step.path);
      if (overtaken.length > 0) dropTemporaries(root, steps);
      await syncFolders(root, steps, this.sync);
      this.journal.finished(intent);
    } catch (error) {
      this.unsettled = [...this.unsettled, intent];
      const cause = errorMessage(explainIoError("finish it", error));
      throw new HiveError("OUTCOME_UNKNOWN", `${steps[0]?.path} was changed. ${cause} Read it before you retry.`);
    } finally {
      this.journal.applied(intent);
      this.announce(steps);
    }
    if (overtaken.length > 0) {
      const names = overtaken.join(", ");
      throw new HiveError(
        "STALE",
        `The change is made, except in ${names}, which another program saved meanwhile. Check those.`,
      );
    }
  }

  private announce(steps: readonly Step[]): void {
    for (const { path } of steps) this.vault.changes.announce({ path, origin: "writer" });
  }
}
