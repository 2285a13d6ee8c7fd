import fc from "fast-check";
import { distance } from "fastest-levenshtein";
import { expect, test } from "vitest";
import { NearSearch } from "../../../../src/daemon/text/matching/edit-distance.ts";
import { matchText, replacement } from "../../../../src/daemon/text/matching/fuzzy-match.ts";

function find(text, search, options = {}) {
  const match = matchText(text, search, options);
  const stretches = "hits" in match ? match.hits : match.candidates;
  return [match.level, ...stretches.map(({ from, to }) => text.slice(from, to))];
}

function replace(text, search, insert) {
  const match = matchText(text, search);
  if (match.level === 0) throw new Error("No match.");
  return replacement(text, match.hits[0], match.level, insert).reduceRight(
    (result, change) => result.slice(0, change.from) + change.insert + result.slice(change.to),
    text,
  );
}

const FOX = "The quick brown fox jumps over the lazy dog";
const strings = (units, minLength, maxLength) =>
  fc.string({ unit: fc.constantFrom(...units), minLength, maxLength, size: "max" });

test("the first level with a hit decides", () => {
  expect(find("aaa a  a", "aa")).toEqual([1, "aa", "aa"]);
  expect(find("x one \n two y", " one two ", { fuzzy: false })).toEqual([2, "one \n two"]);
  expect(find("a **b** [c](u(1)) `d` ~~e~~ f", "b c d e")).toEqual([3, "b** [c](u(1)) `d` ~~e"]);
  expect(find(`So: ${FOX}. End`, "Xhe quick brwn fox jumps over the lazy dox")).toEqual([4, FOX]);
});

test("levels can be turned off, and a miss names the nearest text", () => {
  expect(find("a **b** c", "a b c", { markdownAware: false })[0]).toBe(0);
  expect(find(`123 ${FOX} 456`, FOX.replace("fox", "cat"), { fuzzy: false })).toEqual([0, FOX]);
  expect(find("a short phrase", "shirt phrase")).toEqual([0, "short phrase"]);
  expect(find(FOX, "0123456789")).toEqual([0]);
});

test("hits stay within the scope", () => {
  expect(matchText("ab ab ab", "ab", { from: 1, to: 7 })).toMatchObject({ hits: [{ from: 3, to: 5 }] });
});

test("a closer fuzzy hit does not outrank another", () => {
  const other = FOX.replace("lazy", "hazy");
  expect(find(`${other} ${FOX}`, FOX.replace("fox", "fax"))).toEqual([4, other, FOX]);
});

test.each([
  ["**bold text**", "bold text", "new", "**new**"],
  ["**very bold** text here", "bold text", "new", "**very** new here"],
  ["see this **bold claim** now", "this bold", "a", "see a **claim** now"],
  ["**bold** text", "bold text", "new", "new"],
  ["***a b*** c", "b c", "x", "***a*** x"],
  ["*a b* c `d e`", "b c d", "x", "*a* x `e`"],
  ["[the docs](http://x) say so", "docs say", "x", "[the](http://x) x so"],
  ["read [the docs](http://x)", "read the", "x", "x [docs](http://x)"],
  ["a *word* b", "**word**", "**term**", "a **term** b"],
  ["a *word* b", "**word**", "term", "a *term* b"],
  ["a *word* b", "**word**", "", "a  b"],
  ["2 * 3 and **x** y", "and x y", "z", "2 * 3 z"],
  [`**Note well** ${FOX}`, `well ${FOX}s`, "x", "**Note** x"],
  [`**Note well** ${FOX}`, `well** ${FOX}s`, "this** x", "**Note this** x"],
])("in %j, replacing %j with %j leaves the markers balanced", (text, search, insert, expected) => {
  expect(replace(text, search, insert)).toBe(expected);
});

