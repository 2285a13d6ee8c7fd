/** How alike two whole texts are, which tells a lesson that repeats another. */
import { inSlices } from "../../async/slices.ts";
import { differingSigns, signsOf, type Vector } from "../semantic/vector.ts";
import { isStopWord, languageOf } from "../words/languages.ts";
import { wordsOf } from "../words/tokens.ts";

export interface Compared {
  words: ReadonlySet<string>;
  titleWords: ReadonlySet<string>;
  vector: Vector | undefined;
}

/** From here on, one text seems to repeat the other. */
export const REPEATS = 0.6;
/** The similarity in meaning that counts as `REPEATS`. Texts on one subject come close to it. */
const REPEATED_MEANING = 0.65;
/** Two short titles share a word by chance more often than two texts do. */
const TITLE_DISCOUNT = 0.8;
const COMPARED_CHARACTERS = 1000;
/** A word that more texts have brings no pair together. */
const COMMON_WORD = 50;
/** Vectors that differ in more of their signs are far from `REPEATED_MEANING`. */
const DIFFERING_SHARE = 0.34;

function telling(text: string, language = languageOf(text)): Set<string> {
  const words = wordsOf(text.slice(0, COMPARED_CHARACTERS).normalize(), language);
  return new Set(words.filter(({ spelling }) => !isStopWord(spelling, language)).map(({ token }) => token));
}

export function compared(title: string, text: string, vector: Vector | undefined): Compared {
  const language = languageOf(text);
  return { words: telling(text, language), titleWords: telling(title, language), vector };
}

function overlap(a: ReadonlySet<string>, b: ReadonlySet<string>): number {
  let shared = 0;
  for (const word of a) if (b.has(word)) shared++;
  return (2 * shared) / (a.size + b.size || 1);
}

export type Similarity = (a: Vector, b: Vector) => number;

/** From 0 to 1: the most that words, titles or meaning show. */
export function likenessOf(a: Compared, b: Compared, similarity: Similarity | undefined): number {
  const meant = a.vector && b.vector && similarity ? similarity(a.vector, b.vector) : 0;
  const meaning =
    meant < REPEATED_MEANING
      ? (REPEATS * meant) / REPEATED_MEANING
      : REPEATS + ((1 - REPEATS) * (meant - REPEATED_MEANING)) / (1 - REPEATED_MEANING);
  return Math.max(overlap(a.words, b.words), TITLE_DISCOUNT * overlap(a.titleWords, b.titleWords), meaning);
}

/** The pairs that repeat each other, the earlier text first. Only those that share rare words or most signs are compared. */
export async function repeatingPairs<Text extends Compared>(
  texts: readonly Text[],
  similarity: Similarity | undefined,
  signal: AbortSignal,
): Promise<{ pair: [Text, Text]; likeness: number }[]> {
  const earlierWith = new Map<string, Text[]>();
  const earlier: { text: Text; signs: Int32Array }[] = [];
  const pairs: { pair: [Text, Text]; likeness: number }[] = [];
  const visit = (text: Text) => {
    const close = new Set<Text>();
    for (const word of text.words) {
      const others = earlierWith.get(word) ?? [];
      if (others.length < COMMON_WORD) for (const other of others) close.add(other);
      others.push(text);
      earlierWith.set(word, others);
    }
    if (text.vector) {
      const signs = signsOf(text.vector);
      const most = DIFFERING_SHARE * text.vector.length;
      for (const other of earlier) if (differingSigns(signs, other.signs, 0) <= most) close.add(other.text);
      earlier.push({ text, signs });
    }
    // Each text is paired only with the one that it repeats most, or a hundred copies would make thousands of pairs.
    const scored = Array.from(close, (other) => ({ other, likeness: likenessOf(other, text, similarity) }));
    const [best] = scored.sort((a, b) => b.likeness - a.likeness);
    if (best && best.likeness >= REPEATS) pairs.push({ pair: [best.other, text], likeness: best.likeness });
  };
  await inSlices(texts, visit, signal);
  return pairs;
}
