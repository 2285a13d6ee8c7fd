/** A candidate's score. FTS5's own gives no weight to a word that half of the notes have, and knows no passages. */
import { DAY_MS } from "../../common/time.ts";
import { noteName } from "./indexing/extract.ts";
import { bestWindow, type Occurrence, type TermFinder, type WeightedTerm } from "./keyword/term-finder.ts";
import type { IndexedNote } from "./reader.ts";
import type { Searched } from "./searched.ts";
import { fold } from "./words/folding.ts";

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
