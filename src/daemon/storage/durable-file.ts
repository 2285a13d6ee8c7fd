/** Makes files and folders survive a power cut. Each writer keeps its own rules for temporary files and renames. */
import { closeSync, fsync, fsyncSync, openSync } from "node:fs";
import { promisify } from "node:util";
import { errorCode } from "../../common/errors.ts";

const QUICK_SYNC_MS = 2;

export type Sync = (descriptor: number) => Promise<void>;

export const syncFile: Sync = promisify(fsync);

/** Syncs on this thread while the disk answers faster than the thread pool would, and in the pool once it is slow. */
export function pacedSync(): Sync {
  let lastMs = 0;
  return async (descriptor) => {
    const started = performance.now();
    if (lastMs < QUICK_SYNC_MS) fsyncSync(descriptor);
    else await syncFile(descriptor);
    lastMs = performance.now() - started;
  };
}

/** Makes the folder's list of names durable, as is needed after a rename. */
export async function syncFolder(folder: string, sync: Sync = syncFile): Promise<void> {
  // Windows cannot open a folder for syncing.
  if (process.platform === "win32") return;
  const descriptor = openSync(folder, "r");
  try {
    await sync(descriptor);
  } catch (error) {
    // Some network and FUSE file systems cannot sync a folder.
    if (errorCode(error) !== "EINVAL" && errorCode(error) !== "ENOTSUP") throw error;
  } finally {
    closeSync(descriptor);
  }
}
