/** A relevance that means the same for every query, so that one threshold can say "nothing". */
import type { WeighedQuery } from "../keyword/candidates.ts";
import { weightOf } from "../keyword/term-finder.ts";
import type { WordMatch } from "./word-score.ts";

/** A query is taken to have this many more rare words that were not found, since a short one matches by chance. */
const DOUBT = 4;
/** The evidence at which words alone give a relevance of one half. */
const CONVINCING = 0.18;
/** What it is worth to have all of a query's words, however few and common: enough to show, too little to tell. */
const ALL_WORDS = 0.4;
/** What a rare identifier adds, such as an error's code. A model reads those badly. */
const IDENTIFIER = 0.15;
const RARE_PASSAGES = 3;
/** What words add to a similarity in meaning, and the share that they keep where the meaning does not bear them out. */
const WORDS_ADD = 0.15;
const WORDS_KEEP = 0.75;

/** What the nearest passage gains by its lead. A query on a like subject is about as near to several. */
const LEAD = 0.5;
/** A lead is measured from here at the least, since among a few passages the second is far by chance. */
const USUAL_SECOND = 0.25;

export interface Nearness {
  similarity: number;
  /** The similarity of the second nearest passage. */
  second: number;
}

function byMeaning({ similarity, second }: Nearness): number {
  return similarity + LEAD * Math.max(0, similarity - Math.max(second, USUAL_SECOND));
}

/** From 0 to 1. `nearness` is undefined where words answer alone. */
export function relevanceOf(match: WordMatch, query: WeighedQuery, nearness: Nearness | undefined): number {
  const { everywhere, inTitle } = match;
  const matched = weightOf(everywhere);
  const evidence = (matched + inTitle) / 2 / (query.weight + DOUBT * query.rareWeight);
  const byWords = evidence / (evidence + CONVINCING);
  const fit = nearness ? Math.max(byMeaning(nearness) + WORDS_ADD * evidence, WORDS_KEEP * byWords) : byWords;
  const sharesIdentifier = everywhere.some(({ term }) => term.isIdentifier && term.count <= RARE_PASSAGES);
  return Math.min(1, Math.max(fit + (sharesIdentifier ? IDENTIFIER : 0), (ALL_WORDS * matched) / (query.weight || 1)));
}
