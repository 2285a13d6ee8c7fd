/** Revision 2026-07-28, in which each request stands alone. */
import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import {
  ErrorCode,
  type JSONRPCErrorResponse,
  type JSONRPCMessage,
  type JSONRPCRequest,
  LoggingLevelSchema,
  type RequestId,
  type Result,
} from "@modelcontextprotocol/sdk/types.js";
import type { Logger } from "pino";
import * as z from "zod";
import type { CallerIntroduction } from "../../../common/protocol/daemon.ts";
import type { Caller, Catalog } from "../../tools/tool.ts";
import { HttpError } from "../http-error.ts";
import { firstProblem } from "./messages.ts";
import {
  type Asking,
  answer,
  CAPABILITIES,
  introduced,
  MethodError,
  RESOURCE_NOT_FOUND,
  SERVER_INFO,
} from "./methods.ts";
import { Exchange } from "./session.ts";

const STATELESS_REVISION = "2026-07-28";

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
  throw new HttpError(400, `The ${name} header ${problem}. Repeat the body's value in it.`, HEADER_MISMATCH);
}

export function readEnvelope({ method, params = {} }: JSONRPCRequest, headers: IncomingHttpHeaders): Envelope {
  const parsed = envelopeSchema.safeParse(params._meta ?? {});
  if (!parsed.success) {
    const problem = `params._meta does not fit revision ${STATELESS_REVISION} (${firstProblem(parsed.error)}).`;
    throw new HttpError(400, problem, ErrorCode.InvalidParams);
  }
  const requested = parsed.data[VERSION];
  requireHeader("MCP-Protocol-Version", headers["mcp-protocol-version"], requested);
  if (requested !== STATELESS_REVISION) {
    const message = `That protocol version is not supported. Use ${STATELESS_REVISION}, or send initialize for an older one.`;
    throw new HttpError(400, message, UNSUPPORTED_VERSION, { supported: [STATELESS_REVISION], requested });
  }
  requireHeader("Mcp-Method", headers["mcp-method"], method);
  const named = NAMED_BY.get(method);
  if (named) requireHeader("Mcp-Name", decoded(headers["mcp-name"]), params[named]);
  return { clientName: parsed.data[CLIENT_INFO]?.name ?? "unknown" };
}

/** These results must say how long they keep. Each depends on the caller, the vault or the version, so none does. */
const CACHEABLE = /\/list$|^resources\/read$|^server\/discover$/;
const UNCACHED = { ttlMs: 0, cacheScope: "private" };

interface Running {
  id: RequestId;
  callerId: string | undefined;
  cancel(): void;
}

export class Stateless {
  readonly #catalog: Catalog;
  readonly #log: Logger;
  readonly #running = new Set<Running>();
  #usedAt = performance.now();

  constructor(catalog: Catalog, log: Logger) {
    this.#catalog = catalog;
    this.#log = log;
  }

  get idleMs(): number {
    return this.#running.size > 0 ? 0 : performance.now() - this.#usedAt;
  }

  /** Ends the response once the request is answered or cancelled. Never rejects. */
  async serve(
    request: JSONRPCRequest,
    response: ServerResponse,
    { envelope, introduction }: { envelope: Envelope; introduction: CallerIntroduction | undefined },
  ): Promise<void> {
    const { id } = request;
    const exchange = new Exchange(response, 1, false);
    const stop = new AbortController();
    const settle = (reply?: JSONRPCMessage, status?: number) => {
      this.#usedAt = performance.now();
      if (this.#running.delete(running)) exchange.settle(reply, status);
    };
    const cancel = () => {
      settle();
      stop.abort();
    };
    const running = { id, callerId: introduction?.id, cancel };
    this.#running.add(running);
    const interject: Asking["interject"] = (notification) => {
      if (this.#running.has(running)) exchange.interject({ jsonrpc: "2.0", ...notification });
    };
    // No `notify`: this revision forbids a log message once its request has ended.
    const caller: Caller = { ...(introduction && introduced(introduction, interject)), name: envelope.clientName };
    // A direct host cancels by hanging up, which a broken connection looks like. A relay cancels in words.
    if (!introduction) {
      response.once("close", () => this.#running.has(running) && !this.#mayWrite(request, caller) && cancel());
    }

    try {
      const result = await this.#answer(request, { caller, signal: stop.signal, interject });
      const _meta = { ...result._meta, "io.modelcontextprotocol/serverInfo": SERVER_INFO };
      const keeping = CACHEABLE.test(request.method) && UNCACHED;
      settle({ jsonrpc: "2.0", id, result: { resultType: "complete", ...result, ...keeping, _meta } });
    } catch (thrown) {
      const error = this.#explain(thrown);
      settle({ jsonrpc: "2.0", id, error }, error.code === ErrorCode.MethodNotFound ? 404 : 200);
    }
  }

  /** Request ids are a caller's own, so only a caller with an id can name one. */
  cancel(callerId: string, requestId: unknown): void {
    for (const running of this.#running) {
      if (running.callerId === callerId && running.id === requestId) running.cancel();
    }
  }

  #mayWrite({ method, params }: JSONRPCRequest, caller: Caller): boolean {
    if (method !== "tools/call") return false;
    return !this.#catalog.listTools(caller).find(({ name }) => name === params?.name)?.annotations?.readOnlyHint;
  }

  async #answer(request: JSONRPCRequest, asking: Asking): Promise<Result> {
    if (request.method === "server/discover") {
      const { instructions } = this.#catalog;
      return { supportedVersions: [STATELESS_REVISION], capabilities: CAPABILITIES, instructions };
    }
    if (request.method !== "subscriptions/listen") return answer(this.#catalog, request, asking);
    // No list changes while the daemon runs, so a subscription is granted nothing and ends at once.
    const _meta = { "io.modelcontextprotocol/subscriptionId": request.id };
    asking.interject({ method: "notifications/subscriptions/acknowledged", params: { notifications: {}, _meta } });
    return { _meta };
  }

  #explain(thrown: unknown): JSONRPCErrorResponse["error"] {
    if (thrown instanceof MethodError) {
      const { code, message, data } = thrown;
      return { code: code === RESOURCE_NOT_FOUND ? ErrorCode.InvalidParams : code, message, data };
    }
    this.#log.error({ err: thrown }, "request failed");
    return { code: ErrorCode.InternalError, message: "The daemon failed on this request. Its log has the details." };
  }
}
