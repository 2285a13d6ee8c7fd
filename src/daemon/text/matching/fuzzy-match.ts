/** Finds the text that an assistant means: literally, but for whitespace, but for markup, or but for a few slips. */
import { HiveError } from "../../../common/errors.ts";
import { isBoundary } from "../characters.ts";
import type { TextChange } from "../diff/words.ts";
import { balanced } from "../markdown/inline-markup.ts";
import { type Near, NearSearch } from "./edit-distance.ts";
import { occurrences } from "./occurrences.ts";

export interface TextMatch {
  from: number;
  to: number;
  /** Without markup. */
  plain: string;
}

/** `more` says that there are hits beyond those listed. The candidates come closest first. */
export type Match = { level: 1 | 2 | 3 | 4; hits: TextMatch[]; more: boolean } | { level: 0; candidates: Near[] };

export interface MatchOptions {
  fuzzy?: boolean | undefined;
  markdownAware?: boolean | undefined;
  from?: number | undefined;
  to?: number | undefined;
}

const MAX_HITS = 1000;
/** Bounds the text that overlapping hits of a long search carry between them. */
const MAX_HIT_UNITS = 4_000_000;
/** Bounds the time spent on places where the search fits only a part of a character. */
const MAX_PLACES = 20_000;
const CANDIDATES = 3;
const MIN_FUZZY = 20;
const MAX_FUZZY = 10_000;
/** Candidates may differ by half, and by this many edits more than a hit. */
const MAX_EXTRA_EDITS = 64;

const SPACES = /\s{2,}|[^\S ]/g;
/** Code fences and images are kept, because they are content and not formatting. */
const MARKUP =
  /\*+|~~|(?<!`)`{1,2}(?!`)|(?<!!)\[(?=[^[\]]{1,1000}\]\()|\](?<=(?<!!)\[[^[\]]{1,1000}\])\((?:[^()\n]|\([^()\n]{0,200}\)){0,2000}\)/g;

/** The first level with a hit decides. Throws TOO_LARGE if the fourth cannot search all of the scope quickly. */
export function matchText(text: string, search: string, options: MatchOptions = {}): Match {
  const { fuzzy = true, markdownAware = true, from = 0, to = text.length } = options;
  if (search.trim() === "") throw new HiveError("INVALID_REQUEST", "`search` is blank. Give the text to replace.");
  const scope = text.slice(from, to);
  const shift = <T extends { from: number; to: number }>(hit: T) => ({
    ...hit,
    from: from + hit.from,
    to: from + hit.to,
  });
  const gather = (level: 1 | 2 | 3 | 4, found: Iterable<{ from: number; to: number }>, plain?: string) => {
    const most = Math.min(MAX_HITS, Math.max(2, Math.floor(MAX_HIT_UNITS / search.length)));
    const hits: TextMatch[] = [];
    for (const hit of found) {
      if (hits.length === most) return { level, hits, more: true };
      hits.push(
        shift({ from: hit.from, to: hit.to, plain: plain ?? scope.slice(hit.from, hit.to).replace(MARKUP, "") }),
      );
    }
    return hits.length > 0 ? { level, hits, more: false } : undefined;
  };

  const stripped = search.replace(MARKUP, "");
  const literal =
    gather(1, places({ text: scope, origin: (offset) => offset }, scope, search)) ??
    gather(2, places(project(scope, SPACES, " "), scope, search.trim().replace(SPACES, " "))) ??
    (markdownAware &&
      stripped.trim() !== "" &&
      gather(3, places(project(scope, MARKUP, ""), scope, stripped), stripped));
  if (literal) return literal;

  const edits = Math.max(3, Math.floor(0.15 * search.length));
  const limit = Math.min(search.length >> 1, edits + MAX_EXTRA_EDITS);
  const near = search.length <= MAX_FUZZY ? new NearSearch(scope, search, limit) : undefined;
  if (fuzzy && search.length >= MIN_FUZZY) {
    const match = near && gather(4, near.within(edits));
    if (!near?.complete) throw tooMuch("There is no literal match, and too much text to compare for a fuzzy one.");
    if (match) return match;
  }
  return { level: 0, candidates: near?.closest(CANDIDATES).map(shift) ?? [] };
}

/** The changes that put `insert` in place of a hit. The first two levels match markup literally, and so replace it. */
export function replacement(text: string, hit: TextMatch, level: 1 | 2 | 3 | 4, insert: string): TextChange[] {
  const change = { from: hit.from, to: hit.to, insert };
  return [level < 3 ? change : balanced(text, change)];
}

/** A simplified text, and for each of its offsets the one in the source. */
interface Projection {
  text: string;
  origin(offset: number): number;
}

function project(source: string, pattern: RegExp, standIn: string): Projection {
  const starts = [0];
  const lags = [0];
  let lag = 0;
  const text = source.replace(pattern, (found: string, offset: number) => {
    starts.push(offset - lag + standIn.length);
    lag += found.length - standIn.length;
    lags.push(lag);
    return standIn;
  });
  const origin = (offset: number) => {
    let [low, high] = [0, starts.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if ((starts[middle] ?? 0) <= offset) low = middle;
      else high = middle;
    }
    return offset + (lags[low] ?? 0);
  };
  return { text, origin };
}

/** Each runs from the first unit that matched to the last, so it takes in nothing at its edges. */
function* places({ text, origin }: Projection, source: string, search: string) {
  let tried = 0;
  for (const offset of occurrences(text, search)) {
    if (++tried > MAX_PLACES) throw tooMuch("The search fits a part of a character in too many places.");
    const [from, to] = [origin(offset), origin(offset + search.length - 1) + 1];
    if (isBoundary(source, from) && isBoundary(source, to)) yield { from, to };
  }
}

function tooMuch(cause: string): HiveError {
  return new HiveError("TOO_LARGE", `${cause} Name a section, or search for a short passage exactly as it stands.`);
}
