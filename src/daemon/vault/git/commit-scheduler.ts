/** The vault's git history: decides when to commit, and says what became of a write. */

import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { backoffMs } from "../../../common/backoff.ts";
import { errorCode, errorMessage, HiveError } from "../../../common/errors.ts";
import type { PartsStatus } from "../../../common/protocol/daemon.ts";
import type { Settings } from "../../../common/settings/load.ts";
import { Queue } from "../../async/queue.ts";
import type { Access } from "../access.ts";
import type { Changes } from "../changes.ts";
import type { Backlog } from "../write/journal.ts";
import type { Guard } from "../write/writer.ts";
import { type CommitOutcome, Committer, externalCommitInterval, type Order, owedPaths } from "./committer.ts";
import { GitQueries, safeComplaint } from "./queries.ts";
import { activityStamp, findRepository, headStamp, isLocked, type Repository } from "./repository.ts";
import { isSparse, refuseLeftOutFile } from "./sparse-checkout.ts";

const MAX_TICK_S = 300;
const MAX_BACKOFF_MS = 60_000;
const LOCK_PATIENCE_MS = 1000;
const DRAIN_MS = 5000;
/** Steady typing saves every few seconds. Its commit waits for a longer pause, but not for ever. */
const TYPING_PAUSE_MS = 5000;
const LONGEST_TYPING_MS = 300_000;
const NO_REPOSITORY = "the vault is not a git repository";
const DETACHED =
  "git is on no branch (a detached HEAD), so a checkout or `git submodule update` can drop Hive's commits; run `git switch` with a branch. vault_history keeps the texts meanwhile";
const DEFERRED = " (deferred to obsidian-git)";

interface SchedulerParts {
  settings: Settings;
  backlog: Backlog;
  changes: Changes;
  log: Pick<Logger, "warn" | "info">;
}

export type HistoryStatus = PartsStatus["git"] & {
  oldest_age_s: number | null;
  last_commit_age_s: number | null;
  /** Null without background commits. */
  tick_s: number | null;
  external_committer: { interval_minutes: number; deferring: boolean } | null;
};

export class CommitScheduler {
  readonly queries: GitQueries;
  private readonly committer: Committer;
  private readonly stopListening: () => void;
  private readonly stopping = new AbortController();
  private readonly ticks: boolean;
  private closing: Promise<void> | undefined;
  private timer: NodeJS.Timeout | undefined;
  private readonly queue = new Queue();
  /** How many passes are running or queued. */
  private passes = 0;
  /** The pass that has not started yet, and which `commitNow` callers can still join. */
  private shared: { named: Set<string>; outcome: Promise<CommitOutcome | undefined> } | undefined;
  private problem: string | null = null;
  /** Git's state when a pass found HEAD on no branch. */
  private detachedAt: string | undefined;
  private failures = 0;
  private deferredUntil = 0;
  private lastCommitAt: number | undefined;
  /** What the last pass saw. While that holds, waiting paths need no git process. */
  private examined = "";
  /** The notes whose latest change is a save by the editor. */
  private readonly typing = new Map<string, { since: number; savedAt: number }>();

  constructor(private readonly parts: SchedulerParts) {
    this.queries = new GitQueries({ ...parts, repository: () => this.repository(), deadline: () => this.deadline() });
    this.committer = new Committer(parts.settings, parts.backlog);
    this.ticks = parts.settings.commitTickS <= MAX_TICK_S;
    this.stopListening = parts.changes.listen(({ path, origin, by }) => {
      if (origin !== "writer") return;
      const now = Date.now();
      if (by?.via === "editor") this.typing.set(path, { since: this.typing.get(path)?.since ?? now, savedAt: now });
      else this.typing.delete(path);
      this.schedule();
    });
    this.schedule();
  }

