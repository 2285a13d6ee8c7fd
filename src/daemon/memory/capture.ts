/** Works out what a capture does to a lessons file, and which earlier lesson it seems to repeat. */

import { distance } from "fastest-levenshtein";
import { HiveError } from "../../common/errors.ts";
import { inSlices } from "../async/slices.ts";
import { fold } from "../search/words/folding.ts";
import { isStopWord, splitFinely } from "../search/words/words.ts";
import { foldName } from "../text/characters.ts";
import {
  appendLesson,
  formatLesson,
  type Lesson,
  type LessonDraft,
  lessonContent,
  lessonField,
  looksCorrupted,
  markSuperseded,
  oneLine,
  parseLessons,
} from "../text/markdown/lessons.ts";
import { didYouMean } from "../text/matching/did-you-mean.ts";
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
  const problem = comparable(lessonField(fresh.lesson, "Problem"));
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
        { lesson, aspect: "problem", similarity: likeness(problem, comparable(lessonField(lesson, "Problem"))) },
        { lesson, aspect: "text", similarity: likeness(fresh.text, other.text) },
        { lesson, aspect: "keywords", similarity: shared >= MIN_SHARED_KEYWORDS ? overlap : 0 },
      ];
    })
    .filter(({ aspect, similarity }) => similarity >= THRESHOLDS[aspect])
    .sort((a, b) => b.similarity - a.similarity)[0];
}

/** For each of `fresh`, the lesson above it in the file that it seems to repeat. Other calls go on meanwhile. */
async function findRecurrences(fresh: readonly Lesson[], live: readonly Lesson[]): Promise<(Recurrence | undefined)[]> {
  if (fresh.length === 0) return [];
  const known: Prepared[] = [];
  await inSlices(live, (lesson) => known.push(prepare(lesson)));
  const found: (Recurrence | undefined)[] = [];
  for (const lesson of fresh) found.push(await closestTo(prepare(lesson), known));
  return found;
}

export interface Candidate extends LessonDraft {
  confidence: number;
}

export interface Added {
  title: string;
  heading: string;
  confidence: number;
  corrupted: boolean;
  resembles: Recurrence | undefined;
}

export interface Capture {
  text: string;
  added: Added[];
  /** The headings of lessons that already had a candidate's title. */
  existing: string[];
  /** The heading of the lesson that was superseded. */
  retired: string | undefined;
}

function key(title: string): string {
  return foldName(oneLine(title));
}

/** The lesson that a heading or a title names. A live one beats one that is already superseded. */
function findNamed(lessons: readonly Lesson[], reference: string): Lesson {
  const wanted = key(reference.trim().replace(/^#{1,6} /, ""));
  const named = lessons.filter(({ heading, title }) => key(heading) === wanted || key(title) === wanted);
  const live = named.filter(({ superseded }) => !superseded);
  const headings = [...new Set(live.map(({ heading }) => heading))];
  if (headings.length > 1) {
    const choices = headings.slice(0, 10).join("', '");
    throw new HiveError(
      "AMBIGUOUS",
      `Nothing was written: several lessons have that title. Pass one of: '${choices}'.`,
    );
  }
  const found = live[0] ?? named[0];
  if (found) return found;
  const titles = lessons.filter(({ superseded }) => !superseded).map(({ title }) => title);
  throw new HiveError(
    "NOT_FOUND",
    `Nothing was written: there is no lesson '${oneLine(reference).slice(0, 200)}' to supersede.${didYouMean(reference, titles)} Use find to see the headings.`,
  );
}

/** Appends the candidates whose titles are new. `supersedes` names a lesson that the first of them replaces, or is "". */
export async function planCapture(
  before: string,
  candidates: readonly Candidate[],
  date: string,
  supersedes: string,
): Promise<Capture> {
  const old = parseLessons(before);
  const target = supersedes.trim() ? findNamed(old, supersedes) : undefined;
  // A retired lesson frees its title, but not its heading, which identifies it.
  const holders = old.filter((lesson) => lesson.date === date || !(lesson.superseded || lesson === target));
  const taken = new Map(holders.map(({ title, heading }) => [key(title), heading]));
  const fresh: Candidate[] = [];
  const existing: string[] = [];
  for (const candidate of candidates) {
    const holder = taken.get(key(candidate.title));
    if (holder) existing.push(holder);
    else {
      fresh.push(candidate);
      taken.set(key(candidate.title), `[${date}] ${oneLine(candidate.title)}`);
    }
  }

  const successor = taken.get(key(candidates[0]?.title ?? ""));
  const retires = target && !target.superseded && successor !== undefined;
  if (retires && old.some((lesson) => lesson.heading === successor && (lesson === target || lesson.superseded))) {
    throw new HiveError(
      "ALREADY_EXISTS",
      `Nothing was written: the heading '${successor}' is taken. Give the new lesson another title.`,
    );
  }
  const marked = retires ? markSuperseded(before, target, successor) : before;
  const text = fresh.reduce((sum, candidate) => appendLesson(sum, formatLesson(candidate, date)), marked);

  const all = parseLessons(text);
  if (all.length !== old.length + fresh.length) {
    throw new HiveError(
      "INVALID_REQUEST",
      "Nothing was written: the lessons file has a code fence or comment that is never closed, which would hide lessons. Close it with vault_patch, then capture again.",
    );
  }
  const live = all.filter(({ superseded }) => !superseded);
  const recurrences = await findRecurrences(all.slice(old.length), live);
  const added = fresh.flatMap((candidate, at) => {
    const lesson = all[old.length + at];
    if (!lesson) return [];
    const { title, heading } = lesson;
    const { confidence } = candidate;
    return { title, heading, confidence, corrupted: looksCorrupted(candidate), resembles: recurrences[at] };
  });
  return { text, added, existing, retired: retires ? target.heading : undefined };
}
