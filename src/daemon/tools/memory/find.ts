/** Looks lessons up, for `recall` and for the `find` mode of capture_lesson. */
import { fadedConfidence } from "../../memory/lesson-search.ts";
import type { FoundLesson, LessonQuery } from "../../memory/lessons.ts";
import type { Services } from "../parts.ts";
import type { Call } from "../tool.ts";
import { PARTIAL, shorten } from "../vault/search-reply.ts";

/** Kept free for the line that says what was left out. */
const CLOSING_BYTES = 150;

/** As many whole entries as the limit and the budget allow. Only a first one that alone is too long is cut. */
export function fitEntries(
  head: string,
  entries: readonly string[],
  room: { limit: number; limitName: string; budget: number; notices: readonly string[] },
): { text: string; shown: number } {
  const { limit, limitName, budget, notices } = room;
  let free = budget - Buffer.byteLength([head, ...notices].join("\n\n")) - CLOSING_BYTES;
  const kept: string[] = [];
  for (const entry of entries.slice(0, limit)) {
    const fits = Buffer.byteLength(entry) + 2 <= free;
    if (fits) kept.push(entry);
    else if (kept.length === 0)
      kept.push(`${shorten(entry, Math.floor(free / 3))} [vault_query with heading has the rest]`);
    free -= Buffer.byteLength(entry) + 2;
    if (!fits) break;
  }
  const cure = free < 0 ? "use narrower words" : `raise ${limitName}`;
  const more = entries.length > kept.length ? [`[${entries.length - kept.length} more: ${cure}.]`] : [];
  return { text: [head, ...kept, ...more, ...notices].join("\n\n"), shown: kept.length };
}

export function lessonEntry(found: FoundLesson): string {
  const { lesson, path, reinforcements, confidence } = found;
  const [stored, faded] = [confidence.toFixed(2), fadedConfidence(found).toFixed(2)];
  const trust = `confidence ${stored}${faded === stored ? "" : `, faded to ${faded}`}`;
  return `### ${lesson.heading}\n${path} (reinforcements ${reinforcements}, ${trust})\n${lesson.body}`.trimEnd();
}

/** Looks among the lessons of the projects in `folders`, or else of every project. */
export async function lookUp(
  { lessons }: Pick<Services, "lessons">,
  args: {
    find: string;
    rank_by?: LessonQuery["order"];
    max_lessons: number;
    kind?: FoundLesson["lesson"]["kind"] | undefined;
  },
  folders: readonly string[] | undefined,
  { access, signal, budget }: Call,
): Promise<string> {
  const { find: text, rank_by: order, max_lessons: limit, kind } = args;
  const filter = { ...lessons.filesOf(folders), ...(kind && { kinds: [kind] }), access };
  const { found, partial } = await lessons.find({ text, order, limit }, filter, signal);
  const notices = partial ? [PARTIAL] : [];
  const query = shorten(text, 100);
  if (found.length === 0) return [`No lessons found matching '${query}'. Try other words.`, ...notices].join("\n");
  const head = `# Lessons matching '${query}' (${order ?? "relevance"})`;
  const reply = fitEntries(head, found.map(lessonEntry), { limit, limitName: "max_lessons", budget, notices });
  lessons.told(found.slice(0, reply.shown));
  return reply.text;
}
