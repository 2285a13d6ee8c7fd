/** Limits how much work runs at once. */
import { HiveError } from "../../common/errors.ts";

/** Runs work one piece at a time, in order of arrival. */
export class Queue {
  private last: Promise<unknown> = Promise.resolve();

  join<T>(work: () => Promise<T>): Promise<T> {
    const result = this.last.then(work);
    this.last = result.catch(() => {});
    return result;
  }
}

/** First come, first served, for each key. A caller joins all of its queues at once, so no two can deadlock. */
export class KeyedQueue {
  private readonly lastInLine = new Map<string, Promise<unknown>>();
  private readonly timeoutMs: number;

  constructor(timeoutMs: number) {
    this.timeoutMs = timeoutMs;
  }

  async take<T>(keys: readonly string[], signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T> {
    const ahead = keys.flatMap((key) => this.lastInLine.get(key) ?? []);
    let leave = () => {};
    const left = new Promise<void>((resolve) => {
      leave = resolve;
    });
    // One who gives up waiting still holds back those behind, until those ahead are done.
    const place = Promise.all([...ahead, left]).then(() => {
      for (const key of keys) if (this.lastInLine.get(key) === place) this.lastInLine.delete(key);
    });
    for (const key of keys) this.lastInLine.set(key, place);
    try {
      if (ahead.length > 0) await this.wait(Promise.all(ahead), signal);
      signal?.throwIfAborted();
      return await work();
    } finally {
      leave();
    }
  }

  async drained(): Promise<void> {
    while (this.lastInLine.size > 0) await Promise.all(this.lastInLine.values());
  }

  private wait(ahead: Promise<unknown>, signal: AbortSignal | undefined): Promise<void> {
    return new Promise((resolve, reject) => {
      const end = (settle: () => void) => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", go);
        settle();
      };
      const go = () => end(resolve);
      const message =
        "Server busy: earlier changes are still running (HIVE_LOCK_TIMEOUT_S). Nothing was changed; try again.";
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
  work: (item: T) => Promise<void>,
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
