/** What a start does about the changes that the last daemon left unfinished. */
import { existsSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import type { Logger } from "pino";
import { isReserved } from "./access.ts";
import { inSlices, walk } from "./walk.ts";
import { dropTemporaries, isUnchanged, syncFolders, takeStep } from "./write/disk-steps.ts";
import type { Intent, Journal, Step } from "./write/journal.ts";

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

/** Returns the changes that cannot be judged yet, because their vault is away or cannot be read. */
export async function recover(journal: Journal, intents: readonly Intent[], log: Logger): Promise<Intent[]> {
  const open: Intent[] = [];
  for (const intent of intents) {
    const paths = intent.steps.map(({ path }) => path);
    try {
      if (existsSync(intent.root)) log.info({ paths, outcome: await settle(journal, intent) }, "change recovered");
      else open.push(intent);
    } catch (error) {
      log.error({ err: error, paths }, "an unfinished change cannot be recovered yet");
      open.push(intent);
    }
  }
  return open;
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
