import { NotebookError } from "../failure.ts";

/**
 * Where a notebook lives. Keys are relative to the notebook's prefix. A failure is a NotebookError
 * STORAGE_FAILURE whose message names the cause, such as a missing right, and no key or credential.
 */
export interface Store {
  /** `unchanged` only when `ifNoneMatch` is still the ETag. An object past `maxBytes` is STORAGE_INTEGRITY, unread. */
  get(
    key: string,
    options: { maxBytes: number; ifNoneMatch?: string | undefined; signal?: AbortSignal },
  ): Promise<Stored | "absent" | "unchanged">;
  /** Writes an immutable object, unconditionally. */
  put(key: string, bytes: Buffer, metadata: Readonly<Record<string, string>>, signal?: AbortSignal): Promise<void>;
  /**
   * Replaces the object if its ETag is still `etag`; with null, creates it if it is absent. It never repeats a request
   * that may have been carried out. When it throws, the write may or may not have happened, unless the error is `certain`.
   */
  swap(key: string, bytes: Buffer, etag: string | null, signal?: AbortSignal): Promise<{ etag: string } | "lost">;
  /** Every key below a folder such as "packs/increments/". */
  list(folder: string, signal?: AbortSignal): Promise<string[]>;
  /** Keys that are absent are no failure. */
  delete(keys: readonly string[], signal?: AbortSignal): Promise<void>;
  close(): void;
}

export interface Stored {
  bytes: Buffer;
  etag: string;
}

export function tooLarge(maxBytes: number): NotebookError {
  const problem = `An object in the notebook's store is larger than the ${maxBytes} bytes that it may have.`;
  return new NotebookError("STORAGE_INTEGRITY", `${problem} Restore the store from a backup.`);
}

/** A key never leaves the notebook's prefix, and never names one of the folder store's own files. */
export function checkKey(key: string): string {
  if (key.split("/").every((segment) => /^[^.\\:\0][^\\:\0]*$/.test(segment))) return key;
  throw new NotebookError("STORAGE_INTEGRITY", "The notebook names an object outside its store.", { certain: true });
}
