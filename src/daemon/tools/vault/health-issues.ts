/** The health report's list of faults. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { HiveError } from "../../../common/errors.ts";
import type { Check, Finding } from "../../search/links/audit.ts";
import type { Access } from "../../vault/access.ts";
import type { Vault } from "../../vault/vault.ts";
import type { Call } from "../tool.ts";
import { fitting, oneLine } from "./health/format.ts";
import type { VaultParts } from "./parts.ts";

interface IssuesRequest {
  folder: string;
  checks: readonly Check[];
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

export async function issuesBlock(
  { vault, index }: VaultParts,
  { folder, checks, maxIssues, room }: IssuesRequest,
  { access, signal }: Call,
): Promise<string> {
  const { findings, partial } = await index.audit(
    {
      folder,
      checks,
      access,
      isOnDisk: (path) => isOnDisk(vault, path, access),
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
  const line = ({ severity, path, message }: Finding) => oneLine(`[${severity}] ${label(path)}: ${message}`);
  const lines = fitting(first.map(line), room);
  const cure = lines.length < maxIssues ? "Narrow" : "Raise max_issues, or narrow";
  const rest = lines.length < total ? [`… and ${total - lines.length} more. ${cure} with project or checks.`] : [];
  const summary = `Found ${total} issues (${errors} errors, ${warnings} warnings)`;
  return ["## checks", summary, ...caveat, ...lines, ...rest].join("\n");
}
