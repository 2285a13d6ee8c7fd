import { isDeepStrictEqual } from "node:util";
import { ChangeSet, Text } from "@codemirror/state";
import { fileKey, LinkResolver } from "../../../src/daemon/search/links/resolver.ts";
import { noteProperties } from "../../../src/daemon/text/frontmatter/properties.ts";
import { lineAt } from "../../../src/daemon/text/lines.ts";
import { anchorFinder, listAnchors } from "../../../src/daemon/text/markdown/anchors.ts";
import { chunkNote } from "../../../src/daemon/text/markdown/chunks.ts";
import { appendLesson, formatLesson, markSuperseded, parseLessons } from "../../../src/daemon/text/markdown/lessons.ts";
import { type Link, scanLinks } from "../../../src/daemon/text/markdown/links.ts";
import { findHeading, scanOutline } from "../../../src/daemon/text/markdown/outline.ts";
import { proseLines } from "../../../src/daemon/text/markdown/prose.ts";
import { relink } from "../../../src/daemon/text/markdown/relink.ts";
import { openTaskLines } from "../../../src/daemon/text/markdown/tasks.ts";
import { SectionMap } from "../../../src/daemon/text/sections/section-map.ts";
import { appendUnderHeading, replaceUnderHeading } from "../../../src/daemon/text/sections/under-heading.ts";
import type { Random } from "../../harness/random.ts";
import { type Grammar, jumble, ODD_CHARACTERS, shaped } from "../shapes.ts";
import { hold, type Target, unlessRefused } from "../target.ts";

export const MARKDOWN: Grammar = {
  samples: [
    "---\nup: '[[a]]'\n---\n# Plan\n\nSee [[a#Top|it]], ![[b]] and [c](a.md \"t\").\n\n## Next ##\n\n- [ ] one ^id\n",
    "Title\n=====\n\n```js\n# no [[a]]\n```\n\n> quote `[[a]]`\n\n%% hidden\n# no\n%%\n\n[d]: <a.md>\n\nSub\n---\n",
    "# Lessons\r\n\r\n### [2025-01-02] Locks\r\n**Problem:** a *b* **c**\r\n$$\r\nx\r\n$$\r\n<!-- c -->\r\n#tag\r\n",
  ],
  pieces: [
    ..."\n\n\n\r\t   [[]]()<>``##*_-=|!\\\"'^{}/.%a",
    ...["\n\n", "\r\n", "[[", "]]", "](", "[[a]]", "[x](a.md)", "[d]: ", "# ", "\n## A\n", "> ", "- ", "1. ", "    "],
    ...["```", "~~~", "%%", "$$", "<!--", "-->", "<a ", "\n---\n", "word ", ".md", "../", "### [2025-01-02] "],
    ...["**Superseded:**", "</title>"],
    ...ODD_CHARACTERS,
  ],
};

const generate = (random: Random, size: number) => shaped(random, MARKDOWN, size);

/** The stretches of a text that lie between its links' targets. */
function aroundTargets(text: string, found: Link[]): string[] {
  return [0, ...found.map(({ end }) => end)].map((from, index) => text.slice(from, found[index]?.start));
}

export const links: Target = {
  generate,
  check(text, random) {
    const found = scanLinks(text);
    const ordered = found.every(({ start, end }, at) => start <= end && start >= (found[at - 1]?.end ?? 0));
    hold(ordered, "targets come in order and do not overlap");
    const last = found.at(-1);
    hold(!last || last.line === lineAt(text, last.start), "a link names its line");

    const before = new LinkResolver((key) => ["a.md", "b.md"].filter((path) => fileKey(path) === key), new Map());
    const [from, to] = ["a.md", random.pick(["c.md", "sub/b.md", "it's (é) 100%.md", "x#y.md"])];
    const paths = new Map([[from, to]]);
    const after = before.afterMove(paths);
    const moved = unlessRefused(["INVALID_REQUEST"], () => {
      const steps = relink(text, "b.md", { moved: paths, to, before, after });
      let step = steps.next();
      while (!step.done) step = steps.next();
      return step.value.text;
    });
    if (moved === undefined) return;
    const now = scanLinks(moved);
    hold(isDeepStrictEqual(aroundTargets(moved, now), aroundTargets(text, found)), "only targets change");
    const follows = (link: Link, at: number) => {
      const old = found[at];
      return !old || before.resolve("b.md", old) !== from || after.resolve("b.md", link) === to;
    };
    hold(now.every(follows), "each link to the moved note finds it");
  },
};

