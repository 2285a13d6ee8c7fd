/** Drops case, accents and width from text. Line breaks stay, but offsets may move. */

const NOT_ASCII = /[\u0080-\uffff]/;
/** Accents, the optional vowels of Hebrew and Arabic, soft hyphens and variation selectors. */
// biome-ignore lint/suspicious/noMisleadingCharacterClass: each mark is meant on its own
const IGNORED = /[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\ufe00-\ufe0f\u00ad\u0640]/g;
/** Letters that people often type as others, though Unicode does not decompose them. */
const PLAIN: Readonly<Record<string, string>> = Object.fromEntries(
  "ß=ss ς=σ ø=o ł=l đ=d ı=i æ=ae œ=oe \u0629=\u0647 \u0649=\u064a \u06cc=\u064a \u06a9=\u0643"
    .split(" ")
    .map((pair) => pair.split("=")),
);
const UNPLAIN = new RegExp(`[${Object.keys(PLAIN).join("")}]`, "g");

export function isAscii(text: string): boolean {
  return !NOT_ASCII.test(text);
}

export function fold(text: string): string {
  if (isAscii(text)) return text.toLowerCase();
  return text
    .replaceAll("™", " ")
    .normalize("NFKD")
    .toLowerCase()
    .replace(IGNORED, "")
    .replace(UNPLAIN, (letter) => PLAIN[letter] ?? letter)
    .normalize("NFC");
}
