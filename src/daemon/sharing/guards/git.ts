/** Tells a git checkout or reset, which swaps notes for other versions, from a commit or pull. Reads files only. */
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { errorMessage, isAbsent } from "../../../common/errors.ts";
import type { Tree } from "../../notebook/git/tree.ts";
import { GitLog } from "../../vault/git/log.ts";
import { findRepository, operationInProgress, type Repository } from "../../vault/git/repository.ts";
import { runGit } from "../../vault/git/run.ts";
import type { LocalChange } from "../database.ts";
import type { FolderScan } from "../local-folder.ts";
import type { FolderParts } from "../parts.ts";
import { idOf } from "../plain-text.ts";
import { RemoteHistory } from "../remote-history.ts";

const BRANCH = "refs/heads/";
/** A line of the reflog: old and new commit, who, when, zone, and after a tab what happened. */
const ENTRY = /^[^\t]* (\d+) [+-]\d{4}(?:\t(.*))?$/;
const COMMIT = /^commit(?: \((?:amend|initial)\))?:/;
const PULL = /^(?:pull|merge|rebase|commit \(merge\))/;

/** HEAD went from one commit to another. */
export interface HeadMove {
  from: string;
  to: string;
}

/** How git stood at one moment. */
export interface GitState {
  mark: string;
  /** Differs once a merge or rebase has begun or ended, also without a reflog. */
  operation: string;
}

function read(repository: Repository | undefined, file: string): string {
  try {
    return repository ? readFileSync(join(repository.gitDir, file), "utf8").trimEnd() : "";
  } catch (error) {
    if (isAbsent(error)) return "";
    throw error;
  }
}

/** The branch that is checked out or being rebased; "detached" without one; "" without git. */
function branchOf(repository: Repository | undefined): string {
  const head =
    read(repository, "rebase-merge/head-name") ||
    read(repository, "rebase-apply/head-name") ||
    read(repository, "HEAD").replace(/^ref: /, "");
  return head === "" || head.startsWith(BRANCH) ? head : "detached";
}

/** The reflog's entries after a mark. Git prunes the reflog from time to time, which moves them. */
function entriesAfter(repository: Repository | undefined, mark: string): string[] {
  const [, length, last = ""] = mark.split("\n");
  const log = read(repository, "logs/HEAD");
  const lines = (text: string) => text.split("\n").filter(Boolean);
  if (log.slice(0, Number(length)).endsWith(last)) return lines(log.slice(Number(length)));
  const entries = lines(log);
  const at = entries.indexOf(last);
  const time = (entry: string) => Number(ENTRY.exec(entry)?.[1]);
  return at >= 0 ? entries.slice(at + 1) : entries.filter((entry) => time(entry) > time(last));
}

function actionOf(entry: string): string {
  return ENTRY.exec(entry)?.[2] ?? "";
}

function switchOrResetIn(entry: string): string | undefined {
  const action = actionOf(entry);
  // `git stash` and `git merge --abort` log a reset too, and like it they take notes back to an earlier text.
  if (action.startsWith("reset: ")) return "git reset the vault";
  const [, from, to] = /^checkout: moving from (\S+) to (\S+)/.exec(action) ?? [];
  return from === to || to === "HEAD" ? undefined : `git switched the vault from ${from} to ${to}`;
}

export class GitWatch {
  constructor(private readonly vaultPath: string) {}

  /** Why the files cannot be trusted just now. The index's lock is no reason: Hive's own commits take it. */
  operationInProgress(): string | undefined {
    const repository = this.repository();
    if (!repository) return undefined;
    // `git pull --autostash` takes uncommitted edits away before any other sign of a merge.
    const hasStashed = existsSync(join(repository.gitDir, "MERGE_AUTOSTASH"));
    return (
      operationInProgress(repository, false) ?? (hasStashed ? "a merge is in progress; finish or abort it" : undefined)
    );
  }

  gitState(): GitState {
    const repository = this.repository();
    const began = repository && statSync(join(repository.gitDir, "ORIG_HEAD"), { throwIfNoEntry: false });
    return { mark: this.mark(), operation: [began?.ino, began?.ctimeMs, this.operationInProgress()].join() };
  }

