import { distance } from "fastest-levenshtein";
import { matchText, replacement } from "../../../src/daemon/text/matching/fuzzy-match.ts";
import { applyPatches } from "../../../src/daemon/text/matching/patch.ts";
import { mutate, shaped } from "../shapes.ts";
import { hold, type Target, unlessRefused } from "../target.ts";
import { MARKDOWN } from "./markdown.ts";

const STAND_IN = "§";

export const matching: Target = {
  generate: (random, size) => shaped(random, MARKDOWN, size),
  check(text, random) {
    const from = random.between(0, text.length);
    const search = mutate(random, MARKDOWN, text.slice(from, from + random.pick([3, 25, 60, 5000, 200_000])));

    const patch = { find: search, replace: STAND_IN };
    const patched = unlessRefused(["INVALID_REQUEST", "NOT_FOUND", "AMBIGUOUS"], () => applyPatches(text, [patch]));
    if (patched !== undefined) {
      const [head = "", tail = ""] = patched.split(STAND_IN);
      hold(text.startsWith(head) && text.endsWith(tail), "a patch keeps the bytes around it");
      const replaced = text.slice(head.length, text.length - tail.length);
      hold(replaced.replace(/\s/g, "") === search.replace(/\s/g, ""), "a patch replaces only what it was to find");
    }

    const match = unlessRefused(["INVALID_REQUEST", "TOO_LARGE"], () => matchText(text, search));
    if (!match || match.level === 0) return;
    const hit = random.pick(match.hits);
    const found = text.slice(hit.from, hit.to);
    hold(hit.from >= 0 && hit.from < hit.to && hit.to <= text.length, "a hit is a stretch of the text");
    hold(match.level !== 1 || found === search, "a literal hit is the search");
    hold(match.level !== 2 || found.replace(/\s/g, "") === search.replace(/\s/g, ""), "only white space differs");
    hold(match.level !== 4 || distance(found, search) <= Math.max(3, 0.15 * search.length), "a fuzzy hit is near");
    const [change] = replacement(text, hit, match.level, STAND_IN);
    hold(change && change.from <= hit.from && change.to >= hit.to, "a replacement covers its hit");
    hold(change.insert.includes(STAND_IN), "a replacement holds the new text");
  },
};
