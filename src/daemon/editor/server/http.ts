/** Plain HTTP on the loopback address: the pages' files and their WebSocket. */
import { randomBytes } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import type { Socket } from "node:net";
import { extname, join } from "node:path";
import websocket, { type WebSocket } from "@fastify/websocket";
import fastify, { type FastifyInstance, type FastifyRequest } from "fastify";
import { SOCKET_PATH } from "../../../common/protocol/editor-auth.ts";
import type { Settings } from "../../../common/settings/load.ts";
import { PACKAGE_ROOT } from "../../../common/system/installation.ts";

const QUIET_MS = 10_000;

const HEADERS = {
  "cache-control": "no-store",
  "content-security-policy": "default-src 'none'; frame-ancestors 'none'",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  "x-dns-prefetch-control": "off",
};

const TYPES: ReadonlyMap<string, string> = new Map([
  [".js", "text/javascript; charset=utf-8"],
  [".css", "text/css; charset=utf-8"],
  [".woff2", "font/woff2"],
]);

export interface EditorListener {
  port: number;
  close(): Promise<void>;
}

interface ListenerOptions {
  settings: Settings;
  /** The port of an earlier run. Without it, the system picks a port. */
  earlierPort?: number;
  onSocket(socket: WebSocket, port: number): void;
}

const hostOf = (request: FastifyRequest) => `127.0.0.1:${request.socket.localPort}`;

function refusal(request: FastifyRequest): string | undefined {
  const { host, origin, upgrade } = request.headers;
  if (host !== hostOf(request)) return `The Host header must be ${hostOf(request)}.`;
  // A browser sends no Origin when it loads a page, and always sends one with a WebSocket.
  const isOwn = origin === `http://${host}` || (origin === undefined && upgrade === undefined);
  return isOwn ? undefined : "Only the editor's own page may connect. Run `hive edit` to open it.";
}

function policy(host: string, nonce: string): string {
  return [
    "default-src 'none'",
    "script-src 'self'",
    `style-src 'self' 'nonce-${nonce}'`,
    "font-src 'self'",
    "img-src 'self' blob: data:",
    `connect-src 'self' ws://${host}`,
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join("; ");
}

/** Each HTML file is a page under its bare name, and the other files go by their own. */
async function servePages(app: FastifyInstance): Promise<void> {
  const folder = join(PACKAGE_ROOT, "dist", "page");
  for (const name of await readdir(folder)) {
    const file = join(folder, name);
    const type = TYPES.get(extname(name));
    if (type) app.get(`/${name}`, async (_request, reply) => reply.type(type).send(await readFile(file)));
    if (!name.endsWith(".html")) continue;
    app.get(`/${name.replace(/^index\.html$|\.html$/, "")}`, async (request, reply) => {
      const nonce = randomBytes(18).toString("base64url");
      return reply
        .header("content-security-policy", policy(hostOf(request), nonce))
        .type("text/html; charset=utf-8")
        .send((await readFile(file, "utf8")).replaceAll("%NONCE%", nonce));
    });
  }
}

export async function openListener({ settings, earlierPort, onSocket }: ListenerOptions): Promise<EditorListener> {
  const app = fastify({ bodyLimit: 1, connectionTimeout: QUIET_MS, requestTimeout: QUIET_MS });
  app.server.maxConnections = settings.maxConnections;
  await app.register(websocket, { options: { maxPayload: settings.maxRequestBytes } });
  app.addHook("onRequest", async (request, reply) => {
    reply.headers(HEADERS);
    const why = refusal(request);
    if (why) return reply.code(403).send(why);
  });
  app.get(SOCKET_PATH, { websocket: true }, (socket, request) => onSocket(socket, request.socket.localPort ?? 0));
  await servePages(app);

  const sockets = new Set<Socket>();
  app.server.on("connection", (socket) => sockets.add(socket.once("close", () => sockets.delete(socket))));
  const address = await app.listen({ host: "127.0.0.1", port: earlierPort ?? 0 });
  return {
    port: Number(new URL(address).port),
    async close() {
      app.server.close();
      for (const socket of sockets) socket.destroy();
      await app.close();
    },
  };
}
