/** Which passages answer a question: by its words, and by two rankings made one. */
import { type Chunk, chunkNote } from "../../text/markdown/chunks.ts";
import { parseQuery } from "../keyword/query.ts";
import { bestWindow, TermFinder } from "../keyword/term-finder.ts";
import { fold } from "../words/folding.ts";
import type { Stems } from "../words/stems.ts";

export interface Passage extends Chunk {
  path: string;
  score: number;
  /** About where in the text the question's words meet. */
  focus: number;
}

/** A note that the keyword index found, and the lines that it showed for it. */
export interface FoundNote {
  path: string;
  score: number;
  lines: number[];
}

const PASSAGES_A_NOTE = 3;
/** A note's further passages must match about as well as its best. */
const MIN_SHARE = 0.5;
const FOCUS_WIDTH = 400;
/** Reciprocal rank fusion's k. It is small, so that the top of either ranking beats the tail of both. */
const DAMPING = 10;

/** Neighbouring windows overlap, so both may hold the same match. */
function repeats(a: Passage, b: Passage): boolean {
  return a.firstLine <= b.lastLine && b.firstLine <= a.lastLine;
}

function bestOfNote(note: FoundNote, text: string, question: string, stems: Stems): Passage[] {
  const terms = parseQuery(question).terms.map((term) => ({ ...term, count: 0, weight: 0 }));
  const finder = new TermFinder(terms, stems);
  const chunks = chunkNote(text).map((chunk) => ({ chunk, found: finder.find(fold(chunk.text)) }));
  for (const { found } of chunks) for (const term of new Set(found.map(({ term }) => term))) term.count++;
  for (const term of terms) term.weight = Math.log(1 + chunks.length / Math.max(1, term.count));
  const scored = chunks.map(({ chunk, found }) => {
    const near = bestWindow(found, FOCUS_WIDTH);
    const shown = note.lines.some((line) => line >= chunk.firstLine && line <= chunk.lastLine);
    const score = near.weight + bestWindow(found, chunk.text.length).weight + (shown ? 0.5 : 0);
    return { ...chunk, path: note.path, score, focus: Math.floor((near.from + near.to) / 2) };
  });
  const best: Passage[] = [];
  const top = scored.sort((a, b) => b.score - a.score)[0]?.score ?? 0;
  for (const passage of scored) {
    const share = top > 0 ? passage.score / top : Number(best.length === 0);
    if (share < MIN_SHARE || best.length === PASSAGES_A_NOTE) break;
    if (best.some((other) => repeats(other, passage))) continue;
    best.push({ ...passage, score: (note.score * share) / (1 + best.length / 4) });
  }
  return best;
}

export function keywordPassages(
  question: string,
  notes: readonly FoundNote[],
  textOf: (path: string) => string,
  stems: Stems,
): Passage[] {
  return notes
    .flatMap((note) => bestOfNote(note, textOf(note.path), question, stems))
    .sort((a, b) => b.score - a.score);
}

/** A score of 1 is first in every ranking that has anything. Ties go to the earlier ranking. */
export function fuse(rankings: readonly Passage[][], limit: number): Passage[] {
  const used = rankings.filter((ranking) => ranking.length > 0);
  const fused = new Map<string, Passage>();
  for (const ranking of used) {
    for (const [rank, passage] of ranking.entries()) {
      const id = JSON.stringify([passage.path, passage.firstLine, passage.text]);
      const known = fused.get(id) ?? { ...passage, score: 0 };
      known.score += DAMPING / (DAMPING + rank) / used.length;
      fused.set(id, known);
    }
  }
  return [...fused.values()].sort((a, b) => b.score - a.score).slice(0, limit);
}
