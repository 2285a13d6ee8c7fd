/** The passage thread: chunking and the nearest-neighbour search run here, one job at a time. */
import { createRequire } from "node:module";
import { parentPort, workerData } from "node:worker_threads";
import { errorMessage, HiveError } from "../../../common/errors.ts";
import type { PassageJob, PassageOutcome } from "./passage-client.ts";
import { PassageIndex } from "./passage-index.ts";

const passages = new PassageIndex(workerData, () => createRequire(import.meta.url)("sqlite-vec").getLoadablePath());

function perform({ id, name, args }: PassageJob): PassageOutcome {
  try {
    return { id, value: Reflect.apply(passages[name], passages, args) };
  } catch (error) {
    if (error instanceof HiveError) return { id, code: error.code, message: error.message };
    return { id, code: "IO_ERROR", message: `The passages cannot be read or stored: ${errorMessage(error)}.` };
  }
}

parentPort?.on("message", (job: PassageJob) => {
  parentPort?.postMessage(perform(job));
  if (job.name === "close") parentPort?.close();
});
