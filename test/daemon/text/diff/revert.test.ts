import fc from "fast-check";
import { expect, it } from "vitest";
import { revertLines } from "../../../../src/daemon/text/diff/revert.ts";

it.each([
  ["an append that another follows", "a\n", "a\nb\n", "a\nb\nc\n", "a\nc\n"],
  ["an append to a note without a last line break", "a", "a\nb", "a\nb\nc", "a\nc"],
  ["an edit beside a later one", "a\nb\n", "A\nb\n", "A\nB\n", "a\nB\n"],
  ["a removal", "a\nb\nc\n", "a\nc\n", "z\na\nc\nd\n", "z\na\nb\nc\nd\n"],
  ["an entry below a later one that starts alike", "# H\n", "# H\n---\nx\n", "# H\n---\ny\n---\nx\n", "# H\n---\ny\n"],
  ["an edit, after the line endings changed", "a\nb\n", "A\nb\n", "A\r\nb\r\nc\r\n", "a\r\nb\r\nc\r\n"],
  ["the rest of a change that was partly taken back", "a\n-\nb\n", "A\n-\nB\n", "a\n-\nB\n", "a\n-\nb\n"],
])("takes back %s", (_, before, after, present, text) => {
  expect(revertLines(before, after, present)).toEqual({ text });
});

it("names the present lines that were written over the change", () => {
  expect(revertLines("a\nb\n", "a\nB\n", "z\na\nB!\n")).toEqual({ inTheWay: [{ line: 3, text: "B!" }] });
});

it("keeps every later line and drops every line of the change, wherever it succeeds", () => {
  const splice = fc.tuple(fc.nat(12), fc.nat(2), fc.nat(2));
  const edit = (lines, splices, mark) =>
    splices.reduce(
      (all, [at, removed, added], step) =>
        all.toSpliced(at, removed, ...Array.from({ length: added }, (_, line) => `${mark}${step}.${line}\n`)),
      lines,
    );
  const property = fc.property(fc.array(splice, { maxLength: 3 }), fc.array(splice, { maxLength: 3 }), (one, two) => {
    const before = Array.from({ length: 10 }, (_, line) => `old${line}\n`);
    const after = edit(before, one, "undone");
    const present = edit(after, two, "later");
    const { text } = revertLines(before.join(""), after.join(""), present.join(""));
    if (two.length === 0) expect(text).toBe(before.join(""));
    if (text === undefined) return;
    const back = before.filter((line) => !after.includes(line));
    const wanted = [...present.filter((line) => !line.startsWith("undone")), ...back];
    expect((text.match(/.*\n/g) ?? []).sort()).toEqual(wanted.sort());
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
