/**
 * /mcp on the transports of `@modelcontextprotocol/server`, to measure Hive's own against.
 * It leaves out limits, expiry and draining, which can only flatter the library.
 */
import { randomUUID } from "node:crypto";
import { NodeStreamableHTTPServerTransport, toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, Server } from "@modelcontextprotocol/server";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/server/validators/ajv";
import type { FastifyReply, FastifyRequest } from "fastify";
import { CALLER_HEADER, type CallerIntroduction } from "../../src/common/protocol/daemon.ts";
import { parseBody, parseIntroduction } from "../../src/daemon/server/mcp/messages.ts";
import { answer, CAPABILITIES, introduced, SERVER_INFO } from "../../src/daemon/server/mcp/methods.ts";
import type { Catalog } from "../../src/daemon/tools/tool.ts";

/** Shared, because the library would otherwise make one for each stateless request. */
const jsonSchemaValidator = new AjvJsonSchemaValidator();

export class McpEndpoint {
  readonly sessionsStarted = 0;
  readonly relays = 0;
  readonly idleMs = 0;
  readonly #sessions = new Map<unknown, NodeStreamableHTTPServerTransport>();
  readonly #catalog: Catalog;
  readonly #stateless = toNodeHandler(
    createMcpHandler(
      ({ requestInfo }) => this.#server(parseIntroduction(requestInfo?.headers.get(CALLER_HEADER) ?? undefined)),
      { legacy: "reject" },
    ),
  );

  constructor(catalog: Catalog) {
    this.#catalog = catalog;
  }

  async post({ body, headers, raw }: FastifyRequest, reply: FastifyReply): Promise<void> {
    const message = body === undefined ? undefined : parseBody(body);
    const response = reply.hijack().raw;
    if (headers["mcp-protocol-version"] === "2026-07-28") return this.#stateless(raw, response, message);
    const session =
      this.#sessions.get(headers["mcp-session-id"]) ?? (await this.#open(parseIntroduction(headers[CALLER_HEADER])));
    await session.handleRequest(raw, response, message);
  }

  readonly get = this.post;
  readonly delete = this.post;

  async drain(): Promise<void> {}

  close(): void {
    for (const session of this.#sessions.values()) void session.close();
  }

  async #open(introduction: CallerIntroduction | undefined): Promise<NodeStreamableHTTPServerTransport> {
    const id = randomUUID();
    // Plain JSON is the library's faster form of reply, though it cannot carry progress.
    const session = new NodeStreamableHTTPServerTransport({ sessionIdGenerator: () => id, enableJsonResponse: true });
    this.#sessions.set(id, session);
    await this.#server(introduction).connect(session);
    return session;
  }

  #server(introduction: CallerIntroduction | undefined): Server {
    const { instructions } = this.#catalog;
    const server = new Server(SERVER_INFO, { capabilities: CAPABILITIES, instructions, jsonSchemaValidator });
    server.fallbackRequestHandler = (request, { mcpReq }) => {
      const interject = () => {};
      const caller = { ...(introduction && introduced(introduction, interject)), name: "bench" };
      return answer(this.#catalog, request, { caller, signal: mcpReq.signal, interject });
    };
    return server;
  }
}
