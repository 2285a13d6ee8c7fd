/** The `find` mode of capture_lesson. */
import { fadedConfidence, type LessonOrder } from "../../memory/lesson-search.ts";
import type { FoundLesson } from "../../memory/lessons.ts";
import type { Services } from "../parts.ts";
import type { Call } from "../tool.ts";
import { lessonNotices, shorten } from "../vault/search-reply.ts";

const MAX_BODY_CHARACTERS = 1200;
/** Kept free for the line that says what was left out. */
const CLOSING_BYTES = 100;

function foundEntry(found: FoundLesson): string {
  const { lesson, path, reinforcements, confidence } = found;
  const [stored, faded] = [confidence.toFixed(2), fadedConfidence(found).toFixed(2)];
  const trust = `confidence ${stored}${faded === stored ? "" : `, faded to ${faded}`}`;
  const long = lesson.body.length > MAX_BODY_CHARACTERS;
  const body = long
    ? `${shorten(lesson.body, MAX_BODY_CHARACTERS)} [vault_query with heading has the rest]`
    : lesson.body;
  return `### ${lesson.heading}\n${path} (reinforcements ${reinforcements}, ${trust})\n${body}`.trimEnd();
}

function formatFound(
  asked: { text: string; order: string; limit: number },
  found: readonly FoundLesson[],
  notices: readonly string[],
  budget: number,
): string {
  const query = shorten(asked.text, 100);
  if (found.length === 0) return [`No lessons found matching '${query}'. Try other words.`, ...notices].join("\n");
  const head = `# Lessons matching '${query}' (${asked.order})`;
  let free = budget - Buffer.byteLength([head, ...notices].join("\n\n")) - CLOSING_BYTES;
  const entries: string[] = [];
  for (const lesson of found.slice(0, asked.limit)) {
    const entry = foundEntry(lesson);
    free -= Buffer.byteLength(entry) + 2;
    if (free < 0 && entries.length > 0) break;
    entries.push(entry);
  }
  const cure = free < 0 ? "use narrower words" : "raise max_lessons";
  const more = found.length > entries.length ? [`[${found.length - entries.length} more: ${cure}.]`] : [];
  return [head, ...entries, ...more, ...notices].join("\n\n");
}

/** Looks among the lessons of the projects in `folders`, or else of every project. */
export async function lookUp(
  { lessons }: Pick<Services, "lessons">,
  args: { find: string; rank_by: LessonOrder; max_lessons: number },
  folders: readonly string[] | undefined,
  { access, signal, budget }: Call,
): Promise<string> {
  const asked = { text: args.find, order: args.rank_by, limit: args.max_lessons, weighText: false };
  if (!folders) {
    const files = await lessons.files({}, access, signal);
    return formatFound(asked, lessons.find(files.notes, asked), lessonNotices(files), budget);
  }
  const read = await Promise.all(folders.map((folder) => lessons.read(folder, access)));
  const notes = read.filter((note) => note !== undefined);
  return formatFound(asked, lessons.find(notes, asked), [], budget);
}
