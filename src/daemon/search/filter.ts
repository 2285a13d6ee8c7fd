import { hash } from "node:crypto";
import { foldName } from "../text/characters.ts";
import type { NoteProperties } from "../text/frontmatter/properties.ts";
import type { PassageKind } from "./passages/passage.ts";
import type { Language } from "./words/languages.ts";

/** Narrows a search, in every mode. Plain data, so that it can go to a thread. */
export interface Filter {
  /** Vault-relative. A note must lie below each of them. */
  folders?: readonly string[] | undefined;
  /** A note must lie below one of them. */
  anyFolder?: readonly string[] | undefined;
  /** A note must be one of these. */
  paths?: readonly string[] | undefined;
  type?: string | undefined;
  status?: string | undefined;
  /** Also matches the tags nested below it, and a lesson's own. */
  tag?: string | undefined;
  /** This and `live` apply to passages, so only a ranked search heeds them. */
  kinds?: readonly PassageKind[] | undefined;
  /** Leaves out retired lessons. */
  live?: boolean | undefined;
}

/** SQL conditions, each led by AND, and their values. */
export interface Conditions {
  sql: string;
  values: string[];
}

function facet(kind: string, value: string): string {
  return `\n${kind}:${foldName(value).replace(/\s+/g, " ").trim()}`;
}

export function tagFacets(tags: readonly string[]): string {
  return tags.map((tag) => facet("tag", `${tag}/`)).join("");
}

/** One line for each value that a filter can ask for. */
export function facetsOf({ type, status, tags }: NoteProperties): string {
  return `${facet("type", type)}${facet("status", status)}${tagFacets(tags)}\n`;
}

/** The bounds between which the paths below a folder sort. */
export function pathsBelow(folder: string): [from: string, to: string] {
  return folder ? [`${folder}/`, `${folder}0`] : ["", "\u{10ffff}"];
}

const BELOW = "files.path >= ? AND files.path < ?";

/** `ownTag` tests the tags that are not the file's. */
function conditions({ folders = [], anyFolder, paths, type, status, tag }: Filter, ownTag: string): Conditions {
  const all = folders.filter(Boolean).map((folder): string[] => [BELOW, ...pathsBelow(folder)]);
  if (anyFolder) all.push([`(0${` OR ${BELOW}`.repeat(anyFolder.length)})`, ...anyFolder.flatMap(pathsBelow)]);
  if (paths) all.push(["+files.path IN (SELECT value FROM json_each(?))", JSON.stringify(paths)]);
  if (type) all.push(["instr(facets, ?)", `${facet("type", type)}\n`]);
  if (status) all.push(["instr(facets, ?)", `${facet("status", status)}\n`]);
  if (tag) {
    const wanted = tagFacets([tag.trim().replace(/^#|\/$/g, "")]);
    all.push([`(instr(facets, ?) OR ${ownTag})`, wanted, wanted]);
  }
  return { sql: all.map(([sql]) => ` AND ${sql}`).join(""), values: all.flatMap(([, ...values]) => values) };
}

/** Conditions on the table `files`. */
export function filterSql(filter: Filter): Conditions {
  return conditions(filter, "EXISTS (SELECT 1 FROM passages WHERE passages.file = files.id AND instr(tags, ?))");
}

/** Conditions on `passages` joined with `files`. */
export function passageSql(filter: Filter): Conditions {
  const { sql, values } = conditions(filter, "instr(tags, ?)");
  const { kinds, live } = filter;
  return {
    sql: sql + (kinds ? ` AND kind IN (${kinds.map(() => "?").join()})` : "") + (live ? " AND NOT retired" : ""),
    values: [...values, ...(kinds ?? [])],
  };
}

// A passage's folders, kind and language are tokens too, so that FTS5 can count and rank within them. No word has a ¶.
const folderToken = (folder: string) => `¶f${hash("sha1", folder).slice(0, 10)}`;
const kindToken = (kind: PassageKind) => `¶k${kind}`;
export const languageToken = (language: Language) => `¶l${language}`;

/** Deeper folders are told apart by the SQL conditions alone. */
const DEEPEST_FOLDER = 3;
/** The last folder's tokens, since a scan goes through the files folder by folder. */
let lastFolder = { folder: "", tokens: "" };

/** Notes and English are the usual case, and get no token. */
export function scopeTokens(path: string, kind: PassageKind, language: Language): string {
  const steps = path.split("/").slice(0, -1).slice(0, DEEPEST_FOLDER);
  const folder = steps.join("/");
  if (lastFolder.folder !== folder) {
    lastFolder = { folder, tokens: steps.map((_, at) => folderToken(steps.slice(0, at + 1).join("/"))).join(" ") };
  }
  return `${lastFolder.tokens} ${kind === "note" ? "" : kindToken(kind)} ${language === "en" ? "" : languageToken(language)}`;
}

/** An FTS5 expression that matches at least the passages of the filter, or "" for all. */
export function scopeMatch({ folders = [], anyFolder, kinds }: Filter): string {
  const tokenOf = (folder: string) => folderToken(folder.split("/").slice(0, DEEPEST_FOLDER).join("/"));
  const choices = folders.filter(Boolean).map((folder) => [tokenOf(folder)]);
  if (anyFolder && !anyFolder.includes("")) choices.push(anyFolder.map(tokenOf));
  if (kinds && !kinds.includes("note")) choices.push(kinds.map(kindToken));
  return choices.map((tokens) => `("${tokens.join('" OR "')}")`).join(" AND ");
}
