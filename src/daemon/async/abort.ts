/** Deadlines, and waits that an abort signal ends. */
import { setTimeout as sleep } from "node:timers/promises";
import { backoffMs } from "../../common/backoff.ts";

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

/** False if `work` is still under way after `ms`. The work itself goes on. */
export async function endsWithin(ms: number, work: Promise<unknown>): Promise<boolean> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<boolean>((resolve) => {
    timer = setTimeout(resolve, ms, false);
  });
  return Promise.race([work.then(() => true), late]).finally(() => clearTimeout(timer));
}

/** Runs work under a signal that fires with any of `causes`, or after `ms` with the error that `overdue` makes. */
export async function withDeadline<T>(
  ms: number,
  overdue: () => Error,
  causes: readonly AbortSignal[],
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const stop = new AbortController();
  const forward = () => stop.abort(causes.find((cause) => cause.aborted)?.reason);
  if (causes.some((cause) => cause.aborted)) forward();
  for (const cause of causes) cause.addEventListener("abort", forward);
  const timer = setTimeout(() => stop.abort(overdue()), ms).unref();
  try {
    return await work(stop.signal);
  } finally {
    clearTimeout(timer);
    for (const cause of causes) cause.removeEventListener("abort", forward);
  }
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
  const longest = backoffMs(25, 2, 2000, losses - 1);
  await sleep(Math.random() * longest, undefined, { signal }).catch(() => {});
}
