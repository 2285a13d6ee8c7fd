/** Reads PDFs in a thread, which is ended when a file takes too long or too much memory. */
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { errorCode, errorMessage } from "../../../common/errors.ts";
import type { Settings } from "../../../common/settings/load.ts";
import { threadFile } from "../../../common/system/installation.ts";
import { Queue } from "../../async/queue.ts";
import type { Extract } from "../indexing/extract.ts";
import type { Problem } from "../indexing/read-file.ts";

export type PdfLimits = Pick<Settings, "maxPdfBytes" | "maxPdfPages" | "pdfTimeoutS" | "maxNoteBytes">;

export interface PdfOrder {
  root: string;
  path: string;
  limits: PdfLimits;
}

export type PdfAnswer = Extract | Problem;

const IDLE_MS = 3000;
const HEAP_MB = 512;
/** What a PDF unpacks lies outside the heap, so the growth of the whole process is watched too. */
const MAX_GROWTH_BYTES = 1536 * 2 ** 20;
const WATCH_MS = 100;
const OUT_OF_MEMORY = "reading it takes too much memory";

export function isPdf(path: string): boolean {
  return /\.pdf$/i.test(path);
}

export function pdfLimits({ maxPdfBytes, maxPdfPages, pdfTimeoutS, maxNoteBytes }: PdfLimits): PdfLimits {
  return { maxPdfBytes, maxPdfPages, pdfTimeoutS, maxNoteBytes };
}

/** One file at a time. The thread is kept for a few seconds, and never keeps its process alive. */
export class PdfReader {
  private readonly queue = new Queue();
  private worker: Worker | undefined;
  private idleTimer: NodeJS.Timeout | undefined;

  /** Rejects only when the signal fires. */
  read(order: PdfOrder, signal: AbortSignal): Promise<PdfAnswer> {
    return this.queue.run(async () => {
      signal.throwIfAborted();
      clearTimeout(this.idleTimer);
      try {
        return await this.ask(order, signal);
      } finally {
        this.idleTimer = setTimeout(() => this.endThread(), IDLE_MS).unref();
      }
    });
  }

  private async ask(order: PdfOrder, cancelled: AbortSignal): Promise<PdfAnswer> {
    const { pdfTimeoutS } = order.limits;
    const stop = new AbortController();
    const ceiling = process.memoryUsage.rss() + MAX_GROWTH_BYTES;
    const until = performance.now() + 1000 * pdfTimeoutS;
    const watch = setInterval(() => {
      if (cancelled.aborted) stop.abort();
      else if (process.memoryUsage.rss() > ceiling) stop.abort(OUT_OF_MEMORY);
      else if (performance.now() > until) stop.abort(`reading it takes over ${pdfTimeoutS} s (HIVE_PDF_TIMEOUT_S)`);
    }, WATCH_MS);
    try {
      this.worker ??= this.startThread();
      this.worker.postMessage(order);
      const [answer] = await once(this.worker, "message", { signal: stop.signal });
      return answer;
    } catch (error) {
      this.endThread();
      cancelled.throwIfAborted();
      const isFull = errorCode(error) === "ERR_WORKER_OUT_OF_MEMORY";
      const problem = stop.signal.reason ?? (isFull ? OUT_OF_MEMORY : `it is broken (${errorMessage(error)})`);
      return { problem, passing: false };
    } finally {
      clearInterval(watch);
    }
  }

  private startThread(): Worker {
    const worker = new Worker(threadFile("pdf"), { resourceLimits: { maxOldGenerationSizeMb: HEAP_MB } });
    worker.on("error", () => {
      if (this.worker === worker) this.worker = undefined;
    });
    worker.unref();
    return worker;
  }

  private endThread(): void {
    void this.worker?.terminate();
    this.worker = undefined;
  }
}
