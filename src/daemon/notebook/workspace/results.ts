/** What the notebook's calls take and return. */

import { inSlices } from "../../async/slices.ts";
import { countLineChanges } from "../../text/diff/lines.ts";
import { type FileAtFault, NotebookError } from "../failure.ts";
import type { ObjectId } from "../git/objects.ts";
import type { Contents } from "./baseline.ts";
import { byPath } from "./merge.ts";

const MAX_NAMED = 10;

export interface WorkspaceRequest {
  /** As `locate` gives it. */
  folder: string;
  signal: AbortSignal;
  progress?: (done: number, total?: number, message?: string) => void;
}

export interface CommitRequest extends WorkspaceRequest {
  message: string;
  author: string;
  /** The same on a resend, which then gets the first answer. */
  key?: string | undefined;
}

export interface FileCounts {
  path: string;
  insertions: number;
  deletions: number;
}

export interface SkippedFile {
  path: string;
  reason: string;
}

export interface WorkspaceResult {
  path: string;
  generation: number;
  files: FileCounts[];
  /** The folder that holds what `resolve` discarded. */
  saved?: string;
  skipped?: SkippedFile[];
}

export interface Status {
  path: string;
  pulled: boolean;
  generation: number;
  remoteGeneration: number | null;
  /** In files. */
  behind: number | null;
  changes: { path: string; kind: "added" | "changed" | "deleted" }[];
  conflicts: FileAtFault[];
  skipped: SkippedFile[];
  problem: string | null;
}

export async function countChanges(
  changes: { path: string; was: ObjectId | null; to: ObjectId | null }[],
  contents: Contents,
): Promise<FileCounts[]> {
  const counted: FileCounts[] = [];
  await inSlices(changes, ({ path, was, to }) => {
    const { insertions, deletions } = countLineChanges(contents.earlierText(was), contents.text(to));
    if (insertions + deletions > 0) counted.push({ path, insertions, deletions });
  });
  return counted.sort(byPath);
}

export function listSkipped(reasons: Iterable<[string, string]>): SkippedFile[] {
  return [...reasons].map(([path, reason]) => ({ path, reason })).sort(byPath);
}

export function refuseInvalid(files: SkippedFile[]): void {
  if (files.length === 0) return;
  const named = files.slice(0, MAX_NAMED).map(({ path, reason }) => `${JSON.stringify(path)} ${reason}`);
  if (files.length > MAX_NAMED) named.push(`and ${files.length - MAX_NAMED} more`);
  throw new NotebookError(
    "INVALID_REQUEST",
    `Some files cannot be in a notebook: ${named.join("; ")}. Fix or remove them, or list them in .hiveignore.`,
    { files: files.map(({ path }) => ({ path, ranges: [] })) },
  );
}

export function conflictIn(files: FileAtFault[]): NotebookError {
  const clash = files.some(({ ranges }) => ranges.length === 0)
    ? " Where a file met a folder, your side stayed, and a commit deletes the other."
    : "";
  return new NotebookError(
    "CONTENT_CONFLICT",
    `Your changes conflict with the notebook's, and nothing was published. Edit the marked lines and remove the markers, or pull with resolve "local" or "remote"; then commit.${clash}`,
    { files: files.toSorted(byPath) },
  );
}
