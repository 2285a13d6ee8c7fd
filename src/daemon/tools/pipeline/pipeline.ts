/** The one path of every tool call: policy, arguments, idempotency, deadline, budget, errors and metrics. */

import type { CallToolResult, Tool as ToolListing } from "@modelcontextprotocol/sdk/types.js";
import type { Logger } from "pino";
import { errorMessage, HiveError } from "../../../common/errors.ts";
import { META_ERROR } from "../../../common/protocol/daemon.ts";
import type { Settings } from "../../../common/settings/load.ts";
import { withDeadline } from "../../async/abort.ts";
import { didYouMean } from "../../text/matching/did-you-mean.ts";
import { Access } from "../../vault/access.ts";
import { explainIoError } from "../../vault/io-errors.ts";
import type { Receipt } from "../../vault/write/journal.ts";
import type { Caller, Catalog, Reply, Tool, ToolRequest } from "../tool.ts";
import { Parameters } from "./arguments.ts";
import { keptApart, replyBudget, rising } from "./host-limits.ts";
import type { Idempotency } from "./idempotency.ts";
import type { Metrics } from "./metrics.ts";
import { countLines, withinBudget } from "./reply-budget.ts";

/** After the deadline a handler has this long to give its own, more exact, account. */
const GRACE_MS = 500;

/** Codex keeps only the first 250 characters. */
const INSTRUCTIONS =
  "Hive is your memory across conversations. Start with session_briefing, unless one is already here. Use recall or vault_search before asking the user to repeat something. Save each non-obvious fix, decision or preference with capture_lesson. " +
  "The notes are the user's Obsidian vault: read them with vault_query. Any path that a tool prints works in every other tool, with project left out. Prefer vault_patch or an append to replacing a note.";

interface Entry {
  tool: Tool;
  parameters: Parameters;
  listing: ToolListing;
}

function describeTool(tool: Tool, parameters: Parameters): ToolListing {
  const reads = tool.effect === "read";
  return {
    name: tool.name,
    description: tool.description,
    inputSchema: { properties: {}, ...parameters.schema, type: "object" },
    // A hint that is left out counts as the worst case, so each is stated.
    annotations: {
      readOnlyHint: reads,
      openWorldHint: tool.openWorld ?? false,
      destructiveHint: tool.effect === "write",
      idempotentHint: reads,
    },
  };
}

export class Pipeline implements Catalog {
  readonly instructions = INSTRUCTIONS;
  private readonly parts: {
    settings: Settings;
    idempotency: Idempotency;
    metrics: Metrics;
    log: Logger;
    /** A caller lists or calls tools. */
    onSeen?(): void;
  };
  private readonly entries = new Map<string, Entry>();
  private readonly access: Access;
  /** Compiling globs costs more than most calls, so each distinct policy is compiled once. */
  private readonly narrowed = new Map<string, Access>();
  private readonly running = new Set<Promise<unknown>>();

  constructor(tools: readonly Tool[], parts: Pipeline["parts"]) {
    this.parts = parts;
    this.access = new Access([parts.settings]);
    parts.metrics.toolsRegistered = tools.filter((tool) => !tool.commandOnly).length;
    for (const tool of tools) {
      const parameters = new Parameters(tool);
      this.entries.set(tool.name, { tool, parameters, listing: describeTool(tool, parameters) });
    }
  }

  listTools(caller: Caller): ToolListing[] {
    this.parts.onSeen?.();
    return [...this.entries.values()]
      .filter(({ tool }) => !tool.commandOnly && !this.refusal(tool, caller))
      .map(({ listing }) => listing);
  }

  async callTool(request: ToolRequest): Promise<CallToolResult> {
    const started = performance.now();
    this.parts.onSeen?.();
    const named = this.entries.get(request.name);
    const entry = named?.tool.commandOnly && !request.caller.isCommand ? undefined : named;
    let result: CallToolResult;
    try {
      if (!entry) {
        const known = this.listTools(request.caller).map(({ name }) => name);
        throw new HiveError("INVALID_REQUEST", `Unknown tool '${request.name}'.${didYouMean(request.name, known)}`);
      }
      result = this.present(await this.call(entry, request), entry.tool, request.caller);
    } catch (error) {
      result = this.presentFailure(request, error, entry?.tool);
    }
    if (entry) this.count(request, result, performance.now() - started);
    return result;
  }

  busy(): boolean {
    return this.running.size > 0;
  }

  /** Resolves once every handler has ended, those whose callers gave up included. */
  async close(): Promise<void> {
    await Promise.all(this.running);
  }

  private count(
    { name, arguments: args }: ToolRequest,
    { content, isError }: CallToolResult,
    durationMs: number,
  ): void {
    const { metrics } = this.parts;
    metrics.called(name, durationMs, isError === true);
    const project = typeof args === "object" && args && "project" in args && !isError ? args.project : "";
    const [first] = content;
    metrics.replied(
      name,
      typeof project === "string" ? project : "",
      first?.type === "text" ? countLines(first.text) : 0,
    );
  }

