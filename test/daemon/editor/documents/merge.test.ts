import { ChangeSet, Text } from "@codemirror/state";
import fc from "fast-check";
import { expect, test } from "vitest";
import { merge } from "../../../../src/common/editing/merge.ts";
import { wordsOf } from "../../../../src/common/editing/overlap.ts";
import { applyToFile, fileText } from "../../../../src/daemon/editor/documents/document-state.ts";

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
    const [unsaved, other] = [changesOn(saved, mine), changesOn(saved, theirs)];
    const [current, disk] = [unsaved.apply(saved), other.apply(saved)];
    const result = merge(saved, unsaved, other);
    const merged = result.changes.apply(current);
    expect(result.unsaved.apply(disk).toString()).toBe(merged.toString());
    if (unsaved.empty) expect(merged.toString()).toBe(disk.toString());
    for (const overlap of result.overlaps) {
      expect(current.toString()).toContain(wordsOf(overlap.mine, merged));
      expect(disk.toString()).toContain(wordsOf(overlap.theirs, merged));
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
