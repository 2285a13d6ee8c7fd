/** The preview's requests for what a note embeds: other notes, and bases. */
import { isNote } from "../../vault/walk.ts";
import { type Handlers, handler } from "./handler.ts";
import type { RequestParts } from "./requests.ts";
import { linkParameters, locateTyped, resolveLink } from "./vault-places.ts";

export function embedRequests(parts: RequestParts): Handlers {
  const { vault } = parts;
  // It starts from the clock, so that a restarted daemon repeats no number.
  let version = Date.now();
  vault.changes.listen(() => version++);
  return {
    vaultVersion: handler({}, async () => version),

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
