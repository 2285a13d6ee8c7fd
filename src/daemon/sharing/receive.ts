/** Brings the notebook's changes into the vault, through the writer. */

import { rmdirSync } from "node:fs";
import { join } from "node:path";
import { errorMessage, HiveError } from "../../common/errors.ts";
import type { Tree, TreeChange } from "../notebook/git/tree.ts";
import { foldPath } from "../notebook/names.ts";
import { encodeNote, PLAIN_FORM } from "../text/encoding.ts";
import { lineEnding, withLineEnding } from "../text/lines.ts";
import { foldersAbove } from "../text/paths.ts";
import { asNote, type VaultFile } from "../vault/note.ts";
import { findOnDisk, parentOf } from "../vault/paths.ts";
import { type FolderScan, nameProblem } from "./local-folder.ts";
import type { FolderParts } from "./parts.ts";
import { idOf, plainText } from "./plain-text.ts";

/** Where the notebook differs from the baseline. Deletions come first, as they may free a name. */
export function arrivals({ database, folder }: FolderParts, tree: Tree, scan: FolderScan): TreeChange[] {
  const theirs = new Map(tree.files(folder));
  const gone = [...database.bases.keys()].filter((path) => !theirs.has(path));
  return [...gone, ...theirs.keys()]
    .map((path) => ({ path, before: database.bases.get(path)?.remote, after: theirs.get(path) }))
    .filter(({ path, before, after }) => before !== after && !scan.isHeld(path));
}

/** In the encoding and line endings of the file that it replaces. */
function bytesFor(text: string, replaced: VaultFile | undefined): Buffer {
  if (!replaced) return encodeNote(text, PLAIN_FORM);
  const note = asNote(replaced);
  return encodeNote(withLineEnding(text, lineEnding(note.text)), note.form);
}

export class Receiver {
  /** The vault's files and links, by folded path. */
  private readonly taken = new Map<string, string>();

  constructor(
    private readonly parts: FolderParts,
    private readonly scan: FolderScan,
    private readonly signal: AbortSignal,
  ) {
    for (const [path, { kind }] of scan.found) if (kind !== "folder") this.taken.set(foldPath(path), path);
  }

  /** Writes only over the baseline's text. A file that has changed since is `busy`, and is merged by the next pass. */
  async take(
    path: string,
    text: string | null,
    author: string,
  ): Promise<"written" | "same" | "busy" | { reason: string }> {
    const { writer, access, database, vault } = this.parts;
    const expected = database.bases.get(path)?.local;
    const wanted = text === null ? undefined : idOf(text);
    if (wanted === expected) return "same";
    const reason = nameProblem(path) ?? (text === null ? undefined : this.clash(path));
    if (reason) return { reason };
    const onDisk = this.spelling(path);
    try {
      const parent = findOnDisk(vault.require(), parentOf(onDisk));
      if (foldPath(parent.path) !== foldPath(parent.spelt)) return { reason: "lies behind a symlink" };
      const { outcome } = await writer.change(
        [onDisk],
        { author, via: "teammate", access, signal: this.signal },
        ([before]) => {
          const found = before && idOf(plainText(before.bytes, path));
          const plan = {
            subject: `${text === null ? "delete" : "update"} ${path} (shared)`,
            reply: "",
            files: [],
          };
          if (found === wanted) return { ...plan, outcome: "same" as const };
          if (found !== expected) return { ...plan, outcome: "busy" as const };
          const after = text === null ? undefined : bytesFor(text, before);
          return { ...plan, files: [{ path: onDisk, before, after }], outcome: "written" as const };
        },
      );
      if (text === null && outcome !== "busy") this.vacate(path, onDisk);
      return outcome;
    } catch (error) {
      this.signal.throwIfAborted();
      if (!(error instanceof HiveError)) throw error;
      return { reason: `cannot be brought in. ${errorMessage(error)}` };
    }
  }

  private clash(path: string): string | undefined {
    if (this.scan.files.has(path)) return undefined;
    const rivals = [...foldersAbove(path), path].map((name) => this.taken.get(foldPath(name)));
    const rival = rivals.find((name) => name !== undefined && name !== path);
    return rival && `cannot be brought in, as its name clashes with ${rival}`;
  }

  /** The disk may spell a name in another Unicode form. */
  private spelling(path: string): string {
    for (const known of [path, ...foldersAbove(path).reverse()]) {
      const found = this.scan.found.get(known);
      if (found) return found.path + path.slice(known.length);
    }
    return path;
  }

  /** The notebook has no empty folders, so those that a deletion empties go with it. */
  private vacate(path: string, onDisk: string): void {
    const { vault, folder } = this.parts;
    this.taken.delete(foldPath(path));
    for (const above of foldersAbove(onDisk).slice(folder.split("/").length).reverse()) {
      try {
        rmdirSync(join(vault.root, above));
      } catch {
        return;
      }
    }
  }
}
