/** Walks stored commits and trees. Only the head is held to the rules for names, so these take any name. */
import { NotebookError } from "../failure.ts";
import { type Commit, damaged, type GitObject, type ObjectId, parseCommit } from "../git/objects.ts";
import { Tree } from "../git/tree.ts";
import type { ObjectDatabase } from "./objects.ts";

/** No path within the rules is longer. It also bounds how deep a walk goes. */
const LONGEST_PATH = 4096;

export class ObjectMissing extends NotebookError {
  constructor() {
    super(
      "STORAGE_INTEGRITY",
      "The notebook's history needs an object that none of its packs holds. Restore the store from a backup or from the bucket's versions.",
    );
  }
}

export function required(objects: ObjectDatabase, id: ObjectId, type: GitObject["type"]): GitObject {
  const object = objects.read(id);
  if (object?.type !== type) throw new ObjectMissing();
  return object;
}

export const commitAt = (objects: ObjectDatabase, id: ObjectId): Commit =>
  parseCommit(required(objects, id, "commit").body);

/** A tree's ids by name, with a slash after a folder's. */
export function listing(body: Buffer): Map<string, ObjectId> {
  const entries = new Map<string, ObjectId>();
  for (let at = 0; at < body.length; ) {
    const space = body.indexOf(0x20, at);
    const nul = body.indexOf(0, at);
    const end = nul + 21;
    if (space < 0 || nul < space || end > body.length) throw damaged("a folder's listing is cut short");
    const slash = body.toString("latin1", at, space) === "40000" ? "/" : "";
    entries.set(body.toString("utf8", space + 1, nul) + slash, body.toString("hex", nul + 1, end));
    at = end;
  }
  return entries;
}

interface Difference {
  path: string;
  type: "tree" | "blob";
  before: ObjectId | undefined;
  after: ObjectId | undefined;
}

/** Every file and folder that differs between two trees, folders first. `enter` may rule a folder's contents out. */
export function* differences(
  objects: ObjectDatabase,
  before: ObjectId | undefined,
  after: ObjectId | undefined,
  enter: (folder: Difference) => boolean = () => true,
): Iterable<Difference> {
  const entries = (id = Tree.EMPTY.id) => listing(required(objects, id, "tree").body);
  const folders: Difference[] = before === after ? [] : [{ path: "", type: "tree", before, after }];
  for (let folder = folders.pop(); folder; folder = folders.pop()) {
    const entered = enter(folder);
    yield folder;
    if (!entered) continue;
    if (folder.path.length > LONGEST_PATH) throw damaged("its history holds a path that is too long");
    const [old, next] = [entries(folder.before), entries(folder.after)];
    const names = [...next.keys(), ...[...old.keys()].filter((name) => !next.has(name))];
    for (const name of names) {
      if (old.get(name) === next.get(name)) continue;
      const change = { path: folder.path + name, before: old.get(name), after: next.get(name) };
      if (name.endsWith("/")) folders.push({ ...change, type: "tree" });
      else yield { ...change, type: "blob" };
    }
  }
}

/** The trees and blobs of `tree` that are neither in `seen` nor at the same place in `base`. Adds them to `seen`. */
export function* newObjects(
  objects: ObjectDatabase,
  base: ObjectId | undefined,
  tree: ObjectId,
  seen: Set<ObjectId>,
): Iterable<{ id: ObjectId; type: "tree" | "blob" }> {
  const isNew = ({ after }: Difference) => after !== undefined && !seen.has(after);
  for (const { after: id, type } of differences(objects, base, tree, isNew)) {
    if (id === undefined || seen.has(id)) continue;
    seen.add(id);
    yield { id, type };
  }
}
