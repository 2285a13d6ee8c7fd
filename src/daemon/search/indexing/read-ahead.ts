/**
 * A second thread reads and parses notes while the indexer writes to SQLite. That nearly halves the indexer's work in
 * the first index, so search is complete seconds sooner where a core is free. The price is a higher peak of memory.
 * `npm run bench -- --only read-ahead` repeats the comparison.
 */
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from "node:worker_threads";
import { threadFile } from "../../../common/system/installation.ts";
import type { IndexOptions } from "../schema.ts";
import type { Reading } from "./read-note.ts";

export interface ReadAheadStart {
  options: IndexOptions;
  port: MessagePort;
}

/** Fewer notes than this are read before a thread would have started. */
const WORTHWHILE_NOTES = 300;
const NOTES_PER_ORDER = 32;
const ORDERS_AHEAD = 8;

/**
 * Yields each path once: with its reading where a second thread got to it first, and bare otherwise.
 * It never waits for that thread, so one that is slow or dies costs time and nothing else.
 */
export function* readAhead(options: IndexOptions, paths: readonly string[]): Generator<Reading | string> {
  if (paths.length < WORTHWHILE_NOTES) return yield* paths;
  const { port1: port, port2 } = new MessageChannel();
  const workerData: ReadAheadStart = { options, port: port2 };
  const resourceLimits = { maxYoungGenerationSizeMb: 8 };
  new Worker(threadFile("read-ahead"), { workerData, transferList: [port2], resourceLimits })
    .on("error", () => {})
    .unref();
  const ordered: string[][] = [];
  try {
    for (let next = 0; next < paths.length; ) {
      for (; ordered.length < ORDERS_AHEAD && next < paths.length; next += NOTES_PER_ORDER) {
        ordered.push(paths.slice(next, next + NOTES_PER_ORDER));
        port.postMessage(ordered.at(-1));
      }
      const readings: Reading[] | undefined = receiveMessageOnPort(port)?.message;
      if (!readings) yield* paths.slice(next, ++next);
      else {
        const byPath = new Map(readings.map((reading) => [reading.path, reading]));
        for (const path of ordered.shift() ?? []) yield byPath.get(path) ?? path;
      }
    }
    yield* ordered.flat();
  } finally {
    port.close();
  }
}
