/** The files that rank last: conflict copies, and those that the user has excluded in Obsidian. */
import { isConflictCopy } from "../../vault/conflict-copy.ts";
import { readObsidianSettings } from "../../vault/obsidian-settings.ts";

/** The names that Syncthing, Dropbox, Nextcloud, ownCloud and Obsidian Sync give. */
const SYNC_CONFLICT = /(?:\.sync-conflict-\d{8}-\d{6}|\([^()/]*conflicted copy[^()/]*\)|_conflict-\d{8}-\d{6})[^/]*$/i;
const REREAD_MS = 1000;
const MAX_PATTERN = 200;

/** Obsidian takes a filter between slashes as a pattern, and any other as the start of a path. */
function matcherOf(filter: unknown): (path: string) => boolean {
  if (typeof filter !== "string" || filter.trim() === "") return () => false;
  const source = /^\/(.+)\/$/.exec(filter.trim())?.[1];
  const start = filter.trim().normalize().toLowerCase();
  if (source === undefined) return (path) => path.toLowerCase().startsWith(start);
  try {
    const pattern = new RegExp(source.length > MAX_PATTERN ? "$^" : source, "i");
    return (path) => pattern.test(path);
  } catch {
    return () => false;
  }
}

export class Demotion {
  private readonly root: string;
  private excluded: ((path: string) => boolean)[] = [];
  private readAt = Number.NEGATIVE_INFINITY;

  constructor(root: string) {
    this.root = root;
  }

  /** Why the file ranks last, or "". */
  markOf(path: string): string {
    if (isConflictCopy(path) || SYNC_CONFLICT.test(path)) return "conflict copy";
    if (performance.now() > this.readAt + REREAD_MS) {
      const filters = readObsidianSettings(this.root, "app.json").userIgnoreFilters;
      this.excluded = Array.isArray(filters) ? filters.map(matcherOf) : [];
      this.readAt = performance.now();
    }
    return this.excluded.some((matches) => matches(path.normalize())) ? "excluded in Obsidian" : "";
  }
}
