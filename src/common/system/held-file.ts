/** Windows refuses to replace or remove a file while a scanner or an editor has it open, usually for a moment. */
import { backoffMs } from "../backoff.ts";
import { errorCode } from "../errors.ts";

const HELD_OPEN = new Set(["EPERM", "EBUSY", "EACCES"]);
const RETRIES = 6;

/** How long to wait before the next try, or nothing if the error is final. Attempts count from 0. */
export function heldFilePauseMs(error: unknown, attempt: number): number | undefined {
  const retries = attempt < RETRIES && HELD_OPEN.has(errorCode(error) ?? "");
  return retries ? backoffMs(10, 2, Number.POSITIVE_INFINITY, attempt) : undefined;
}

/** For code that cannot await. It blocks for up to 0.7 s, and only on Windows. */
export function retryWhileHeld<T>(change: () => T): T {
  for (let attempt = 0; ; attempt++) {
    try {
      return change();
    } catch (error) {
      const pauseMs = process.platform === "win32" ? heldFilePauseMs(error, attempt) : undefined;
      if (pauseMs === undefined) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pauseMs);
    }
  }
}
