/** Which lessons fit a query or a task. */

import { DAY_MS } from "../../common/time.ts";
import { parseQuery } from "../search/keyword/query.ts";
import { fold } from "../search/words/folding.ts";
import { isInWord, isStopWord, isUnspaced, splitWords } from "../search/words/words.ts";
import { type Lesson, lessonContent, oneLine } from "../text/markdown/lessons.ts";
import { INITIAL_CONFIDENCE, type LessonUse } from "./lesson-usage.ts";

const MAX_QUERY_WORDS = 32;
const TITLE_WEIGHT = 2;
/** Up to this length a word must stand whole: "ci" is not found in "city". */
const SHORT_WORD = 2;

/** A lesson with its text folded for comparison. */
export interface Searchable {
  lesson: Lesson;
  /** The heading is its first line. */
  folded: string;
}

export function searchable(lesson: Lesson): Searchable {
  return { lesson, folded: fold(lessonContent(lesson)) };
}

/** Drops an English ending, so that the rest starts the word's other forms too. */
export function wordRoot(word: string): string {
  return word.replace(/(?<=^[a-z]{4,20})(?:ing|ed|ies|es|s|e|y)$/, "");
}

/** Where a word of the text first starts with `root`, or -1. */
function findRoot(folded: string, root: string): number {
  for (let at = folded.indexOf(root); at >= 0; at = folded.indexOf(root, at + 1)) {
    if (isUnspaced(root)) return at;
    if (!isInWord(folded, at - 1) && (root.length > SHORT_WORD || !isInWord(folded, at + root.length))) return at;
  }
  return -1;
}

/** Counts a lesson's lines that hold the query. A lesson that has all its words, but apart, counts as half a line. */
export function lineCounter(query: string): (lesson: Searchable) => number {
  const phrase = fold(oneLine(query));
  const words = splitWords(phrase).filter((word) => !isStopWord(word));
  const roots = words.length > 1 && words.length <= MAX_QUERY_WORDS ? words.map(wordRoot) : [];
  return ({ folded }) => {
    if (folded.includes(phrase)) return folded.split("\n").filter((line) => line.includes(phrase)).length;
    return roots.length > 0 && roots.every((root) => findRoot(folded, root) >= 0) ? 0.5 : 0;
  };
}

/** How much each lesson bears on a task, from 0 to 1. Rare words count for more, and words in the title double. */
export function bearingOn(focus: string, lessons: readonly Searchable[]): number[] {
  const roots = new Set(parseQuery(focus).terms.flatMap(({ words }) => words.map(wordRoot)));
  let scores = lessons.map(() => 0);
  for (const root of roots) {
    const weights = lessons.map(({ folded }) => {
      const at = findRoot(folded, root);
      if (at < 0) return 0;
      return at < folded.indexOf("\n") ? TITLE_WEIGHT : 1;
    });
    const rarity = Math.log(1 + lessons.length / Math.max(1, weights.filter(Boolean).length));
    scores = scores.map((score, at) => score + rarity * (weights[at] ?? 0));
  }
  const top = scores.reduce((most, score) => Math.max(most, score), 0);
  return scores.map((score) => score && score / top);
}

export const LESSON_ORDERS = ["reinforcements", "confidence", "hybrid"] as const;
export type LessonOrder = (typeof LESSON_ORDERS)[number];

const TEXT_WEIGHT = 0.7;

export interface Standing extends LessonUse {
  lesson: Lesson;
  /** What disuse leaves of the confidence, from 1 down to 0. */
  freshness: number;
  /** How well it fits what was asked, from 0 to 1. */
  fit: number;
}

export function standingOf(lesson: Lesson, usage: LessonUse | undefined, fit: number, halfLifeDays: number): Standing {
  const { reinforcements = 0, confidence = INITIAL_CONFIDENCE, lastUsed = lesson.date } = usage ?? {};
  // Whole days, so that lessons used on one day tie. A date that is none counts as today.
  const idleDays = Math.max(0, Math.floor((Date.now() - Date.parse(lastUsed)) / DAY_MS)) || 0;
  return { lesson, reinforcements, confidence, lastUsed, fit, freshness: 0.5 ** (idleDays / halfLifeDays) };
}

export function fadedConfidence({ confidence, freshness }: Standing): number {
  return confidence * freshness;
}

function laterFirst(a: string, b: string): number {
  return Number(a < b) - Number(a > b);
}

function newestFirst({ lesson: a }: Standing, { lesson: b }: Standing): number {
  return laterFirst(a.date, b.date) || b.start - a.start;
}

function score(standing: Standing, order: LessonOrder): number {
  if (order === "reinforcements") return standing.reinforcements;
  const confidence = fadedConfidence(standing);
  return order === "confidence" ? confidence : TEXT_WEIGHT * standing.fit + (1 - TEXT_WEIGHT) * confidence;
}

export function inOrder(order: LessonOrder): (a: Standing, b: Standing) => number {
  return (a, b) => score(b, order) - score(a, order) || laterFirst(a.lastUsed, b.lastUsed) || newestFirst(a, b);
}

/** By fit, then by reads, of which recent ones count for more, then the newest. */
export function forBriefing(a: Standing, b: Standing): number {
  return b.fit - a.fit || b.reinforcements * b.freshness - a.reinforcements * a.freshness || newestFirst(a, b);
}
