import { ChangeSet, Text } from "@codemirror/state";
import fc from "fast-check";
import { expect, test } from "vitest";
import { wordChanges } from "../../../../src/daemon/text/diff/words.ts";

const apply = (text, changes) =>
  ChangeSet.of(changes, text.length)
    .apply(Text.of(text.split("\n")))
    .toString();

test("only the words that differ change", () => {
  expect(wordChanges("one two three\nsame\n日本語", "one too three\nsame\n日本人")).toEqual([
    { from: 4, to: 7, insert: "too" },
    { from: 21, to: 22, insert: "人" },
  ]);
  expect(wordChanges("same", "same")).toEqual([]);
});

test("the changes give the new text, stand apart, and split no character", () => {
  const unit = fc.constantFrom("a", "word", " ", "\n", "\u0301", "👨", "\u200d", "🇩", "🇪", "語");
  const text = fc.string({ unit, maxLength: 30 });
  const property = fc.property(text, text, text, (shared, old, added) => {
    const [before, after] = [shared + old + shared, shared + added + shared];
    const changes = wordChanges(before, after);
    const cuts = [...Array.from(new Intl.Segmenter().segment(before), ({ index }) => index), before.length];
    expect(apply(before, changes)).toBe(after);
    for (const [index, { from, to }] of changes.entries()) {
      expect(cuts).toEqual(expect.arrayContaining([from, to]));
      expect(from).toBeGreaterThan(changes[index - 1]?.to ?? -1);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test.each(["\n", " "])("texts too different to compare still give the new text (parted by %j)", (gap) => {
  const words = Array.from({ length: 40_000 }, (_, index) => `word${index}`);
  const [before, after] = [words.join(gap), words.toReversed().join(gap)];
  expect(apply(before, wordChanges(before, after)) === after).toBe(true);
});
