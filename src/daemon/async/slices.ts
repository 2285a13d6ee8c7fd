import { setImmediate } from "node:timers/promises";

const SLICE_MS = 4;

/** Visits items on the main thread, letting other calls in every few milliseconds. */
export async function inSlices<T>(items: Iterable<T>, visit: (item: T) => void, signal?: AbortSignal): Promise<void> {
  let pauseAt = performance.now() + SLICE_MS;
  for (const item of items) {
    visit(item);
    if (performance.now() < pauseAt) continue;
    await setImmediate();
    signal?.throwIfAborted();
    pauseAt = performance.now() + SLICE_MS;
  }
}
