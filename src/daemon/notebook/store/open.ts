import { v7 as uuid } from "uuid";
import type { Settings } from "../../../common/settings/load.ts";
import { NotebookError } from "../failure.ts";
import { FolderStore } from "./folder.ts";
import type { Store } from "./store.ts";

export async function openStore(settings: Settings): Promise<Store> {
  if (!settings.bucket) return new FolderStore(settings.notebookStore);
  const { S3Store } = await import("./s3.ts");
  return new S3Store(settings);
}

const PROBE_MS = 30_000;
const CLEANUP_MS = 2_000;
const WRONG_ETAG = `"${"0".repeat(32)}"`;

function incompatible(deviation: string): NotebookError {
  const cure = "The notebook needs conditional writes, as AWS S3 and SeaweedFS 4.18 have them. Use such a store.";
  return new NotebookError("STORAGE_FAILURE", `INCOMPATIBLE_STORE: the store ${deviation}. ${cure}`, { certain: true });
}

async function checkConditions(store: Store, key: string, signal: AbortSignal): Promise<void> {
  const first = Buffer.from("first");
  const second = Buffer.from("second");
  async function readBack(expected: Buffer, deviation: string): Promise<string> {
    const found = await store.get(key, { maxBytes: 1024, signal });
    if (typeof found === "string" || !found.bytes.equals(expected)) throw incompatible(deviation);
    if (!found.etag) throw incompatible("gives no ETag");
    return found.etag;
  }

  if ((await store.swap(key, first, null, signal)) === "lost") throw incompatible("refuses to create a new object");
  if ((await store.swap(key, second, null, signal)) !== "lost") throw incompatible("ignores If-None-Match");
  const etag = await readBack(first, "does not return what was written");
  if ((await store.swap(key, second, WRONG_ETAG, signal)) !== "lost") throw incompatible("ignores If-Match");
  await readBack(first, "applies a write that it refused");
  const replaced = await store.swap(key, second, etag, signal);
  if (replaced === "lost") throw incompatible("refuses its own ETag in If-Match");
  const next = await readBack(second, "returns old bytes after a write");
  if (replaced.etag === etag || next === etag) throw incompatible("keeps the ETag when the bytes change");
}

/** Shows that the store honours conditional writes made one after another. It cannot show that they hold in a race. */
export async function probeStore(store: Store, signal: AbortSignal): Promise<void> {
  const key = `probe/${uuid()}`;
  const deadline = AbortSignal.timeout(PROBE_MS);
  try {
    await checkConditions(store, key, AbortSignal.any([signal, deadline]));
  } catch (error) {
    if (signal.aborted || !deadline.aborted) throw error;
    const message = `The notebook's store did not answer within ${PROBE_MS / 1000} s. Check the endpoint and the network.`;
    throw new NotebookError("STORAGE_FAILURE", message, { cause: error, certain: true });
  } finally {
    // A probe object that stays behind harms nothing.
    await store.delete([key], AbortSignal.timeout(CLEANUP_MS)).catch(() => undefined);
  }
}
