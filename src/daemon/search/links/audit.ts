/** Goes through the indexed notes for what is wrong with them, in short slices. */

import { posix } from "node:path";
import { DAY_MS } from "../../../common/time.ts";
import { inSlices } from "../../async/slices.ts";
import { anchorFinder } from "../../text/markdown/anchors.ts";
import { isWithin } from "../../text/paths.ts";
import type { Access } from "../../vault/access.ts";
import { isNote } from "../../vault/walk.ts";
import { pathsBelow } from "../filter.ts";
import type { Flaw } from "../indexing/frontmatter-checks.ts";
import type { SkippedNote } from "../indexing/index-writer.ts";
import { isPdf } from "../pdf/pdf-reader.ts";
import type { Reader } from "../reader.ts";
import { staleBefore } from "./graph.ts";
import type { LinkResolver } from "./resolver.ts";
import { type StoredLink, unpackLinks } from "./resolver.ts";

export const CHECKS = ["frontmatter", "stale", "links"] as const;
export type AuditCheck = (typeof CHECKS)[number];

export interface AuditFinding extends Flaw {
  path: string;
}

export interface AuditRequest {
  folder: string;
  checks: readonly AuditCheck[];
  access: Access;
  /** How many findings to keep. All are counted. */
  limit: number;
  /** Asked about a link's target that the index lacks: it holds no folders, symlinks or build output. */
  isOnDisk(path: string): boolean;
  /** Whether a note must have `id`, `type` and `status`. */
  needsOwnKeys(path: string): boolean;
}

export interface Findings {
  errors: number;
  warnings: number;
  /** Errors come before warnings. */
  first: AuditFinding[];
}

interface Row {
  path: string;
  since: number;
  flaws: string | null;
  links: string | null;
}

/** Neither a path nor broken: something on disk that the index does not hold. */
interface Destination {
  path: string | undefined;
  isBroken: boolean;
}

