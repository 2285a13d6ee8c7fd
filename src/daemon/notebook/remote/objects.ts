/** The git objects that this machine holds, and the trees that workspaces have pinned. */
import { inSlices } from "../../async/slices.ts";
import type { StateDatabase } from "../../storage/state-database.ts";
import { type GitObject, makeObject, type ObjectId } from "../git/objects.ts";
import { Tree } from "../git/tree.ts";
import { contentProblem } from "../names.ts";

const BATCH_OBJECTS = 200;
const BATCH_BYTES = 1 << 20;
/** Parsed trees stay in memory up to this many files in all. They share subtrees, so most cost far less. */
const PARSED_FILES = 500_000;
const PARSED_TREES = 256;
/** The workspaces of one group commit all receive the same few files. */
const RECENT_BLOBS = 256;
const RECENT_BLOB_BYTES = 16 << 10;

export interface ObjectFacts {
  type: GitObject["type"];
  size: number;
  /** Why a blob is not a notebook's text. */
  problem: string | null;
}

function* batches(objects: readonly GitObject[]): Iterable<GitObject[]> {
  let batch: GitObject[] = [];
  let bytes = 0;
  for (const object of objects) {
    batch.push(object);
    bytes += object.body.length;
    if (batch.length < BATCH_OBJECTS && bytes < BATCH_BYTES) continue;
    yield batch;
    batch = [];
    bytes = 0;
  }
  yield batch;
}

export class ObjectDatabase {
  /** Rises whenever something may have become reachable, which tells a collection that its marks are stale. */
  writes = 0;
  /** Rises whenever a stored object is found damaged and dropped. */
  damage = 0;
  /** The head's tree. All of it is stored, so other trees are stored and parsed as their difference from it. */
  anchor = Tree.EMPTY;
  private readonly parsed = new Map<ObjectId, Tree>();
  private readonly recent = new Map<ObjectId, Buffer>();

  constructor(private readonly db: StateDatabase) {}

  /** Checks the bytes against the id. */
  readonly read = (id: ObjectId): GitObject | undefined => {
    if (id === Tree.EMPTY.id) return makeObject("tree", Buffer.alloc(0));
    const row = this.db.get<Omit<GitObject, "id">>(
      "SELECT type, body FROM objects JOIN bodies USING (id) WHERE id = ?",
      id,
    );
    if (!row) return undefined;
    const object = makeObject(row.type, row.body);
    if (object.id === id) return object;
    this.remove([id]);
    this.damage++;
    return undefined;
  };

  facts(id: ObjectId): ObjectFacts | undefined {
    return this.db.get("SELECT type, size, problem FROM objects WHERE id = ?", id);
  }

  blob(id: ObjectId): Buffer | undefined {
    const recent = this.recent.get(id);
    if (recent) return recent;
    const object = this.read(id);
    if (object?.type !== "blob") return undefined;
    if (this.recent.size >= RECENT_BLOBS) this.recent.clear();
    if (object.body.length <= RECENT_BLOB_BYTES) this.recent.set(id, object.body);
    return object.body;
  }

  /** The blob outlasts the call that added it. To keep it longer, pin a tree that holds it. */
  addBlob(bytes: Buffer): ObjectId {
    const blob = makeObject("blob", bytes);
    this.add([blob]);
    return blob.id;
  }

  add(objects: readonly GitObject[]): void {
    this.db.transaction(() => {
      for (const { id, type, body } of objects) {
        if (this.facts(id)) this.touch(id);
        else {
          const problem = (type === "blob" && contentProblem(body)) || null;
          this.db.run("INSERT INTO objects VALUES (?, ?, ?, ?, ?)", id, type, body.length, problem, Date.now());
          this.db.run("INSERT OR REPLACE INTO bodies VALUES (?, ?)", id, body);
        }
      }
    });
    this.writes++;
  }

  addMany(objects: readonly GitObject[], signal?: AbortSignal): Promise<void> {
    return inSlices(batches(objects), (batch) => this.add(batch), signal);
  }

  /** Spares an object, and all that it leads to, for as long as a call that is under way can last. */
  touch(id: ObjectId): void {
    this.db.run("UPDATE objects SET used = ? WHERE id = ?", Date.now(), id);
    this.writes++;
  }

  remove(ids: readonly ObjectId[]): void {
    this.db.transaction(() => {
      for (const id of ids) {
        this.recent.delete(id);
        this.db.run("DELETE FROM objects WHERE id = ?", id);
        this.db.run("DELETE FROM bodies WHERE id = ?", id);
        this.db.run("DELETE FROM generations WHERE head = ?", id);
      }
    });
  }

  /** Durable: this tree and its blobs outlive compaction and restarts. */
  pin(name: string, tree: Tree): void {
    if (this.pinnedId(name) === tree.id && this.facts(tree.id)) return;
    this.db.durably(() => {
      this.unpin(name);
      this.add(tree.treeObjects(this.anchor));
      this.db.run("INSERT INTO pins VALUES (?, ?)", name, tree.id);
    });
    this.remember(tree);
  }

  /** Undefined also where the stored tree is damaged. */
  pinned(name: string): Tree | undefined {
    const id = this.pinnedId(name);
    if (id === undefined) return undefined;
    const tree = this.parsed.get(id) ?? Tree.loadIfWhole(id, this.read, this.anchor);
    return tree && this.remember(tree);
  }

  unpin(name: string): void {
    const id = this.pinnedId(name);
    if (id === undefined) return;
    this.touch(id);
    this.db.run("DELETE FROM pins WHERE name = ?", name);
  }

  private pinnedId(name: string): ObjectId | undefined {
    return this.db.get<{ tree: ObjectId }>("SELECT tree FROM pins WHERE name = ?", name)?.tree;
  }

  private remember(tree: Tree): Tree {
    this.parsed.delete(tree.id);
    let files = tree.count;
    for (const other of this.parsed.values()) files += other.count;
    for (const oldest of this.parsed.values()) {
      if (files <= PARSED_FILES && this.parsed.size < PARSED_TREES) break;
      this.parsed.delete(oldest.id);
      files -= oldest.count;
    }
    this.parsed.set(tree.id, tree);
    return tree;
  }
}
