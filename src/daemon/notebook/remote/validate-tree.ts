/** Holds a tree's contents to the rules and limits, looking only at what changed. */
import type { Settings } from "../../../common/settings/load.ts";
import { inSlices } from "../../async/slices.ts";
import { NotebookError } from "../failure.ts";
import type { Tree } from "../git/tree.ts";
import type { ObjectDatabase } from "./objects.ts";
import { ObjectMissing } from "./walk-commits.ts";

/** A tree that has passed, with the size of all its files. */
export interface ValidTree {
  tree: Tree;
  bytes: number;
}

/** `code` says who is at fault: the store for a tree that was read, the caller for one that is proposed. */
export async function validate(
  { settings, objects }: { settings: Settings; objects: ObjectDatabase },
  base: ValidTree,
  tree: Tree,
  code: "STORAGE_INTEGRITY" | "INVALID_REQUEST",
): Promise<ValidTree> {
  const refuse = (message: string, path?: string) =>
    new NotebookError(code, message, { files: path === undefined ? [] : [{ path, ranges: [] }] });
  const tooLarge = (what: string, setting: string) => `${what}. Make it smaller, or raise ${setting} on every machine.`;
  if (tree.count > settings.maxNotebookFiles) {
    throw refuse(tooLarge(`The notebook has more than ${settings.maxNotebookFiles} files`, "HIVE_MAX_NOTEBOOK_FILES"));
  }
  let { bytes } = base;
  await inSlices(base.tree.diff(tree), ({ path, before, after }) => {
    if (before) bytes -= objects.facts(before)?.size ?? 0;
    if (!after) return;
    const facts = objects.facts(after);
    if (facts?.type !== "blob") throw new ObjectMissing();
    if (facts.problem)
      throw refuse(`${JSON.stringify(path)} ${facts.problem}. A notebook holds UTF-8 text only.`, path);
    if (facts.size > settings.maxNotebookFileBytes) {
      const what = `${JSON.stringify(path)} is larger than ${settings.maxNotebookFileBytes} bytes`;
      throw refuse(tooLarge(what, "HIVE_MAX_NOTEBOOK_FILE_BYTES"), path);
    }
    bytes += facts.size;
  });
  if (bytes > settings.maxNotebookBytes) {
    throw refuse(tooLarge(`The notebook is larger than ${settings.maxNotebookBytes} bytes`, "HIVE_MAX_NOTEBOOK_BYTES"));
  }
  return { tree, bytes };
}
