/** A closer look at a passage's words: how often, how close together and in which order it has the query's terms. */
import { noteName } from "../indexing/extract.ts";
import { bestWindow, type Occurrence, type TermFinder, type WeightedTerm, weightOf } from "../keyword/term-finder.ts";
import { isLesson } from "../passages/passage.ts";
import { searchedText, titleOf } from "../passages/wording.ts";
import type { IndexedNote, IndexedPassage } from "../reader.ts";

export interface WordMatch {
  score: number;
  /** In the passage's text. */
  found: Occurrence[];
  /** Those, and the ones in its headings and in its note's name, tags and aliases. */
  everywhere: Occurrence[];
  /** The weight of the terms in its headings and its note's name. */
  inTitle: number;
}

/** BM25's k1 and b, and the length in characters at which a passage is neither long nor short. */
const SATURATION = 1.2;
const LENGTH_PENALTY = 0.4;
const USUAL_LENGTH = 600;
/** How many occurrences in the body one in these places is worth. */
const IN_NAME = 10;
const IN_HEADING_OR_TAG = 2;
/** In characters. */
const SENTENCE = 150;
const SENTENCE_SHARE = 0.5;
const LINE_SHARE = 0.5;
const NAME_SHARE = 1.5;
const TITLE_SHARE = 1.5;
const PAIR_SHARE = 0.4;
/** Room for a short word or two between terms that follow each other. */
const PAIR_GAP = 2;

function bm25(places: readonly [found: readonly Occurrence[], worth: number][]): number {
  const frequencies = new Map<WeightedTerm, number>();
  for (const [found, worth] of places) {
    for (const { term, strength } of found) frequencies.set(term, (frequencies.get(term) ?? 0) + worth * strength);
  }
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
    const leadsOn = (here: Occurrence, at: number) => {
      const after = found[at + 1];
      return here.term === term && after?.term === next && after.from - here.to <= PAIR_GAP;
    };
    if (found.some(leadsOn)) weight += Math.min(term.weight, next.weight);
  }
  return weight;
}

/** The weight of the terms in the line that has most of it. A line is a paragraph, an item or a row: one statement. */
function bestLine(text: string, found: readonly Occurrence[]): number {
  let best = 0;
  for (let first = 0, next = 1; first < found.length; first = next++) {
    const end = text.indexOf("\n", found[first]?.at);
    while (next < found.length && (end < 0 || (found[next]?.at ?? end) < end)) next++;
    best = Math.max(best, weightOf(found.slice(first, next)));
  }
  return best;
}

export function matchWords(passage: IndexedPassage, note: IndexedNote, finder: TermFinder): WordMatch {
  const find = (text: string) => (text ? finder.find(text.normalize(), passage.language) : []);
  const { aliases, tags } = note.properties;
  // The name of a lessons file or of a conversation's file says nothing about one passage.
  const isNote = passage.kind === "note";
  const inName = isNote ? find([noteName(note.path), ...aliases].join("\n")) : [];
  const inTags = isNote ? find(tags.join("\n")) : [];
  const inHeadings = find(titleOf(passage));
  const found = finder.find(searchedText(passage), passage.language);
  const length = 1 - LENGTH_PENALTY + (LENGTH_PENALTY * passage.text.length) / USUAL_LENGTH;
  const frequency = bm25([
    [found, 1 / length],
    [inName, IN_NAME],
    [inHeadings, IN_HEADING_OR_TAG],
    [inTags, IN_HEADING_OR_TAG],
  ]);
  const closeness = SENTENCE_SHARE * bestWindow(found, SENTENCE).weight + PAIR_SHARE * pairs(found, finder.terms);
  // What a lesson states is its title.
  const statement = isLesson(passage.kind)
    ? TITLE_SHARE * weightOf(inHeadings)
    : LINE_SHARE * bestLine(passage.text, found);
  return {
    score: frequency + closeness + statement + NAME_SHARE * weightOf(inName),
    found,
    everywhere: [...found, ...inName, ...inTags, ...inHeadings],
    inTitle: weightOf([...inName, ...inHeadings]),
  };
}