  /** Commits what is owed, held paths only if named. Never rejects. Resolves to the reply's suffix: "" when committed. */
  commitNow(paths: readonly string[], signal: AbortSignal, access?: Access): Promise<string> {
    const named = this.shared?.named ?? new Set<string>();
    for (const path of paths) named.add(path);
    this.shared ??= {
      named,
      outcome: this.enqueue(async () => {
        await this.outwaitLock();
        this.shared = undefined;
        return this.pass({ wants: (path, held) => !held || named.has(path) });
      }),
    };
    const suffix = this.shared.outcome.then(
      (outcome) => suffixOf(outcome, paths),
      (error: unknown) =>
        errorCode(error) === "DEADLINE" ? partial(errorMessage(error)) : this.waiting(errorMessage(error), access),
    );
    return new Promise((resolve) => {
      const giveUp = () => resolve(partial("the commit goes on in the background"));
      if (signal.aborted) return giveUp();
      signal.addEventListener("abort", giveUp, { once: true });
      suffix.then(resolve).finally(() => signal.removeEventListener("abort", giveUp));
    });
  }

  /** Makes a commit of its own for this order, unless the signal is aborted while it is queued. */
  async commit(order: Order, signal: AbortSignal): Promise<CommitOutcome> {
    const outcome = await this.enqueue(async () => {
      await this.outwaitLock();
      signal.throwIfAborted();
      return this.pass(order);
    });
    if (!outcome) throw new HiveError("GIT_FAILED", `${NO_REPOSITORY}; run \`git init\` in it to keep a history`);
    return outcome;
  }

  /** Keeps the writer from making a file that would be committed over another. */
  readonly guard: Guard = async (path, _origin, { before }) => {
    const repository = before ? undefined : this.repository();
    if (repository && isSparse(repository)) await refuseLeftOutFile(repository, path, this.deadline());
  };

  /** The suffix for a write that answers before any commit. */
  pendingSuffix(held: boolean, access?: Access): string {
    if (!this.repository()) return ` (uncommitted: ${NO_REPOSITORY})`;
    if (held) return " (uncommitted: held until vault_commit)";
    if (this.problem) return this.waiting(this.problem, access);
    if (this.deferredUntil > Date.now()) return DEFERRED;
    return this.ticks ? " (queued for commit)" : " (uncommitted: call vault_commit)";
  }

  status(): HistoryStatus {
    const { backlog, settings } = this.parts;
    const found = this.repository();
    const repository = found !== undefined;
    const owed = repository || this.problem ? backlog.owed() : [];
    const paths = [...owedPaths(owed).values()];
    const held = paths.filter(Boolean).length;
    const age = (time: number | undefined) => (time === undefined ? null : Math.round((Date.now() - time) / 1000));
    const interval = externalCommitInterval(settings.vaultPath);
    return {
      repository,
      queued: paths.length - held,
      held,
      problem: this.problem ?? (found && this.detachedAt === headStamp(found) ? DETACHED : null),
      oldest_age_s: age(owed[0]?.since),
      last_commit_age_s: age(this.lastCommitAt),
      tick_s: this.ticks ? settings.commitTickS : null,
      external_committer: interval ? { interval_minutes: interval, deferring: this.deferredUntil > Date.now() } : null,
    };
  }

  /** True while there is queued work that can still make progress. */
  busy(): boolean {
    if (this.problem) return false;
    return this.passes > 0 || (this.ticks && this.deferredUntil <= Date.now() && this.status().queued > 0);
  }

  /** Commits what is queued. What does not fit in a few seconds stays owed for the next start. */
  close(): Promise<void> {
    this.closing ??= this.drain();
    return this.closing;
  }

  private async drain(): Promise<void> {
    this.stopListening();
    clearTimeout(this.timer);
    const limit = setTimeout(() => this.stopping.abort(), DRAIN_MS);
    if (this.parts.backlog.owed().length > 0) await this.commitNow([], new AbortController().signal);
    await this.queue.drained();
    clearTimeout(limit);
    this.stopping.abort();
  }

  private schedule(): void {
    if (this.timer || this.closing) return;
    const tickMs = this.ticks ? this.parts.settings.commitTickS * 1000 : 1000;
    const delay = Math.max(tickMs, backoffMs(tickMs, 2, MAX_BACKOFF_MS, this.failures));
    this.timer = setTimeout(() => {
      this.timer = undefined;
      this.tick().catch(() => this.schedule());
    }, delay).unref();
  }

