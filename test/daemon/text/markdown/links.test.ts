import fc from "fast-check";
import { expect, test } from "vitest";
import { scanLinks } from "../../../../src/daemon/text/markdown/links.ts";

const brief = (text) =>
  scanLinks(text).map((link) => [link.embed ? "!" : "", text.slice(link.start, link.end), link.target, link.anchor]);

test.each([
  ["[[ A b #Top|alias]]", ["", "A b", "A b", "Top"]],
  ["| ![[pic.png\\|100]] |", ["!", "pic.png", "pic.png", ""]],
  ["[[#^block]]", ["", "", "", "^block"]],
  ["[[A#The `x` flag]]", ["", "A", "A", "The `x` flag"]],
  ['[t](a%20b.md#My%20Top "title")', ["", "a%20b.md", "a b.md", "My Top"]],
  ["![t](<a b (1).png>)", ["!", "a b (1).png", "a b (1).png", ""]],
  ["[t](100%.md)", ["", "100%.md", "100%.md", ""]],
  ["[two\nlines](a_(b).md)", ["", "a_(b).md", "a_(b).md", ""]],
  ["[![badge](b.svg)](https://example.org)", ["!", "b.svg", "b.svg", ""]],
  ['[ref]: ../a.md "Title"', ["", "../a.md", "../a.md", ""]],
  ["---\nby: '[[O''Brien]]'\n---\n", ["", "O''Brien", "O'Brien", ""]],
])("%j holds one link", (text, link) => expect(brief(text)).toEqual([link]));

test.each([
  "`[[a]]` %% [[b]] %% <!-- [c](c.md) -->",
  "```\n[[a]]\n```\n\n    [[b]]",
  "[a](https://example.org/a.md) [b](mailto:b@example.org) [c](<(https://example.org)>) [d](www.example.org)",
  "[[1]](https://example.org) [[:alpha:]] [[]] \\[[a]] [top](#)",
  "[^1]: footnote",
  "---\ngrid: [[1, 2], [3, 4]]\n# [[comment]]\n---\n",
  "no opener](a.md)",
])("%j holds no link", (text) => expect(scanLinks(text)).toEqual([]));

test("replacing a target changes that link alone, with any line ending and a BOM", () => {
  const piece = fc.constantFrom("[[a]]", "![[b#c|d]]", "[e](f.md#g)", "`[[h]]`", "é😀", " ", "\n", "\n\n", "- ");
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 20 }), (pieces) => {
      const plain = pieces.join(" ");
      const text = `\uFEFF${plain.replaceAll("\n", "\r\n")}`;
      const places = (source) => scanLinks(source).map(({ target, anchor, line }) => ({ target, anchor, line }));
      expect(places(text)).toEqual(places(plain));
      for (const [at, { start, end }] of scanLinks(text).entries()) {
        const expected = places(text).map((link, index) => (index === at ? { ...link, target: "new" } : link));
        expect(places(`${text.slice(0, start)}new${text.slice(end)}`)).toEqual(expected);
      }
    }),
    { seed: 1 },
  );
});

test("a very long line of brackets is scanned to its end", () => {
  expect(brief(`${"[[".repeat(50_000)}${"[](".repeat(5000)} [[end]]`).at(-1)).toEqual(["", "end", "end", ""]);
});
