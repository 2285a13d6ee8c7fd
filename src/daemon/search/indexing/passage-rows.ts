/** Turns a file's passages into rows of the index. */
import { scopeTokens, tagFacets } from "../filter.ts";
import { isLesson, type Passage, vectorKey } from "../passages/passage.ts";
import { modelInput, searchedText, titleOf } from "../passages/wording.ts";
import { isEnglish, type Language, languageOf } from "../words/languages.ts";
import { inName, tokensOf } from "../words/tokens.ts";

/** The columns of the table `words`, in its order. */
type Columns = [body: string, name: string, marked: string, headings: string, others: string, scope: string];

export interface PassageRow extends Passage {
  language: Language;
  english: boolean;
  /** Of its vector. */
  key: number;
  facets: string;
  columns: Columns;
}

/** What is said of a whole file. Only its first passage is indexed with it, or a name would seem as common as its note is long. */
export interface FileWords {
  names: string;
  tags: string;
  properties: string;
}

const NO_WORDS: FileWords = { names: "", tags: "", properties: "" };

export function passageRows(path: string, passages: readonly Passage[], file: FileWords): PassageRow[] {
  const opening = passages.slice(0, 4).map(({ text }) => text.slice(0, 200));
  const usual = languageOf(opening.join("\n"));
  // A file without text is still found by its name, and a lesson does not answer for its file.
  const hasOwnFirst = passages[0] !== undefined && !isLesson(passages[0].kind);
  const blank: Passage = { kind: "note", headings: [], firstLine: 1, lastLine: 1, text: "" };
  return (hasOwnFirst || !file.names ? passages : [blank, ...passages]).map((passage, at) => {
    const text = searchedText(passage);
    const language = passages.length === 1 && text.length <= 200 ? usual : languageOf(text, usual);
    const { names, tags, properties } = at === 0 ? file : NO_WORDS;
    const others: string[] = [];
    const tokens = (words: string) => words && tokensOf(words, language, others);
    const body = tokens(text);
    const nameParts: string[] = [];
    const name = [tokensOf(names, language, nameParts), ...nameParts].join(" ");
    const headings = tokens([titleOf(passage), tags].join("\n"));
    const rest = [tokens(properties), ...others].join(" ");
    const input = modelInput(passage);
    return {
      ...passage,
      language,
      english: isEnglish(text, language),
      key: input ? vectorKey(input) : 0,
      facets: tagFacets(passage.tags ?? []),
      columns: [body, name, inName(name), headings, rest, scopeTokens(path, passage.kind, language)],
    };
  });
}
