/**
 * Tells whether the store's history still leads through a commit that was seen earlier.
 *
 * The manifest names only the latest commits, and takes no further field. So each compaction leaves a small object that
 * lists the commits which it folds away. Programs that do not know these objects never look at them.
 */
import * as z from "zod";
import { parseJson } from "../../../common/json.ts";
import type { ObjectId } from "../git/objects.ts";
import { allPacks, type Increment, lastPosition, type Manifest, positionOf } from "../manifest.ts";
import type { RemoteParts } from "./parts.ts";

const LARGEST_RECORD = 16 << 20;

/** A point in the notebook's history. The first release recorded only the generation. */
export interface HistoryPoint {
  generation: number;
  commit?: ObjectId | undefined;
  position?: number | undefined;
}

/** `unknown` where a compaction that left no record lies between the two. */
export type Descent = "descends" | "went back" | "unknown";

/** The commits before the one that names the record, oldest first. */
const Ancestors = z.array(z.string().regex(/^[0-9a-f]{40}$/)).min(1);

const keyOf = (commit: ObjectId) => `packs/ancestry/${commit}.json`;

export function pointOf({ generation, commit, position }: HistoryPoint): HistoryPoint {
  return { generation, commit, position };
}

export async function recordAncestry(
  { connection }: RemoteParts,
  head: ObjectId,
  folded: readonly Increment[],
  signal: AbortSignal,
): Promise<void> {
  const bytes = Buffer.from(JSON.stringify(folded.map(({ parent }) => parent)));
  await (await connection.store("put")).put(keyOf(head), bytes, {}, signal);
}

export async function descentOf(
  { connection, publicationLog }: RemoteParts,
  manifest: Manifest | undefined,
  { generation, commit, position }: HistoryPoint,
  signal: AbortSignal,
): Promise<Descent> {
  if (generation === 0) return "descends";
  if (commit === undefined || position === undefined) {
    // A point without a commit or a position belongs to the first history that this machine saw.
    const isBehind = (manifest?.generation ?? 0) < generation;
    return isBehind || publicationLog.hasForgotten() ? "went back" : "descends";
  }
  if (lastPosition(manifest) < position) return "went back";
  const [nearest] = allPacks(manifest)
    .filter((pack) => positionOf(pack) >= position)
    .sort((a, b) => positionOf(a) - positionOf(b));
  let [found, at] = [nearest?.head, nearest ? positionOf(nearest) : 0];
  while (found !== undefined && at > position) {
    const stored = await (await connection.store("get")).get(keyOf(found), { maxBytes: LARGEST_RECORD, signal });
    const ancestors = typeof stored === "string" ? undefined : Ancestors.safeParse(parseJson(`${stored.bytes}`)).data;
    if (!ancestors) return "unknown";
    const steps = Math.min(at - position, ancestors.length);
    [found, at] = [ancestors.at(-steps), at - steps];
  }
  return found === commit ? "descends" : "went back";
}
