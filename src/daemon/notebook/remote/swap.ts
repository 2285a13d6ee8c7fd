/** Replaces `current`, and finds out by reading what an unclear answer meant. */
import { errorMessage } from "../../../common/errors.ts";
import { backOff } from "../../async/abort.ts";
import { NotebookError } from "../failure.ts";
import { CURRENT, type Loader, type State } from "./loader.ts";
import type { RemoteParts } from "./parts.ts";
import type { Fate } from "./publication-log.ts";

/** How often the same bytes are sent, and how often a failing read is tried after each. */
const TRIES = 4;

export interface Swap {
  /** The state that the new manifest was built on. */
  from: State;
  bytes: Buffer;
  /** Whether a later state shows that this swap took place. */
  fateIn(state: State): Fate;
}

function unproven(cause: unknown): NotebookError {
  return new NotebookError(
    "STORAGE_FAILURE",
    `It is unknown whether the store took the commit. Your files are as they were: pull, then commit what is left. The cause: ${errorMessage(cause)}`,
    { cause },
  );
}

async function reread(loader: Loader, signal: AbortSignal): Promise<State> {
  for (let tries = 1; ; tries++) {
    try {
      return await loader.load(signal);
    } catch (error) {
      if (tries === TRIES || signal.aborted) throw unproven(error);
      await backOff(tries, signal);
    }
  }
}

/**
 * Gives the new ETag, or "landed" when a read proved the swap, or "lost" when it can never take place.
 * While the ETag stands, an unanswered request may yet land, so only the same bytes under the same condition follow it.
 */
export async function swapManifest(
  { connection }: RemoteParts,
  loader: Loader,
  { from, bytes, fateIn }: Swap,
  signal: AbortSignal,
): Promise<{ etag: string } | "landed" | "lost"> {
  let unclear: { error: unknown } | undefined;
  for (let sends = 1; ; sends++) {
    try {
      const answer = await (await connection.store("swap")).swap(CURRENT, bytes, from.etag, signal);
      if (answer !== "lost") return answer;
    } catch (error) {
      if (!unclear && error instanceof NotebookError && error.certain) throw error;
      unclear = { error };
    }
    // Even a plain refusal is checked: something on the way may have sent the request twice.
    const now = unclear ? await reread(loader, signal) : await loader.load(signal);
    const fate = fateIn(now);
    if (fate === "landed") return fate;
    if (!unclear) return "lost";
    if (now.etag !== from.etag && fate === "absent") return "lost";
    if (now.etag !== from.etag || sends === TRIES) throw unproven(unclear.error);
    await backOff(sends, signal);
  }
}
