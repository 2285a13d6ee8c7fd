/** Publishing a workspace's changes, exactly once. */
import { NotebookError } from "../failure.ts";
import type { ObjectId } from "../git/objects.ts";
import type { Tree } from "../git/tree.ts";
import type { Head } from "../remote/remote.ts";
import type { Attempt } from "./database.ts";
import type { Merged } from "./merge.ts";
import {
  type CommitRequest,
  conflictIn,
  countChanges,
  type FileCounts,
  listSkipped,
  refuseInvalid,
  type WorkspaceResult,
} from "./results.ts";
import { tooLarge, type WorkspaceScan } from "./scan.ts";
import type { Workspace } from "./workspace.ts";

const MAX_MESSAGE_BYTES = 16_384;

export function checkMessage(message: string): void {
  const isUsable = /\P{White_Space}/u.test(message) && !/[\0\p{Cs}]/u.test(message);
  if (isUsable && Buffer.byteLength(message) <= MAX_MESSAGE_BYTES) return;
  throw new NotebookError(
    "INVALID_REQUEST",
    `message must say what changed, in at most ${MAX_MESSAGE_BYTES} bytes of text without NUL.`,
  );
}

export async function commit(workspace: Workspace, request: CommitRequest): Promise<WorkspaceResult> {
  const { key } = request;
  if (!workspace.pulled) {
    const or = workspace.lostBaseline ? ", or Hive's record of it was damaged" : "";
    throw new NotebookError(
      "INVALID_REQUEST",
      `${workspace.folder} was never pulled${or}. Pull first; its files are kept.`,
    );
  }
  const earlier = await workspace.settleSent();
  const answered = key === undefined ? undefined : workspace.parts.database.receipt(workspace.folder, key);
  if (earlier === "unknown" || answered === "unknown") {
    throw new NotebookError(
      "STORAGE_FAILURE",
      "An earlier commit lost its answer, and the notebook's history no longer shows whether it was published. Your files are kept. Pull, check them, then commit again.",
    );
  }
  const scan = await workspace.scan();
  if (answered) {
    if (workspace.state.base.held.length > 0) await catchUp(workspace, scan);
    return answered;
  }
  refuseInvalid(listSkipped(scan.invalid));
  if (scan.marked.length > 0) throw conflictIn(scan.marked);
  const { clashes, stoppedKey } = workspace.state.base;
  // A resent commit must not delete the notebook's side of a clash between a file and a folder.
  if (key !== undefined && key === stoppedKey && clashes.length > 0) {
    throw conflictIn(clashes.map((path) => ({ path, ranges: [] })));
  }
  return publish(workspace, scan, request);
}

/** Ends a commit that was published before a crash. Conflicts with later edits wait for the next call. */
async function catchUp(workspace: Workspace, scan: WorkspaceScan): Promise<void> {
  const head = await workspace.load();
  const merged = await workspace.merge(scan, head);
  if (merged.conflicts.length > 0) return;
  await workspace.accept(scan, head, merged, { stage: "commit.accept", remoteAccepted: "yes" });
}

function treeOf(workspace: Workspace, head: Head, merged: Merged): Tree {
  const { settings, remote } = workspace.parts;
  const changes = new Map<string, ObjectId | undefined>();
  for (const [path, id] of merged.files) {
    if (id === (head.tree.get(path) ?? null)) continue;
    const bytes = id === null ? undefined : workspace.contents.bytes(id);
    if (bytes && bytes.length > settings.maxNotebookFileBytes) throw tooLarge("HIVE_MAX_NOTEBOOK_FILE_BYTES");
    changes.set(path, bytes && remote.objects.addBlob(bytes));
  }
  if (changes.size === 0) return head.tree;
  const tree = head.tree.with(changes);
  if (tree.count > settings.maxNotebookFiles) throw tooLarge("HIVE_MAX_NOTEBOOK_FILES");
  return tree;
}

async function publish(workspace: Workspace, scan: WorkspaceScan, request: CommitRequest): Promise<WorkspaceResult> {
  const { message, author, key, signal, progress } = request;
  const changes = [...scan.changes];
  const attempts: Attempt[] = [];
  let last: { head: Head; merged: Merged; conflict?: NotebookError } | undefined;
  let files: FileCounts[] = [];
  let recording: Promise<void> | undefined;

  async function propose(head: Head): Promise<Tree> {
    const merged = await workspace.merge(scan, head);
    last = { head, merged };
    if (merged.conflicts.length > 0) {
      last.conflict = conflictIn(merged.conflicts);
      throw last.conflict;
    }
    const tree = treeOf(workspace, head, merged);
    const changed = [...merged.files].map(([path, to]) => ({ path, was: head.tree.get(path) ?? null, to }));
    files = await countChanges(
      changed.filter(({ was, to }) => was !== to),
      workspace.contents,
    );
    return tree;
  }

  function record(publication: string): Promise<void> {
    attempts.push({ publication, files });
    recording = workspace.save({ sent: { key, changes, attempts, generation: last?.head.generation } });
    return recording;
  }

  const after = workspace.state.base;
  const { head, published } = await workspace.parts.remote
    .publish({ message, author, signal, progress, after, propose, record })
    .catch(async (error) => {
      await Promise.allSettled([recording]);
      if (last?.conflict && error === last.conflict) {
        workspace.answer(undefined, "unknown");
        await workspace.accept(scan, last.head, last.merged, { stage: "merge.materialize", remoteAccepted: "no" }, key);
      } else if (attempts.length > 0 && error instanceof NotebookError && error.code === "REMOTE_BUSY") {
        await workspace.save({ sent: undefined });
      }
      throw error;
    });
  if (!last) throw new Error("A commit ended without a proposal.");
  const result = { path: workspace.folder, generation: head.generation, files };
  workspace.holdPublished(changes);
  workspace.answer(key, result);
  if (published) workspace.state = { ...workspace.state, awaited: undefined };
  const at = { stage: "commit.accept", remoteAccepted: published ? "yes" : "no" } as const;
  return { ...(await workspace.accept(scan, head, { ...last.merged, clashes: [] }, at)), files };
}
