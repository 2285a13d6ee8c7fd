/** As much of JSON-RPC as the relay must understand. No I/O. */
import { isUtf8 } from "node:buffer";
import { errorMessage, HiveError } from "../../common/errors.ts";
import { type Fields, fieldsOf, isFields, parseFields } from "../../common/json.ts";
import { META_ERROR, META_FIRST_SENT, META_KEY } from "../../common/protocol/daemon.ts";
import type { Oversized } from "./framing.ts";

export type Id = string | number;

export interface Request {
  kind: "request";
  id: Id;
  method: string;
  params: Fields;
  text: string;
}

/** A notification, or the host's answer to a request of the daemon's. Neither is answered. */
export interface Notice {
  kind: "notice";
  method: string | undefined;
  params: Fields;
  text: string;
}

export type HostMessage = Request | Notice | { kind: "refused"; reply: Buffer } | { kind: "blank" };

const PARSE_ERROR = -32700;
export const INVALID_REQUEST = -32600;
export const METHOD_NOT_FOUND = -32601;
const RELAY_ERROR = -32000;

export function isId(value: unknown): value is Id {
  return typeof value === "string" || Number.isFinite(value);
}

function reply(id: Id | null, error: Fields): Buffer {
  return Buffer.from(JSON.stringify({ jsonrpc: "2.0", id, error }));
}

export function errorReply(id: Id | null, code: number, message: string): Buffer {
  return reply(id, { code, message });
}

export function failureReply(id: Id, error: unknown): Buffer {
  const data = { [META_ERROR]: error instanceof HiveError ? error.code : "INTERNAL_ERROR" };
  return reply(id, { code: RELAY_ERROR, message: errorMessage(error), data });
}

/** What the daemon says in a refusal. */
export function messageOf(body: Buffer | string): string {
  const { message } = fieldsOf(parseFields(body).error);
  return typeof message === "string" ? message : body.toString().slice(0, 300);
}

/** The answer to a request that the daemon refused before it read the id, or in words that are not JSON-RPC. */
export function refusalReply(id: Id, status: number, body: Buffer): Buffer {
  const error = fieldsOf(parseFields(body).error);
  if (typeof error.code === "number" && typeof error.message === "string") return reply(id, error);
  return errorReply(id, RELAY_ERROR, `The daemon answered HTTP ${status}: ${messageOf(body)}`);
}

export function tooLarge(limit: number): string {
  return `The request is larger than ${limit} bytes. Send less at once, or raise HIVE_MAX_REQUEST_BYTES.`;
}

const ID = String.raw`"id"\s*:\s*(-?\d+|"(?:[^"\\]|\\.)*")\s*`;
const PLAIN_MEMBER = String.raw`"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*`;
const LEADING_ID = new RegExp(String.raw`^\s*\{\s*(?:${PLAIN_MEMBER},\s*)*${ID},`);
const TRAILING_ID = new RegExp(String.raw`,\s*${ID}(?:,\s*${PLAIN_MEMBER})*\}\s*$`);

/** A host waits forever for an error without its id, so look for one at either end of a line that is not parsed. */
function idAtEdges({ head, tail }: Oversized): Id | null {
  const written = LEADING_ID.exec(head.toString())?.[1] ?? TRAILING_ID.exec(tail.toString())?.[1];
  const { id } = parseFields(`{"id":${written}}`);
  return isId(id) ? id : null;
}

function refused(id: Id | null, code: number, message: string): HostMessage {
  return { kind: "refused", reply: errorReply(id, code, message) };
}

export function readHostLine(line: Buffer | Oversized, limit: number): HostMessage {
  if (!Buffer.isBuffer(line)) return refused(idAtEdges(line), INVALID_REQUEST, tooLarge(limit));
  // trim() also takes a byte order mark.
  const text = line.toString().trim();
  if (text === "") return { kind: "blank" };
  let message: unknown;
  try {
    message = JSON.parse(text);
  } catch {
    return refused(null, PARSE_ERROR, "The line is not valid JSON. Send one JSON-RPC message a line.");
  }
  if (!isFields(message)) return refused(null, INVALID_REQUEST, "Send one JSON-RPC object a line, and no batches.");
  const { id, method, params } = message;
  const knownId = isId(id) ? id : null;
  if (!isUtf8(line)) return refused(knownId, PARSE_ERROR, "The line is not valid UTF-8. Send it as UTF-8.");
  if (method === undefined && ("result" in message || "error" in message)) {
    return { kind: "notice", method, params: {}, text };
  }
  if (message.jsonrpc !== "2.0" || typeof method !== "string" || (id !== undefined && knownId === null)) {
    const needs = 'A request needs "jsonrpc": "2.0", a method, and a string or number as its id.';
    return refused(knownId, INVALID_REQUEST, needs);
  }
  if (knownId === null) return { kind: "notice", method, params: fieldsOf(params), text };
  if (params !== undefined && !isFields(params)) return refused(knownId, INVALID_REQUEST, "params must be an object.");
  return { kind: "request", id: knownId, method, params: params ?? {}, text };
}

/** A request as it goes to the daemon. `firstSent` marks a resend that may have arrived before. */
export function stamped({ id, method, params, text }: Request, key: string, firstSent: number | undefined): string {
  if (method !== "tools/call") return text;
  const _meta = { ...fieldsOf(params._meta), [META_KEY]: key, [META_FIRST_SENT]: firstSent };
  return JSON.stringify({ jsonrpc: "2.0", id, method, params: { ...params, _meta } });
}

const RESULT_START = /^\{(?:"jsonrpc":"2\.0",)?(?:"id":(?:\d+|"[^"\\]*"),)?"result":/;

/** The answer to request `id`, if that is what the daemon's message is. A result is recognised without parsing it. */
export function asAnswer(id: Id, message: Buffer): Buffer | undefined {
  if (RESULT_START.test(message.toString("latin1", 0, 128))) return message;
  const fields = parseFields(message);
  if ("method" in fields) return undefined;
  return fields.id === id ? message : refusalReply(id, 200, message);
}

function headerValue(text: string): string {
  return /^(?!=\?base64\?)[\x21-\x7e]*$/.test(text) ? text : `=?base64?${Buffer.from(text).toString("base64")}?=`;
}

/** The revision that a message names for itself, as each request does from 2026-07-28 on. */
export function revisionOf({ params }: Request | Notice): unknown {
  return fieldsOf(params._meta)["io.modelcontextprotocol/protocolVersion"];
}

/** The `initialize` with which a relay attaches for a host that sends none. */
export function ownInitialize(): Request {
  const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "hive-relay", version: "1" } };
  const message = { id: 0, method: "initialize", params };
  return { kind: "request", ...message, text: JSON.stringify({ jsonrpc: "2.0", ...message }) };
}

/** The headers that repeat a message's method, subject and revision. */
export function routingHeaders(message: Request | Notice): Record<string, string> {
  const { method, params } = message;
  const repeated = {
    "mcp-method": method,
    "mcp-name": params.name ?? params.uri,
    "mcp-protocol-version": revisionOf(message),
  };
  const headers: Record<string, string> = {};
  for (const [header, value] of Object.entries(repeated)) {
    // A header past the server's limit would end the connection instead of getting an answer.
    if (typeof value === "string" && value.length <= 1024) headers[header] = headerValue(value);
  }
  return headers;
}
