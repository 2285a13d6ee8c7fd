/** A relevance that means the same for every query, so that one threshold can say "nothing". */
import type { WeighedQuery } from "../keyword/candidates.ts";
import { weightOf } from "../keyword/term-finder.ts";
import type { WordMatch } from "./word-score.ts";

export function relevanceOf(match: WordMatch, query: WeighedQuery, similarity: number | undefined): number {
  const matched = weightOf(match.everywhere);
  return Math.max(similarity ?? 0, matched / (query.weight || 1));
}
