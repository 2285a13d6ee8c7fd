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
