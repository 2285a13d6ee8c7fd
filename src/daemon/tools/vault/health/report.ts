/** The `vault_health` tool: each project's figures, and the list of faults. */

import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import { setImmediate } from "node:timers/promises";
import * as z from "zod";
import { HiveError } from "../../../../common/errors.ts";
import { inSlices } from "../../../async/slices.ts";
import { type AuditCheck, type AuditFinding, CHECKS } from "../../../search/links/audit.ts";
import { foldName } from "../../../text/characters.ts";
import { didYouMean } from "../../../text/matching/did-you-mean.ts";
import { isWithin } from "../../../text/paths.ts";
import type { Access } from "../../../vault/access.ts";
import type { Project } from "../../../vault/projects.ts";
import type { Vault } from "../../../vault/vault.ts";
import { isUnscanned, walk } from "../../../vault/walk.ts";
import { optionalText, type Services } from "../../parts.ts";
import { type Call, defineTool, type Tool } from "../../tool.ts";
import { runtimeBlock, serverBlock, stateBlocks, usageBlock } from "./daemon-state.ts";
import { block, fitting, withoutControls } from "./format.ts";

type Parts = Pick<Services, "settings" | "vault" | "index" | "worker" | "metrics" | "watcher" | "commits" | "sharing">;

const LISTED_NAMES = 10;
const LISTED_FOLDERS = 3;
const LISTED_STALE = 5;

/** Hive's conventions hold in the scopes' folders. The rest of the vault is in its owner's own layout. */
function followsConventions({ vaultScopes }: Services["settings"], path: string): boolean {
  return [...vaultScopes.values()].some((folder) => isWithin(foldName(path), foldName(folder)));
}

async function projectBlock(
  { vault, index, settings }: Pick<Services, "vault" | "index" | "settings">,
  project: Project,
  { access, signal }: Call,
): Promise<string> {
  const { notes, lines, stale } = await index.census(project.folder, access, signal);
  const context = vault.locate({ project: project.name, path: "", section: "context" }, access);
  const oldest = stale > 0 ? await index.stalest(project.folder, LISTED_STALE, access, signal) : [];
  const names = oldest.map((path) => path.slice(project.folder.length + 1)).join(", ");
  return block(project.name, {
    Files: notes,
    "Total lines": lines,
    ...(context.kind !== "file" && followsConventions(settings, project.folder) && { "Missing sections": "context" }),
    ...(stale > 0 && { "Stale files": `${stale} (${names}${stale > oldest.length ? ", …" : ""})` }),
  });
}

/** A bare project name finds only one of the folders that share it within a scope. */
async function duplicateNames(
  { vault, settings }: Pick<Services, "vault" | "settings">,
  access: Access,
  signal: AbortSignal,
): Promise<string[]> {
  const lines: string[] = [];
  for (const [scope, configured] of settings.vaultScopes) {
    const top = vault.projects(access).find(`./${configured}`);
    if (scope === "meta" || top === undefined) continue;
    const byName = new Map<string, string[]>();
    const skip = (path: string) => !path.endsWith("/") || isUnscanned(path) || !access.canSee(path.slice(0, -1));
    const note = ({ path }: { path: string }) => {
      const name = foldName(posix.basename(path));
      if (!byName.get(name)?.push(path)) byName.set(name, [path]);
    };
    await inSlices(walk(vault.root, top, skip), note, signal);
    const depth = (path: string) => path.split("/").length;
    for (const [name, paths] of [...byName].sort(([a], [b]) => (a < b ? -1 : 1))) {
      if (paths.length < 2) continue;
      const shown = paths.sort((a, b) => depth(a) - depth(b) || (a < b ? -1 : 1)).slice(0, LISTED_FOLDERS);
      const rest = paths.length > shown.length ? ` and ${paths.length - shown.length} more` : "";
      lines.push(`- ${scope}: '${name}' is ${shown.join(", ")}${rest}`);
    }
  }
  if (lines.length === 0) return [];
  const rest = lines.length > LISTED_NAMES ? [`… and ${lines.length - LISTED_NAMES} more names.`] : [];
  const advice = "A bare name finds the shallowest of these folders. Name another by its path in the scope.";
  return [block("duplicate_names", {}, [...lines.slice(0, LISTED_NAMES), ...rest, advice])];
}

