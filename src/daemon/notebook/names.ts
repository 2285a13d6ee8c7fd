/** The rules for paths and text. Every reader of a bucket applies them, so one bad file would lock them all out. */
import { isUtf8 } from "node:buffer";

export const MAX_PATH_BYTES = 4096;
const MAX_NAME_BYTES = 255;
const RESERVED = /^(?:\.git$|(?:con|prn|aux|nul|com[1-9]|lpt[1-9])(?:\.|$))/i;

/** Why a notebook cannot hold this path, worded to follow it: "a:b.md has …". */
export function pathProblem(path: string): string | undefined {
  if (Buffer.byteLength(path) > MAX_PATH_BYTES) return `is longer than ${MAX_PATH_BYTES} bytes`;
  if (/\p{Cs}/u.test(path)) return "has a name that is not valid Unicode";
  if (/\p{Cc}/u.test(path)) return "has a control character in its name";
  if (/[\\:*?"<>|]/.test(path)) return 'has one of \\ : * ? " < > | in its name';
  if (path !== path.normalize("NFC")) return "has a name that is not in Unicode form NFC";
  for (const name of path.split("/")) {
    if (name === "" || name === "." || name === "..") return "is not a plain relative path";
    if (Buffer.byteLength(name) > MAX_NAME_BYTES) return `has a name longer than ${MAX_NAME_BYTES} bytes`;
    if (name.endsWith(" ") || name.endsWith(".")) return "has a name that ends in a space or a dot";
    if (RESERVED.test(name)) return "has a name that git or Windows reserves";
  }
  return undefined;
}

/** NTFS and HFS+ take these names for `.git`, so git refuses them. HFS+ ignores the listed characters. */
const GIT_ALIAS = /(?:^|\/)(?:git~1|\.git)(?:\/|$)/i;
const IGNORED_BY_HFS = /[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g;

/** Why this path may not be published. Reading is more lenient, as earlier releases published some of these. */
export function newPathProblem(path: string): string | undefined {
  const isAlias = GIT_ALIAS.test(path.replace(IGNORED_BY_HFS, ""));
  return pathProblem(path) ?? (isAlias ? "has a name that git or Windows reserves" : undefined);
}

/** Why a notebook cannot hold these bytes, worded to follow the file's path. */
export function contentProblem(bytes: Uint8Array): string | undefined {
  if (!isUtf8(bytes)) return "is not UTF-8 text";
  return bytes.includes(0) ? "holds a NUL byte, so it is not text" : undefined;
}

/**
 * Equal for paths that are equal under full Unicode case folding. The trip through upper case expands ß and ligatures.
 * Dotless ı stays out of it, as it would come back as i.
 */
export function foldPath(path: string): string {
  return path
    .toLowerCase()
    .replace(/[^ -~ı]+/g, (run) => run.toUpperCase().toLowerCase())
    .replaceAll("ς", "σ");
}

/** Orders text by its UTF-8 bytes. `<` differs: it puts emoji before U+E000 to U+FFFF. */
export function compareBytes(a: string, b: string): number {
  const shared = Math.min(a.length, b.length);
  for (let at = 0; at < shared; at++) {
    if (a.charCodeAt(at) !== b.charCodeAt(at)) return (a.codePointAt(at) ?? 0) - (b.codePointAt(at) ?? 0);
  }
  return a.length - b.length;
}
