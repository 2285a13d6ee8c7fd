/** The part of a note that ranking looks at: all of it, or of a long one the first stretch with the query's rarest term. */

import type { Occurrence, TermFinder } from "./keyword/term-finder.ts";
import type { IndexedNote } from "./reader.ts";
import { fold, foldComposed } from "./words/folding.ts";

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
