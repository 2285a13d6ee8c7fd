/** Which earlier lesson a new one seems to repeat. */
import { HiveError } from "../../common/errors.ts";
import { LESSON_KINDS } from "../../common/protocol/lesson.ts";
import { modelInput } from "../search/passages/wording.ts";
import { REPEATS } from "../search/ranking/likeness.ts";
import type { SearchIndex } from "../search/search-index.ts";
import { formatLesson, type LessonDraft, oneLine } from "../text/markdown/lessons.ts";
import type { Access } from "../vault/access.ts";

export interface Recurrence {
  heading: string;
  /** From 0 to 1. */
  similarity: number;
}

interface Request {
  /** Of the lessons file. */
  path: string;
  date: string;
  access: Access;
  signal: AbortSignal;
}

const COMPARED = 4;
/** A capture does not wait long for a model that is not in memory. */
const MODEL_WAIT_MS = 1500;

/** For each draft, the live lessons of the file and the drafts before it that it seems to repeat, the most alike first. */
export async function findRecurrences(
  index: SearchIndex,
  drafts: readonly LessonDraft[],
  { path, date, access, signal }: Request,
): Promise<Recurrence[][]> {
  const fresh = drafts.map((draft) => ({
    kind: "lesson" as const,
    headings: [`[${date}] ${oneLine(draft.title)}`],
    text: formatLesson(draft, date).normalize(),
  }));
  const folders = [path.slice(0, Math.max(0, path.lastIndexOf("/")))];
  const filter = { access, folders, paths: [path], kinds: LESSON_KINDS, live: true };
  const found: Recurrence[][] = [];
  try {
    for (const [at, lesson] of fresh.entries()) {
      const options = { limit: COMPARED, signal, private: true, waitMs: MODEL_WAIT_MS };
      const { hits } = await index.retrieve(modelInput(lesson), filter, options);
      const others = [...hits, ...fresh.slice(0, at)];
      const likeness = await index.likeness(lesson, others);
      const all = others.map(({ headings }, n) => ({ heading: headings.at(-1) ?? "", similarity: likeness[n] ?? 0 }));
      found.push(all.filter(({ similarity }) => similarity >= REPEATS).sort((a, b) => b.similarity - a.similarity));
    }
  } catch (error) {
    // A lesson is written even while the index is down.
    if (!(error instanceof HiveError) || signal.aborted) throw error;
  }
  return found;
}
