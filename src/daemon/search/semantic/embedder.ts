/** Embeds a source's passages in the background, and keeps up with its changes. */
import { EventEmitter, once } from "node:events";
import { setTimeout as delay, setImmediate } from "node:timers/promises";
import type { Logger } from "pino";
import { backoffMs } from "../../../common/backoff.ts";
import { errorMessage } from "../../../common/errors.ts";
import { DAY_MS } from "../../../common/time.ts";
import { ModelError } from "../../worker/failure.ts";
import type { LiveIndex } from "../live-index.ts";
import { vectorKey } from "../passages/passage.ts";
import { Backlog, type Pending } from "./backlog.ts";
import type { Encoder } from "./encoder.ts";
import { quantize } from "./vector.ts";
import type { Vectors } from "./vectors.ts";

interface Parts {
  index: LiveIndex;
  encoder: Encoder;
  vectors: Vectors;
  /** How long a vector outlives its text, so that a move, an undo or a rebuilt index embeds nothing again. */
  keptMs: number;
  log: Logger;
}

/** Sentences that have nothing in common. How alike a model finds them is the zero of its scale. */
export const PROBES: readonly Pending[] = [
  "The compiler reports a missing semicolon.",
  "We planted tomatoes along the south wall.",
  "How much is the train ticket to Lisbon?",
  "Her violin lesson was moved to Thursday.",
].map((input) => ({ key: vectorKey(input), input }));

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 300_000;
const LONGEST_RETRY_AFTER_MS = 3_600_000;
/** How often to look whether the model has been downloaded or mended. */
const MODEL_POLL_MS = 2000;
/** The endpoint finds fault with the input. Some servers say that with a 500 instead. */
const BAD_INPUT = [400, 413, 422];
const NOT_THE_INPUT = [401, 403, 404, 429];

/** A number that a model's error carries, or 0. */
function detail(error: unknown, name: "status" | "retryAfterMs"): number {
  return error instanceof ModelError ? (error[name] ?? 0) : 0;
}

export class Embedder {
  readonly backlog: Backlog;
  /** Why the last step failed, until one succeeds. */
  problem: string | null = null;
  private readonly parts: Parts;
  private readonly closing = new AbortController();
  private readonly events = new EventEmitter<{ step: [] }>().setMaxListeners(0);
  private readonly poll: NodeJS.Timeout;
  /** Nothing is embedded until it is set. */
  private mayEmbed: ((path: string) => boolean) | undefined;
  private running: Promise<void> | undefined;
  private pause: AbortController | undefined;
  private notBefore = 0;
  private sweptAt = 0;
  /** The index may hold passages that the backlog has not seen. */
  private stale = true;
  private refreshing = false;
  private batch: number;

  constructor(parts: Parts) {
    this.parts = parts;
    this.batch = parts.encoder.batch;
    this.backlog = new Backlog(parts.vectors, parts.encoder.englishOnly);
    parts.index.onProgress(() => this.wake());
    this.poll = setInterval(() => this.stale && this.wake(), MODEL_POLL_MS).unref();
  }

  /** Passages wait for vectors, or may. */
  get waiting(): boolean {
    const { encoder, index } = this.parts;
    const isBehind = this.stale || this.refreshing || this.backlog.size > 0 || index.isBehind;
    return isBehind && this.mayEmbed !== undefined && !index.failure && !encoder.obstacle();
  }

  /** A build that only fails is no reason for the daemon to stay. */
  get busy(): boolean {
    return this.running !== undefined && this.problem === null;
  }

  allow(mayEmbed: (path: string) => boolean): void {
    this.mayEmbed = mayEmbed;
    this.wake();
  }

  /** Has the build look for changes. It starts once the files are scanned, so that it never delays search by words. */
  wake(): void {
    this.stale = true;
    if (this.canWork()) this.running ??= this.run();
  }

  /** The model has just answered a query, so a pause that it did not ask for can end. */
  modelAnswered(): void {
    if (Date.now() >= this.notBefore) this.pause?.abort();
  }

  /** Waits while the build goes on and `isNearlyDone` holds, but no longer than `ms`. */
  async waitWhile(isNearlyDone: (backlog: Backlog) => boolean, ms: number): Promise<void> {
    const signal = AbortSignal.timeout(Math.ceil(ms));
    while (this.busy && !signal.aborted && (this.stale || this.refreshing || isNearlyDone(this.backlog))) {
      await once(this.events, "step", { signal }).catch(() => {});
    }
  }

