import { NotebookError } from "../failure.ts";
import { compareBytes, foldPath, MAX_PATH_BYTES, pathProblem } from "../names.ts";
import {
  damaged,
  encodeEntries,
  type GitObject,
  makeEntry,
  makeObject,
  type ObjectId,
  parseEntries,
  pastLimit,
  type StoredEntry,
} from "./objects.ts";

interface Entry {
  readonly record: StoredEntry;
  readonly folded: string;
  /** The length in bytes of the longest path that starts with this name. */
  readonly longest: number;
  /** Absent for a file. */
  readonly folder: Tree | undefined;
}

export interface TreeChange {
  path: string;
  before: ObjectId | undefined;
  after: ObjectId | undefined;
}

/** A folder, and its path with a final slash. */
type Place = [prefix: string, tree: Tree];

const MAX_DEPTH = MAX_PATH_BYTES / 2;
/** A few trees that name each other many times can stand for billions of folders with no file in them. */
const FOLDERS_PER_FILE = 16;
/** Past this many new files, one pass over all paths replaces a search for each, which odd trees can make slow. */
const FEW_FILES = 64;

/** The files of a notebook at one moment. Immutable: a changed tree shares its unchanged folders with the original. */
export class Tree {
  static readonly EMPTY = new Tree([]);

  readonly id: ObjectId;
  /** How many files, at any depth. */
  readonly count: number = 0;
  private readonly folders: number = 0;
  private readonly longest: number = 0;
  private readonly entries: readonly Entry[];
  private readonly object: GitObject;
  private byFoldedName: Map<string, Entry[]> | undefined;

  private constructor(entries: readonly Entry[], object?: GitObject) {
    this.entries = entries;
    this.object = object ?? makeObject("tree", encodeEntries(entries.map((entry) => entry.record)));
    this.id = this.object.id;
    for (const { folder, longest } of entries) {
      this.count += folder ? folder.count : 1;
      if (folder) this.folders += folder.folders + 1;
      if (longest > this.longest) this.longest = longest;
    }
  }

  /** Reads and checks the folders that differ from `like`. It reads no blob: the caller checks those. */
  static load(
    id: ObjectId,
    read: (id: ObjectId) => GitObject | undefined,
    limits: { maxNotebookFiles: number },
    like: Tree = Tree.EMPTY,
  ): Tree {
    const loaded = new Map([[Tree.EMPTY.id, Tree.EMPTY]]);
    const tooLong = () => damaged(`a path is longer than ${MAX_PATH_BYTES} bytes`);
    const visit = (treeId: ObjectId, similar: Tree, depth: number): Tree => {
      const known = treeId === similar.id ? similar : loaded.get(treeId);
      if (known) return known;
      if (depth > MAX_DEPTH) throw tooLong();
      const object = read(treeId);
      if (object?.type !== "tree") throw damaged("a folder's listing is missing");
      const reusable = new Map(similar.entries.map((entry) => [entry.record, entry]));
      const entries: Entry[] = [];
      for (const record of parseEntries(object.body, [...reusable.keys()])) {
        const same = reusable.get(record);
        if (same || record.key === record.name) entries.push(same ?? Tree.entry(record));
        else
          entries.push(Tree.entry(record, visit(record.id, similar.find(record.key)?.folder ?? Tree.EMPTY, depth + 1)));
      }
      const tree = new Tree(entries, object);
      if (
        tree.count > limits.maxNotebookFiles ||
        tree.folders > limits.maxNotebookFiles * FOLDERS_PER_FILE + MAX_DEPTH
      ) {
        throw pastLimit("more files or folders", "HIVE_MAX_NOTEBOOK_FILES");
      }
      if (tree.longest > MAX_PATH_BYTES) throw tooLong();
      if (entries.some(({ record, folder }) => folder && tree.find(record.name))) {
        throw damaged("one name is both a file and a folder");
      }
      loaded.set(treeId, tree);
      return tree;
    };
    const tree = visit(id, like, 0);
    const added = like.diff(tree).flatMap(({ path, before }) => (before === undefined ? [path] : []));
    const suspects =
      added.length > FEW_FILES
        ? tree.files().map(([path]) => path)
        : added.flatMap((path) => [path, ...tree.rivals(path)]);
    refuseTwins(suspects);
    return tree;
  }

