/** Asks FTS5 for the passages that are worth a closer look, without scoring every one that has a common word. */
import { type Conditions, type Filter, languageToken, passageSql, scopeMatch } from "../filter.ts";
import type { Candidate, Reader } from "../reader.ts";
import { LANGUAGES, type Language } from "../words/languages.ts";
import { inName } from "../words/tokens.ts";
import { isUnspaced } from "../words/words.ts";
import { anyForm, type Form, formsOf, near, synonymForms } from "./forms.ts";
import type { Query, Term } from "./query.ts";
import type { WeightedTerm } from "./term-finder.ts";

/** A query, as it applies to the passages that a filter leaves. */
export interface WeighedQuery {
  terms: WeightedTerm[];
  /** The weight of all terms, those that no passage has included. */
  weight: number;
  /** The weight of a term that one passage has. */
  rareWeight: number;
  /** How many passages are in scope. */
  passages: number;
  /** An FTS5 expression for the filter's folders and kinds, or "". */
  scope: string;
  /** The filter, with the phrases that a hit must have and the words that it must not. */
  conditions: Conditions;
  filterOnly: Conditions;
}

/** Terms select candidates, rarest first, until they cover this many passages. The rest only add to scores. */
const SELECTED = 1500;
/** Two common words that stand side by side in this many passages are as common as one. */
const COMMON_PAIR = 500;
/** An answer may put the rest of a question in other words, but seldom its names. */
const NAME_WEIGHT = 1.5;
/** In a few lessons even "want" is rare, yet it says little. */
const VAGUE_WEIGHT = 0.35;
/** Rarity is judged as if there were this many more passages, or in a vault with two lessons no word would be rare. */
const UNSEEN_PASSAGES = 30;
/** How many of a term's passages tell how often a note repeats it. */
const REPEAT_SAMPLE = 150;
const IN_UNITS = "(SELECT unit FROM words CROSS JOIN passages ON passage = words.rowid WHERE words MATCH ?)";

function emphasis({ isName, isVague }: Term): number {
  if (isName) return NAME_WEIGHT;
  return isVague ? VAGUE_WEIGHT : 1;
}

function within(scope: string, match: string): string {
  return scope ? `(${match}) AND ${scope}` : match;
}

export function anyOf(terms: readonly WeightedTerm[], mark?: (text: string) => string): string {
  const forms = terms.flatMap((term) => term.forms);
  return anyForm(forms, mark);
}

function conditionsOf({ terms, excluded }: Query, filter: Filter, languages: readonly Language[]): Conditions {
  const { sql, values } = passageSql(filter);
  const matchOf = (term: Term) => anyForm(formsOf(term, languages));
  const required = terms.filter((term) => term.required).map(matchOf);
  const unwanted =
    excluded.length > 0 ? [excluded.map((term) => matchOf({ ...term, required: true })).join(" OR ")] : [];
  return {
    sql:
      sql +
      ` AND +unit IN ${IN_UNITS}`.repeat(required.length) +
      ` AND unit NOT IN ${IN_UNITS}`.repeat(unwanted.length),
    values: [...values, ...required, ...unwanted],
  };
}

interface Weighing {
  prose?: boolean;
  synonyms?: boolean;
  /** Rarity is that among notes. A note's subject comes up in passage after passage, and is no commoner for that. */
  byNote?: boolean;
}

/** Rarity is counted within the scope. A word that is nowhere whole is taken as the start of one, unless in prose. */
export function weigh(reader: Reader, query: Query, filter: Filter, how: Weighing) {
  const scope = scopeMatch(filter);
  const passages = reader.count(scope);
  const isPresent = (language: Language) => reader.count(within(scope, `"${languageToken(language)}"`), 1) > 0;
  const languages = LANGUAGES.filter((language) => language === "en" || isPresent(language));
  const rarity = (count: number) => Math.log(1 + (Math.max(0, passages - count) + UNSEEN_PASSAGES) / (count + 0.5));
  const counted = (term: Term) => {
    const forms = formsOf(term, languages);
    return { ...term, forms, count: reader.count(within(scope, anyForm(forms))) };
  };
  const repeats = (forms: readonly Form[], count: number) => {
    if (!how.byNote || count < 2 || query.terms.length < 2) return 1;
    const notes = reader.notesAmong(within(scope, anyForm(forms)), REPEAT_SAMPLE);
    return Math.max(1, Math.min(count, REPEAT_SAMPLE) / Math.max(1, notes));
  };
  const all = query.terms.map((given): WeightedTerm => {
    let term = counted(given);
    const word = given.words.join(" ");
    const mayGoOn = !how.prose && !given.required && !given.prefix && word.length >= 3 && !isUnspaced(word);
    if (mayGoOn && term.count === 0) term = counted({ ...given, prefix: true });
    const weight = (rarity(Math.max(1, term.count)) + Math.log(repeats(term.forms, term.count))) * emphasis(given);
    const synonyms = how.synonyms ? synonymForms(given) : [];
    if (synonyms.length === 0) return { ...term, weight };
    // A synonym stands in for a word that is missing, so it may be no rarer than it is itself.
    const forms = [...term.forms, ...synonyms];
    const count = reader.count(within(scope, anyForm(forms)));
    const share = Math.min(1, rarity(Math.max(1, count)) / weight);
    const weaker = synonyms.map((form) => ({ ...form, strength: form.strength * share }));
    return { ...term, forms: [...term.forms, ...weaker], count, weight };
  });
  return {
    terms: all.filter(({ count, required }) => count > 0 || required),
    // A whole run of an unspaced script is only a bonus where it is found, as its words are terms too.
    weight: all.reduce(
      (sum, { weight, count, words }) => (count === 0 && isUnspaced(words.join()) ? sum : sum + weight),
      0,
    ),
    rareWeight: rarity(1),
    passages,
    scope,
    conditions: conditionsOf(query, filter, languages),
    filterOnly: passageSql(filter),
  } satisfies WeighedQuery;
}

