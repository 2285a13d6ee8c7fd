/** The page's requests that open, save and snapshot documents. */

import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import { requireNotFolder } from "../../vault/vault.ts";
import { changeableDocument, infoFor, maySee, visibleDocument } from "../access.ts";
import { pageOrigin } from "../documents/files.ts";
import { documentId, type Handlers, handler, typedPath } from "./handler.ts";
import type { RequestParts } from "./requests.ts";
import { locateNote, requireCreatable } from "./vault-places.ts";

const label = z.string().max(500);
const snapshot = { document: documentId, id: z.string().max(200) };

export function documentRequests({ vault, writer, documents }: RequestParts): Handlers {
  return {
    openNote: handler({ path: typedPath, create: z.boolean().default(false) }, async (params, access) => {
      const location = locateNote(vault, params.path, access);
      const { path } = location;
      requireNotFolder(location);
      if (location.kind === "absent") {
        if (!params.create) throw new HiveError("NOT_FOUND", `${params.path} not found. Look for it with quick open.`);
        requireCreatable(location, access);
        await writer.change([path], pageOrigin(access), ([before]) => ({
          files: before ? [] : [{ path, before, after: new Uint8Array() }],
          subject: `create ${path}`,
          reply: "",
        }));
      }
      return infoFor(access, (await documents.openNote(path)).info());
    }),

    newScratch: handler({ title: label.optional(), text: z.string().optional() }, async (params, access) => {
      if (access.readOnly) {
        throw new HiveError(
          "FORBIDDEN",
          "This tab is read-only, so it cannot start a document. Run `hive edit` for one that can.",
        );
      }
      return (await documents.newScratch(params)).info();
    }),

    listScratch: handler({}, async (_params, access) => [
      ...documents.stranded().filter((info) => maySee(access, info)),
      ...documents.scratches(),
    ]),

    deleteScratch: handler({ document: documentId }, async (params, access) => {
      const document = await changeableDocument(documents, params.document, access);
      const { kind, save } = document.info();
      if (kind !== "scratch" && save !== "deleted") {
        throw new HiveError("INVALID_REQUEST", "Only a scratch document can be deleted here.");
      }
      await documents.deleteScratch(document.id);
      return null;
    }),

    save: handler({ document: documentId, path: typedPath.optional() }, async ({ document: id, path }, access) => {
      const document = await (path === undefined ? changeableDocument : visibleDocument)(documents, id, access);
      if (path === undefined) await document.save();
      else {
        const location = locateNote(vault, path, access);
        requireCreatable(location, access);
        await document.saveAs(location.path, pageOrigin(access));
      }
      return infoFor(access, document.info());
    }),

    download: handler({ document: documentId }, async ({ document }, access) => ({
      base64: (await visibleDocument(documents, document, access)).fileSync.bytes().toString("base64"),
    })),

    setSuggestionsOnly: handler({ document: documentId, on: z.boolean() }, async ({ document, on }, access) => {
      (await changeableDocument(documents, document, access)).setSuggestionsOnly(on);
      return null;
    }),

    listSnapshots: handler({ document: documentId }, async ({ document }, access) =>
      (await visibleDocument(documents, document, access)).snapshots.list(),
    ),

    readSnapshot: handler(snapshot, async ({ document, id }, access) => {
      const text = (await visibleDocument(documents, document, access)).snapshots.text(id);
      if (text === undefined) throw new HiveError("NOT_FOUND", "That snapshot is gone. Pick another.");
      return { text };
    }),

    takeSnapshot: handler({ document: documentId, label }, async (params, access) =>
      (await changeableDocument(documents, params.document, access)).snapshots.take(params.label),
    ),

    deleteSnapshot: handler(snapshot, async ({ document, id }, access) => {
      (await changeableDocument(documents, document, access)).snapshots.delete(id);
      return null;
    }),
  };
}
