import { posix } from "node:path";
import { foldName } from "../../text/characters.ts";
import type { Link } from "../../text/markdown/links.ts";

/** The paths of the files that have this `fileKey`. */
export type FileLookup = (key: string) => readonly string[];

interface Candidate {
  path: string;
  folded: string;
}

/** The files of one name. */
interface Namesakes {
  /** The shortest path first. */
  all: Candidate[];
  byPath: Map<string, string[]>;
}

/** A step that is empty, `.` or `..`. */
const UNUSUAL_STEP = /(?:^|\/)\.{0,2}\//;

function joined(folder: string, name: string): string {
  return posix.join(folder, name).replace(/^\//, "");
}

/** What a link and the file that it finds have in common: the base name, folded, without `.md`. */
export function fileKey(path: string): string {
  return foldName(path.slice(path.lastIndexOf("/") + 1)).replace(/(?:\.md)+$/, "");
}

/** Groups paths by their `fileKey`. */
export function addFile(byKey: Map<string, string[]>, path: string, key = fileKey(path)): void {
  if (!byKey.get(key)?.push(path)) byKey.set(key, [path]);
}

/** Finds the file that a link means, as Obsidian does. docs/vault.md lists the rules. */
export class LinkResolver {
  private readonly lookup: FileLookup;
  private readonly scopes: ReadonlyMap<string, string>;
  private readonly known = new Map<string, Namesakes>();
  private readonly foldedFolders = new Map<string, string>();

  /** `scopes` maps each scope's name to its folder. */
  constructor(lookup: FileLookup, scopes: ReadonlyMap<string, string>) {
    this.lookup = lookup;
    this.scopes = scopes;
  }

  resolve(from: string, { target, style }: Pick<Link, "target" | "style">): string | undefined {
    if (target === "") return from;
    const files = this.namesakes(fileKey(target));
    if (files.all.length === 0) return undefined;
    const folder = from.slice(0, from.lastIndexOf("/") + 1);
    const find = (name: string) => this.find(files, folder, name, style);
    if (target.includes(".", target.lastIndexOf("/") + 1)) return find(target) ?? find(`${target}.md`);
    return find(`${target}.md`) ?? (style === "markdown" ? find(target) : undefined);
  }

  /** Every note whose path ends as a target does. With several, the target is ambiguous. */
  notesEndingIn(target: string): string[] {
    const ending = `/${foldName(target).replace(/\.md$/, "")}.md`;
    return this.namesakes(fileKey(target))
      .all.filter(({ folded }) => `/${folded}`.endsWith(ending))
      .map(({ path }) => path);
  }

  /** The shortest wikilink target that finds `path` from `from`, and that no other file ends with. */
  shortestTarget(from: string, path: string): string {
    const finds = (target: string) => this.resolve(from, { target, style: "wiki" }) === path;
    const others = this.namesakes(fileKey(path)).all.filter((file) => file.path !== path);
    const steps = path.split("/");
    for (let first = steps.length - 1; first >= 0; first--) {
      const suffix = steps.slice(first).join("/");
      const ending = foldName(`/${suffix}`);
      if (first > 0 && others.some(({ folded }) => `/${folded}`.endsWith(ending))) continue;
      const target = [suffix.replace(/\.md$/i, ""), suffix].find(finds);
      if (target !== undefined) return target;
    }
    return path;
  }

  /** The vault as it would be after a move. `moved` has each file's new path, by its old one in composed form. */
  afterMove(moved: ReadonlyMap<string, string>): LinkResolver {
    const arrived = new Map<string, string[]>();
    for (const path of moved.values()) addFile(arrived, path);
    return new LinkResolver((key) => {
      const kept = this.lookup(key).filter((path) => !moved.has(path.normalize("NFC")));
      return [...new Set([...kept, ...(arrived.get(key) ?? [])])];
    }, this.scopes);
  }

  /** Here a folder ends with a slash, and the top of the vault is "". */
  private find(files: Namesakes, folder: string, name: string, style: Link["style"]): string | undefined {
    const folded = foldName(name);
    // A health check comes here for every link of the vault, and most need no path arithmetic.
    const isPlain = !UNUSUAL_STEP.test(name);
    const at = (base: string) => {
      const foldedBase = this.folded(base);
      const spellings = files.byPath.get(isPlain ? foldedBase + folded : joined(foldedBase, folded));
      if (!spellings || spellings.length === 1) return spellings?.[0];
      const spelt = joined(base, name).normalize();
      return spellings.find((path) => path.normalize() === spelt) ?? spellings[0];
    };
    if (name.startsWith("/")) return at("");
    if (/^\.\.?\//.test(name)) return at(folder);
    const exact = style === "markdown" ? (at(folder) ?? at("")) : (at("") ?? at(folder));
    if (exact !== undefined) return exact;

    const ending = `/${folded}`;
    const fitting = name.includes("/") ? files.all.filter((file) => file.folded.endsWith(ending)) : files.all;
    const below = this.folded(folder);
    const found =
      fitting.find((file) => file.folded.startsWith(below) && file.folded.endsWith(ending))?.path ??
      at(this.projectOf(folder)) ??
      fitting.find((file) => file.folded.endsWith(ending))?.path;
    if (found !== undefined) return found;
    const [head = "", ...rest] = name.split("/");
    const scope = rest.length > 0 ? this.scopes.get(head === "_meta" ? "meta" : head) : undefined;
    return scope === undefined ? undefined : this.find(files, "", `/${scope}/${rest.join("/")}`, style);
  }

  private folded(folder: string): string {
    const folded = this.foldedFolders.get(folder) ?? foldName(folder);
    this.foldedFolders.set(folder, folded);
    return folded;
  }

  /** The scope's project that holds a folder, or else the top of the vault. */
  private projectOf(folder: string): string {
    for (const scope of this.scopes.values()) {
      if (folder.startsWith(`${scope}/`)) return folder.slice(0, folder.indexOf("/", scope.length + 1) + 1);
    }
    return "";
  }

  private namesakes(key: string): Namesakes {
    let files = this.known.get(key);
    if (!files) {
      const paths = this.lookup(key).toSorted((a, b) => a.length - b.length || (a < b ? -1 : 1));
      files = { all: paths.map((path) => ({ path, folded: foldName(path) })), byPath: new Map() };
      for (const { path, folded } of files.all) addFile(files.byPath, path, folded);
      this.known.set(key, files);
    }
    return files;
  }
}

export type StoredLink = Pick<Link, "target" | "anchor" | "line" | "style">;

type Row = [target: string, anchor: string, line: number, wiki: 0 | 1];

/** Two names may share a token, so a match only makes a note a candidate. */
export function mentionToken(path: string): string {
  return `k${fileKey(path).replace(/[^a-z\d\u0080-\uffff]/g, "")}`;
}

export function packLinks(links: readonly Link[]): { links: string | null; mentions: string } {
  const rows = links.map(({ target, anchor, line, style }): Row => [target, anchor, line, style === "wiki" ? 1 : 0]);
  const targets = new Set(links.map(({ target }) => target).filter(Boolean));
  return {
    links: rows.length > 0 ? JSON.stringify(rows) : null,
    mentions: Array.from(targets, mentionToken).join(" "),
  };
}

export function unpackLinks(packed: string | null | undefined): StoredLink[] {
  const rows: Row[] = JSON.parse(packed ?? "[]");
  return rows.map(([target, anchor, line, wiki]) => ({ target, anchor, line, style: wiki ? "wiki" : "markdown" }));
}
