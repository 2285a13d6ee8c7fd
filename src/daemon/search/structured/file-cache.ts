/** The index's files in memory, where an expression can go through all of them quickly. */
import { inSlices } from "../../async/slices.ts";
import { foldName } from "../../text/characters.ts";
import type { Access } from "../../vault/access.ts";
import { addFile, LinkResolver, mentionToken } from "../links/resolver.ts";
import type { Reader } from "../reader.ts";
import { IndexedFile, type StoredRow } from "./indexed-file.ts";
import type { Files, FileValue, LinkValue } from "./language/values.ts";

/** A file that is gone has no path. */
type Revision = Omit<StoredRow, "path"> & { revision: number; path: string | null };

const PAGE = 200;
const REVISIONS = `
  SELECT revision, revisions.file AS id, path, modified, properties, fields, tasks, embeds FROM revisions
  LEFT JOIN files ON files.id = revisions.file LEFT JOIN records ON records.file = revisions.file
  WHERE revision > ? ORDER BY revision LIMIT ${PAGE}`;

/** It lives as long as the index reader that it queries. */
export class FileCache {
  readonly reader: Reader;
  readonly root: string;
  private readonly scopes: ReadonlyMap<string, string>;
  private readonly byId = new Map<number, IndexedFile>();
  private ordered: IndexedFile[] = [];
  private readonly added: IndexedFile[] = [];
  private revision = 0;
  private readonly views = new WeakMap<Access, { revision: number; files: Promise<VisibleFiles> }>();

  constructor(reader: Reader, root: string, scopes: ReadonlyMap<string, string>) {
    this.reader = reader;
    this.root = root;
    this.scopes = scopes;
  }

  /** Takes in what changed since the last call. Later changes do not reach the result. */
  async visibleTo(access: Access, signal: AbortSignal): Promise<VisibleFiles> {
    await inSlices(this.pages(), (page) => this.take(page), signal);
    const known = this.views.get(access);
    if (known?.revision === this.revision) return known.files;
    // The sort is quick, because all but the added files are in order already.
    this.ordered = [...this.ordered, ...this.added.splice(0)]
      .filter((file) => this.byId.get(file.id) === file)
      .sort((a, b) => (a.path < b.path ? -1 : 1));
    const visible = new VisibleFiles(this.reader, this.scopes);
    const add = (file: IndexedFile) => (!access.hidesAny || access.canSee(file.path)) && visible.add(file);
    const files = inSlices(this.ordered, add).then(() => visible);
    this.views.set(access, { revision: this.revision, files });
    return files;
  }

  private *pages(): Generator<Revision[]> {
    for (let page: Revision[] | undefined; !page || page.length === PAGE; ) {
      page = this.reader.sql<Revision>(REVISIONS).all(this.revision);
      yield page;
    }
  }

  private take(page: Revision[]): void {
    for (const { revision, path, ...row } of page) {
      this.revision = revision;
      this.byId.delete(row.id);
      if (path === null) continue;
      const file = new IndexedFile({ ...row, path }, this);
      this.byId.set(file.id, file);
      this.added.push(file);
    }
  }
}

/** All that one caller's expressions can reach. A hidden file is in none of its tables, so no link leads to or from one. */
export class VisibleFiles implements Files {
  /** In path order. */
  readonly all: IndexedFile[] = [];
  /** The first spelling of each property, by its folded name. */
  readonly propertyNames = new Map<string, string>();
  private readonly byPath = new Map<string, IndexedFile>();
  private readonly byId = new Map<number, IndexedFile>();
  private readonly byKey = new Map<string, string[]>();
  private readonly knownBacklinks = new Map<FileValue, FileValue[]>();
  private readonly resolver: LinkResolver;
  private readonly reader: Reader;

  constructor(reader: Reader, scopes: ReadonlyMap<string, string>) {
    this.reader = reader;
    this.resolver = new LinkResolver((key) => this.byKey.get(key) ?? [], scopes);
  }

  add(file: IndexedFile): void {
    this.all.push(file);
    this.byPath.set(file.path, file);
    this.byId.set(file.id, file);
    addFile(this.byKey, file.path, file.key);
    for (const key of file.properties.values.keys()) {
      if (this.propertyNames.has(key)) continue;
      this.propertyNames.set(key, file.properties.names.find((name) => foldName(name) === key) ?? key);
    }
  }

  resolve(link: LinkValue): IndexedFile | undefined {
    if (!this.byKey.has(link.key)) return undefined;
    return this.byPath.get(this.resolver.resolve(link.from, link) ?? "");
  }

  links({ path }: FileValue): LinkValue[] {
    return this.byPath.get(path)?.links ?? [];
  }

  embeds({ path }: FileValue): LinkValue[] {
    return this.byPath.get(path)?.embeds ?? [];
  }

  backlinks(file: FileValue): FileValue[] {
    let sources = this.knownBacklinks.get(file);
    if (sources) return sources;
    const mentions = this.reader.sql<number>("SELECT rowid FROM mentions WHERE mentions MATCH ?").pluck();
    sources = mentions
      .all(`"${mentionToken(file.path)}"`)
      .flatMap((id) => this.byId.get(id) ?? [])
      .filter(
        (source) =>
          source !== file && source.links.some((link) => link.key === file.key && this.resolve(link) === file),
      )
      .sort((a, b) => (a.path < b.path ? -1 : 1));
    this.knownBacklinks.set(file, sources);
    return sources;
  }
}
