/** The page's requests about files that are no notes: it shows pictures and canvases, and adds pictures. */

import { readFile, stat } from "node:fs/promises";
import { extname, join, posix } from "node:path";
import * as z from "zod";
import { markdownLink, UNFIT_FOR_WIKILINK } from "../../../common/editing/link-text.ts";
import { HiveError, isAbsent } from "../../../common/errors.ts";
import { parseJson } from "../../../common/json.ts";
import { asNote } from "../../vault/note.ts";
import { readObsidianSettings } from "../../vault/obsidian-settings.ts";
import { parentOf } from "../../vault/paths.ts";
import { changeableDocument } from "../access.ts";
import { pageOrigin } from "../documents/files.ts";
import { documentId, type Handlers, handler, typedPath } from "./handler.ts";
import type { RequestParts } from "./requests.ts";
import { linkParameters, linksFrom, locateTyped, requestDeadline, resolveLink } from "./vault-places.ts";

const MAX_IMAGE_BYTES = 10 * 1024 * 1024;
const IMAGE_TYPES: ReadonlyMap<string, string> = new Map([
  [".avif", "image/avif"],
  [".bmp", "image/bmp"],
  [".gif", "image/gif"],
  [".jpeg", "image/jpeg"],
  [".jpg", "image/jpeg"],
  [".png", "image/png"],
  [".svg", "image/svg+xml"],
  [".webp", "image/webp"],
]);
/** What a wikilink or some file system cannot have in a name. */
const UNFIT_FOR_NAME = /[\p{Cc}#^[\]|\\/:*?"<>]+/gu;

const words = z.string().optional();
const canvasFile = z.object({
  nodes: z
    .array(z.object({ x: z.number(), y: z.number(), text: words, label: words, file: words, url: words }))
    .default([]),
});

/** `file` is a real path, so that a symlink with an image's name cannot pass another file off as one. */
async function readImage(file: string): Promise<{ type: string; base64: string } | null> {
  const type = IMAGE_TYPES.get(extname(file).toLowerCase());
  if (!type) return null;
  try {
    const stats = await stat(file);
    if (!stats.isFile()) return null;
    if (stats.size > MAX_IMAGE_BYTES) {
      throw new HiveError("TOO_LARGE", "The preview shows images of up to 10 MB. Embed a smaller copy.");
    }
    return { type, base64: await readFile(file, "base64") };
  } catch (error) {
    if (isAbsent(error)) return null;
    throw error;
  }
}

/** Obsidian's setting names a folder of the vault, or with a leading dot one beside the note. */
function attachmentFolder(setting: unknown, note: string): string {
  const folder = typeof setting === "string" ? setting : "";
  return /^\.(?:\/|$)/.test(folder) ? posix.join(parentOf(note), folder) : folder;
}

export function attachmentRequests(parts: RequestParts): Handlers {
  const { vault, writer, index, documents } = parts;
  return {
    image: handler(linkParameters, async (link, access) => {
      const found = await resolveLink(parts, link, access);
      const location = found === undefined ? undefined : locateTyped(vault, found, access);
      return location?.kind === "file" ? readImage(join(vault.require(), location.path)) : null;
    }),

    canvas: handler({ path: typedPath }, async ({ path }, access) => {
      const file = await vault.peek(locateTyped(vault, path, access).path);
      const { data } = canvasFile.safeParse(file && parseJson(asNote(file).text.trim() || "{}"));
      if (!data) throw new HiveError("INVALID_REQUEST", `${path} cannot be read as a canvas. Open it in Obsidian.`);
      return data.nodes
        .sort((a, b) => a.y - b.y || a.x - b.x)
        .map(({ text, label, file, url }) => ({ text: text ?? label, file, url }));
    }),

    attach: handler({ document: documentId, name: z.string().max(200), base64: z.base64() }, async (params, access) => {
      const note = linksFrom(await changeableDocument(documents, params.document, access));
      const { name, ext } = posix.parse(params.name.replace(UNFIT_FOR_NAME, " "));
      if (!IMAGE_TYPES.has(ext.toLowerCase())) {
        const kinds = [...IMAGE_TYPES.keys()].join(" ");
        throw new HiveError(
          "INVALID_REQUEST",
          `${params.name} is no picture that a note can show. Use one of ${kinds}.`,
        );
      }
      const obsidian = readObsidianSettings(vault.require(), "app.json");
      const stem = posix.join(
        attachmentFolder(obsidian.attachmentFolderPath, note),
        name.replace(/^[\s.]+|\s+$/g, "") || "Picture",
      );
      const after = Buffer.from(params.base64, "base64");
      for (let copy = 0; ; copy++) {
        const { path } = locateTyped(vault, `${stem}${copy > 0 ? ` ${copy}` : ""}${ext}`, access);
        const { taken } = await writer.change([path], pageOrigin(access), ([before]) => ({
          files: before ? [] : [{ path, before, after }],
          subject: `attach ${path}`,
          reply: "",
          taken: before !== undefined && !before.bytes.equals(after),
        }));
        if (taken) continue;
        const target = (await index.resolver(access, requestDeadline())).shortestTarget(note, path);
        const asMarkdown = obsidian.useMarkdownLinks === true || UNFIT_FOR_WIKILINK.test(target);
        return { path, embed: asMarkdown ? `!${markdownLink("", target)}` : `![[${target}]]` };
      }
    }),
  };
}
