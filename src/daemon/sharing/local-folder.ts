/** The vault's side of a shared folder: what is there, and what of it may leave the machine. */

import { lstatSync } from "node:fs";
import { join, posix } from "node:path";
import { setImmediate } from "node:timers/promises";
import { errorMessage, HiveError, isAbsent } from "../../common/errors.ts";
import { inSlices } from "../async/slices.ts";
import type { ObjectId } from "../notebook/git/objects.ts";
import { newPathProblem } from "../notebook/names.ts";
import { findMarkerBlocks } from "../notebook/workspace/conflict-markers.ts";
import { ignoresOf } from "../notebook/workspace/ignore-rules.ts";
import { identityOf } from "../notebook/workspace/location.ts";
import { stampOf } from "../storage/file-stamp.ts";
import { foldName } from "../text/characters.ts";
import { foldersAbove } from "../text/paths.ts";
import { findOnDisk } from "../vault/paths.ts";
import { type Found, isGenerated, isUnscanned, walk } from "../vault/walk.ts";
import type { SharingDatabase } from "./database.ts";
import { hasGitMarkers, heldSecrets } from "./guards/content.ts";
import type { FolderParts, Skipped } from "./parts.ts";
import { idOf, plainText } from "./plain-text.ts";
import type { LocalChange } from "./records.ts";

const ATTACHMENT =
  /\.(?:png|jpe?g|gif|webp|avif|bmp|svg|heic|pdf|mp[34]|m4a|wav|ogg|flac|mov|mkv|webm|zip|gz|docx|xlsx|pptx)$/i;
const READS_PER_SLICE = 32;

interface Reading {
  /** The file's stat when it was read. */
  stamp: string;
  /** Stays the same while the file is saved in place. */
  identity: string;
  changedAt: number;
  id: ObjectId;
  /** Kept only while it differs from the baseline. */
  text: string | undefined;
}

export interface FolderScan {
  /** Tells the folder from another that takes its place. Undefined if there is none. */
  identity: string | undefined;
  /** Every file that was read, also those that are held back for their text. */
  readings: Map<string, Reading>;
  /** The files that take part. */
  files: Map<string, ObjectId>;
  changes: LocalChange[];
  skipped: Map<string, Skipped & { digest?: string }>;
  /** Every file, folder and link, by its path in NFC. */
  found: Map<string, Found>;
  /** True for a path that keeps its baseline, and is neither sent nor overwritten. */
  isHeld(path: string): boolean;
}

type Parts = Pick<FolderParts, "settings" | "vault" | "access" | "folder"> & {
  database: Pick<SharingDatabase, "bases" | "baseText" | "isAllowed">;
};

/** Why no file of this name is shared, in either direction. */
export function nameProblem(path: string): string | undefined {
  if (ATTACHMENT.test(path)) return "is an attachment, and the notebook holds text only";
  return posix.basename(path).startsWith(".") ? "is a dot-file" : newPathProblem(path);
}

/** Why a changed text does not leave the machine. The digest is that of its secrets. */
export function objectionTo(
  { settings, database }: Parts,
  path: string,
  text: string,
): { reason: string; digest?: string } | undefined {
  if (Buffer.byteLength(text) > settings.maxNotebookFileBytes) {
    return { reason: "is larger than HIVE_MAX_NOTEBOOK_FILE_BYTES" };
  }
  if (hasGitMarkers(text) || findMarkerBlocks(text).length > 0) return { reason: "holds conflict markers" };
  const secret = heldSecrets(text);
  if (!secret || database.isAllowed(path, secret.digest)) return undefined;
  // A secret that came from the notebook is there already.
  if (heldSecrets(database.baseText(path) ?? "")?.digest === secret.digest) return undefined;
  return { reason: `appears to hold a secret (${secret.kind}, line ${secret.line})`, digest: secret.digest };
}

export class LocalFolder {
  private readings = new Map<string, Reading>();
  private readonly isLitter = ignoresOf("");

  constructor(private readonly parts: Parts) {}

