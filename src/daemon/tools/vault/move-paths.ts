/** Works out which files a move takes, and where each one goes. */
import { lstatSync, mkdirSync, readdirSync, rmdirSync } from "node:fs";
import { join, posix } from "node:path";
import { HiveError } from "../../../common/errors.ts";
import { finishInSlices } from "../../async/slices.ts";
import { foldLookalikes, foldName } from "../../text/characters.ts";
import { isWithin } from "../../text/paths.ts";
import { type Access, isReserved } from "../../vault/access.ts";
import { namesOtherFile, parentOf } from "../../vault/paths.ts";
import type { Location } from "../../vault/vault.ts";
import { childPath, isNote } from "../../vault/walk.ts";
import type { Services } from "../parts.ts";
import type { Call } from "../tool.ts";
import { requireChangeable } from "./edit-note.ts";

type Parts = Pick<Services, "settings" | "vault" | "sharing">;
type Wish = { project: string; to: string };

export interface Relocation {
  from: string;
  to: string;
  isFolder: boolean;
  files: { from: string; to: string }[];
  /** The old folder and those in it, each before the ones that it holds. */
  folders: string[];
}

function refusal(cause: string): HiveError {
  return new HiveError("INVALID_REQUEST", `Nothing was moved: ${cause}`);
}

export function taken(path: string): HiveError {
  return new HiveError(
    "ALREADY_EXISTS",
    `Nothing was moved: ${path} already exists. Choose another name, or delete it first.`,
  );
}

/** In "Flow.excalidraw.md" the inner ending is part of the note's name, and links spell it without `.md`. */
function endsAlike(stem: string, typed: string): boolean {
  const ending = foldName(posix.extname(stem));
  return ending !== "" && ending === foldName(posix.extname(typed));
}

function fileDestination({ vault }: Pick<Services, "vault">, call: Call, source: Location, args: Wish): string {
  const locate = (path: string) => vault.locate({ project: args.project, path }, call.access);
  const name = posix.basename(source.path);
  let typed = args.to.replaceAll("\\", "/");
  const first = locate(typed);
  if (first.kind === "folder") typed = join(vault.root, first.spelt, name);
  else if (typed.endsWith("/")) typed += name;
  else if (!isNote(name) && !namesOtherFile(typed) && !foldName(typed).endsWith(foldName(posix.extname(name)))) {
    typed += posix.extname(name);
  } else if (isNote(name) && !isNote(typed) && endsAlike(name.slice(0, -".md".length), typed)) typed += ".md";
  const target = locate(typed);
  requireChangeable(target, call);
  const typedName = posix.basename(typed.replaceAll("\\", "/")).normalize("NFC");
  let { path } = target;
  if (target.kind === "file") {
    const respelt = [typedName, typedName + posix.extname(name)].find(
      (other) => foldLookalikes(other) === foldLookalikes(name),
    );
    if (path !== source.path) throw taken(target.label);
    if (!respelt || respelt === name) throw new HiveError("INVALID_REQUEST", `${source.label} is already there.`);
    path = childPath(parentOf(path), respelt);
    // A name that finds nothing on disk gains `.md`, which an attachment must not.
  } else if (!isNote(name) && !isNote(typedName)) path = path.replace(/\.md$/, "");
  call.access.requireWritable(path);
  return path;
}

