/** The one thread that writes the index: the writer's paths first, then outside edits, then the full scan, then PDFs. */
import { type MessagePort, parentPort, receiveMessageOnPort, workerData } from "node:worker_threads";
import type Database from "better-sqlite3";
import { errorMessage, HiveError } from "../../../common/errors.ts";
import { PdfBacklog } from "../pdf/pdf-backlog.ts";
import { isCompacted, isDamage, isSynced, openForWriting, startSyncing } from "../schema.ts";
import { IndexWriter } from "./index-writer.ts";
import type { IndexerOrder, IndexerReport, IndexerStart } from "./indexer.ts";
import { Lane } from "./lane.ts";
import { Reconciler } from "./reconcile.ts";

const BATCH_MS = 250;
const RETRY_MS = 30_000;

function serve(port: MessagePort, db: Database.Database, start: IndexerStart, fail: (error: unknown) => void): void {
  const writer = new IndexWriter(db);
  const pdfs =
    start.pdf &&
    new PdfBacklog(writer, start.root, start.pdf, () => {
      storing.add("");
      work();
    });
  const storing: Lane = new Lane(function* () {
    if (pdfs) yield* pdfs.store();
  });
  const reconciler = new Reconciler(writer, start, pdfs);
  const look = (path: string) => reconciler.look(path);
  const [written, outside, whole] = [new Lane(look), new Lane(look), new Lane(look)];
  const compaction = new Lane(() => writer.compact());
  const nextLane = () => [written, outside, whole, compaction, storing].find((lane) => lane.busy);
  let received = 0;
  let closing = false;
  let synced = isSynced(db);

  function take(order: IndexerOrder): void {
    if (order === "close") closing = true;
    for (const { path, origin } of order === "close" ? [] : order) {
      if (path === "") whole.add("");
      else (origin === "writer" ? written : outside).add(path, received);
      received++;
    }
  }

  function report(): void {
    const state = {
      // A search waits only for the writes before it. Under constant writing, the lane may never be empty.
      done: written.oldest ?? received,
      scanning: whole.busy,
      notes: writer.notes,
      pdfsWaiting: pdfs?.size ?? 0,
      layout: writer.layout,
      edits: writer.edits,
      skipped: reconciler.skipped(),
    };
    port.postMessage(state satisfies IndexerReport);
  }

  const batch = db.transaction(() => {
    const until = performance.now() + BATCH_MS;
    for (let lane = nextLane(); lane && !closing && performance.now() < until; lane = nextLane()) {
      lane.step();
      // A search may be waiting for this commit.
      if (lane !== outside && !lane.busy) return;
      for (let next = receiveMessageOnPort(port); next; next = receiveMessageOnPort(port)) take(next.message);
    }
  });

  function work(): void {
    if (!db.open) return;
    try {
      while (!closing && nextLane()) {
        batch.immediate();
        if (start.source === "conversations" && !written.busy && writer.erase()) db.pragma("wal_checkpoint(TRUNCATE)");
        report();
      }
      if (!synced) startSyncing(db);
      synced = true;
      if (!closing) {
        pdfs?.readNext();
        return;
      }
      pdfs?.close();
      db.close();
      port.close();
    } catch (error) {
      fail(error);
    }
  }

  port.on("message", (order: IndexerOrder) => {
    take(order);
    work();
  });
  setInterval(() => {
    for (const path of reconciler.retries) outside.add(path);
    pdfs?.retry();
    work();
  }, RETRY_MS).unref();
  whole.add("");
  if (!isCompacted(db)) compaction.add("");
  report();
  work();
}

function main(port: MessagePort, start: IndexerStart): void {
  let db: Database.Database | undefined;
  const fail = (error: unknown) => {
    const code = error instanceof HiveError ? error.code : "IO_ERROR";
    port.postMessage({ failure: errorMessage(error), code, damaged: isDamage(error) } satisfies IndexerReport);
    db?.close();
    port.close();
  };
  try {
    db = openForWriting(start, start.rebuild);
    serve(port, db, start, fail);
  } catch (error) {
    fail(error);
  }
}

if (parentPort) main(parentPort, workerData);