  /** For a tree that passed its checks once. Undefined where its stored listings are lost or damaged. */
  static loadIfWhole(id: ObjectId, read: (id: ObjectId) => GitObject | undefined, like?: Tree): Tree | undefined {
    try {
      return Tree.load(id, read, { maxNotebookFiles: Infinity }, like);
    } catch (error) {
      if (error instanceof NotebookError) return undefined;
      throw error;
    }
  }

  get(path: string): ObjectId | undefined {
    const cut = path.lastIndexOf("/");
    return (cut < 0 ? this : this.folderAt(path.slice(0, cut)))?.find(path.slice(cut + 1))?.record.id;
  }

  /** Empty where there is no such folder. */
  subtree(path: string): Tree {
    return this.folderAt(path) ?? Tree.EMPTY;
  }

  isFolder(path: string): boolean {
    return (this.folderAt(path)?.count ?? 0) > 0;
  }

  /** The files at any depth below a folder, with their whole paths, in bytewise order. */
  files(folder = ""): [path: string, id: ObjectId][] {
    const files: [string, ObjectId][] = [];
    const visit = (tree: Tree, prefix: string) => {
      for (const entry of tree.entries) {
        if (entry.folder) visit(entry.folder, prefix + entry.record.key);
        else files.push([prefix + entry.record.name, entry.record.id]);
      }
    };
    visit(this.folderAt(folder) ?? Tree.EMPTY, folder && `${folder}/`);
    return files;
  }

  /** Sets files, or removes them with `undefined`. Only the outcome is checked, so the order of changes is free. */
  with(changes: ReadonlyMap<string, ObjectId | undefined>): Tree {
    const effective = [...changes].filter(([path, id]) => this.get(path) !== id);
    if (effective.length === 0) return this;
    const added = effective.map(([path]) => path).filter((path) => this.get(path) === undefined);
    const badNames = added.filter((path) => pathProblem(path));
    refuse(badNames, (path) => pathProblem(path));
    const next = this.rewrite(effective);
    const clashes = new Map<string, string>();
    for (const path of added) {
      for (const rival of next.rivals(path)) {
        // A file and a folder that another writer left side by side do not stop work in that folder.
        const folder = path.split("/").slice(0, -1).slice(0, rival.split("/").length).join("/");
        const inherited = foldPath(folder) === foldPath(rival) && this.get(rival) && this.isFolder(folder);
        if (!inherited) clashes.set(path, rival).set(rival, path);
      }
    }
    const clash = (path: string) => `clashes with ${JSON.stringify(clashes.get(path))} where letter case is ignored`;
    refuse([...clashes.keys()], clash);
    return next;
  }

  /** The files that differ, in bytewise order. */
  diff(next: Tree): TreeChange[] {
    const changes: TreeChange[] = [];
    const visit = (from: Tree, to: Tree, prefix: string) => {
      if (from.id === to.id) return;
      for (let i = 0, j = 0; i < from.entries.length || j < to.entries.length; ) {
        const order = compareEntries(from.entries[i], to.entries[j]);
        const before = order <= 0 ? from.entries[i++] : undefined;
        const after = order >= 0 ? to.entries[j++] : undefined;
        const either = before ?? after;
        if (!either || before?.record.id === after?.record.id) continue;
        const path = prefix + either.record.key;
        if (either.folder) visit(before?.folder ?? Tree.EMPTY, after?.folder ?? Tree.EMPTY, path);
        else changes.push({ path, before: before?.record.id, after: after?.record.id });
      }
    };
    visit(this, next, "");
    return changes;
  }

  /** Each tree object once, leaving out the folders that `known` has at the same place. */
  treeObjects(known?: Tree): GitObject[] {
    const objects = new Map<ObjectId, GitObject>();
    const visit = (tree: Tree, other: Tree | undefined) => {
      if (tree.id === other?.id || objects.has(tree.id)) return;
      objects.set(tree.id, tree.object);
      for (const { record, folder } of tree.entries) if (folder) visit(folder, other?.find(record.key)?.folder);
    };
    visit(this, known);
    return [...objects.values()];
  }

  private static entry(record: StoredEntry, folder?: Tree): Entry {
    const longest = Buffer.byteLength(record.key) + (folder?.longest ?? 0);
    return { record, folded: foldPath(record.name), longest, folder };
  }

