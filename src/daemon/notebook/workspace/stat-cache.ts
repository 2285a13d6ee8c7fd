/** What earlier scans worked out about a workspace's entries. Every scan still lists each folder and stats each file. */
import type { Dirent, Stats } from "node:fs";
import { childPath } from "../../vault/walk.ts";
import type { LineRange } from "../failure.ts";
import type { ObjectId } from "../git/objects.ts";
import { type Ignores, ignoresOf, readIgnoreFile } from "./ignore-rules.ts";

export interface CachedStat extends Pick<Stats, "ino" | "size" | "mtimeMs" | "ctimeMs"> {
  id: ObjectId;
  blocks: LineRange[];
}

export interface StatEntry {
  /** As the notebook spells them. */
  readonly name: string;
  readonly path: string;
  readonly onDisk: string;
  readonly absolute: string;
  readonly kind: "folder" | "link" | "other";
  readonly ignored: boolean;
  /** A folder's entries, by name on disk. */
  inner: Map<string, StatEntry> | undefined;
  /** Set only if the file was read a clock tick or more after its last change. */
  seen: CachedStat | undefined;
  /** The version that the baseline's folder of this id lists. */
  listed: { folder: ObjectId; id: ObjectId | null } | undefined;
}

const UNSEEN = { inner: undefined, seen: undefined, listed: undefined };

function kindOf(found: Dirent): StatEntry["kind"] {
  if (found.isDirectory()) return "folder";
  return found.isSymbolicLink() ? "link" : "other";
}

export class StatCache {
  readonly root: StatEntry;
  ignores: Ignores = ignoresOf("");
  private ignoreText = "";

  constructor(folder: string) {
    this.root = { name: "", path: "", onDisk: "", absolute: folder, kind: "folder", ignored: false, ...UNSEEN };
  }

  /** A change of the ignore rules empties the cache. */
  readRules(): void {
    const text = readIgnoreFile(this.root.absolute);
    if (text === this.ignoreText) return;
    this.ignores = ignoresOf(text);
    this.ignoreText = text;
    this.root.inner = undefined;
  }

  /** The entries for a fresh listing of a folder. Those that are gone are forgotten. */
  entries(folder: StatEntry, listing: Dirent[]): StatEntry[] {
    const known = folder.inner ?? new Map<string, StatEntry>();
    folder.inner = known;
    const entries = listing.map((found) => {
      const earlier = known.get(found.name);
      if (earlier?.kind === kindOf(found)) return earlier;
      const entry = this.describe(folder, found);
      known.set(found.name, entry);
      return entry;
    });
    if (known.size > entries.length) {
      const kept = new Set(entries);
      for (const [name, entry] of known) if (!kept.has(entry)) known.delete(name);
    }
    return entries;
  }

  private describe(folder: StatEntry, found: Dirent): StatEntry {
    const name = found.name.normalize("NFC");
    const path = childPath(folder.path, name);
    const spelled = childPath(folder.onDisk, found.name);
    const kind = kindOf(found);
    const ignored = this.ignores(kind === "folder" ? `${path}/` : path);
    const onDisk = spelled === path ? path : spelled;
    return { name, path, onDisk, absolute: `${folder.absolute}/${found.name}`, kind, ignored, ...UNSEEN };
  }
}
