/** What every editor tool does first: find out who calls, and which document is meant. */
import * as z from "zod";
import { maySee } from "../../editor/access.ts";
import type { Agent } from "../../editor/agents/agents.ts";
import type { LiveDocument } from "../../editor/documents/live-document.ts";
import type { Editor } from "../../editor/editor.ts";
import { EditorError } from "../../editor/errors.ts";
import type { Section } from "../../text/sections/section-map.ts";
import type { Services } from "../parts.ts";
import { type Call, defineTool, type Tool } from "../tool.ts";
import { failureReply, toJson } from "./replies.ts";

export type EditorParts = Pick<
  Services,
  "settings" | "vault" | "notebook" | "sharing" | "documents" | "editor" | "editorServer"
>;

/**
 * A handle is a document's id. For a caller without an id, it goes on with this mark and a token that identifies the
 * caller.
 */
const TOKEN_MARK = "~";
const MAX_REFS = 20;

/** One call of an agent, at one document. */
export interface EditorCall {
  editor: Editor;
  call: Call;
  agent: Agent;
  document: LiveDocument;
  handle: string;
}

type Args<Input extends z.ZodRawShape> = z.output<z.ZodObject<Input>>;

export const offsetParameter = z.int().min(0).default(0);

export function editorTool<Input extends z.ZodRawShape>(
  tool: Omit<Tool<Input>, "toolset" | "run"> & { run(args: Args<Input>, call: Call, handle: string): Promise<object> },
): Tool {
  return defineTool<z.ZodRawShape>({
    ...(tool as Omit<Tool, "toolset" | "run">),
    toolset: "editor",
    input: { ...tool.input, document: z.string().max(200).default("") },
    keepsBudget: true,
    failure: failureReply,
    // Sound because the arguments have passed `input`, which holds the tool's own.
    run: async (args, call) => toJson(await tool.run(args as Args<Input>, call, String(args.document)), call.budget),
  });
}

export function splitHandle(handle: string): { id: string; token: string } {
  const [id = "", token = ""] = handle.trim().split(TOKEN_MARK);
  return { id, token };
}

export function handleFor(id: string, token: string): string {
  return token ? id + TOKEN_MARK + token : id;
}

export function agentOf(editor: Editor, { caller, access }: Call, token: string): Agent {
  const { id = `handle:${token}`, name, notify } = caller;
  return editor.agents.recordCall({ id, name, access, notify, lasting: caller.id !== undefined });
}

export function requireVisible({ access }: Call, document: LiveDocument | undefined): asserts document {
  if (document && maySee(access, document.info())) return;
  throw new EditorError("DOCUMENT_NOT_OPEN", "No document is open to you. Call open_document.");
}

/**
 * A `read` follows the person until the caller opens something, and sets where its edits go.
 * A `look` and an `edit` stay with the document that it last opened or read.
 */
export async function editorCall(
  parts: EditorParts,
  call: Call,
  handle: string,
  purpose: "read" | "look" | "edit",
): Promise<EditorCall> {
  const { editor, documents } = parts;
  const { id: named, token } = splitHandle(handle);
  const agent = agentOf(editor, call, token);
  const nameless = call.caller.id === undefined && !token;
  if (nameless && !named && purpose === "edit") {
    throw new EditorError(
      "DOCUMENT_NOT_OPEN",
      "Pass document: the handle that open_document or read_document returned.",
    );
  }
  const own = nameless ? undefined : agent.document;
  if (purpose === "edit" && !named && !own && editor.agents.mayBeForgotten) {
    throw new EditorError(
      "DOCUMENT_NOT_OPEN",
      "Hive's record of which document you had open was damaged. Call open_document or read_document, then edit.",
    );
  }
  const front = editor.front()?.id;
  const id = named || (purpose === "read" && !agent.opened ? (front ?? own) : (own ?? front));
  const document = id === undefined ? undefined : await documents.get(id);
  requireVisible(call, document);
  if (agent.document !== id && (purpose === "read" || (purpose === "edit" && !own))) {
    agent.document = id;
    editor.agents.save(agent);
  }
  editor.documentTabs(document)?.editEvents.report();
  editor.dirty.meet(agent, document);
  return { editor, call, agent, document, handle: handleFor(document.id, token) };
}

export function findSection({ sections }: LiveDocument, reference: string): Section {
  const result = sections.resolve(reference);
  if ("found" in result) return result.found;
  const refs = (list: readonly Section[]) =>
    list.slice(0, MAX_REFS).map(({ id, heading, lineStart }) => ({ id, heading, line_start: lineStart }));
  if ("ambiguous" in result) {
    const message = `${result.ambiguous.length} sections have the heading '${reference}'. Pass one's id.`;
    throw new EditorError("SECTION_AMBIGUOUS", message, { matches: refs(result.ambiguous) });
  }
  const message = `No section has the id or heading '${reference}'. get_structure lists them. For a section of another document, pass its handle as document.`;
  throw new EditorError("SECTION_NOT_FOUND", message, { suggestions: refs(result.suggestions) });
}

export function totals({ text, sections }: LiveDocument) {
  return { total_lines: text.lines, sections: sections.all().filter(({ level }) => level === 1).length };
}