function folderDestination({ vault }: Parts, call: Call, source: Location, { project, to }: Wish): string {
  // A path is located by way of a file in it, since a name that finds nothing would gain `.md`.
  const folderAt = (path: string) => {
    const inside = vault.locate({ project, path: `${path}/-.md` }, call.access);
    if (!inside.visible) throw new HiveError("FORBIDDEN", `Nothing was moved: the access policy does not allow ${to}.`);
    return parentOf(inside.path);
  };
  const exists = (path: string) => lstatSync(join(vault.root, path), { throwIfNoEntry: false }) !== undefined;
  const typed = to.replaceAll("\\", "/");
  const name = posix.basename(source.path);
  const named = folderAt(typed.replace(/\/+$/, "") || ".");
  const typedName = posix.basename(typed).normalize("NFC");
  if (named === source.path && typedName !== name && foldLookalikes(typedName) === foldLookalikes(name)) {
    const respelt = childPath(parentOf(named), typedName);
    if (!exists(respelt)) return respelt;
    throw refusal(`this disk takes ${respelt} for the same folder. Move it to another name first.`);
  }
  const path = exists(named) || typed.endsWith("/") ? folderAt(join(vault.root, named, name)) : named;
  if (path === source.path || named === source.path) throw refusal(`${source.label} is already there.`);
  if (isWithin(path, source.path)) throw refusal(`${source.label} cannot go inside itself. Choose another place.`);
  if (exists(path)) throw taken(path);
  return path;
}

/** All that the caller may see in a folder, scanned or not. What is hidden from it stays behind, and so stays hidden. */
function* contents({ vault, settings }: Parts, access: Access, top: string) {
  const folders = [top];
  const files: string[] = [];
  let bytes = 0;
  for (const folder of folders) {
    for (const name of readdirSync(join(vault.root, folder)).sort()) {
      const path = childPath(folder, name);
      if (!isReserved(path) && !access.canSee(path)) continue;
      const stats = lstatSync(join(vault.root, path), { throwIfNoEntry: false });
      if (!stats || /^\.hive-.*\.tmp$/.test(name)) continue;
      const isOrdinary = !isReserved(path) && (stats.isFile() || stats.isDirectory());
      if (!isOrdinary)
        throw refusal(`${path} is a link, or belongs to git or Obsidian. Ask the user to move the folder.`);
      // This refuses a configuration folder of Obsidian that has another name.
      if (name.startsWith(".")) vault.locate({ project: "", path: `./${path}` }, access);
      (stats.isFile() ? files : folders).push(path);
      if (stats.isFile()) bytes += stats.size;
      if (files.length > settings.maxMoveFiles || bytes > settings.maxMoveBytes) {
        throw new HiveError(
          "TOO_LARGE",
          `Nothing was moved: one move takes ${settings.maxMoveFiles} files (HIVE_MAX_MOVE_FILES) and ${settings.maxMoveBytes} bytes (HIVE_MAX_MOVE_BYTES). Move the folder in parts.`,
        );
      }
      yield;
    }
  }
  return { folders, files };
}

export async function relocation(parts: Parts, call: Call, source: Location, wish: Wish): Promise<Relocation> {
  const from = source.path;
  if (parts.vault.isSymlink(source) && from !== "") {
    throw new HiveError("INVALID_REQUEST", `${source.label} is a symlink to ${from}. Name that to move it.`);
  }
  if (source.kind !== "folder") {
    requireChangeable(source, call);
    const to = fileDestination(parts, call, source, wish);
    return { from, to, isFolder: false, files: [{ from, to }], folders: [] };
  }
  if (from === "") throw refusal("that is the whole vault. Name a note or a folder in it.");
  const shared = parts.sharing.list().find(({ folder }) => isWithin(foldName(folder), foldName(from)));
  if (shared) {
    throw refusal(
      `${shared.folder} is shared, and the team would lose its notes. Ask the user to stop sharing it first.`,
    );
  }
  const to = folderDestination(parts, call, source, wish);
  const { folders, files } = await finishInSlices(contents(parts, call.access, from), call.signal);
  if (files.length === 0) throw refusal(`${source.label} holds no file.`);
  return {
    from,
    to,
    isFolder: true,
    folders,
    files: files.map((path) => ({ from: path, to: to + path.slice(from.length) })),
  };
}

/** Once the files have moved, takes the empty folders along. One that still holds something stays. */
export function moveEmptyFolders(root: string, { from, to, folders }: Relocation): void {
  for (const folder of folders.toReversed()) {
    try {
      mkdirSync(join(root, to + folder.slice(from.length)), { recursive: true });
      rmdirSync(join(root, folder));
    } catch {
      // A folder that cannot be removed stays, and the move is still complete.
    }
  }
}
