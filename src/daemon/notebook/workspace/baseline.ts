import { NotebookError } from "../failure.ts";
import { makeObject, type ObjectId } from "../git/objects.ts";
import type { Tree } from "../git/tree.ts";

/** Files by path. Null is a file that is not there. */
export type Versions = Map<string, ObjectId | null>;

/**
 * What each local file descends from: the notebook's tree as last received, except for the `held` paths.
 * A file that could not be rewritten is held at its earlier version, so that it never looks like a revert,
 * and a file that was just published is held at the published version, so that it is never sent twice.
 */
export class Baseline {
  readonly tree: Tree;
  readonly held: Versions;

  constructor(tree: Tree, held: Iterable<[string, ObjectId | null]> = []) {
    this.tree = tree;
    this.held = new Map(held);
  }

  get(path: string): ObjectId | null {
    const held = this.held.get(path);
    return held === undefined ? (this.tree.get(path) ?? null) : held;
  }

  get count(): number {
    let count = this.tree.count;
    for (const [path, id] of this.held) count += Number(id !== null) - Number(this.tree.get(path) !== undefined);
    return count;
  }

  *paths(): Iterable<string> {
    for (const [path] of this.tree.files()) if (!this.held.has(path)) yield path;
    for (const [path, id] of this.held) if (id !== null) yield path;
  }

  /** The paths at which `remote` differs from this. */
  behind(remote: Tree): string[] {
    const paths = new Set([...this.tree.diff(remote).map(({ path }) => path), ...this.held.keys()]);
    return [...paths].filter((path) => this.get(path) !== (remote.get(path) ?? null));
  }
}

/** The file contents that one call works with: its own, in memory, over the stored ones. */
export class Contents {
  private readonly own = new Map<ObjectId, Buffer>();
  private readonly stored: (id: ObjectId) => Buffer | undefined;

  constructor(stored: (id: ObjectId) => Buffer | undefined) {
    this.stored = stored;
  }

  add(content: Buffer | string): ObjectId {
    const { id, body } = makeObject("blob", typeof content === "string" ? Buffer.from(content) : content);
    this.own.set(id, body);
    return id;
  }

  /** Undefined for an earlier version that a damaged cache has lost. */
  find(id: ObjectId): Buffer | undefined {
    return this.own.get(id) ?? this.stored(id);
  }

  bytes(id: ObjectId): Buffer {
    const bytes = this.find(id);
    if (bytes) return bytes;
    throw new NotebookError("STORAGE_FAILURE", "A file is missing from the notebook's private cache. Try again.");
  }

  text(id: ObjectId | null): string {
    return id === null ? "" : this.bytes(id).toString();
  }

  /** A lost version counts as empty, which at worst widens a conflict. */
  earlierText(id: ObjectId | null): string {
    return id === null ? "" : (this.find(id)?.toString() ?? "");
  }
}
