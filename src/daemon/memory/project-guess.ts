/** Which project a caller is working on, judging by a folder that it has open. */
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import type { Place } from "../../common/protocol/conversations.ts";
import { looseName } from "../../common/wording.ts";
import type { Access } from "../vault/access.ts";
import { pathWithin } from "../vault/paths.ts";
import type { Project, Projects } from "../vault/projects.ts";
import type { Vault } from "../vault/vault.ts";

export interface Repository {
  /** The top of the main checkout, which its worktrees share. */
  root: string;
  /** What its project's folder would be called. */
  name: string;
  /** All that it is called: by its main checkout, by this worktree, and by its origin. */
  names: string[];
}

export interface Workplace {
  folder: string;
  project: Project | undefined;
  repository: Repository | undefined;
}

function textOf(file: string): string {
  try {
    return readFileSync(file, "utf8");
  } catch {
    return "";
  }
}

/** A name that every system takes for a folder, that Obsidian can link to, and that is not hidden. */
function folderName(name: string): string {
  return name
    .replace(/\.git$/, "")
    .replace(/[\\/:*?"<>|#^[\]\p{Cc}]+/gu, "-")
    .replace(/^[.\s]+|[.\s]+$/g, "");
}

function repositoryAround(folder: string): Repository | undefined {
  let top = folder;
  for (; !existsSync(join(top, ".git")); top = dirname(top)) if (top === dirname(top)) return undefined;
  // A home folder in git holds its owner's settings, and says nothing about the work in a folder below it.
  if (top === homedir()) return undefined;
  const own = resolve(top, /^gitdir: (.+)/.exec(textOf(join(top, ".git")))?.[1]?.trim() ?? ".git");
  const common = resolve(own, textOf(join(own, "commondir")).trim());
  const origin = /\[remote "origin"\][^[]*?\burl\s*=\s*(\S+)/.exec(textOf(join(common, "config")))?.[1] ?? "";
  // A bare repository is called name.git, or lies in a dot-folder of the folder that has the name.
  const root = basename(common).startsWith(".") ? dirname(common) : common;
  const names = [basename(root), basename(top), origin.split(/[/:]/).findLast(Boolean) ?? ""]
    .map(folderName)
    .filter(Boolean);
  const [name] = names;
  return name === undefined ? undefined : { root, name, names };
}

function projectNamedLike(folder: string, repository: Repository | undefined, projects: Projects): Project | undefined {
  const all = projects.all();
  for (const name of [...(repository?.names ?? []), basename(folder)]) {
    const named = all.find((project) => looseName(folderName(basename(project.folder))) === looseName(name));
    if (named) return named;
  }
  // Deeper folders have names such as "docs", which only a repository's own name may claim.
  const nested = repository && projects.find(repository.name);
  return repository && nested && projects.isScoped(nested) ? { name: repository.name, folder: nested } : undefined;
}

export function workplaceAt(folder: string, vault: Vault, access: Access): Workplace {
  if (!isAbsolute(folder)) return { folder, project: undefined, repository: undefined };
  const projects = vault.projects(access);
  const inVault = pathWithin(vault.require(), folder) ?? pathWithin(vault.root, folder);
  if (inVault !== undefined) {
    // The vault's own repository is no project.
    const project = projects.all().find((candidate) => `${inVault}/`.startsWith(`${candidate.folder}/`));
    return { folder, project, repository: undefined };
  }
  const repository = repositoryAround(folder);
  return { folder, project: projectNamedLike(folder, repository, projects), repository };
}

export function placeOf({ folder, project, repository }: Workplace): Place {
  return { project: project?.folder ?? "", repository: repository?.root ?? folder };
}

export function conversationPlace(cwd: string, vault: Vault, access: Access): Place {
  return placeOf(workplaceAt(cwd, vault, access));
}

/** Where what is learnt at a workplace goes: its project, a new one for its repository, or else `_meta`. */
export function projectToWrite(workplace: Workplace | undefined, projects: Projects): Project & { isNew: boolean } {
  const { project, repository } = workplace ?? {};
  if (!project && repository) return { ...projects.planned(repository.name), isNew: true };
  return { ...(project ?? projects.meta()), isNew: false };
}

export function projectFor(cwd: string, vault: Vault, access: Access): Project & { isNew: boolean } {
  return projectToWrite(workplaceAt(cwd, vault, access), vault.projects(access));
}
