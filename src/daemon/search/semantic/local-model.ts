/** The sentence model on this machine. Its thread starts on demand, and leaves with its memory when it is idle. */
import { setFlagsFromString } from "node:v8";
import { Worker } from "node:worker_threads";
import type { Logger } from "pino";
import { errorMessage, HiveError } from "../../../common/errors.ts";
import { cureFor, DEFAULT_MODEL, type ModelPlace, modelStamp } from "../../../common/model/model-files.ts";
import { threadFile } from "../../../common/system/installation.ts";
import { unlessAborted } from "../../async/abort.ts";
import type { Encoder } from "./encoder.ts";

/** The thread answers each list of texts, in order. */
export type ModelAnswer = { vectors: Float32Array[] } | { failure: string };

interface Thread {
  worker: Worker;
  waiting: ((answer: ModelAnswer) => void)[];
}

/** A failure may pass without a change to the files, as a lack of memory does. */
const RETRY_MS = 300_000;

export class LocalModel implements Encoder {
  readonly name: string;
  readonly identity: string;
  readonly remote = false;
  readonly englishOnly: boolean;
  /** A query waits for the batch that is under way. */
  readonly batch = 1;
  private readonly place: ModelPlace;
  private readonly idleMs: number;
  private readonly log: Logger;
  private thread: Thread | undefined;
  private idleTimer: NodeJS.Timeout | undefined;
  private failure: { problem: string; stamp: string; at: number } | undefined;
  private closed = false;

  constructor(place: ModelPlace, idleS: number, log: Logger) {
    this.place = place;
    this.idleMs = idleS * 1000;
    this.log = log;
    this.name = place.name;
    this.identity = place.fromHub ? place.name : `${place.name}\n${modelStamp(place)}`;
    this.englishOnly = place.name === DEFAULT_MODEL;
  }

  get loaded(): boolean {
    return this.thread !== undefined;
  }

  get missing(): boolean {
    return !this.thread && modelStamp(this.place) === "";
  }

  obstacle(): string | undefined {
    if (this.thread) return undefined;
    const { place, failure } = this;
    const stamp = modelStamp(place);
    if (!stamp) return `The model ${place.name} is not there. ${cureFor(place)}`;
    return failure?.stamp === stamp && Date.now() < failure.at + RETRY_MS ? failure.problem : undefined;
  }

  async encode(texts: readonly string[], signal: AbortSignal): Promise<Float32Array[]> {
    const obstacle = this.closed ? "Hive is stopping." : this.obstacle();
    if (obstacle) throw new HiveError("MODEL_FAILED", obstacle);
    this.thread ??= this.start();
    const { worker, waiting } = this.thread;
    clearTimeout(this.idleTimer);
    worker.postMessage(texts);
    const answer = await unlessAborted(new Promise<ModelAnswer>((resolve) => waiting.push(resolve)), signal);
    if ("failure" in answer) throw new HiveError("MODEL_FAILED", answer.failure);
    return answer.vectors;
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.stop("Hive is stopping.");
  }

  private start(): Thread {
    // By default V8 also optimises the runtime's huge start-up functions, which takes 200 MB that never come back.
    setFlagsFromString("--wasm-tiering-budget=1000000000");
    const stamp = modelStamp(this.place);
    const resourceLimits = { maxYoungGenerationSizeMb: 4 };
    const worker = new Worker(threadFile("model"), { workerData: this.place, resourceLimits });
    const thread: Thread = { worker, waiting: [] };
    const fail = (problem: string) => {
      if (this.thread !== thread) return;
      this.log.warn({ problem }, "the model cannot run, so search goes by words alone");
      this.failure = { problem, stamp, at: Date.now() };
      void this.stop(problem);
    };
    worker.on("message", (answer: ModelAnswer) => {
      if ("failure" in answer) return fail(answer.failure);
      thread.waiting.shift()?.(answer);
      if (this.thread !== thread || thread.waiting.length > 0) return;
      this.idleTimer = setTimeout(() => this.stop("The model was idle."), this.idleMs).unref();
    });
    worker.on("error", (error) => fail(`The model's thread failed (${errorMessage(error)}).`));
    worker.on("exit", () => fail("The model's thread ended."));
    return thread;
  }

  private async stop(failure: string): Promise<void> {
    const { thread } = this;
    this.thread = undefined;
    clearTimeout(this.idleTimer);
    for (const settle of thread?.waiting.splice(0) ?? []) settle({ failure });
    await thread?.worker.terminate();
  }
}
