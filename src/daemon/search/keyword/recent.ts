import { DAY_MS } from "../../../common/time.ts";
import type { NoteProperties } from "../../text/frontmatter/properties.ts";
import { isNote, isUnscanned } from "../../vault/walk.ts";
import type { Conditions } from "../filter.ts";
import type { Reader, Scope } from "../reader.ts";
import { anyOf, weigh } from "./candidates.ts";
import { parseQuery } from "./query.ts";

export interface RecentRequest extends Scope {
  days: number;
  /** The paths in git's log for those days. Absent without git: then the files' times count. */
  logged: readonly string[] | undefined;
  /** Keeps only the notes that match it, unless it has no words. */
  text: string;
  limit: number;
}

export interface RecentNote {
  path: string;
  /** Absent for a note that was deleted. */
  properties?: NoteProperties;
}

/** A condition on `files`: the note has one of the text's words. */
function havingWords(reader: Reader, text: string): Conditions {
  const query = parseQuery(text);
  if (query.terms.length === 0) return { sql: "", values: [] };
  const { terms, conditions } = weigh(reader, query, {}, {});
  const passages = "SELECT file FROM words CROSS JOIN passages ON passage = words.rowid WHERE words MATCH ?";
  return { sql: `AND +id IN (${passages} ${conditions.sql})`, values: [anyOf(terms), ...conditions.values] };
}

/** The notes that git logged or that date themselves in the period, in path order. `isGone` checks the disk. */
export function recentNotes(
  reader: Reader,
  { days, logged, text, filter, access, limit }: RecentRequest,
  isGone: (path: string) => boolean,
): { notes: RecentNote[]; total: number } {
  const since = Date.now() - days * DAY_MS;
  const words = havingWords(reader, text);
  const present = reader.changed(logged, since, words, filter);
  // A deleted note has no text or properties that could match.
  const unknown = words.sql || filter.type || filter.status || filter.tag ? [] : reader.unknown(logged ?? []);
  const deleted = unknown
    .filter((path) => isNote(path) && !isUnscanned(path))
    .filter((path) => (filter.folders ?? []).every((folder) => !folder || path.startsWith(`${folder}/`)))
    .filter(isGone)
    .map((path) => ({ path, properties: undefined }));
  const all = [...present, ...deleted]
    .filter(({ path }) => access.canSee(path))
    .sort((a, b) => (a.path < b.path ? -1 : 1));
  const notes = all
    .slice(0, limit)
    .map(({ path, properties }) => ({ path, properties: properties && JSON.parse(properties) }));
  return { notes, total: all.length };
}
