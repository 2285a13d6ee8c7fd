import { existsSync, lstatSync, realpathSync, statSync } from "node:fs";
import { basename, isAbsolute, join } from "node:path";
import { HiveError } from "../../common/errors.ts";
import type { Settings } from "../../common/settings/load.ts";
import { inSlices } from "../async/slices.ts";
import { didYouMean, nearest } from "../text/matching/did-you-mean.ts";
import { type Access, isReserved } from "./access.ts";
import { Changes } from "./changes.ts";
import { asNote, type Note, readVaultFile, type VaultFile } from "./note.ts";
import { findTyped, joinTyped, LESSONS_FILE, namesOtherFile, type OnDisk, pathWithin } from "./paths.ts";
import { type Project, Projects } from "./projects.ts";
import { childPath, walk } from "./walk.ts";

/** A project's standing notes. A file with the bare name, such as context.md, wins where it exists. */
export const SECTIONS: ReadonlyMap<string, string> = new Map([
  ["context", "00-context.md"],
  ["tasks", "11-tasks.md"],
  ["roadmap", "10-roadmap.md"],
  ["lessons", LESSONS_FILE],
]);

/** How a caller names a file. `path` beats `section`; without a project, it is any path that a tool has printed. */
export interface Address {
  project: string;
  path: string;
  section?: string;
}

export interface Location extends OnDisk {
  /** For replies: the project as typed and the path or section, or the whole path where that names another file. */
  label: string;
  /** The folder that the path was read from: the project's, or "" for the vault. */
  base: string;
  /** False when the policy hides it. To a reader it is then absent. */
  visible: boolean;
}

/** Finds and reads the vault's files. Only the writer changes them. */
export class Vault {
  readonly changes = new Changes();
  private readonly settings: Settings;
  private readonly flushers = new Set<(path: string) => Promise<void>>();

  constructor(settings: Settings) {
    this.settings = settings;
  }

  /** As configured. It may be a symlink, or missing. */
  get root(): string {
    return this.settings.vaultPath;
  }

  exists(): boolean {
    try {
      return statSync(this.root).isDirectory();
    } catch {
      return false;
    }
  }

  /** The vault's real path. */
  require(): string {
    if (this.exists()) return realpathSync.native(this.root);
    throw new HiveError(
      "VAULT_MISSING",
      `There is no vault at ${this.root}. Run \`hive init [path]\`, or set HIVE_VAULT_PATH to your vault's folder.`,
    );
  }

  projects(access: Access): Projects {
    return new Projects(this.require(), this.settings.vaultScopes, access);
  }

  project(name: string, access: Access): Project {
    return this.projects(access).get(name);
  }

  scopeFolder(name: string, access: Access): string {
    return this.projects(access).scopeFolder(name);
  }

  /** Where an address leads, whether or not something is there. It never leads out of the vault. */
  locate({ project, path, section = "" }: Address, access: Access): Location {
    const root = this.require();
    const projects = new Projects(root, this.settings.vaultScopes, access);
    const fromTop = isAbsolute(path) ? (pathWithin(root, path) ?? pathWithin(this.root, path)) : undefined;
    const base = project ? projects.get(project).folder : "";
    // A second reading of a path may meet a link that leads outside, which is no fault of the first.
    const printed = (typed: string) => {
      try {
        return findPrinted(root, projects, typed);
      } catch {
        return undefined;
      }
    };
    const place = (found: OnDisk, short?: string): Location => {
      const typed = childPath(project, path || section);
      if ([found.path, found.spelt].some((path) => isReserved(path) || isObsidianConfiguration(root, path))) {
        throw new HiveError(
          "FORBIDDEN",
          `${typed} is refused: .git, .trash and Obsidian's configuration are never served or written.`,
        );
      }
      const visible = access.canSee(found.path) && access.canSee(found.spelt);
      // The spelling on disk would show that a hidden note exists, and where a link to it leads.
      if (!visible) return { ...found, kind: "absent", label: typed, base, visible };
      let label: string | undefined;
      return {
        ...found,
        base,
        visible,
        // It can cost the listing of a folder, and a read that succeeds has no use for it.
        get label() {
          label ??= short && printed(short)?.path === found.path ? short : found.path;
          return label;
        },
      };
    };
    if (fromTop !== undefined) return place(findNote(root, joinTyped("", fromTop)));
    if (!path && section) return place(findSection(root, base, section), childPath(project, section));
    if (!project) return place(findPrinted(root, projects, path));

    const own = findNote(root, joinTyped(base, path));
    if (own.kind === "absent") {
      // A new context.md would put the project's 00-context.md out of sight.
      if (SECTIONS.has(path)) return place(findSection(root, base, path), childPath(project, path));
      const repeatsFolder = joinTyped(base, path).startsWith(`${base}/${base}/`);
      // A path that a reply printed may come back beside its project.
      const [head = "", ...rest] = path.split("/");
      const foreign = rest.length > 0 && findTyped(root, joinTyped(base, head)).kind === "absent";
      const again = repeatsFolder || foreign ? printed(path) : undefined;
      if (again && again.kind !== "absent" && again.path.startsWith(`${base}/`)) return place(again);
      if (repeatsFolder) {
        const cure = `Use path='${path.slice(base.length + 1)}', or leave project out.`;
        throw new HiveError(
          "INVALID_REQUEST",
          `${path} does not exist, and repeats the project's folder ${base}. ${cure}`,
        );
      }
    }
    if (own.spelt === base) return place(own, project);
    const inProject = own.spelt.startsWith(`${base}/`);
    return place(own, inProject ? childPath(project, own.spelt.slice(base.length + 1)) : undefined);
  }

