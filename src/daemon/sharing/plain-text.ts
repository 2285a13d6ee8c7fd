/** Sharing compares and sends text with LF and without a BOM, so that how a file is stored is never a change. */
import { damaged, makeObject, type ObjectId } from "../notebook/git/objects.ts";
import type { Remote } from "../notebook/remote/remote.ts";
import { decodeNote } from "../text/encoding.ts";
import { withLineEnding } from "../text/lines.ts";

export function plainText(bytes: Uint8Array, path: string): string {
  return withLineEnding(decodeNote(bytes, path).text, "\n").replace(/^\uFEFF+/, "");
}

export function idOf(text: string): ObjectId {
  return makeObject("blob", Buffer.from(text)).id;
}

export const EMPTY = idOf("");

export function hasText(id: ObjectId | null | undefined): boolean {
  return Boolean(id) && id !== EMPTY;
}

export function remoteText(remote: Remote, id: ObjectId, path: string): string {
  const bytes = remote.objects.blob(id);
  if (!bytes) throw damaged(`the text of ${JSON.stringify(path)} is missing`);
  return plainText(bytes, path);
}
