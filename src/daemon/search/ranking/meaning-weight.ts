/** What meaning counts for in one search, where the best match by words counts 1. */
import { weightOf } from "../keyword/term-finder.ts";
import { isLesson } from "../passages/passage.ts";
import type { IndexedPassage } from "../reader.ts";
import type { WordMatch } from "./word-score.ts";

/** A model reads the gist of a lesson or a short note better than a detail of a long one. */
const FOR_GIST = 6;
const FOR_DETAIL = 0.6;
/** Where even the best passage lacks this share of the query's words, the query is in other words. */
const REWORDED = 0.45;

export function meaningWeight(looked: readonly { passage: IndexedPassage; match: WordMatch }[], queryWeight: number) {
  if (looked.every(({ passage }) => isLesson(passage.kind))) return FOR_GIST;
  const whole = looked.filter(({ passage }) => passage.whole).length / looked.length;
  const lacking = 1 - Math.max(...looked.map(({ match }) => weightOf(match.everywhere))) / (queryWeight || 1);
  return FOR_DETAIL + (FOR_GIST - FOR_DETAIL) * whole * Math.min(1, Math.max(0, lacking) / REWORDED);
}
