import * as z from "zod";
import { HiveError } from "../../../../common/errors.ts";
import { CHECKS, type Check } from "../../../search/links/audit.ts";
import { didYouMean } from "../../../text/matching/did-you-mean.ts";
import { defineTool, type Tool } from "../../tool.ts";
import { issuesBlock } from "../health-issues.ts";
import { projectBlocks } from "../health-projects.ts";
import { optionalText, type VaultParts } from "../parts.ts";
import { runtimeBlock, serverBlock, stateBlocks, usageBlock } from "./daemon-state.ts";

function parseChecks(names: readonly string[]): Check[] {
  return names.map((name) => {
    const check = CHECKS.find((known) => known === name.trim().toLowerCase());
    if (check) return check;
    const hint = didYouMean(name, [...CHECKS]);
    throw new HiveError("INVALID_REQUEST", `Unknown check '${name}'.${hint} The checks are ${CHECKS.join(", ")}.`);
  });
}

export function healthTool(parts: VaultParts): Tool {
  return defineTool({
    name: "vault_health",
    toolset: "vault",
    effect: "read",
    description: "Report on the projects, index, watcher and commits. With checks, list the notes' faults.",
    input: {
      project: optionalText("Omit for the whole vault."),
      checks: z.array(z.string()).default([]).describe("Any of frontmatter, stale, links."),
      max_issues: z.int().min(0).default(50),
      include_usage: z.boolean().default(false),
      usage_days: z.int().min(1).default(30),
      include_runtime: z.boolean().default(false),
    },
    async run(args, call) {
      const checks = parseChecks(args.checks);
      const project = args.project ? parts.vault.project(args.project, call.access) : undefined;
      const opening = ["# Vault Health Report", serverBlock(parts)];
      const closing = [
        ...stateBlocks(parts, call.access),
        ...(args.include_usage ? [usageBlock(parts, args.usage_days, call.access)] : []),
        ...(args.include_runtime ? [runtimeBlock(parts)] : []),
      ];
      const room = call.budget - Buffer.byteLength([...opening, ...closing].join("\n\n"));
      // With the vault or its index away, the other blocks are what the caller needs most.
      const findings = await (async () => {
        parts.vault.require();
        if (checks.length === 0) return projectBlocks(parts, project, room, call);
        return issuesBlock(parts, { folder: project?.folder ?? "", checks, maxIssues: args.max_issues, room }, call);
      })().catch((error: unknown) => {
        if (!(error instanceof HiveError) || call.signal.aborted || checks.length > 0) throw error;
        return `## projects\n- problem: ${error.message}`;
      });
      return [...opening, findings, ...closing].join("\n\n");
    },
  });
}
