/** Finds a query's terms in a note's text, and the place where most of them meet. */

import type { IndexedNote } from "../reader.ts";
import { fold, foldComposed } from "../words/folding.ts";
import type { Stems } from "../words/stems.ts";
import { isInWord, isUnspaced } from "../words/words.ts";
import type { Term } from "./query.ts";

export interface WeightedTerm extends Term {
  /** How many notes have it. */
  count: number;
  /** Its inverse document frequency. */
  weight: number;
}

export interface Occurrence {
  /** An offset in the folded text. */
  at: number;
  term: WeightedTerm;
}

/** Given where a word may start, says where it ends, or -1. */
type WordMatcher = (folded: string, at: number) => number;

const MAX_OCCURRENCES = 200;
const MAX_GAP = 8;

/** What every word with this stem begins with. Stemming cuts endings, and rewrites at most the last letter or two. */
function sharedStart(word: string, stem: string): string {
  let length = 0;
  while (length < stem.length && word[length] === stem[length]) length++;
  const start = word.slice(0, length);
  return length === stem.length && length > 2 ? start.replace(/[ie]$/, "") : start;
}

function wordMatcher(word: string, prefix: boolean, stems: Stems): WordMatcher {
  if (isUnspaced(word)) return (folded, at) => (folded.startsWith(word, at) ? at + word.length : -1);
  const stem = stems.of(word);
  const judged = new Map([[word, true]]);
  return (folded, at) => {
    if (isInWord(folded, at - 1)) return -1;
    let end = at;
    while (isInWord(folded, end)) end++;
    const found = folded.slice(at, end);
    const matches = judged.get(found) ?? ((prefix && found.startsWith(stem)) || stems.of(found) === stem);
    judged.set(found, matches);
    return matches ? end : -1;
  };
}

function followedBy(folded: string, from: number, next: WordMatcher): number {
  for (let at = from; at <= from + MAX_GAP; at++) {
    const end = next(folded, at);
    if (end >= 0 || isInWord(folded, at)) return end;
  }
  return -1;
}

/** One way to write a term. */
interface Form {
  term: WeightedTerm;
  start: string;
  first: WordMatcher;
  rest: WordMatcher[];
}

function nextOccurrence(folded: string, from: number, { start, first, rest }: Form): number {
  for (let at = folded.indexOf(start, from); at >= 0; at = folded.indexOf(start, at + 1)) {
    let end = first(folded, at);
    for (const word of rest) if (end >= 0) end = followedBy(folded, end, word);
    if (end >= 0) return at;
  }
  return -1;
}

export class TermFinder {
  /** In the order of the query. */
  readonly terms: readonly WeightedTerm[];
  private readonly forms: Form[];
  private readonly rarest: Form[];

  constructor(terms: readonly WeightedTerm[], stems: Stems) {
    this.terms = terms;
    this.forms = terms.flatMap((term) =>
      [term.words, ...(term.variants ?? []).map((word) => [word])].map(([first = "", ...rest]) => ({
        term,
        start: sharedStart(first, stems.of(first)),
        first: wordMatcher(first, term.prefix && rest.length === 0, stems),
        rest: rest.map((word, at) => wordMatcher(word, term.prefix && at === rest.length - 1, stems)),
      })),
    );
    const [rarest] = terms.toSorted((a, b) => b.weight - a.weight);
    this.rarest = this.forms.filter(({ term }) => term === rarest);
  }

  /** Where the rarest term first stands in any of its forms, or -1. */
  findRarest(folded: string): number {
    if (this.rarest.length === 0) return 0;
    const places = this.rarest.map((form) => nextOccurrence(folded, 0, form)).filter((at) => at >= 0);
    return places.length > 0 ? Math.min(...places) : -1;
  }

  /** In text order. */
  find(folded: string): Occurrence[] {
    const found: Occurrence[] = [];
    for (const form of this.forms) {
      const full = found.length + MAX_OCCURRENCES;
      for (let at = nextOccurrence(folded, 0, form); at >= 0; at = nextOccurrence(folded, at + 1, form)) {
        if (found.push({ at, term: form.term }) === full) break;
      }
    }
    return this.forms.length > 1 && found.length > 1 ? found.sort((a, b) => a.at - b.at) : found;
  }
}

/** The stretch of at most `width` characters whose distinct terms weigh the most. The first wins a tie. */
export function bestWindow(found: readonly Occurrence[], width: number): { weight: number; from: number; to: number } {
  const inside = new Map<WeightedTerm, number>();
  let best = { weight: 0, from: 0, to: 0 };
  let weight = 0;
  let first = 0;
  for (const { at, term } of found) {
    const before = inside.get(term) ?? 0;
    inside.set(term, before + 1);
    if (before === 0) weight += term.weight;
    for (let oldest = found[first]; oldest && at - oldest.at > width; oldest = found[++first]) {
      const left = (inside.get(oldest.term) ?? 0) - 1;
      inside.set(oldest.term, left);
      if (left === 0) weight -= oldest.term.weight;
    }
    if (weight > best.weight + 1e-9) best = { weight, from: found[first]?.at ?? at, to: at };
  }
  return best;
}

export interface Searched {
  /** The note's UTF-8 before the part, and that of the part. */
  before: Buffer;
  bytes: Buffer;
  folded: string;
  /** The offset in `folded` of the first character after the frontmatter. */
  bodyStart: number;
  found: Occurrence[];
}

const STRETCH_BYTES = 64_000;
/** A stretch repeats the end of the one before, so that a passage on the border is whole in one of them. */
const OVERLAP_BYTES = 2000;
const PASSAGE_CHARACTERS = 500;

function characterStart(bytes: Buffer, offset: number): number {
  let at = offset;
  while (((bytes[at] ?? 0) & 0xc0) === 0x80) at--;
  return at;
}

function stretch({ bytes: whole, composed, bodyStart }: IndexedNote, from: number): Searched {
  const start = characterStart(whole, from);
  const bytes = whole.subarray(start, characterStart(whole, from + STRETCH_BYTES));
  const folded = composed ? foldComposed(bytes) : fold(bytes.toString());
  return { before: whole.subarray(0, start), bytes, folded, bodyStart: from === 0 ? bodyStart : 0, found: [] };
}

function stretchWithClue(note: IndexedNote, finder: TermFinder): Searched {
  const first = stretch(note, 0);
  const size = note.bytes.length;
  for (let from = 0; size > STRETCH_BYTES && from < size; from += STRETCH_BYTES - OVERLAP_BYTES) {
    const next = from === 0 ? first : stretch(note, from);
    const at = finder.findRarest(next.folded);
    if (at >= 0 && (at < next.folded.length - PASSAGE_CHARACTERS || from + STRETCH_BYTES >= size)) return next;
  }
  return first;
}

export function searchNote(note: IndexedNote, finder: TermFinder): Searched {
  const searched = stretchWithClue(note, finder);
  searched.found = finder.find(searched.folded);
  return searched;
}
