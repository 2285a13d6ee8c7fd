/** Where the vault's repository is and what state it is in, read from files alone: a process costs far more. */
import { existsSync, readFileSync, realpathSync, type Stats, statSync } from "node:fs";
import { dirname, join, posix, relative, resolve, sep } from "node:path";
import { isAbsent } from "../../../common/errors.ts";

const OPERATIONS = {
  MERGE_HEAD: "a merge",
  "rebase-merge": "a rebase",
  "rebase-apply": "a rebase",
  CHERRY_PICK_HEAD: "a cherry-pick",
  REVERT_HEAD: "a revert",
  sequencer: "a cherry-pick or revert",
  BISECT_LOG: "a bisect",
};

export interface Repository {
  /** The vault's real path. */
  root: string;
  /** The vault's place in the working tree: "" or a path that ends in a slash. */
  prefix: string;
  /** Holds HEAD and the index. A linked worktree has its own. */
  gitDir: string;
}

function statIfPresent(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (isAbsent(error)) return undefined;
    throw error;
  }
}

function gitDirOf(folder: string): string | undefined {
  const entry = join(folder, ".git");
  const stats = statIfPresent(entry);
  if (stats?.isDirectory()) return statIfPresent(join(entry, "HEAD")) && entry;
  const target = stats?.isFile() ? /^gitdir: (.+)/.exec(readFileSync(entry, "utf8"))?.[1] : undefined;
  return target && resolve(folder, target);
}

/** Searches upwards as git does. Throws when the vault is missing or unreadable, which is not "no repository". */
export function findRepository(vaultPath: string): Repository | undefined {
  const root = realpathSync.native(vaultPath);
  const device = statSync(root).dev;
  const ceilings = process.env.GIT_CEILING_DIRECTORIES?.split(sep === "/" ? ":" : ";") ?? [];
  for (let top = root; ; top = dirname(top)) {
    const gitDir = gitDirOf(top);
    if (gitDir) return { root, gitDir, prefix: top === root ? "" : `${relative(top, root).replaceAll(sep, "/")}/` };
    const parent = dirname(top);
    if (parent === top || ceilings.includes(parent) || statSync(parent).dev !== device) return undefined;
  }
}

export function isLocked({ gitDir }: Repository): boolean {
  return existsSync(join(gitDir, "index.lock"));
}

/** Why no commit may be made now, if there is a reason. */
export function operationInProgress(repository: Repository, includingLock = true): string | undefined {
  const { gitDir } = repository;
  const operation = Object.entries(OPERATIONS).find(([marker]) => existsSync(join(gitDir, marker)));
  if (operation) return `${operation[1]} is in progress; finish or abort it`;
  // In the reftable format their two marks are refs and no files. The message that git prepared is a file in any format.
  if (existsSync(join(gitDir, "reftable")) && existsSync(join(gitDir, "MERGE_MSG"))) {
    return "a cherry-pick or revert is in progress; finish or abort it, or run `git reset` if there is none";
  }
  if (!includingLock || !isLocked(repository)) return undefined;
  return `another program holds ${join(gitDir, "index.lock")}; if no git runs, delete it`;
}

function stampOf({ gitDir }: Repository, files: readonly string[]): string {
  return files
    .map((file) => statIfPresent(join(gitDir, file)))
    .map((stats) => `${stats?.ino}:${stats?.size}:${stats?.mtimeMs}`)
    .join();
}

/** Differs after anybody has committed or checked out. */
export function headStamp(repository: Repository): string {
  return stampOf(repository, ["HEAD", "logs/HEAD", "reftable/tables.list"]);
}

/** Differs after anybody has committed, staged or checked out. */
export function activityStamp(repository: Repository): string {
  return `${stampOf(repository, ["index"])},${headStamp(repository)}`;
}

export function isFolder({ root }: Repository, path: string): boolean {
  return statIfPresent(join(root, path))?.isDirectory() ?? false;
}

/** The paths that lie in a submodule or another repository inside the vault. */
export function nestedPaths({ root }: Repository, paths: readonly string[]): string[] {
  const known = new Map([[".", false]]);
  function isNested(folder: string): boolean {
    const nested = known.get(folder) ?? (isNested(posix.dirname(folder)) || gitDirOf(join(root, folder)) !== undefined);
    known.set(folder, nested);
    return nested;
  }
  return paths.filter((path) => isNested(posix.dirname(path)));
}
