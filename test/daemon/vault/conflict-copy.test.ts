import { expect, it } from "vitest";
import { pathProblem } from "../../../src/daemon/notebook/names.ts";
import { Access } from "../../../src/daemon/vault/access.ts";
import { conflictCopyPath, isConflictCopy } from "../../../src/daemon/vault/conflict-copy.ts";
import { isLessonsFile } from "../../../src/daemon/vault/paths.ts";

it("names a copy by its content, beside the note, with one mark", () => {
  expect(conflictCopyPath("api/plan.md", "abc")).toBe("api/plan.conflict-ba7816bf.md");
  expect(conflictCopyPath(conflictCopyPath("api/plan.md", "x"), "abc")).toBe("api/plan.conflict-ba7816bf.md");
});

it.each(["a/90-lessons.md", "a/README", "a.b/c.d.txt", `a/${"語".repeat(84)}.md`, `a/${"😀".repeat(63)}.md`])(
  "gives %s a copy that the notebook holds and that is no lessons file",
  (path) => {
    const copy = conflictCopyPath(path, "text");
    expect(pathProblem(copy)).toBeUndefined();
    expect([isConflictCopy(path), isConflictCopy(copy), isLessonsFile(copy)]).toEqual([false, true, false]);
  },
);

it.each([227, 228, 245])(
  "hides the copy of a note whose name has %i letters and an ending with that note",
  (length) => {
    const path = `a/${"n".repeat(length)}.secret.md`;
    const copy = conflictCopyPath(path, "text");
    expect([pathProblem(copy), conflictCopyPath(copy, "text")]).toEqual([undefined, copy]);
    for (const hidden of [path, "a/*.secret.md"]) {
      expect(new Access([{ readOnly: false, hiddenPaths: [hidden], writablePaths: [] }]).canSee(copy)).toBe(false);
    }
  },
);

it("takes no ordinary note for a copy because of its folder's name", () => {
  expect(isConflictCopy("a/conflict-20240101/plan.md")).toBe(false);
});
