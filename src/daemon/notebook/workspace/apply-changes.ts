/**
 * Changes a workspace's files. New content is staged and synced first, then renamed into place, so after a
 * crash a staged file that is still there says that its step was not taken.
 */

import {
  closeSync,
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { errorCode, isAbsent } from "../../../common/errors.ts";
import { retryWhileHeld } from "../../../common/system/held-file.ts";
import { inSlices } from "../../async/slices.ts";
import { syncFile, syncFolder } from "../../storage/durable-file.ts";
import { foldersAbove } from "../../text/paths.ts";
import { writeSynced } from "../../vault/write/disk-steps.ts";
import { makeObject, type ObjectId } from "../git/objects.ts";
import type { Contents } from "./baseline.ts";
import { DISCARDED_FOLDER, STAGING_FOLDER } from "./ignore-rules.ts";
import { readPlainFile } from "./scan.ts";

const SYNCS_AT_ONCE = 16;
const SMALL_BYTES = 256 * 1024;

export interface FileStep {
  path: string;
  onDisk: string;
  was: ObjectId | null;
  to: ObjectId | null;
}

export interface Missed {
  path: string;
  /** Absent when the file was left alone because it is no longer what was scanned. */
  error?: unknown;
}

/** The disk syncs many files together faster than one by one. Nothing is still running when this fails. */
async function together<T>(items: T[], work: (item: T) => Promise<void>): Promise<void> {
  const queue = items.values();
  const lanes = Array.from({ length: Math.min(items.length, SYNCS_AT_ONCE) }, async () => {
    for (const item of queue) await work(item);
  });
  for (const lane of await Promise.allSettled(lanes)) if (lane.status === "rejected") throw lane.reason;
}

function statOf(path: string) {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (isAbsent(error)) return undefined;
    throw error;
  }
}

const stagedFile = (folder: string, index: number) => `${folder}/${STAGING_FOLDER}/${index}`;

/** The common case of `writeSynced` in half the system calls, as the folder is known to be there. */
async function writeSmall(file: string, bytes: Buffer): Promise<void> {
  const descriptor = openSync(file, "wx");
  try {
    writeFileSync(descriptor, bytes);
    await syncFile(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

export function dropStaged(folder: string): void {
  const staging = join(folder, STAGING_FOLDER);
  if (statOf(staging)) rmSync(staging, { recursive: true, force: true });
}

export async function stage(folder: string, steps: FileStep[], contents: Contents, signal: AbortSignal): Promise<void> {
  if (steps.every(({ to }) => to === null)) return;
  mkdirSync(join(folder, STAGING_FOLDER));
  await together([...steps.entries()], async ([index, { onDisk, was, to }]) => {
    signal.throwIfAborted();
    if (to === null) return;
    const replaced = was === null ? undefined : statOf(join(folder, onDisk));
    const owner = replaced?.isFile() ? replaced : undefined;
    const bytes = contents.bytes(to);
    if (owner || bytes.length > SMALL_BYTES) await writeSynced(stagedFile(folder, index), bytes, syncFile, owner);
    else await writeSmall(stagedFile(folder, index), bytes);
  });
  await together([folder, join(folder, STAGING_FOLDER)], syncFolder);
}

/** "blocked" stands for anything that is neither a file nor a folder, and for a way through a link or a file. */
function versionAt(folder: string, onDisk: string): ObjectId | null | "blocked" {
  if (foldersAbove(onDisk).some((above) => statOf(join(folder, above))?.isDirectory() === false)) return "blocked";
  const stats = statOf(join(folder, onDisk));
  if (!stats || stats.isDirectory()) return null;
  return stats.isFile() ? makeObject("blob", readPlainFile(join(folder, onDisk))).id : "blocked";
}

/** Removes a folder that holds nothing but empty folders. */
function removeHollow(folder: string): boolean {
  const entries = readdirSync(folder, { withFileTypes: true });
  if (!entries.every((entry) => entry.isDirectory() && removeHollow(join(folder, entry.name)))) return false;
  rmdirSync(folder);
  return true;
}

function removeEmptyAbove(folder: string, onDisk: string): void {
  try {
    for (const above of foldersAbove(onDisk).reverse()) rmdirSync(join(folder, above));
  } catch {
    // The first folder that still holds something ends the climb.
  }
}

/** True if the step is taken, now or before a crash. No await lies between the check and the change. */
function take(folder: string, { onDisk, was, to }: FileStep, staged: string): boolean {
  const file = join(folder, onDisk);
  const now = versionAt(folder, onDisk);
  if (now === to) return true;
  if (now !== was) return to !== null && !existsSync(staged);
  if (to === null) {
    unlinkSync(file);
    removeEmptyAbove(folder, onDisk);
    return true;
  }
  try {
    renameSync(staged, file);
  } catch (error) {
    if (!existsSync(staged)) return false;
    if (was !== null) throw error;
    // A new file may lack its folder, or have an empty one in its place.
    if (statOf(file) && !removeHollow(file)) return false;
    mkdirSync(dirname(file), { recursive: true });
    renameSync(staged, file);
  }
  return true;
}

/** Takes every step that can be taken, removals first. It is safe to repeat. */
export async function takeSteps(folder: string, steps: FileStep[]): Promise<Missed[]> {
  const missed: Missed[] = [];
  const ordered = [...steps.entries()].sort(([, a], [, b]) => Number(a.to !== null) - Number(b.to !== null));
  await inSlices(ordered, ([index, step]) => {
    try {
      if (!retryWhileHeld(() => take(folder, step, stagedFile(folder, index)))) missed.push({ path: step.path });
    } catch (error) {
      // A step that was taken before a crash stays taken, even if its file cannot be read now.
      if (step.to === null || existsSync(stagedFile(folder, index))) missed.push({ path: step.path, error });
    }
  });
  await together([...new Set(["", ...steps.flatMap(({ onDisk }) => foldersAbove(onDisk))])], async (touched) => {
    try {
      await syncFolder(join(folder, touched));
    } catch (error) {
      if (!isAbsent(error) && errorCode(error) !== "EACCES") throw error;
    }
  });
  return missed;
}

/** Returns the new folder that holds these files. */
export async function saveDiscarded(folder: string, files: Map<string, ObjectId>, contents: Contents): Promise<string> {
  const home = join(folder, DISCARDED_FOLDER);
  if (statOf(home)?.isSymbolicLink()) unlinkSync(home);
  mkdirSync(home, { recursive: true });
  const saved = mkdtempSync(join(home, `${new Date().toISOString().slice(0, 19).replaceAll(":", "")}-`));
  for (const [path, id] of files) await writeSynced(join(saved, path), contents.bytes(id), syncFile);
  const inner = [...files.keys()].map((path) => dirname(join(saved, path)));
  await together([...new Set([folder, home, ...inner])], syncFolder);
  return saved;
}
