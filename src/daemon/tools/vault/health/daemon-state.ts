/** The health report's blocks about the daemon itself. */
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { shareItems } from "../../../../common/protocol/share-report.ts";
import { VERSION } from "../../../../common/system/installation.ts";
import type { Access } from "../../../vault/access.ts";
import { safeComplaint } from "../../../vault/git/queries.ts";
import { thisMonth } from "../../../worker/usage.ts";
import type { Services } from "../../parts.ts";
import type { ToolUsage } from "../../pipeline/metrics.ts";
import { shareReports } from "../../sharing/reports.ts";
import { block } from "./format.ts";

const LISTED = 20;
const TOKENS_A_LINE = 10;

export function serverBlock({ settings, worker, metrics }: Pick<Services, "settings" | "worker" | "metrics">): string {
  return block("server", {
    version: VERSION,
    node: process.versions.node,
    vault_path: settings.vaultPath,
    backends: `{"worker": ${worker.configured}, "worker_reachable": "unprobed"}`,
    started_at: metrics.startedAt.toISOString(),
  });
}

const problemField = (problem: string | null | undefined) => (problem ? { problem } : undefined);

/** A problem's text can reveal hidden notes: the watcher names files, and an endpoint may quote a passage. */
function guardedProblem(problem: string | null | undefined, hides: boolean) {
  return problemField(problem && hides ? "withheld, as it may show a hidden note; the daemon's log has it" : problem);
}

function indexBlocks({ index }: Pick<Services, "index">, access: Access): string[] {
  const { indexing, notes, pdfsWaiting, skipped } = index.status();
  const down = skipped.find(({ path }) => path === "");
  const files = skipped.filter(({ path }) => path !== "" && access.canSee(path));
  const state = down ? "down" : indexing ? "indexing" : "ready";
  // The count takes in hidden notes, which this caller must not learn of.
  const blocks = [
    block("index", {
      state,
      ...(!access.hidesAny && { notes, ...(pdfsWaiting > 0 && { pdfs_waiting: pdfsWaiting }) }),
      ...problemField(down?.reason),
    }),
  ];
  if (files.length === 0) return blocks;
  const lines = files.slice(0, LISTED).map(({ path, reason }) => `- ${path}: ${reason}`);
  if (files.length > LISTED) lines.push(`… and ${files.length - LISTED} more. Any check lists them all.`);
  return [...blocks, block("skipped_files", {}, lines)];
}

export function stateBlocks(
  parts: Pick<Services, "watcher" | "commits" | "metrics" | "index" | "sharing">,
  access: Access,
): string[] {
  const watcher = parts.watcher.status();
  const { repository, queued, held, oldest_age_s, problem, external_committer } = parts.commits.status();
  const { state, model, embedded, total, problem: embeddingProblem } = parts.index.sources.status();
  const enabled = state === "ready" || state === "endpoint";
  const ghosts = parts.metrics.report().ghost_responses;
  // What the daemon's own policy hides is never embedded, so only a caller's policy counts there.
  const hidesEmbedded = access.layers.slice(1).some(({ hiddenPaths }) => hiddenPaths.length > 0);
  const blocks = [
    ...indexBlocks(parts, access),
    block("watcher", { mode: watcher.mode, ...guardedProblem(watcher.problem, access.hidesAny) }),
    block("commits", {
      git_repo: repository,
      queued,
      held,
      oldest_age_s,
      ...problemField(problem && safeComplaint(problem, access)),
    }),
    block("embeddings", {
      enabled,
      ...(model && { model }),
      ...(enabled && !hidesEmbedded && { embedded: `${embedded} of ${total}` }),
      ...guardedProblem(embeddingProblem, enabled && hidesEmbedded),
    }),
  ];
  const shares = shareReports(parts.sharing, access).flatMap((share) => shareItems(share, LISTED));
  if (shares.length > 0) blocks.push(block("sharing", {}, shares));
  if (external_committer) blocks.push(block("external_committer", { name: "obsidian-git", ...external_committer }));
  if (ghosts.total > 0) {
    const advice = "These calls ended after their caller gave up, and may have written. Verify before you retry.";
    blocks.push(block("ghost_responses", ghosts, [advice]));
  }
  return blocks;
}

function usageLines(title: string, rows: readonly ToolUsage[], nameOf: (row: ToolUsage) => string): string[] {
  const sums = new Map<string, { calls: number; lines: number }>();
  for (const row of rows) {
    const { calls = 0, lines = 0 } = sums.get(nameOf(row)) ?? {};
    sums.set(nameOf(row), { calls: calls + row.calls, lines: lines + row.lines });
  }
  const lines = [...sums]
    .sort(([, a], [, b]) => b.calls - a.calls)
    .slice(0, LISTED)
    .map(([name, { calls, lines }]) => `- ${name}: ${calls} calls, ${lines} lines, ~${lines * TOKENS_A_LINE} tokens`);
  return lines.length > 0 ? [`### ${title}`, ...lines] : [];
}

export function usageBlock(
  { metrics, vault }: Pick<Services, "metrics" | "vault">,
  days: number,
  access: Access,
): string {
  const rows = metrics.usage(days);
  const lines = rows.reduce((sum, row) => sum + row.lines, 0);
  const isVisible = (project: string) => {
    try {
      return !access.hidesAny || vault.projects(access).find(project) !== undefined;
    } catch {
      // A name that cannot be looked up is not known to be visible.
      return false;
    }
  };
  const visible = new Set([...new Set(rows.map(({ project }) => project))].filter((name) => name && isVisible(name)));
  return block(
    "usage",
    {
      period: `the last ${days} days, since the daemon started`,
      "Total calls": rows.reduce((sum, row) => sum + row.calls, 0),
      "Total response lines": lines,
      "Estimated tokens": lines * TOKENS_A_LINE,
    },
    [
      ...usageLines("By tool", rows, ({ tool }) => tool),
      ...usageLines(
        "By project",
        rows.filter(({ project }) => visible.has(project)),
        ({ project }) => project,
      ),
    ],
  );
}

function walBytes(stateDir: string): number | null {
  try {
    return readdirSync(stateDir)
      .filter((name) => name.endsWith("-wal"))
      .reduce((sum, name) => sum + (statSync(join(stateDir, name), { throwIfNoEntry: false })?.size ?? 0), 0);
  } catch {
    return null;
  }
}

/** One daemon owns the vault and never takes a lock from another, so the fields about that are null. */
export function runtimeBlock({
  settings,
  metrics,
  commits,
  worker,
}: Pick<Services, "settings" | "metrics" | "commits" | "worker">): string {
  const git = commits.status();
  const { request_count, total_tokens } = worker.usage();
  return block("runtime", {
    uptime_s: Math.round((Date.now() - metrics.startedAt.getTime()) / 1000),
    tools_registered: metrics.toolsRegistered,
    wal_size_bytes: walBytes(settings.stateDir),
    competing_pid_count: null,
    last_git_lock_wait_ms: { mean: null, p99: null, samples: null },
    obsidian_git_present: git.external_committer !== null,
    git_repo: git.repository,
    lock_eviction: { count_30d: null, last_iso: null },
    commit_queue: { depth: git.queued, last_flush_age_s: git.last_commit_age_s, tick_s: git.tick_s },
    uncommitted: { count: git.repository ? git.queued + git.held : null, oldest_age_s: git.oldest_age_s },
    worker_usage: { request_count, total_tokens, period: thisMonth() },
  });
}