  /** Recurs while anything is owed, which is how a commit by somebody else is noticed. */
  private async tick(): Promise<void> {
    const owed = this.parts.backlog.owed();
    if (owed.length === 0) return this.recover();
    const repository = this.repository();
    const now = Date.now();
    for (const [path, { since, savedAt }] of this.typing) {
      if (now - savedAt >= TYPING_PAUSE_MS || now - since >= LONGEST_TYPING_MS) this.typing.delete(path);
    }
    const wants = (path: string, held: boolean) => this.ticks && !held && !this.typing.has(path);
    const due = this.deferredUntil <= now && [...owedPaths(owed)].some(([path, held]) => wants(path, held));
    const seen = `${owed.at(-1)?.id} ${owed.at(-1)?.since} ${repository && activityStamp(repository)}`;
    if (this.passes === 0 && (due || this.problem || seen !== this.examined)) {
      await this.enqueue(() => this.pass({ wants }));
      this.examined = seen;
    }
    this.schedule();
  }

  private enqueue<T>(work: () => Promise<T>): Promise<T> {
    this.passes++;
    return this.queue.run(() => work().finally(() => this.passes--));
  }

  /** Resolves to nothing when the vault has no repository. */
  private async pass(order: Order): Promise<CommitOutcome | undefined> {
    const { backlog, settings, log } = this.parts;
    try {
      this.stopping.signal.throwIfAborted();
      const repository = findRepository(settings.vaultPath);
      if (!repository) backlog.settle(backlog.owed().map(({ id }) => id));
      const outcome = repository && (await this.committer.run(repository, order, this.deadline()));
      if (outcome?.committed.length) this.lastCommitAt = Date.now();
      if (repository && outcome?.detached) this.detachedAt = headStamp(repository);
      this.deferredUntil = outcome?.deferredUntil ?? 0;
      this.recover();
      return outcome;
    } catch (error) {
      const problem = errorMessage(error);
      if (problem !== this.problem) log.warn({ reason: problem }, "cannot commit");
      this.problem = problem;
      // Detecting a merge or rebase in progress takes no process, so that needs no backoff.
      if (errorCode(error) !== "BUSY") this.failures++;
      this.schedule();
      throw error;
    }
  }

  private recover(): void {
    if (this.problem) this.parts.log.info("nothing holds up commits any more");
    this.problem = null;
    if (this.failures === 0) return;
    this.failures = 0;
    clearTimeout(this.timer);
    this.timer = undefined;
    this.schedule();
  }

  /** Editors and prompts take index.lock for an instant, which is no reason to fail a caller who waits. */
  private async outwaitLock(): Promise<void> {
    const repository = this.repository();
    const until = Date.now() + LOCK_PATIENCE_MS;
    while (repository && !this.problem && isLocked(repository) && Date.now() < until) await sleep(25);
  }

  private waiting(reason: string, access: Access | undefined): string {
    return ` (${this.ticks ? "queued" : "uncommitted"}: saved, but ${safeComplaint(reason, access)})`;
  }

  private deadline(): AbortSignal {
    // AbortSignal.any holds its sources weakly, so a timer of our own keeps this one alive.
    const overdue = new AbortController();
    setTimeout(() => overdue.abort(), this.parts.settings.commitDeadlineS * 1000).unref();
    return AbortSignal.any([overdue.signal, this.stopping.signal]);
  }

  private repository(): Repository | undefined {
    try {
      return findRepository(this.parts.settings.vaultPath);
    } catch {
      return undefined;
    }
  }
}

function partial(reason: string): string {
  return ` (partial state — disk write succeeded; ${reason})`;
}

function suffixOf(outcome: CommitOutcome | undefined, paths: readonly string[]): string {
  if (!outcome) return ` (uncommitted: ${NO_REPOSITORY})`;
  const path = paths.find((candidate) => outcome.leftOut.has(candidate));
  if (path !== undefined) return ` (uncommitted: ${path} is ${outcome.leftOut.get(path)})`;
  return outcome.deferredUntil ? DEFERRED : "";
}
