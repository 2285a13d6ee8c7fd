import { attachmentPassages } from "../../../src/daemon/search/passages/attachment.ts";
import { joinParts, splitParts } from "../../../src/daemon/text/attachment-text.ts";
import { canvasCards } from "../../../src/daemon/text/canvas.ts";
import { canvasLinks } from "../../../src/daemon/text/markdown/canvas-links.ts";
import type { Random } from "../../harness/random.ts";
import { type Grammar, ODD_CHARACTERS, several, shaped } from "../shapes.ts";
import { hold, type Target, unlessRefused } from "../target.ts";

const CARD: Grammar = {
  samples: ["# Plan\n\nSee [[Note|this]] and [that](a%20b.md)."],
  pieces: ["\n", "\r", "--- card a ---", "--- page 1 ---\n", "[[", "]]", '"text": "', "a", " ", ...ODD_CHARACTERS],
};
const KEYS = "id type text file subpath url label x y width height fromNode toNode".split(" ");
const VALUES = ["a", "b", "text", "file", "link", "group", 0, -5, 1e308, null, true, [], {}];

/** JSON in a canvas's shape, with any value under any key. */
function canvasOf(random: Random, size: number): string {
  const count = 1 + Math.floor(size / 200);
  const value = () => (random.fraction() < 0.7 ? random.pick(VALUES) : shaped(random, CARD, 60));
  const item = () => Object.fromEntries(several(10, () => [random.pick(KEYS), value()]));
  return JSON.stringify({ nodes: several(count, item), edges: several(count, item) }, null, random.pick([0, 1]));
}

export const canvas: Target = {
  generate(random, size) {
    const source = canvasOf(random, size);
    return random.fraction() < 0.9 ? source : source.slice(0, random.between(0, source.length));
  },
  check(source) {
    canvasLinks(source);
    const cards = unlessRefused(["UNDECODABLE"], () => canvasCards(source)) ?? [];
    const joined = joinParts(cards);
    const parts = splitParts(joined);
    hold(parts.length === cards.length, "a card's text cannot forge or hide a card");
    const lines = joined.split("\n");
    const cited = new Map<number, string>();
    for (const { place, text, line } of parts) for (const at of text.split("\n").keys()) cited.set(line + at, place);
    for (const { place, text, firstLine } of attachmentPassages(joined)) {
      hold(cited.get(firstLine) === place, "a passage is cited by its own card");
      hold(lines[firstLine - 1]?.includes(text.split("\n")[0] ?? "") === true, "a passage stands at its line");
    }
  },
};
