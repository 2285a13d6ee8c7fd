/** From a manifest to its head tree: fetches what is lacking, and checks what is new. */

import type { Progress } from "../../async/abort.ts";
import { inSlices } from "../../async/slices.ts";
import { damaged, type ObjectId } from "../git/objects.ts";
import { Tree } from "../git/tree.ts";
import type { Manifest } from "../manifest.ts";
import { incrementsSince, type Pack, packsOf } from "../manifest.ts";
import type { ObjectDatabase } from "./objects.ts";
import type { RemoteParts } from "./parts.ts";
import { type ValidTree, validate } from "./validate-tree.ts";
import { commitAt, newObjects, ObjectMissing } from "./walk-commits.ts";

/** A commit of which every object is stored. */
export interface Base extends ValidTree {
  commit: ObjectId | undefined;
}

export const NO_BASE: Base = { commit: undefined, tree: Tree.EMPTY, bytes: 0 };

const size = (packs: readonly Pack[]) => packs.reduce((sum, pack) => sum + pack.size, 0);

/** The packs that lead to the head: from the base on, unless starting at the checkpoint is much less to download. */
function route(manifest: Manifest, base: Base): Pack[] {
  const active = packsOf(manifest);
  const since = base.commit === undefined ? undefined : incrementsSince(manifest, base.commit);
  return since && size(since) <= size(active) + (1 << 20) ? since : active;
}

/** Yields once for each object that it has found in place. */
function* checkCommits(objects: ObjectDatabase, base: Base, packs: readonly Pack[]): Iterable<void> {
  const seen = new Set<ObjectId>();
  let previous = base.commit === undefined ? undefined : base.tree.id;
  for (const pack of packs) {
    const { tree, parent } = commitAt(objects, pack.head);
    if ("parent" in pack && parent !== pack.parent)
      throw damaged("a commit's parent is not the one that the manifest gives");
    for (const { id, type } of newObjects(objects, previous, tree, seen)) {
      if (type === "blob" && objects.facts(id)?.type !== type) throw new ObjectMissing();
      yield;
    }
    previous = tree;
  }
}

/** `borrowed` says that the active chain alone does not resolve. */
export async function resolveHead(
  parts: RemoteParts,
  manifest: Manifest,
  base: Base,
  signal: AbortSignal,
  progress: Progress,
): Promise<ValidTree & { borrowed: boolean }> {
  const { objects, packs, settings } = parts;
  const steps = route(manifest, base);
  const lacking = steps.filter((pack) => !packs.known(pack));
  // An object may have been collected here, or left out by a writer who had it from a chain that is now retired.
  const sources = [
    lacking,
    packsOf(manifest).filter((pack) => !lacking.includes(pack)),
    ...manifest.retained.map(packsOf),
  ];
  for (const [index, source] of sources.entries()) {
    await packs.fetch(source, signal, progress);
    try {
      await inSlices(checkCommits(objects, base, steps), () => {}, signal);
      const tree = Tree.load(commitAt(objects, manifest.head).tree, objects.read, settings, base.tree);
      return { ...(await validate(parts, base, tree, "STORAGE_INTEGRITY")), borrowed: index > 1 };
    } catch (error) {
      if (!(error instanceof ObjectMissing)) throw error;
    }
  }
  throw new ObjectMissing();
}
