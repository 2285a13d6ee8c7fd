/** Projects are folders: the children of each scope and of a "Projects" folder, and the vault's other top-level folders. */

import { readdirSync } from "node:fs";
import { join } from "node:path";
import { HiveError } from "../../common/errors.ts";
import { META_PROJECT } from "../../common/protocol/lesson.ts";
import { foldName } from "../text/characters.ts";
import { didYouMean } from "../text/matching/did-you-mean.ts";
import type { Access } from "./access.ts";
import { findOnDisk, joinTyped } from "./paths.ts";
import { childPath, isUnscanned } from "./walk.ts";

const META_SCOPE = "meta";
/** Where `_meta` is when the scopes name no folder for it. */
const META_FOLDER = "00_meta";
/** The folder in which a vault of its owner's own layout keeps projects: "Projects", "1 Projects", "01 - projects". */
const OWN_PROJECTS = /^[^\p{L}]*projects$/iu;
const NEW_OWN_PROJECTS = "Projects";
/** The default scope, whose numbered name would look out of place in such a vault. */
const NUMBERED_PROJECTS = "10_projects";

export interface Project {
  /** A name that finds it again. */
  name: string;
  /** Vault-relative. */
  folder: string;
}

interface Folder {
  /** Vault-relative, as the access policy knows it. */
  path: string;
  /** Absolute, with symlinks resolved. */
  real: string;
}

/** The projects that one caller can see. */
export class Projects {
  private readonly root: string;
  private readonly scopes: ReadonlyMap<string, string>;
  private readonly access: Access;

  constructor(root: string, scopes: ReadonlyMap<string, string>, access: Access) {
    this.root = root;
    this.scopes = scopes;
    this.access = access;
  }

  all(): Project[] {
    const scoped = this.projectScopes().flatMap(({ scope, folder }) =>
      this.subfolders(folder).map((name) => ({ name: `${scope}/${name}`, folder: childPath(folder, name) })),
    );
    const slugs = new Set(scoped.map(({ name }) => foldName(name.slice(name.indexOf("/") + 1))));
    const tops = this.otherTops();
    const own = tops
      .filter((top) => OWN_PROJECTS.test(top))
      .flatMap((top) => this.subfolders(top).map((name) => childPath(top, name)));
    const others = [...own, ...tops].map((folder) => ({
      name: slugs.has(foldName(folder)) ? `./${folder}` : folder,
      folder,
    }));
    return [...scoped, ...others];
  }

  /** The project whose lessons hold everywhere. Its folder need not exist: the first write makes it. */
  meta(): Project {
    return { name: META_PROJECT, folder: this.find(META_PROJECT) ?? this.scopes.get(META_SCOPE) ?? META_FOLDER };
  }

  /** Where a project of this name would go: among the projects that the vault has, or else as its layout suggests. */
  planned(name: string): Project {
    const scopes = this.projectScopes();
    const tops = this.otherTops();
    const [first] = scopes;
    const inUse = scopes.filter(({ folder }) => this.folderAt("", folder) !== undefined);
    const own = tops.find((top) => OWN_PROJECTS.test(top));
    const followsScopes = inUse.length > 0 || first?.folder !== NUMBERED_PROJECTS || tops.length === 0;
    if (first && (inUse[0] === first || (own === undefined && followsScopes))) {
      return { name: `${first.scope}/${name}`, folder: childPath(first.folder, name) };
    }
    const folder = childPath(own ?? NEW_OWN_PROJECTS, name);
    return { name: folder, folder };
  }

  /** True for a path inside one of the scopes that hold projects. */
  isScoped(path: string): boolean {
    return this.projectScopes().some(({ folder }) => foldName(path).startsWith(`${foldName(folder)}/`));
  }

