import { type Dirent, readdirSync } from "node:fs";
import { join } from "node:path";
import { isAbsent } from "../../common/errors.ts";
import { isReserved } from "./access.ts";

const TOOL_FOLDER = /(?:^|\/)(?:\.[^/]*|node_modules|dist|build|venv)\//;

export function isNote(path: string): boolean {
  return /\.md$/i.test(path);
}

/** True inside dot-folders and build output. Such files can be read by path, but no scan visits them. */
export function isUnscanned(path: string): boolean {
  return TOOL_FOLDER.test(path) || isReserved(path);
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
    let entries: Dirent[];
    try {
      entries = readdirSync(join(root, next), { withFileTypes: true });
    } catch (error) {
      // A missing root may be a drive that is not mounted.
      if (!isAbsent(error) || next === "") yield { kind: "unreadable", path: next, error };
      continue;
    }
    for (const entry of entries) {
      const path = childPath(next, entry.name);
      if (skip(entry.isDirectory() ? `${path}/` : path)) continue;
      if (entry.isDirectory()) {
        pending.push(path);
        yield { kind: "folder", path };
      } else if (entry.isFile()) yield { kind: "file", path };
      else if (entry.isSymbolicLink()) yield { kind: "symlink", path };
    }
  }
}