async function projectBlocks(parts: Parts, only: Project | undefined, room: number, call: Call): Promise<string> {
  const all = parts.vault.projects(call.access).all();
  const projects = only ? [all.find(({ folder }) => folder === only.folder) ?? only] : all;
  const duplicates = only ? [] : await duplicateNames(parts, call.access, call.signal);
  const left = room - Buffer.byteLength(duplicates.join(""));
  const blocks: string[] = [];
  let bytes = 0;
  for (const project of projects) {
    if (bytes > left) break;
    const text = await projectBlock(parts, project, call);
    bytes += Buffer.byteLength(text);
    blocks.push(text);
    await setImmediate();
  }
  const shown = fitting(blocks, left);
  const missing = projects.length - shown.length;
  if (missing > 0) shown.push(`… and ${missing} more projects. Name one with project.`);
  if (projects.length === 0) shown.push("The vault has no project folders.");
  return [...shown, ...duplicates].join("\n\n");
}

interface IssuesRequest {
  folder: string;
  checks: readonly AuditCheck[];
  maxIssues: number;
  /** In bytes. */
  room: number;
}

/** Never true for a path outside the vault or hidden from the caller, also by way of a symlink. */
function isOnDisk(vault: Vault, path: string, access: Access): boolean {
  if (`${path}/`.startsWith("../") || !existsSync(join(vault.root, path))) return false;
  try {
    return vault.locate({ project: "", path }, access).kind !== "absent";
  } catch (error) {
    if (error instanceof HiveError) return false;
    throw error;
  }
}

/** Spells a vault path as `project/path` where that finds it again, and leaves any other as it is. */
function labeller(vault: Vault, access: Access): (path: string) => string {
  const projects = vault.projects(access);
  const all = projects.all();
  return (path) => {
    const folder = all.find((project) => path.startsWith(`${project.folder}/`))?.folder;
    const slug = folder?.slice(folder.lastIndexOf("/") + 1) ?? "";
    const isPlain = folder !== undefined && !existsSync(join(vault.root, slug)) && projects.find(slug) === folder;
    return isPlain ? slug + path.slice(folder.length) : path;
  };
}

async function issuesBlock(
  { vault, index, settings }: Pick<Services, "vault" | "index" | "settings">,
  { folder, checks, maxIssues, room }: IssuesRequest,
  { access, signal }: Call,
): Promise<string> {
  const { findings, partial } = await index.audit(
    {
      folder,
      checks,
      access,
      isOnDisk: (path) => isOnDisk(vault, path, access),
      needsOwnKeys: (path) => followsConventions(settings, path),
      limit: Math.min(maxIssues, room / 20),
    },
    signal,
  );
  const { errors, warnings, first } = findings;
  const total = errors + warnings;
  const caveat = partial ? ["The index is still being built, so this is incomplete. Check again in a moment."] : [];
  if (total === 0) {
    return ["## checks", ...(partial ? caveat : [`Vault clean: no issues in ${checks.join(", ")}.`])].join("\n");
  }
  const label = labeller(vault, access);
  const line = ({ severity, path, message }: AuditFinding) =>
    withoutControls(`[${severity}] ${label(path)}: ${message}`);
  const lines = fitting(first.map(line), room);
  const cure = lines.length < maxIssues ? "Narrow" : "Raise max_issues, or narrow";
  const rest = lines.length < total ? [`… and ${total - lines.length} more. ${cure} with project or checks.`] : [];
  const summary = `Found ${total} issues (${errors} errors, ${warnings} warnings)`;
  return ["## checks", summary, ...caveat, ...lines, ...rest].join("\n");
}

function parseChecks(names: readonly string[]): AuditCheck[] {
  return names.map((name) => {
    const check = CHECKS.find((known) => known === name.trim().toLowerCase());
    if (check) return check;
    const hint = didYouMean(name, [...CHECKS]);
    throw new HiveError("INVALID_REQUEST", `Unknown check '${name}'.${hint} The checks are ${CHECKS.join(", ")}.`);
  });
}

export function healthTool(parts: Parts): Tool {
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
