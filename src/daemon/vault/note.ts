import { createHash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { HiveError, isAbsent } from "../../common/errors.ts";
import { decodeNote, type TextForm } from "../text/encoding.ts";
import { explainIoError } from "./io-errors.ts";

const QUICK_READ_BYTES = 256 * 1024;

/** A vault file as it was at one moment. */
export interface VaultFile {
  path: string;
  bytes: Buffer;
  version: string;
  /** What a file that replaces it takes over. `created` is in milliseconds since the epoch. */
  owner: { mode: number; uid: number; gid: number; created?: number | undefined };
}

export interface Note extends VaultFile {
  /** Without its BOM, with its own line endings. */
  text: string;
  form: TextForm;
}

/** Depends on the content alone, so it outlives restarts and a touch. */
export function versionOf(bytes: Uint8Array): string {
  return createHash("sha256").update(bytes).digest("hex").slice(0, 16);
}

export function requireNoteSize(path: string, size: number, maxBytes: number): void {
  if (size <= maxBytes) return;
  throw new HiveError("TOO_LARGE", `${path} takes ${size} bytes; the limit is ${maxBytes} (HIVE_MAX_NOTE_BYTES).`);
}

/** Undefined when the file is confirmed absent. */
export async function readVaultFile(root: string, path: string, maxBytes: number): Promise<VaultFile | undefined> {
  try {
    const file = join(root, path);
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats) return undefined;
    if (!stats.isFile()) throw new HiveError("INVALID_REQUEST", `${path} is not a regular file.`);
    requireNoteSize(path, stats.size, maxBytes);
    // The thread pool costs more than reading a small file. One without blocks may have to be downloaded first.
    const quick = stats.size <= QUICK_READ_BYTES && stats.blocks > 0;
    const bytes = quick ? readFileSync(file) : await readFile(file);
    const { mode, uid, gid, birthtimeMs: created } = stats;
    return { path, bytes, version: versionOf(bytes), owner: { mode, uid, gid, created } };
  } catch (error) {
    if (isAbsent(error)) return undefined;
    throw explainIoError(`read ${path}`, error);
  }
}

export function asNote(file: VaultFile): Note {
  return { ...file, ...decodeNote(file.bytes, file.path) };
}
