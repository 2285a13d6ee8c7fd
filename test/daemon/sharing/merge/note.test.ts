import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { mergeNote } from "../../../../src/daemon/sharing/merge/note.ts";
import { generateFrontmatter } from "../../../../src/daemon/text/frontmatter/read.ts";
import {
  appendLesson,
  formatLesson,
  markSuperseded,
  parseLessons,
} from "../../../../src/daemon/text/markdown/lessons.ts";

const NOTE = "api/plan.md";
const LESSONS = "api/90-lessons.md";
const SEEDED = { seed: 7, numRuns: 1500 };
const fence = (code) => `\n\`\`\`\n${code}\nend\n\`\`\`\n`;
const lesson = (title, solution = "Retry") =>
  formatLesson({ title, context: "CI", problem: "It fails", solution, tags: ["ci"] }, "2026-03-01");
const fresh = (created = "2026-03-01", name = "api") =>
  `${generateFrontmatter({ id: `${name}-lessons`, type: "lesson", created })}# Lessons of ${name}\n`;
const capture = (text, ...titles) => titles.reduce((all, title) => appendLesson(all, lesson(title)), text);
const named = (text, title) => parseLessons(text).find((found) => found.title === title);
const supersede = (text, title, by) => capture(markSuperseded(text, named(text, title), by), by);
const count = (text, line) => text.split("\n").filter((other) => other === line).length;

function expectSettled(path, base, local, remote, text) {
  expect(mergeNote(path, base, text, remote)).toEqual({ text });
  expect(mergeNote(path, base, local, text)).toEqual({ text });
}

function expectMerge(path, base, local, remote, text) {
  expect(mergeNote(path, base, local, remote)).toEqual({ text });
  expectSettled(path, base, local, remote, text);
}

describe("merging by line", () => {
  it.each([
    ["keeps two appends, remote first", "a\n", "a\nl\n", "a\nr\n", "a\nr\nl\n"],
    ["keeps two appends without a last line break", "a", "a\nl", "a\nr", "a\nr\nl"],
    ["keeps edits of neighbouring lines", "a\nb\n", "A\nb\n", "a\nB\n", "A\nB\n"],
    ["keeps an append below an edited line", "a\n", "A\n", "a\nr\n", "A\nr\n"],
    ["takes a shared part of two additions once", "a\n", "a\nx\nl\n", "a\nr\nx\n", "a\nr\nx\nl\n"],
    ["keeps an addition above a shared one", "a\n", "a\nl\nx\n", "a\nr\nx\n", "a\nr\nl\nx\n"],
    ["takes additions in another order once", "a\n", "a\nx\ny\n", "a\ny\nx\n", "a\ny\nx\n"],
    ["takes the same edit once, with both appends", "a\n", "A\nl\n", "A\nr\n", "A\nr\nl\n"],
    ["lets an edit beat a delete", "a\nb\nc\n", "a\nB\nc\n", "a\nc\n", "a\nB\nc\n"],
    ["keeps new first paragraphs apart", "a\n", "l\n\na\n", "r\n\na\n", "r\n\nl\n\na\n"],
    ["keeps alike sections whole", "", "\n# L\nok\n", "\n# R\nok\n", "\n# R\nok\n\n# L\nok\n"],
    ["joins two sections of one name", "", "# S\nl\n", "# S\nr\n# T\nt\n", "# S\nr\nl\n# T\nt\n"],
    ["keeps code blocks whole", "", fence("l"), fence("r"), fence("r") + fence("l")],
    ["keeps nested items with their parents", "", "- l\n  - ok\n", "- r\n  - ok\n", "- r\n  - ok\n- l\n  - ok\n"],
    ["joins two new notes from one template", undefined, "# Day\nl\n", "# Day\nr\n", "# Day\nr\nl\n"],
  ])("%s", (_, base, local, remote, text) => expectMerge(NOTE, base, local, remote, text));

  it.each([
    ["two rewrites of a line", NOTE, "a\n", "l\n", "r\n"],
    ["two unrelated new notes", NOTE, undefined, "# L\n", "# R\n"],
    ["two new files of data", "a.json", undefined, "[\n1\n]\n", "[\n2\n]\n"],
    ["two values for a key", NOTE, "---\ns: a\n---\n", "---\ns: l\n---\n", "---\ns: r\n---\n"],
    ["two values for a new key", NOTE, "x\n", "---\ns: l\n---\nx\n", "---\ns: r\n---\nx\n"],
    ["two rewrites in a lesson", LESSONS, lesson("A"), lesson("A", "l"), lesson("A", "r")],
  ])("keeps both texts of %s", (_, path, base, local, remote) => {
    expect(mergeNote(path, base, local, remote)).toEqual({ text: remote, copy: local });
  });

  it("loses no added line, doubles none, and changes nothing when repeated", () => {
    const edits = fc.array(fc.tuple(fc.constantFrom("add", "paragraph", "edit", "delete"), fc.nat(9)), {
      maxLength: 4,
    });
    const apply = (lines, steps, who) =>
      steps.reduce((all, [kind, at], step) => {
        const added = { delete: [], paragraph: ["", `${who}${step}`] }[kind] ?? [`${who}${step}`];
        return all.toSpliced(at, kind === "edit" || kind === "delete" ? 1 : 0, ...added);
      }, lines);
    const start = ["b0", "", "b1", "b2", "", "b3", "b4"];
    const textOf = (lines) => lines.map((line) => `${line}\n`).join("");
    const property = fc.property(edits, edits, edits, (both, ours, theirs) => {
      const shared = apply(start, both, "s");
      const sides = [apply(shared, ours, "l"), apply(shared, theirs, "r")];
      const [base, local, remote] = [start, ...sides].map(textOf);
      const { text, copy } = mergeNote(NOTE, base, local, remote);
      if (copy !== undefined) return void expect([text, copy]).toEqual([remote, local]);
      for (const line of new Set([...start, ...sides.flat()].filter(Boolean))) {
        const deleted = start.includes(line) && sides.some((side) => !side.includes(line));
        expect(count(text, line), line).toBe(deleted ? 0 : 1);
      }
      expectSettled(NOTE, base, local, remote, text);
    });
    fc.assert(property, SEEDED);
  });
});

