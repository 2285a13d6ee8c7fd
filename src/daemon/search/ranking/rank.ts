/** The one ranking: words and meaning each offer passages, and a look at each puts them in order. */
import { DAY_MS } from "../../../common/time.ts";
import type { Access } from "../../vault/access.ts";
import { noteName } from "../indexing/extract.ts";
import { candidates, type WeighedQuery } from "../keyword/candidates.ts";
import { TermFinder } from "../keyword/term-finder.ts";
import { isLesson } from "../passages/passage.ts";
import type { IndexedNote, IndexedPassage, Reader } from "../reader.ts";
import { fold } from "../words/folding.ts";
import { nameKey } from "../words/words.ts";
import { meaningWeight } from "./meaning-weight.ts";
import { relevanceOf } from "./relevance.ts";
import { matchWords, type WordMatch } from "./word-score.ts";

export interface RankedPassage {
  passage: IndexedPassage;
  note: IndexedNote;
  match: WordMatch;
  /** The index found it by a word or a name, and not by meaning alone. */
  byWords: boolean;
  /** Why it ranks last, or "". */
  mark: string;
  /** A higher tier comes first, whatever the scores. */
  tier: number;
  score: number;
  /** What a term's weight adds to the score. */
  wordScale: number;
  relevance: number;
}

export interface RankRequest {
  text: string;
  query: WeighedQuery;
  /** The query has words that a hit must not have. */
  excludes: boolean;
  /** What `limit` counts. */
  group: "file" | "passage";
  limit: number;
  access: Access;
  markOf(path: string): string;
}

export interface FoundByMeaning {
  nearest: readonly number[];
  similarityTo(vectorKey: number): number | undefined;
}

type Looked = Pick<RankedPassage, "passage" | "note" | "match">;

/** The part of a ranking that needs no vector. It holds for one version of the index. */
export interface FoundByWords {
  version: number;
  /** The tiers of the passages that were found by their note's name. */
  named: ReadonlyMap<number, number>;
  ids: ReadonlySet<number>;
  looked: readonly Looked[];
}

const STATUS_WEIGHTS: ReadonlyMap<string, number> = new Map(
  Object.entries({ active: 1.5, completed: 0.8, accepted: 0.8, superseded: 0.3, archived: 0.2 }),
);
/** Below this a passage that has none of the words is no hit. */
const LEAST_SIMILARITY = 0.22;
/** The score of a passage that has every term once, as a multiple of the query's weight. */
const FULL_MATCH = 2;
const TIER = { demoted: -1, usual: 0, exact: 1, named: 2 };

/** How exactly the query names the note: 3 is its very name, and 0 an alias but for punctuation. */
function naming({ path, properties }: IndexedNote, name: string, key: string): number {
  const own = [noteName(path), path.replace(/\.md$/i, "")];
  const spelt = (candidate: string) => fold(candidate) === name;
  if (own.some(spelt)) return 3;
  if (properties.aliases.some(spelt)) return 2;
  return Number(own.some((candidate) => nameKey(candidate) === key));
}

/** The tiers of the first passages of the notes that the query names. */
function namedPassages(reader: Reader, { text, query, excludes, access, limit }: RankRequest): Map<number, number> {
  const name = fold(text.slice(0, 1000).trim()).replace(/\.md$/, "");
  const key = nameKey(name);
  const rows = [];
  for (const row of reader.named(key, excludes ? query.filterOnly : query.conditions)) {
    if (access.canSee(row.path) && rows.push(row) > 2 * limit) break;
  }
  const tiers = new Map<number, number>();
  for (const { file, passage } of rows) {
    const note = reader.note(file);
    const exactness = note ? naming(note, name, key) : 0;
    // The key ignores a minus sign, so "plan -draft" must not bring up the note "Plan draft".
    if (!excludes || exactness >= 2) tiers.set(passage, TIER.named + exactness);
  }
  return tiers;
}

function standing({ properties, dated }: IndexedNote): number {
  const years = dated === null ? 1 : (Date.now() - dated) / (365 * DAY_MS);
  const freshness = 1 - Math.min(1, Math.max(0, years));
  return (STATUS_WEIGHTS.get(properties.status.toLowerCase()) ?? 1) * (1 + freshness / 10);
}

