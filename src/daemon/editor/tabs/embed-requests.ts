/** The preview's requests for what a note embeds: other notes, and bases. */
import * as z from "zod";
import { isNote } from "../../vault/walk.ts";
import { documentId, type Handlers, handler, typedPath } from "./handler.ts";
import type { RequestParts } from "./requests.ts";
import { linkParameters, linkSource, locateTyped, requestDeadline, resolveLink } from "./vault-places.ts";

const baseParameters = {
  document: documentId,
  from: linkParameters.from,
  base: typedPath.optional(),
  baseText: z.string().optional(),
  view: z.string().max(1000),
  limit: z.int().min(1),
};

export function embedRequests(parts: RequestParts): Handlers {
  const { vault, documents, selects } = parts;
  // It starts from the clock, so that a restarted daemon repeats no number.
  let version = Date.now();
  vault.changes.listen(() => version++);
  return {
    vaultVersion: handler({}, async () => version),

    base: handler(baseParameters, async ({ document, from, base, ...view }, access) => {
      const self = await linkSource(documents, { document, from }, access);
      // A leading slash makes a path of what would be read as a name.
      return selects.select({ ...view, base: base && `/${base}`, self: self && `/${self}` }, access, requestDeadline());
    }),

    embed: handler(linkParameters, async (link, access) => {
      const found = await resolveLink(parts, link, access);
      const location = found === undefined ? undefined : locateTyped(vault, found, access);
      if (location?.kind !== "file" || !location.visible) return null;
      const { path } = location;
      if (!isNote(path)) return { path };
      const note = await vault.read(path);
      return note ? { path, text: note.text } : null;
    }),
  };
}
