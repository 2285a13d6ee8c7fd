/** Turns the paths and links that a page names into places in the vault. */
import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import type { PageLink } from "../../../common/protocol/editor.ts";
import type { Access } from "../../vault/access.ts";
import { type Location, requireNotFolder, type Vault } from "../../vault/vault.ts";
import { isNote } from "../../vault/walk.ts";
import { requirePlainName } from "../../vault/write/frontmatter-rules.ts";
import { visibleDocument } from "../access.ts";
import type { Documents } from "../documents/documents.ts";
import type { LiveDocument } from "../documents/live-document.ts";
import { documentId } from "./handler.ts";
import type { RequestParts } from "./requests.ts";

const DEADLINE_MS = 15_000;

export const linkParameters = {
  document: documentId,
  target: z.string().max(4096),
  style: z.enum(["wiki", "markdown"]),
  from: z.string().max(4096).optional(),
};

export const requestDeadline = () => AbortSignal.timeout(DEADLINE_MS);

/** The leading dot keeps a first folder from being read as a project's name. */
export function locateTyped(vault: Vault, typed: string, access: Access): Location {
  return vault.locate({ project: "", path: `./${typed}` }, access);
}

export function locateNote(vault: Vault, typed: string, access: Access): Location {
  if (/(?:^|[\\/])\s*(?:\.md)?$/i.test(typed)) {
    throw new HiveError("INVALID_REQUEST", "The note needs a name. Write it after the folder, as in trips/Oslo.");
  }
  const location = locateTyped(vault, typed, access);
  return location.kind === "folder" ? locateTyped(vault, `${typed}.md`, access) : location;
}

export function requireCreatable(location: Location, access: Access): void {
  requireNotFolder(location);
  access.requireWritable(location.spelt, location.label);
  access.requireWritable(location.path, location.label);
  requirePlainName(location.path);
  if (!isNote(location.path)) throw new HiveError("INVALID_REQUEST", "A new note's name must end in .md.");
}

/** A document outside the vault links as if it lay at the vault's top. */
export function linksFrom(document: LiveDocument): string {
  const { kind, path } = document.info();
  return kind === "vault" ? (path ?? "") : "";
}

/** The path of the note that holds a link: the document's, or that of a note which it embeds. */
export async function linkSource(
  documents: Documents,
  { document, from }: Pick<PageLink, "document" | "from">,
  access: Access,
): Promise<string> {
  const own = linksFrom(await visibleDocument(documents, document, access));
  return from !== undefined && access.canSee(from) ? from : own;
}

export async function resolveLink(
  { documents, index }: Pick<RequestParts, "documents" | "index">,
  link: PageLink,
  access: Access,
): Promise<string | undefined> {
  const from = await linkSource(documents, link, access);
  return (await index.resolver(access, requestDeadline())).resolve(from, link) || undefined;
}
