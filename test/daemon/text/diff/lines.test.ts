import { diffArrays } from "diff";
import fc from "fast-check";
import { expect, test } from "vitest";
import { countLineChanges } from "../../../../src/daemon/text/diff/lines.ts";

test("line endings count for nothing, and an unterminated last line counts", () => {
  expect(countLineChanges("a\r\nb\r\n", "a\nb")).toEqual({ insertions: 0, deletions: 0 });
  expect(countLineChanges("", "a\n\nb")).toEqual({ insertions: 3, deletions: 0 });
  expect(countLineChanges("a\rb\n", "")).toEqual({ insertions: 0, deletions: 1 });
});

test("counts are those of a shortest diff", () => {
  const lines = fc.array(fc.constantFrom("a\n", "b\n", "c\n", "d\n", "\n"), { maxLength: 40, size: "max" });
  const property = fc.property(lines, lines, (before, after) => {
    const kept = diffArrays(before, after).flatMap((part) => (part.added || part.removed ? [] : part.value)).length;
    const counts = { insertions: after.length - kept, deletions: before.length - kept };
    expect(countLineChanges(before.join(""), after.join(""))).toEqual(counts);
  });
  fc.assert(property, { seed: 5, numRuns: 1000 });
});

test("a long file with every other line rewritten is counted exactly", () => {
  const text = (word) => Array.from({ length: 40_000 }, (_, n) => `${n % 2 ? word : "kept"} ${n}\n`).join("");
  expect(countLineChanges(text("old"), text("new"))).toEqual({ insertions: 20_000, deletions: 20_000 });
});
