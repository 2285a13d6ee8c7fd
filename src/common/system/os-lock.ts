/**
 * A lock between processes that dies with its holder: an open exclusive transaction on a SQLite file.
 * It holds on local disks only. Nothing else may open or unlink that file, because closing any
 * descriptor of a file drops the process's POSIX locks on it.
 */

import { setTimeout as sleep } from "node:timers/promises";
import { backoffMs } from "../backoff.ts";
import { errorCode, errorMessage, HiveError } from "../errors.ts";
import { isCorruption, openSqlite } from "./sqlite.ts";

/** Keep a reference to the lock: it is released when it is garbage-collected. */
export interface OsLock {
  release(): void;
}

function tryLock(file: string): OsLock | undefined {
  const db = openSqlite(file, { timeout: 0 });
  try {
    // With no journal file, taking the lock writes nothing, so it also works on a full disk.
    db.pragma("journal_mode = MEMORY");
    db.exec("BEGIN EXCLUSIVE");
    return { release: () => void db.close() };
  } catch (error) {
    db.close();
    if (errorCode(error)?.startsWith("SQLITE_BUSY")) return undefined;
    if (!isCorruption(error)) throw error;
    const problem = `${file} cannot serve as a lock (${errorMessage(error)}).`;
    throw new HiveError("IO_ERROR", `${problem} Stop every Hive that uses it, then delete it.`, { cause: error });
  }
}

/**
 * Resolves to undefined if another holder still has the lock after `waitMs`. Two that ask in the same
 * instant can turn each other away, so allow time for a few tries.
 */
export async function acquireOsLock(file: string, waitMs: number): Promise<OsLock | undefined> {
  const deadline = performance.now() + waitMs;
  for (let failures = 0; ; failures++) {
    const isLastTry = performance.now() >= deadline;
    const lock = tryLock(file);
    if (lock || isLastTry) return lock;
    await sleep(1 + Math.random() * backoffMs(2, 2, 32, failures));
  }
}
