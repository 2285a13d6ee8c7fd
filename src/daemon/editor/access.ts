/** An access policy, applied to documents. Its paths are the vault's, so only read-only reaches the other kinds. */

import { HiveError } from "../../common/errors.ts";
import type { DocumentInfo } from "../../common/protocol/editor.ts";
import type { Access } from "../vault/access.ts";
import type { Documents } from "./documents/documents.ts";
import type { LiveDocument } from "./documents/live-document.ts";

export type DocumentLocation = Pick<DocumentInfo, "kind" | "path">;

const vaultPath = ({ kind, path }: DocumentLocation) => (kind === "vault" ? path : null);

export function maySee(access: Access, place: DocumentLocation): boolean {
  const path = vaultPath(place);
  return path === null || access.canSee(path);
}

export function mayChange(access: Access, place: DocumentLocation): boolean {
  const path = vaultPath(place);
  return path === null ? !access.readOnly : access.canWrite(path);
}

export function requireMayChange(access: Access, info: DocumentInfo): void {
  const path = vaultPath(info);
  if (path !== null) access.requireWritable(path);
  if (access.readOnly) {
    throw new HiveError("FORBIDDEN", `Cannot change ${info.title}: Hive is read-only (HIVE_READ_ONLY).`);
  }
}

export async function visibleDocument(documents: Documents, id: string, access: Access): Promise<LiveDocument> {
  const document = await documents.get(id);
  if (document && maySee(access, document.info())) return document;
  throw new HiveError("NOT_FOUND", "That document no longer exists. Open another.");
}

export async function changeableDocument(documents: Documents, id: string, access: Access): Promise<LiveDocument> {
  const document = await visibleDocument(documents, id, access);
  requireMayChange(access, document.info());
  return document;
}

export function infoFor(access: Access, info: DocumentInfo): DocumentInfo {
  return { ...info, readOnly: info.readOnly || !mayChange(access, info) };
}
