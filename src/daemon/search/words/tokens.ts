/**
 * Text as FTS5 gets it: folded words between ASCII's spaces and punctuation. An unspaced script gives a token for
 * each character, made of it and the next one. Its words are matched as phrases, and single characters would make
 * those slow.
 */
import { composedBytes, foldToUnits, NOT_ASCII } from "./folding.ts";
import { kindOf, SEPARATOR, SPACED_LETTER } from "./words.ts";

/** It stems English, and takes all that is not ASCII for letters. */
export const TOKENIZER = "porter ascii";

const SPACE = 32;
/** A character of three bytes, written twice, and a space. */
const MOST_BYTES_A_UNIT = 7;

/** Returns the offset after the character. */
function writeUtf8(bytes: Buffer, offset: number, code: number): number {
  let at = offset;
  if (code < 0x80) bytes[at++] = code;
  else {
    if (code < 0x800) bytes[at++] = 0xc0 | (code >> 6);
    else {
      if (code < 0x10000) bytes[at++] = 0xe0 | (code >> 12);
      else {
        bytes[at++] = 0xf0 | (code >> 18);
        bytes[at++] = 0x80 | ((code >> 12) & 0x3f);
      }
      bytes[at++] = 0x80 | ((code >> 6) & 0x3f);
    }
    bytes[at++] = 0x80 | (code & 0x3f);
  }
  return at;
}

/** Spares all but the longest texts an allocation. */
const SCRATCH = Buffer.allocUnsafeSlow(256 * 1024);

/** From UTF-8 in normal form C to UTF-8 that the next call may overwrite. */
function write(composed: Buffer): Buffer {
  const folded = foldToUnits(composed);
  const room = folded.length * MOST_BYTES_A_UNIT;
  const bytes = room <= SCRATCH.length ? SCRATCH : Buffer.allocUnsafeSlow(room);
  let length = 0;
  /** The last token is one character of an unspaced script, which the next such character will join. */
  let unpaired = false;
  for (let at = 0; at < folded.length; at++) {
    let code = folded[at] ?? SPACE;
    if (code < 0x80 && !unpaired) {
      bytes[length++] = code;
      continue;
    }
    if ((code & 0xfc00) === 0xd800) code = ((code - 0xd7c0) << 10) | ((folded[++at] ?? 0) & 0x3ff);
    const kind = kindOf(code);
    if (kind === SEPARATOR) {
      if (!unpaired) bytes[length++] = SPACE;
      continue;
    }
    const unspaced = kind !== SPACED_LETTER;
    if (unpaired && unspaced) length = writeUtf8(bytes, length, code);
    if (unpaired || unspaced) bytes[length++] = SPACE;
    length = writeUtf8(bytes, length, code);
    unpaired = unspaced;
  }
  return bytes.subarray(0, length);
}

/** For long texts, in UTF-8 and normal form C. It spares this thread the decoding and the index's the encoding. */
export function tokenBytes(composed: Buffer): Uint8Array {
  return new Uint8Array(write(composed));
}

export function tokensOf(text: string): string {
  return NOT_ASCII.test(text) ? write(composedBytes(text)).toString() : text.toLowerCase();
}

/**
 * Sets tokens or a phrase apart as being of a note's name. A filter on the column would do too, but has to read
 * every place at which a common word stands.
 */
export function inName(tokens: string): string {
  return tokens.replace(/[a-z\d\u0080-\uffff]+/g, "§$&");
}

/** An FTS5 phrase that finds these words in a row. With `prefix`, the last one may go on. */
export function phrase(words: readonly string[], prefix: boolean): string {
  const tokens = tokensOf(words.join(" ")).split(" ").filter(Boolean);
  const [last = "", before = ""] = tokens.toReversed();
  if (kindOf(last.codePointAt(0) ?? SPACE) === SPACED_LETTER) return `"${tokens.join(" ")}"${prefix ? "*" : ""}`;
  // In a note, the last character may be paired with one that follows.
  return before.endsWith(last) ? `"${tokens.slice(0, -1).join(" ")}"` : `"${tokens.join(" ")}"*`;
}
