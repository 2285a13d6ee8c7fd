/** The store, opened and probed on first use, with its requests counted. */
import { errorMessage } from "../../../common/errors.ts";
import { onBehalfOf } from "../../async/abort.ts";
import { NotebookError } from "../failure.ts";
import { probeStore } from "../store/open.ts";
import type { Store } from "../store/store.ts";

const PROBE_TIMEOUT_MS = 30_000;

export class OpenStore {
  /** By kind: get, put, swap, list and delete. The probe's are left out. */
  readonly requests: Record<string, number> = {};
  /** Why the store could not be opened, until it can. */
  problem: string | null = null;
  private opening: Promise<Store> | undefined;

  constructor(
    private readonly open: () => Promise<Store>,
    private readonly closing: AbortSignal,
  ) {}

  /** For one request of this kind. */
  async store(kind: Exclude<keyof Store, "close">): Promise<Store> {
    this.closing.throwIfAborted();
    this.opening ??= this.openAndProbe().catch((error) => {
      this.opening = undefined;
      this.problem = errorMessage(error);
      throw error;
    });
    const store = await this.opening;
    this.requests[kind] = (this.requests[kind] ?? 0) + 1;
    return store;
  }

  async close(): Promise<void> {
    (await this.opening?.catch(() => undefined))?.close();
  }

  private async openAndProbe(): Promise<Store> {
    const store = await this.open();
    const timeout = AbortSignal.timeout(PROBE_TIMEOUT_MS);
    try {
      await onBehalfOf([timeout], this.closing, (signal) => probeStore(store, signal));
    } catch (error) {
      store.close();
      if (!timeout.aborted) throw error;
      const message =
        "The notebook's store did not answer within 30 s. Check the network and the endpoint, then try again.";
      throw new NotebookError("STORAGE_FAILURE", message, { cause: error });
    }
    this.problem = null;
    return store;
  }
}
