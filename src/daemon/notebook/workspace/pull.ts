/** Bringing the notebook's changes in, and saying what a pull or a commit would find. */
import { isWithin } from "../../text/paths.ts";
import { NotebookError } from "../failure.ts";
import type { Side } from "./conflict-markers.ts";
import { identityOf } from "./location.ts";
import { byPath } from "./merge.ts";
import { conflictIn, listSkipped, refuseInvalid, type Status, type WorkspaceResult } from "./results.ts";
import { LINK } from "./scan.ts";
import type { Workspace } from "./workspace.ts";

export interface PullOptions {
  resolve?: Side | undefined;
  /** Goes on with a store that was wiped or rolled back. */
  afresh?: boolean | undefined;
}

export async function pull(workspace: Workspace, { resolve, afresh }: PullOptions): Promise<WorkspaceResult> {
  if (afresh) await workspace.followStore();
  await workspace.settleSent();
  const scan = await workspace.scan();
  refuseInvalid(listSkipped(scan.invalid).filter(({ reason }) => reason === LINK));
  const head = await workspace.load();
  const merged = await workspace.merge(scan, head, resolve);
  const stage = merged.conflicts.length > 0 ? "merge.materialize" : "pull.accept";
  const result = await workspace.accept(scan, head, merged, { stage, remoteAccepted: "no" });
  if (merged.conflicts.length > 0) throw conflictIn(merged.conflicts);
  return result;
}

/** It makes no folder, and still answers when the store is down. */
export async function status(workspace: Workspace): Promise<Status> {
  let problem: string | null = null;
  const head = await workspace
    .settleSent()
    .then(() => workspace.load())
    .catch((error) => {
      if (!(error instanceof NotebookError)) throw error;
      problem = error.message;
    });
  const pulled = workspace.pulled && identityOf(workspace.folder) !== undefined;
  const scan = pulled ? await workspace.scan() : undefined;
  const baseline = workspace.baseline();
  const { generation, clashes } = workspace.state.base;
  const changes = [...(scan?.changes ?? [])].map(([path, id]): Status["changes"][number] => {
    if (id === null) return { path, kind: "deleted" };
    return { path, kind: baseline.get(path) === null ? "added" : "changed" };
  });
  const open = clashes.filter((place) => changes.some(({ path }) => isWithin(path, place)));
  const behind =
    head && (scan ? baseline.behind(head.tree).filter((path) => !scan.skips(path)).length : head.tree.count);
  return {
    path: workspace.folder,
    pulled,
    generation: pulled ? generation : 0,
    remoteGeneration: head?.generation ?? null,
    behind: behind ?? null,
    changes: changes.sort(byPath),
    conflicts: [...(scan?.marked ?? []), ...open.map((path) => ({ path, ranges: [] }))].sort(byPath),
    skipped: listSkipped(scan?.invalid ?? []),
    problem,
  };
}
