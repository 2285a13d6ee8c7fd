import fc from "fast-check";
import { expect, test } from "vitest";
import { occurrences } from "../../../../src/daemon/text/matching/occurrences.ts";
import { applyPatches } from "../../../../src/daemon/text/matching/patch.ts";
import { madeOf, SEEDED } from "../arbitraries.ts";
import { refusal } from "../refusal.ts";

const patch = (text, find, replace = "X") => applyPatches(text, [{ find, replace }]);

test("patches apply in order, and dollar signs are text", () => {
  const patches = [
    { find: "one", replace: "$& $1 two" },
    { find: " two", replace: "" },
  ];
  expect(applyPatches("a one b", patches)).toBe("a $& $1 b");
});

test("LF in a patch works on a CRLF note, and other line endings stay", () => {
  expect(patch("a\r\nb\r\nc\nd\r\n", "a\nb", "x\ny")).toBe("x\r\ny\r\nc\nd\r\n");
});

test("a find that is also in the header means the one in the body", () => {
  expect(patch("---\nid: plan\n---\nplan\n", "plan")).toBe("---\nid: plan\n---\nX\n");
  expect(patch("---\nid: plan\n---\nplan\n", "id: plan")).toBe("---\nX\n---\nplan\n");
});

test("ignoring trailing spaces trims nothing outside the match", () => {
  expect(patch("keep  \r\na \t\r\nb  \r\nkeep  ", "a\nb")).toBe("keep  \r\nX  \r\nkeep  ");
  expect(patch("catalog\ncat", "cat ")).toBe("catalog\nX");
});

test("a tie names the patch, the count and five lines", () => {
  const patches = [
    { find: "b", replace: "a" },
    { find: "a", replace: "c" },
  ];
  expect(refusal(() => applyPatches(`${"a\n".repeat(6)}b`, patches))).toMatch(
    /^AMBIGUOUS: Patch 2 of 2.* 7 times \(lines 1, 2, 3, 4, 5, …\)/,
  );
  expect(refusal(() => patch("aaa", "aa"))).toMatch(/^AMBIGUOUS/);
});

test("a miss shows the closest text, if any is close", () => {
  const text = "# Plan\n\nFirst this. We ship on Friday morning.\n";
  expect(refusal(() => patch(text, "We ship on Monday morning."))).toMatch(
    /^NOT_FOUND: Patch 1.*\d\d% .*line 3.*Friday/,
  );
  expect(refusal(() => patch(text, "quantum zebra"))).not.toContain("similar");
});

test("an empty find, and more patches than a large note allows, are refused", () => {
  expect(refusal(() => patch("a", ""))).toMatch(/^INVALID_REQUEST/);
  const patches = Array(100).fill({ find: "b", replace: "b" });
  expect(refusal(() => applyPatches(`${"a".repeat(2 ** 24 - 1)}b`, patches))).toMatch(/^TOO_LARGE.*at most 8/);
});

test("a long repetitive find is located in a long repetitive note", () => {
  const run = "a".repeat(200_000);
  expect(patch(`${run.repeat(10)}b${run}`, `${run}b${run}`)).toHaveLength(run.length * 9 + 1);
});

test("only the matched bytes change, whatever the spaces and line endings", () => {
  const filler = madeOf(["a", " ", "\t", "\n", "\r\n", "\r"]);
  fc.assert(
    fc.property(filler, filler, filler, (before, inside, after) => {
      const find = `<${inside.replace(/\r\n?/g, "\n").replace(/[ \t]+\n/g, "\n")}>`;
      expect(patch(`${before}<${inside}>${after}`, find)).toBe(`${before}X${after}`);
    }),
    SEEDED,
  );
});

test("the linear search finds what a naive one finds", () => {
  fc.assert(
    fc.property(madeOf(["a", "b"], 40), madeOf(["a", "b"], 5, 1), (haystack, needle) => {
      const naive = [...haystack].map((_, index) => index).filter((index) => haystack.startsWith(needle, index));
      expect([...occurrences(haystack, needle)]).toEqual(naive);
    }),
    SEEDED,
  );
});

test.each([
  ["a\r\nb\r\nc\r\n", "1\r\n2\r\nb\r\n3\r\n"],
  ["a\rb\rc\r", "1\r2\rb\r3\r"],
  ["a\r\nb\nc\r\n", "1\r\n2\r\nb\n3\r\n"],
])("keeps the line endings of %j through several patches", (text, patched) => {
  const patches = [
    { find: "a", replace: "1\n2" },
    { find: "c", replace: "3" },
  ];
  expect(applyPatches(text, patches)).toBe(patched);
});