test("blank and oversized searches are refused, and hits are capped", () => {
  expect(() => matchText("a b", " \n")).toThrow("blank");
  expect(() => matchText(FOX, "x".repeat(10_001))).toThrow("too much text");
  expect(matchText("a".repeat(100_000), "aa")).toMatchObject({ more: true, hits: { length: 1000 } });
});

test("the closest stretch is as close as the closest of all stretches", () => {
  const property = fc.property(strings("ab ", 1, 90), strings("ab ", 1, 100), fc.nat(100), (text, search, share) => {
    const limit = Math.floor((search.length * share) / 101);
    let best = search.length;
    for (let from = 0; from < text.length; from++) {
      for (let to = from + 1; to <= text.length; to++) best = Math.min(best, distance(text.slice(from, to), search));
    }
    const found = new NearSearch(text, search, limit).closest(1);
    expect(found.map(({ from, to }) => distance(text.slice(from, to), search))).toEqual(best <= limit ? [best] : []);
  });
  fc.assert(property, { seed: 1, numRuns: 150 });
});

test("a passage with slips is found with its exact boundaries", () => {
  const slips = fc.array(fc.tuple(fc.nat(), fc.constantFrom("", "#", "##")), { minLength: 1, maxLength: 2 });
  const property = fc.property(strings("abcdefghijklmnop", 30, 300), slips, (passage, edits) => {
    let search = passage;
    for (const [place, insert] of edits) {
      const at = 5 + (place % (search.length - 10));
      search = search.slice(0, at) + insert + search.slice(at + 1);
    }
    expect(find(`12 345 ${passage} 678`, search)).toEqual([4, passage]);
  });
  fc.assert(property, { seed: 2, numRuns: 200 });
});

test("no hit splits a character", () => {
  const units = ["e", "e\u0301", "👨‍👩‍👧", "👨", "🇩🇪", "🇪🇸", "👍🏽", "क्षि", " ", "**"];
  const property = fc.property(strings(units, 5, 40), fc.nat(30), fc.nat(40), (text, start, length) => {
    const search = text.slice(start, start + length);
    fc.pre(search.trim() !== "");
    const cuts = [...Array.from(new Intl.Segmenter().segment(text), ({ index }) => index), text.length];
    const match = matchText(text, search);
    for (const { from, to } of "hits" in match ? match.hits : match.candidates) {
      expect(cuts).toEqual(expect.arrayContaining([from, to]));
    }
  });
  fc.assert(property, { seed: 3, numRuns: 300 });
});

test("replacing across formatted spans keeps every other word, and its formatting", () => {
  const span = fc.tuple(fc.constantFrom("", "*", "**", "~~", "`"), fc.integer({ min: 1, max: 3 }));
  const property = fc.property(fc.array(span, { minLength: 2 }), fc.nat(), fc.nat(), (spans, a, b) => {
    const names = spans.map(([, count], index) => Array.from({ length: count }, (_, word) => `w${index}x${word}`));
    const text = spans.map(([mark], index) => mark + names[index].join(" ") + mark).join(" ");
    const words = names.flat();
    const [first, last] = [a % words.length, b % words.length].sort((x, y) => x - y);
    const gone = words.slice(first, last + 1);
    const formats = (source) =>
      [...source.matchAll(/(\*\*|\*|~~|`)(\w(?:[\w ]*\w)?)\1|\S+/g)]
        .flatMap(([all, mark = "", inner = all]) => inner.split(" ").map((word) => [word, mark]))
        .filter(([word]) => word !== "NEW");
    const result = replace(text, gone.join(" "), "NEW");
    expect(formats(result)).toEqual(formats(text).filter(([word]) => !gone.includes(word)));
  });
  fc.assert(property, { seed: 4, numRuns: 300 });
});

test("a fuzzy search within one endless character is given up", () => {
  const joiners = (count) => "\u200d".repeat(count);
  expect(() => matchText(`a${joiners(40_000)}`, `${joiners(30)}x${joiners(30)}`)).toThrow("too much text");
});
