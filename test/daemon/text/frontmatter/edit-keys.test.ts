import fc from "fast-check";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { editKeys } from "../../../../src/daemon/text/frontmatter/edit-keys.ts";

const edit = (text, set, unset = []) => editKeys(text, { set, unset }, 1 << 18);
const header = (yaml) => `---\n${yaml}\n---\nbody\n`;

it.each([
  ["a: 1 # why\nd: 2024-01-02", { a: 2 }, "a: 2 # why\nd: 2024-01-02"],
  ["a:   'x'", { a: "it's" }, "a:   'it''s'"],
  ['a: "x"', { a: "y" }, 'a: "y"'],
  ["a: # why", { a: "2025-01-01" }, "a: 2025-01-01 # why"],
  ["Tags: [a, 'b']", { tags: ["a", "b", "c,d"] }, `Tags: [a, 'b', "c,d"]`],
  ["t: # c\n# one\n- a # A\n- b\n# next\nz: 1", { t: ["a", "c"] }, "t: # c\n# one\n- a # A\n- c\n# next\nz: 1"],
  ["m:\n    x: 1 # X\n    w: 2", { m: { x: 1, w: 3 } }, "m:\n    x: 1 # X\n    w: 3"],
  ["a: |\n  x\n  y\n\nb: 1", { a: "no" }, 'a: "no"\n\nb: 1'],
  ["a: 0x10", { a: 16, up: ["[[B]]"] }, 'a: 0x10\nup:\n  - "[[B]]"'],
])("keeps the style of %j", (before, set, after) => {
  expect(edit(header(before), set)).toBe(header(after));
});

it("removes a key's own lines, and makes a header only to set one", () => {
  expect(edit(header("# top\na:\n  - 1\n# about b\nb: 2"), {}, ["a", "absent"])).toBe(header("# top\n# about b\nb: 2"));
  expect(edit("text\r\n", { a: 1 })).toBe("---\r\na: 1\r\n---\r\ntext\r\n");
  expect(edit("text", {}, ["a"])).toBe("text");
});

it("refuses broken YAML with the line at fault, and an edit that would reach another key", () => {
  expect(() => edit(header("a: 1\nb: c: d"), { a: 2 })).toThrow(/line 3/);
  expect(() => edit(header("a: &x 1\nb: *x"), { a: 2 })).toThrow(/No key was changed/);
});

it("agrees with the yaml package and leaves every other key's bytes", () => {
  const values = [
    " 1",
    "",
    " # c",
    " 'q' # c",
    " [a,\n  b]",
    "\n  - a\n  -\n  - k: v\n    l:",
    "\n- 1 # c",
    " >-\n  a\n\n  b",
    "\n  x:\n    - 1\n  z:",
    " a\n  b",
    " {x: 1}",
    " !!str 2024-01-02",
  ];
  const key = fc.constantFrom("a", "b", "c", "d e", "é", "x: y", "1");
  const value = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.string({ unit: "binary" }),
    fc.array(fc.constantFrom("a", 1, null)),
  );
  const entries = fc.uniqueArray(fc.tuple(key, fc.constantFrom(...values)), { selector: ([name]) => name });
  const edits = fc.uniqueArray(fc.tuple(key, fc.option(value, { nil: undefined })), { selector: ([name]) => name });
  fc.assert(
    fc.property(entries, edits, fc.constantFrom("\n", "\r\n"), (old, changes, eol) => {
      const blocks = old.map(([name, text]) => [name, `${JSON.stringify(name)}:${text}\n`.replaceAll("\n", eol)]);
      const yaml = blocks.map(([, block]) => `# about${eol}${block}`).join("");
      const set = JSON.parse(JSON.stringify(Object.fromEntries(changes)));
      const unset = changes.filter(([, given]) => given === undefined).map(([name]) => name);
      const result = edit(`---${eol}${yaml}---${eol}body`, set, unset);
      const expected = { ...parse(yaml), ...set };
      for (const name of unset) delete expected[name];
      expect(parse(result.slice(3, -(7 + eol.length))) ?? {}).toEqual(expected);
      for (const [name, block] of blocks)
        if (!changes.some(([changed]) => changed === name)) expect(result).toContain(block);
      expect(result.split("# about").length - 1).toBe(blocks.length);
      expect(result.replaceAll(eol, "")).not.toMatch(/[\r\n]/);
    }),
    { seed: 3, numRuns: 1000 },
  );
});

it("keeps the comments of equal items in their order, and of a map whose keys come in another order", () => {
  const before = "t:\n- a # 1\n- {x: 1, w: 2} # 2\n- a # 3\n- '1' # 4";
  const after = "t:\n- {x: 1, w: 2} # 2\n- a # 1\n- a # 3\n- 1";
  expect(edit(header(before), { t: [{ w: 2, x: 1 }, "a", "a", 1] })).toBe(header(after));
});

it("refuses a value that cannot fit without writing it first", () => {
  expect(() => edit(header("a: 1"), { a: Array(200_000).fill("v") })).toThrow(/would be larger.*FRONTMATTER_BYTES/);
});
