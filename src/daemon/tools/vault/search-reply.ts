/** The text of vault_search's replies. */

import { counted, startOf } from "../../../common/wording.ts";
import type { FoundLesson } from "../../memory/lessons.ts";
import type { RecentNote } from "../../search/keyword/recent.ts";
import type { Hit } from "../../search/ranking/notes.ts";
import type { SearchRequest, SearchResult } from "../../search/search-index.ts";
import type { OperatorMatches } from "../../search/structured/selects.ts";
import type { NoteProperties } from "../../text/frontmatter/properties.ts";
import { truncationMark } from "../pipeline/reply-budget.ts";

interface Room {
  bytes: number;
  /** No limit at 0 or below. */
  lines: number;
}

export const PARTIAL = "[Partial results: the vault is still being indexed. Search again in a few seconds.]";
const NARROW = "narrow the search with project or a filter";
/** Kept free for the line that says what was left out. */
const TRUNCATION_BYTES = 140;
const MAX_TAGS = 6;
const LINES_A_NOTE = 5;
/** As in `rating > 4`, which a search reads as words. */
const COMPARISON = /^\s?[\p{L}_][\p{L}\p{N}_.-]{0,60} ?(?:[<>]=?|[!=]=) ?["'\w]/u;

export function shorten(text: string, length: number): string {
  const line = text.replace(/\s+/g, " ").trim();
  return line.length > length ? `${startOf(line, length)}…` : line;
}

/** Only the properties that the note has. */
function meta({ type, status, created, tags }: NoteProperties): string {
  const shown = tags.length > MAX_TAGS ? [...tags.slice(0, MAX_TAGS), "…"] : tags;
  const given = Object.entries({ type, status, tags: tags.length > 0 ? `[${shown.join(", ")}]` : "", created });
  const fields = given.flatMap(([name, value]) => (value ? `${name}=${value}` : []));
  return fields.length > 0 ? ` [${shorten(fields.join(", "), 240)}]` : "";
}

function hitLines({ path, score, properties, mark, lines, moreLines }: Hit): string[] {
  const scored = score === undefined ? "" : ` (score: ${score.toFixed(1)})`;
  return [
    `### ${path}${scored}${meta(properties)}${mark ? ` [${mark}]` : ""}`,
    ...lines.map(({ line, place, text }) => `  - ${place ?? line}: ${text}`),
    ...(moreLines ? [`  [${counted(moreLines, "more matching line")}: read the note with vault_query.]`] : []),
  ];
}

/** As many whole entries as fit. Only the first is ever cut short. `lines` counts those of the entries that were kept. */
function withinRoom(head: string, entries: string[][], notices: string[], room: Room): { text: string; lines: number } {
  const kept = [head];
  const maxLines = room.lines > 0 ? room.lines : Number.POSITIVE_INFINITY;
  let free = room.bytes - Buffer.byteLength([head, ...notices].join("\n")) - TRUNCATION_BYTES;
  const all = entries.flat();
  let cure = "";
  for (const entry of entries) {
    const before = kept.length;
    for (const line of entry) {
      free -= Buffer.byteLength(line) + 1;
      if (free < 0) cure = NARROW;
      else if (kept.length >= maxLines) cure ||= "raise max_lines";
      else kept.push(line);
    }
    if (!cure) continue;
    if (before > 1) kept.length = before;
    break;
  }
  const lines = kept.length - 1;
  if (cure) kept.push(truncationMark(all.length - lines), `To see them, ${cure}.`);
  return { text: [...kept, ...notices].join("\n"), lines };
}

/** `shown` is the hits with only those of their lines that fitted. */
export function formatSearch(
  asked: { text: string; mode: SearchRequest["mode"]; narrowed: boolean; pdfsWaiting?: boolean },
  { hits, mode, more, cut, excluded = [], partial }: SearchResult,
  room: Room,
): { text: string; shown: Hit[] } {
  const query = shorten(asked.text, 100);
  const notices = [
    mode !== asked.mode && "[No whole word matched; these notes contain the text.]",
    more && `[More notes match: raise limit, or ${NARROW}.]`,
    asked.mode === "ranked" &&
      COMPARISON.test(query) &&
      "[Read as words. To compare a property, call vault_select with where.]",
    cut && "[The query is long; only its first words were used.]",
    excluded.length > 0 &&
      `[A leading - was read as an exclusion, so notes with '${shorten(excluded.join("', '"), 100)}' are left out. To look for it, put it in quotes.]`,
    partial ? PARTIAL : asked.pdfsWaiting && "[Some PDFs are still being read, and were not searched.]",
  ].flatMap((notice) => notice || []);
  if (hits.length === 0) {
    const advice = asked.narrowed ? "Try other words, or drop project, scope or a filter." : "Try other words.";
    return { text: [`No matches found for '${query}'. ${advice}`, ...notices].join("\n"), shown: [] };
  }
  const { text, lines } = withinRoom(
    `# ${mode === "ranked" ? "Ranked Search" : "Search"}: '${query}'`,
    hits.map(hitLines),
    notices,
    room,
  );
  const shown: Hit[] = [];
  let left = lines;
  for (const hit of hits) {
    if (left <= 0) break;
    shown.push({ ...hit, lines: hit.lines.slice(0, left - 1) });
    left -= hitLines(hit).length;
  }
  return { text, shown };
}

/** A search of operators alone has nothing to rank by, so it lists its files in path order. */
export function formatFiltered(query: string, { files, partial }: OperatorMatches, limit: number, room: Room): string {
  const shown = shorten(query, 100);
  const more = files.length > limit && `[${files.length - limit} more: raise limit, or ${NARROW}.]`;
  const notices = [more, partial && PARTIAL].flatMap((notice) => notice || []);
  if (files.length === 0) {
    return [`No matches found for '${shown}'. vault_select lists the tags and properties.`, ...notices].join("\n");
  }
  const entries = files
    .slice(0, limit)
    .map(({ path, mark, lines }) => [
      `### ${path}${mark && ` [${mark}]`}`,
      ...lines.slice(0, LINES_A_NOTE).map(({ line, place, text }) => `  - ${place ?? line}: ${shorten(text, 200)}`),
      ...(lines.length > LINES_A_NOTE ? [`  - and ${lines.length - LINES_A_NOTE} more`] : []),
    ]);
  return withinRoom(`# Search: '${shown}' (${counted(files.length, "file")})`, entries, notices, room).text;
}

/** The best `limit` lessons, grouped by file. The file with the best lesson comes first. */
export function formatLessonSearch(
  asked: { text: string; order: string; limit: number },
  found: readonly FoundLesson[],
  partial: boolean,
  room: Room,
): string {
  const query = shorten(asked.text, 100);
  const notices = partial ? [PARTIAL] : [];
  if (found.length === 0) return [`No lessons found for '${query}'. Try other words.`, ...notices].join("\n");
  if (found.length > asked.limit) notices.unshift(`[${found.length - asked.limit} more: raise limit, or ${NARROW}.]`);
  const groups = new Map<string, string[]>();
  for (const { path, lesson } of found.slice(0, asked.limit)) {
    const group = groups.get(path) ?? [`### ${path}`];
    group.push(`  - ${lesson.heading}`);
    groups.set(path, group);
  }
  return withinRoom(`# Lesson search (${asked.order}): '${query}'`, [...groups.values()], notices, room).text;
}

export function formatRecent(
  days: number,
  text: string,
  { notes, total, partial }: { notes: RecentNote[]; total: number; partial: boolean },
  room: Room,
): string {
  const matching = text.trim() && ` matching '${shorten(text, 100)}'`;
  const notices = [
    total > notes.length && `[${total - notes.length} more: raise limit, or ${NARROW}.]`,
    partial && PARTIAL,
  ].flatMap((notice) => notice || []);
  if (total === 0) return [`No changes found in the last ${days} days${matching}.`, ...notices].join("\n");
  const entries = notes.map(({ path, properties }) => [`- ${path}${properties ? meta(properties) : " (deleted)"}`]);
  return withinRoom(`# Recent Changes (last ${days} days)${matching}`, entries, notices, room).text;
}
