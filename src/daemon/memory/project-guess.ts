/** Which project a caller is working on, judging by the folders that it has open. */

import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { foldName } from "../text/characters.ts";
import { pathWithin } from "../vault/paths.ts";
import type { Project, Projects } from "../vault/projects.ts";

function textOf(file: string): string {
  try {
    return readFileSync(file, "utf8");
  } catch {
    return "";
  }
}

/** What the repository around a folder is called: its main checkout, this worktree, and its origin. */
function repositoryNames(folder: string): string[] {
  let top = folder;
  for (; !existsSync(join(top, ".git")); top = dirname(top)) if (top === dirname(top)) return [];
  const own = resolve(top, /^gitdir: (.+)/.exec(textOf(join(top, ".git")))?.[1]?.trim() ?? ".git");
  const common = resolve(own, textOf(join(own, "commondir")).trim());
  const origin = /\[remote "origin"\][^[]*?\burl\s*=\s*(\S+)/.exec(textOf(join(common, "config")))?.[1] ?? "";
  // A bare repository is called name.git, or lies in a dot-folder of the folder that has the name.
  const main = basename(basename(common).startsWith(".") ? dirname(common) : common);
  return [main, basename(top), origin.split(/[/:]/).findLast(Boolean) ?? ""]
    .map((name) => name.replace(/\.git$/, ""))
    .filter(Boolean);
}

function looseName(name: string): string {
  return foldName(name).replace(/[\s._-]+/g, "-");
}

export function guessProject(folder: string, vaultRoot: string, projects: Projects): Project | undefined {
  if (!isAbsolute(folder)) return undefined;
  const all = projects.all();
  const inVault = pathWithin(vaultRoot, folder);
  if (inVault !== undefined) return all.find((project) => `${inVault}/`.startsWith(`${project.folder}/`));

  const ofRepository = repositoryNames(folder);
  for (const name of [...ofRepository, basename(folder)]) {
    const named = all.find((project) => looseName(basename(project.folder)) === looseName(name));
    if (named) return named;
  }
  // Deeper folders have names such as "docs", which only a repository's own name may claim.
  const [name] = ofRepository;
  const nested = name && /^[^.:\\\p{Cc}][^:\\\p{Cc}]*$/u.test(name) ? projects.find(name) : undefined;
  return name && nested ? { name, folder: nested } : undefined;
}
