/** Reads what git remembers of the vault. It commits nothing. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Logger } from "pino";
import { errorMessage } from "../../../common/errors.ts";
import type { Settings } from "../../../common/settings/load.ts";
import { DAY_MS } from "../../../common/time.ts";
import { type Access, isReserved } from "../access.ts";
import type { Backlog } from "../write/journal.ts";
import { GitLog, type LogEntry } from "./log.ts";
import { activityStamp, type Repository } from "./repository.ts";
import { WorkingTree } from "./working-tree.ts";

const MAX_EXAMINED = 2000;

export interface RecentCommit {
  /** Abbreviated. */
  hash: string;
  /** YYYY-MM-DD. */
  date: string;
  subject: string;
}

/** A subject is free text, so it is withheld when the commit touches a hidden path or one of its words is one. */
function safeSubject({ subject, touches }: LogEntry, access: Access): string {
  if (!access.hidesAny) return subject;
  const words = subject.split(/[\s"'`(),:;]+/).map((word) => word.replace(/\.$/, ""));
  const names = [...touches.map(({ path }) => path), ...words];
  return names.some((name) => !isReserved(name) && !access.canSee(name)) ? "(subject withheld)" : subject;
}

/** Git's own complaint may name any file of the commit, so a caller with hidden paths learns only what failed. */
export function safeComplaint(message: string, access: Access | undefined): string {
  return access?.hidesAny ? message.replace(/^(git \S+ failed):.*/s, "$1; the daemon's log says why") : message;
}

async function recentCommits(log: GitLog, folder: string, count: number, access: Access): Promise<RecentCommit[]> {
  const inFolder = (path: string) => folder === "" || path.startsWith(`${folder}/`);
  const found: LogEntry[] = [];
  for (let skip = 0, batch = count; found.length < count && skip < MAX_EXAMINED; skip += batch, batch *= 4) {
    const commits = await log.touching(folder, { count: batch, skip, whole: access.hidesAny });
    found.push(...commits.filter(({ touches }) => touches.some(({ path }) => inFolder(path) && access.canSee(path))));
    if (commits.length < batch) break;
  }
  return found.slice(0, count).map((commit) => ({
    hash: commit.hash.slice(0, 8),
    date: commit.time.slice(0, 10),
    subject: safeSubject(commit, access),
  }));
}

const MAX_CACHED = 200;

interface PastParts {
  settings: Settings;
  backlog: Backlog;
  log: Pick<Logger, "warn">;
  repository(): Repository | undefined;
  /** For one piece of reading. */
  deadline(): AbortSignal;
}

export class GitQueries {
  private activity = { stamp: "", answers: new Map<string, Promise<RecentCommit[]>>() };

  constructor(private readonly parts: PastParts) {}

  /** The vault paths in git's log for the last days, deleted ones too. */
  async changedSince(days: number): Promise<string[]> {
    const repository = this.parts.repository();
    if (!repository) return [];
    try {
      return await new WorkingTree(repository, this.parts.deadline()).changedSince(Date.now() - days * DAY_MS);
    } catch (error) {
      this.unreadable(error);
      return [];
    }
  }

  /** The latest commits that touch visible paths under a vault folder. Never rejects. */
  recent(folder: string, count: number, access: Access): Promise<RecentCommit[]> {
    const repository = this.parts.repository();
    if (!repository) return Promise.resolve([]);
    const stamp = `${repository.gitDir} ${activityStamp(repository)}`;
    if (stamp !== this.activity.stamp || this.activity.answers.size >= MAX_CACHED) {
      this.activity = { stamp, answers: new Map() };
    }
    const { answers } = this.activity;
    const key = JSON.stringify([folder, count, access.layers]);
    const answer =
      answers.get(key) ??
      recentCommits(new GitLog(repository, this.parts.deadline()), folder, count, access).catch((error) => {
        answers.delete(key);
        this.unreadable(error);
        return [];
      });
    answers.set(key, answer);
    return answer;
  }

  /** True for an absent file that git once had, or whose deletion is still owed. */
  async wasDeleted(path: string): Promise<boolean> {
    if (existsSync(join(this.parts.settings.vaultPath, path))) return false;
    if (this.parts.backlog.owed().some((owed) => owed.path === path)) return true;
    const commits = await this.log()
      ?.touching(path, { count: 1 })
      .catch((error) => this.unreadable(error));
    return Boolean(commits?.length);
  }

  /** Undefined when the vault has no repository. */
  log(signal = this.parts.deadline()): GitLog | undefined {
    const repository = this.parts.repository();
    return repository && new GitLog(repository, signal);
  }

  private unreadable(error: unknown): void {
    this.parts.log.warn({ reason: errorMessage(error) }, "cannot read git's log");
  }
}
