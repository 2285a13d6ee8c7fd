/** Replaces the daemon's credentials while holding its lock, so that none runs or starts meanwhile. */
import { join } from "node:path";
import { HiveError } from "../common/errors.ts";
import { type Identity, rotateIdentity } from "../common/security/identity.ts";
import { makePrivateFolder } from "../common/security/private-files.ts";
import { acquireOsLock } from "../common/system/os-lock.ts";

const LOCK_WAIT_MS = 500;

/** The lock tells of a running daemon even when its credentials are too damaged to reach it. */
export async function rotateWhileStopped(stateDir: string): Promise<Identity> {
  makePrivateFolder(stateDir);
  const lock = await acquireOsLock(join(stateDir, "daemon.lock"), LOCK_WAIT_MS);
  if (!lock)
    throw new HiveError("BUSY", "The daemon is running. Run `hive stop`, or end its process, and then rotate again.");
  try {
    return await rotateIdentity(stateDir);
  } finally {
    lock.release();
  }
}
