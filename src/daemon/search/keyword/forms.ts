/** The ways in which a term may stand in the index. A query's language is unknown, so it is stemmed in each that the notes have. */
import { fold } from "../words/folding.ts";
import type { Language } from "../words/languages.ts";
import { synonymsOf } from "../words/synonyms.ts";
import { compoundEnds, partsOf, wordsOf } from "../words/tokens.ts";
import { irregularForms, isUnspaced } from "../words/words.ts";
import type { Term } from "./query.ts";

/** Tokens in a row. */
export interface Form {
  tokens: readonly string[];
  /** The last token may go on. */
  prefix: boolean;
  /** What it counts for, where the term itself counts 1. */
  strength: number;
}

export const PART_STRENGTH = 0.7;
const SYNONYM_STRENGTH = 0.6;

function inRow(words: readonly string[], language: Language, prefix = false, strength = 1): Form {
  const tokens = wordsOf(words.join(" "), language).map(({ token }) => token);
  const last = words.at(-1) ?? "";
  if (!isUnspaced(last)) return { tokens, prefix, strength };
  // In a note, the last character may be paired with one that follows.
  const isPaired = [...last.normalize("NFKC")].length > 1;
  return isPaired ? { tokens: tokens.slice(0, -1), prefix: false, strength } : { tokens, prefix: true, strength };
}

function* otherForms(written: string, { required, prefix, joined }: Term, language: Language): Generator<Form> {
  const [word] = wordsOf(written, language);
  if (!word) return;
  for (const token of word.variants) yield { tokens: [token], prefix, strength: 1 };
  if (prefix) yield { tokens: [fold(word.spelling)], prefix, strength: 1 };
  if (required) return;
  if (language === "en") for (const other of irregularForms(word.spelling)) yield inRow([other], language);
  if (language === "en" && joined) yield inRow([joined], language);
  const parts = partsOf(written);
  if (parts.length > 1) yield inRow(parts, language, false, PART_STRENGTH);
  for (const end of compoundEnds(word.token, language)) yield { tokens: [end], prefix: true, strength: 1 };
}

function phraseOf({ tokens, prefix }: Form): string {
  // Tokens hold no quotes, so none needs escaping.
  return `"${tokens.join(" ").replaceAll('"', "")}"${prefix ? "*" : ""}`;
}

export function formsOf(term: Term, languages: readonly Language[]): Form[] {
  const [only = "", second] = term.words;
  const forms = new Map<string, Form>();
  for (const language of languages) {
    const others = second === undefined && !isUnspaced(only) ? otherForms(only, term, language) : [];
    for (const form of [inRow(term.words, language, term.prefix), ...others]) {
      if (form.tokens.join("") && !forms.has(phraseOf(form))) forms.set(phraseOf(form), form);
    }
  }
  return [...forms.values()];
}

export function synonymForms({ words: [only = "", second], required, prefix, joined = "" }: Term): Form[] {
  if (second !== undefined || required || prefix) return [];
  return [only.toLowerCase(), joined].flatMap(synonymsOf).map((word) => inRow([word], "en", false, SYNONYM_STRENGTH));
}

/** An FTS5 expression for any of the forms. The empty phrase matches nothing. */
export function anyForm(forms: readonly Form[], mark = (text: string) => text): string {
  return `(${Array.from(new Set(forms.map(phraseOf)), mark).join(" OR ") || '""'})`;
}

/** An FTS5 expression for two terms that stand close together, in the first form of each. */
export function near(a: readonly Form[], b: readonly Form[]): string {
  return `NEAR(${[a[0], b[0]].map((form) => (form ? phraseOf(form) : '""')).join(" ")}, 3)`;
}