  /** True if git may have rewritten files since, so that what was read meanwhile may be half done. */
  changedSince({ mark, operation }: GitState): boolean {
    if (this.gitState().operation !== operation) return true;
    return entriesAfter(this.repository(), mark).some((entry) => !COMMIT.test(actionOf(entry)));
  }

  /** The steps of a rebase are one move, so that the user's own commits are no part of what it brought. */
  pullsSince(mark: string): HeadMove[] {
    const moves: HeadMove[] = [];
    let current: HeadMove | undefined;
    for (const entry of entriesAfter(this.repository(), mark)) {
      const [from = "", to = ""] = entry.split(" ");
      if (!PULL.test(actionOf(entry))) current = undefined;
      else if (current) current.to = to;
      else {
        current = { from, to };
        moves.push(current);
      }
    }
    return moves;
  }

  /** Where HEAD's history stands, as text that can be stored. */
  mark(): string {
    const repository = this.repository();
    const log = read(repository, "logs/HEAD");
    return [branchOf(repository), log.length, log.slice(log.lastIndexOf("\n") + 1)].join("\n");
  }

  /** A branch switch or a reset since the mark. Commits, pulls, merges and rebases are none. */
  switchOrResetSince(mark: string): string | undefined {
    const [branch = ""] = mark.split("\n");
    const repository = this.repository();
    if (branch === "" || !repository) return undefined;
    const entries = entriesAfter(repository, mark);
    const logged = entries.map(switchOrResetIn).findLast(Boolean);
    if (logged) return logged;
    // The reflog may be turned off, and `git rebase main other` switches without logging a checkout.
    const now = branchOf(repository);
    if (now === branch || entries.some((entry) => entry.includes("\tBranch: renamed "))) return undefined;
    return `git switched the vault from ${branch.replace(BRANCH, "")} to ${now.replace(BRANCH, "")}`;
  }

  /** Looked up each time, as `git init` may come later. A vault that is missing has none. */
  private repository(): Repository | undefined {
    try {
      return findRepository(this.vaultPath);
    } catch (error) {
      if (isAbsent(error)) return undefined;
      throw error;
    }
  }
}

/** The changes that these pulls made, and that hold only a text which the notebook had before it dropped the note. */
export async function outdatedByPull(
  parts: FolderParts,
  { pulls, scan, tree }: { pulls: HeadMove[]; scan: FolderScan; tree: Tree },
  signal: AbortSignal,
): Promise<LocalChange[]> {
  const { database, notebook, settings, log, folder } = parts;
  const unknown = scan.changes.filter(({ path }) => tree.get(path) === undefined && scan.files.has(path));
  const repository = pulls.length > 0 && unknown.length > 0 && findRepository(settings.vaultPath);
  if (!repository) return [];
  const remoteHistory = await RemoteHistory.read(notebook.remote, Infinity, signal);
  // A rename is a real change even where the name is an old one: dropping it would delete the note under both names.
  const leaving = scan.changes.filter(({ path, text }) => text === null && tree.get(path) !== undefined);
  const moved = new Set(leaving.map(({ path }) => database.bases.get(path)?.local));
  const old = unknown.filter(({ path, text }) => {
    const id = idOf(text ?? "");
    return !moved.has(id) && (database.hadBase(path, id) || remoteHistory.everHad(path, id));
  });
  if (old.length === 0) return [];

  try {
    const pulled = new Set<string>();
    for (const { from, to } of pulls) {
      const options = ["--name-only", "--no-renames", "--diff-filter=AM", "--relative", "-z"];
      const listing = await runGit(["diff", ...options, from, to, "--"], { cwd: repository.root, signal });
      for (const path of listing.split("\0")) pulled.add(path.normalize("NFC"));
    }
    const outdated: LocalChange[] = [];
    for (const change of old.filter(({ path }) => pulled.has(path))) {
      const onDisk = scan.found.get(change.path)?.path ?? change.path;
      const commits = await new GitLog(repository, signal).touching(onDisk, { count: 2 });
      // Whoever adds a note on top of its deletion wants it back.
      if (!commits.some(({ touches }) => touches.some(({ status }) => status === "D"))) outdated.push(change);
    }
    return outdated;
  } catch (error) {
    signal.throwIfAborted();
    log.warn({ folder, error: errorMessage(error) }, "cannot tell what git pulled, so its notes count as new");
    return [];
  }
}
