/** Turns any string into terms. Nothing that a user types reaches FTS5 as syntax. */

import { fold } from "../words/folding.ts";
import { phrase } from "../words/tokens.ts";
import { irregularForms, isStopWord, isUnspaced, splitFinely, splitWords } from "../words/words.ts";

/** One word, or several that must stand together. */
export interface Term {
  words: string[];
  /** The last word may go on. */
  prefix: boolean;
  /** Was in quotes: a hit must have it. */
  required: boolean;
  /** A question spelt it with a capital. */
  isName?: boolean;
  /** Single words that count as this term too. */
  variants?: readonly string[];
}

export interface Query {
  terms: Term[];
  excluded: Term[];
  /** Set when words past the bounds were left out. */
  cut: boolean;
}

// SQL cannot be interrupted, so the size of a query is what bounds its time.
const MAX_CHARACTERS = 2000;
const MAX_TERMS = 32;
const MAX_TOKENS = 128;
const MAX_PHRASE_WORDS = 32;
const MAX_RUN = 48;

const PIECE = /(?<=^|\s)(-?)["“„«]([^"“”«»]*)["”“»]|(\S+)/g;
const CAPITALISED = /(?<=[^\s.!?] ["“„«]?)\p{Lu}[\p{L}\p{M}]+/gu;
const KOREAN_PARTICLE = /(?<=..)(?:에서|으로|에게|부터|까지|하기|하는|[은는이가을를의에와과도로])$/;

/** The words within a run of an unspaced script, so that a whole sentence works as a query. */
function wordsWithin(run: string): string[] {
  if (/[가-힣]/.test(run)) return [run.replace(KOREAN_PARTICLE, "")];
  if (run.length <= 2) return [];
  const words = Array.from(new Intl.Segmenter("en", { granularity: "word" }).segment(run), ({ segment }) => segment);
  const long = words.filter((word) => word.length > 1);
  return long.length > 0 ? long : words.filter((word) => /\p{Script=Han}/u.test(word));
}

function distinct(terms: Term[]): Term[] {
  return [...new Map(terms.map((term) => [phraseOf(term), term])).values()];
}

export function parseQuery(text: string): Query {
  const kept = text.slice(0, MAX_CHARACTERS);
  // A question's quotes are punctuation: they mark a title, which the notes may word a little otherwise.
  const isQuestion = /[?？]$/.test(kept.trimEnd());
  const names = new Set(isQuestion ? kept.match(CAPITALISED)?.map(fold) : []);
  const quoted: Term[] = [];
  const loose: Term[] = [];
  const excluded: Term[] = [];
  for (const [, minus, inQuotes, bare = ""] of fold(kept).matchAll(PIECE)) {
    const words = splitWords(inQuotes ?? bare);
    if (words.length === 0) continue;
    const prefix = /[^*]{2}\*$/.test(bare) && !bare.startsWith("*");
    const together = words.slice(0, MAX_PHRASE_WORDS).map((word) => (isUnspaced(word) ? clip(word) : word));
    if (minus || /^-[\p{L}#]/u.test(bare)) excluded.push({ words: together, prefix, required: false });
    else if (inQuotes !== undefined && !isQuestion) quoted.push({ words: together, prefix: false, required: true });
    else {
      if (inQuotes !== undefined && words.length > 1) loose.push({ words: together, prefix: false, required: false });
      for (const [at, word] of words.entries()) {
        const forms = isUnspaced(word) ? [word, ...wordsWithin(word)].map(clip) : [word];
        const open = prefix && at === words.length - 1;
        loose.push(
          ...forms.map((form) => ({
            words: [form],
            prefix: open,
            required: false,
            isName: names.has(form),
            variants: irregularForms(form),
          })),
        );
      }
    }
  }
  const telling = loose.filter((term) => term.prefix || !isStopWord(term.words.join(" ")));
  const chosen = telling.length + quoted.length > 0 ? telling : loose;
  const required = new Set(quoted.map(phraseOf));
  const terms = distinct([...quoted, ...chosen.filter((term) => !required.has(phraseOf(term)))]);
  const unwanted = distinct(excluded);
  const within = { terms: bounded(terms), excluded: bounded(unwanted) };
  const dropped = within.terms.length < terms.length || within.excluded.length < unwanted.length;
  return { ...within, cut: dropped || text.length > MAX_CHARACTERS };
}

/** The first term always stays. */
function bounded(terms: Term[]): Term[] {
  let tokens = 0;
  return terms.slice(0, MAX_TERMS).filter((term, at) => {
    tokens += splitFinely(term.words.join(" ")).length;
    return at === 0 || tokens <= MAX_TOKENS;
  });
}

function clip(run: string): string {
  return [...run].slice(0, MAX_RUN).join("");
}

/** The term as an FTS5 phrase. Words hold no quotes, so none needs escaping. */
export function phraseOf({ words, prefix }: Term): string {
  return phrase(words, prefix);
}

export function anyOf(terms: readonly Term[], mark = (text: string) => text): string {
  const phrases = terms.flatMap((term) => [phraseOf(term), ...(term.variants ?? []).map((word) => `"${word}"`)]);
  return `(${Array.from(new Set(phrases), mark).join(" OR ")})`;
}

export function allOf(terms: readonly Term[]): string {
  return `(${terms.map(phraseOf).join(" AND ")})`;
}