describe("merging frontmatter", () => {
  it.each([
    [
      "keeps untouched bytes",
      "# c\na:  'x' # d\nb: 1\nc: 1\n",
      "# c\na:  'x' # d\nb: 2\nc: 1\n",
      "# c\na:  'x' # d\nb: 1\nc: 3\n",
      "# c\na:  'x' # d\nb: 2\nc: 3\n",
    ],
    ["follows a key that moved", "a: 1\nb: 1\n", "a: 2\nb: 1\n", "b: 1\na: 1\n", "b: 1\na: 2\n"],
    ["takes a key added in two places once", "a: 1\n", "n: 1\na: 1\n", "a: 1\nn: 1\n", "a: 1\nn: 1\n"],
    ["lets an edit beat a removal", "a: 1\nb: 1\n", "a: 2\nb: 1\n", "b: 1\n", "a: 2\nb: 1\n"],
    ["joins inline lists", "t: [a, b]\n", "t: [a, l]\n", "t: [a, b, r]\n", "t: [a, r, l]\n"],
    ["joins block lists", "t:\n- a\n", "t:\n- a\n- l\n", "t:\n- a\n- r\n", "t:\n- a\n- r\n- l\n"],
    [
      "takes the later update",
      "updated: 2026-01-01\n",
      "updated: 2026-01-03\n",
      "updated: 2026-01-02\n",
      "updated: 2026-01-03\n",
    ],
  ])("%s", (_, ...headers) => expectMerge(NOTE, ...headers.map((keys) => `---\n${keys}---\nBody\n`)));
});

describe("merging lessons", () => {
  const base = capture(fresh(), "A", "B");

  it("joins two first captures, with the earlier date", () => {
    const [local, remote] = [capture(fresh("2026-03-01", "API"), "L"), capture(fresh("2026-03-02"), "R")];
    expectMerge(LESSONS, undefined, local, remote, capture(fresh(), "R", "L"));
  });

  it("keeps a superseded mark beside an edit of the lesson", () => {
    const remote = base.replace("Retry", "Wait");
    expectMerge(LESSONS, base, supersede(base, "A", "C"), remote, supersede(remote, "A", "C"));
  });

  it("keeps the whole of a lesson that one side edited and the other deleted", () => {
    const local = base.replace("Retry", "Wait");
    expectMerge(LESSONS, base, local, capture(fresh(), "B"), local);
  });

  it("keeps two different lessons of one heading", () => {
    const [local, remote] = [appendLesson(base, lesson("C", "l")), appendLesson(base, lesson("C", "r"))];
    expectMerge(LESSONS, base, local, remote, appendLesson(remote, lesson("C", "l")));
  });

  it("holds each lesson once with its marks, whichever side had it, and changes nothing when repeated", () => {
    const steps = fc.array(fc.tuple(fc.constantFrom(..."CDEFG"), fc.option(fc.nat(5), { freq: 2 })), { maxLength: 5 });
    const apply = (start, list) =>
      list.reduce((text, [title, at]) => {
        if (named(text, title)) return text;
        const old = at === null ? undefined : parseLessons(text)[at];
        return old && !old.superseded ? supersede(text, old.title, title) : capture(text, title);
      }, start);
    const property = fc.property(fc.boolean(), steps, steps, (isNew, ours, theirs) => {
      const [local, remote] = [ours, theirs].map((list) => apply(isNew ? fresh() : base, list));
      const { text, copy } = mergeNote(LESSONS, isNew ? undefined : base, local, remote);
      expect(copy).toBeUndefined();
      const all = [...parseLessons(remote), ...parseLessons(local)];
      expect(
        parseLessons(text)
          .map(({ title }) => title)
          .sort(),
      ).toEqual([...new Set(all.map(({ title }) => title))].sort());
      for (const { title, body } of all) {
        for (const line of body.split("\n")) expect(count(named(text, title).body, line)).toBe(1);
      }
      expectSettled(LESSONS, isNew ? undefined : base, local, remote, text);
    });
    fc.assert(property, { ...SEEDED, numRuns: 150 });
  });
});
