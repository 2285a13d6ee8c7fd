/** A daemon that misbehaves on request, over real TLS. */
import { once } from "node:events";
import { createServer } from "node:https";
import { onTestFinished } from "vitest";
import { ensureIdentity } from "../../src/common/security/identity.ts";
import { makePrivateFolder } from "../../src/common/security/private-files.ts";

export function sendJson(response, status, body, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body, null, 1));
}

export const succeed = ({ id }, response) => sendJson(response, 200, { jsonrpc: "2.0", id, result: { ok: true } });

/** `script` holds what to do with each request after `initialize`, in order. When it runs out, requests succeed. */
export async function standIn(box, { script = [], state = box.state } = {}) {
  makePrivateFolder(state);
  const { key, certificate, token } = await ensureIdentity(state);
  const daemon = { requests: [], messages: [], streams: new Set(), connections: 0, vault: box.vault };
  const sessions = new Set();
  let opened = 0;

  const server = createServer({ key, cert: certificate }, async (request, response) => {
    daemon.requests.push(request);
    if (request.headers.authorization !== `Bearer ${token}`) return sendJson(response, 401, {});
    if (request.url === "/status") {
      return sendJson(response, 200, { mode: "foreground", binding: { vault: daemon.vault, worker: "" } });
    }
    const body = Buffer.concat(await request.toArray()).toString();
    const message = body ? JSON.parse(body) : {};
    if (message.method === "initialize") {
      daemon.messages.push(message);
      const session = `${Date.now()}-${++opened}`;
      sessions.add(session);
      const result = { protocolVersion: "2025-11-25" };
      return sendJson(response, 200, { jsonrpc: "2.0", id: message.id, result }, { "mcp-session-id": session });
    }
    if (!sessions.has(request.headers["mcp-session-id"])) return sendJson(response, 404, {});
    if (request.method === "DELETE") return response.end();
    if (request.method === "GET") {
      daemon.streams.add(response.on("close", () => daemon.streams.delete(response)));
      return response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
    }
    daemon.messages.push(message);
    if (message.id === undefined || !message.method) return response.writeHead(202).end();
    (script.shift() ?? succeed)(message, response);
  });
  // closeAllConnections() misses those that are in their handshake.
  const sockets = [];
  server.on("connection", (socket) => sockets.push(socket));
  server.on("secureConnection", () => daemon.connections++);
  await once(server.listen(box.port, "127.0.0.1"), "listening");

  const stop = () => {
    const closed = new Promise((resolve) => server.close(resolve));
    for (const socket of sockets) socket.destroy();
    return closed;
  };
  onTestFinished(stop);
  return Object.assign(daemon, {
    stop,
    forgetSessions: () => sessions.clear(),
    received: (method) => daemon.messages.filter((message) => message.method === method),
  });
}
