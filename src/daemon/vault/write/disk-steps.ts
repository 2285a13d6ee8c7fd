/** The disk operations of a change, and how a start finishes those that a crash interrupted. */

import {
  close,
  closeSync,
  constants,
  existsSync,
  fchmodSync,
  fchownSync,
  futimesSync,
  linkSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  unlinkSync,
  writeFile,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import type { Logger } from "pino";
import { isAbsent } from "../../../common/errors.ts";
import { heldFilePauseMs } from "../../../common/system/held-file.ts";
import { inSlices } from "../../async/slices.ts";
import { type Sync, syncFile, syncFolder } from "../../storage/durable-file.ts";
import { isReserved } from "../access.ts";
import { type VaultFile, versionOf } from "../note.ts";
import { walk } from "../walk.ts";
import type { Intent, Journal, Step } from "./journal.ts";

const writeAll = promisify(writeFile);

/** Below this, a write to the page cache is quicker than the trip to the thread pool. */
const SMALL_FILE_BYTES = 256 * 1024;

async function makeFolders(folder: string, sync: Sync): Promise<void> {
  const first = mkdirSync(folder, { recursive: true });
  if (first === undefined) return;
  for (let made = folder; made.length >= first.length; made = dirname(made)) await syncFolder(dirname(made), sync);
}

/** Writes and syncs a new file. With `owner`, it gets the mode and, where allowed, the owner of the file that it will replace. */
export async function writeSynced(
  file: string,
  bytes: Uint8Array,
  sync: Sync,
  owner?: VaultFile["owner"],
  whileSyncing?: () => Promise<unknown>,
): Promise<void> {
  await makeFolders(dirname(file), sync);
  const descriptor = openSync(file, "wx", owner ? 0o600 : 0o666);
  try {
    if (owner) {
      if (process.getuid && (owner.uid !== process.getuid() || owner.gid !== process.getgid?.())) {
        keepOwner(descriptor, owner);
      }
      fchmodSync(descriptor, owner.mode & 0o7777);
    }
    const small = bytes.length < SMALL_FILE_BYTES;
    if (small) writeFileSync(descriptor, bytes);
    else await writeAll(descriptor, bytes);
    if (owner?.created) keepCreationTime(descriptor, owner.created);
    const syncing = (small && !whileSyncing ? sync : syncFile)(descriptor);
    // Both end before a failure is told, so that the caller knows what there is to undo.
    for (const ended of await Promise.allSettled([syncing, whileSyncing?.()])) {
      if (ended.status === "rejected") throw ended.reason;
    }
  } finally {
    closeSync(descriptor);
  }
}

/** Gives a file a second name, so that a move keeps the file itself and its times. False on a disk without hard links. */
export async function addName(file: string, name: string, sync: Sync): Promise<boolean> {
  await makeFolders(dirname(name), sync);
  try {
    linkSync(file, name);
    return true;
  } catch {
    return false;
  }
}

/** On macOS a modification time before the creation time takes that back with it. No other system lets Node set it. */
function keepCreationTime(descriptor: number, created: number): void {
  if (process.platform !== "darwin") return;
  const now = new Date();
  try {
    futimesSync(descriptor, now, new Date(created));
    futimesSync(descriptor, now, now);
  } catch {
    // Some network disks refuse times, which is no reason to refuse the text.
  }
}

function keepOwner(descriptor: number, { uid, gid }: VaultFile["owner"]): void {
  // Only root may give a file away, but a member may keep its group.
  for (const user of [uid, -1]) {
    try {
      fchownSync(descriptor, user, gid);
      return;
    } catch {}
  }
}

/** Compares content, because a stat cannot tell apart two saves within one tick of the clock. */
export function isUnchanged(root: string, { path, was }: Step): boolean {
  try {
    return versionOf(readFileSync(join(root, path))) === was;
  } catch (error) {
    if (isAbsent(error)) return was === null;
    throw error;
  }
}

/** A replaced file's blocks are freed when it is closed, so holding it open moves that work off this thread. */
function holdOpen(file: string): number | undefined {
  try {
    return process.platform === "win32" ? undefined : openSync(file, constants.O_RDONLY | constants.O_NONBLOCK);
  } catch {
    return undefined;
  }
}

/** Returns false, and changes nothing, if the file is no longer what was read. */
export async function takeStep(root: string, step: Step): Promise<boolean> {
  for (let attempt = 0; ; attempt++) {
    const old = step.was === null ? undefined : holdOpen(join(root, step.path));
    try {
      // No await lies between the check and the rename.
      if (!isUnchanged(root, step)) return false;
      if (step.temporary === null) unlinkSync(join(root, step.path));
      else renameSync(join(root, step.temporary), join(root, step.path));
      return true;
    } catch (error) {
      const pauseMs = heldFilePauseMs(error, attempt);
      if (pauseMs === undefined) throw error;
      await setTimeout(pauseMs);
    } finally {
      if (old !== undefined) close(old, () => {});
    }
  }
}

export async function syncFolders(root: string, steps: readonly Step[], sync: Sync = syncFile): Promise<void> {
  await inSlices(new Set(steps.map(({ path }) => dirname(join(root, path)))), (folder) => syncFolder(folder, sync));
}

export function dropTemporaries(root: string, steps: readonly Step[]): void {
  for (const { temporary } of steps) {
    try {
      if (temporary !== null) rmSync(join(root, temporary), { force: true });
    } catch (error) {
      if (!isAbsent(error)) throw error;
    }
  }
}

function isTaken(root: string, step: Step): boolean {
  return step.temporary === null ? !isUnchanged(root, step) : !existsSync(join(root, step.temporary));
}

/** A change's first step decides: before it, the change is withdrawn; after it, the rest is carried out. */
async function settle(journal: Journal, intent: Intent): Promise<"finished" | "withdrawn"> {
  const { root, steps } = intent;
  const [first, ...rest] = steps;
  // A temporary file may also have been lost to a power cut or a clean-up, so the note must differ too.
  if (first && (!isTaken(root, first) || isUnchanged(root, first))) {
    journal.withdraw(intent);
    dropTemporaries(root, steps);
    return "withdrawn";
  }
  for (const step of rest) if (!isTaken(root, step)) await takeStep(root, step);
  dropTemporaries(root, steps);
  if (rest.length > 0) await syncFolders(root, steps);
  journal.finished(intent);
  return "finished";
}

/** Returns what became of each change. One that cannot be judged yet, as its vault is away or unreadable, is left out. */
export async function recover(journal: Journal, intents: readonly Intent[], log: Logger) {
  const outcomes = new Map<Intent, "finished" | "withdrawn">();
  for (const intent of intents.filter(({ root }) => existsSync(root))) {
    const paths = intent.steps.map(({ path }) => path);
    try {
      outcomes.set(intent, await settle(journal, intent));
      log.info({ paths, outcome: outcomes.get(intent) }, "change recovered");
    } catch (error) {
      log.error({ err: error, paths }, "an unfinished change cannot be recovered yet");
    }
  }
  return outcomes;
}

/** Removes the temporary files of changes that never reached the journal. */
export function sweep(root: string, isLeftOver: (name: string) => boolean, signal: AbortSignal): Promise<void> {
  const skip = (path: string) => path.endsWith("/") && isReserved(path);
  return inSlices(
    walk(root, "", skip),
    ({ kind, path }) => {
      if (kind === "file" && isLeftOver(basename(path))) rmSync(join(root, path), { force: true });
    },
    signal,
  );
}
