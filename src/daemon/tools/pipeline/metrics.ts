import type { Logger } from "pino";
import type { PartsStatus, ToolFigures } from "../../../common/protocol/daemon.ts";
import { DAY_MS } from "../../../common/time.ts";

/** Percentiles describe this many of a tool's latest calls. */
const SAMPLES = 1024;
/** Project names come from callers, so their number and length need a bound. */
const MAX_USAGE_ROWS = 10_000;
const MAX_PROJECT_LENGTH = 100;

/** The replies of one tool about one project on one day. */
export interface ToolUsage {
  /** Since the epoch. */
  day: number;
  tool: string;
  project: string;
  calls: number;
  lines: number;
}

interface Tally {
  calls: number;
  errors: number;
  durations: number[];
}

function percentile(sorted: readonly number[], share: number): number {
  return Math.round((sorted[Math.ceil(sorted.length * share) - 1] ?? 0) * 100) / 100;
}

/** Counts since the daemon started. */
export class Metrics {
  readonly startedAt = new Date();
  toolsRegistered = 0;
  private readonly replies = new Map<string, ToolUsage>();
  private readonly log: Logger;
  private readonly tallies = new Map<string, Tally>();
  private readonly ghosts: PartsStatus["ghost_responses"] = {
    total: 0,
    last_seen: null,
    last_tool: null,
    by_source: {},
  };

  constructor(log: Logger) {
    this.log = log;
  }

  called(tool: string, durationMs: number, failed: boolean): void {
    const tally = this.tallies.get(tool) ?? { calls: 0, errors: 0, durations: [] };
    this.tallies.set(tool, tally);
    tally.durations[tally.calls++ % SAMPLES] = durationMs;
    if (failed) tally.errors++;
  }

  /** `project` is "" for a call that named none. */
  replied(tool: string, project: string, lines: number): void {
    const day = Math.floor(Date.now() / DAY_MS);
    const keyOf = (name: string) => `${day} ${tool} ${name}`;
    const given = project.slice(0, MAX_PROJECT_LENGTH);
    const name = this.replies.size < MAX_USAGE_ROWS || this.replies.has(keyOf(given)) ? given : "";
    const usage = this.replies.get(keyOf(name)) ?? { day, tool, project: name, calls: 0, lines: 0 };
    this.replies.set(keyOf(name), { ...usage, calls: usage.calls + 1, lines: usage.lines + lines });
  }

  /** Today's replies, and those of that many UTC days before. */
  usage(days: number): ToolUsage[] {
    const first = Math.floor(Date.now() / DAY_MS) - days;
    return [...this.replies.values()].filter(({ day }) => day >= first);
  }

  /** A call ended after its caller had stopped waiting, so its answer went nowhere. */
  ghost(tool: string, source: "cancellation" | "deadline"): void {
    this.ghosts.total++;
    this.ghosts.last_seen = new Date().toISOString();
    this.ghosts.last_tool = tool;
    this.ghosts.by_source[source] = (this.ghosts.by_source[source] ?? 0) + 1;
    this.log.warn({ tool, source }, "mcp.ghost_response.suppressed_after_cancel_ack");
  }

  report(): Pick<PartsStatus, "total_calls" | "tools" | "ghost_responses"> {
    const tools: Record<string, ToolFigures> = {};
    let total = 0;
    for (const [name, { calls, errors, durations }] of this.tallies) {
      const sorted = durations.toSorted((a, b) => a - b);
      tools[name] = { calls, errors, p50_ms: percentile(sorted, 0.5), p99_ms: percentile(sorted, 0.99) };
      total += calls;
    }
    return { total_calls: total, tools, ghost_responses: structuredClone(this.ghosts) };
  }
}