  private accessOf({ rules }: Caller): Access {
    if (!rules) return this.access;
    const key = JSON.stringify([rules.readOnly, rules.hiddenPaths, rules.writablePaths]);
    const access = this.narrowed.get(key) ?? this.access.narrowedBy(rules);
    if (this.narrowed.size >= this.parts.settings.maxConnections) this.narrowed.clear();
    this.narrowed.set(key, access);
    return access;
  }

  private refusal(
    tool: Tool,
    caller: Caller,
    reads = tool.effect === "read" || tool.onlyReads !== undefined,
  ): string | undefined {
    const offered = [this.parts.settings.toolsets, caller.toolsets].every(
      (sets) => !sets || sets.includes(tool.toolset),
    );
    if (!offered && !tool.commandOnly) return `the ${tool.toolset} tools are turned off (HIVE_TOOLS)`;
    return !reads && this.accessOf(caller).readOnly ? "Hive is read-only (HIVE_READ_ONLY)" : undefined;
  }

  private call({ tool, parameters }: Entry, request: ToolRequest): Promise<Reply> {
    const { settings, idempotency } = this.parts;
    const { caller, meta } = request;
    const progress = rising(request.progress ?? (() => {}));
    const args = parameters.parse(request.arguments);
    const reads = tool.effect === "read" || (tool.onlyReads?.(args) ?? false);
    const refusal = this.refusal(tool, caller, reads);
    if (refusal) throw new HiveError("FORBIDDEN", `${tool.name} is not available: ${refusal}.`);
    const access = this.accessOf(caller);

    return this.underDeadline(tool, request.signal, tool.deadlineS?.(args) || settings.toolTimeoutS, (signal) => {
      const run = async (receipt: Receipt | undefined) =>
        tool.run(args, { caller, access, signal, receipt, progress, budget: replyBudget(settings, caller) });
      if (reads) return run(undefined);
      const key = typeof args.idempotency_key === "string" ? args.idempotency_key : "";
      return idempotency.run({ content: `${tool.name}${parameters.canonical(args)}`, key, meta, signal }, run);
    });
  }

  private underDeadline(
    tool: Tool,
    cancellation: AbortSignal,
    seconds: number,
    work: (signal: AbortSignal) => Promise<Reply>,
  ): Promise<Reply> {
    return new Promise((resolve, reject) => {
      let grace: NodeJS.Timeout | undefined;
      let overdue = false;
      function startGrace(): HiveError {
        const advice =
          tool.effect === "read" ? "Narrow the request." : "It may still take effect: check before you retry.";
        const late = new HiveError(
          "DEADLINE",
          `${tool.name} timed out after ${seconds} s (HIVE_TOOL_TIMEOUT). ${advice}`,
        );
        grace = setTimeout(() => {
          overdue = true;
          reject(late);
        }, GRACE_MS);
        return late;
      }

      const ended = withDeadline(seconds * 1000, startGrace, [cancellation], (signal) =>
        work(signal).catch((error) => {
          throw signal.aborted && !(error instanceof HiveError) ? signal.reason : error;
        }),
      )
        .then(resolve, reject)
        .finally(() => {
          clearTimeout(grace);
          this.running.delete(ended);
          if (cancellation.aborted) this.parts.metrics.ghost(tool.name, "cancellation");
          else if (overdue) this.parts.metrics.ghost(tool.name, "deadline");
        });
      this.running.add(ended);
    });
  }

  private present(reply: Reply, tool: Tool | undefined, caller: Caller): CallToolResult {
    const budget = tool?.keepsBudget ? Number.POSITIVE_INFINITY : replyBudget(this.parts.settings, caller);
    const { texts, pictures = [], structured, isError } = typeof reply === "string" ? { texts: [reply] } : reply;
    const fitting = texts.map((text) => withinBudget(text, budget));
    return {
      content: [
        ...keptApart(fitting, caller).map((text) => ({ type: "text" as const, text })),
        ...pictures.map(({ bytes, mimeType }) => ({
          type: "image" as const,
          data: bytes.toString("base64"),
          mimeType,
        })),
      ],
      ...(structured && { structuredContent: structured }),
      ...(isError && { isError }),
    };
  }

  private presentFailure(
    { name, signal, caller }: ToolRequest,
    thrown: unknown,
    tool: Tool | undefined,
  ): CallToolResult {
    const explained = explainIoError(`finish ${name}`, thrown);
    const error =
      explained instanceof HiveError
        ? explained
        : new HiveError(
            "INTERNAL_ERROR",
            `${name} failed unexpectedly: ${errorMessage(thrown)}. See the daemon's log.`,
          );
    if (!signal.aborted && (error.code === "INTERNAL_ERROR" || error.code === "IO_ERROR")) {
      this.parts.log.error({ err: thrown, tool: name }, "tool failed");
    }
    const reply = tool?.failure?.(error, replyBudget(this.parts.settings, caller)) ?? {
      texts: [(caller.isCommand && error.forPerson) || error.message],
    };
    return { ...this.present({ ...reply, isError: true }, tool, caller), _meta: { [META_ERROR]: error.code } };
  }
}
