/** The git commands that Hive runs. Every path in and out is literal and relative to the vault. */
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { errorCode } from "../../../common/errors.ts";
import type { Repository } from "./repository.ts";
import { type GitRun, runGit } from "./run.ts";
import { removeStoppedLock } from "./stopped-lock.ts";

/** Well within the shortest command line, Windows' 32,767 characters. */
const MAX_ARGUMENT_CHARS = 8000;
const CLEAN_UP_MS = 2000;

/** A path that differs from HEAD or is ignored. A folder ends in a slash. */
export interface Difference {
  path: string;
  /** The two letters of `git status --porcelain`: the index against HEAD, then the file against the index. */
  code: string;
}

export interface CommitOptions {
  message: string;
  skipHooks: boolean;
  /** From `missingIdentity`. */
  identity: readonly string[];
}

// A variable would do the same, but hooks would inherit it.
const literal = (path: string) => `:(literal)${path}`;
const nulTerminated = (items: readonly string[]) => items.map((item) => `${item}\0`).join("");

/** The paths as arguments, or the whole vault where there are none or too many. */
function scopeOf(paths: readonly string[] = []): string[] {
  const named = paths.map(literal);
  return named.length > 0 && named.join(" ").length < MAX_ARGUMENT_CHARS ? named : ["."];
}

/** One piece of work on a repository, under one deadline. */
export class WorkingTree {
  /** Whether HEAD was on no branch when `differences` last ran. */
  detached = false;

  constructor(
    private readonly repository: Repository,
    private readonly signal: AbortSignal,
  ) {}

  /** Covers at least these paths, or the whole vault when none are given. */
  async differences(paths?: readonly string[]): Promise<Difference[]> {
    const options = ["--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching"];
    const listing = await this.git(["status", ...options, "--branch", "--no-ahead-behind", "--", ...scopeOf(paths)]);
    const [branch, ...entries] = listing.split("\0");
    this.detached = branch === "## HEAD (no branch)";
    return entries
      .filter(Boolean)
      .map((entry) => ({ code: entry.slice(0, 2), path: entry.slice(3 + this.repository.prefix.length) }));
  }

  /** The files that git was told not to look at, among at least these paths. It lists no change to one. */
  async unwatched(paths: readonly string[]): Promise<Map<string, "skip-worktree" | "assume-unchanged">> {
    const entries = (await this.git(["ls-files", "-v", "-z", "--", ...scopeOf(paths)])).split("\0");
    const marked = entries.filter((entry) => /^[Sa-z]/.test(entry));
    return new Map(
      marked.map((entry) => [
        entry.slice(2).normalize("NFC"),
        /^s/i.test(entry) ? "skip-worktree" : "assume-unchanged",
      ]),
    );
  }

  /** Whether all these files equal HEAD's once git has converted their line endings, which `differences` does not do. */
  async equalHead(paths: readonly string[]): Promise<boolean> {
    const listing = await this.git([
      "diff",
      "--numstat",
      "-z",
      "--no-renames",
      "--relative",
      "HEAD",
      "--",
      ...scopeOf(paths),
    ]);
    const differing = new Set(listing.split("\0").map((entry) => entry.replace(/^\S+\t\S+\t/, "")));
    return !paths.some((path) => differing.has(path));
  }

  async stage(paths: readonly string[]): Promise<void> {
    await this.git(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], {
      input: nulTerminated(paths),
    });
  }

  /** Commits these files as they are on disk, and nothing else that is staged. */
  async commit(files: readonly Difference[], { message, skipHooks, identity }: CommitOptions): Promise<void> {
    const untracked = files.filter(({ code }) => code === "??").map(({ path }) => path);
    // Files, not pipes: git outlives a killed daemon, and half a path could name a whole folder.
    const folder = await mkdtemp(join(tmpdir(), "hive-commit-"));
    try {
      await writeFile(join(folder, "message"), message);
      await writeFile(join(folder, "paths"), nulTerminated(files.map(({ path }) => literal(path))));
      if (untracked.length > 0) await this.stage(untracked);
      const options = ["--only", "--quiet", "--no-gpg-sign", "--cleanup=whitespace", "--untracked-files=no"];
      const sources = ["--file", join(folder, "message"), `--pathspec-from-file=${join(folder, "paths")}`];
      await this.git(["commit", ...options, ...(skipHooks ? ["--no-verify"] : []), ...sources, "--pathspec-file-nul"], {
        config: [...identity, "i18n.commitEncoding=UTF-8"],
      });
    } catch (error) {
      await this.unstage(untracked);
      throw error;
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }

  /** Settings that stand in for the parts of an identity that the user has not configured. */
  async missingIdentity(): Promise<string[]> {
    const configured = await this.git(["config", "--get-regexp", "^user\\.(name|email)$"], { allow: [1] });
    return [
      ...(/^user\.name \S/m.test(configured) ? [] : ["user.name=Hive"]),
      ...(/^user\.email \S/m.test(configured) || process.env.EMAIL ? [] : ["user.email=hive@localhost"]),
    ];
  }

  async head(): Promise<string> {
    return (await this.git(["rev-parse", "HEAD"])).trim();
  }

  /** Milliseconds since the epoch; 0 on a branch with no commit. */
  async headTime(): Promise<number> {
    return Number(await this.log(["-1", "--format=%ct"])) * 1000;
  }

  async changedSince(time: number): Promise<string[]> {
    // Git takes a small number for something other than a time.
    const since = time > 1e12 ? [`--since=@${Math.floor(time / 1000)} +0000`] : [];
    const listing = await this.log([...since, "--format=", "--name-only", "--no-renames", "--relative", "-z"], ["."]);
    return [...new Set(listing.split("\0"))].filter(Boolean).sort();
  }

  /** After a failed commit, keeps our new files out of the user's next one. */
  private async unstage(paths: readonly string[]): Promise<void> {
    if (paths.length === 0) return;
    // Not a removal: the commit may exist, with only its post-commit hook overdue.
    await this.git(["reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul"], {
      input: nulTerminated(paths.map(literal)),
      signal: AbortSignal.timeout(CLEAN_UP_MS),
    }).catch(() => {});
  }

  private log(options: readonly string[], paths: readonly string[] = []): Promise<string> {
    return this.git(["log", "--ignore-missing", ...options, "HEAD", "--", ...paths], {
      config: ["log.showSignature=false", "log.follow=false", "log.showRoot=true"],
    });
  }

  private async git(args: readonly string[], run: Partial<GitRun> = {}): Promise<string> {
    const { root, gitDir } = this.repository;
    const signal = run.signal ?? this.signal;
    const startedAt = signal.aborted ? undefined : Date.now();
    try {
      return await runGit(args, { cwd: root, ...run, signal });
    } catch (error) {
      if (startedAt && errorCode(error) === "DEADLINE") removeStoppedLock(gitDir, args[0] ?? "", startedAt);
      throw error;
    }
  }
}
