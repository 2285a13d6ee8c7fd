import { ChangeSet, Text } from "@codemirror/state";
import fc from "fast-check";
import { expect, test } from "vitest";
import { applyToFile, fileText } from "../../../../src/daemon/editor/documents/document-state.ts";
import { merge } from "../../../../src/daemon/editor/documents/merge.ts";

const textOf = (text) => Text.of(text.split("\n"));
const strings = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 14 });
const edits = fc.array(fc.tuple(fc.nat(), fc.nat(3), strings("x", " ", "\n")), { maxLength: 4 });
function changesOn({ length }, list) {
  const spec = ([at, span, insert]) => ({
    from: at % (length + 1),
    to: Math.min(length, (at % (length + 1)) + span),
    insert,
  });
  return ChangeSet.of(list.map(spec), length);
}

test("a merge reaches one text from the document and from the disk, and its overlaps say where both versions are", () => {
  const words = strings("a", "bb", "é", " ", " ", "\n").map(textOf);
  const property = fc.property(words, edits, edits, (saved, mine, theirs) => {
    const [unsaved, disk] = [changesOn(saved, mine), changesOn(saved, theirs).apply(saved)];
    const result = merge(saved, unsaved, disk);
    const merged = result.changes.apply(unsaved.apply(saved)).toString();
    expect(result.unsaved.apply(disk).toString()).toBe(merged);
    if (unsaved.empty) expect(merged).toBe(disk.toString());
    for (const overlap of result.overlaps) {
      expect(merged.slice(overlap.from, overlap.mineTo)).toBe(overlap.mine);
      expect(merged.slice(overlap.theirsFrom, overlap.to)).toBe(overlap.theirs);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test("a file with any mix of line endings reads back as the text that was saved", () => {
  const property = fc.property(strings("a", "\n", "\r", "\r\n").map(fileText), edits, (before, list) => {
    const after = applyToFile(before, changesOn(before.text, list));
    expect(fileText(after.raw).text.toString()).toBe(after.text.toString());
    if (list.length === 0) expect(after.raw).toBe(before.raw);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