  /** Where the entry with this key is, or belongs. */
  private position(key: string): number {
    let low = 0;
    for (let high = this.entries.length; low < high; ) {
      const middle = (low + high) >>> 1;
      if (compareBytes(this.entries[middle]?.record.key ?? "", key) < 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  private find(key: string): Entry | undefined {
    const entry = this.entries[this.position(key)];
    return entry?.record.key === key ? entry : undefined;
  }

  private folderAt(path: string): Tree | undefined {
    if (path === "") return this;
    return path.split("/").reduce<Tree | undefined>((tree, name) => tree?.find(`${name}/`)?.folder, this);
  }

  private rewrite(changes: [string, ObjectId | undefined][]): Tree {
    const replaced = new Map<string, Entry | undefined>();
    const below = new Map<string, typeof changes>();
    for (const [path, id] of changes) {
      const cut = path.indexOf("/") + 1;
      if (cut > 0) append(below, path.slice(0, cut), [path.slice(cut), id]);
      else replaced.set(path, id === undefined ? undefined : Tree.entry(makeEntry(path, id, false)));
    }
    for (const [key, inner] of below) {
      const folder = (this.find(key)?.folder ?? Tree.EMPTY).rewrite(inner);
      replaced.set(
        key,
        folder.count > 0 ? Tree.entry(makeEntry(key.slice(0, -1), folder.id, true), folder) : undefined,
      );
    }
    const entries: Entry[] = [];
    let next = 0;
    const keepUntil = (end: number) => {
      for (const entry of this.entries.slice(next, end)) if (entry.folder?.count !== 0) entries.push(entry);
      next = end;
    };
    for (const [key, entry] of [...replaced].sort(([a], [b]) => compareBytes(a, b))) {
      keepUntil(this.position(key));
      if (this.entries[next]?.record.key === key) next++;
      if (entry) entries.push(entry);
    }
    keepUntil(this.entries.length);
    return new Tree(entries);
  }

  /** The other files that cannot stand beside this one on a disk that ignores letter case. */
  private rivals(path: string): string[] {
    const names = foldPath(path).split("/");
    const rivals: string[] = [];
    let places: Place[] = [["", this]];
    for (const name of names) {
      const deeper: Place[] = [];
      for (const [prefix, tree] of places) {
        for (const { record, folder } of tree.named(name)) {
          if (folder) deeper.push([prefix + record.key, folder]);
          else if (prefix + record.name !== path) rivals.push(prefix + record.name);
        }
      }
      places = deeper;
    }
    return rivals.concat(places.flatMap(([prefix, tree]) => tree.files().map(([inner]) => prefix + inner)));
  }

  private named(folded: string): Entry[] {
    if (!this.byFoldedName) {
      this.byFoldedName = new Map();
      for (const entry of this.entries) append(this.byFoldedName, entry.folded, entry);
    }
    return this.byFoldedName.get(folded) ?? [];
  }
}

/** An absent entry sorts last. */
function compareEntries(a: Entry | undefined, b: Entry | undefined): number {
  if (a === b) return 0;
  if (!a || !b) return a ? -1 : 1;
  return compareBytes(a.record.key, b.record.key);
}

function append<T>(groups: Map<string, T[]>, key: string, item: T): void {
  const group = groups.get(key);
  if (group) group.push(item);
  else groups.set(key, [item]);
}

/** Other writers may publish a file beside a folder of its name in another case, so only pairs of files count. */
function refuseTwins(paths: string[]): void {
  const seen = new Map<string, string>();
  for (const path of paths) {
    const folded = foldPath(path);
    const twin = seen.get(folded) ?? path;
    if (twin !== path) throw damaged(`${JSON.stringify(twin)} and ${JSON.stringify(path)} differ only in letter case`);
    seen.set(folded, path);
  }
}

function refuse(paths: string[], problem: (path: string) => string | undefined): void {
  const [first] = paths.sort(compareBytes);
  if (first === undefined) return;
  const message = `${JSON.stringify(first)} ${problem(first)}. Rename or remove the listed files, then try again.`;
  throw new NotebookError("INVALID_REQUEST", message, { files: paths.map((path) => ({ path, ranges: [] })) });
}
