import { expect, test } from "vitest";
import { describeDifference } from "../../../../src/daemon/text/diff/describe.ts";

const numbered = (word, count) => Array.from({ length: count }, (_, index) => `${word} ${index}\n`).join("");

test("changes are listed with their line numbers", () => {
  expect(describeDifference("a\nb\nc\nd\n", "a\nB\nc\nd\ne\n")).toBe("@@ -2,1 +2,1 @@\n-b\n+B\n@@ -4,0 +5,1 @@\n+e");
});

test("equal texts give nothing, and changed line endings are named", () => {
  expect(describeDifference("a\n", "a\n")).toBe("");
  expect(describeDifference("a\n", "a\r\n")).toBe("Only line endings differ.");
});

test("a long difference is cut to the limit", () => {
  expect(describeDifference("", numbered("new", 1000), 3)).toBe(
    "@@ -0,0 +1,1000 @@\n+new 0\n[... truncated, 999 more lines]",
  );
});

test("a long line is cut to where it changed", () => {
  const padding = "word ".repeat(500);
  const difference = describeDifference(`${padding}old${padding}`, `${padding}new${padding}`);
  expect(difference).toMatch(/-….*old.*…\n\+….*new.*…$/);
  expect(difference.length).toBeLessThan(500);
});

test("a rewrite is summarised", () => {
  expect(describeDifference(numbered("old", 900), numbered("new", 800))).toContain("900 lines became 800 lines");
});
