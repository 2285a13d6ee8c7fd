/** The passage thread: chunking and the nearest-neighbour search run here, one job at a time. */
import { createRequire } from "node:module";
import { parentPort, workerData } from "node:worker_threads";
import { errorMessage, HiveError } from "../../../common/errors.ts";
import type { Job, Outcome } from "./passage-client.ts";
import { Library } from "./passage-index.ts";

const library = new Library(workerData, () => createRequire(import.meta.url)("sqlite-vec").getLoadablePath());

function perform({ id, name, args }: Job): Outcome {
  try {
    return { id, value: Reflect.apply(library[name], library, args) };
  } catch (error) {
    if (error instanceof HiveError) return { id, code: error.code, message: error.message };
    return { id, code: "IO_ERROR", message: `The passages cannot be read or stored: ${errorMessage(error)}.` };
  }
}

parentPort?.on("message", (job: Job) => {
  parentPort?.postMessage(perform(job));
  if (job.name === "close") parentPort?.close();
});
