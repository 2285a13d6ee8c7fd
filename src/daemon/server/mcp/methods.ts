/** The one place where the catalog meets MCP's methods. Both protocol eras answer from here. */
import {
  CompleteRequestSchema,
  ErrorCode,
  GetPromptRequestSchema,
  type JSONRPCRequest,
  type LoggingLevel,
  type Notification,
  ReadResourceRequestSchema,
  type Result,
} from "@modelcontextprotocol/sdk/types.js";
import type * as z from "zod";
import { errorMessage } from "../../../common/errors.ts";
import { type CallerIntroduction, META_ERROR, OPEN_LINK } from "../../../common/protocol/daemon.ts";
import { VERSION } from "../../../common/system/installation.ts";
import { listPrompts, renderPrompt } from "../../tools/prompts.ts";
import { listResources, listResourceTemplates, resourceCall } from "../../tools/resources.ts";
import type { Caller, Catalog, ToolRequest } from "../../tools/tool.ts";
import { firstProblem } from "./messages.ts";

export const SERVER_INFO = { name: "Hive", version: VERSION };
export const CAPABILITIES = { tools: {}, resources: {}, prompts: {}, logging: {}, completions: {} };
export const RESOURCE_NOT_FOUND = -32002;
/** The most values that MCP allows in a completion. */
const MAX_COMPLETIONS = 100;

/** A request that was taken, and whose answer is a JSON-RPC error. */
export class MethodError extends Error {
  readonly code: number;
  readonly data: unknown;

  constructor(code: number, message: string, data?: unknown) {
    super(message);
    this.code = code;
    this.data = data;
  }
}

/** What an era knows of the request that it hands over. */
export interface Asking {
  caller: Caller;
  signal: AbortSignal;
  /** Sends a notification ahead of the answer, best effort. */
  interject(notification: Notification): void;
}

export function introduced(introduction: CallerIntroduction, interject: Asking["interject"]): Omit<Caller, "name"> {
  const { id, cwd, toolsets, isCommand, opensLinks, ...rules } = introduction;
  const openLink = (link: string) => interject({ method: OPEN_LINK, params: { link } });
  return { id, cwd, toolsets, isCommand, rules, ...(opensLinks && { openLink }) };
}

/** Hive logs to a caller at level `info` alone. */
export function admitsInfo(level: LoggingLevel | undefined): boolean {
  return level === "debug" || level === "info";
}

function parsed<Value>(schema: z.ZodType<Value>, request: JSONRPCRequest): Value {
  const result = schema.safeParse(request);
  if (result.success) return result.data;
  throw new MethodError(ErrorCode.InvalidParams, `Cannot read ${request.method} (${firstProblem(result.error)}).`);
}

function callTool(catalog: Catalog, { params }: JSONRPCRequest, asking: Asking, name: string, args: unknown) {
  const meta = params?._meta;
  const progressToken = meta?.progressToken;
  const progress: ToolRequest["progress"] =
    progressToken === undefined
      ? undefined
      : (done, total, message) =>
          asking.interject({
            method: "notifications/progress",
            params: { progressToken, progress: done, total, message },
          });
  return catalog.callTool({ name, arguments: args, meta, caller: asking.caller, signal: asking.signal, progress });
}

async function readResource(catalog: Catalog, request: JSONRPCRequest, asking: Asking, uri: string) {
  const resource = resourceCall(uri);
  if (!resource) throw new MethodError(RESOURCE_NOT_FOUND, `Unknown resource ${uri}. See resources/list.`, { uri });
  const { content, isError, _meta } = await callTool(catalog, request, asking, resource.name, resource.arguments);
  const text = content[0]?.type === "text" ? content[0].text : "";
  if (!isError) return { uri, mimeType: resource.mimeType, text };
  const code = _meta?.[META_ERROR] === "NOT_FOUND" ? RESOURCE_NOT_FOUND : ErrorCode.InternalError;
  throw new MethodError(code, text, { uri });
}

function getPrompt(request: JSONRPCRequest): Result {
  const { params } = parsed(GetPromptRequestSchema, request);
  try {
    const { description, text } = renderPrompt(params.name, params.arguments);
    return { description, messages: [{ role: "user", content: { type: "text", text } }] };
  } catch (error) {
    throw new MethodError(ErrorCode.InvalidParams, errorMessage(error));
  }
}

/** The names come from the list of projects, so a caller is offered only those that its policy shows. */
async function complete(catalog: Catalog, request: JSONRPCRequest, asking: Asking): Promise<Result> {
  const { name, value } = parsed(CompleteRequestSchema, request).params.argument;
  const listing =
    name === "project" ? await readResource(catalog, request, asking, "hive://projects").catch(() => {}) : undefined;
  const fold = (text: string) => text.normalize().toLowerCase();
  const projects = listing?.text.match(/(?<=^- \*\*).+(?=\*\* — )/gm) ?? [];
  const matches = projects.filter((project) => fold(project).includes(fold(value)));
  const values = matches.slice(0, MAX_COMPLETIONS);
  return { completion: { values, total: matches.length, hasMore: matches.length > values.length } };
}

/** Rejects with a MethodError where the answer is an error. */
export async function answer(catalog: Catalog, request: JSONRPCRequest, asking: Asking): Promise<Result> {
  switch (request.method) {
    case "tools/call": {
      // The SDK's schema would reject arguments that the catalog can repair.
      const { name, arguments: args } = request.params ?? {};
      if (typeof name === "string") return callTool(catalog, request, asking, name, args);
      throw new MethodError(ErrorCode.InvalidParams, "tools/call needs the tool's name in params.name.");
    }
    case "tools/list":
      return { tools: catalog.listTools(asking.caller) };
    case "resources/list":
      return { resources: listResources() };
    case "resources/templates/list":
      return { resourceTemplates: listResourceTemplates() };
    case "resources/read": {
      const { uri } = parsed(ReadResourceRequestSchema, request).params;
      return { contents: [await readResource(catalog, request, asking, uri)] };
    }
    case "prompts/list":
      return { prompts: listPrompts() };
    case "prompts/get":
      return getPrompt(request);
    case "completion/complete":
      return complete(catalog, request, asking);
    default:
      throw new MethodError(ErrorCode.MethodNotFound, "Method not found");
  }
}
