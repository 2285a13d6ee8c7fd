import { createHash, randomBytes } from "node:crypto";
import { renameSync } from "node:fs";
import { basename, join } from "node:path";
import type { Logger } from "pino";
import { errorMessage, HiveError } from "../../../common/errors.ts";
import type { Via } from "../../../common/protocol/activity.ts";
import type { Settings } from "../../../common/settings/load.ts";
import { SETTINGS } from "../../../common/settings/schema.ts";
import { inParallel, KeyedQueue } from "../../async/queue.ts";
import { inSlices } from "../../async/slices.ts";
import { pacedSync, syncFile } from "../../storage/durable-file.ts";
import { foldName } from "../../text/characters.ts";
import type { Access } from "../access.ts";
import { moveSubject } from "../git/message.ts";
import { explainIoError } from "../io-errors.ts";
import { requireNoteSize, type VaultFile } from "../note.ts";
import { parentOf } from "../paths.ts";
import type { Vault } from "../vault.ts";
import { ChangeLog, type FileChange } from "../versions/change-log.ts";
import { changeId } from "../versions/change-reader.ts";
import { childPath } from "../walk.ts";
import {
  addName,
  dropTemporaries,
  isUnchanged,
  recover,
  sweep,
  syncFolders,
  takeStep,
  writeSynced,
} from "./disk-steps.ts";
import type { Intent, Journal, Receipt, Step } from "./journal.ts";

export type { FileChange };

export interface Plan {
  /** Once the first is on disk the rest follow, even across a crash. Put a removal last. */
  files: FileChange[];
  /** The git commit's subject. */
  subject: string;
  /** What a repeat of the call is told. */
  reply: string | { texts: string[] };
  /** Recorded in place of `reply`, where a resent call must learn the change's id too. */
  replyWithId?(id: string): string;
  /** The number of the change that this one takes back. */
  undoes?: number;
}

/** A plan that was carried out. `changeId` names its entry in the change log, unless it left every file as it was. */
export type Done<P extends Plan> = P & { changeId?: string };

/** Who asks for a change, and on what terms. */
export interface Origin {
  author: string;
  via: Via;
  access: Access;
  /** Keep it out of background commits. */
  held?: boolean;
  receipt?: Receipt | undefined;
  /** Stops a change that has not begun. One that has begun is never rolled back. */
  signal?: AbortSignal;
}

/** Refuses a change to a path by throwing. */
export type Guard = (path: string, origin: Origin, file: FileChange) => void | Promise<void>;

/** How often a change is planned afresh when another program saves the file first. */
const ATTEMPTS = 8;
const SYNCS_AT_ONCE = 4;
const FIRST_CLEARING_MS = 250;
const SLOWEST_CLEARING_MS = 60_000;

