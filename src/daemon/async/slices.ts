import { setImmediate } from "node:timers/promises";

const SLICE_MS = 4;

/** Visits items on the main thread, letting other calls in every few milliseconds. A visit may be asynchronous. */
export async function inSlices<T>(
  items: Iterable<T>,
  visit: (item: T) => unknown,
  signal?: AbortSignal,
): Promise<void> {
  let pauseAt: number | undefined;
  for (const item of items) {
    if (pauseAt !== undefined && performance.now() >= pauseAt) {
      await setImmediate();
      signal?.throwIfAborted();
      pauseAt = undefined;
    }
    pauseAt ??= performance.now() + SLICE_MS;
    const visiting = visit(item);
    if (visiting instanceof Promise) await visiting;
  }
}

/** Runs work that yields wherever it can pause, in the same slices, and resolves to its result. */
export async function finishInSlices<T>(work: Generator<void, T>, signal?: AbortSignal): Promise<T> {
  let pauseAt = performance.now() + SLICE_MS;
  for (;;) {
    const step = work.next();
    if (step.done) return step.value;
    if (performance.now() < pauseAt) continue;
    await setImmediate();
    signal?.throwIfAborted();
    pauseAt = performance.now() + SLICE_MS;
  }
}
