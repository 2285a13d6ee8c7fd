import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { scanLines, withoutComments } from "../../../src/common/markdown/scanner.ts";
import { scanOutline } from "../../../src/daemon/text/markdown/outline.ts";
import { openTaskLines } from "../../../src/daemon/text/markdown/tasks.ts";
import { madeOf, SEEDED } from "../../daemon/text/arbitraries.ts";
import { CORPUS } from "./corpus.ts";

describe.each(CORPUS)("a note with $name", ({ text, headings, open }) => {
  test.each([text, `\uFEFF${text.replaceAll("\n", "\r\n")}`])(
    "has its headings and open tasks, saved as %j",
    (saved) => {
      expect(scanOutline(saved).map(({ text }) => text)).toEqual(headings);
      const tasks = [...scanLines(saved)].filter(({ item }) => item?.task && !"x-".includes(item.task.mark));
      expect(tasks.map(({ text, item }) => text.slice(item.content))).toEqual(open);
    },
  );
});

test("a briefing's tasks leave out comments and quoted tasks that are done", () => {
  const text = "%%\n- [ ] hidden\n%%\n> - [x] done\n>   detail\n> - [ ] open %% why %%\n- [x] done\n> quote\n";
  expect(openTaskLines(text)).toEqual(["> - [ ] open", "> quote"]);
});

test("each line has its kind", () => {
  const text = "---\n---\n# A\n\n```\nx\n```\n***\n- a\n\n[^1]: b\n\n    c\n\n[d]: e.md\n%% f\ng\n%%\n";
  expect([...scanLines(text)].map(({ kind }) => kind).join(" ")).toBe(
    "frontmatter frontmatter heading blank fence code fence rule item blank definition blank text blank definition text comment comment",
  );
});

test("comments come out of a line, and code stays", () => {
  expect([...scanLines("a %% b %% `%%` c <!-- d\ne --> f")].map(withoutComments)).toEqual(["a  `%%` c ", " f"]);
});

test("a scan from a resumable line reads the rest as the whole scan does", () => {
  const pieces = [
    "# a\n",
    "a",
    "\n",
    "\n",
    "---\n",
    "===\n",
    "```\n",
    "%%",
    "$$",
    "- ",
    "-",
    "> ",
    "    ",
    "[^1]: ",
    "[a]: b",
  ];
  fc.assert(
    fc.property(madeOf(pieces), (text) => {
      const lines = [...scanLines(text)];
      for (const [at, line] of lines.entries()) {
        if (line.resumable) expect([...scanLines(text, line)]).toEqual(lines.slice(at));
      }
    }),
    { ...SEEDED, numRuns: 2000 },
  );
});

test("a long list can be resumed at any item", () => {
  let resumable = 0;
  for (const line of scanLines("- [ ] 100%% item\n\n".repeat(20_000))) if (line.resumable && line.item) resumable++;
  expect(resumable).toBe(20_000);
});
