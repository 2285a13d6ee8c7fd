/** Recent commits and the files that they changed. */
import { setImmediate } from "node:timers/promises";
import { inSlices } from "../../async/slices.ts";
import type { ObjectId } from "../git/objects.ts";
import { allPacks, positionOf } from "../manifest.ts";
import { compareBytes } from "../names.ts";
import type { State } from "./loader.ts";
import { PackGone } from "./packs.ts";
import type { RemoteParts } from "./parts.ts";
import { commitAt, differences, ObjectMissing } from "./walk-commits.ts";

export interface LogEntry {
  author: string;
  time: number;
  message: string;
  generation?: number;
  /** Empty for the oldest known commit, if its parent was compacted away. */
  changes: { path: string; before: ObjectId | undefined; after: ObjectId | undefined }[];
}

async function walk(
  { objects, publicationLog }: RemoteParts,
  head: ObjectId | undefined,
  count: number,
  signal: AbortSignal,
) {
  const entries: LogEntry[] = [];
  try {
    for (let id = head; id !== undefined && entries.length < count; ) {
      const { author, time, message, tree, parent } = commitAt(objects, id);
      const generation = publicationLog.generationOf(id);
      const entry: LogEntry = { author, time, message, ...(generation !== undefined && { generation }), changes: [] };
      entries.push(entry);
      const changes: LogEntry["changes"] = [];
      const found = differences(objects, parent && commitAt(objects, parent).tree, tree);
      await inSlices(found, ({ type, ...change }) => type === "blob" && changes.push(change), signal);
      entry.changes = changes.sort((a, b) => compareBytes(a.path, b.path));
      id = parent;
      await setImmediate();
    }
    return { entries, whole: true };
  } catch (error) {
    if (error instanceof ObjectMissing) return { entries, whole: false };
    throw error;
  }
}

/** Fetches the packs that the store still has and this machine lacks. False if there are none. */
export async function fetchRetained(
  { packs }: RemoteParts,
  { manifest }: State,
  signal: AbortSignal,
): Promise<boolean> {
  const lacking = allPacks(manifest).filter((pack) => !packs.known(pack));
  lacking.sort((a, b) => positionOf(a) - positionOf(b));
  await packs.fetch(lacking, signal).catch((error) => {
    if (!(error instanceof PackGone)) throw error;
  });
  return lacking.length > 0;
}

/** Newest first. Where the stored history ends too soon, the retained chains are fetched. */
export async function readLog(
  parts: RemoteParts,
  state: State,
  count: number,
  signal: AbortSignal,
): Promise<LogEntry[]> {
  const { entries, whole } = await walk(parts, state.commit, count, signal);
  if (whole || !(await fetchRetained(parts, state, signal))) return entries;
  return (await walk(parts, state.commit, count, signal)).entries;
}
