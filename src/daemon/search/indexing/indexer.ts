import { EventEmitter, once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import type { Logger } from "pino";
import { backoffMs } from "../../../common/backoff.ts";
import { type ErrorCode, errorMessage, HiveError } from "../../../common/errors.ts";
import { threadFile } from "../../../common/system/installation.ts";
import type { VaultChange } from "../../vault/changes.ts";
import type { IndexOptions } from "../schema.ts";
import type { SkippedNote } from "./index-writer.ts";

export type IndexerStart = IndexOptions & { rebuild: boolean };
export type IndexerOrder = VaultChange[] | "close";

interface Progress {
  /** Of this many announced changes, all that came from the vault's writer are committed to the index. */
  done: number;
  scanning: boolean;
  notes: number;
  pdfsWaiting: number;
  /** Changes whenever a file comes or goes. */
  layout: number;
  /** Rises with each note and each passage that comes or goes. */
  edits: number;
  skipped: SkippedNote[];
}

interface Failure {
  failure: string;
  code: ErrorCode;
  damaged: boolean;
}

export type IndexerReport = Progress | Failure;

/** One run of the thread, from its start to its exit. */
interface Run {
  worker: Worker;
  exited: Promise<unknown>;
  /** Announced, and not handed to the thread yet. `sent` counts them too. */
  gathered: VaultChange[];
  sent: number;
  /** The numbers of the last change from the writer, and of the last for the whole vault. */
  lastWrite: number;
  lastScan: number;
  progress?: Progress;
}

const GATHER_MS = 200;
const STOP_GRACE_MS = 3000;
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 60_000;

function hand({ worker, gathered }: Run): void {
  if (gathered.length > 0) worker.postMessage(gathered.splice(0) satisfies IndexerOrder);
}

/** The heap that a thread needs to hold the largest note several times over. */
export function threadLimits(maxNoteBytes: number) {
  return { maxYoungGenerationSizeMb: 4, maxOldGenerationSizeMb: 128 + Math.ceil((24 * maxNoteBytes) / 2 ** 20) };
}

/** Keeps the indexing thread alive, and knows how far it has got. Emits `reset` when readers must let go of the file. */
export class Indexer extends EventEmitter<{ progress: []; reset: [] }> {
  /** Why the thread is down, until it is up again. */
  failure: HiveError | undefined;
  private run: Run | undefined;
  private stopped: Promise<unknown> = Promise.resolve();
  private restartTimer: NodeJS.Timeout | undefined;
  /** How often the thread was restarted since it last finished a scan. */
  private restarts = 0;
  private closed = false;
  private readonly options: IndexOptions;
  private readonly log: Logger;

  constructor(options: IndexOptions, log: Logger) {
    super();
    this.setMaxListeners(0);
    this.options = options;
    this.log = log;
    this.start(false);
  }

  get progress(): Progress | undefined {
    return this.run?.progress;
  }

  /** True while a scan of the whole vault is due or under way. */
  get scanning(): boolean {
    if (!this.run?.progress) return !this.failure;
    return this.run.progress.scanning || this.run.progress.done < this.run.lastScan;
  }

  get isBehind(): boolean {
    return this.scanning || (this.run?.progress?.done ?? 0) < (this.run?.sent ?? 0);
  }

  /** A change that arrives while no thread runs is not lost, because every thread begins with a full scan. */
  announce(change: VaultChange): void {
    const { run } = this;
    if (!run) return;
    // Waking the thread for each write would slow the next one. A search that waits sends them at once.
    if (run.gathered.push({ path: change.path, origin: change.origin }) === 1)
      setTimeout(() => hand(run), GATHER_MS).unref();
    run.sent++;
    if (change.path === "") run.lastScan = run.sent;
    else if (change.origin === "writer") run.lastWrite = run.sent;
  }

  /** Resolves once the index is open and holds all that the writer has announced so far. */
  async caughtUp(signal: AbortSignal): Promise<void> {
    const asked = this.run;
    const needed = asked?.lastWrite ?? 0;
    if (asked) hand(asked);
    for (;;) {
      if (this.closed) throw new HiveError("BUSY", "Hive is stopping. Search again in a moment.");
      if (this.failure) throw this.failure;
      if (this.progress && (this.run !== asked || this.progress.done >= needed)) return;
      await once(this, "progress", { signal }).catch(() => signal.throwIfAborted());
    }
  }

  rebuild(reason: string): void {
    if (this.run?.progress) this.restart({ failure: reason, code: "IO_ERROR", damaged: true });
  }

  async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.restartTimer);
    this.stop();
    this.emit("progress");
    await this.stopped;
  }

  private start(rebuild: boolean): void {
    const worker = new Worker(threadFile("indexer"), {
      workerData: { ...this.options, rebuild } satisfies IndexerStart,
      resourceLimits: threadLimits(this.options.maxNoteBytes),
    });
    const exited = new Promise((resolve) => worker.once("exit", resolve));
    const run: Run = { worker, exited, gathered: [], sent: 0, lastWrite: 0, lastScan: 0 };
    this.run = run;
    const receive = (report: IndexerReport) => {
      if (this.run !== run) return;
      if ("failure" in report) return this.restart(report);
      run.progress = report;
      this.failure = undefined;
      if (!report.scanning) this.restarts = 0;
      this.emit("progress");
    };
    worker.on("message", receive);
    worker.on("error", (error) => receive({ failure: errorMessage(error), code: "INTERNAL_ERROR", damaged: false }));
  }

  private stop(): void {
    const { run } = this;
    if (!run) return;
    this.run = undefined;
    this.emit("reset");
    run.worker.postMessage("close" satisfies IndexerOrder);
    // Ending a thread inside SQLite can abort the process, so one that hangs on a dead drive is left behind.
    const abandoned = delay(STOP_GRACE_MS, undefined, { ref: false }).then(() => run.worker.unref());
    this.stopped = Promise.race([run.exited, abandoned]);
  }

  private restart({ failure, code, damaged }: Failure): void {
    this.log.warn({ reason: failure }, damaged ? "rebuilding the search index" : "the search index failed");
    this.stop();
    if (!damaged || this.restarts > 1) {
      const cure = code === "IO_ERROR" ? " Check the space and rights of HIVE_CACHE_DIR; Hive keeps trying." : "";
      this.failure = new HiveError(code, `The search index is unavailable: ${failure.replace(/\.$/, "")}.${cure}`);
    }
    // The first restart is immediate.
    const pause = this.restarts === 0 ? 0 : backoffMs(FIRST_PAUSE_MS, 2, LONGEST_PAUSE_MS, this.restarts - 1);
    this.restarts++;
    void this.stopped.then(() => {
      if (!this.closed) this.restartTimer = setTimeout(() => this.start(damaged), pause);
    });
    this.emit("progress");
  }
}
