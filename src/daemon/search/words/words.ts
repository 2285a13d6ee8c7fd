/** What counts as a word. Notes and queries go through the same functions, so the two always agree. */
import { fold } from "./folding.ts";

/** Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: no space marks where a word ends. */
const UNSPACED =
  "\\u0e00-\\u0eff\\u1000-\\u109f\\u1780-\\u17ff\\u3005-\\u3007\\u3041-\\u30fa\\u30fc-\\u30ff\\u3400-\\u9fff\\uac00-\\ud7af\\uf900-\\ufaff\\uff66-\\uff9f\\u{20000}-\\u{323af}";
const UNSPACED_CHARACTER = new RegExp(`[${UNSPACED}]`, "u");
const UNSPACED_RUN = new RegExp(`[${UNSPACED}]+`, "gu");
/** The signs of `C++` and `C#` belong to the word. */
const WORD = /(?:[a-z]#|[\p{L}\p{N}\p{M}\u00ad]+\+\+)(?![\p{L}\p{N}\p{M}+#])|[\p{L}\p{N}\p{M}\u00ad]+/giu;
const WORD_CHARACTER = /[\p{L}\p{N}\p{M}\u00ad]/u;

export const SEPARATOR = 1;
export const SPACED_LETTER = 2;
const UNSPACED_LETTER = 3;

/** The kinds of the characters met so far, up to the end of the emoji. */
const KINDS = new Uint8Array(0x20000);

/** Digits, marks and the soft hyphen count as letters. */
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

/** The words of a text. A run of an unspaced script is one word, apart from any Latin glued to it. */
export function splitWords(text: string): string[] {
  return text.replace(UNSPACED_RUN, " $& ").match(WORD) ?? [];
}

/** A name without its case, accents and punctuation. One that is all punctuation keeps it. */
export function nameKey(name: string): string {
  const folded = fold(name).trim();
  return splitWords(folded).join(" ") || folded;
}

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

/** The other forms of an irregular verb or noun: "bought" for "buy". */
export function irregularForms(word: string): readonly string[] {
  return FAMILIES.get(word) ?? [];
}
