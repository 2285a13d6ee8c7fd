/** Ranked search: FTS5 picks candidates by BM25, and a look at their text puts them in order. */
import type { NoteProperties } from "../../text/frontmatter/properties.ts";
import { noteName } from "../indexing/extract.ts";
import type { IndexedNote, Reader, Scope } from "../reader.ts";
import { relevance } from "../relevance.ts";
import { searchNote } from "../searched.ts";
import { fold } from "../words/folding.ts";
import type { Stems } from "../words/stems.ts";
import { nameKey } from "../words/words.ts";
import { candidates, weigh } from "./candidates.ts";
import { type ExcerptLine, excerpt } from "./excerpt.ts";
import type { Query } from "./query.ts";
import { TermFinder } from "./term-finder.ts";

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
