/** Embeds the vault's passages in the background, and keeps up with its changes. */

import { EventEmitter, once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import type { Logger } from "pino";
import { backoffMs } from "../../../common/backoff.ts";
import { errorMessage } from "../../../common/errors.ts";
import { ModelError } from "../../worker/failure.ts";
import type { ModelClient } from "../../worker/worker.ts";
import type { SearchIndex } from "../search-index.ts";
import type { PassageClient } from "./passage-client.ts";
import type { Policy } from "./passage-index.ts";
import type { Counts, Pending } from "./vectors.ts";

interface Parts {
  passageClient: PassageClient;
  index: SearchIndex;
  worker: ModelClient;
  log: Logger;
}

const BATCH = 64;
const MAX_POLICIES = 32;
/** Lets a burst of edits end, and the index take them in. */
const SETTLE_MS = 1000;
const SCAN_POLL_MS = 250;
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 300_000;
const LONGEST_RETRY_AFTER_MS = 3_600_000;
/** The endpoint finds fault with the input. Some servers say that with a 500 instead. */
const BAD_INPUT = [400, 413, 422];
const NOT_THE_INPUT = [401, 403, 404, 429];

/** A number that a model's error carries, or 0. */
function detail(error: unknown, name: "status" | "retryAfterMs"): number {
  return error instanceof ModelError ? (error[name] ?? 0) : 0;
}

export class Embedder {
  counts: Counts = { embedded: 0, rejected: 0, total: 0 };
  /** Why the last step failed, until one succeeds. */
  problem: string | null = null;
  /** False until every note has been chunked once in this run, so that `counts.total` may be short. */
  catalogued = false;
  private readonly parts: Parts;
  private readonly closing = new AbortController();
  private readonly events = new EventEmitter<{ rest: [] }>().setMaxListeners(0);
  /** Those of the callers that have asked in this run. A passage is sent only if one of them lets it be seen. */
  private readonly asked = new Map<string, Policy>();
  /** The last run's, which count until somebody asks. */
  private resumed: Policy[] | undefined;
  private running: Promise<void> | undefined;
  private timer: NodeJS.Timeout | undefined;
  private pause: AbortController | undefined;
  private notBefore = 0;
  private stale = false;
  private batch = BATCH;

  constructor(parts: Parts) {
    this.parts = parts;
  }

  /** Starts the build, or has it look for changes. */
  wake(policy?: Policy): void {
    if (this.closing.signal.aborted) return;
    if (policy) this.asked.set(JSON.stringify(policy), policy);
    for (const key of [...this.asked.keys()].slice(0, -MAX_POLICIES)) this.asked.delete(key);
    this.stale = true;
    this.running ??= this.run();
  }

  /** Does nothing before the first use. */
  noteChange(): void {
    if (!this.resumed) return;
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.wake();
    }, SETTLE_MS).unref();
  }

  /** The endpoint has just answered a question, so a pause that it did not ask for can end. */
  endpointAnswered(): void {
    if (Date.now() >= this.notBefore) this.pause?.abort();
  }

  /** A build that only fails is no reason for the daemon to stay. */
  busy(): boolean {
    return this.running !== undefined && this.problem === null;
  }

  /** Waits until the build is done or has failed, but no longer than this. */
  async settled(ms: number): Promise<void> {
    if (this.busy()) await once(this.events, "rest", { signal: AbortSignal.timeout(ms) }).catch(() => {});
  }

  async close(): Promise<void> {
    this.closing.abort();
    this.pause?.abort();
    clearTimeout(this.timer);
    await this.running;
  }

  private async run(): Promise<void> {
    const { signal } = this.closing;
    for (let failures = 0; !signal.aborted; ) {
      try {
        const more = await this.step();
        failures = 0;
        this.problem = null;
        if (!more && !this.stale) break;
      } catch (error) {
        if (!signal.aborted) await this.backOff(error, failures++);
      }
    }
    this.running = undefined;
    this.events.emit("rest");
  }

  private async backOff(error: unknown, failures: number): Promise<void> {
    this.problem = errorMessage(error);
    if (failures === 0) this.parts.log.warn({ problem: this.problem }, "embedding is paused");
    const usual = backoffMs(FIRST_PAUSE_MS, 2, LONGEST_PAUSE_MS, failures);
    const demanded = Math.min(detail(error, "retryAfterMs"), LONGEST_RETRY_AFTER_MS);
    this.notBefore = Date.now() + (demanded || (detail(error, "status") === 429 ? usual : 0));
    this.pause = new AbortController();
    this.events.emit("rest");
    await delay(Math.max(usual, demanded), undefined, { signal: this.pause.signal }).catch(() => {});
    // A note may have been deleted in the meantime, or the failed step may have been the catalogue's.
    this.stale = true;
  }

  /** Returns whether there may be more to do. */
  private async step(): Promise<boolean> {
    const { passageClient } = this.parts;
    this.resumed ??= await passageClient.run("resume");
    if (this.stale) await this.catalogue();
    const pending = await passageClient.run(
      "pending",
      this.asked.size > 0 ? [...this.asked.values()] : this.resumed,
      this.batch,
    );
    if (pending.length > 0) await this.embed(pending);
    this.counts = await passageClient.run("counts");
    return pending.length > 0;
  }

  private async catalogue(): Promise<void> {
    const { passageClient, index } = this.parts;
    const { signal } = this.closing;
    if (this.asked.size > 0) await passageClient.run("savePolicies", [...this.asked.values()]);
    while (index.status().indexing) await delay(SCAN_POLL_MS, undefined, { signal });
    this.stale = false;
    for (let afresh = true; (await passageClient.run("catalogue", afresh)).more; afresh = false)
      signal.throwIfAborted();
    this.counts = await passageClient.run("counts");
    this.catalogued = true;
  }

  /** Batches shrink on failure and grow on success, so a passage that the endpoint cannot take ends up alone. */
  private async embed(pending: Pending[]): Promise<void> {
    const { passageClient, worker } = this.parts;
    const { signal } = this.closing;
    const send = () =>
      worker.embed(
        pending.map(({ input }) => input),
        signal,
      );
    let vectors: Float32Array[];
    try {
      vectors = await send();
    } catch (error) {
      const status = detail(error, "status");
      if (NOT_THE_INPUT.includes(status) || detail(error, "retryAfterMs") > 0) throw error;
      this.batch = Math.ceil(pending.length / 4);
      const [alone, other] = pending;
      if (other && BAD_INPUT.includes(status)) return;
      if (other || !alone) throw error;
      // A passage is to blame only if it fails again right after another text went through.
      await worker.embed(["ping"], signal);
      try {
        vectors = await send();
      } catch (again) {
        if (signal.aborted || detail(again, "status") !== status) throw again;
        return passageClient.run("reject", alone.key);
      }
    }
    await passageClient.run(
      "store",
      pending.map(({ key }) => key),
      vectors,
    );
    this.batch = Math.min(BATCH, this.batch * 2);
  }
}
