/** The name of the file that keeps the second text of a conflict. */
import { createHash } from "node:crypto";
import { posix } from "node:path";

const MARK = /\.conflict-[0-9a-f]{8}(?=(?:\.[^./]*)?$)/;
const FOLDER_MARK = /(?<=^|\/)conflict-[0-9a-f]{8}\/([^/]+)$/;
/** A file's name has at most 255 bytes. */
const LONGEST_MARKABLE_BYTES = 255 - ".conflict-00000000".length;

/** The copy of such a note keeps the whole name, by which a policy knows it, and its folder carries the mark. */
function isTooLongToMark(name: string): boolean {
  return Buffer.byteLength(name) > LONGEST_MARKABLE_BYTES;
}

/** The note that a conflict copy stands beside. Any other path comes back as it is. */
export function originalOf(path: string): string {
  return path.replace(FOLDER_MARK, (marked, name: string) => (isTooLongToMark(name) ? name : marked)).replace(MARK, "");
}

const EXTENSION = /(?<=.)\.[^.]{1,16}$/u;

/** `plan.md` becomes `plan.conflict-1a2b3c4d.md`, beside it. A copy of a copy gets one mark, not two. */
export function conflictCopyPath(path: string, text: string): string {
  const { dir, base: name } = posix.parse(originalOf(path));
  const mark = `conflict-${createHash("sha256").update(text).digest("hex").slice(0, 8)}`;
  if (isTooLongToMark(name)) return posix.join(dir, mark, name);
  const extension = EXTENSION.exec(name)?.[0] ?? "";
  return posix.join(dir, `${name.slice(0, name.length - extension.length)}.${mark}${extension}`);
}

export function isConflictCopy(path: string): boolean {
  return originalOf(path) !== path;
}
