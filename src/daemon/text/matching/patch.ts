/** Applies find-and-replace patches to a note, and shows the closest passage when a find text matches nothing. */
import { distance } from "fastest-levenshtein";
import { HiveError } from "../../../common/errors.ts";
import { locateFrontmatter } from "../frontmatter/read.ts";
import { eachLine, lineAt, lineEnding, splitLines, withLineEnding } from "../lines.ts";
import { applySplices } from "../splices.ts";
import { occurrences } from "./occurrences.ts";

const COMPARED_CHARACTERS = 1000;
const PROBE_WORDS = 12;
const SHORTLIST = 20;

interface Resemblance {
  /** Counted from 1. */
  line: number;
  /** From 0 to 1. */
  similarity: number;
  passage: string;
}

/**
 * The passage most like `wanted`, both with LF line endings. One pass shortlists the lines that share most words
 * with the longest wanted line, so that the costly edit distance is taken a fixed number of times.
 */
function closestPassage(text: string, wanted: string): Resemblance | undefined {
  const sample = wanted.slice(0, COMPARED_CHARACTERS).trim();
  const probe = splitLines(sample).reduce((longest, line) => (line.length > longest.length ? line : longest), "");
  const words = [...new Set(probe.toLowerCase().match(/\S{1,4}/g))].slice(0, PROBE_WORDS);

  const shortlist: { score: number; at: number; line: number; start: number }[] = [];
  for (const line of eachLine(text)) {
    if (line.text.length * 3 < probe.length) continue;
    const lower = line.text.toLowerCase();
    const shared = words.filter((word) => lower.includes(word));
    const [anchor] = shared;
    if (anchor === undefined || shared.length <= (shortlist[SHORTLIST - 1]?.score ?? 0)) continue;
    const at = line.start + lower.indexOf(anchor) - sample.indexOf(probe) - probe.toLowerCase().indexOf(anchor);
    shortlist.push({ score: shared.length, at: Math.max(0, at), line: line.line, start: line.start });
    shortlist.sort((a, b) => b.score - a.score).splice(SHORTLIST);
  }

  let best: Resemblance | undefined;
  for (const { at, line, start } of shortlist) {
    for (const from of [at, start]) {
      const passage = text.slice(from, from + sample.length);
      const similarity = 1 - distance(passage, sample) / sample.length;
      if (similarity > (best?.similarity ?? 0)) best = { line, similarity, passage };
    }
  }
  return best;
}

/** The lookbehind keeps a long run of spaces from being tried again at each of them. */
const TRAILING_SPACE = /(?<![ \t])[ \t]+(?=\n|$)/g;
const LISTED_LINES = 5;
const MIN_SIMILARITY = 0.4;
/** Each patch reads the whole note, so the time taken grows with this product of count and size. */
const MAX_CHARACTERS_READ = 2 ** 27;
const MAX_PLACES = 100_000;

type Patch = { find: string; replace: string };
type Place = { start: number; end: number };
type Patched = { text: string; places: number };

/** A simplified copy of a note, with the same lines, and what to look for in it. */
interface Search {
  haystack: string;
  needle: string;
  /** How much of the needle is replaced. */
  length: number;
}

/**
 * Applies the patches in order, all or none. Each `find` must match once: as it is, or else once below the
 * frontmatter, or else once when spaces at the ends of lines are ignored. Line endings match whatever their kind.
 */
export function applyPatches(text: string, patches: Patch[]): string {
  return patchEach(text, patches, (result, find, name) => [locate(result, find, name)]).text;
}

/** Like `applyPatches`, but each patch replaces every match of its `find` as it is, of which there must be one. */
export function applyEverywhere(text: string, patches: Patch[], maxLength: number): Patched {
  return patchEach(text, patches, locateAll, maxLength);
}

function patchEach(
  text: string,
  patches: Patch[],
  find: (text: string, wanted: string, name: string) => Place[],
  maxLength = Number.POSITIVE_INFINITY,
): Patched {
  const eol = lineEnding(text);
  if (eol !== "\n" && patches.length > 1 && withLineEnding(text, eol) === text) {
    // Converting the note for each patch would hold the daemon up for seconds.
    const patched = patchEach(withLineEnding(text, "\n"), patches, find, maxLength);
    return { ...patched, text: withLineEnding(patched.text, eol) };
  }
  let result = text;
  let read = 0;
  let places = 0;
  for (const [index, { find: wanted, replace }] of patches.entries()) {
    const name = `Patch ${index + 1} of ${patches.length}`;
    if (wanted === "") throw new HiveError("INVALID_REQUEST", `${name} has an empty find. Give the text to replace.`);
    read += result.length;
    if (index > 0 && read > MAX_CHARACTERS_READ) {
      throw new HiveError(
        "TOO_LARGE",
        `${patches.length} patches are too many for a note of this size. Nothing was changed. Send at most ${index} at a time.`,
      );
    }
    const replacement = withLineEnding(replace, eol);
    const splices = find(result, wanted, name).map((place) => ({ ...place, text: replacement }));
    if (result.length + splices.length * (replacement.length - wanted.length) > maxLength) {
      throw new HiveError(
        "TOO_LARGE",
        `${name} would make the note too large (HIVE_MAX_NOTE_BYTES). Nothing was changed.`,
      );
    }
    places += splices.length;
    result = applySplices(result, splices);
  }
  return { text: result, places };
}

