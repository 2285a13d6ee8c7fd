import { Text } from "@codemirror/state";
import fc from "fast-check";
import { expect, test } from "vitest";
import { layOut, layOutPart } from "../../../src/client/page/preview/blocks.ts";
import { excerpt } from "../../../src/client/page/preview/excerpt.ts";
import { Markdown, readProperties } from "../../../src/client/page/preview/markdown.ts";
import { anchorLine, pathToCreate } from "../../../src/client/page/preview/targets.ts";
import { CORPUS } from "../../common/markdown/corpus.ts";

const text = (source) => Text.of(source.split("\n"));
const bare = (html) => html.replace(/ data-line="\d+"/g, "");

function render(source) {
  return bare(new Markdown().renderAll(layOut(text(source))));
}

test("a note renders block by block as it does in one piece", () => {
  const piece = fc.constantFrom(
    ...["# Title", "8 chars.", "words", "- item 1", "1. first", "- a\n\n  more", "> quoted", "Title\n===", "***"],
    ...[
      "```\n# code\n\n8 chars.\n```",
      "~~~~\n~~~\n\n# code\n~~~~",
      "| a | b |\n|---|---|\n| 1 | 2 |",
      "[to][r]",
      "[r]: a.md",
    ],
  );
  const property = fc.property(fc.array(piece, { maxLength: 12 }), (pieces) => {
    const source = pieces.join("\n\n");
    expect(render(source)).toBe(bare(new Markdown().render({ kind: "markdown", source, lead: "" })));
  });
  fc.assert(property, { seed: 6, numRuns: 300 });
});

test("an edit leaves the other blocks of a long note as they were", () => {
  const source = Array.from({ length: 2000 }, (_, n) => `Paragraph ${"word ".repeat(n % 13)}${n}`).join("\n\n");
  const before = new Set(layOut(text(source)).blocks.map((block) => block.source));
  const after = layOut(text(`New\n\n${source}`)).blocks;
  expect(after.length).toBeGreaterThan(50);
  expect(after.filter((block) => !before.has(block.source))).toHaveLength(1);
});

test.each([
  ["code block", `\`\`\`\n${"# line\n".repeat(9000)}\`\`\``, /^<pre>/],
  ["table", `| a |\n|---|\n${"| cell |\n".repeat(9000)}`, /^<table>/],
  ["list", "- item\n".repeat(9000), /^<ul>/],
])("a huge %s is cut into pieces of its own kind", (_kind, source, start) => {
  const { blocks } = layOut(text(source));
  expect(blocks.length).toBeGreaterThan(2);
  for (const block of blocks) expect(new Markdown().render(block).replace(/ data-line="\d+"/, "")).toMatch(start);
});

test("comments are hidden, except in code", () => {
  expect(render("a %%b%% c `%%d%%`\n\n%%\n# e\n\nf\n%%\n\n```\n%%g%%\n```")).toBe(
    "<p>a  c <code>%%d%%</code></p>\n<pre><code>%%g%%\n</code></pre>\n",
  );
});

test("highlights nest, and a comparison is not one", () => {
  expect(render("==a **b**== and x == y == z")).toBe("<p><mark>a <strong>b</strong></mark> and x == y == z</p>\n");
});

test("a folded callout keeps its title and body", () => {
  expect(render("> [!TIP]- Why\n> Because")).toMatch(
    /^<details data-fold="-" class="callout" data-callout="tip">\s*<summary class="callout-title">Why<\/summary>\s*<p>Because<\/p>\s*<\/details>/,
  );
});

test("frontmatter shows values and both kinds of list", () => {
  const properties = readProperties('title: "A: b"\ntags: [x, "y, z"]\nup:\n  - "[[Home]]"\n');
  expect(properties.map(({ name, values }) => [name, values])).toEqual([
    ["title", ["A: b"]],
    ["tags", ["x", "y, z"]],
    ["up", ["[[Home]]"]],
  ]);
  expect(render("---\n---")).toBe("");
});

test("an anchor is a heading, its slug or a block id", () => {
  const note = text("---\n# no\n---\n# Día 1: go\n```\n# Use\n```\n## Use\nUse\n---\nend ^id");
  const lines = ["Día 1 go", "día-1-go", "use", "use-1", "^id", "no"].map((anchor) => anchorLine(note, anchor));
  expect(lines).toEqual([4, 4, 8, 9, 11, undefined]);
});

test("a missing note is created where its link will find it", () => {
  const at = (style, target) => pathToCreate({ style, target, anchor: "" }, "a/b.md");
  expect([at("wiki", "c"), at("wiki", "x/c"), at("markdown", "x/c.md"), at("markdown", "/c.md")]).toEqual([
    "a/c",
    "x/c",
    "a/x/c.md",
    "c.md",
  ]);
});

