/**
 * Hive has transports of its own, `Session` and `Stateless`, because a write must outlive its connection. Those of
 * `@modelcontextprotocol/server` 2 abort a running call when a stateless client's connection breaks or its session is
 * deleted, and give a resent request the answer of its first copy. They also cost the daemon more processor time for
 * each call, and more memory. `npm run bench -- --only mcp-transports` measures both.
 */
import type { ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { unescape as percentDecoded } from "node:querystring";
import {
  ErrorCode,
  InitializeRequestSchema,
  type JSONRPCMessage,
  SUPPORTED_PROTOCOL_VERSIONS,
} from "@modelcontextprotocol/sdk/types.js";
import type { FastifyReply, FastifyRequest } from "fastify";
import type { Logger } from "pino";
import { CALLER_HEADER, type CallerIntroduction, CWD_QUERY } from "../../../common/protocol/daemon.ts";
import type { Settings } from "../../../common/settings/load.ts";
import type { Catalog } from "../../tools/tool.ts";
import { HttpError, stopping } from "../http-error.ts";
import { type CallerHooks, Presence } from "./callers.ts";
import { firstProblem, isRequest, parseBody, parseIntroduction, parseMessages, requestIdOf } from "./messages.ts";
import { bindCatalog } from "./sdk-server.ts";
import { Session } from "./session.ts";
import { isStateless, readEnvelope, Stateless } from "./stateless.ts";

const SESSION_HEADER = "mcp-session-id";

type Limits = Pick<Settings, "maxConnections" | "connectionIdleS">;

/** /mcp: Streamable HTTP in both protocol eras, and the sessions that are open on it. */
export class McpEndpoint {
  readonly #sessions = new Map<string, Session>();
  readonly #serverFor: ReturnType<typeof bindCatalog>;
  readonly #callerHooks: CallerHooks;
  readonly #presence: Presence;
  readonly #stateless: Stateless;
  readonly #limits: Limits;
  readonly #log: Logger;
  readonly #sweeper: NodeJS.Timeout;
  /** The replies to POSTs that are not yet written out. */
  readonly #owed = new Set<ServerResponse>();
  readonly #introduced = new WeakMap<Socket, { header: unknown; introduction: CallerIntroduction | undefined }>();
  #sessionsStarted = 0;
  #usedAt = performance.now();
  #draining = false;

  constructor(catalog: Catalog, callerHooks: CallerHooks, limits: Limits, log: Logger) {
    this.#presence = new Presence((callerId) => {
      try {
        callerHooks.left(callerId);
      } catch (error) {
        log.error({ err: error }, "cannot clear up after a caller");
      }
    });
    this.#serverFor = bindCatalog(catalog, this.#presence);
    this.#stateless = new Stateless(catalog, log);
    this.#callerHooks = callerHooks;
    this.#limits = limits;
    this.#log = log;
    this.#sweeper = setInterval(() => this.#expire(), Math.min(limits.connectionIdleS * 500, 60_000)).unref();
  }

  get sessionsStarted(): number {
    return this.#sessionsStarted;
  }

  get relays(): number {
    return [...this.#sessions.values()].filter((session) => session.isRelayAttached).length;
  }

  /** How long no client has sent a request, awaited an answer or held a stream. */
  get idleMs(): number {
    let least = Math.min(performance.now() - this.#usedAt, this.#stateless.idleMs);
    for (const session of this.#sessions.values()) least = Math.min(least, session.idleMs);
    return least;
  }

  async post(request: FastifyRequest, reply: FastifyReply): Promise<void> {
    this.#usedAt = performance.now();
    const body = parseBody(request.body);
    try {
      const messages = parseMessages(body);
      const introduction = this.#introductionOf(request);
      // Cancellations and the client's own answers still pass, since running calls may wait for them.
      if (this.#draining && messages.some(isRequest)) throw stopping();
      if (introduction) this.#cancelStateless(messages, introduction.id);
      const stateless = messages.find((message) => isStateless(message, request.headers));
      if (stateless) {
        if (Array.isArray(body)) throw new HttpError(400, "This revision has no batches. Send one message at a time.");
        if (!isRequest(stateless)) return void reply.code(202).send();
        const envelope = readEnvelope(stateless, request.headers);
        return void this.#stateless.serve(stateless, this.#owe(reply), { envelope, introduction });
      }
      const opens = messages.some((message) => isRequest(message) && message.method === "initialize");
      const session = opens ? await this.#open(messages, introduction) : this.#find(request);
      const response = this.#owe(reply);
      if (opens) response.setHeader(SESSION_HEADER, session.sessionId);
      session.post(messages, response, { isBatch: Array.isArray(body), introduction });
    } catch (error) {
      if (error instanceof HttpError) error.requestId = requestIdOf(body);
      throw error;
    }
  }

  get(request: FastifyRequest, reply: FastifyReply): void {
    this.#introductionOf(request);
    if (this.#draining) throw stopping();
    const session = this.#find(request);
    session.attach(reply.hijack().raw);
    if (session.isRelayAttached) this.#callerHooks.attached(session.callerId);
  }

  delete(request: FastifyRequest, reply: FastifyReply): void {
    this.#usedAt = performance.now();
    this.#introductionOf(request);
    this.#end(this.#find(request));
    reply.code(200).send();
  }

  /** Takes no more calls, and resolves once every client that still waits has its answer. */
  async drain(): Promise<void> {
    this.#draining = true;
    await Promise.all([...this.#owed].map((response) => new Promise((resolve) => response.once("close", resolve))));
  }

  close(): void {
    clearInterval(this.#sweeper);
    this.#presence.close();
    for (const session of this.#sessions.values()) this.#end(session);
  }

  /** A relay says the same in every request. */
  #introductionOf({ socket, headers, url }: FastifyRequest): CallerIntroduction | undefined {
    const header = headers[CALLER_HEADER];
    const last = this.#introduced.get(socket);
    if (last && last.header === header) return last.introduction;
    const given = parseIntroduction(header);
    const introduction = given && { ...given, cwd: given.cwd || percentDecoded(url.split(CWD_QUERY)[1] ?? "") };
    this.#introduced.set(socket, { header, introduction });
    return introduction;
  }

  #owe(reply: FastifyReply): ServerResponse {
    const response = reply.hijack().raw;
    if (!response.destroyed) this.#owed.add(response.once("close", () => this.#owed.delete(response)));
    return response;
  }

  /** A cancellation need not say which era its request belongs to. */
  #cancelStateless(messages: JSONRPCMessage[], callerId: string): void {
    for (const message of messages) {
      if (!("method" in message) || message.method !== "notifications/cancelled") continue;
      this.#stateless.cancel(callerId, message.params?.requestId);
    }
  }

  async #open(messages: JSONRPCMessage[], introduction: CallerIntroduction | undefined): Promise<Session> {
    if (messages.length > 1) throw new HttpError(400, "Send initialize on its own, not in a batch.");
    const parsed = InitializeRequestSchema.safeParse(messages[0]);
    if (!parsed.success) {
      throw new HttpError(400, `Cannot initialize (${firstProblem(parsed.error)}).`, ErrorCode.InvalidParams);
    }
    const { maxConnections } = this.#limits;
    if (this.#sessions.size >= maxConnections) {
      throw new HttpError(429, `${maxConnections} MCP connections are open. Close one, or raise HIVE_MAX_CONNECTIONS.`);
    }
    const session = new Session(introduction);
    this.#sessions.set(session.sessionId, session);
    this.#presence.add(session);
    this.#sessionsStarted++;
    this.#log.debug({ client: parsed.data.params.clientInfo.name }, "mcp.session.opened");
    const server = this.#serverFor(session);
    server.onerror = (error) => this.#log.warn({ problem: error.message.slice(0, 200) }, "mcp.protocol_error");
    await server.connect(session);
    return session;
  }

  #find({ headers }: FastifyRequest): Session {
    const id = headers[SESSION_HEADER];
    if (typeof id !== "string")
      throw new HttpError(400, "The Mcp-Session-Id header is missing. Send initialize first.");
    const session = this.#sessions.get(id);
    if (!session) throw new HttpError(404, "This session has ended, or the daemon restarted. Send initialize again.");
    const version = headers["mcp-protocol-version"];
    if (typeof version === "string" && !SUPPORTED_PROTOCOL_VERSIONS.includes(version)) {
      const supported = SUPPORTED_PROTOCOL_VERSIONS.join(", ");
      throw new HttpError(400, `That MCP-Protocol-Version is not supported. Use one of ${supported}.`);
    }
    return session;
  }

  #end(session: Session): void {
    this.#sessions.delete(session.sessionId);
    this.#usedAt = Math.max(this.#usedAt, performance.now() - session.idleMs);
    void session.close();
    this.#presence.remove(session);
  }

  #expire(): void {
    for (const session of this.#sessions.values()) {
      if (session.idleMs >= this.#limits.connectionIdleS * 1000) this.#end(session);
    }
  }
}
