import { once } from "node:events";
import { createServer } from "node:http";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { expect, onTestFinished, test } from "vitest";
import { Session } from "../../../../src/daemon/server/mcp/session.ts";
import { freePort } from "../../../support/ports.ts";

test("a call can report progress and ask the SDK's client for its roots before it answers", async () => {
  const session = new Session(undefined);
  const server = new Server({ name: "s", version: "1" }, { capabilities: { tools: {} } });
  server.fallbackRequestHandler = async (_request, { _meta, requestId, sendNotification }) => {
    const params = { progressToken: _meta.progressToken, progress: 1 };
    await sendNotification({ method: "notifications/progress", params });
    const { roots } = await server.listRoots(undefined, { relatedRequestId: requestId });
    return { content: [{ type: "text", text: roots[0].uri }] };
  };
  await server.connect(session);
  const http = createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const message = JSON.parse(Buffer.concat(await request.toArray()).toString());
    session.post([message], response, { isBatch: false, introduction: undefined });
  }).listen(await freePort(), "127.0.0.1");
  onTestFinished(() => http.close().closeAllConnections());
  await once(http, "listening");

  const client = new Client({ name: "c", version: "1" }, { capabilities: { roots: {} } });
  client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: "file:///project" }] }));
  await client.connect(new StreamableHTTPClientTransport(new URL(`http://127.0.0.1:${http.address().port}`)));
  onTestFinished(() => client.close());
  const progress = [];
  const result = await client.callTool({ name: "any" }, undefined, { onprogress: (step) => progress.push(step) });
  expect([result.content[0].text, progress]).toEqual(["file:///project", [{ progress: 1 }]]);
});
