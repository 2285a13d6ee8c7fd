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

interface Compared {
  passage: IndexedPassage;
  match: WordMatch;
  /** Absent for a passage without a vector. */
  similarity: number | undefined;
}

function shareOf(all: readonly Compared[], holds: (each: Compared) => boolean): number {
  return all.length > 0 ? all.filter(holds).length / all.length : 1;
}

export function meaningWeight(looked: readonly Compared[], queryWeight: number): number {
  if (looked.every(({ passage }) => isLesson(passage.kind))) return FOR_GIST;
  // A query whose words stand mostly in passages that the model cannot read is in their language.
  const worded = looked.filter(({ match }) => match.score > 0);
  const readable = shareOf(worded, ({ passage, similarity }) => passage.english === 1 || similarity !== undefined);
  const whole = shareOf(looked, ({ passage }) => passage.whole === 1);
  const lacking = 1 - Math.max(...looked.map(({ match }) => weightOf(match.everywhere))) / (queryWeight || 1);
  const reworded = Math.min(1, Math.max(0, lacking) / REWORDED);
  return readable ** 2 * (FOR_DETAIL + (FOR_GIST - FOR_DETAIL) * whole * reworded);
}
