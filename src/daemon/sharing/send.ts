/** Publishes local changes exactly once, merged onto whatever the notebook holds by then. */
import { setImmediate } from "node:timers/promises";
import { inSlices } from "../async/slices.ts";
import { NotebookError, Overtaken } from "../notebook/failure.ts";
import type { ObjectId } from "../notebook/git/objects.ts";
import type { Tree } from "../notebook/git/tree.ts";
import { foldPath } from "../notebook/names.ts";
import { pointOf } from "../notebook/remote/ancestry.ts";
import type { Head } from "../notebook/remote/remote.ts";
import { conflictCopyPath, isConflictCopy } from "../vault/conflict-copy.ts";
import { mergeNote } from "./merge/note.ts";
import type { FolderParts, Skipped } from "./parts.ts";
import { idOf, remoteText } from "./plain-text.ts";
import type { LocalChange, Sent } from "./records.ts";
import type { RemoteHistory } from "./remote-history.ts";

interface Merge {
  change: LocalChange;
  /** The changes that this merge makes in the notebook. */
  edits: LocalChange[];
}

export interface Delivery {
  head: Head;
  refused: Skipped[];
  /** The conflict copies that this machine made. */
  copies: Set<string>;
}

/**
 * Settles publications that lost their answer. If one has landed, the baselines move and it gives the present head.
 * One that is absent can still arrive until the notebook has moved past the head that it stood on. One whose fate
 * cannot be known is merged again, which loses nothing and takes identical additions once.
 */
export async function settleSent(
  { database, notebook }: FolderParts,
  head: Head,
  signal: AbortSignal,
): Promise<Head | undefined> {
  const { sent } = database.facts;
  if (sent.length === 0) return undefined;
  const publications = sent.map(({ publication }) => publication);
  const outcome = await notebook.remote.outcome(publications, signal);
  const landed = typeof outcome === "object" && sent.find(({ publication }) => publication === outcome.landed);
  if (!landed) {
    database.note({ sent: sent.filter(({ generation }) => generation >= head.generation) });
    return undefined;
  }
  const later = await notebook.remote.load({ signal, after: database.point });
  database.advance(landed.changes, { sent: [], generation: landed.generation + 1, point: pointOf(later) });
  return later;
}

/** What a local change makes of the notebook's file at `target`, which is the same note as the baseline at `path`. */
function editsFor(
  { database, notebook }: FolderParts,
  { path, text }: LocalChange,
  target: string,
  tree: Tree,
  remoteHistory: RemoteHistory | undefined,
): LocalChange[] {
  const change = { path: target, text };
  const base = database.bases.get(path);
  const theirs = tree.get(target);
  if (theirs === base?.remote) return [change];
  // The same change came another way, such as by git, and the notebook has built on it since.
  if (text !== null && theirs !== undefined && remoteHistory?.had(path, idOf(text), base?.remote)) return [];
  // An edit beats a delete, on either side.
  if (theirs === undefined) return text === null ? [] : [change];
  const remote = remoteText(notebook.remote, theirs, target);
  if (remote === text) return [];
  const before = database.baseText(path);
  if (remote === before) return [change];
  if (text === null) return [];
  const merged = mergeNote(path, before, text, remote);
  const edits = merged.text === remote ? [] : [{ path: target, text: merged.text }];
  if (merged.copy === undefined) return edits;
  let copy = conflictCopyPath(target, merged.copy);
  // A copy that somebody has edited is not overwritten.
  for (let n = 1; ![undefined, idOf(merged.copy)].includes(tree.get(copy)); n++) {
    copy = conflictCopyPath(target, `${merged.copy}${n}`);
  }
  return [...edits, { path: copy, text: merged.copy }];
}

/**
 * Merges each change with the notebook's note. Two names that differ only in letter case cannot both stay, so a note
 * that one side has respelt and the other edited is merged as one note.
 */
