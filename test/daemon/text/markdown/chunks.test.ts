import fc from "fast-check";
import { expect, test } from "vitest";
import { chunkNote } from "../../../../src/daemon/text/markdown/chunks.ts";

const NOTE = "---\nid: a\n---\n\nIntro\n# Top\n## One\nfirst\n#### Deep\n```\n# code\n```\n\n## Two\n";

test("a note splits at H1 to H3, outside code, without frontmatter or headings that only hold others", () => {
  expect(chunkNote(NOTE)).toEqual([
    { headings: [], firstLine: 5, lastLine: 5, text: "Intro" },
    { headings: ["Top", "One"], firstLine: 7, lastLine: 12, text: "## One\nfirst\n#### Deep\n```\n# code\n```" },
    { headings: ["Top", "Two"], firstLine: 14, lastLine: 14, text: "## Two" },
  ]);
});

test("windows are short, whole characters, lie on the lines they cite and leave out no word", () => {
  const piece = fc.constantFrom(
    "\n",
    "\n\n",
    " ",
    "\n## H\n",
    "😀".repeat(700),
    "日本語".repeat(90),
    "word ".repeat(60),
  );
  const property = fc.property(fc.array(piece, { maxLength: 40 }), (pieces) => {
    const text = pieces.map((part, at) => `${part}<${at}>`).join("");
    const lines = text.split("\n");
    const chunks = chunkNote(text);
    for (const chunk of chunks) {
      expect(chunk.text.length).toBeLessThanOrEqual(900);
      expect(Buffer.from(chunk.text).toString()).toBe(chunk.text);
      expect(lines.slice(chunk.firstLine - 1, chunk.lastLine).join("\n")).toContain(chunk.text);
    }
    for (const at of pieces.keys()) expect(chunks.some((chunk) => chunk.text.includes(`<${at}>`))).toBe(true);
  });
  fc.assert(property, { seed: 3, numRuns: 100 });
});
