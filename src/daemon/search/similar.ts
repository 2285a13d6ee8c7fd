/** Texts that resemble each other: lessons that repeat one another, and notes on one subject. */
import { LESSON_KINDS } from "../../common/protocol/lesson.ts";
import { startOf } from "../../common/wording.ts";
import { inSlices } from "../async/slices.ts";
import type { Access } from "../vault/access.ts";
import { passageSql, scopeMatch } from "./filter.ts";
import { noteName } from "./indexing/extract.ts";
import { modelInput, searchedText, titleOf } from "./passages/wording.ts";
import { type Compared, compared, likenessOf, repeatingPairs } from "./ranking/likeness.ts";
import type { IndexedPassage } from "./reader.ts";
import { RELEVANCE } from "./retrieval.ts";
import type { Source, SourceRequest } from "./source.ts";
import { isEnglish, languageOf } from "./words/languages.ts";

/** A plain text, or a passage such as a lesson. */
export type Comparable = string | Pick<IndexedPassage, "kind" | "headings" | "text">;

export interface SimilarLessons {
  path: string;
  /** The headings of the earlier and the later lesson, and their lines. */
  a: string;
  b: string;
  lines: [number, number];
  similarity: number;
}

const RELATED_NOTES = 20;
const OPENING_PASSAGES = 3;
const OPENING_CHARACTERS = 600;
const WAIT_MS = 500;
const COMPARED_CHARACTERS = 1000;

/** How alike each of `others` is to `one`, from 0 to 1. No text goes to an endpoint, and words answer if the model is slow. */
export async function likeness(source: Source, one: Comparable, others: readonly Comparable[]): Promise<number[]> {
  if (others.length === 0) return [];
  const passages = [one, ...others].map((each) =>
    typeof each === "string" ? { kind: "note" as const, headings: [], text: startOf(each, COMPARED_CHARACTERS) } : each,
  );
  const inputs = passages.map(modelInput);
  const english = inputs.every((input) => isEnglish(input, languageOf(input)));
  const meaning = source.meaningFor({ english, mayLeave: false });
  const vectors = await meaning?.vectorsOf(inputs, WAIT_MS, new AbortController().signal).catch(() => undefined);
  const [first, ...rest] = passages.map((each, at) => compared(titleOf(each), searchedText(each), vectors?.[at]));
  return rest.map((other) => (first ? likenessOf(first, other, meaning?.similarity.bind(meaning)) : 0));
}

/** The live lessons below a folder that repeat an earlier one of their file, the most alike first. */
export function similarLessons(source: Source, folder: string, access: Access, signal: AbortSignal) {
  const filter = { folders: [folder], kinds: LESSON_KINDS, live: true };
  const meaning = source.meaningFor({ english: true, mayLeave: true });
  return source.index.read(signal, async (reader): Promise<SimilarLessons[]> => {
    const byFile = new Map<string, (Compared & { heading: string; line: number })[]>();
    const rows = reader.matching(scopeMatch(filter), passageSql(filter)).filter(({ path }) => access.canSee(path));
    await inSlices(
      rows,
      ({ path, passage: id }) => {
        const passage = reader.passage(id);
        if (!passage) return;
        const text = compared(titleOf(passage), searchedText(passage), meaning?.stored(passage.vectorKey));
        const lessons = byFile.get(path) ?? [];
        lessons.push({ ...text, heading: passage.headings.at(-1) ?? "", line: passage.firstLine });
        byFile.set(path, lessons);
      },
      signal,
    );
    const found: SimilarLessons[] = [];
    for (const [path, lessons] of byFile) {
      for (const { pair, likeness } of await repeatingPairs(lessons, meaning?.similarity.bind(meaning), signal)) {
        const [a, b] = pair;
        found.push({ path, a: a.heading, b: b.heading, lines: [a.line, b.line], similarity: likeness });
      }
    }
    return found.sort((a, b) => b.similarity - a.similarity);
  });
}

/** The notes that a note's name and opening find. */
export async function relatedNotes(
  source: Source,
  path: string,
  asker: Pick<SourceRequest, "access" | "signal" | "waitMs">,
): Promise<string[]> {
  const opening = await source.index.read(asker.signal, (reader) =>
    reader.opening(path, OPENING_PASSAGES).flatMap((id) => reader.passage(id) ?? []),
  );
  const text = startOf([noteName(path), ...opening.map(modelInput)].join("\n"), OPENING_CHARACTERS);
  const request = { text, prose: true, filter: { live: true }, mayLeave: true, limit: RELATED_NOTES };
  const { ranked } = await source.rank({ ...asker, ...request, group: "file" });
  const near = ranked.filter(
    ({ note, relevance, mark }) => note.path !== path && relevance >= RELEVANCE.recall && !mark,
  );
  return [...new Set(near.map(({ note }) => note.path))];
}