async function mergeAll(
  parts: FolderParts,
  changes: readonly LocalChange[],
  tree: Tree,
  remoteHistory: RemoteHistory | undefined,
  signal: AbortSignal,
): Promise<Merge[]> {
  const { database, folder } = parts;
  const byFoldedPath = (paths: string[]) => new Map(paths.map((path) => [foldPath(path), path]));
  const theirNew = byFoldedPath(tree.files(folder).flatMap(([path]) => (database.bases.has(path) ? [] : path)));
  const removed = byFoldedPath(changes.flatMap(({ path, text }) => (text === null ? path : [])));
  const merges: Merge[] = [];
  await inSlices(
    changes,
    (change) => {
      const { path, text } = change;
      let [from, target] = [path, path];
      if (text !== null && tree.get(path) === undefined) {
        const old = removed.get(foldPath(path));
        const isEdited = old !== undefined && ![undefined, database.bases.get(old)?.remote].includes(tree.get(old));
        if (database.bases.has(path)) target = theirNew.get(foldPath(path)) ?? path;
        else if (isEdited) [from, target] = [old, old];
      }
      merges.push({ change, edits: editsFor(parts, { path: from, text }, target, tree, remoteHistory) });
    },
    signal,
  );
  return merges;
}

/** The tree with all the merges that it can hold. */
async function build({ notebook, settings }: FolderParts, tree: Tree, all: Merge[]) {
  const refused: Skipped[] = [];
  let merges = all;
  function refuse(reason: string, fails: (edit: LocalChange) => boolean): boolean {
    const failed = new Set(merges.filter(({ edits }) => edits.some(fails)));
    for (const { change } of failed) refused.push({ path: change.path, reason, allowable: false });
    merges = merges.filter((merge) => !failed.has(merge));
    return failed.size > 0;
  }
  const tooLarge = ({ text }: LocalChange) => Buffer.byteLength(text ?? "") > settings.maxNotebookFileBytes;
  refuse("is larger than HIVE_MAX_NOTEBOOK_FILE_BYTES once merged", tooLarge);
  for (;;) {
    const ids = new Map<string, ObjectId | undefined>();
    await inSlices(
      merges.flatMap(({ edits }) => edits),
      ({ path, text }) => ids.set(path, text === null ? undefined : notebook.remote.objects.addBlob(Buffer.from(text))),
    );
    try {
      return { tree: tree.with(ids), merges, refused };
    } catch (error) {
      const atFault = new Set(error instanceof NotebookError ? error.files.map(({ path }) => path) : []);
      const clashes = ({ path }: LocalChange) => atFault.has(path) && tree.get(path) === undefined;
      if (!refuse("has a name that clashes with another file or folder in the notebook", clashes)) throw error;
    }
    await setImmediate();
  }
}

/** Afterwards the baseline of each file that went out is the text that was gathered, whatever the merge made of it. */
export async function send(
  parts: FolderParts,
  changes: readonly LocalChange[],
  remoteHistory: RemoteHistory | undefined,
  signal: AbortSignal,
): Promise<Delivery> {
  const { database, notebook, author, folder } = parts;
  const unsettled = database.facts.sent;
  let last: Omit<Delivery, "head"> & Omit<Sent, "publication"> = {
    generation: 0,
    changes: [],
    refused: [],
    copies: new Set(),
  };

  async function propose({ tree, generation }: Head): Promise<Tree> {
    if (unsettled.some((sent) => sent.generation < generation)) throw new Overtaken();
    const all = await mergeAll(parts, changes, tree, remoteHistory, signal);
    const { merges, refused, tree: proposed } = await build(parts, tree, all);
    const copies = merges.flatMap(({ change, edits }) =>
      edits.filter(({ path }) => path !== change.path && isConflictCopy(path)),
    );
    last = {
      generation,
      refused,
      changes: merges.map(({ change }) => change),
      copies: new Set(copies.map(({ path }) => path)),
    };
    return proposed;
  }

  const { head, published } = await notebook.remote.publish({
    message: `Share ${changes.length === 1 ? changes[0]?.path : `${changes.length} files in ${folder}`}`,
    author,
    signal,
    after: database.point,
    propose,
    record: (publication) =>
      database.expect([...unsettled, { publication, generation: last.generation, changes: last.changes }]),
  });
  database.advance(last.changes, {
    point: pointOf(head),
    ...(published ? { sent: [], generation: head.generation } : { sent: unsettled }),
  });
  return { head, refused: last.refused, copies: last.copies };
}
