/** Revision 2026-07-28, in which each request stands alone. */
import type { ServerResponse } from "node:http";
import {
  ErrorCode,
  type JSONRPCErrorResponse,
  type JSONRPCMessage,
  type JSONRPCRequest,
  type RequestId,
  type Result,
} from "@modelcontextprotocol/sdk/types.js";
import type { Logger } from "pino";
import type { CallerIntroduction } from "../../../common/protocol/daemon.ts";
import type { Caller, Catalog } from "../../tools/catalog.ts";
import { type Envelope, STATELESS_REVISION } from "../envelope.ts";
import { Exchange } from "../exchange.ts";
import {
  type Asking,
  answer,
  CAPABILITIES,
  introduced,
  MethodError,
  RESOURCE_NOT_FOUND,
  SERVER_INFO,
} from "./methods.ts";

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
