/** Names the second text of a conflict by its content, so that every machine gives it the same name. */
import { createHash } from "node:crypto";
import { posix } from "node:path";
import { isTooLongToMark, originalOf } from "../vault/conflict-copy.ts";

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