/** The one way in which a vault file changes. It records each change, so no caller has to keep any text. */
export class Writer {
  readonly changeLog: ChangeLog;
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
  private readonly guards: Guard[] = [];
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
    this.queue = new KeyedQueue(settings.lockTimeoutS * 1000, SETTINGS.lockTimeoutS.name);
    this.instancePrefix = `.hive-${createHash("sha256").update(settings.stateDir).digest("hex").slice(0, 6)}-`;
    this.runPrefix = `${this.instancePrefix}${randomBytes(4).toString("hex")}-`;
    this.changeLog = new ChangeLog(parts);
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
      const outcomes = await recover(this.journal, before, this.log);
      this.unsettled = this.unsettled.filter((intent) => !outcomes.has(intent));
      for (const [{ change, steps }, outcome] of outcomes) {
        if (outcome === "finished") this.changeLog.confirm(change);
        else this.changeLog.discard(change);
        for (const { path } of steps) this.vault.changes.announce({ path, origin: "writer" });
      }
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
  ): Promise<Done<P>> {
    await inSlices(paths, (path) => origin.access.requireWritable(path));
    await inSlices(paths, (path) => this.vault.flush(path));
    return this.queue.run(paths.map(foldName), origin.signal, async () => {
      await this.settled();
      for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
        const current: (VaultFile | undefined)[] = [];
        await inSlices(paths, async (path) => current.push(await this.vault.peek(path)));
        const planned = await plan(current);
        origin.signal?.throwIfAborted();
        const files = planned.files.filter(({ before, after }) => !(before && after && before.bytes.equals(after)));
        if (files.length === 0) return planned;
        const id = await this.carryOut({ ...planned, files }, origin);
        if (id !== undefined) return { ...planned, changeId: changeId(id) };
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
      const before = await this.vault.peek(from);
      renameSync(join(root, from), join(root, to));
      const files = [
        { path: to, before: undefined, after: before?.bytes, movedFrom: from },
        { path: from, before, after: undefined },
      ];
      const facts = { author: origin.author, via: origin.via, subject: moveSubject(from, to) };
      this.changeLog.confirm((await this.changeLog.draft(files, facts)).id);
      const steps = [from, to].map((path) => ({ path, was: null, temporary: null }));
      await this.announce(files, origin);
      await syncFolders(root, steps, this.sync);
    });
  }

  /** Waits for the changes to `path` that are under way. Such a change shows on disk before the change log has it. */
  logged(path: string, signal: AbortSignal): Promise<void> {
    return this.queue.run([foldName(path)], signal, async () => {});
  }

  /** Has `guard` asked about each file that a change would alter, before anything is written. */
  guard(guard: Guard): void {
    this.guards.push(guard);
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.queue.drained();
    this.changeLog.close();
    if (this.swept) this.journal.markSwept();
  }

  /** Resolves to the change's number, or to nothing, with nothing changed, if a file is no longer what the plan read. */
  private async carryOut(
    { files: changed, subject, reply, replyWithId, undoes }: Plan,
    origin: Origin,
  ): Promise<number | undefined> {
    await inSlices(changed, async (file) => {
      const { path, before, after } = file;
      for (const guard of this.guards) await guard(path, origin, file);
      if (after) requireNoteSize(`The new ${path}`, after.length, this.maxNoteBytes);
      if (before && (before.owner.mode & 0o222) === 0) {
        throw new HiveError("FORBIDDEN", `Cannot change ${path}: the file is marked read-only.`);
      }
    });
    const root = this.vault.require();
    const steps: Step[] = [];
    let intent: Intent | undefined;
    let begun = false;
    const commit = { subject, author: origin.author, held: origin.held ?? false };
    const unlogged = await this.changeLog.draft(changed, { author: origin.author, via: origin.via, subject, undoes });
    const movedTo = new Map(changed.map(({ path, movedFrom }) => [movedFrom, path]));
    const record = async () => {
      intent ??= await this.journal.intend({
        root,
        steps,
        receipt: origin.receipt,
        reply: JSON.stringify(replyWithId?.(changeId(unlogged.id)) ?? reply),
        commit,
        unlogged,
      });
      return intent;
    };
    // One file and its intent sync side by side. Recovery withdraws an intent whose file never reached the disk.
    const whileSyncing = changed.length === 1 ? record : undefined;
    try {
      // Syncs that run side by side share the disk's flushes, and leave this thread free.
      const sync = whileSyncing ? this.sync : syncFile;
      await inParallel(changed, SYNCS_AT_ONCE, async ({ path, before, after, owner, movedFrom }) => {
        const temporary = after ? childPath(parentOf(path), `${this.runPrefix}${this.count++}.tmp`) : null;
        steps.push({ path, was: before?.version ?? null, temporary, movedTo: movedTo.get(path) });
        if (!temporary || !after) return;
        const file = join(root, temporary);
        const source = movedFrom === undefined ? undefined : changed.find((other) => other.path === movedFrom)?.before;
        if (source?.bytes.equals(after) && (await addName(join(root, source.path), file, sync))) return;
        await writeSynced(file, after, sync, before?.owner ?? owner, whileSyncing);
      });
      await record();
      const [opening, ...rest] = steps;
      let unchanged = true;
      await inSlices(rest, (step) => {
        unchanged &&= isUnchanged(root, step);
      });
      begun = unchanged && opening !== undefined && (await takeStep(root, opening));
    } catch (error) {
      throw explainIoError(`change ${changed[0]?.path}`, error);
    } finally {
      if (!begun) {
        this.changeLog.discard(unlogged.id);
        this.abandon(root, steps, intent);
      }
    }
    if (!begun) return undefined;
    await this.complete(await record(), changed, origin);
    return unlogged.id;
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

  private async complete(intent: Intent, files: readonly FileChange[], origin: Origin): Promise<void> {
    const { root, steps } = intent;
    const overtaken: string[] = [];
    try {
      await inSlices(steps.slice(1), async (step) => {
        if (!(await takeStep(root, step))) overtaken.push(step.path);
      });
      if (overtaken.length > 0) dropTemporaries(root, steps);
      await syncFolders(root, steps, this.sync);
      this.journal.finished(intent);
    } catch (error) {
      this.unsettled = [...this.unsettled, intent];
      const cause = errorMessage(explainIoError("finish it", error));
      throw new HiveError("OUTCOME_UNKNOWN", `${steps[0]?.path} was changed. ${cause} Read it before you retry.`);
    } finally {
      this.journal.applied(intent);
      this.changeLog.confirm(intent.change, overtaken);
      await this.announce(
        files.filter(({ path }) => !overtaken.includes(path)),
        origin,
      );
    }
    if (overtaken.length > 0) {
      const names = overtaken.join(", ");
      const undo = intent.change === undefined ? "" : ` \`hive undo ${changeId(intent.change)}\` takes back the rest.`;
      throw new HiveError(
        "STALE",
        `The change is made, except in ${names}, which another program saved meanwhile. Check those.${undo}`,
      );
    }
  }

  private announce(files: readonly FileChange[], { author, via }: Origin): Promise<void> {
    return inSlices(files, ({ path, after = null, movedFrom }) => {
      this.vault.changes.announce({ path, origin: "writer", by: { author, via }, bytes: after, movedFrom });
    });
  }
}
