/** Ranked search: FTS5 picks candidates by BM25, and a look at their text puts them in order. */

import { DAY_MS } from "../../../common/time.ts";
import type { NoteProperties } from "../../text/frontmatter/properties.ts";
import { noteName } from "../indexing/extract.ts";
import type { IndexedNote, Reader, Scope } from "../reader.ts";
import { fold } from "../words/folding.ts";
import type { Stems } from "../words/stems.ts";
import { nameKey } from "../words/words.ts";
import { candidates, weigh } from "./candidates.ts";
import { type ExcerptLine, excerpt } from "./excerpt.ts";
import type { Query } from "./query.ts";
import {
  bestWindow,
  type Occurrence,
  type Searched,
  searchNote,
  TermFinder,
  type WeightedTerm,
} from "./term-finder.ts";

/** BM25's k1 and b, and the length in characters at which a note is neither long nor short. */
const SATURATION = 1.2;
const LENGTH_PENALTY = 0.4;
const USUAL_LENGTH = 3000;
/** How many occurrences in the body one in these places is worth. */
const IN_NAME = 10;
const IN_HEADING_OR_TAG = 3;
/** In characters: about a sentence, and about a paragraph. */
const WINDOWS = [150, 600];
const PASSAGE_SHARE = 0.75;
const NAME_SHARE = 1.5;
const PAIR_SHARE = 0.5;
/** Room for an ending and a short word between two terms that follow each other. */
const PAIR_GAP = 6;
const STATUS_WEIGHTS: ReadonlyMap<string, number> = new Map(
  Object.entries({ active: 1.5, completed: 0.8, accepted: 0.8, superseded: 0.3, archived: 0.2 }),
);

function bm25(note: IndexedNote, { folded, found }: Searched, inName: Occurrence[], inTags: Occurrence[]): number {
  const frequencies = new Map<WeightedTerm, number>();
  const add = (term: WeightedTerm, amount: number) => frequencies.set(term, (frequencies.get(term) ?? 0) + amount);
  const length = 1 - LENGTH_PENALTY + (LENGTH_PENALTY * note.length) / USUAL_LENGTH;
  let lineEnd = -1;
  let inHeading = false;
  for (const { at, term } of found) {
    if (at > lineEnd) {
      const start = folded.lastIndexOf("\n", at) + 1;
      const end = folded.indexOf("\n", at);
      lineEnd = end < 0 ? folded.length : end;
      inHeading = folded[start] === "#" && /^#{1,6}\s/.test(folded.slice(start, start + 7));
    }
    add(term, (inHeading ? IN_HEADING_OR_TAG : 1) / length);
  }
  for (const { term } of inName) add(term, IN_NAME);
  for (const { term } of inTags) add(term, IN_HEADING_OR_TAG);
  let score = 0;
  for (const [{ weight }, frequency] of frequencies) {
    score += (weight * frequency * (SATURATION + 1)) / (frequency + SATURATION);
  }
  return score;
}

/** The weight of the query's neighbouring terms that are neighbours in the text too. */
function pairs(found: readonly Occurrence[], terms: readonly WeightedTerm[]): number {
  let weight = 0;
  for (const [index, term] of terms.entries()) {
    const next = terms[index + 1];
    if (!next) break;
    const reach = term.words.join(" ").length + PAIR_GAP;
    const leadsOn = (here: Occurrence, at: number) => {
      const after = found[at + 1];
      return here.term === term && after?.term === next && after.at - here.at <= reach;
    };
    if (found.some(leadsOn)) weight += Math.min(term.weight, next.weight);
  }
  return weight;
}

export function relevance(note: IndexedNote, searched: Searched, finder: TermFinder): number {
  const { aliases, tags, status } = note.properties;
  const inName = finder.find(fold([noteName(note.path), ...aliases].join("\n")));
  const words = bm25(note, searched, inName, finder.find(fold(tags.join("\n"))));
  const passages = WINDOWS.reduce((sum, width) => sum + bestWindow(searched.found, width).weight, 0);
  const name = bestWindow(inName, Number.POSITIVE_INFINITY).weight;
  const text = words + PASSAGE_SHARE * passages + PAIR_SHARE * pairs(searched.found, finder.terms) + NAME_SHARE * name;
  const years = note.dated === null ? 1 : (Date.now() - note.dated) / (365 * DAY_MS);
  const freshness = 1 - Math.min(1, Math.max(0, years));
  return text * (STATUS_WEIGHTS.get(status.toLowerCase()) ?? 1) * (1 + freshness / 10);
}

export interface Hit {
  path: string;
  properties: NoteProperties;
  /** Only in ranked searches. */
  score?: number;
  lines: ExcerptLine[];
}

export interface RankedRequest extends Scope {
  text: string;
  query: Query;
  limit: number;
  /** How many notes the index holds. */
  notes: number;
}

/** How many candidates beyond the limit get a closer look. */
const SPARE_CANDIDATES = 6;

/** How exactly the query names the note: 4 is its very name, 1 an alias but for punctuation, 0 not at all. */
function naming({ path, properties }: IndexedNote, name: string, key: string): number {
  const own = [noteName(path), path.replace(/\.md$/i, "")];
  const spelt = (candidate: string) => fold(candidate) === name;
  if (own.some(spelt)) return 4;
  if (properties.aliases.some(spelt)) return 3;
  return own.some((candidate) => nameKey(candidate) === key) ? 2 : 1;
}

export function rank(reader: Reader, stems: Stems, request: RankedRequest): Hit[] {
  const { query, limit } = request;
  const terms = weigh(reader, query.terms, request.notes);
  const matching = candidates(reader, terms, {
    ...request,
    excluded: query.excluded,
    wanted: limit + SPARE_CANDIDATES,
  });
  const name = fold(request.text.slice(0, 1000).trim()).replace(/\.md$/, "");
  const key = nameKey(name);
  const named = new Set(reader.named(key, request, limit + SPARE_CANDIDATES));
  const finder = new TermFinder(terms, stems);
  const scored = [...new Set([...named, ...matching])].flatMap((id) => {
    const note = reader.note(id);
    if (!note) return [];
    let tier = named.has(id) ? naming(note, name, key) : 0;
    // The key ignores a minus sign, so "plan -draft" must not bring up the note "Plan draft".
    if (query.excluded.length > 0 && tier < 3) tier = 0;
    if (tier === 0 && !matching.has(id)) return [];
    const searched = searchNote(note, finder);
    const score = relevance(note, searched, finder);
    return [{ path: note.path, properties: note.properties, searched, tier, score }];
  });
  const top = Math.max(1, ...scored.map(({ score }) => score));
  return scored
    .map((hit) => ({ ...hit, score: hit.score + hit.tier * top }))
    .sort((a, b) => b.score - a.score || (a.path < b.path ? -1 : 1))
    .slice(0, limit)
    .map(({ path, properties, score, searched }) => ({
      path,
      properties,
      score,
      lines: excerpt(searched),
    }));
}
