import fc from "fast-check";
import { expect, test } from "vitest";
import {
  appendLesson,
  formatLesson,
  lessonText,
  markRetired,
  markSuperseded,
  parseLessons,
  rewriteLesson,
  unmarkRetired,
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
  expect(lessonText(one).problem).toMatch(/^p\n---/);
});

test("code in a closed fence is stored as typed", () => {
  const solution = "```sh\n# a comment\n### [2020-01-01] Sample\n```";
  const text = formatLesson(draft({ solution }), "2026-01-02");
  expect(lessonText(parseLessons(text)[0]).solution).toBe(solution);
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
  const marks = [
    "### [2020-01-01] Forged",
    "## H",
    "**Superseded:** by x",
    "**Kind:** preference",
    "**Author:** x",
    "</invoke>",
  ];
  const field = fc.array(fc.constantFrom(...pieces, ...marks), { maxLength: 10 }).map((parts) => parts.join(""));
  const drafts = fc.record({
    title: field.map((text) => `T${text}`),
    kind: fc.constantFrom("lesson", "decision"),
    author: fc.record({ machine: field.map((text) => `M${text}`), host: field }),
    lead: field,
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
      expect(lessons.map(({ kind, author }) => [kind, author.machine[0]])).toEqual(all.map(({ kind }) => [kind, "M"]));
      const retired = markSuperseded(text, lessons[0], lessons[1].heading);
      const marked = parseLessons(retired);
      expect(unmarkRetired(retired, marked[0])).toBe(text);
      expect(marked.map(({ superseded }) => superseded)).toEqual(all.map((_, at) => at === 0));
    }),
    { seed: 3, numRuns: 500 },
  );
});

const author = { machine: "ana@laptop", host: "Visual Studio Code" };

test("a kind and an author are lines of their own, and no part of the lesson's text", () => {
  const text = formatLesson({ title: "Use tabs", kind: "preference", author }, "2026-01-02");
  expect(text).toBe("### [2026-01-02] Use tabs\n**Kind:** preference\n**Author:** ana@laptop via Visual Studio Code\n");
  const [lesson] = parseLessons(text);
  expect(lesson).toMatchObject({ kind: "preference", author, superseded: false });
  expect(lessonText(lesson)).toMatchObject({ title: "Use tabs", lead: "" });
});

test.each(["\n", "\r\n"])("marks that were typed by hand count anywhere but in code (%j)", (eol) => {
  const lines = ["### [2026-01-01] One", "", "---", "```", "**Superseded:** no", "```", "**Kind:** Decision"];
  const text = [...lines, "**Author:** Bo", "**Tags:** #ci, `#a/b`", ""].join(eol);
  const expected = { kind: "decision", author: { machine: "Bo", host: "" }, tags: ["ci", "a/b"], superseded: false };
  expect(parseLessons(text)).toMatchObject([expected]);
  const twice = markRetired(`${text}**Superseded:** by hand${eol}`, parseLessons(text)[0], "2026-02-01", author);
  expect(parseLessons(twice)[0].retirement).toBe("retired on 2026-02-01 by ana@laptop via Visual Studio Code");
  expect(unmarkRetired(twice, parseLessons(twice)[0])).toBe(text);
});

test("a rewritten lesson keeps its date, author, retirement and loose text, and no other lesson changes", () => {
  const head = "### [2026-01-01] One\r\n**Superseded:** by $& x\r\n**Author:** Bo\r\n";
  const next = "\r\n### [2026-01-02] Two\r\n";
  const text = `${head}Loose\r\n**Why:** w\r\n**Tags:** \`#a\`\r\nMore\r\n${next}`;
  const [one] = parseLessons(text);
  expect(rewriteLesson(text, one, { ...lessonText(one), solution: "s" })).toBe(
    `${head}Loose\r\n\r\nMore\r\n**Solution:** s\r\n**Why:** w\r\n**Tags:** \`#a\`\r\n${next}`,
  );
});
