/** Reads notes for the index, without ever waiting on a pipe or a cloud download. */
import { closeSync, constants, openSync, readSync, type Stats } from "node:fs";
import { errorCode, errorMessage, HiveError } from "../../../common/errors.ts";
import { decodeNote } from "../../text/encoding.ts";
import { withLineEnding } from "../../text/lines.ts";

export const EVICTED = "it is in the cloud and not downloaded";

/** Every line ends with LF. `bytes` is the same text in UTF-8. */
export interface NoteText {
  text: string;
  bytes: Buffer;
}

export interface Problem {
  problem: string;
  /** A passing problem leaves the last indexed text in place, and the file is tried again. */
  passing: boolean;
}

export type FileRead = NoteText | Problem;

/**
 * An evicted file has a size but no blocks. NTFS keeps small files in its own table, and on Linux
 * whole file systems report no blocks, so neither counts.
 */
export function isEvicted({ size, blocks }: Pick<Stats, "size" | "blocks">, platform: NodeJS.Platform): boolean {
  return blocks === 0 && ((platform === "darwin" && size > 0) || (platform === "win32" && size > 1024));
}

/** The file that an iCloud placeholder, `.Name.md.icloud`, stands for. Any other path stands for itself. */
export function behindPlaceholder(path: string): string {
  return path.endsWith(".icloud") ? path.replace(/(^|\/)\.([^/]+)\.icloud$/, "$1$2") : path;
}

export function placeholderOf(path: string): string {
  return path.replace(/[^/]+$/, ".$&.icloud");
}

export function unreadable(error: unknown): string {
  return `it cannot be read (${errorCode(error) ?? errorMessage(error)})`;
}

function readBytes(file: string, size: number): Buffer {
  // The flags guard against a pipe or a link that took the file's place since its stat.
  const descriptor = openSync(file, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
  try {
    // The buffer is not taken from Node's pool, because sending it to another thread would copy the whole pool.
    const bytes = Buffer.allocUnsafeSlow(size);
    let filled = 0;
    while (filled < size) {
      const read = readSync(descriptor, bytes, filled, size - filled, filled);
      if (read === 0) break;
      filled += read;
    }
    return bytes.subarray(0, filled);
  } finally {
    closeSync(descriptor);
  }
}

/** `setting` names what sets the limit. */
export function readWhole(file: string, stats: Stats, maxBytes: number, setting: string): Buffer | Problem {
  if (!stats.isFile()) return { problem: "it is not a regular file", passing: false };
  if (stats.size > maxBytes) return { problem: `it is larger than ${maxBytes} bytes (${setting})`, passing: false };
  if (isEvicted(stats, process.platform)) return { problem: EVICTED, passing: true };
  try {
    return readBytes(file, stats.size);
  } catch (error) {
    return { problem: unreadable(error), passing: true };
  }
}

export function readSource(file: string, stats: Stats, maxBytes: number): FileRead {
  const saved = readWhole(file, stats, maxBytes, "HIVE_MAX_NOTE_BYTES");
  if ("problem" in saved) return saved;
  try {
    const decoded = decodeNote(saved, file);
    const text = withLineEnding(decoded.text, "\n");
    return { text, bytes: decoded.form.bom || text !== decoded.text ? Buffer.from(text) : saved };
  } catch (error) {
    if (error instanceof HiveError) return { problem: "it is not UTF-8 or UTF-16 text", passing: false };
    return { problem: unreadable(error), passing: true };
  }
}
