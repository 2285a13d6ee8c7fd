/** What counts as a word. Notes and queries go through the same functions, so the two always agree. */
import { fold } from "./folding.ts";

/** Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: no space marks where a word ends. */
const UNSPACED =
  "\\u0e00-\\u0eff\\u1000-\\u109f\\u1780-\\u17ff\\u3005-\\u3007\\u3041-\\u30fa\\u30fc-\\u30ff\\u3400-\\u9fff\\uac00-\\ud7af\\uf900-\\ufaff\\u{20000}-\\u{323af}";
const UNSPACED_CHARACTER = new RegExp(`[${UNSPACED}]`, "u");
const UNSPACED_RUN = new RegExp(`[${UNSPACED}]+`, "gu");
const WORD = /[\p{L}\p{N}\p{M}]+/gu;
const WORD_CHARACTER = /[\p{L}\p{N}\p{M}]/u;

export const SEPARATOR = 1;
export const SPACED_LETTER = 2;
const UNSPACED_LETTER = 3;

/** The kinds of the characters met so far, up to the end of the emoji. */
const KINDS = new Uint8Array(0x20000);

/** Digits and marks count as letters. */
export function kindOf(codePoint: number): number {
  const known = KINDS[codePoint];
  if (known) return known;
  const character = String.fromCodePoint(codePoint);
  const letter = isUnspaced(character) ? UNSPACED_LETTER : SPACED_LETTER;
  const kind = WORD_CHARACTER.test(character) ? letter : SEPARATOR;
  if (codePoint < KINDS.length) KINDS[codePoint] = kind;
  return kind;
}

export function isUnspaced(text: string): boolean {
  return UNSPACED_CHARACTER.test(text);
}

/** The words of folded text. A run of an unspaced script is one word, apart from any Latin glued to it. */
export function splitWords(folded: string): string[] {
  return folded.replace(UNSPACED_RUN, " $& ").match(WORD) ?? [];
}

/** As `splitWords`, but each character of an unspaced script stands alone. */
export function splitFinely(folded: string): string[] {
  return splitWords(folded).flatMap((word) => (isUnspaced(word) ? [...word] : word));
}

/** True when the character at `offset` of folded text belongs to a word of a spaced script. */
export function isInWord(folded: string, offset: number): boolean {
  const isSecondHalf = (folded.charCodeAt(offset) & 0xfc00) === 0xdc00;
  const code = folded.codePointAt(isSecondHalf ? offset - 1 : offset);
  return code !== undefined && kindOf(code) === SPACED_LETTER;
}

/** A name without its case, accents and punctuation. One that is all punctuation keeps it. */
export function nameKey(name: string): string {
  const folded = fold(name).trim();
  return splitWords(folded).join(" ") || folded;
}
