/** Limits how much work runs at once. */
import { HiveError } from "../../common/errors.ts";

/** Runs work one piece at a time, in order of arrival. */
export class Queue {
  private last: Promise<unknown> = Promise.resolve();

  run<T>(work: () => Promise<T>): Promise<T> {
    const result = this.last.then(work);
    this.last = result.catch(() => {});
    return result;
  }

  /** Resolves once the work queued so far has ended. It never rejects. */
  async drained(): Promise<void> {
    await this.last;
  }
}

/** First come, first served, for each key. A caller joins all of its queues at once, so no two can deadlock. */
export class KeyedQueue {
  private readonly lastByKey = new Map<string, Promise<unknown>>();

  /** `setting` names what sets the timeout, for a caller that has waited in vain. */
  constructor(
    private readonly timeoutMs: number,
    private readonly setting: string,
  ) {}

  async run<T>(keys: readonly string[], signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T> {
    const ahead = keys.flatMap((key) => this.lastByKey.get(key) ?? []);
    let leave = () => {};
    const left = new Promise<void>((resolve) => {
      leave = resolve;
    });
    // A caller that gives up waiting still holds back later callers, until the earlier ones are done.
    const place = Promise.all([...ahead, left]).then(() => {
      for (const key of keys) if (this.lastByKey.get(key) === place) this.lastByKey.delete(key);
    });
    for (const key of keys) this.lastByKey.set(key, place);
    try {
      if (ahead.length > 0 && !signal?.aborted) await this.wait(Promise.all(ahead), signal);
      signal?.throwIfAborted();
      return await work();
    } finally {
      leave();
    }
  }

  async drained(): Promise<void> {
    while (this.lastByKey.size > 0) await Promise.all(this.lastByKey.values());
  }

  private wait(ahead: Promise<unknown>, signal: AbortSignal | undefined): Promise<void> {
    return new Promise((resolve, reject) => {
      const end = (settle: () => void) => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", go);
        settle();
      };
      const go = () => end(resolve);
      const message = `Server busy: earlier changes are still running (${this.setting}). Nothing was changed; try again.`;
      const timer = setTimeout(() => end(() => reject(new HiveError("BUSY", message))), this.timeoutMs);
      signal?.addEventListener("abort", go);
      void ahead.then(go);
    });
  }
}

/** Starts nothing more after a failure, and throws it once all that had started has ended. */
export async function inParallel<T>(
  items: readonly T[],
  width: number,
  work: (item: T) => Promise<unknown>,
): Promise<void> {
  const queue = items.values();
  const failures: unknown[] = [];
  async function lane() {
    for (const item of queue) {
      if (failures.length > 0) return;
      await work(item).catch((error) => failures.push(error));
    }
  }
  await Promise.all(Array.from({ length: Math.min(width, items.length) }, lane));
  if (failures.length > 0) throw failures[0];
}
