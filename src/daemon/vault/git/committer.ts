/** One pass over the backlog: settles what needs no commit, and commits what was asked for. */

import { posix } from "node:path";
import * as z from "zod";
import { errorCode, HiveError } from "../../../common/errors.ts";
import type { Settings } from "../../../common/settings/load.ts";
import { readObsidianSettings } from "../obsidian-settings.ts";
import type { Backlog, OwedCommit } from "../write/journal.ts";
import { commitMessage, type Signature } from "./message.ts";
import { isFolder, nestedPaths, operationInProgress, type Repository } from "./repository.ts";
import { type CommitOptions, type Difference, WorkingTree } from "./working-tree.ts";

const minutes = z.number().positive().optional().catch(undefined);
const PluginSettings = z.object({ autoSaveInterval: minutes, commitInterval: minutes });

/** The minutes between obsidian-git's commits, when it is installed and its timer is on. */
export function externalCommitInterval(vaultPath: string): number | undefined {
  const settings = PluginSettings.parse(readObsidianSettings(vaultPath, "plugins/obsidian-git/data.json"));
  return settings.autoSaveInterval ?? settings.commitInterval;
}

/** The plugin counts as at work until it has missed two of its intervals. */
function deferralEnd(headTime: number, intervalMinutes: number): number {
  return headTime + 2 * intervalMinutes * 60_000;
}

const IDENTITY_TTL_MS = 60_000;
const CONFLICT = /U|AA|DD/;

export interface Order {
  /** Picks among the paths that Hive changed. */
  wants(path: string, held: boolean): boolean;
  /** Picks among everybody else's changes. */
  alsoWants?: (path: string) => boolean;
  /** Marks a commit that was asked for by name. It is never left to an external committer. */
  signature?: Signature;
}

export interface CommitOutcome {
  committed: string[];
  /** Only for an order with a signature. */
  sha?: string;
  /** Wanted paths that this repository will not take, each with the reason. */
  leftOut: Map<string, string>;
  /** Nothing was committed, because obsidian-git has until this time to do it. */
  deferredUntil?: number;
  /** HEAD is on no branch, so a checkout can leave the commit behind. Absent if git was not asked. */
  detached?: boolean;
}

/** Each owed path, and whether it is held. The latest write decides, because a commit takes the whole file. */
export function owedPaths(owed: readonly OwedCommit[]): Map<string, boolean> {
  return new Map(owed.map(({ path, held }) => [path, held]));
}

// Git on macOS reports composed names, whatever is on disk.
const composed = (path: string) => path.normalize("NFC");

/** The path and each folder above it, as git spells folders. "" is the vault. */
function withFolders(path: string): string[] {
  return [path, "", ...[...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1))];
}

export class Committer {
  private identity: { gitDir: string; until: number; missing: string[] } | undefined;

  constructor(
    private readonly settings: Settings,
    private readonly backlog: Backlog,
  ) {}

  /** Throws BUSY while a git operation is in progress. Calls must not overlap. */
  async run(repository: Repository, order: Order, signal: AbortSignal): Promise<CommitOutcome> {
    const outcome: CommitOutcome = { committed: [], leftOut: new Map() };
    const owed = this.withoutRepeats(this.backlog.owed());
    if (owed.length === 0 && !order.alsoWants) return outcome;
    requireRest(repository);
    const tree = new WorkingTree(repository, signal);
    const paths = owedPaths(owed);
    const nested = new Set(nestedPaths(repository, [...paths.keys()]));
    const inside = [...paths.keys()].filter((path) => !nested.has(path));
    const listing = await tree.differences(order.alsoWants ? undefined : inside);
    outcome.detached = tree.detached;
    const ignored = new Set(listing.filter(({ code }) => code === "!!").map(({ path }) => composed(path)));
    const differences = listing.filter(({ code }) => code !== "!!");
    const dirty = new Set(differences.map(({ path }) => composed(path)));

    const wanted = new Set<string>();
    const clean: string[] = [];
    for (const [path, held] of paths) {
      if (!order.wants(path, held)) continue;
      const name = composed(path);
      if (dirty.has(name)) wanted.add(name);
      else if (nested.has(path)) outcome.leftOut.set(path, "in a nested repository");
      else if (withFolders(name).some((part) => ignored.has(part))) outcome.leftOut.set(path, "ignored by git");
      else clean.push(path);
    }
    const marks = clean.length > 0 ? await tree.unwatched(clean) : undefined;
    for (const path of clean) {
      const mark = marks?.get(composed(path));
      if (mark) outcome.leftOut.set(path, `marked ${mark} in git`);
    }
    // A rebase that began meanwhile may have stashed our changes, which then only look committed.
    requireRest(repository, false);
    this.settle(owed.filter(({ path }) => !dirty.has(composed(path))));

    let files = differences.filter(({ path }) => wanted.has(composed(path)));
    if (order.alsoWants) {
      const { alsoWants } = order;
      const others = differences.filter(({ path }) => !wanted.has(composed(path)) && alsoWants(path));
      files = files.concat(unclaimed(repository, others, outcome.leftOut));
    }
    if (files.length === 0) return outcome;
    const conflict = files.find(({ code }) => CONFLICT.test(code));
    if (conflict) throw new HiveError("GIT_FAILED", "a note has an unresolved git conflict; see `git status`");
    const deferredUntil = order.signature ? 0 : await this.deferral(tree);
    if (deferredUntil > Date.now()) return { ...outcome, deferredUntil };

    const changes = owed.filter(({ path }) => wanted.has(composed(path)));
    // Naming a deleted file that is now a folder would name all that the folder holds. A note in it replaces the file.
    files = files.filter(({ path, code }) => !(code.includes("D") && isFolder(repository, path)));
    files = await againstHead(tree, files);
    if (files.length > 0) {
      const identity = await this.missingIdentity(repository, tree);
      const message = commitMessage(changes, order.signature);
      requireRest(repository);
      outcome.committed = await commitUnlessEqual(tree, files, {
        message,
        identity,
        skipHooks: this.settings.commitNoVerify,
      });
      if (order.signature && outcome.committed.length > 0) outcome.sha = await tree.head();
    }
    this.settle(changes);
    return outcome;
  }