function locateAll(text: string, find: string, name: string): Place[] {
  const needle = withLineEnding(find, "\n");
  const haystack = withLineEnding(text, "\n");
  const original = originalOffsets(text, haystack);
  const places: Place[] = [];
  let free = 0;
  for (const start of occurrences(haystack, needle)) {
    if (start < free) continue;
    free = start + needle.length;
    if (places.push({ start: original(start), end: original(free) }) > MAX_PLACES) {
      throw new HiveError(
        "TOO_LARGE",
        `${name} matches over ${MAX_PLACES} times. Nothing was changed. Give a longer find.`,
      );
    }
  }
  if (places.length === 0) throw missing({ haystack, needle, length: needle.length }, name);
  return places;
}

function locate(text: string, find: string, name: string): Place {
  const needle = withLineEnding(find, "\n");
  const exact = { haystack: withLineEnding(text, "\n"), needle, length: needle.length };
  let search = exact;
  let start = onlyMatch(search, name);
  if (start === undefined) {
    search = ignoringTrailingSpace(exact);
    if (search.needle.trim() !== "") start = onlyMatch(search, name);
  }
  if (start === undefined) throw missing(exact, name);
  const original = originalOffsets(text, search.haystack);
  return { start: original(start), end: original(start + search.length) };
}

function ignoringTrailingSpace({ haystack, needle }: Search): Search {
  const trimmedText = haystack.replace(TRAILING_SPACE, "");
  const trimmed = needle.replace(TRAILING_SPACE, "");
  // Spaces that end the find are trailing only at the end of a line: "cat " must not match in "catalog".
  const lineEnd = /[ \t]/.test(needle.slice(-1)) ? "\n" : "";
  return { haystack: trimmedText + lineEnd, needle: trimmed + lineEnd, length: trimmed.length };
}

function onlyMatch({ haystack, needle }: Search, name: string): number | undefined {
  const bodyStart = locateFrontmatter(haystack)?.closing.next ?? 0;
  const first: number[] = [];
  let count = 0;
  let inBody = 0;
  let last: number | undefined;
  for (const offset of occurrences(haystack, needle)) {
    if (count++ < LISTED_LINES) first.push(offset);
    if (offset >= bodyStart) inBody++;
    last = offset;
  }
  if (count <= 1 || inBody === 1) return last;
  const lines = first.map((offset) => lineAt(haystack, offset)).join(", ") + (count > LISTED_LINES ? ", …" : "");
  throw new HiveError(
    "AMBIGUOUS",
    `${name}: the find text matches ${count} times (lines ${lines}). Nothing was changed. Add some of the text around it, so that it matches once, or pass all=true.`,
  );
}

/**
 * Maps rising offsets by walking both texts in step. The simplified one lacks only carriage returns and spaces before
 * a line ending.
 */
function originalOffsets(text: string, simplified: string): (offset: number) => number {
  if (text === simplified) return (offset) => offset;
  let position = 0;
  let index = 0;
  return (offset) => {
    for (; index < offset; index++) {
      if (simplified[index] === "\n") {
        while (text[position] === " " || text[position] === "\t") position++;
        if (text[position] === "\r" && text[position + 1] === "\n") position++;
      }
      position++;
    }
    return position;
  };
}

function missing({ haystack, needle }: Search, name: string): HiveError {
  const close = closestPassage(haystack, needle);
  const hint =
    close && close.similarity > MIN_SIMILARITY
      ? ` The closest text (${Math.min(99, Math.round(close.similarity * 100))}% similar) is near line ${close.line}: ${JSON.stringify(close.passage.slice(0, 300))}.`
      : "";
  return new HiveError(
    "NOT_FOUND",
    `${name}: the find text is not in the note.${hint} Nothing was changed. Read the note with vault_query and copy the text exactly.`,
  );
}