/** Expressions for ever wider sets of passages, of which the first should already hold the best hits. */
function* shortlists(reader: Reader, { terms, passages }: WeighedQuery): Generator<string> {
  const required = terms.filter((term) => term.required);
  if (required.length === terms.length) return yield anyOf(required);
  if (required.length > 0) return yield `${anyOf(required)} AND ${anyOf(terms)}`;

  // FTS5 gives no weight to a term that most passages have, but would still read all of its matches.
  const telling = terms.filter(({ count }) => count <= Math.max(passages / 4, SELECTED));
  const byRarity = (telling.length > 0 ? telling : terms).toSorted((a, b) => a.count - b.count);
  let covered = 0;
  const rare = byRarity.filter(({ count }, at) => {
    covered += count;
    return covered <= (at === 0 ? 2 * SELECTED : SELECTED);
  });
  const common = terms.filter((term) => !rare.includes(term)).sort((a, b) => a.count - b.count);
  const [first, second] = common;
  if (!first) return yield anyOf(terms);

  if (rare.length > 0) yield rare.length < byRarity.length ? `${anyOf(rare)} AND ${anyOf(byRarity)}` : anyOf(rare);
  const named = `(${anyOf([first], inName)} AND ${anyOf(terms, inName)})`;
  const pair = second && near(first.forms, second.forms);
  const isTelling = pair && reader.count(pair, COMMON_PAIR) < COMMON_PAIR;
  yield isTelling ? `${named} OR ${pair}` : named;
  if (pair && !isTelling) yield pair;
  yield `headings : ${anyOf([first])}`;
  yield anyOf(terms);
}

export interface CandidateRequest {
  /** What `limit` counts. */
  group: "file" | "passage";
  /** A shortlist that yields fewer than this is widened. */
  limit: number;
  canSee(path: string): boolean;
  /** Such a file fills only the places that are left over. */
  isDemoted(path: string): boolean;
}

/** How many candidates beyond the limit get a closer look. */
const SPARE = { file: 6, passage: 25 };
const PASSAGES_A_FILE = 4;
/** With the places taken, this many more rows are searched for other passages of the same files. */
const FURTHER_ROWS = 40;

/** The ids of the passages, about the best first. */
export function candidates(reader: Reader, query: WeighedQuery, request: CandidateRequest): number[] {
  const { group, limit } = request;
  const wanted = limit + SPARE[group];
  const chosen = new Map<number, Set<number>>();
  const demoted = new Map<number, Set<number>>();
  const add = (groups: typeof chosen, row: Candidate) => {
    const passages = groups.get(row[group]) ?? (groups.size < wanted ? new Set<number>() : undefined);
    if (passages && passages.size < PASSAGES_A_FILE) groups.set(row[group], passages.add(row.passage));
  };
  for (const list of query.terms.length > 0 ? shortlists(reader, query) : []) {
    let further = group === "file" ? FURTHER_ROWS : 0;
    for (const row of reader.best(within(query.scope, list), query.conditions)) {
      if (request.canSee(row.path)) add(request.isDemoted(row.path) ? demoted : chosen, row);
      if (chosen.size >= wanted && further-- <= 0) break;
    }
    if (chosen.size >= limit) break;
  }
  return [...chosen.values(), ...(chosen.size < limit ? demoted.values() : [])].flatMap((passages) => [...passages]);
}
