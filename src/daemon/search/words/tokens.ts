/**
 * Turns text into tokens: folded stems. The index, the queries and the closer look at a passage all get theirs here.
 * An unspaced script gives a token for each character, made of it and the next one. Its words are matched as phrases,
 * and single characters would make those slow.
 */
import { fold, isAscii } from "./folding.ts";
import { isCompounding, isLatin, type Language, stemOf } from "./languages.ts";
import { kindOf, SEPARATOR, SPACED_LETTER } from "./words.ts";

/** FTS5 only splits at the spaces between our tokens. It takes all that is not ASCII for letters. */
export const TOKENIZER = "ascii tokenchars '+#'";

/** Ends the stems of other Latin languages, so that Spanish "notas" does not become English "not". */
const FOREIGN = "·";
const COMPOUND_START = "«";
const COMPOUND_END = "»";
/** A stem this long may be a compound, and one that long a part of one. */
const SHORTEST_COMPOUND = 8;
const SHORTEST_PART = 4;
/** Anything longer is data, not language. */
const LONGEST_STEMMED = 40;
const LONGEST_TOKEN = 80;

const CAMEL_BREAK = /(?<=[\p{Ll}\d])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;
const UMLAUTS: Readonly<Record<string, string>> = { ä: "ae", ö: "oe", ü: "ue", ø: "oe", å: "aa" };
const NO_TOKENS: readonly string[] = [];

export interface Word {
  /** In lower case. */
  spelling: string;
  token: string;
  /** The tokens of the word as it is typed without accents, where they differ. */
  variants: readonly string[];
  /** The tokens that find it by a part: those of a `camelCase` name in order, or the two ends of a compound. */
  parts: readonly string[];
}

