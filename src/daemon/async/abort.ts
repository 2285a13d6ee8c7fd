/** Waiting that a caller can give up, without giving it up for the others who wait for the same thing. */
import { setTimeout as sleep } from "node:timers/promises";

export type Progress = (done: number, total?: number, message?: string) => void;

/** Stops waiting when the signal fires. The work itself goes on. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const giveUp = () => reject(signal.reason);
    if (signal.aborted) giveUp();
    signal.addEventListener("abort", giveUp, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", giveUp));
  });
}

/** Runs work for several callers, under a signal that fires when the last of them has left, or with `closing`. */
export async function onBehalfOf<T>(
  callers: readonly AbortSignal[],
  closing: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const stop = new AbortController();
  const watched = new Set([...callers, closing]);
  const check = () => {
    if (closing.aborted) stop.abort(closing.reason);
    else if (callers.every((caller) => caller.aborted)) stop.abort(callers[0]?.reason);
  };
  for (const signal of watched) signal.addEventListener("abort", check);
  try {
    check();
    stop.signal.throwIfAborted();
    return await work(stop.signal);
  } finally {
    for (const signal of watched) signal.removeEventListener("abort", check);
  }
}

/** The pause after lost attempt number `losses`. It ends early, and quietly, with the signal. */
export async function backOff(losses: number, signal: AbortSignal): Promise<void> {
  const longest = Math.min(2000, 25 * 2 ** (losses - 1));
  await sleep(Math.random() * longest, undefined, { signal }).catch(() => {});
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

/** Runs work one piece at a time, in order of arrival. */
export class Queue {
  private last: Promise<unknown> = Promise.resolve();

  join<T>(work: () => Promise<T>): Promise<T> {
    const result = this.last.then(work);
    this.last = result.catch(() => {});
    return result;
  }
}
