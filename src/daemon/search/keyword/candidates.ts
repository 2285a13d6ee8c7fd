/** Asks FTS5 for the notes that are worth a closer look, without scoring every note that has a common word. */

import type { Reader, Scope } from "../reader.ts";
import { inName } from "../words/tokens.ts";
import { isUnspaced } from "../words/words.ts";
import { allOf, anyOf, phraseOf, type Term } from "./query.ts";
import type { WeightedTerm } from "./term-finder.ts";

interface CandidateRequest extends Scope {
  excluded: readonly Term[];
  /** How many notes the index holds. */
  notes: number;
  /** A shortlist that yields fewer than `limit` notes is widened. At most `wanted` are returned. */
  limit: number;
  wanted: number;
}

/** Terms select candidates, rarest first, until they cover this many notes. The rest only add to scores. */
const SELECTED_NOTES = 1500;
/** Two common words that stand side by side in this many notes are as common as one. */
const COMMON_PAIR = 500;
/** An answer may put the rest of a question in other words, but seldom its names. */
const NAME_WEIGHT = 1.5;

/** Drops the terms that no note has. A word that is nowhere whole is taken as the start of one. */
export function weigh(reader: Reader, terms: readonly Term[], notes: number): WeightedTerm[] {
  const countOf = (term: Term) => reader.count(anyOf([term]));
  return terms.flatMap((given) => {
    const word = given.words.join(" ");
    const unfinished = !given.required && word.length >= 3 && !isUnspaced(word) && countOf(given) === 0;
    const term = unfinished ? { ...given, prefix: true } : given;
    const count = countOf(term);
    const rarity = Math.log(1 + (Math.max(0, notes - count) + 0.5) / (count + 0.5));
    const weight = term.isName ? rarity * NAME_WEIGHT : rarity;
    return count > 0 || term.required ? [{ ...term, count, weight }] : [];
  });
}

/** Expressions for ever wider sets of notes, of which the first should already hold the best hits. */
function* shortlists(reader: Reader, terms: readonly WeightedTerm[], notes: number): Generator<string> {
  const required = terms.filter((term) => term.required);
  if (required.length === terms.length) return yield allOf(required);
  if (required.length > 0) return yield `${allOf(required)} AND ${anyOf(terms)}`;

  // FTS5 gives no weight to a term that most notes have, but would still read all of its matches.
  const telling = terms.filter(({ count }) => count <= Math.max(notes / 2, SELECTED_NOTES));
  const byRarity = (telling.length > 0 ? telling : terms).toSorted((a, b) => a.count - b.count);
  let covered = 0;
  const rare = byRarity.filter(({ count }, at) => {
    covered += count;
    return covered <= (at === 0 ? 2 * SELECTED_NOTES : SELECTED_NOTES);
  });
  const common = terms.filter((term) => !rare.includes(term)).sort((a, b) => a.count - b.count);
  if (common.length === 0) return yield anyOf(terms);

  if (rare.length > 0) yield rare.length < byRarity.length ? `${anyOf(rare)} AND ${anyOf(byRarity)}` : anyOf(rare);
  const rarest = common.slice(0, 1);
  const named = `(${anyOf(rarest, inName)} AND ${anyOf(terms, inName)})`;
  const pair = common.length > 1 && `NEAR(${common.slice(0, 2).map(phraseOf).join(" ")}, 3)`;
  const isTelling = pair && reader.count(pair, COMMON_PAIR) < COMMON_PAIR;
  yield isTelling ? `${named} OR ${pair}` : named;
  if (pair && !isTelling) yield pair;
  yield `{headings tags} : ${anyOf(rarest)}`;
  yield anyOf(terms);
}

export function candidates(reader: Reader, terms: readonly WeightedTerm[], request: CandidateRequest): Set<number> {
  const { excluded, notes, limit, wanted } = request;
  const found = new Set<number>();
  for (const list of terms.length > 0 ? shortlists(reader, terms, notes) : []) {
    const match = excluded.length > 0 ? `(${list}) NOT ${anyOf(excluded)}` : list;
    for (const id of reader.best(match, request, wanted)) if (found.size < wanted) found.add(id);
    if (found.size >= limit) break;
  }
  return found;
}
