import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { withMarkers } from "../../../../src/daemon/notebook/workspace/conflict-markers.ts";
import { mergeLines } from "../../../../src/daemon/text/diff/merge-lines.ts";
import { repository } from "../../notebook/git/repository.ts";

const lines = (letters) => [...letters].map((letter) => `${letter}\n`).join("");
const merge = (...sides) => mergeLines(...sides.map(lines));
const side = (parts, name) => parts.map((part) => part.text ?? part[name]).join("");

test("edits apart merge, and edits that touch conflict", () => {
  expect(merge("abc", "Xbc", "abY")).toEqual([{ text: "X\nb\nY\n" }]);
  expect(merge("ab", "Xb", "aY")).toEqual([{ local: "X\nb\n", remote: "a\nY\n" }]);
  expect(merge("a", "aX", "aY")).toEqual([{ text: "a\n" }, { local: "X\n", remote: "Y\n" }]);
});

test("two new files conflict only where they differ, and an emptied side stays a side", () => {
  expect(merge("", "aXb", "aYb")).toEqual([{ text: "a\n" }, { local: "X\n", remote: "Y\n" }, { text: "b\n" }]);
  expect(merge("a", "", "Y")).toEqual([{ local: "", remote: "Y\n" }]);
});

test("conflicts join across three lines, but not four", () => {
  expect(merge("a123b", "X123X", "Y123Y")).toHaveLength(1);
  expect(merge("a1234b", "X1234X", "Y1234Y")).toHaveLength(3);
});

test("ordinary edits merge to the same bytes as with git merge-file", () => {
  const { folder, env } = repository();
  const added = fc.array(fc.constantFrom("", "- todo", "new a", "new b", "new c", "new d"), { maxLength: 3 });
  const edits = fc.array(fc.tuple(fc.nat(30), fc.nat(2), added), { minLength: 1, maxLength: 4 });
  const base = Array.from({ length: 30 }, (_, n) => (n % 4 === 1 ? "" : n % 7 === 0 ? "- todo" : `line ${n}`));
  const property = fc.property(
    edits,
    edits,
    fc.constantFrom("\n", "\r\n"),
    fc.boolean(),
    (ours, theirs, eol, ended) => {
      const text = (changes) =>
        changes.reduce((all, [at, count, fresh]) => all.toSpliced(at, count, ...fresh), base).join(eol) +
        (ended ? eol : "");
      const texts = { local: text(ours), base: text([]), remote: text(theirs) };
      for (const [name, content] of Object.entries(texts)) writeFileSync(join(folder, name), content);
      const git = spawnSync("git", ["merge-file", "-p", "local", "base", "remote"], {
        cwd: folder,
        env,
        encoding: "utf8",
      });
      expect(withMarkers(mergeLines(texts.base, texts.local, texts.remote))).toBe(git.stdout);
    },
  );
  fc.assert(property, { seed: 5, numRuns: 200 });
});

test("no new line of either side is lost, however repetitive the text", () => {
  const text = (own) => fc.string({ unit: fc.constantFrom("a", "b", "c", own), maxLength: 30, size: "max" });
  const property = fc.property(text("a"), text("L"), text("R"), (base, local, remote) => {
    const parts = merge(base, local, remote);
    expect(side(parts, "local").match(/L/g)).toEqual(local.match(/L/g));
    expect(side(parts, "remote").match(/R/g)).toEqual(remote.match(/R/g));
  });
  fc.assert(property, { seed: 5, numRuns: 1000 });
});

test("a file too tangled to compare ends in a conflict that holds both sides whole", () => {
  const shuffled = (step) => Array.from({ length: 30_011 }, (_, n) => `${(n * step) % 30_011}\n`).join("");
  const parts = mergeLines(shuffled(1), shuffled(7919), shuffled(104_729));
  expect(side(parts, "local") === shuffled(7919) && side(parts, "remote") === shuffled(104_729)).toBe(true);
});
