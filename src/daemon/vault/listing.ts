/** What a caller may see of the vault's folders. */
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import picomatch from "picomatch";
import { HiveError } from "../../common/errors.ts";
import { inSlices } from "../async/slices.ts";
import type { Access } from "./access.ts";
import { explainIoError } from "./io-errors.ts";
import type { Project } from "./projects.ts";
import { SECTIONS, type Vault } from "./vault.ts";
import { childPath, confirmedType, isNote, walk } from "./walk.ts";

const MAX_PATTERN_LENGTH = 200;
/** A glob becomes a regex, whose worst case grows with the power of its stars and braces. */
const MAX_PATTERN_STARS = 5;

export interface ProjectSummary extends Project {
  notes: number;
  sections: string[];
}

export async function summarizeProjects(vault: Vault, access: Access, signal?: AbortSignal): Promise<ProjectSummary[]> {
  const summaries: ProjectSummary[] = [];
  for (const project of vault.projects(access).all()) {
    const notes = new Set<string>();
    await inSlices(
      walk(vault.root, project.folder),
      ({ kind, path }) => {
        if (kind === "file" && isNote(path) && access.canSee(path)) notes.add(path);
      },
      signal,
    );
    const sections = [...SECTIONS]
      .filter(([name, file]) => [file, `${name}.md`].some((note) => notes.has(childPath(project.folder, note))))
      .map(([name]) => name);
    summaries.push({ ...project, notes: notes.size, sections });
  }
  return summaries;
}

/** Folders, ending in a slash, and then files. */
export async function listFolder(vault: Vault, folder: string, access: Access): Promise<string[]> {
  const entries = await readdir(join(vault.root, folder), { withFileTypes: true }).catch((error) => {
    throw explainIoError(`list ${folder}`, error);
  });
  const folders: string[] = [];
  const files: string[] = [];
  for (const entry of entries) {
    const path = childPath(folder, entry.name);
    if (!access.canSee(path)) continue;
    const type = confirmedType(join(vault.root, folder), entry);
    const plain = type.isDirectory() ? "folder" : "file";
    const kind = type.isSymbolicLink() ? linkedKind(vault, path, access) : plain;
    if (kind === "folder") folders.push(`${entry.name}/`);
    if (kind === "file") files.push(entry.name);
  }
  return [...folders.sort(), ...files.sort()];
}

function linkedKind(vault: Vault, path: string, access: Access): string {
  try {
    return vault.locate({ project: "", path }, access).kind;
  } catch {
    return "absent";
  }
}

/** The files at any depth below `folder` that the glob matches, relative to it. */
export async function globFolder(
  vault: Vault,
  folder: string,
  pattern: string,
  access: Access,
  signal: AbortSignal,
): Promise<string[]> {
  const glob = pattern.normalize("NFC").replace(/^\.?\//, "");
  if (glob.split(/[\\/]/).includes(".."))
    throw new HiveError("FORBIDDEN", "A pattern cannot hold '..'. Use path to pick the folder.");
  if (glob.length > MAX_PATTERN_LENGTH || (glob.match(/\*+|\{/g)?.length ?? 0) > MAX_PATTERN_STARS) {
    throw new HiveError(
      "INVALID_REQUEST",
      `A pattern can have ${MAX_PATTERN_LENGTH} characters and ${MAX_PATTERN_STARS} stars or braces at most.`,
    );
  }
  // Brackets of regex syntax are part of many names, and would allow patterns that never finish.
  const plain = glob.replace(/[()|+]/g, "\\$&").replace(/^(\*\*\/)+/, "");
  const matches = picomatch(`**/${plain}`, { dot: true, nocase: true, nonegate: true, noextglob: true });
  const found: string[] = [];
  await inSlices(
    walk(vault.root, folder),
    ({ kind, path }) => {
      const below = folder ? path.slice(folder.length + 1) : path;
      if (kind === "file" && matches(below.normalize("NFC")) && access.canSee(path)) found.push(below);
    },
    signal,
  );
  return found.sort();
}
