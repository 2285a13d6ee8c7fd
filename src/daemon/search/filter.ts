import { foldName } from "../text/characters.ts";
import type { NoteProperties } from "../text/frontmatter/properties.ts";

/** Narrows a search, in every mode. Plain data, so that it can go to a thread. */
export interface Filter {
  /** Vault-relative. A note must lie below each of them. */
  folders?: readonly string[];
  type?: string | undefined;
  status?: string | undefined;
  /** Also matches the tags nested below it. */
  tag?: string | undefined;
}

function facet(kind: string, value: string): string {
  return `\n${kind}:${foldName(value).replace(/\s+/g, " ").trim()}`;
}

/** One line for each value that a filter can ask for. */
export function facetsOf({ type, status, tags }: NoteProperties): string {
  const lines = [facet("type", type), facet("status", status), ...tags.map((tag) => facet("tag", `${tag}/`))];
  return `${lines.join("")}\n`;
}

/** The bounds between which the paths below a folder sort. */
export function pathsBelow(folder: string): [from: string, to: string] {
  return folder ? [`${folder}/`, `${folder}0`] : ["", "\u{10ffff}"];
}

/** Conditions on the table `files`, each led by AND, and their values. */
export function filterSql({ folders = [], type, status, tag }: Filter): { sql: string; values: string[] } {
  const ranges = folders.filter(Boolean).map(pathsBelow);
  const facets = [
    type && `${facet("type", type)}\n`,
    status && `${facet("status", status)}\n`,
    tag && facet("tag", `${tag.trim().replace(/^#|\/$/g, "")}/`),
  ].flatMap((line) => line || []);
  return {
    sql:
      " AND files.path >= ? AND files.path < ?".repeat(ranges.length) + " AND instr(facets, ?)".repeat(facets.length),
    values: [...ranges.flat(), ...facets],
  };
}
