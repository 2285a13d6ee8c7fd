/** What git has done to a shared folder's files. It asks the git program, so the format of the refs does not matter. */
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { isAbsent } from "../../../common/errors.ts";
import {
  activityStamp,
  findRepository,
  isLocked,
  operationInProgress,
  type Repository,
} from "../../vault/git/repository.ts";
import { runGit } from "../../vault/git/run.ts";
import { Pause } from "./pause.ts";

/** An older lock on git's index was left by a crash. */
const LONGEST_CHECKOUT_MS = 60_000;
const LOCK_WAIT_MS = 5000;
const LOCK_POLL_MS = 25;

/** Where git stood when Hive last looked at the folder. */
export interface GitPosition {
  stamp: string;
  /** Empty on a detached HEAD. */
  branch: string;
  head: string | null;
  /** ORIG_HEAD, which shows where a reset came from even if Hive never saw HEAD there. */
  origin: string | null;
}

/** What git did between two positions. Paths are the vault's, in NFC. */
export interface GitEffects {
  /** The earlier commit is gone, so this is another copy of the repository. */
  replaced: boolean;
  switched: boolean;
  /** The files that are exactly as git wrote or staged them. */
  clean: ReadonlySet<string>;
  /** What the commits touch that HEAD has gained, and those that it has lost. */
  gained: ReadonlySet<string>;
  lost: ReadonlySet<string>;
}

const pathsIn = (listing: string) => listing.normalize("NFC").split("\0").filter(Boolean);

export class GitWatch {
  constructor(private readonly vaultPath: string) {}

  /** Differs once git has run. Empty without a repository. */
  stamp(): string {
    const repository = this.repository();
    return repository ? activityStamp(repository) : "";
  }

  /** The files cannot be trusted during a merge or the like. The index's lock is no reason: Hive's own commits take it. */
  requireNoOperation(): void {
    const repository = this.repository();
    if (!repository) return;
    // `git pull --autostash` takes uncommitted edits away before any other sign of a merge.
    const hasStashed = existsSync(join(repository.gitDir, "MERGE_AUTOSTASH"));
    const operation = hasStashed
      ? "a merge is in progress; finish or abort it"
      : operationInProgress(repository, false);
    if (operation) throw new Pause(`Sharing waits for git: ${operation}.`);
  }

  /** A checkout writes files under the index's lock before it moves HEAD. True if there was a wait. */
  async outwaitCheckout(signal: AbortSignal): Promise<boolean> {
    const repository = this.repository();
    const lock = repository && statSync(join(repository.gitDir, "index.lock"), { throwIfNoEntry: false });
    if (!repository || !lock || Date.now() - lock.mtimeMs > LONGEST_CHECKOUT_MS) return false;
    for (let waited = 0; isLocked(repository); waited += LOCK_POLL_MS) {
      if (waited > LOCK_WAIT_MS) throw new Pause("Sharing waits for git: its index is locked.");
      await setTimeout(LOCK_POLL_MS, undefined, { signal });
    }
    await setTimeout(LOCK_POLL_MS, undefined, { signal });
    return true;
  }

  async position(stamp: string, signal: AbortSignal): Promise<GitPosition> {
    const [[head = null, origin = null], branch] = await Promise.all([
      this.commits(["HEAD", "ORIG_HEAD"], signal),
      runGit(["symbolic-ref", "-q", "HEAD"], { cwd: this.vaultPath, signal, allow: [1] }),
    ]);
    return { stamp, branch: branch.trim(), head, origin };
  }

  async effects(before: GitPosition, now: GitPosition, folder: string, signal: AbortSignal): Promise<GitEffects> {
    const git = (...args: string[]) =>
      runGit([...args, "--", `:(literal)${folder}`], {
        cwd: this.vaultPath,
        signal,
        config: ["log.showSignature=false"],
      });
    const [tracked, dirty] = await Promise.all([
      git("ls-files", "-z"),
      git("diff-files", "--name-only", "--relative", "-z"),
    ]);
    const clean = new Set(pathsIn(tracked));
    for (const path of pathsIn(dirty)) clean.delete(path);
    const [gained, lost] = [new Set<string>(), new Set<string>()];
    const effects = { replaced: false, switched: before.branch !== now.branch, clean, gained, lost };
    if (before.head === null || (before.head === now.head && before.origin === now.origin)) return effects;
    const [earlier] = await this.commits([before.head], signal);
    if (!earlier || !now.head) return { ...effects, replaced: true };

    for (const tip of new Set([earlier, (now.origin !== before.origin && now.origin) || earlier])) {
      const options = ["--left-right", "--name-only", "--no-renames", "--relative", "-z"];
      const log = await git("log", ...options, "--format=%x01%m%at %ae %s", `${tip}...${now.head}`);
      const commits = log
        .split("\x01")
        .slice(1)
        .map((entry) => pathsIn(entry.replace("\0\n", "\0")));
      // A rebase keeps a commit's time, author and subject, so a commit that is found on both sides was not lost.
      const kept = new Set(commits.flatMap(([title = ""]) => (title.startsWith(">") ? title.slice(1) : [])));
      for (const [title = "", ...paths] of commits) {
        const side = title.startsWith(">") ? gained : kept.has(title.slice(1)) ? undefined : lost;
        for (const path of paths) side?.add(path);
      }
    }
    return effects;
  }

  /** Null for a name that stands for no commit. */
  private async commits(names: string[], signal: AbortSignal): Promise<(string | null)[]> {
    const input = `${names.join("\n")}\n`;
    const found = await runGit(["cat-file", "--batch-check=%(objectname)"], { cwd: this.vaultPath, signal, input });
    return found.split("\n").map((line) => (/^[0-9a-f]+$/.test(line) ? line : null));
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
