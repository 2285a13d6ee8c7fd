/** On Windows a git that is stopped gets no chance to remove its index lock, and the lock would hold up every commit. */
import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { retryWhileHeld } from "../../../common/system/held-file.ts";

const LOCKING_COMMANDS = new Set(["commit", "update-index", "reset"]);
/** Git writes its lock as it starts. One from before or after that belongs to somebody else. */
const LOCKING_MS = 5000;

export function removeStoppedLock(
  gitDir: string,
  command: string,
  startedAt: number,
  platform = process.platform,
): void {
  if (platform !== "win32" || !LOCKING_COMMANDS.has(command)) return;
  const lock = join(gitDir, "index.lock");
  const written = statSync(lock, { throwIfNoEntry: false })?.mtimeMs;
  if (written === undefined || written < startedAt || written > startedAt + LOCKING_MS) return;
  retryWhileHeld(() => rmSync(lock, { force: true }));
}
