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

const STOP_WORDS: ReadonlySet<string> = new Set(
  `a about after all also am an and any are as at be been before being both but by can could d did do does doing
  during each for from had has have having he her hers him his how i if in into is it its ll m me my of on or our
  re s she should so some such t than that the their them then there these they this those to us ve was we were
  what when where which while who whom whose why will with would you your`.split(/\s+/),
);

/** Forms that are as often another word, such as "left", "rose" and "bit", are not listed. */
const IRREGULAR = `become/became begin/began/begun break/broke/broken bring/brought build/built buy/bought catch/caught
  child/children choose/chose/chosen come/came deal/dealt dig/dug draw/drew/drawn drink/drank/drunk drive/drove/driven
  eat/ate/eaten fall/fell/fallen feed/fed feel/felt fight/fought find/found fly/flew/flown foot/feet
  forget/forgot/forgotten freeze/froze/frozen get/got/gotten give/gave/given go/went/gone/goes grow/grew/grown hang/hung
  hear/heard hide/hid/hidden hold/held keep/kept know/knew/known lead/led learn/learnt lend/lent lose/lost make/made
  man/men mean/meant meet/met mouse/mice pay/paid person/people ride/rode/ridden run/ran say/said see/saw/seen
  seek/sought sell/sold send/sent shake/shook/shaken shoot/shot show/shown sing/sang/sung sit/sat sleep/slept
  speak/spoke/spoken spend/spent stand/stood steal/stole/stolen stick/stuck swim/swam/swum take/took/taken teach/taught
  tell/told think/thought throw/threw/thrown tooth/teeth understand/understood wake/woke/woken wear/wore/worn win/won
  woman/women write/wrote/written`;

const FAMILIES: ReadonlyMap<string, readonly string[]> = new Map(
  IRREGULAR.split(/\s+/).flatMap((family) => {
    const forms = family.split("/");
    return forms.map((form) => [form, forms.filter((other) => other !== form)]);
  }),
);

export function isStopWord(word: string): boolean {
  return STOP_WORDS.has(word);
}

/** The other forms of an irregular verb or noun: "bought" for "buy". */
export function irregularForms(word: string): readonly string[] {
  return FAMILIES.get(word) ?? [];
}