  /** Deletes the vectors of texts that are gone. */
  sweep(): Promise<void> {
    const { index, vectors, keptMs } = this.parts;
    this.sweptAt = Date.now();
    const isProbe = (key: number) => PROBES.some((probe) => probe.key === key);
    return index.read(this.closing.signal, (reader) =>
      vectors.sweep((key) => reader.usesVector(key) || isProbe(key), keptMs),
    );
  }

  async close(): Promise<void> {
    this.closing.abort();
    this.pause?.abort();
    clearInterval(this.poll);
    await this.running;
  }

  private canWork(): boolean {
    const { index, encoder } = this.parts;
    return !this.closing.signal.aborted && this.mayEmbed !== undefined && !index.scanning && !encoder.obstacle();
  }

  private async run(): Promise<void> {
    let failures = 0;
    do {
      try {
        await this.step();
        failures = 0;
        this.problem = null;
      } catch (error) {
        this.stale = true;
        if (this.canWork()) await this.backOff(error, failures++);
      }
      this.events.emit("step");
      await setImmediate();
    } while ((this.stale || this.backlog.size > 0) && this.canWork());
    this.stale ||= this.backlog.size > 0;
    this.running = undefined;
    this.events.emit("step");
  }

  private async backOff(error: unknown, failures: number): Promise<void> {
    this.problem = errorMessage(error);
    if (failures === 0) this.parts.log.warn({ problem: this.problem }, "embedding is paused");
    const usual = backoffMs(FIRST_PAUSE_MS, 2, LONGEST_PAUSE_MS, failures);
    const demanded = Math.min(detail(error, "retryAfterMs"), LONGEST_RETRY_AFTER_MS);
    this.notBefore = Date.now() + (demanded || (detail(error, "status") === 429 ? usual : 0));
    this.pause = new AbortController();
    this.events.emit("step");
    await delay(Math.max(usual, demanded), undefined, { signal: this.pause.signal }).catch(() => {});
  }

  private async step(): Promise<void> {
    const { index, vectors } = this.parts;
    const { signal } = this.closing;
    const { losses } = vectors;
    const pending = await index.read(signal, async (reader) => {
      [this.stale, this.refreshing] = [false, true];
      try {
        await this.backlog.refresh(reader, this.mayEmbed ?? (() => false), signal);
      } finally {
        this.refreshing = false;
      }
      return this.backlog.next(reader, this.batch);
    });
    this.events.emit("step");
    if (pending.length > 0) {
      const probes = PROBES.filter(({ key }) => !vectors.has(key));
      if (probes.length > 0) this.store(probes, await this.send(probes));
      const encoded = await this.encode(pending);
      // A text may have been forgotten while the model read it.
      if (encoded) await index.read(signal, (reader) => this.store(pending, encoded, (key) => reader.usesVector(key)));
    } else if (this.backlog.size === 0 && Date.now() > this.sweptAt + DAY_MS) await this.sweep();
    this.stale ||= vectors.losses !== losses;
  }

  private send(pending: readonly Pending[]): Promise<Float32Array[]> {
    const inputs = pending.map(({ input }) => input);
    return this.parts.encoder.encode(inputs, this.closing.signal);
  }

  private store(pending: readonly Pending[], encoded: Float32Array[], isWanted = (_key: number) => true): void {
    const entries = encoded.map((values, at) => [pending[at]?.key ?? 0, quantize(values)] as const);
    if (entries[0]) this.parts.vectors.requireFit(entries[0][1]);
    this.parts.vectors.put(entries.filter(([key]) => isWanted(key)));
  }

  /** Batches shrink on failure and grow on success, so a passage that the endpoint cannot take ends up alone. */
  private async encode(pending: readonly Pending[]): Promise<Float32Array[] | undefined> {
    try {
      const encoded = await this.send(pending);
      this.batch = Math.min(this.parts.encoder.batch, this.batch * 2);
      return encoded;
    } catch (error) {
      const status = detail(error, "status");
      if (NOT_THE_INPUT.includes(status) || detail(error, "retryAfterMs") > 0) throw error;
      this.batch = Math.ceil(pending.length / 4);
      const [alone, other] = pending;
      if (other && BAD_INPUT.includes(status)) return undefined;
      if (other || !alone) throw error;
      // A passage is to blame only if it fails again right after another text went through.
      await this.send(PROBES.slice(0, 1));
      try {
        return await this.send(pending);
      } catch (again) {
        if (this.closing.signal.aborted || detail(again, "status") !== status) throw again;
        this.backlog.rejected.add(alone.key);
        return undefined;
      }
    }
  }
}
