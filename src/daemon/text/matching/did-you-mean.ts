import { distance } from "fastest-levenshtein";
import { foldName } from "../characters.ts";

/** Edit distance is quadratic, so longer names are compared by their ends. */
const COMPARED_CHARACTERS = 256;
const MAX_SHARE_OF_EDITS = 0.4;
const MIN_SUBSTRING = 3;

/** The candidates that `given` may have been meant as, the likeliest first. */
export function nearest(given: string, candidates: Iterable<string>, count = 3): string[] {
  const wanted = comparable(given);
  if (wanted === "") return [];
  const close: { candidate: string; gap: number }[] = [];
  for (const candidate of new Set(candidates)) {
    const gap = gapBetween(wanted, comparable(candidate));
    if (gap !== undefined) close.push({ candidate, gap });
  }
  return close
    .sort((a, b) => a.gap - b.gap)
    .slice(0, count)
    .map(({ candidate }) => candidate);
}

/** A sentence to put after an error's own, with its leading space; "" when nothing is near. */
export function didYouMean(given: string, candidates: Iterable<string>): string {
  const names = nearest(given, candidates);
  return names.length > 0 ? ` Did you mean ${names.join(", ")}?` : "";
}

function comparable(name: string): string {
  return foldName(name.trim().slice(-COMPARED_CHARACTERS));
}

/** From 0 for equal names; undefined when one is no plausible slip for the other. */
function gapBetween(a: string, b: string): number | undefined {
  const [short, long] = a.length <= b.length ? [a, b] : [b, a];
  if (short === "") return undefined;
  const missing = (long.length - short.length) / long.length;
  const telling = short.length >= MIN_SUBSTRING || /[^\0-\u2e7f]/.test(short);
  if (telling && long.includes(short)) return missing * MAX_SHARE_OF_EDITS;
  if (missing > MAX_SHARE_OF_EDITS) return undefined;
  const edits = distance(a, b);
  const swapped = edits === 2 && [...a].sort().join("") === [...b].sort().join("");
  const share = (swapped ? 1 : edits) / long.length;
  return share <= MAX_SHARE_OF_EDITS ? share : undefined;
}
