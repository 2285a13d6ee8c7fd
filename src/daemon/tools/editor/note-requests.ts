/** Renaming and deleting a note from the page. The vault's tools do it, so links are rewritten and the change can be undone. */
import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import { changeableDocument, infoFor } from "../../editor/access.ts";
import { documentId, type Handlers, handler, typedPath } from "../../editor/tabs/handler.ts";
import { linksFrom, locateNote, requireCreatable } from "../../editor/tabs/vault-places.ts";
import type { Access } from "../../vault/access.ts";
import type { Services } from "../parts.ts";
import type { Tool } from "../tool.ts";
import { deleteTool } from "../vault/delete.ts";
import { moveTool } from "../vault/move.ts";

export function noteRequests(parts: Services): Handlers {
  const { settings, vault, documents } = parts;

  async function runOn(id: string, tool: Tool, args: object, access: Access) {
    const document = await changeableDocument(documents, id, access);
    const path = linksFrom(document);
    // Another note may stand at the path of one that was deleted.
    if (path === "" || document.info().save === "deleted") {
      throw new HiveError("INVALID_REQUEST", "This document is no note of the vault. Save it first.");
    }
    await tool.run(z.object(tool.input).parse({ path: `./${path}`, ...args }), {
      caller: { name: "editor", isCommand: true },
      access,
      signal: AbortSignal.timeout(settings.toolTimeoutS * 1000),
      receipt: undefined,
      budget: settings.maxReplyBytes,
      progress() {},
    });
    return document;
  }

  return {
    renameNote: handler({ document: documentId, path: typedPath }, async ({ document, path }, access) => {
      requireCreatable(locateNote(vault, path, access), access);
      return infoFor(access, (await runOn(document, moveTool(parts), { to: `./${path}` }, access)).info());
    }),
    deleteNote: handler({ document: documentId }, async ({ document }, access) => {
      await runOn(document, deleteTool(parts), {}, access);
      return null;
    }),
  };
}