test.each(CORPUS)("the page finds the same headings as the tools in a note with $name", (note) => {
  const { headings, blocks } = layOut(text(note.text));
  expect(headings.map((heading) => heading.text)).toEqual(note.headings);
  const outsideQuotes = render(note.text).replace(/<blockquote.*<\/blockquote>/s, "");
  const drawn = [...outsideQuotes.matchAll(/<h\d>(.*?)<\/h\d>/gs)].map(([, words]) => words.replace("<br>\n", " "));
  expect(drawn).toEqual(note.headings);
  expect(blocks.reduce((next, { line, lines }) => (line === next ? line + lines : 0), 1)).toBe(
    text(note.text).lines + 1,
  );
});

const formulas = (source) =>
  [...render(source).matchAll(/<span class="math[^>]*>(.*?)<\/span>/gs)].map(([, tex]) => tex);

test.each([
  ["$a_1 * b_2 * c$ and $$x$$", ["$a_1 * b_2 * c$", "$$x$$"]],
  ["$5 and $10, or $ 3 $ and \\$a$ and `$b$`", []],
  ["$$\n# x\n\n- y\n> 0\n===\n$$", ["$$\n# x\n\n- y\n&gt; 0\n===\n$$"]],
  ["> [!note]\n> $$\n> a\n>\n> > b\n> $$", ["$$\na\n\n&gt; b\n$$"]],
  ["- item\n\n  $$\n  a\n\n  $$\n- next", ["$$\na\n\n$$"]],
  ["$$\na\n# b $$ words", ["$$\na\n# b $$"]],
  ["Cost: $$\nCost: $$", []],
])("the formulas of %j are found whole", (source, expected) => {
  expect(formulas(source)).toEqual(expected);
  expect(render(source)).not.toMatch(/<h\d|<em|\uFDD0/);
});

test("footnotes are numbered by first use across blocks, and listed at the end", () => {
  const source = `[^b]: Bee\n\n    More\n\n# One\nx[^A] \`[^b]\` $[^b]$ [^none]\n\n# Two\ny^[see [[Z]]] z[^b][^a]\n\n[^a]: Ay\nlazy\n[^idle]: Idle`;
  const [body, list] = render(source).split('<ol class="footnotes"');
  expect([...body.matchAll(/data-to-footnote="(\d)"/g)].map(([, number]) => number).join("")).toBe("1231");
  expect(body).toContain("[^none]");
  expect(body).not.toMatch(/Bee|More|lazy|Idle/);
  const items = list.split("<li").slice(1);
  expect(items.map((item) => `<${item}`.replace(/<[^>]*>|↩\uFE0E/gu, "").trim())).toEqual([
    "Ay\nlazy",
    "see Z",
    "Bee\nMore",
    "Idle",
  ]);
});

test("an excerpt finds the footnotes and references that its note defines elsewhere", () => {
  const note = text("x[^1]\n# A\n[to][r] y[^2]\n# B\n[^1]: One\n[^2]: Two\n\n[r]: https://example.invalid/");
  const html = new Markdown().renderAll(layOutPart(text(excerpt(note, "A")), layOut(note)));
  expect(html).toMatch(/href="https:\/\/example.invalid\/".*\[1\].*Two/s);
  expect(html).not.toContain("One");
});

test.each([
  ["", "---\na: b\n---\nwords", "words"],
  ["b", "# A\n## B\nb\n```\n# no\n```\n### C\nc\n\nD\n---\nd", "## B\nb\n```\n# no\n```\n### C\nc\n"],
  ["^p", "# A\none\ntwo ^p\n\nthree", "one\ntwo ^p"],
  ["^i", "- a\n  - b ^i\n    - c\n  - d", "- b ^i\n  - c"],
  ["^t", "x\n\n| a |\n|---|\n| 1 |\n\n^t\n\ny", "| a |\n|---|\n| 1 |"],
  ["^c", "x\n\n```\na\n\nb\n```\n^c", "```\na\n\nb\n```"],
  ["^c", "```\nin code ^c\n```", undefined],
  ["Gone", "# A", undefined],
])("an embed of %j takes its part of %j", (anchor, source, expected) => {
  expect(excerpt(text(source), anchor)).toBe(expected);
});

test("bold ends beside CJK punctuation", () => {
  expect(render("**設定**を、**[[設定]]**を、**「設定」**を").match(/<strong>/g)).toHaveLength(3);
});

test("a span keeps its words and loses its attributes", () => {
  expect(render('<span style="color: red" onclick="x">**a**</span>')).toBe("<p><span><strong>a</strong></span></p>\n");
});

test("plain tags render in pairs, and only without attributes", () => {
  expect(render("<kbd>*a*</kbd><br><sup>b <u x>c</u>")).toBe(
    "<p><kbd><em>a</em></kbd><br>\n&lt;sup&gt;b &lt;u x&gt;c&lt;/u&gt;</p>\n",
  );
});
