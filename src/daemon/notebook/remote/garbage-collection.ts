/** Frees the stored objects that no pin, recent commit or call under way can need. */
import { inSlices } from "../../async/slices.ts";
import { type ObjectId, parseCommit } from "../git/objects.ts";
import { allPacks } from "../manifest.ts";
import type { State } from "./loader.ts";
import type { RemoteParts } from "./parts.ts";
import { listing } from "./walk-commits.ts";

/** How many commits stay for the log, beyond those that the manifest names. */
const HISTORY = 1000;
const PAGE = 200;

/** Yields after every small step. */
function* markAndSweep({ db, objects, settings }: RemoteParts, state: State): Iterable<void> {
  const recent = Date.now() - (2 * settings.notebookTimeoutS + 3600) * 1000;
  const marked = new Set<ObjectId>();

  /** Marks a commit without its parents, or a tree, with all below it. */
  function* mark(root: ObjectId): Iterable<void> {
    const pending = [root];
    for (let id = pending.pop(); id !== undefined; id = pending.pop()) {
      if (marked.has(id)) continue;
      marked.add(id);
      const object = objects.read(id);
      try {
        if (object?.type === "commit") pending.push(parseCommit(object.body).tree);
        for (const [name, child] of object?.type === "tree" ? listing(object.body) : []) {
          if (name.endsWith("/")) pending.push(child);
          else marked.add(child);
        }
      } catch {
        // A malformed object came in a pack that was refused, and leads nowhere.
      }
      yield;
    }
  }

  function* pages(): Iterable<{ id: ObjectId; type: string; used: number }[]> {
    for (let after: string | undefined = ""; after !== undefined; ) {
      const page: { id: ObjectId; type: string; used: number }[] = db.all(
        "SELECT id, type, used FROM objects WHERE id > ? ORDER BY id LIMIT ?",
        after,
        PAGE,
      );
      yield page;
      after = page.at(-1)?.id;
    }
  }

  for (const { tree } of db.all<{ tree: ObjectId }>("SELECT tree FROM pins")) yield* mark(tree);
  for (const { head } of allPacks(state.manifest)) yield* mark(head);
  let id = state.commit;
  for (let depth = 0; id !== undefined && depth <= HISTORY; depth++) {
    yield* mark(id);
    const commit = objects.read(id);
    id = commit?.type === "commit" ? parseCommit(commit.body).parent : undefined;
  }
  for (const page of pages()) {
    for (const row of page) if (row.used >= recent && row.type !== "blob") yield* mark(row.id);
    yield;
  }
  for (const page of pages()) {
    objects.remove(page.filter((row) => row.used < recent && !marked.has(row.id)).map((row) => row.id));
    yield;
  }
}

/** Stops, and gives false, as soon as anything is stored or `disturbed` says so: its marks would be stale. */
export async function collect(parts: RemoteParts, state: State, disturbed: () => boolean): Promise<boolean> {
  const { publicationLog, objects, packs, closing } = parts;
  const { writes } = objects;
  const quiet = () => objects.writes === writes && !disturbed();
  function* whileQuiet() {
    const steps = markAndSweep(parts, state)[Symbol.iterator]();
    while (quiet() && !steps.next().done) yield;
  }
  await inSlices(whileQuiet(), () => {}, closing);
  if (!quiet()) return false;
  packs.forgetAllBut(allPacks(state.manifest));
  publicationLog.forgetOld();
  return true;
}
