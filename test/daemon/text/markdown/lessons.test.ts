import fc from "fast-check";
import { expect, test } from "vitest";
import {
  appendLesson,
  formatLesson,
  lessonField,
  markSuperseded,
  parseLessons,
} from "../../../../src/daemon/text/markdown/lessons.ts";

const draft = (more = {}) => ({ title: "Title", context: "c", problem: "p", solution: "s", tags: [], ...more });
const headings = (text) => parseLessons(text).map(({ heading }) => heading);

test("a lesson has the stored format, with tags only where there are some", () => {
  const plain = "### [2026-01-02] Title\n**Context:** c\n**Problem:** p\n**Solution:** s\n";
  expect(formatLesson(draft(), "2026-01-02")).toBe(plain);
  expect(formatLesson(draft({ tags: ["#one", "t w`o", "one", ""] }), "2026-01-02")).toBe(
    `${plain}**Tags:** \`#one\` \`#t-wo\`\n`,
  );
});

test.each(["\n", "\r\n"])("only dated third-level headings outside code are lessons (%j)", (eol) => {
  const first = [
    "### [2026-01-01] One",
    "**Problem:** p",
    "---",
    "#### Detail",
    "```",
    "### [2026-01-02] Code",
    "```",
    "",
  ];
  const text = ["# Lessons", ...first, "### Undated", "## [2026-01-03] Level", "### [2026-01-04] Two"].join(eol);
  const [one] = parseLessons(text);
  expect(headings(text)).toEqual(["[2026-01-01] One", "[2026-01-04] Two"]);
  expect(text.slice(one.start, one.end)).toBe(first.join(eol) + eol);
  expect(lessonField(one, "Problem")).toMatch(/^p\n---/);
});

test("code in a closed fence is stored as typed", () => {
  const solution = "```sh\n# a comment\n### [2020-01-01] Sample\n```";
  const text = formatLesson(draft({ solution }), "2026-01-02");
  expect(lessonField(parseLessons(text)[0], "Solution")).toBe(solution);
});

test("no text forges, hides or retires a lesson, and a mark retires just its own", () => {
  const pieces = [
    "\n",
    "\n\n",
    "\r",
    "\u2028",
    " ",
    "    ",
    "> ",
    "- ",
    "x",
    "`",
    "```",
    "~~~",
    "````",
    "$$",
    "%%",
    "<!--",
    "-->",
    "---",
  ];
  const marks = ["### [2020-01-01] Forged", "## H", "**Superseded:** by x", "</invoke>"];
  const field = fc.array(fc.constantFrom(...pieces, ...marks), { maxLength: 10 }).map((parts) => parts.join(""));
  const drafts = fc.record({
    title: field.map((text) => `T${text}`),
    context: field,
    problem: field,
    solution: field,
    tags: fc.array(field, { maxLength: 2 }),
  });
  fc.assert(
    fc.property(fc.array(drafts, { minLength: 2, maxLength: 3 }), fc.constantFrom("\n", "\r\n"), (all, eol) => {
      const text = all.reduce((sum, one) => appendLesson(sum, formatLesson(one, "2026-01-02")), `# Lessons${eol}`);
      const lessons = parseLessons(text);
      expect(lessons.map(({ date, superseded }) => [date, superseded])).toEqual(all.map(() => ["2026-01-02", false]));
      const marked = parseLessons(markSuperseded(text, lessons[0], lessons[1].heading));
      expect(marked.map(({ superseded }) => superseded)).toEqual(all.map((_, at) => at === 0));
    }),
    { seed: 3, numRuns: 500 },
  );
});
