/** From a path as a caller typed it to the one name that its file has inside the vault. */

import { lstatSync, readdirSync, realpathSync, type Stats, statSync } from "node:fs";
import { basename, extname, isAbsolute, join, relative, sep } from "node:path";
import { HiveError, isAbsent } from "../../common/errors.ts";
import { foldLookalikes, foldName } from "../text/characters.ts";
import { explainIoError } from "./io-errors.ts";
import { childPath } from "./walk.ts";

const MAX_PATH_LENGTH = 4096;

function outside(path: string): HiveError {
  return new HiveError(
    "FORBIDDEN",
    `${path} leads out of the vault. Use a path that vault_list or vault_search gives.`,
    { forPerson: `${path} leads out of the vault. Give a path that starts at the vault's top folder.` },
  );
}

/** `absolute` as a slash path below `root`, or undefined if it lies elsewhere. */
export function pathWithin(root: string, absolute: string): string | undefined {
  const path = relative(root, absolute).split(sep).join("/");
  return path === ".." || path.startsWith("../") || isAbsolute(path) ? undefined : path;
}

/** Joins a typed path to a vault folder, settling `.` and `..` without a look at the disk. */
export function joinTyped(folder: string, typed: string): string {
  if (typed.length > MAX_PATH_LENGTH) {
    throw new HiveError("INVALID_REQUEST", `A path can have at most ${MAX_PATH_LENGTH} characters.`);
  }
  if (/[\p{Cc}\p{Cs}]/u.test(typed)) {
    throw new HiveError("INVALID_REQUEST", `The path ${JSON.stringify(typed)} holds a control character.`);
  }
  if (isAbsolute(typed) || /^([a-z]:|~)[\\/]/i.test(typed)) throw outside(typed);
  const segments = folder ? folder.split("/") : [];
  for (const segment of typed.split(/[\\/]/)) {
    if (segment === ".." && segments.pop() === undefined) throw outside(typed);
    if (segment !== ".." && segment !== "." && segment !== "") segments.push(segment);
  }
  return segments.join("/");
}

const OTHER_TYPES = new Set(
  `base bib c canvas cfg conf cpp css csv docx excalidraw gif go h htm html ics ini ipynb java jpeg jpg js json jsonl jsx
   log markdown mdx mjs mp3 mp4 org pdf png ps1 py rb rs rst sh sql svg tex toml ts tsv tsx txt webp xlsx xml yaml yml zip`.split(
    /\s+/,
  ),
);

/** True when a name ends in a file type. "J.Smith", "example.com", ".NET" and "Node.js" are titles of notes. */
export function namesOtherFile(path: string): boolean {
  const name = basename(path);
  if (/^\p{Lu}.*\.js$/u.test(name)) return false;
  return /^\.[a-z_]\S*$/.test(name) || OTHER_TYPES.has(extname(name).slice(1).toLowerCase());
}

export function parentOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf("/")));
}

export interface OnDisk {
  /** With symlinks resolved, and the part that exists spelt as on disk. */
  path: string;
  /** The same before symlinks were resolved. An access policy must allow both. */
  spelt: string;
  kind: "file" | "folder" | "absent";
}

function unlessAbsent<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch (error) {
    if (isAbsent(error)) return undefined;
    throw error;
  }
}

function entryAt(absolute: string): Stats | undefined {
  return unlessAbsent(() => lstatSync(absolute, { throwIfNoEntry: false }));
}

function spelling(folder: string, name: string, fold: (name: string) => string): string | undefined {
  if (entryAt(join(folder, name))) return name;
  const folded = fold(name);
  const alike = unlessAbsent(() => readdirSync(folder))?.filter((entry) => fold(entry) === folded) ?? [];
  return (
    alike.find((entry) => entry.normalize("NFC") === name.normalize("NFC")) ??
    alike.find((entry) => foldName(entry) === foldName(name)) ??
    alike[0]
  );
}

/** Like `findOnDisk`, for a path that somebody typed: a plain apostrophe, dash or space finds a typographic one. */
export function findTyped(root: string, path: string): OnDisk {
  return findOnDisk(root, path, foldLookalikes);
}

/** Finds a clean vault-relative path on disk. `root` is a real path. */
export function findOnDisk(root: string, path: string, fold = foldName): OnDisk {
  try {
    const missing = path && !entryAt(join(root, path)) ? path.split("/") : [];
    let existing = missing.length > 0 ? "" : path;
    for (const segment of [...missing]) {
      const name = spelling(join(root, existing), segment, fold);
      if (name === undefined) break;
      existing = childPath(existing, name);
      missing.shift();
    }
    const real = unlessAbsent(() => realpathSync.native(join(root, existing)));
    if (real === undefined)
      throw new HiveError("FORBIDDEN", `${existing} is a symlink to nothing. Repair or remove it.`);
    const inside = pathWithin(root, real);
    if (inside === undefined) throw outside(path);
    if (missing.length === 0)
      return { path: inside, spelt: existing, kind: statSync(real).isDirectory() ? "folder" : "file" };
    const rest = missing.join("/").normalize("NFC");
    return { path: childPath(inside, rest), spelt: childPath(existing, rest), kind: "absent" };
  } catch (error) {
    throw explainIoError(`look up ${path}`, error);
  }
}

export const LESSONS_FILE = "90-lessons.md";

export function isLessonsFile(path: string): boolean {
  return foldName(basename(path)) === LESSONS_FILE;
}