  get(name: string): Project {
    const folder = this.find(name);
    if (folder !== undefined) return { name, folder };
    if (name === META_PROJECT) return this.meta();
    const known = this.all().map((project) => project.name);
    const hint = didYouMean(name, /[/:]/.test(name) ? known : known.map((full) => full.replace(/^[^.][^/]*\//, "")));
    const cure = "Call vault_list to see the projects. To start one, write a note with a full path and no project.";
    const cause = `Project '${name}' not found.${hint}`;
    const forPerson = `${cause} A project is a folder of the vault, in ${this.root}.`;
    throw new HiveError("NOT_FOUND", `${cause} ${cure}`, { forPerson });
  }

  /** The folder that a project's name stands for. A direct child of any scope beats a folder nested deeper. */
  find(name: string): string | undefined {
    const [, head = "", rest = ""] = /^([^:/\\]*)[:/\\]?(.*)$/s.exec(name) ?? [];
    if (head === ".") return this.folderAt("", rest);
    const named = this.scopes.get(head === META_PROJECT ? META_SCOPE : head);
    if (named !== undefined && (rest !== "" || head === META_PROJECT)) {
      // A vault without that scope may have a folder of its own called "projects" or "work".
      return this.folderAt(named, rest) ?? this.nested(named, rest) ?? this.folderAt("", name);
    }
    const scopeFolders = this.projectScopes().map(({ folder }) => folder);
    for (const folder of [...scopeFolders, ""]) {
      const found = this.folderAt(folder, name);
      if (found !== undefined) return found;
    }
    for (const folder of scopeFolders) {
      const found = this.nested(folder, name);
      if (found !== undefined) return found;
    }
    if (named !== undefined) return this.folderAt("", named);
    const own = this.otherTops().find((top) => OWN_PROJECTS.test(top));
    return own === undefined ? undefined : this.folderAt(own, name);
  }

  scopeFolder(scope: string): string {
    const configured = this.scopes.get(scope);
    if (configured === undefined) {
      throw new HiveError(
        "NOT_FOUND",
        `Unknown scope '${scope}'. The scopes are ${[...this.scopes.keys()].join(", ")}.`,
      );
    }
    const folder = this.folderAt("", configured);
    if (folder === undefined) {
      throw new HiveError("NOT_FOUND", `Scope '${scope}' has no folder ${configured} in the vault. Leave scope out.`);
    }
    return folder;
  }

  private projectScopes(): { scope: string; folder: string }[] {
    return [...this.scopes].filter(([scope]) => scope !== META_SCOPE).map(([scope, folder]) => ({ scope, folder }));
  }

  /** The top-level folders that are no scope's. */
  private otherTops(): string[] {
    const scopeTops = new Set([...this.scopes.values()].map((folder) => foldName(folder.split("/", 1).join(""))));
    return this.subfolders("").filter((folder) => !scopeTops.has(foldName(folder)));
  }

  private folderAt(parent: string, typed: string): string | undefined {
    const { path, spelt, kind } = findOnDisk(this.root, joinTyped(parent, typed));
    return kind === "folder" && this.access.canSee(path) && this.access.canSee(spelt) ? path : undefined;
  }

  /** Breadth first, in sorted order. */
  private nested(scopeFolder: string, slug: string): string | undefined {
    if (/[\\/]/.test(slug)) return undefined;
    const wanted = foldName(slug);
    const queue = [this.resolved(scopeFolder)].filter((folder) => folder !== undefined);
    for (const { path, real } of queue) {
      for (const name of this.namesIn({ path, real })) {
        if (foldName(name) === wanted) return this.folderAt(path, name);
        // No symlink is listed, so only the scope's own folder needs resolving.
        queue.push({ path: childPath(path, name), real: join(real, name) });
      }
    }
    return undefined;
  }

  private subfolders(path: string): string[] {
    const folder = this.resolved(path);
    return folder ? this.namesIn(folder) : [];
  }

  /** A scope's folder may itself be a symlink, which must not lead outside. */
  private resolved(path: string): Folder | undefined {
    try {
      return { path, real: join(this.root, findOnDisk(this.root, path).path) };
    } catch {
      return undefined;
    }
  }

  private namesIn({ path, real }: Folder): string[] {
    try {
      return readdirSync(real, { withFileTypes: true })
        .filter((entry) => entry.isDirectory())
        .map((entry) => entry.name)
        .filter((name) => !isUnscanned(`${name}/`) && this.access.canSee(childPath(path, name)))
        .sort();
    } catch {
      return [];
    }
  }
}
