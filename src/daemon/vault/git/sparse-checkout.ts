/** A sparse checkout leaves committed files off the disk, where they look like free names. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { HiveError } from "../../../common/errors.ts";
import type { Repository } from "./repository.ts";
import { WorkingTree } from "./working-tree.ts";

export function isSparse({ gitDir }: Repository): boolean {
  return existsSync(join(gitDir, "info", "sparse-checkout"));
}

/** Refuses a new file that would be committed over one that git holds. */
export async function refuseLeftOutFile(repository: Repository, path: string, signal: AbortSignal): Promise<void> {
  const marks = await new WorkingTree(repository, signal).unwatched([path]);
  if (marks.get(path.normalize("NFC")) !== "skip-worktree") return;
  throw new HiveError(
    "ALREADY_EXISTS",
    `Nothing was written: git holds ${path}, outside this sparse checkout. Run \`git sparse-checkout add\` with its folder, or choose another name.`,
  );
}
