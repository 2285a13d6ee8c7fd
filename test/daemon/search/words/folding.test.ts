import fc from "fast-check";
import { expect, test } from "vitest";
import { fold } from "../../../../src/daemon/search/words/folding.ts";

const anyText = fc.string({
  unit: fc.oneof(fc.string({ unit: "binary", maxLength: 1 }), fc.constantFrom(..."\nÉßﬁ…한がΣ😀")),
});

test("folding drops case, accents and width", () => {
  expect(fold("Crème BRÛLÉE ﬁ ＡＢ 𝐀 ｶﾞ ΟΔΟΣ οδός İ Straße 😀 한")).toBe(
    "creme brulee fi ab a ガ οδοσ οδοσ i strasse 😀 한",
  );
});

test("folding keeps line breaks, and gives the same for both normal forms", () => {
  fc.assert(
    fc.property(anyText, (text) => {
      expect(fold(text).split("\n")).toEqual(text.split("\n").map(fold));
      expect(fold(text.normalize("NFD"))).toBe(fold(text));
    }),
    { numRuns: 1000 },
  );
});

test("a text that grows as it is folded stays whole", () => {
  expect(fold("㍿é".repeat(20_000))).toBe("株式会社e".repeat(20_000));
  expect(fold("ﷺ".repeat(10_000))).toBe(fold("ﷺ").repeat(10_000));
});
