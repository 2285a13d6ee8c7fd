/** Which earlier lesson a new one seems to repeat. */
import { distance } from "fastest-levenshtein";
import { inSlices } from "../async/slices.ts";
import { fold } from "../search/words/folding.ts";
import { isStopWord, splitFinely } from "../search/words/words.ts";
import { type Lesson, lessonContent, lessonText, oneLine } from "../text/markdown/lessons.ts";
import { wordRoot } from "./lesson-search.ts";

const THRESHOLDS = { title: 0.7, problem: 0.65, text: 0.6, keywords: 0.6 };
/** Edit distance is quadratic: it sees only the start of a text, and only the lessons that share most words. */
const COMPARED_CHARACTERS = 1000;
const SHORTLIST = 25;
/** Less than this is alike by chance, as with "n/a". */
const MIN_CHARACTERS = 12;
const MIN_SHARED_KEYWORDS = 4;

export interface Recurrence {
  lesson: Lesson;
  /** What is alike. */
  aspect: keyof typeof THRESHOLDS;
  /** From 0 to 1. */
  similarity: number;
}

/** A lesson as it is compared: folded, and without its date. */
interface Prepared {
  lesson: Lesson;
  title: string;
  text: string;
  words: Set<string>;
}

function comparable(text: string): string {
  return fold(oneLine(text.slice(0, COMPARED_CHARACTERS)));
}

/** The share of both texts' characters that they have in common, in order. */
function likeness(a: string, b: string, shortest = MIN_CHARACTERS): number {
  if (Math.min(a.length, b.length) < shortest) return 0;
  return (2 * (Math.max(a.length, b.length) - distance(a, b))) / (a.length + b.length);
}

function keywords(text: string): Set<string> {
  return new Set(
    splitFinely(text)
      .filter((word) => !isStopWord(word))
      .map(wordRoot),
  );
}

function prepare(lesson: Lesson): Prepared {
  const text = comparable(lessonContent({ ...lesson, heading: lesson.title }));
  return { lesson, text, title: comparable(lesson.title), words: keywords(text) };
}

async function closestTo(fresh: Prepared, known: readonly Prepared[]): Promise<Recurrence | undefined> {
  const words = [...fresh.words];
  const problem = comparable(lessonText(fresh.lesson).problem);
  const compared: { other: Prepared; title: number; shared: number; overlap: number }[] = [];
  await inSlices(known, (other) => {
    if (other.lesson.start >= fresh.lesson.start) return;
    const shared = words.filter((word) => other.words.has(word)).length;
    const overlap = (2 * shared) / (words.length + other.words.size || 1);
    compared.push({ other, title: likeness(fresh.title, other.title, 1), shared, overlap });
  });
  return compared
    .sort((a, b) => b.overlap - a.overlap)
    .flatMap(({ other, title, shared, overlap }, place): Recurrence[] => {
      const { lesson } = other;
      const byTitle: Recurrence = { lesson, aspect: "title", similarity: title };
      if (place >= SHORTLIST) return [byTitle];
      return [
        byTitle,
        { lesson, aspect: "problem", similarity: likeness(problem, comparable(lessonText(lesson).problem)) },
        { lesson, aspect: "text", similarity: likeness(fresh.text, other.text) },
        { lesson, aspect: "keywords", similarity: shared >= MIN_SHARED_KEYWORDS ? overlap : 0 },
      ];
    })
    .filter(({ aspect, similarity }) => similarity >= THRESHOLDS[aspect])
    .sort((a, b) => b.similarity - a.similarity)[0];
}

/** For each of `fresh`, the lesson above it in the file that it seems to repeat. Other calls go on meanwhile. */
export async function findRecurrences(
  fresh: readonly Lesson[],
  live: readonly Lesson[],
): Promise<(Recurrence | undefined)[]> {
  if (fresh.length === 0) return [];
  const known: Prepared[] = [];
  await inSlices(live, (lesson) => known.push(prepare(lesson)));
  const found: (Recurrence | undefined)[] = [];
  for (const lesson of fresh) found.push(await closestTo(prepare(lesson), known));
  return found;
}
