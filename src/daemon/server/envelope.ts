/** What a request of revision 2026-07-28 says of itself, in `_meta` and again in its headers. */
import type { IncomingHttpHeaders } from "node:http";
import {
  ErrorCode,
  type JSONRPCMessage,
  type JSONRPCRequest,
  LoggingLevelSchema,
} from "@modelcontextprotocol/sdk/types.js";
import * as z from "zod";
import { Refusal } from "./http-error.ts";
import { firstProblem } from "./mcp/messages.ts";

export const STATELESS_REVISION = "2026-07-28";

const VERSION = "io.modelcontextprotocol/protocolVersion";
const CLIENT_INFO = "io.modelcontextprotocol/clientInfo";
const LOG_LEVEL = "io.modelcontextprotocol/logLevel";
const HEADER_MISMATCH = -32020;
const UNSUPPORTED_VERSION = -32022;

/** The parameter that Mcp-Name repeats. */
const NAMED_BY = new Map([
  ["tools/call", "name"],
  ["prompts/get", "name"],
  ["resources/read", "uri"],
]);

const envelopeSchema = z.object({
  [VERSION]: z.string(),
  "io.modelcontextprotocol/clientCapabilities": z.object({}),
  [CLIENT_INFO]: z.object({ name: z.string() }).optional(),
  [LOG_LEVEL]: LoggingLevelSchema.optional(),
});

export interface Envelope {
  clientName: string;
}

/** The body decides. A header alone counts only so that the refusal can name what the body lacks. */
export function isStateless(message: JSONRPCMessage, headers: IncomingHttpHeaders): boolean {
  if (!("method" in message)) return false;
  if (message.params?._meta?.[VERSION] !== undefined) return true;
  return message.method !== "initialize" && headers["mcp-protocol-version"] === STATELESS_REVISION;
}

function decoded(header: string | string[] | undefined) {
  const base64 = typeof header === "string" ? /^=\?base64\?([A-Za-z0-9+/]*={0,2})\?=$/.exec(header)?.[1] : undefined;
  return base64 === undefined ? header : Buffer.from(base64, "base64").toString();
}

function requireHeader(name: string, sent: unknown, inBody: unknown): void {
  if (typeof inBody !== "string" || sent === inBody) return;
  const problem = sent === undefined ? "is missing" : "differs from the body";
  throw new Refusal(400, `The ${name} header ${problem}. Repeat the body's value in it.`, HEADER_MISMATCH);
}

export function readEnvelope({ method, params = {} }: JSONRPCRequest, headers: IncomingHttpHeaders): Envelope {
  const parsed = envelopeSchema.safeParse(params._meta ?? {});
  if (!parsed.success) {
    const problem = `params._meta does not fit revision ${STATELESS_REVISION} (${firstProblem(parsed.error)}).`;
    throw new Refusal(400, problem, ErrorCode.InvalidParams);
  }
  const requested = parsed.data[VERSION];
  requireHeader("MCP-Protocol-Version", headers["mcp-protocol-version"], requested);
  if (requested !== STATELESS_REVISION) {
    const message = `That protocol version is not supported. Use ${STATELESS_REVISION}, or send initialize for an older one.`;
    throw new Refusal(400, message, UNSUPPORTED_VERSION, { supported: [STATELESS_REVISION], requested });
  }
  requireHeader("Mcp-Method", headers["mcp-method"], method);
  const named = NAMED_BY.get(method);
  if (named) requireHeader("Mcp-Name", decoded(headers["mcp-name"]), params[named]);
  return { clientName: parsed.data[CLIENT_INFO]?.name ?? "unknown" };
}