/** A template fills these in later. */
const PLACEHOLDER = /\{\{|<%|\$\{/;
const MAX_NAMESAKES = 100;
const PAGE_NOTES = 200;
const SHOWN_CHARACTERS = 200;

function written({ style, target, anchor }: StoredLink): string {
  const reference = (anchor ? `${target}#${anchor}` : target).slice(0, SHOWN_CHARACTERS);
  return style === "wiki" ? `[[${reference}]]` : `(${reference})`;
}

export class Audit {
  private followed = { folder: "", wiki: new Map<string, Destination>(), markdown: new Map<string, Destination>() };
  private readonly onDisk = new Map<string, boolean>();
  private readonly anchors = new Map<string, ((anchor: string) => boolean) | undefined>();

  constructor(
    private readonly reader: Reader,
    private readonly resolver: LinkResolver,
    private readonly request: AuditRequest,
  ) {}

  /** A skipped file is an error under every check, as none could look at it. */
  async run(staleDays: number, skipped: readonly SkippedNote[], signal: AbortSignal): Promise<Findings> {
    const { folder, access, limit } = this.request;
    const counts = { error: 0, warning: 0 };
    const kept: Record<Flaw["severity"], AuditFinding[]> = { error: [], warning: [] };
    const take = (found: AuditFinding | undefined) => {
      if (found && counts[found.severity]++ < limit) kept[found.severity].push(found);
    };
    for (const { path, reason } of skipped) {
      const inFolder = isWithin(path, folder);
      // A scanned or locked PDF is an ordinary thing to keep.
      if (inFolder && access.canSee(path))
        take({ path: path || ".", severity: isPdf(path) ? "warning" : "error", message: `Unreadable: ${reason}` });
    }
    await inSlices(this.findings(staleBefore(staleDays)), take, signal);
    return { errors: counts.error, warnings: counts.warning, first: [...kept.error, ...kept.warning].slice(0, limit) };
  }

  /** Also yields after each note and link that is sound, so that a slice can end there. */
  private *findings(stale: number): Generator<AuditFinding | undefined> {
    const { checks, access } = this.request;
    for (const { path, since, flaws, links } of this.notes()) {
      yield;
      if (!access.canSee(path)) continue;
      const listed: Flaw[] = flaws && checks.includes("frontmatter") ? JSON.parse(flaws) : [];
      for (const flaw of listed) if (!flaw.ownKeys || this.request.needsOwnKeys(path)) yield { path, ...flaw };
      if (since < stale && isNote(path) && checks.includes("stale")) {
        const message = `Stale (not updated for ${Math.floor((Date.now() - since) / DAY_MS)} days)`;
        yield { path, severity: "warning", message };
      }
      for (const link of checks.includes("links") ? unpackLinks(links) : []) {
        const fault = this.faultOf(path, link);
        yield fault === undefined ? undefined : { path, severity: "warning", message: fault };
      }
    }
  }

  /** A page at a time: an open cursor would keep other calls from using the connection. */
  private *notes(): Generator<Row> {
    const page = this.reader.sql<Row>(
      `SELECT path, coalesce(agesFrom, modified) AS since, flaws, links FROM files CROSS JOIN graph ON file = id
       WHERE path > ? AND path < ? ORDER BY path LIMIT ${PAGE_NOTES}`,
    );
    const [first, end] = pathsBelow(this.request.folder);
    for (let after: string | undefined = first; after !== undefined; ) {
      const rows = page.all(after, end);
      yield* rows;
      after = rows.at(-1)?.path;
    }
  }

  private faultOf(from: string, link: StoredLink): string | undefined {
    const { target, anchor, line } = link;
    const { path, isBroken } = this.follow(from, link);
    if (!isBroken && (path === undefined || anchor === "" || this.finderOf(path)?.(anchor) !== false)) return undefined;
    if (PLACEHOLDER.test(target + anchor)) return undefined;
    const where = `${written(link)} (line ${line})`;
    if (isBroken) return `Broken link ${where}`;
    const kind = anchor.startsWith("^") ? "block" : "heading";
    const namesakes = target === "" ? [] : this.resolver.notesEndingIn(target).slice(0, MAX_NAMESAKES);
    const meant = namesakes.find((other) => this.finderOf(other)?.(anchor));
    return meant
      ? `Ambiguous link ${where} opens ${path}, but that ${kind} is in ${meant}`
      : `Broken ${kind} link ${where}`;
  }

  /** The notes of one folder repeat each other's targets, and those lead to the same place. */
  private follow(from: string, link: StoredLink): Destination {
    if (link.target === "") return { path: from, isBroken: false };
    const folder = from.slice(0, from.lastIndexOf("/") + 1);
    if (this.followed.folder !== folder) this.followed = { folder, wiki: new Map(), markdown: new Map() };
    let destination = this.followed[link.style].get(link.target);
    if (!destination) {
      const path = this.resolver.resolve(from, link);
      destination = { path, isBroken: path === undefined && !this.isUnindexed(folder, link.target) };
      this.followed[link.style].set(link.target, destination);
    }
    return destination;
  }

  private isUnindexed(folder: string, target: string): boolean {
    const folders = target.startsWith("/") ? [""] : /^\.\.?\//.test(target) ? [folder] : [folder, ""];
    return folders.some((base) => {
      const path = target.includes("/") ? posix.join(".", base, target) : base + target;
      const isThere = this.onDisk.get(path) ?? this.request.isOnDisk(path);
      this.onDisk.set(path, isThere);
      return isThere;
    });
  }

  /** Absent for a file that is no indexed note: a PDF's `#page=3` is not ours to judge. */
  private finderOf(path: string): ((anchor: string) => boolean) | undefined {
    if (!this.anchors.has(path)) {
      const sql = this.reader.sql<string>(
        "SELECT anchors FROM files JOIN graph ON file = id WHERE path = ? AND lines IS NOT NULL",
      );
      const listed = sql.pluck().get(path);
      this.anchors.set(path, listed === undefined ? undefined : anchorFinder(listed));
    }
    return this.anchors.get(path);
  }
}
