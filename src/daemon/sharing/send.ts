/** Publishes local changes exactly once, merged onto whatever the notebook holds by then. */
import { setImmediate } from "node:timers/promises";
import { inSlices } from "../async/slices.ts";
import { NotebookError, Overtaken } from "../notebook/failure.ts";
import type { ObjectId } from "../notebook/git/objects.ts";
import type { Tree } from "../notebook/git/tree.ts";
import type { Head } from "../notebook/remote/remote.ts";
import { conflictCopyPath } from "../vault/conflict-copy.ts";
import type { LocalChange, Sent } from "./database.ts";
import { mergeNote } from "./merge/note.ts";
import type { FolderParts, Skipped } from "./parts.ts";
import { idOf, remoteText } from "./plain-text.ts";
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
 * Settles publications that lost their answer. True if baselines moved.
 * One that is absent can still arrive until the notebook has moved past the head that it stood on. One whose fate
 * cannot be known is merged again, which loses nothing and takes identical additions once.
 */
export async function settleSent(
  { database, notebook }: FolderParts,
  head: Head,
  signal: AbortSignal,
): Promise<boolean> {
  const { sent } = database.facts;
  if (sent.length === 0) return false;
  const publications = sent.map(({ publication }) => publication);
  const outcome = await notebook.remote.outcome(publications, signal);
  const landed = typeof outcome === "object" && sent.find(({ publication }) => publication === outcome.landed);
  if (landed) database.advance(landed.changes, { sent: [], generation: landed.generation + 1 });
  else database.note({ sent: sent.filter(({ generation }) => generation >= head.generation) });
  return Boolean(landed);
}

function editsFor(
  { database, notebook }: FolderParts,
  change: LocalChange,
  tree: Tree,
  remoteHistory: RemoteHistory | undefined,
): LocalChange[] {
  const { path, text } = change;
  const base = database.bases.get(path);
  const theirs = tree.get(path);
  if (theirs === base?.remote) return [change];
  // The same change came another way, such as by git, and the notebook has built on it since.
  if (text !== null && theirs !== undefined && remoteHistory?.had(path, idOf(text), base?.remote)) return [];
  // An edit beats a delete, on either side.
  if (theirs === undefined) return text === null ? [] : [change];
  const remote = remoteText(notebook.remote, theirs, path);
  if (remote === text) return [];
  const before = database.baseText(path);
  if (remote === before) return [change];
  if (text === null) return [];
  const merged = mergeNote(path, before, text, remote);
  const edits = merged.text === remote ? [] : [{ path, text: merged.text }];
  if (merged.copy === undefined) return edits;
  let copy = conflictCopyPath(path, merged.copy);
  // A copy that somebody has edited is not overwritten.
  for (let n = 1; ![undefined, idOf(merged.copy)].includes(tree.get(copy)); n++) {
    copy = conflictCopyPath(path, `${merged.copy}${n}`);
  }
  return [...edits, { path: copy, text: merged.copy }];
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
    const all: Merge[] = [];
    await inSlices(
      changes,
      (change) => all.push({ change, edits: editsFor(parts, change, tree, remoteHistory) }),
      signal,
    );
    const { merges, refused, tree: proposed } = await build(parts, tree, all);
    const copies = merges.flatMap(({ change, edits }) => edits.filter(({ path }) => path !== change.path));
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
    after: database.facts,
    propose,
    record: (publication) =>
      database.note({ sent: [...unsettled, { publication, generation: last.generation, changes: last.changes }] }),
  });
  database.advance(last.changes, published ? { sent: [], generation: head.generation } : { sent: unsettled });
  return { head, refused: last.refused, copies: last.copies };
}
