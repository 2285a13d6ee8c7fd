/** The three-way merge of a workspace's files with the notebook's, path by path. It changes nothing. */

import { inSlices } from "../../async/slices.ts";
import { type MergePart, mergeLines } from "../../text/diff/merge-lines.ts";
import { foldersAbove, isWithin } from "../../text/paths.ts";
import type { FileAtFault } from "../failure.ts";
import type { ObjectId } from "../git/objects.ts";
import type { Tree } from "../git/tree.ts";
import { compareBytes } from "../names.ts";
import type { Baseline, Contents, Versions } from "./baseline.ts";
import { findMarkerBlocks, keepSide, type Side, withMarkers } from "./conflict-markers.ts";
import type { WorkspaceScan } from "./scan.ts";

interface Inputs {
  baseline: Baseline;
  scan: WorkspaceScan;
  remote: Tree;
  contents: Contents;
  /** Where a file met a folder in an earlier merge. */
  openClashes: readonly string[];
  resolve?: Side | undefined;
}

export interface Merged {
  /** What the workspace is to hold, at every path that either side changed. */
  files: Versions;
  /** Skipped paths that the notebook changed, at the version that they keep as their baseline. */
  held: Versions;
  conflicts: FileAtFault[];
  clashes: string[];
  /** What `resolve` drops, as whole files. */
  discarded: Map<string, ObjectId>;
}

export function byPath(a: { path: string }, b: { path: string }): number {
  return compareBytes(a.path, b.path);
}

export async function mergeTrees(inputs: Inputs): Promise<Merged> {
  const { baseline, scan, remote, openClashes, resolve } = inputs;
  const merged: Merged = { files: new Map(), held: new Map(), conflicts: [], clashes: [], discarded: new Map() };
  const local = resolve ? settleOpenConflicts(inputs, resolve, merged) : scan.changes;
  await inSlices(new Set([...local.keys(), ...baseline.behind(remote)]), (path) => {
    const base = baseline.get(path);
    const ours = local.get(path);
    const theirs = remote.get(path) ?? null;
    if (ours === undefined && scan.skips(path)) merged.held.set(path, base);
    else if (ours === undefined || ours === base) merged.files.set(path, theirs);
    else if (theirs === base || theirs === ours) merged.files.set(path, ours);
    else merged.files.set(path, mergeFile(inputs, merged, path, [base, ours, theirs]));
  });
  settleClashes(inputs, local, merged);
  if (!resolve) {
    const stillOpen = openClashes.filter((place) => [...local.keys()].some((path) => isWithin(path, place)));
    merged.clashes = [...new Set([...merged.clashes, ...stillOpen])];
  }
  merged.conflicts.sort(byPath);
  return merged;
}

/** The local changes, as they are once `side` has won the conflicts that earlier merges left. */
function settleOpenConflicts({ baseline, scan, contents, openClashes }: Inputs, side: Side, merged: Merged): Versions {
  const local = new Map(scan.changes);
  for (const { path } of scan.marked) {
    const marked = scan.version(path);
    if (marked === null) continue;
    const base = baseline.get(path);
    const kept = keepSide(contents.text(marked), side, base === null ? null : contents.earlierText(base));
    merged.discarded.set(path, marked);
    local.set(path, kept === null ? null : contents.add(kept));
  }
  for (const [path, id] of scan.changes) {
    if (!openClashes.some((place) => isWithin(path, place))) continue;
    const loser = side === "remote" ? id : baseline.get(path);
    if (loser !== null && contents.find(loser)) merged.discarded.set(path, loser);
    if (side === "remote") local.set(path, baseline.get(path));
  }
  return local;
}

type Version = ObjectId | null;

function mergeFile(
  { contents, resolve }: Inputs,
  merged: Merged,
  path: string,
  [base, ours, theirs]: [Version, Version, Version],
): Version {
  const isDeleted = ours === null || theirs === null;
  const blankLine = isDeleted && contents.text(ours ?? theirs).includes("\r\n") ? "\r\n" : "\n";
  const text = (id: Version) => (id === null ? blankLine : contents.text(id));
  const parts: MergePart[] = isDeleted
    ? [{ local: text(ours), remote: text(theirs) }]
    : mergeLines(contents.earlierText(base), text(ours), text(theirs));
  const marked = withMarkers(parts);
  const id = contents.add(marked);
  if (parts.every((part) => "text" in part)) return id;
  if (!resolve) {
    merged.conflicts.push({ path, ranges: findMarkerBlocks(marked) });
    return id;
  }
  const earlier = merged.discarded.get(path);
  merged.discarded.set(path, earlier === undefined ? id : contents.add(`${contents.text(earlier)}\n${marked}`));
  if (isDeleted) return resolve === "local" ? ours : theirs;
  return contents.add(parts.map((part) => ("text" in part ? part.text : part[resolve])).join(""));
}

/** Where one side has a file and the other a folder, the local side stays, unless `resolve` says otherwise. */
function settleClashes({ remote, resolve }: Inputs, local: Versions, merged: Merged): void {
  const { files, discarded } = merged;
  const survives = (path: string) => remote.get(path) !== undefined && files.get(path) !== null;
  const clashes = [...local].flatMap(([path, id]) => {
    if (id === null || files.get(path) === null) return [];
    const above = foldersAbove(path).find(survives);
    const below = remote.isFolder(path) ? [...remote.files(path)].map(([inner]) => inner).filter(survives) : [];
    const rivals = above === undefined ? below : [above];
    return rivals.length > 0 ? [{ place: above ?? path, path, id, rivals }] : [];
  });
  for (const { path, id, rivals } of clashes) {
    files.set(path, resolve === "remote" ? null : id);
    if (resolve === "remote") discarded.set(path, id);
    for (const rival of rivals) {
      const theirs = remote.get(rival) ?? null;
      files.set(rival, resolve === "remote" ? theirs : null);
      if (resolve === "local" && theirs !== null) discarded.set(rival, theirs);
    }
  }
  if (resolve || clashes.length === 0) return;
  merged.clashes = [...new Set(clashes.map(({ place }) => place))];
  merged.conflicts = [
    ...merged.conflicts.filter(({ path }) => !merged.clashes.some((place) => isWithin(path, place))),
    ...merged.clashes.map((path) => ({ path, ranges: [] })),
  ];
}
