/** Finds how a workspace differs from its baseline, reading only the files that may have changed. */

import { closeSync, constants, type Dirent, lstatSync, openSync, readdirSync, readFileSync, type Stats } from "node:fs";
import { errorCode, isAbsent } from "../../../common/errors.ts";
import type { Settings } from "../../../common/settings/load.ts";
import { inSlices } from "../../async/slices.ts";
import { foldersAbove } from "../../text/paths.ts";
import { type FileAtFault, NotebookError } from "../failure.ts";
import { makeObject, type ObjectId } from "../git/objects.ts";
import type { Tree } from "../git/tree.ts";
import { contentProblem, newPathProblem, pathProblem } from "../names.ts";
import type { Baseline, Contents, Versions } from "./baseline.ts";
import { findMarkerBlocks } from "./conflict-markers.ts";
import type { CachedStat, StatCache, StatEntry } from "./stat-cache.ts";

/** A file's clock moves in ticks, so a second save soon after the first can leave its stat as it was. */
const TICK_MS = 40;
const COARSE_TICK_MS = 2500;

export const LINK = "is a symbolic link";

/** Reading the clock after every file would cost a tenth of a scan. */
const FILES_AT_ONCE = 16;

/** Never follows a link, and never waits on a pipe that took the file's place. */
export function readPlainFile(file: string): Buffer {
  const descriptor = openSync(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    return readFileSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

function isAsSeen(seen: CachedStat, now: Stats): boolean {
  return seen.ctimeMs === now.ctimeMs && seen.mtimeMs === now.mtimeMs && seen.size === now.size && seen.ino === now.ino;
}

interface Parts {
  settings: Settings;
  baseline: Baseline;
  contents: Contents;
  statCache: StatCache;
}

export class WorkspaceScan {
  /** The files that differ from the baseline. Their content is in `contents`. */
  readonly changes: Versions = new Map();
  /** Files and folders that cannot be in a notebook, each with the reason. */
  readonly invalid = new Map<string, string>();
  readonly marked: FileAtFault[] = [];
  unchanged = 0;
  bytes = 0;
  private readonly present = new Set<string>();
  private readonly otherSpelling = new Map<string, string>();
  private readonly started = Date.now();
  private readonly parts: Parts;
  private tracked = 0;

  private constructor(parts: Parts) {
    this.parts = parts;
    parts.statCache.readRules();
  }

  static async of(parts: Parts, signal: AbortSignal): Promise<WorkspaceScan> {
    const scan = new WorkspaceScan(parts);
    await inSlices(scan.batches(), (visit) => visit(), signal);
    if (scan.tracked < parts.baseline.count || scan.invalid.size > 0) {
      await inSlices(parts.baseline.paths(), (path) => scan.noteIfGone(path), signal);
    }
    return scan;
  }

  /** True for a path of which nothing is known, and which is therefore neither published nor rewritten. */
  skips(path: string): boolean {
    if (this.parts.statCache.ignores(path)) return true;
    return this.invalid.size > 0 && [...foldersAbove(path), path].some((place) => this.invalid.has(place));
  }

  version(path: string): ObjectId | null {
    const changed = this.changes.get(path);
    return changed === undefined ? this.parts.baseline.get(path) : changed;
  }

  /** The disk may spell a name in another Unicode form than the notebook does. */
  onDisk(path: string): string {
    if (this.otherSpelling.size === 0) return path;
    const known = [...foldersAbove(path), path].findLast((place) => this.otherSpelling.has(place));
    return known === undefined ? path : this.otherSpelling.get(known) + path.slice(known.length);
  }

  private noteIfGone(path: string): void {
    if (!this.present.has(path) && !this.skips(path)) this.changes.set(path, null);
  }

  private *batches(): Generator<() => void> {
    const { baseline, statCache } = this.parts;
    const pending = [statCache.root];
    for (let folder = pending.pop(); folder; folder = pending.pop()) {
      const files: StatEntry[] = [];
      for (const entry of statCache.entries(folder, this.list(folder))) {
        if (entry.ignored) continue;
        if (entry.path !== entry.onDisk) this.otherSpelling.set(entry.path, entry.onDisk);
        if (entry.kind !== "folder") files.push(entry);
        else if (this.isWellNamed(entry.path)) pending.push(entry);
      }
      const tree = baseline.tree.subtree(folder.path);
      for (let start = 0; start < files.length; start += FILES_AT_ONCE) {
        yield () => {
          for (const file of files.slice(start, start + FILES_AT_ONCE)) this.visit(file, tree);
        };
      }
    }
  }

  private list({ path, absolute }: StatEntry): Dirent[] {
    try {
      return readdirSync(absolute, { withFileTypes: true });
    } catch (error) {
      if (path === "") throw error;
      this.noteUnread(path, error);
      return [];
    }
  }

  private isWellNamed(path: string): boolean {
    const problem = pathProblem(path);
    if (problem !== undefined) this.invalid.set(path, problem);
    return problem === undefined;
  }

  private noteUnread(path: string, error: unknown): void {
    // A name that is not UTF-8 is listed with replacement characters, under which it cannot be found.
    if (isAbsent(error) && !path.includes("\uFFFD")) return;
    this.invalid.set(path, `cannot be read (${errorCode(error) ?? "unknown cause"})`);
  }

  /** `tree` is the baseline's version of the folder that holds the entry. */
  private visit(entry: StatEntry, tree: Tree): void {
    const { path, kind } = entry;
    const { baseline, settings } = this.parts;
    if (entry.listed?.folder !== tree.id) entry.listed = { folder: tree.id, id: tree.get(entry.name) ?? null };
    const base = baseline.held.has(path) ? baseline.get(path) : entry.listed.id;
    let found: CachedStat | string;
    try {
      if (this.present.has(path)) found = "exists twice, in two Unicode forms";
      else if (kind === "link") found = LINK;
      else found = (base === null ? newPathProblem(path) : undefined) ?? this.look(entry, base);
    } catch (error) {
      this.noteUnread(path, error);
      return;
    }
    if (typeof found === "string") {
      this.invalid.set(path, found);
      this.changes.delete(path);
      return;
    }
    this.present.add(path);
    this.bytes += found.size;
    if (base !== null) this.tracked++;
    if (found.id === base) this.unchanged++;
    else this.changes.set(path, found.id);
    if (found.blocks.length > 0) this.marked.push({ path, ranges: found.blocks });
    if (this.present.size > settings.maxNotebookFiles) throw tooLarge("HIVE_MAX_NOTEBOOK_FILES");
    if (this.bytes > settings.maxNotebookBytes) throw tooLarge("HIVE_MAX_NOTEBOOK_BYTES");
  }

  /** The file's state, or why it cannot be in a notebook. */
  private look(entry: StatEntry, base: ObjectId | null): CachedStat | string {
    const { settings, contents } = this.parts;
    const { absolute: file, seen } = entry;
    const stats = lstatSync(file);
    if (seen?.id === base && isAsSeen(seen, stats)) return seen;
    if (!stats.isFile()) return "is not a regular file";
    if (stats.size > settings.maxNotebookFileBytes) return "is larger than HIVE_MAX_NOTEBOOK_FILE_BYTES";
    const bytes = readPlainFile(file);
    const problem = contentProblem(bytes);
    if (problem !== undefined) return problem;
    const { id } = makeObject("blob", bytes);
    if (id !== base) contents.add(bytes);
    const { ino, size, mtimeMs, ctimeMs } = stats;
    const blocks = bytes.includes("<<<<<<< local") ? findMarkerBlocks(bytes.toString()) : [];
    const cached = { id, blocks, ino, size, mtimeMs, ctimeMs };
    const tick = ctimeMs % 10 === 0 ? COARSE_TICK_MS : TICK_MS;
    if (Math.max(ctimeMs, mtimeMs) + tick < this.started) entry.seen = cached;
    return cached;
  }
}

export function tooLarge(setting: string): NotebookError {
  return new NotebookError(
    "INVALID_REQUEST",
    `The notebook would be larger than ${setting} allows. Remove files, list them in .hiveignore, or raise the setting.`,
  );
}