  /** Such a path is not even listed. A folder's path ends in a slash. */
  readonly isPrivate = (path: string): boolean =>
    isUnscanned(path) ||
    isGenerated(this.parts.vault.root, path) ||
    this.isLitter(path) ||
    !this.parts.access.canSee(path.replace(/\/$/, ""));

  /** `announced` files are read even where their stat is unchanged: two saves can share one tick of the clock. */
  async scan(announced: ReadonlySet<string>, signal: AbortSignal): Promise<FolderScan> {
    const { vault, folder, database } = this.parts;
    const root = vault.require();
    const top = findOnDisk(root, folder);
    if (foldName(top.path) !== folder.toLowerCase() || top.kind === "file") {
      throw new HiveError("INVALID_REQUEST", `${folder} is a file or a symlink. Share a real folder.`);
    }
    const shut = new Set<string>();
    const scan: FolderScan = {
      identity: identityOf(join(root, top.path)),
      readings: new Map(),
      files: new Map(),
      changes: [],
      skipped: new Map(),
      found: new Map([[folder, { kind: "folder", path: top.path }]]),
      isHeld: (path) =>
        scan.skipped.has(path) ||
        this.isPrivate(path) ||
        (shut.size > 0 && foldersAbove(path).some((above) => shut.has(above))),
    };
    const skip = (path: string, reason: string) => scan.skipped.set(path, { path, reason, allowable: false });
    const unread: [path: string, onDisk: string][] = [];
    const visit = (found: Found) => {
      const path = folder + found.path.slice(top.path.length).normalize("NFC");
      const twin = scan.found.get(path);
      scan.found.set(path, found);
      if (found.kind === "symlink" || found.kind === "unreadable" || (twin && twin.path !== found.path)) {
        const odd = found.kind === "unreadable" ? "cannot be listed" : "has a twin in another Unicode form";
        skip(path, found.kind === "symlink" ? "is a symlink" : odd);
        shut.add(path);
      } else if (found.kind === "file") {
        const problem = nameProblem(path);
        if (problem) skip(path, problem);
        else unread.push([path, found.path]);
      }
    };
    await inSlices(walk(root, top.path, this.isPrivate), visit, signal);

    for (const [index, [path, onDisk]] of unread.entries()) {
      if (index % READS_PER_SLICE === READS_PER_SLICE - 1) await setImmediate(undefined, { signal });
      if (scan.isHeld(path)) continue;
      try {
        const reading = await this.read(path, onDisk, announced.has(path));
        if (!reading) continue;
        scan.readings.set(path, reading);
        const objection = reading.text === undefined ? undefined : objectionTo(this.parts, path, reading.text);
        if (objection) scan.skipped.set(path, { path, allowable: "digest" in objection, ...objection });
        else {
          scan.files.set(path, reading.id);
          if (reading.text !== undefined) scan.changes.push({ path, text: reading.text });
        }
      } catch (error) {
        if (!isAbsent(error)) skip(path, `is not shared. ${errorMessage(error)}`);
      }
    }
    this.readings = scan.readings;
    for (const path of database.bases.keys()) {
      if (!scan.files.has(path) && !scan.isHeld(path)) scan.changes.push({ path, text: null });
    }
    return scan;
  }

  private async read(path: string, onDisk: string, announced: boolean): Promise<Reading | undefined> {
    const { vault, database } = this.parts;
    const stats = lstatSync(join(vault.root, onDisk));
    if (!stats.isFile()) throw new HiveError("STALE", "It is no longer a regular file.");
    const stamp = stampOf(stats);
    const base = database.bases.get(path)?.local;
    const last = this.readings.get(path);
    if (last?.stamp === stamp && !announced) {
      if (last.id === base) return { ...last, text: undefined };
      if (last.text !== undefined) return last;
    }
    const file = await vault.peek(onDisk);
    if (!file) return undefined;
    const text = plainText(file.bytes, path);
    const id = idOf(text);
    const identity = `${stats.ino}-${stats.birthtimeMs}`;
    return { stamp, identity, changedAt: stats.ctimeMs, id, text: id === base ? undefined : text };
  }
}
