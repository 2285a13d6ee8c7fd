/** Turns any string into terms. Nothing that a user types reaches FTS5 as syntax. */
import { isEnglish, isStopWord, isVague, languageOf, stemOf } from "../words/languages.ts";
import { isUnspaced, splitWords } from "../words/words.ts";

/** One word, or several that must stand together. */
export interface Term {
  /** As they were typed. */
  words: string[];
  /** The last word may go on. */
  prefix: boolean;
  /** Was in quotes: a hit must have it. */
  required: boolean;
  /** A question spelt it with a capital. */
  isName?: boolean;
  /** The word occurs in requests on any subject. */
  isVague?: boolean;
  /** The one word that it makes with the next: "timeout" for "timing out". */
  joined?: string | undefined;
  /** It is spelt as only code is, so nothing but the same spelling can be meant. */
  isIdentifier?: boolean;
}

export interface Query {
  terms: Term[];
  excluded: Term[];
  /** Set when words past the bounds were left out. */
  cut: boolean;
  english: boolean;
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
/** `camelCase`, `ECONNRESET`, `TS2345` and `C++`. */
const IDENTIFIER = /^(?:[a-z]{2,}[A-Z]\w+|[A-Z]{7,}|[A-Za-z]+\d{3,}\w*|\w+(?:\+\+|#))$/;
const SNAKE_CASE = /(?<![A-Za-z\d])[A-Za-z][A-Za-z\d]*(?:_[A-Za-z\d]+)+/g;
const PARTICLE = /^(?:out|up|back|down|in|off|over)$/i;
const SEGMENTER = new Intl.Segmenter("en", { granularity: "word" });

/** The words within a run of an unspaced script, so that a whole sentence works as a query. */
function wordsWithin(run: string): string[] {
  if (/[가-힣]/.test(run)) return [run.replace(KOREAN_PARTICLE, "")];
  if (run.length <= 2) return [];
  const words = Array.from(SEGMENTER.segment(run), ({ segment }) => segment);
  return words.filter((word) => word.length > 1 || /\p{Script=Han}/u.test(word));
}

/** Marks the English words that say little, and the verbs that make one word with their particle. */
function inEnglish(term: Term, next: Term | undefined): Term {
  const word = keyOf(term);
  const particle = next && PARTICLE.test(keyOf(next)) && /^[a-z]{3,}$/.test(word) ? keyOf(next) : "";
  return { ...term, isVague: isVague(word), joined: particle ? stemOf(word, "en") + particle : undefined };
}

function keyOf({ words, prefix }: Term): string {
  return words.join(" ").toLowerCase() + (prefix ? "*" : "");
}

function distinct(terms: Term[]): Term[] {
  const byKey = new Map<string, Term>();
  for (const term of terms) if (!byKey.has(keyOf(term))) byKey.set(keyOf(term), term);
  return [...byKey.values()];
}

function clip(word: string): string {
  return isUnspaced(word) ? [...word].slice(0, MAX_RUN).join("") : word;
}

/** The first term always stays. */
function bounded(terms: Term[]): Term[] {
  let tokens = 0;
  return terms.slice(0, MAX_TERMS).filter(({ words }, at) => {
    for (const word of words) tokens += isUnspaced(word) ? word.length : 1;
    return at === 0 || tokens <= MAX_TOKENS;
  });
}

/**
 * In `prose`, as in any question, quotes and minus signs are punctuation: a quoted title may be worded a little
 * otherwise in the notes, and `-rf` is a flag.
 */
export function parseQuery(text: string, prose = false): Query {
  const kept = text.slice(0, MAX_CHARACTERS).normalize();
  const isQuestion = /[?？؟]$/.test(kept.trimEnd());
  const hasSyntax = !(prose || isQuestion);
  const names = new Set(isQuestion ? kept.match(CAPITALISED) : []);
  const shouts = kept === kept.toUpperCase() && /\s/.test(kept.trim());
  const quoted: Term[] = [];
  const loose: Term[] = [];
  const excluded: Term[] = [];
  for (const [, minus, inQuotes, bare = ""] of kept.matchAll(PIECE)) {
    const words = splitWords(inQuotes ?? bare);
    if (words.length === 0) continue;
    const prefix = !prose && /[^*]{2}\*$/.test(bare) && !bare.startsWith("*");
    const together = { words: words.slice(0, MAX_PHRASE_WORDS).map(clip), prefix, required: false };
    if (hasSyntax && (minus || /^-[\p{L}#]/u.test(bare))) excluded.push(together);
    else if (hasSyntax && inQuotes !== undefined) quoted.push({ ...together, required: true });
    else {
      if (inQuotes !== undefined && words.length > 1) loose.push(together);
      for (const name of bare.match(SNAKE_CASE) ?? []) {
        const parts = name.split("_").slice(0, MAX_PHRASE_WORDS);
        loose.push({ words: parts, prefix, required: false, isIdentifier: true });
      }
      for (const [at, word] of words.entries()) {
        const open = prefix && at === words.length - 1;
        for (const form of isUnspaced(word) ? [word, ...wordsWithin(word)].map(clip) : [word]) {
          const isIdentifier = !shouts && IDENTIFIER.test(form);
          loose.push({ words: [form], prefix: open, required: false, isName: names.has(form), isIdentifier });
        }
      }
    }
  }
  const language = languageOf(kept);
  const marked = language === "en" ? loose.map((term, at) => inEnglish(term, loose[at + 1])) : loose;
  const telling = marked.filter((term) => term.prefix || !isStopWord(keyOf(term), language));
  const terms = distinct([...quoted, ...(telling.length + quoted.length > 0 || prose ? telling : loose)]);
  const unwanted = distinct(excluded);
  const within = { terms: bounded(terms), excluded: bounded(unwanted) };
  const dropped = within.terms.length < terms.length || within.excluded.length < unwanted.length;
  return { ...within, cut: dropped || text.length > MAX_CHARACTERS, english: isEnglish(kept, language) };
}