function tokenOf(spelling: string, language: Language): string {
  const isLanguage = spelling.length <= LONGEST_STEMMED && !/[\d+#]/.test(spelling);
  const stem = (isLanguage && stemOf(spelling, language)) || spelling;
  const folded = isAscii(stem) ? stem : fold(stem).replace(/[^\p{L}\p{N}\p{M}+#]/gu, "");
  const token = folded.length > LONGEST_TOKEN ? folded.slice(0, LONGEST_TOKEN).replace(/[\ud800-\udbff]$/, "") : folded;
  return token && isLanguage && language !== "en" && isLatin(spelling) ? token + FOREIGN : token;
}

/** The beginnings of the tokens that a compound has if it starts, or ends, with this token's word. */
export function compoundEnds(token: string, language: Language, shortest = SHORTEST_PART): string[] {
  if (!isCompounding(language) || !token.endsWith(FOREIGN) || token.length <= shortest) return [];
  const stem = token.slice(0, -1);
  return [COMPOUND_START + stem, COMPOUND_END + [...stem].reverse().join("")];
}

/** The words of a `camelCase` name, or the `Notepad` of `Notepad++`. */
export function partsOf(written: string): string[] {
  if (written.endsWith("++")) return written.length > 4 ? [written.slice(0, -2)] : [];
  const mayBeCamel = written.length <= LONGEST_TOKEN && written.slice(1) !== written.slice(1).toLowerCase();
  const parts = mayBeCamel ? written.split(CAMEL_BREAK) : [];
  return parts.length > 1 ? parts.filter((part) => part.length > 1) : [];
}

function lowerCase(written: string): string {
  return isAscii(written) ? written.toLowerCase() : written.normalize("NFKC").replaceAll("İ", "i").toLowerCase();
}

function analyse(written: string, language: Language): Word {
  const spelling = lowerCase(written);
  const token = tokenOf(spelling, language);
  const parts = [
    ...partsOf(written).map((part) => tokenOf(lowerCase(part), language)),
    ...compoundEnds(token, language, SHORTEST_COMPOUND),
  ];
  const word = { spelling, token, variants: NO_TOKENS, parts: parts.length > 0 ? parts : NO_TOKENS };
  if (isAscii(spelling) || fold(spelling) === spelling) return word;
  const typed = new Set([fold(spelling), spelling.replace(/[äöüøå]/g, (letter) => UMLAUTS[letter] ?? letter)]);
  typed.delete(spelling);
  const variants = Array.from(typed, (other) => tokenOf(other, language)).filter((other) => other && other !== token);
  return variants.length > 0 ? { ...word, variants } : word;
}

interface Known {
  written: string;
  language: Language;
  word: Word;
}

/**
 * Most words come again, and looking one up is many times faster than stemming it. Each word has one slot, by its
 * hash, so that a look-up cuts no string from the text, and a new word pushes out only one other.
 */
const SLOT_BITS = 15;
const KNOWN = new Array<Known | undefined>(1 << SLOT_BITS).fill(undefined);

function slotOf(text: string, start: number, end: number): number {
  let hash = 0;
  for (let at = start; at < end; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x9e3779b1);
  return hash >>> (32 - SLOT_BITS);
}

function isAt({ written }: Known, text: string, start: number, end: number): boolean {
  if (written.length !== end - start) return false;
  for (let at = start; at < end; at++) if (text.charCodeAt(at) !== written.charCodeAt(at - start)) return false;
  return true;
}

function learn(slot: number, written: string, language: Language): Word {
  if (written.length > LONGEST_STEMMED) return analyse(written, language);
  // V8 keeps a whole text alive for a long slice of it, so this is a copy.
  const copy = written.length > 12 ? Buffer.from(written).toString() : written;
  const word = analyse(copy, language);
  KNOWN[slot] = { written: copy, language, word };
  return word;
}

/** Stands for a word that was not worth stemming. No query has its token. */
const UNREAD: Word = { spelling: "", token: " ", variants: NO_TOKENS, parts: NO_TOKENS };
/** The first letter that a word's tokens have, for each Latin, Greek and Cyrillic letter that it may start with. */
const INITIALS = Array.from({ length: 0x500 }, (_, code) => fold(String.fromCharCode(code)).charAt(0));

/** False only if none of the word's tokens starts with one of the letters. */
function mayStartWith(initials: string, written: string, language: Language): boolean {
  // Indonesian stems lose their prefixes, and a compound is also found by its end.
  if (language === "id" || isCompounding(language)) return true;
  return initials.includes(INITIALS[written.charCodeAt(0)] ?? "") || partsOf(written).length > 0;
}

function endOfRun(text: string, from: number, kind: number): number {
  let end = from;
  for (let code = text.codePointAt(end); code !== undefined && kindOf(code) === kind; code = text.codePointAt(end)) {
    end += code > 0xffff ? 2 : 1;
  }
  return end;
}

/** Takes in the signs of `C++` and `C#`, as `splitWords` does. */
function endOfSigns(text: string, start: number, end: number): number {
  const next = text.charCodeAt(end);
  if (next !== 0x2b && next !== 0x23) return end;
  const isLetter = end - start === 1 && /[a-z]/i.test(text.charAt(start));
  const after = end + (text.startsWith("++", end) ? 2 : Number(next === 0x23 && isLetter));
  const goesOn = kindOf(text.codePointAt(after) ?? 32) === SPACED_LETTER || /[+#]/.test(text.charAt(after));
  return goesOn ? end : after;
}

/**
 * Takes text in normal form C. `at` is the offset at which the word starts. A caller that looks only for tokens with
 * certain `initials` may get a placeholder for other words.
 */
export function eachWord(
  text: string,
  language: Language,
  visit: (word: Word, at: number) => void,
  initials?: string,
): void {
  for (let at = 0; at < text.length; ) {
    const code = text.codePointAt(at) ?? 0;
    const kind = kindOf(code);
    const start = at;
    if (kind === SEPARATOR) at += code > 0xffff ? 2 : 1;
    else if (kind === SPACED_LETTER) {
      at = endOfSigns(text, start, endOfRun(text, start, kind));
      const slot = slotOf(text, start, at);
      const known = KNOWN[slot];
      let word = known?.language === language && isAt(known, text, start, at) ? known.word : undefined;
      if (!word) {
        const written = text.slice(start, at);
        const isWanted = initials === undefined || mayStartWith(initials, written, language);
        word = isWanted ? learn(slot, written, language) : UNREAD;
      }
      if (word.token) visit(word, start);
    } else {
      at = endOfRun(text, start, kind);
      const characters = [...text.slice(start, at).normalize("NFKC")];
      for (let index = 0; index < characters.length; index++) {
        const token = (characters[index] ?? "") + (characters[index + 1] ?? "");
        visit({ spelling: token, token, variants: NO_TOKENS, parts: NO_TOKENS }, start + index);
      }
    }
  }
}

export function wordsOf(text: string, language: Language): Word[] {
  const words: Word[] = [];
  eachWord(text, language, (word) => words.push(word));
  return words;
}

/** A text's tokens for the index. Variants and parts go to `others`, since in the row they would break up phrases. */
export function tokensOf(text: string, language: Language, others: string[]): string {
  const tokens: string[] = [];
  eachWord(text, language, ({ token, variants, parts }) => {
    tokens.push(token);
    if (variants !== NO_TOKENS) others.push(...variants);
    if (parts !== NO_TOKENS) others.push(...parts);
  });
  return tokens.join(" ");
}

/**
 * Sets tokens or a phrase apart as being of a note's name. A filter on the column would do too, but has to read
 * every place at which a common word stands.
 */
export function inName(tokens: string): string {
  return tokens.replace(/[a-z\d+#\u0080-\uffff]+/g, "§$&");
}
