/** The text of vault_search's replies. */

import { startOf } from "../../../common/wording.ts";
import type { FoundLesson, LessonFiles } from "../../memory/lessons.ts";
import type { Hit } from "../../search/keyword/rank.ts";
import type { RecentNote } from "../../search/keyword/recent.ts";
import type { SearchRequest, SearchResult } from "../../search/search-index.ts";
import { formatMeta, type NoteProperties } from "../../text/frontmatter/properties.ts";
import { truncationMark } from "../pipeline/reply-budget.ts";

interface Room {
  bytes: number;
  /** No limit at 0 or below. */
  lines: number;
}

const PARTIAL = "[Partial results: the vault is still being indexed. Search again in a few seconds.]";
const NARROW = "narrow the search with project or a filter";
/** Kept free for the line that says what was left out. */
const TRUNCATION_BYTES = 140;
const MAX_TAGS = 6;

export function shorten(text: string, length: number): string {
  const line = text.replace(/\s+/g, " ").trim();
  return line.length > length ? `${startOf(line, length)}…` : line;
}

/** Nothing for a note without properties, where it would only be noise. */
function meta(properties: NoteProperties): string {
  const { type, status, created, tags } = properties;
  if (!(type || status || created || tags.length > 0)) return "";
  const shown = tags.length > MAX_TAGS ? [...tags.slice(0, MAX_TAGS), "…"] : tags;
  return ` [${shorten(formatMeta({ ...properties, tags: shown }), 240)}]`;
}

function hitLines({ path, score, properties, lines }: Hit): string[] {
  const scored = score === undefined ? "" : ` (score: ${score.toFixed(1)})`;
  return [`### ${path}${scored}${meta(properties)}`, ...lines.map(({ line, text }) => `  - ${line}: ${text}`)];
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
  asked: { text: string; mode: SearchRequest["mode"]; narrowed: boolean },
  { hits, mode, more, cut, partial }: SearchResult,
  room: Room,
): { text: string; shown: Hit[] } {
  const query = shorten(asked.text, 100);
  const notices = [
    mode !== asked.mode && "[No whole word matched; these notes contain the text.]",
    more && `[More notes match: raise limit, or ${NARROW}.]`,
    cut && "[The query is long; only its first words were used.]",
    partial && PARTIAL,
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
    left -= hit.lines.length + 1;
  }
  return { text, shown };
}

export function lessonNotices({ unreadable, partial }: LessonFiles): string[] {
  const skipped = unreadable.length > 0 && `[Could not be read: ${shorten(unreadable.join(", "), 500)}]`;
  return [skipped, partial && PARTIAL].flatMap((notice) => notice || []);
}

/** The best `limit` lessons, grouped by file. The file with the best lesson comes first. */
export function formatLessonSearch(
  asked: { text: string; order: string; limit: number },
  found: readonly FoundLesson[],
  files: LessonFiles,
  room: Room,
): string {
  const query = shorten(asked.text, 100);
  const notices = lessonNotices(files);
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
