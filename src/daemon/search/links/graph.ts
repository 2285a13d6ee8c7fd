/** Questions about links and files that the main thread answers from the index. */

import { posix } from "node:path";
import { DAY_MS } from "../../../common/time.ts";
import { finishInSlices, inSlices } from "../../async/slices.ts";
import { foldName } from "../../text/characters.ts";
import type { Access } from "../../vault/access.ts";
import { pathsBelow } from "../filter.ts";
import type { Reader } from "../reader.ts";
import { addFile, type FileLookup, fileKey, LinkResolver, mentionToken, unpackLinks } from "./resolver.ts";

export interface Backlink {
  path: string;
  line: number;
}

export interface OutgoingLink {
  target: string;
  anchor: string;
  line: number;
  /** Absent when the link is broken. */
  path: string | undefined;
}

export interface Census {
  notes: number;
  lines: number;
  stale: number;
}

const SINCE = "coalesce(agesFrom, modified)";
const STALE = `${SINCE} < ?`;
const NOTES_BELOW = "FROM files INDEXED BY census WHERE lines IS NOT NULL AND path >= ? AND path < ?";

/** A note that ages from before this time is stale. */
export function staleBefore(staleDays: number): number {
  return Date.now() - (staleDays + 1) * DAY_MS;
}

/** A graph lives as long as the index reader that it queries. */
export class Graph {
  readonly reader: Reader;
  private readonly scopes: ReadonlyMap<string, string>;
  private listing: { layout: number; byKey: Promise<Map<string, string[]>> } | undefined;

  constructor(reader: Reader, scopes: ReadonlyMap<string, string>) {
    this.reader = reader;
    this.scopes = scopes;
  }

  /** Sees the files of this moment, whatever happens later. They are listed again only when `layout` changes. */
  async resolver(layout: number, access: Access): Promise<LinkResolver> {
    if (this.listing?.layout !== layout) {
      const paths: string[] = JSON.parse(
        this.reader.sql<string>("SELECT json_group_array(path) FROM files").pluck().get() ?? "[]",
      );
      const byKey = new Map<string, string[]>();
      this.listing = { layout, byKey: inSlices(paths, (path) => addFile(byKey, path)).then(() => byKey) };
    }
    const byKey = await this.listing.byKey;
    return this.resolverOver((key) => byKey.get(key) ?? [], access);
  }

  /** In path order, one for each line. A note's links to itself by name count, as a move has to rewrite them. */
  async backlinks(path: string, access: Access, signal: AbortSignal): Promise<Backlink[]> {
    if (!access.canSee(path)) return [];
    const key = fileKey(path);
    const namesakes = this.withKey(key);
    const resolver = this.resolverOver((wanted) => (wanted === key ? namesakes : []), access);
    const sources = this.reader
      .sql<{ path: string; links: string }>(
        `SELECT path, links FROM mentions CROSS JOIN files ON id = mentions.rowid CROSS JOIN graph ON file = id
         WHERE mentions MATCH ? ORDER BY path`,
      )
      .all(`"${mentionToken(path)}"`);
    const wanted = path.normalize();
    const found: Backlink[] = [];
    function* collect(): Generator<void, void> {
      for (const source of sources) {
        if (!access.canSee(source.path)) continue;
        const lines = new Set<number>();
        // One note can hold enough links to stall other calls, so a slice may end after each.
        for (const link of unpackLinks(source.links)) {
          if (link.target !== "" && resolver.resolve(source.path, link)?.normalize() === wanted) lines.add(link.line);
          yield;
        }
        for (const line of lines) found.push({ path: source.path, line });
      }
    }
    await finishInSlices(collect(), signal);
    return found;
  }

  outgoing(path: string, access: Access): OutgoingLink[] {
    if (!access.canSee(path)) return [];
    const packed = this.reader.sql<string | null>("SELECT links FROM files JOIN graph ON file = id WHERE path = ?");
    const resolver = this.resolverOver((key) => this.withKey(key), access);
    return unpackLinks(packed.pluck().get(path)).map((link) => {
      const { target, anchor, line } = link;
      return { target, anchor, line, path: resolver.resolve(path, link) };
    });
  }

  async census(folder: string, staleDays: number, access: Access, signal: AbortSignal): Promise<Census> {
    const values = [staleBefore(staleDays), ...pathsBelow(folder)];
    const census = { notes: 0, lines: 0, stale: 0 };
    if (!access.hidesAny) {
      const totals = `SELECT count(*) AS notes, total(lines) AS lines, total(${STALE}) AS stale ${NOTES_BELOW}`;
      return this.reader.sql<Census>(totals).get(...values) ?? census;
    }
    type Row = { path: string; lines: number; stale: number };
    const count = ({ path, lines, stale }: Row) => {
      if (!access.canSee(path)) return;
      census.notes++;
      census.lines += lines;
      census.stale += stale;
    };
    const rows = this.reader.sql<Row>(`SELECT path, lines, ${STALE} AS stale ${NOTES_BELOW}`).all(...values);
    await inSlices(rows, count, signal);
    return census;
  }

  /** The stale notes that have been left alone the longest. */
  stalest(folder: string, staleDays: number, limit: number, access: Access): string[] {
    const paths = this.reader.sql<string>(`SELECT path ${NOTES_BELOW} AND ${STALE} ORDER BY ${SINCE}, path`).pluck();
    const kept: string[] = [];
    for (const path of paths.iterate(...pathsBelow(folder), staleBefore(staleDays))) {
      if (access.canSee(path) && kept.push(path) >= limit) break;
    }
    return kept;
  }

  /** In any letter case. A note's name may leave out `.md`. */
  filesNamed(name: string, access: Access): string[] {
    const names = [foldName(name), foldName(`${name}.md`)];
    return this.withKey(fileKey(name))
      .filter((path) => names.includes(foldName(posix.basename(path))) && access.canSee(path))
      .sort();
  }

  private withKey(key: string): string[] {
    return this.reader.sql<string>("SELECT path FROM files WHERE fileKey = ?").pluck().all(key);
  }

  private resolverOver(lookup: FileLookup, access: Access): LinkResolver {
    return new LinkResolver((key) => lookup(key).filter((path) => access.canSee(path)), this.scopes);
  }
}