export const outline: Target = {
  generate,
  check(text, random) {
    const prose = [...proseLines(text)];
    hold(
      prose.every((line) => line.visible.length === line.text.length),
      "masking keeps the columns",
    );
    const headings = scanOutline(text, prose);
    anchorFinder(listAnchors(headings, prose))("absent");
    noteProperties(text, undefined, prose);
    openTaskLines(text);
    chunkNote(text);
    unlessRefused(["NOT_FOUND", "AMBIGUOUS"], () => findHeading(text, generate(random, text.length)));
    if (headings.length === 0) return;

    const heading = random.pick(headings);
    hold(heading.line === lineAt(text, heading.start), "a heading names its line");
    const reference = `${heading.text} (line ${heading.line})`;
    hold(findHeading(text, reference).start === heading.start, "a heading is found by its text and line");
    const edited = random.pick([appendUnderHeading, replaceUnderHeading])(text, reference, "Fresh words");
    hold(edited.includes("Fresh words"), "an edit is made");
    const [above, below] = [text.slice(0, heading.bodyStart), text.slice(heading.end)];
    hold(edited.startsWith(above) && edited.endsWith(below), "bytes outside the section stay");
  },
};

/** The comparison parses three times, and a megabyte of list items takes two seconds each time. */
const MOST_REPARSED = 500_000;

export const sections: Target = {
  generate,
  check(source, random) {
    const old = Text.of(source.split(/\r\n?|\n/));
    const map = SectionMap.fresh("doc", old);
    map.all();
    if (old.length > MOST_REPARSED) return;
    const from = random.between(0, old.length);
    const to = Math.min(old.length, from + random.between(0, 8));
    const changes = ChangeSet.of({ from, to, insert: jumble(random, MARKDOWN, 3) }, old.length);
    const text = changes.apply(old);
    map.update(changes, text);
    const shapes = (of: SectionMap) => JSON.stringify(of.all().map((section) => ({ ...section, id: "" })));
    hold(
      shapes(map) === shapes(SectionMap.fresh("doc", text)),
      "after an edit the sections are those of a fresh parse",
    );
    hold(new Set(map.all().map(({ id }) => id)).size === map.all().length, "no id is used twice");
  },
};

export const lessons: Target = {
  generate,
  check(text, random) {
    const ordered = parseLessons(text).every(({ start }, at, all) => start >= (all[at - 1]?.end ?? 0));
    hold(ordered, "lessons do not overlap");
    const small = () => jumble(random, MARKDOWN, 6);
    const plain = { title: "Next", context: small(), problem: small(), solution: small(), tags: [small()] };
    const draft = { ...plain, ...random.pick([{ title: `T${text}` }, { problem: text }, { tags: [text] }]) };
    const file = [draft, plain].map((one) => formatLesson(one, "2026-01-02")).reduce(appendLesson, "# Lessons\n");
    const [first, second, ...more] = parseLessons(file);
    hold(first && second && more.length === 0, "any draft is one lesson, and hides no later one");
    hold(!first.superseded && !second.superseded, "a new lesson is live");
    const marks = parseLessons(markSuperseded(file, first, second.heading)).map(({ superseded }) => superseded);
    hold(isDeepStrictEqual(marks, [true, false]), "superseding marks one lesson");
  },
};