  /** Keeps one entry for each client and path, so that the backlog stays small however long git is stuck. */
  private withoutRepeats(owed: readonly OwedCommit[]): OwedCommit[] {
    const latest = new Set(new Map(owed.map((entry) => [`${entry.path}\0${entry.author}`, entry])).values());
    this.settle(owed.filter((entry) => !latest.has(entry)));
    return owed.filter((entry) => latest.has(entry));
  }

  private settle(entries: readonly OwedCommit[]): void {
    if (entries.length > 0) this.backlog.settle(entries.map(({ id }) => id));
  }

  private async deferral(tree: WorkingTree): Promise<number> {
    const interval = this.settings.deferToExternalCommitter && externalCommitInterval(this.settings.vaultPath);
    return interval ? deferralEnd(await tree.headTime(), interval) : 0;
  }

  private async missingIdentity({ gitDir }: Repository, tree: WorkingTree): Promise<string[]> {
    if (this.identity?.gitDir !== gitDir || this.identity.until < Date.now()) {
      this.identity = { gitDir, until: Date.now() + IDENTITY_TTL_MS, missing: await tree.missingIdentity() };
    }
    return this.identity.missing;
  }
}

/** Git lists a file as modified when only its line endings are, and then refuses to commit it. Returns the committed paths. */
async function commitUnlessEqual(tree: WorkingTree, files: Difference[], options: CommitOptions): Promise<string[]> {
  const paths = files.map(({ path }) => path);
  try {
    await tree.commit(files, options);
    return paths;
  } catch (error) {
    const possible = errorCode(error) === "GIT_FAILED" && files.every(({ code }) => code === " M");
    if (!possible || !(await tree.equalHead(paths).catch(() => false))) throw error;
    await tree.stage(paths);
    return [];
  }
}

function requireRest(repository: Repository, includingLock = true): void {
  const reason = operationInProgress(repository, includingLock);
  if (reason) throw new HiveError("BUSY", reason);
}

/** Of other people's changes, those that are neither staged nor another repository. The rest go to `leftOut`. */
function unclaimed(repository: Repository, others: readonly Difference[], leftOut: Map<string, string>): Difference[] {
  const probes = others.map(({ path }) => posix.join(path, "-"));
  const repositories = new Set(nestedPaths(repository, probes));
  for (const { path, code } of others) {
    if (repositories.has(posix.join(path, "-"))) leftOut.set(path, "a nested repository");
    else if (CONFLICT.test(code)) leftOut.set(path, "in conflict");
    else if (!/^[ ?]/.test(code)) leftOut.set(path, "already staged");
  }
  return others.filter(({ path }) => !leftOut.has(path));
}

/** A file that differs from a staged version may equal HEAD, and git refuses to commit that. Staging it tells. */
async function againstHead(tree: WorkingTree, files: Difference[]): Promise<Difference[]> {
  if (!files.some(({ code }) => /^[^ ?][^ ]|^D/.test(code))) return files;
  const paths = new Set(files.map(({ path }) => path));
  await tree.stage([...paths]);
  return (await tree.differences([...paths])).filter(({ path, code }) => paths.has(path) && code !== "!!");
}
