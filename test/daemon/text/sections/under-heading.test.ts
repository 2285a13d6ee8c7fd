import fc from "fast-check";
import { expect, test } from "vitest";
import { scanOutline } from "../../../../src/daemon/text/markdown/outline.ts";
import { appendUnderHeading, replaceUnderHeading } from "../../../../src/daemon/text/sections/under-heading.ts";
import { madeOf, SEEDED } from "../arbitraries.ts";

test.each([
  ["# A\n\n- one\n\n# B\n", "- two", "# A\n\n- one\n- two\n\n# B\n"],
  ["# A\r\none\r\n# B\r\n", "\ntwo\n\n", "# A\r\none\r\n\r\ntwo\r\n# B\r\n"],
  ["# A\none\n## Sub\nx\n# B", "# A\ntwo", "# A\none\n## Sub\nx\ntwo\n# B"],
  ["# A", "one", "# A\none"],
  ["# A\n\n# B\n", "one", "# A\none\n\n# B\n"],
  ["# A\nB\n===\n", "one", "# A\none\n\nB\n===\n"],
])("appending to %j the content %j keeps the spacing", (text, content, expected) => {
  expect(appendUnderHeading(text, "A", content)).toBe(expected);
});

test.each([
  ["# A\n\nold\n## Sub\nold\n\n\n# B\n", "new\n", "# A\n\nnew\n\n\n# B\n"],
  ["# A\r\n\r\nold\r\n", "# a\n\nnew\nlines", "# A\r\n\r\nnew\r\nlines\r\n"],
  ["# A\nold\n", "## A\nnew", "# A\n## A\nnew\n"],
  ["# A\n\nold\n\n# B\n", "", "# A\n\n# B\n"],
  ["A\n===\nold", "$& new", "A\n===\n$& new"],
])("replacing in %j with %j keeps the heading and the spacing", (text, content, expected) => {
  expect(replaceUnderHeading(text, "A", content)).toBe(expected);
});

test("an edit leaves all outside its section as it was", () => {
  const body = madeOf(["text\n", "\n", "\r\n", "- item\r\n"], 5);
  const edit = fc.constantFrom(appendUnderHeading, replaceUnderHeading);
  fc.assert(
    fc.property(body, body, body, edit, (before, inside, content, apply) => {
      const result = apply(`${before}# A\n${inside}# B\n${before}`, "A", content);
      expect(result.startsWith(`${before}# A\n`) && result.endsWith(`\n# B\n${before}`)).toBe(true);
      expect(scanOutline(result).map(({ text }) => text)).toEqual(["A", "B"]);
    }),
    SEEDED,
  );
});
