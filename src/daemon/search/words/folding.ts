/** Drops case, accents and width from text. Line breaks stay, but offsets may move. */
import { isAscii } from "node:buffer";

export const NOT_ASCII = /[\u0080-\uffff]/;
/** Accents, the optional vowels of Hebrew and Arabic, soft hyphens and variation selectors. */
// biome-ignore lint/suspicious/noMisleadingCharacterClass: each mark is meant on its own
const IGNORED = /[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\ufe00-\ufe0f\u00ad\u0640]/g;
const PLAIN: Record<string, string> = { ß: "ss", ς: "σ", ø: "o", ł: "l", đ: "d", ı: "i", æ: "ae", œ: "oe" };
/** Hangul's single letters and the half-width forms, which join their neighbours. */
const JOINING = /[\u1100-\u11ff\u3130-\u318f\uff61-\uffdc]/;
const FIRST_EMOJI = 0x1f300;
const LAST_EMOJI = 0x1faff;

const UNKNOWN = 0;
const DROPPED = 0xfffe;
/** Marks a character whose folded form depends on its neighbours, or is not a single one. */
const INVOLVED = 0xffff;

/** What each character met so far folds to. Looking it up is many times faster than normalising. */
const FOLDED = new Uint16Array(0x10000);
/** Spares all but the longest texts an allocation. */
const SCRATCH = new Uint16Array(0x10000);

function foldUnicode(text: string): string {
  return text
    .replaceAll("™", " ")
    .normalize("NFKD")
    .toLowerCase()
    .replace(IGNORED, "")
    .replace(/[ßςøłđıæœ]/g, (letter) => PLAIN[letter] ?? letter)
    .normalize("NFC");
}

function foldedUnit(code: number): number {
  const known = FOLDED[code] ?? INVOLVED;
  if (known !== UNKNOWN) return known;
  const character = String.fromCharCode(code);
  const form = foldUnicode(character);
  const single = form === "" ? DROPPED : form.charCodeAt(0);
  FOLDED[code] = form.length > 1 || JOINING.test(character) ? INVOLVED : single;
  return foldedUnit(code);
}

function widthOf(lead: number): number {
  return lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
}

/** Of a character that is not ASCII. */
function codePointAt(bytes: Buffer, at: number, width: number): number {
  let code = (bytes[at] ?? 0) & (0x7f >> width);
  for (let next = at + 1; next < at + width; next++) code = (code << 6) | ((bytes[next] ?? 0) & 0x3f);
  return code;
}

function endOfInvolved(bytes: Buffer, from: number): number {
  let end = from;
  for (let lead = bytes[end] ?? 0; lead >= 0x80; lead = bytes[end] ?? 0) {
    if (foldedUnit(codePointAt(bytes, end, widthOf(lead))) !== INVOLVED) break;
    end += widthOf(lead);
  }
  return end;
}

/** Takes whole characters of UTF-8 in normal form C. Gives UTF-16 units, which the next folding may overwrite. */
export function foldToUnits(bytes: Buffer): Uint16Array {
  const size = bytes.length;
  let units = size <= SCRATCH.length ? SCRATCH : new Uint16Array(size);
  let length = 0;
  for (let at = 0; at < size; ) {
    const lead = bytes[at] ?? 0;
    if (lead < 0x80) {
      units[length++] = lead >= 65 && lead <= 90 ? lead + 32 : lead;
      at++;
      continue;
    }
    const start = at;
    const width = widthOf(lead);
    const code = codePointAt(bytes, at, width);
    const unit = foldedUnit(code);
    at += width;
    if (unit < DROPPED) units[length++] = unit;
    else if (code >= FIRST_EMOJI && code <= LAST_EMOJI) {
      units[length++] = 0xd7c0 + (code >> 10);
      units[length++] = 0xdc00 + (code & 0x3ff);
    } else if (unit === INVOLVED) {
      at = endOfInvolved(bytes, at);
      const form = foldUnicode(bytes.toString("utf8", start, at));
      const needed = length + form.length + size - at;
      if (needed > units.length) {
        const larger = new Uint16Array(needed + (needed >> 2));
        larger.set(units);
        units = larger;
      }
      for (let index = 0; index < form.length; index++) units[length++] = form.charCodeAt(index);
    }
  }
  return units.subarray(0, length);
}

/** Takes the same input: whole characters of UTF-8 in normal form C. It is quicker than decoding alone. */
export function foldComposed(bytes: Buffer): string {
  if (isAscii(bytes)) return bytes.toString("latin1").toLowerCase();
  const { buffer, byteLength } = foldToUnits(bytes);
  return Buffer.from(buffer, 0, byteLength).toString("utf16le");
}

export function composedBytes(text: string): Buffer {
  return Buffer.from(text.normalize("NFC"));
}

export function fold(text: string): string {
  return NOT_ASCII.test(text) ? foldComposed(composedBytes(text)) : text.toLowerCase();
}
