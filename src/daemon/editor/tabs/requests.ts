/** Answers what a tab asks about the vault and its documents, under the policy of whoever opened the tab. */

import { readFile, stat } from "node:fs/promises";
import { extname, join } from "node:path";
import * as z from "zod";
import { HiveError, isAbsent } from "../../../common/errors.ts";
import type { DocumentInfo, Requests } from "../../../common/protocol/editor.ts";
import type { SearchIndex } from "../../search/search-index.ts";
import type { Access } from "../../vault/access.ts";
import { type Location, requireNotFolder, type Vault } from "../../vault/vault.ts";
import { isNote } from "../../vault/walk.ts";
import { requirePlainName } from "../../vault/write/frontmatter-rules.ts";
import type { Writer } from "../../vault/write/writer.ts";
import { infoFor, maySee } from "../access.ts";
import type { Documents } from "../documents/documents.ts";
import { type Handler, type Handlers, handler } from "./handler.ts";
import { NoteNames } from "./quick-open.ts";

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

interface Parts {
  settings: { maxNoteBytes: number };
  vault: Vault;
  writer: Writer;
  index: SearchIndex;
  documents: Documents;
}

const AUTHOR = "editor";
const RESULTS = 30;
const EXCERPT_LENGTH = 240;
const DEADLINE_MS = 15_000;

const id = z.string().max(200);
const label = z.string().max(500);
const path = z.string().trim().min(1).max(4096);
const query = z.string().max(1000);
const link = { document: id, target: z.string().max(4096), style: z.enum(["wiki", "markdown"]) };

export class TabRequests {
  private readonly parts: Parts;
  private names: NoteNames | undefined;
  private readonly handlers = new Map<string, Handler<unknown>>();

  constructor(parts: Parts) {
    this.parts = parts;
    this.add(this.listHandlers());
  }

  /** Lets another part answer requests of its own. */
  add(handlers: Handlers): void {
    for (const [method, run] of Object.entries(handlers)) this.handlers.set(method, run);
  }

  async answer(method: string, params: unknown, access: Access): Promise<unknown> {
    const run = this.handlers.get(method);
    if (!run) throw new HiveError("INVALID_REQUEST", "The daemon does not know that request. Reload the page.");
    return run(params, access);
  }

  private listHandlers(): Handlers {
    const { documents, settings, vault } = this.parts;
    return {
      findNotes: handler({ query }, (params, access) => this.findNotes(params.query, access)),
      search: handler({ query }, (params, access) => this.search(params.query, access)),
      resolveLink: handler(link, async (params, access) => ({ path: (await this.resolve(params, access)) ?? null })),
      image: handler(link, async (params, access) => {
        const found = await this.resolve(params, access);
        const location = found === undefined ? undefined : this.locate(found, access);
        return location?.kind === "file" ? readImage(join(vault.require(), location.path)) : null;
      }),
      openNote: handler({ path, create: z.boolean().default(false) }, (params, access) =>
        this.openNote(params.path, params.create, access),
      ),
      newScratch: handler({ title: label.optional(), text: z.string().optional() }, async (params) => {
        if (Buffer.byteLength(params.text ?? "") > settings.maxNoteBytes) {
          throw new HiveError("TOO_LARGE", `A document can take ${settings.maxNoteBytes} bytes (HIVE_MAX_NOTE_BYTES).`);
        }
        return (await documents.newScratch(params)).info();
      }),
      listScratch: handler({}, async (_params, access) => [
        ...documents.stranded().filter((info) => maySee(access, info)),
        ...documents.scratches(),
      ]),
      deleteScratch: handler({ document: id }, async (params, access) => {
        const document = await this.changeable(params.document, access);
        const { kind, save } = document.info();
        if (kind !== "scratch" && save !== "deleted") {
          throw new HiveError("INVALID_REQUEST", "Only a scratch document can be deleted here.");
        }
        await documents.deleteScratch(document.id);
        return null;
      }),
      save: handler({ document: id, path: path.optional() }, (params, access) =>
        this.save(params.document, params.path, access),
      ),
      listSnapshots: handler({ document: id }, async (params, access) =>
        (await this.visible(params.document, access)).snapshots.list(),
      ),
      readSnapshot: handler({ document: id, id }, async (params, access) => {
        const text = (await this.visible(params.document, access)).snapshots.text(params.id);
        if (text === undefined) throw new HiveError("NOT_FOUND", "That snapshot is gone. Pick another.");
        return { text };
      }),
      takeSnapshot: handler({ document: id, label }, async (params, access) =>
        (await this.visible(params.document, access)).snapshots.take(params.label),
      ),
      deleteSnapshot: handler({ document: id, id }, async (params, access) => {
        (await this.changeable(params.document, access)).snapshots.delete(params.id);
        return null;
      }),
    };
  }

