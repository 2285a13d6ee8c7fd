/** A character is what a person sees as one: a letter with its accents, a flag, a family emoji. */

/** Latin, Greek, Cyrillic, punctuation, kana, Han and whole Hangul syllables: no two of these join. */
const SINGLE = /[\0-\u02ff\u0370-\u0482\u2010-\u205f\u3000-\u3029\u3041-\u3096\u30a0-\u30ff\u4e00-\u9fff\uac00-\ud7a3]/;
/** Enough for 64 flags in a row, which pair up only by counting from the first. */
const LOOK_BACK = 256;
const SEGMENTER = new Intl.Segmenter("en", { granularity: "grapheme" });

/** Whether a cut at this offset leaves every character whole. */
export function isBoundary(text: string, offset: number): boolean {
  const start = offset - lookBack(text, offset);
  if (start === offset) return true;
  return SEGMENTER.segment(text.slice(start, offset + 2)).containing(offset - start)?.index === offset - start;
}

/** How many units before the offset `isBoundary` must read, which is what its time grows with. */
export function lookBack(text: string, offset: number): number {
  if (offset <= 0 || offset >= text.length) return 0;
  if (SINGLE.test(text.charAt(offset)) && SINGLE.test(text.charAt(offset - 1))) return 0;
  let start = offset - 1;
  while (start > 0 && offset - start < LOOK_BACK && !SINGLE.test(text.charAt(start))) start--;
  return offset - start;
}

/** Two names are the same when they differ only in Unicode form or letter case. */
export function foldName(name: string): string {
  return name.normalize("NFC").toLowerCase();
}

/** Typographic marks, each with what a keyboard types for it. The last row shows as nothing. */
const LOOKALIKES: readonly (readonly [RegExp, string])[] = [
  [/[\u2018-\u201b\u02bc\u2032\u00b4]/g, "'"],
  [/[\u201c-\u201f\u2033]/g, '"'],
  [/[\u2010-\u2015\u2212]/g, "-"],
  [/\p{Zs}/gu, " "],
  [/\u2026/g, "..."],
  [/\u00ad|\u200b|\u200e|\u200f|\u2060|\ufe0e|\ufe0f|\ufeff/g, ""],
];

/** The name as it would be typed by somebody who sees it. */
export function plainMarks(name: string): string {
  if (!/\P{ASCII}/u.test(name)) return name;
  return LOOKALIKES.reduce((plain, [marks, typed]) => plain.replace(marks, typed), name);
}

/** Like `foldName`, and the same also for names that only look the same. */
export function foldLookalikes(name: string): string {
  return plainMarks(foldName(name));
}