  /** Like `locate`, for a file that must exist. */
  async locateFile(address: Address, access: Access): Promise<Location> {
    const location = this.locate(address, access);
    if (location.kind === "absent") throw await this.notFound(location, access);
    requireNotFolder(location);
    return location;
  }

  /** The error for an absent location, with the nearest names that exist. */
  async notFound({ spelt, base, label, visible }: Location, access: Access): Promise<HiveError> {
    const byName = new Map<string, string>();
    await inSlices(walk(this.root, base), ({ path }) => {
      if (access.canSee(path)) byName.set(basename(path), path);
    });
    const near = nearest(basename(visible ? spelt : label), byName.keys()).map((name) => byName.get(name));
    const hint = near.length > 0 ? ` Did you mean ${near.join(", ")}?` : "";
    return new HiveError("NOT_FOUND", `${label} not found.${hint} Call vault_list or vault_search to find a path.`, {
      forPerson: `${label} not found.${hint} \`hive search\` finds a note's path.`,
    });
  }

  isSymlink({ spelt }: Location): boolean {
    return lstatSync(join(this.root, spelt), { throwIfNoEntry: false })?.isSymbolicLink() ?? false;
  }

  /** Registers a hook that is awaited before a file is read or changed, to save text that is not on disk yet. */
  beforeAccess(flush: (path: string) => Promise<void>): void {
    this.flushers.add(flush);
  }

  async flush(path: string): Promise<void> {
    for (const flush of this.flushers) await flush(path);
  }

  /** The file as it is on disk now, without the flush. */
  peek(path: string): Promise<VaultFile | undefined> {
    return readVaultFile(this.root, path, this.settings.maxNoteBytes);
  }

  async read(path: string): Promise<Note | undefined> {
    await this.flush(path);
    const file = await this.peek(path);
    return file && asNote(file);
  }
}

export function requireNotFolder(location: Location): void {
  if (location.kind !== "folder") return;
  throw new HiveError(
    "INVALID_REQUEST",
    `${location.label || "The vault"} is a folder. Name a file in it; vault_list shows them.`,
    { forPerson: `${location.label || "The vault"} is a folder. Name a file in it.` },
  );
}

const OBSIDIAN_FILES = [
  "appearance.json",
  "core-plugins.json",
  "community-plugins.json",
  "workspace.json",
  "workspace-mobile.json",
  "app.json",
];

/** Obsidian's configuration folder can have any name that starts with a dot. It holds plugins, which are code. */
function isObsidianConfiguration(root: string, path: string): boolean {
  return [...path.matchAll(/(?:^|\/)\.[^/]+/g)].some(({ 0: name, index }) => {
    const folder = join(root, path.slice(0, index + name.length));
    return OBSIDIAN_FILES.some((file) => existsSync(join(folder, file)));
  });
}

/** Tries `.md` on a name that finds nothing. */
function findNote(root: string, path: string): OnDisk {
  const found = findTyped(root, path);
  if (found.kind !== "absent" || /\.md$/i.test(path)) return found;
  const note = findTyped(root, `${path}.md`);
  return note.kind === "absent" && namesOtherFile(path) ? found : note;
}

function findSection(root: string, folder: string, section: string): OnDisk {
  const name = section.toLowerCase();
  const file = SECTIONS.get(name);
  if (!file) {
    const known = [...SECTIONS.keys()];
    const cure = `The sections are ${known.join(", ")}; use path for any other note, and heading for a part of one.`;
    throw new HiveError("NOT_FOUND", `Section '${section}' not found.${didYouMean(section, known)} ${cure}`);
  }
  const bare = findTyped(root, childPath(folder, `${name}.md`));
  return bare.kind === "file" ? bare : findTyped(root, childPath(folder, file));
}

/** A vault-relative path, or else one that starts with a project's name, as in "api/plan.md" or "api/tasks". */
function findPrinted(root: string, projects: Projects, typed: string): OnDisk {
  const path = joinTyped("", typed);
  const direct = findNote(root, path);
  if (direct.kind !== "absent") return direct;
  const [head = "", ...rest] = path.split("/");
  const headExists = findTyped(root, head).kind !== "absent";
  const folder = typed.startsWith("./") || (headExists && rest.length === 0) ? undefined : projects.find(head);
  if (folder === undefined) return direct;
  const inProject = findNote(root, [folder, ...rest].join("/"));
  if (inProject.kind !== "absent") return inProject;
  const last = rest.at(-1) ?? "";
  if (SECTIONS.has(last)) return findSection(root, [folder, ...rest.slice(0, -1)].join("/"), last);
  return headExists ? direct : inProject;
}
