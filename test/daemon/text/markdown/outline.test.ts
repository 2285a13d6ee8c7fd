import fc from "fast-check";
import { expect, test } from "vitest";
import { findHeading, scanOutline } from "../../../../src/daemon/text/markdown/outline.ts";
import { madeOf, SEEDED } from "../arbitraries.ts";
import { refusal } from "../refusal.ts";

const titles = (text) => scanOutline(text).map(({ level, text }) => `${level} ${text}`);

test("a section includes its sub-headings", () => {
  expect(scanOutline("# A\ntext\n## B ##\n\n# C#\nend\n")).toEqual([
    { text: "A", level: 1, line: 1, start: 0, bodyStart: 4, end: 18, endLine: 4 },
    { text: "B", level: 2, line: 3, start: 9, bodyStart: 17, end: 18, endLine: 4 },
    { text: "C#", level: 1, line: 5, start: 18, bodyStart: 23, end: 27, endLine: 6 },
  ]);
});

test.each([
  "---\n# no\na: b\n---",
  "```sh\n# no\n```",
  "````\n```\n# no\n```\n````",
  "~~~\n```\n# no\n~~~",
  "- ```\n  # no\n  ```",
  "> ```\n> never closed",
  "%%\n# no\n%%",
  "text <!--\n```\n# no\n-->",
  "$$\n# no\nx\n=\n$$",
  "    # no",
  "#no\n\n####### no",
  "- item\n---",
  "| a |\n---",
  "text\n\n---",
  "a stray %% and `<!--` and ```code```",
])("%j holds no heading and hides none after it", (text) => {
  expect(titles(`${text}\n# Yes\n`)).toEqual(["1 Yes"]);
});

test("only a comment that starts its line reaches past a blank line", () => {
  expect(titles("100%% sure\n\n# A\n```mermaid\n%% remark\n```\n# B\n")).toEqual(["1 A", "1 B"]);
  expect(titles("%% remark\n\n# A\n%%\n# B\n")).toEqual(["1 B"]);
});

test("underlined headings count", () => {
  expect(titles("One\n===\n\nTwo\nlines\n---\n")).toEqual(["1 One", "2 Two lines"]);
});

const note = "# A\n## Notes\n## I/O\n### Notes\n# B\n## Notes\n## Caf\u00e9\n## todo\n## TODO\n";

test.each([
  ["B > Notes", 6],
  ["B/Notes", 6],
  ["B#Notes", 6],
  ["b::notes", 6],
  ["# B > ## Notes", 6],
  ["A > Notes", 2],
  ["A > I/O > Notes", 4],
  ["### Notes", 4],
  ["I/O", 3],
  ["#### B", 5],
  ["CAFE\u0301", 7],
  ["TODO", 9],
])("%j names the heading on line %i", (reference, line) => {
  expect(findHeading(note, reference).line).toBe(line);
});

test("a tie lists the candidates, and a miss the nearest", () => {
  expect(refusal(() => findHeading(note, "Notes"))).toMatch(/^AMBIGUOUS: 3 .*"B > Notes \(line 6\)"/);
  expect(refusal(() => findHeading(note, "## Ntoes"))).toMatch(/^NOT_FOUND: .*Did you mean "Notes"/);
  expect(refusal(() => findHeading(note, "Budget"))).toMatch(/^NOT_FOUND: .*The note has: "A", "Notes"/);
});

test("each form that a tie offers picks a heading of its own", () => {
  const title = madeOf(["a", "A", " > ", "/", "#", " (line 1)"], 3).map((rest) => `a${rest}`);
  fc.assert(
    fc.property(title, title, (parent, child) => {
      const text = `# ${parent}\n## ${child}\n## ${child}\n`;
      const offered = [...refusal(() => findHeading(text, `## ${child} ##`)).matchAll(/"([^"]* \(line (\d)\))"[,.]/g)];
      expect(offered.length).toBeGreaterThan(1);
      for (const [, form, line] of offered) expect(findHeading(text, form).line).toBe(Number(line));
    }),
    SEEDED,
  );
});

test("line endings do not change the outline", () => {
  const pieces = ["# a\n", "## b\n", "text", "\n", "---\n", "===\n", "```\n", "%%", "$$\n", "- ", "> "];
  const shape = (text) => scanOutline(text).map(({ text, level, line, endLine }) => [text, level, line, endLine]);
  fc.assert(
    fc.property(madeOf(pieces), fc.constantFrom("\r\n", "\r"), (text, eol) => {
      expect(shape(text.replaceAll("\n", eol))).toEqual(shape(text));
    }),
    SEEDED,
  );
});

test("many equal headings under a huge one are listed in part", () => {
  const text = `# ${"a".repeat(1 << 20)}\n${"## b\n".repeat(20_000)}`;
  expect(() => findHeading(text, "b")).toThrow(/^20000 headings.*and 19990 more/);
  expect(() => findHeading(text, "zebra")).toThrow(/^No heading/);
});
