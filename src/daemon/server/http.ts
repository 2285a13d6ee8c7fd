/** The daemon's TLS listener, its routes, and who may use them. */

import { timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import type { Socket } from "node:net";
import Fastify, { type FastifyError } from "fastify";
import type { Logger } from "pino";
import { HiveError } from "../../common/errors.ts";
import { bindingOf } from "../../common/instance.ts";
import {
  type HealthReport,
  type LaunchMode,
  type PartsStatus,
  RESTART_ROUTE,
  STOP_ROUTE,
  type StatusReport,
} from "../../common/protocol/daemon.ts";
import { HOOK_ROUTE, type HookAnswer } from "../../common/protocol/hook.ts";
import type { Identity } from "../../common/security/identity.ts";
import type { Settings } from "../../common/settings/load.ts";
import { VERSION } from "../../common/system/installation.ts";
import type { Catalog } from "../tools/tool.ts";
import { HttpError, stopping } from "./http-error.ts";
import { listen, type Patience } from "./lifecycle/listen.ts";
import type { CallerHooks } from "./mcp/callers.ts";
import { McpEndpoint } from "./mcp/endpoint.ts";
import { parseBody } from "./mcp/messages.ts";

type Check = (headers: IncomingHttpHeaders) => void;

/** Turns away a web page, also one that had its own name resolved to the loopback address. */
function addressCheck(port: number): Check {
  const hosts = ["127.0.0.1", "localhost"].flatMap((name) => [`${name}:${port}`, ...(port === 443 ? [name] : [])]);
  const origins = hosts.map((host) => `https://${host}`);
  return ({ host = "", origin }) => {
    if (!hosts.includes(host.toLowerCase())) throw new HttpError(403, `The Host header must be ${hosts[0]}.`);
    if (origin !== undefined && !origins.includes(origin.toLowerCase())) {
      throw new HttpError(403, "Web pages may not call the daemon. Send no Origin header.");
    }
  };
}

/** The time taken shows nothing of the token but its length. */
function tokenCheck(token: string): Check {
  const expected = Buffer.from(token);
  return ({ authorization = "" }) => {
    const offered = Buffer.from(/^Bearer +(\S+)$/i.exec(authorization)?.[1] ?? "");
    if (offered.length === expected.length && timingSafeEqual(offered, expected)) return;
    throw new HttpError(
      401,
      "The bearer token is missing or wrong. Send the content of daemon.token, in Hive's state folder, as `Authorization: Bearer <token>`.",
    );
  };
}

/** Long, so that a call after a pause for thought needs no new handshake. */
const KEEP_ALIVE_MS = 600_000;
/** A caller's introduction carries its globs. */
const MAX_HEADER_BYTES = 64 * 1024;

export interface ServerOptions {
  settings: Settings;
  identity: Identity;
  mode: LaunchMode;
  log: Logger;
  parts: {
    catalog: Catalog;
    callerHooks: CallerHooks;
    hooks: { answer(request: unknown): Promise<HookAnswer> };
    health(): Pick<PartsStatus, "ready" | "indexing" | "embedding">;
    status(): PartsStatus;
    hasTabs(): boolean;
  };
  patience: Patience;
  onStop(): void;
  /** Rejects with the reason if the daemon could not start again. */
  onRestart(): Promise<void>;
}

export interface DaemonServer {
  idleMs(): number;
  /** Answers 503 from now on, and resolves once the running calls are answered. */
  drain(): Promise<void>;
  /** Frees the port and drops every connection. */
  close(): Promise<void>;
}

function refusalFor(error: FastifyError, { settings, log }: ServerOptions): HttpError {
  if (error instanceof HttpError) return error;
  if (error instanceof HiveError) return new HttpError(409, error.message, undefined, { code: error.code });
  if (error.statusCode === 413) {
    const problem = `The request is larger than ${settings.maxRequestBytes} bytes.`;
    return new HttpError(413, `${problem} Send less at a time, or raise HIVE_MAX_REQUEST_BYTES.`);
  }
  if (error.statusCode !== undefined && error.statusCode < 500) return new HttpError(error.statusCode, error.message);
  log.error({ err: error }, "request failed");
  return new HttpError(500, "The daemon failed on this request. Its log has the details.");
}

function noSchemas(): never {
  throw new Error("The daemon's routes declare no schemas.");
}

function createApp(options: ServerOptions) {
  const { settings, identity } = options;
  const app = Fastify({
    https: { key: identity.key, cert: identity.certificate, minVersion: "TLSv1.3", maxHeaderSize: MAX_HEADER_BYTES },
    bodyLimit: settings.maxRequestBytes,
    keepAliveTimeout: KEEP_ALIVE_MS,
    exposeHeadRoutes: false,
    // Fastify's own compilers are slow to load.
    schemaController: { compilersFactory: { buildValidator: () => noSchemas, buildSerializer: () => noSchemas } },
  });
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", { parseAs: "buffer" }, (_request, body, done) => done(null, body));

  const checkAddress = addressCheck(settings.port);
  const checkToken = tokenCheck(identity.token);
  app.addHook("onRequest", (request, _reply, done) => {
    checkAddress(request.headers);
    if (request.routeOptions.url !== "/health") checkToken(request.headers);
    done();
  });

  app.setErrorHandler((error: FastifyError, _request, reply) => {
    const refusal = refusalFor(error, options);
    if (refusal.status === 401) reply.header("www-authenticate", "Bearer");
    if (refusal.status === 503) reply.header("retry-after", "1");
    // To close on a client that is still sending would reset the connection before it reads the refusal.
    if (refusal.status === 413) reply.removeHeader("connection");
    reply.code(refusal.status).send(refusal.body);
  });
  app.setNotFoundHandler(() => {
    throw new HttpError(404, "There is no such route. The MCP endpoint is /mcp.");
  });
  return app;
}

export async function startServer(options: ServerOptions): Promise<DaemonServer> {
  const { settings, parts, mode, log } = options;
  const app = createApp(options);
  const mcp = new McpEndpoint(parts.catalog, parts.callerHooks, settings, log);
  const startedAt = performance.now();
  const about = () => ({ version: VERSION, uptime_s: Math.round(performance.now() - startedAt) / 1000 });
  let draining = false;

  app.post("/mcp", (request, reply) => mcp.post(request, reply));
  app.get("/mcp", (request, reply) => mcp.get(request, reply));
  app.delete("/mcp", (request, reply) => mcp.delete(request, reply));

  const runningHooks = new Set<Promise<unknown>>();
  let hookAt = startedAt;
  app.post(HOOK_ROUTE, async (request) => {
    if (draining) throw stopping();
    hookAt = performance.now();
    const answer = parts.hooks.answer(parseBody(request.body));
    runningHooks.add(answer);
    return answer.finally(() => runningHooks.delete(answer));
  });

  app.get("/health", (): HealthReport => {
    if (draining) throw stopping();
    return { status: "ok", ...parts.health(), ...about() };
  });

  app.get("/status", (): StatusReport => {
    if (draining) throw stopping();
    return {
      ...about(),
      pid: process.pid,
      mode,
      profile: settings.profile,
      binding: bindingOf(settings),
      sessions_started: mcp.sessionsStarted,
      relays: mcp.relays,
      ...parts.status(),
    };
  });

  app.post<{ Querystring: { if_unused?: string } }>(STOP_ROUTE, (request, reply) => {
    if (request.query.if_unused === "1" && (mcp.relays > 0 || parts.hasTabs())) {
      throw new HttpError(409, "A host or an editor tab is using the daemon. Close it, or run `hive stop`.");
    }
    reply.code(202).send({ status: "stopping" });
    options.onStop();
  });

  app.post(RESTART_ROUTE, async (_request, reply) => {
    if (draining) throw stopping();
    await options.onRestart();
    return reply.code(202).send({ status: "restarting" });
  });

  // Node's closeAllConnections() misses those that have not finished their handshake.
  const sockets = new Set<Socket>();
  app.server.on("connection", (socket: Socket) => sockets.add(socket.once("close", () => sockets.delete(socket))));

  try {
    await app.ready();
    await listen(app.server, settings.port, options.patience);
  } catch (error) {
    mcp.close();
    throw error;
  }
  app.server.on("error", (error) => log.error({ err: error }, "cannot accept a connection"));

  return {
    idleMs: () => Math.min(mcp.idleMs, performance.now() - hookAt),
    async drain() {
      draining = true;
      await Promise.allSettled([mcp.drain(), ...runningHooks]);
    },
    async close() {
      mcp.close();
      // One turn of the loop lets the last replies and the ends of the streams reach their sockets.
      await new Promise(setImmediate);
      const closed = new Promise((resolve) => app.server.close(resolve));
      for (const socket of sockets) socket.destroy();
      await closed;
    },
  };
}
