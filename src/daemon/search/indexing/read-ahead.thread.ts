/** Reads notes ahead of the indexer. What it passes over, the indexer reads itself. */
import { lstatSync } from "node:fs";
import { sep } from "node:path";
import { workerData } from "node:worker_threads";
import type { ReadAheadStart } from "./read-ahead.ts";
import { type Reading, readNote } from "./read-note.ts";

/** Bounds the text that waits between the two threads. */
const MAX_BYTES = 512 * 1024;

const { options, port }: ReadAheadStart = workerData;

function read(path: string): Reading[] {
  try {
    const stats = lstatSync(options.root + sep + path);
    return stats.size <= MAX_BYTES ? [readNote(options, path, stats)] : [];
  } catch {
    return [];
  }
}

port.on("message", (paths: string[]) => port.postMessage(paths.flatMap(read)));