  private async findNotes(typed: string, access: Access): Promise<Requests["findNotes"][1]> {
    this.names ??= new NoteNames(this.parts.vault);
    const paths = await this.names.find(typed, access, RESULTS);
    const resolver = await this.parts.index.resolver(access, AbortSignal.timeout(DEADLINE_MS));
    return paths.map((path) => ({ path, link: resolver.shortestTarget("", path) }));
  }

  private async search(text: string, access: Access): Promise<Requests["search"][1]> {
    if (text.trim() === "") return [];
    const signal = AbortSignal.timeout(DEADLINE_MS);
    const { hits } = await this.parts.index.search({
      text,
      mode: "ranked",
      limit: RESULTS,
      filter: {},
      access,
      signal,
    });
    return hits.map(({ path, lines: [first] }) => ({
      path,
      line: first?.line ?? 1,
      excerpt: [...(first?.text ?? "")].slice(0, EXCERPT_LENGTH).join(""),
    }));
  }

  /** A document outside the vault links as if it lay at the vault's top. */
  private async resolve(link: Requests["resolveLink"][0], access: Access): Promise<string | undefined> {
    const { kind, path } = (await this.visible(link.document, access)).info();
    const resolver = await this.parts.index.resolver(access, AbortSignal.timeout(DEADLINE_MS));
    return resolver.resolve(kind === "vault" ? (path ?? "") : "", link) || undefined;
  }

  /** The leading dot keeps a first folder from being read as a project's name. */
  private locate(typed: string, access: Access): Location {
    return this.parts.vault.locate({ project: "", path: `./${typed}` }, access);
  }

  private locateNote(typed: string, access: Access): Location {
    const location = this.locate(typed, access);
    return location.kind === "folder" ? this.locate(`${typed}.md`, access) : location;
  }

  private requireCreatable(location: Location, access: Access): void {
    requireNotFolder(location);
    access.requireWritable(location.spelt, location.label);
    access.requireWritable(location.path, location.label);
    requirePlainName(location.path);
    if (!isNote(location.path)) throw new HiveError("INVALID_REQUEST", "A new note's name must end in .md.");
  }

  private async openNote(typed: string, create: boolean, access: Access): Promise<DocumentInfo> {
    const { writer, documents } = this.parts;
    const location = this.locateNote(typed, access);
    const { path } = location;
    requireNotFolder(location);
    if (location.kind === "absent") {
      if (!create) throw new HiveError("NOT_FOUND", `${typed} not found. Look for it with quick open.`);
      this.requireCreatable(location, access);
      await writer.change([path], { author: AUTHOR, via: "editor", access }, ([before]) => ({
        files: before ? [] : [{ path, before, after: new Uint8Array() }],
        subject: `create ${path}`,
        reply: "",
      }));
    }
    return infoFor(access, (await documents.openNote(path)).info());
  }

  private async save(id: string, typed: string | undefined, access: Access): Promise<DocumentInfo> {
    const document = await (typed === undefined ? this.changeable(id, access) : this.visible(id, access));
    if (typed === undefined) await document.save();
    else {
      const location = this.locateNote(typed, access);
      this.requireCreatable(location, access);
      await document.saveAs(location.path, { author: AUTHOR, via: "editor", access });
    }
    return infoFor(access, document.info());
  }

  private async visible(id: string, access: Access) {
    const document = await this.parts.documents.get(id);
    if (document && maySee(access, document.info())) return document;
    throw new HiveError("NOT_FOUND", "That document is gone. Open another with quick open.");
  }

  private async changeable(id: string, access: Access) {
    const document = await this.visible(id, access);
    const { kind, path, title } = document.info();
    if (kind === "vault" || access.readOnly) access.requireWritable(path ?? title);
    return document;
  }
}