/** A retired lesson goes below the live ones of its file, among which is its successor. */
function lowerRetired(ranked: readonly RankedPassage[]): void {
  for (const retired of ranked.filter(({ passage }) => passage.retired)) {
    retired.score /= 2;
    for (const { passage, tier, score } of ranked) {
      if (passage.file !== retired.passage.file || passage.retired || !isLesson(passage.kind)) continue;
      retired.tier = Math.min(retired.tier, tier);
      retired.score = Math.min(retired.score, 0.99 * score);
    }
  }
}

export function bestFirst(a: Pick<RankedPassage, "tier" | "score" | "note">, b: typeof a): number {
  return b.tier - a.tier || b.score - a.score || Number(a.note.path > b.note.path) - Number(a.note.path < b.note.path);
}

function lookAt(reader: Reader, query: WeighedQuery, ids: readonly number[]): Looked[] {
  const finder = new TermFinder(query.terms);
  const notes = new Map<number, IndexedNote | undefined>();
  return ids.flatMap((id) => {
    const passage = reader.passage(id);
    if (passage && !notes.has(passage.file)) notes.set(passage.file, reader.note(passage.file));
    const note = passage && notes.get(passage.file);
    return passage && note ? [{ passage, note, match: matchWords(passage, note, finder) }] : [];
  });
}

export function findByWords(reader: Reader, request: RankRequest): FoundByWords {
  const { query, access, markOf } = request;
  const version = reader.version();
  const named = namedPassages(reader, request);
  const matching = candidates(reader, query, {
    ...request,
    canSee: (path) => access.canSee(path),
    isDemoted: (path) => !!markOf(path),
  });
  const ids = new Set([...named.keys(), ...matching]);
  return { version, named, ids, looked: lookAt(reader, query, [...ids]) };
}

/** All the passages that were looked at, the best first. Without `meaning`, words answer alone. */
export function rank(reader: Reader, request: RankRequest, early: FoundByWords, meaning?: FoundByMeaning) {
  const { query, markOf } = request;
  // A note that was written meanwhile has new passages.
  const { named, ids, looked: worded } = early.version === reader.version() ? early : findByWords(reader, request);
  const others = meaning?.nearest.filter((id) => !ids.has(id)) ?? [];
  const looked = [...worded, ...lookAt(reader, query, others)].flatMap(({ passage, note, match }) => {
    const similarity = meaning?.similarityTo(passage.vectorKey);
    const byWords = ids.has(passage.passage) || match.score > 0;
    return byWords || (similarity ?? 0) >= LEAST_SIMILARITY ? [{ passage, note, match, similarity, byWords }] : [];
  });

  // Where no passage has much of the query, its few words must not count as a full match.
  const fullMatch = Math.max(FULL_MATCH * query.weight, ...looked.map(({ match }) => match.score)) || 1;
  const [nearest = 0, second = 0] = looked.map(({ similarity = 0 }) => Math.max(0, similarity)).sort((a, b) => b - a);
  const ofMeaning = meaningWeight(looked, query.weight);
  const ranked = looked.map(({ passage, note, match, similarity, byWords }): RankedPassage => {
    const mark = markOf(note.path);
    const boost = standing(note);
    const words = match.score / fullMatch;
    // A passage that still waits for its vector is taken to be as near as its words suggest.
    const meant = Math.max(0, similarity ?? nearest * Math.sqrt(words)) * ofMeaning;
    const nearness = similarity === undefined ? undefined : { similarity, second };
    const tier = named.get(passage.passage) ?? (isExact(match) ? TIER.exact : TIER.usual);
    return {
      passage,
      note,
      match,
      byWords,
      mark,
      tier: mark ? TIER.demoted : tier,
      score: words * boost + meant * Math.min(1, boost),
      wordScale: boost / fullMatch,
      relevance: named.has(passage.passage) ? 1 : relevanceOf(match, query, nearness),
    };
  });
  lowerRetired(ranked);
  return ranked.sort(bestFirst);
}

/** The passage has an identifier of the query. */
function isExact({ everywhere }: WordMatch): boolean {
  return everywhere.some(({ term, strength }) => term.isIdentifier && strength > 0.8);
}
