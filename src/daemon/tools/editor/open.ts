import { randomBytes } from "node:crypto";
import { basename, dirname, isAbsolute, join } from "node:path";
import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import { maySee } from "../../editor/access.ts";
import type { LiveDocument } from "../../editor/documents/live-document.ts";
import { EditorError } from "../../editor/errors.ts";
import { fetchText } from "../../editor/fetch-url.ts";
import { pathWithin } from "../../vault/paths.ts";
import { requireSharesVisible } from "../notes/policy.ts";
import type { Call, Tool } from "../tool.ts";
import { plain } from "./apply-edit.ts";
import { agentOf, type EditorParts, editorTool, handleFor, splitHandle, totals } from "./editor-call.ts";

const isUrl = (source: string) => /^https?:\/\//i.test(source.trim());

async function openFile(parts: EditorParts, path: string, { caller, access }: Call) {
  const { vault, notebook, sharing, documents } = parts;
  const inVault = () =>
    vault.exists() && [vault.root, vault.require()].some((root) => pathWithin(root, path) !== undefined);
  if (!isAbsolute(path) || inVault()) {
    return documents.openNote((await vault.locateFile({ project: "", path }, access)).path);
  }
  requireSharesVisible(sharing, access);
  const folder = notebook.locate(dirname(path), { cwd: caller.cwd, anywhere: caller.isCommand === true });
  return documents.openNotebookFile(join(folder, basename(path)));
}

async function openSource(parts: EditorParts, source: string, call: Call): Promise<LiveDocument> {
  try {
    if (!isUrl(source)) return await openFile(parts, source, call);
    const text = plain(await fetchText(source, parts.settings, call.signal));
    const { hostname, pathname } = new URL(source);
    return await parts.documents.newScratch({ title: basename(pathname) || hostname, text });
  } catch (error) {
    if (!(error instanceof HiveError) || call.signal.aborted) throw error;
    throw new EditorError(error.code === "NOT_FOUND" ? "SOURCE_NOT_FOUND" : "SOURCE_READ_FAILED", error.message);
  }
}

async function openUnnamed({ documents }: EditorParts, id: string, { access }: Call): Promise<LiveDocument> {
  if (!id && access.readOnly) {
    throw new HiveError(
      "FORBIDDEN",
      "Cannot start a scratch document: Hive is read-only (HIVE_READ_ONLY). Name a source.",
    );
  }
  const document = await (id ? documents.get(id) : documents.newScratch({}));
  if (document && maySee(access, document.info())) return document;
  throw new EditorError("SOURCE_NOT_FOUND", "No document has that handle. Name a source.");
}

export function openTool(parts: EditorParts): Tool {
  const { settings, editor, editorServer } = parts;

  /** The link holds a ticket, so it goes to the desktop and never into a reply. */
  async function show(document: LiveDocument | undefined, { caller, access }: Call) {
    if (document && !caller.isCommand && editor.show(document)) return { shown: true };
    const outcome = await editorServer.openOnDesktop({ document: document?.id, access: [...access.layers], caller });
    return outcome === "opened" ? { shown: true } : { shown: false, not_shown: outcome };
  }

  return editorTool({
    name: "open_document",
    effect: "add",
    openWorld: true,
    description:
      "Open a document to edit live with the person. Edits go to the one that you last opened or read, or to the handle passed as document.",
    input: {
      source: z
        .string()
        .default("")
        .describe("Vault path, absolute notebook path or URL. Omit for a scratch document."),
      show: z.boolean().default(false).describe("Show it in the person's browser."),
    },
    aliases: { path: "source", url: "source", file: "source", note: "source" },
    onlyReads: ({ source, show }) => (source.trim() ? !isUrl(source) : show),
    deadlineS: () => settings.editorFetchTimeoutS + settings.toolTimeoutS,
    async run(args, call, handle) {
      const source = args.source.trim();
      const given = splitHandle(handle);
      const { isCommand, id } = call.caller;
      if (isCommand && args.show && !source) return show(undefined, call);
      const document = await (source ? openSource(parts, source, call) : openUnnamed(parts, given.id, call));
      const token = id === undefined ? given.token || randomBytes(9).toString("base64url") : "";
      if (!isCommand) {
        await editor.dirty.prepare(document);
        const agent = agentOf(editor, call, token);
        if (agent.document !== document.id) editor.locks.release(agent);
        editor.agents.save(Object.assign(agent, { document: document.id, opened: true }));
        editor.documentTabs(document)?.editEvents.report();
        editor.dirty.mark(agent, document, document.sections.all(), { clean: true });
      }
      const { path } = document.info();
      return {
        ...totals(document),
        source_type: isUrl(source) ? "url" : path === null ? "blank" : "file",
        source_ref: isUrl(source) ? source : path,
        document: handleFor(document.id, token),
        ...(args.show && (await show(document, call))),
      };
    },
  });
}
