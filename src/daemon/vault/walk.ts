import { type Dirent, existsSync, lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { isAbsent } from "../../common/errors.ts";
import { isReserved } from "./access.ts";

const TOOL_FOLDER = /(?:^|\/)(?:\.[^/]*|node_modules)\//;
/** Ordinary words, which name a tool's output only where its files say so. */
const OUTPUT_NAME = /(?<=^|\/)(?:dist|build|venv)\//g;
const OUTPUT_MARKS = ["pyvenv.cfg", "CACHEDIR.TAG", "CMakeCache.txt"];
const BUILD_FILES = ["package.json", "pyproject.toml", "setup.py", "build.gradle", "build.gradle.kts", "pubspec.yaml"];

export function isNote(path: string): boolean {
  return /\.md$/i.test(path);
}

/** True inside dot-folders and node_modules. Such files can be read by path, but no scan visits them. */
export function isUnscanned(path: string): boolean {
  return TOOL_FOLDER.test(path) || isReserved(path);
}

/** True inside a Python environment or a build's output, which scans leave out too. A folder's path ends with a slash. */
export function isGenerated(root: string, path: string): boolean {
  return [...path.matchAll(OUTPUT_NAME)].some(({ 0: name, index }) => {
    const parent = join(root, path.slice(0, index));
    return (
      OUTPUT_MARKS.some((mark) => existsSync(join(parent, name, mark))) ||
      BUILD_FILES.some((file) => existsSync(join(parent, file)))
    );
  });
}

/** Windows lists a cloud drive's placeholder as a link, and only `lstat` tells that it is a file or a folder. */
export function confirmedType(
  folder: string,
  entry: Dirent,
): Pick<Dirent, "isFile" | "isDirectory" | "isSymbolicLink"> {
  if (!entry.isSymbolicLink()) return entry;
  try {
    return lstatSync(join(folder, entry.name));
  } catch {
    return entry;
  }
}

export function childPath(folder: string, name: string): string {
  return folder ? `${folder}/${name}` : name;
}

export type Found =
  | { kind: "file" | "folder" | "symlink"; path: string }
  /** A folder that could not be listed. What it held is unknown, not gone. */
  | { kind: "unreadable"; path: string; error: unknown };

/**
 * Everything below a vault folder, in no set order. Symlinks are reported and never followed: what
 * one points to inside the vault is found under its own name, and the outside is not ours.
 */
export function* walk(root: string, folder = "", skip: (path: string) => boolean = isUnscanned): Generator<Found> {
  const pending = [folder];
  for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
    const folderOnDisk = join(root, next);
    let entries: Dirent[];
    try {
      entries = readdirSync(folderOnDisk, { withFileTypes: true });
    } catch (error) {
      // A missing root may be a drive that is not mounted.
      if (!isAbsent(error) || next === "") yield { kind: "unreadable", path: next, error };
      continue;
    }
    for (const entry of entries) {
      const path = childPath(next, entry.name);
      const type = confirmedType(folderOnDisk, entry);
      if (skip(type.isDirectory() ? `${path}/` : path)) continue;
      if (type.isDirectory()) {
        if (isGenerated(folderOnDisk, `${entry.name}/`)) continue;
        pending.push(path);
        yield { kind: "folder", path };
      } else if (type.isFile()) yield { kind: "file", path };
      else if (type.isSymbolicLink()) yield { kind: "symlink", path };
    }
  }
}
