/** Schedules the sync passes of one shared folder, and reports its state. */

import { backoffMs } from "../../common/backoff.ts";
import { errorCode, errorMessage, HiveError } from "../../common/errors.ts";
import type { SharePause } from "../../common/protocol/daemon.ts";
import { withDeadline } from "../async/abort.ts";
import { Queue } from "../async/queue.ts";
import { Overtaken, StoreWentBack } from "../notebook/failure.ts";
import { isWithin } from "../text/paths.ts";
import { isConflictCopy } from "../vault/conflict-copy.ts";
import { Pause, type PauseChoice } from "./guards/pause.ts";
import { type FolderParts, reported, type Skipped } from "./parts.ts";
import { FolderSync, type PauseAnswer } from "./sync.ts";

/** Long enough for the steps of one save or rename to be seen together. */
const SETTLE_MS = 150;
const RETRY_MS = 1000;
const LONGEST_ACTIVE_RETRY_MS = 8000;

export interface Share {
  folder: string;
  state: "starting" | "in step" | "sending" | "offline" | "paused";
  problem: string | null;
  /** Set while it waits for the user's decision. */
  question: string | null;
  pause: SharePause | null;
  files: number;
  pending: number;
  lastSync: string | null;
  conflicts: string[];
  skipped: Skipped[];
}

export class SharedFolder {
  private readonly folderSync: FolderSync;
  private readonly stop = new AbortController();
  private readonly unlisten: () => void;
  private state: Share["state"] = "starting";
  private problem: string | null = null;
  private failures = 0;
  private readonly queue = new Queue();
  /** A pass that has not begun, which later callers can share. */
  private waiting: Promise<void> | undefined;
  private timer: NodeJS.Timeout | undefined;
  private due = Infinity;

  constructor(
    readonly parts: FolderParts,
    private readonly isActive: () => boolean,
  ) {
    this.folderSync = new FolderSync(parts);
    const { review } = this.folderSync;
    this.unlisten = parts.vault.changes.listen((change) => {
      const path = change.path.normalize("NFC");
      const [changed, folder] = [path.toLowerCase(), parts.folder.toLowerCase()];
      if (!isWithin(changed, folder) && !isWithin(folder, changed)) return;
      review.announced.add(path);
      if (change.origin === "outside") review.disturbedAt = performance.now();
      this.runWithin(this.failures > 0 ? RETRY_MS : SETTLE_MS);
    });
  }

  describe(): Share {
    const { folder, database, access } = this.parts;
    const { scan, refused, pending } = this.folderSync;
    const { question, lastSync } = database.facts;
    const files = [...database.bases.keys()].filter((path) => access.canSee(path));
    const skipped = [...(scan?.skipped.values() ?? []), ...refused];
    return {
      folder,
      state: question ? "paused" : this.state === "in step" && pending > 0 ? "sending" : this.state,
      problem: this.problem,
      question: question?.text ?? null,
      pause: question?.pause ?? null,
      files: files.length,
      pending,
      lastSync,
      conflicts: files.filter(isConflictCopy).sort(),
      skipped: skipped.map(reported),
    };
  }

  /** Resolves after a pass that begins after this call. It never rejects. */
  run(): Promise<void> {
    this.waiting ??= this.enqueue(() => {
      this.waiting = undefined;
      return this.pass();
    });
    return this.waiting;
  }

  /** Like `run`, but it does not wait for the watcher to announce outside edits. */
  refresh(): Promise<void> {
    this.folderSync.review.announced.add(this.parts.folder);
    return this.run();
  }

  /** The answer counts only for the question that was open when it was given. */
  resume(choice: PauseChoice, id: string | undefined): Promise<void> {
    const { question } = this.parts.database.facts;
    if (id !== undefined && id !== question?.pause?.id) {
      throw new HiveError("STALE", "Sharing's question has changed since it was shown. Read it again, then answer.");
    }
    return this.enqueue(() => this.pass(question ? { choice, about: question.about, id } : undefined));
  }

  async allow(path: string): Promise<void> {
    await this.refresh();
    const digest = this.folderSync.scan?.skipped.get(path)?.digest;
    if (digest === undefined) {
      throw new HiveError(
        "NOT_FOUND",
        `${path} is not held back for a secret. \`hive share\` lists the notes that are.`,
      );
    }
    this.parts.database.allow(path, digest);
    await this.refresh();
  }

  /** Only ever brings the next pass forward. */
  runWithin(ms: number): void {
    if (this.stop.signal.aborted || performance.now() + ms >= this.due) return;
    clearTimeout(this.timer);
    this.due = performance.now() + ms;
    this.timer = setTimeout(() => void this.run(), ms).unref();
  }

  async close(): Promise<void> {
    this.stop.abort(new HiveError("BUSY", "Sharing is stopping."));
    this.unlisten();
    clearTimeout(this.timer);
    await this.queue.drained();
    this.parts.database.close();
  }

  private enqueue(work: () => Promise<void>): Promise<void> {
    return this.queue.run(work).catch((error) => this.parts.log.error({ err: error }, "sharing failed"));
  }

  private async pass(answer?: PauseAnswer): Promise<void> {
    if (this.stop.signal.aborted) return;
    clearTimeout(this.timer);
    this.due = Infinity;
    const late = () => new HiveError("DEADLINE", "The store took too long (HIVE_NOTEBOOK_TIMEOUT_S).");
    try {
      await withDeadline(this.parts.settings.notebookTimeoutS * 1000, late, [this.stop.signal], (signal) =>
        this.folderSync.run(signal, answer).catch((error) => {
          if (!(error instanceof Overtaken || error instanceof StoreWentBack)) throw error;
          return this.folderSync.run(signal, answer);
        }),
      );
      this.state = "in step";
      this.problem = null;
      this.failures = 0;
    } catch (error) {
      if (!this.stop.signal.aborted) this.fail(error);
    } finally {
      this.runWithin(this.pauseMs());
    }
  }

  private fail(error: unknown): void {
    const { database, log, folder } = this.parts;
    const problem = errorMessage(error);
    if (error instanceof Pause) {
      this.state = "paused";
      this.failures = 0;
      this.problem = problem === error.question?.text ? null : problem;
      if (error.question) database.note({ question: error.question });
      return;
    }
    if (problem !== this.problem) log.warn({ folder, error: problem }, "a shared folder is not in step");
    const needsRepair = ["STORAGE_INTEGRITY", "INVALID_REQUEST", "FORBIDDEN"].includes(errorCode(error) ?? "");
    this.state = needsRepair ? "paused" : "offline";
    this.problem = problem;
    this.failures++;
  }

  private pauseMs(): number {
    const { settings, database } = this.parts;
    const poll = (this.isActive() ? settings.sharePollS : settings.shareIdlePollS) * 1000;
    const first = Math.min(poll, RETRY_MS);
    if (this.failures > 0) return backoffMs(first, 1.5, Math.max(poll, LONGEST_ACTIVE_RETRY_MS), this.failures);
    // No event says that a git operation has ended, so a pause without a question is polled.
    return this.state === "paused" && !database.facts.question ? first : poll;
  }
}
