/** The health report's figures for each project. */
import { posix } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Access } from "../../vault/access.ts";
import { foldName } from "../../vault/paths.ts";
import type { Project } from "../../vault/projects.ts";
import { inSlices, isUnscanned, walk } from "../../vault/walk.ts";
import type { Call } from "../tool.ts";
import { block, fitting } from "./health/format.ts";
import type { VaultParts } from "./parts.ts";

const LISTED_NAMES = 10;
const LISTED_FOLDERS = 3;
const LISTED_STALE = 5;

async function projectBlock({ vault, index }: VaultParts, project: Project, { access, signal }: Call): Promise<string> {
  const { notes, lines, stale } = await index.census(project.folder, access, signal);
  const context = vault.locate({ project: project.name, path: "", section: "context" }, access);
  const oldest = stale > 0 ? await index.stalest(project.folder, LISTED_STALE, access, signal) : [];
  const names = oldest.map((path) => path.slice(project.folder.length + 1)).join(", ");
  return block(project.name, {
    Files: notes,
    "Total lines": lines,
    ...(context.kind !== "file" && { "Missing sections": "context" }),
    ...(stale > 0 && { "Stale files": `${stale} (${names}${stale > oldest.length ? ", …" : ""})` }),
  });
}

/** A bare project name finds only one of the folders that share it within a scope. */
async function duplicateNames({ vault, settings }: VaultParts, access: Access, signal: AbortSignal): Promise<string[]> {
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

export async function projectBlocks(
  parts: VaultParts,
  only: Project | undefined,
  room: number,
  call: Call,
): Promise<string> {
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
