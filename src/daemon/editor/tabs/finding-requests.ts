/** The page's requests that find notes: by name, by their text, and along links. */

import * as z from "zod";
import { startOf } from "../../../common/wording.ts";
import { scanOutline } from "../../text/markdown/outline.ts";
import { asNote } from "../../vault/note.ts";
import { isNote } from "../../vault/walk.ts";
import { visibleDocument } from "../access.ts";
import { documentId, type Handlers, handler } from "./handler.ts";
import { NoteNames } from "./quick-open.ts";
import type { RequestParts } from "./requests.ts";
import { linkParameters, linksFrom, locateTyped, requestDeadline, resolveLink } from "./vault-places.ts";

const RESULTS = 30;
const RECENT_NOTES = 12;
const MAX_BACKLINKS = 100;
const MAX_HEADINGS = 1000;
const EXCERPT_LENGTH = 240;

const query = z.string().max(1000);
const excerptOf = (line = "") => startOf(line.trim(), EXCERPT_LENGTH);

export function findingRequests(parts: RequestParts): Handlers {
  const { vault, index, documents } = parts;
  const names = new NoteNames(vault);

  /** A note that has just gone, or cannot be read, has no text to show. */
  const textOf = (path: string) =>
    vault
      .peek(path)
      .then((file) => (file ? asNote(file).text : ""))
      .catch(() => "");

  return {
    findNotes: handler({ query }, async (params, access) => {
      const signal = requestDeadline();
      const aliases = params.query.trim() === "" ? new Map() : await index.aliases(signal);
      const opened = documents.openedLast(RECENT_NOTES);
      const found = await names.find(params.query, { aliases, opened }, access, RESULTS);
      const resolver = await index.resolver(access, signal);
      return found.map((note) => ({
        ...note,
        link: resolver.shortestTarget("", note.path),
        ...(opened.includes(note.path) && { opened: true }),
      }));
    }),

    search: handler({ query }, async ({ query: text }, access) => {
      if (text.trim() === "") return [];
      const signal = requestDeadline();
      const { hits } = await index.search({ text, mode: "ranked", limit: RESULTS, filter: {}, access, signal });
      return hits.map(({ path, lines: [first] }) => ({
        path,
        line: first?.line ?? 1,
        excerpt: excerptOf(first?.text),
      }));
    }),

    resolveLink: handler(linkParameters, async (link, access) => ({
      path: (await resolveLink(parts, link, access)) ?? null,
    })),

    headings: handler({ document: documentId, target: linkParameters.target }, async (link, access) => {
      const path = await resolveLink(parts, { ...link, style: "wiki" }, access);
      if (path === undefined || !isNote(path)) return [];
      const text = await textOf(locateTyped(vault, path, access).path);
      return scanOutline(text)
        .slice(0, MAX_HEADINGS)
        .map((heading) => heading.text);
    }),

    backlinks: handler({ document: documentId }, async ({ document }, access) => {
      const target = linksFrom(await visibleDocument(documents, document, access));
      await documents.flushNotes(target);
      const found = target === "" ? [] : await index.backlinks(target, access, requestDeadline());
      const all = [...new Map(found.map((link) => [`${link.line} ${link.path}`, link])).values()].filter(
        ({ path }) => path !== target,
      );
      const links = [];
      let read = { path: "", lines: [""] };
      for (const { path, line } of all.slice(0, MAX_BACKLINKS)) {
        if (read.path !== path) read = { path, lines: (await textOf(path)).split(/\r\n?|\n/) };
        links.push({ path, line, excerpt: excerptOf(read.lines[line - 1]) });
      }
      return { links, total: all.length };
    }),
  };
}
