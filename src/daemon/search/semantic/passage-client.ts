import { Worker } from "node:worker_threads";
import { type ErrorCode, errorMessage, HiveError } from "../../../common/errors.ts";
import { threadFile } from "../../../common/system/installation.ts";
import type { LibraryOptions, PassageIndex } from "./passage-index.ts";

export interface PassageJob {
  id: number;
  name: keyof PassageIndex;
  args: unknown[];
}

export type PassageOutcome = { id: number; value: unknown } | { id: number; code: ErrorCode; message: string };

interface Thread {
  worker: Worker;
  waiting: Map<number, (outcome: PassageOutcome) => void>;
  exited: Promise<void>;
}

const IDLE_MS = 60_000;

/** Hands jobs to the passage thread, which starts on demand and leaves when idle. */
export class PassageClient {
  private readonly options: LibraryOptions;
  private thread: Thread | undefined;
  private leaving: Promise<unknown> = Promise.resolve();
  private idleTimer: NodeJS.Timeout | undefined;
  private jobs = 0;
  private closed = false;

  constructor(options: LibraryOptions) {
    this.options = options;
  }

  async run<Name extends keyof PassageIndex>(
    name: Name,
    ...args: Parameters<PassageIndex[Name]>
  ): Promise<ReturnType<PassageIndex[Name]>> {
    if (this.closed) throw new HiveError("BUSY", "Hive is stopping. Ask again in a moment.");
    this.thread ??= this.start();
    const { worker, waiting } = this.thread;
    const job: PassageJob = { id: ++this.jobs, name, args };
    clearTimeout(this.idleTimer);
    const outcome = await new Promise<PassageOutcome>((resolve) => {
      waiting.set(job.id, resolve);
      worker.postMessage(job);
    });
    waiting.delete(job.id);
    if (job.id === this.jobs) this.idleTimer = setTimeout(() => this.dismiss(), IDLE_MS).unref();
    if ("code" in outcome) throw new HiveError(outcome.code, outcome.message);
    // The thread called the method of this name.
    return outcome.value as ReturnType<PassageIndex[Name]>;
  }

  async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.idleTimer);
    this.dismiss();
    await this.leaving;
  }

  /** The thread ends itself after its last job: ending it inside SQLite can abort the process. */
  private dismiss(): void {
    this.thread?.worker.postMessage({ id: 0, name: "close", args: [] } satisfies PassageJob);
    this.leaving = Promise.all([this.leaving, this.thread?.exited]);
    this.thread = undefined;
  }

  private start(): Thread {
    const worker = new Worker(threadFile("passages"), { workerData: this.options });
    const waiting: Thread["waiting"] = new Map();
    let cause = "it ended";
    worker.on("message", (outcome: PassageOutcome) => waiting.get(outcome.id)?.(outcome));
    worker.on("error", (error) => {
      cause = errorMessage(error);
    });
    const exited = new Promise<void>((resolve) =>
      worker.once("exit", () => {
        if (this.thread?.worker === worker) this.thread = undefined;
        const message = `The passage thread failed: ${cause}. Ask again.`;
        for (const [id, settle] of waiting) settle({ id, code: "IO_ERROR", message });
        resolve();
      }),
    );
    return { worker, waiting, exited };
  }
}
