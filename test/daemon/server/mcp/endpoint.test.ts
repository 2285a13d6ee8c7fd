import { once } from "node:events";
import { expect, test } from "vitest";
import { INITIALIZE, INTRODUCTION, introduce, started, toolCall } from "../harness.ts";

const PING = { jsonrpc: "2.0", id: "p", method: "ping" };
const cancel = (requestId) => ({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId } });

test("a direct host gets plain JSON answers, and its session id is its caller id", async () => {
  const daemon = await started();
  const { id, opened, post } = await daemon.session();
  expect(opened.json).toMatchObject({ id: 0, result: { serverInfo: { name: "Hive" }, instructions: "Be brief." } });
  expect((await post({ jsonrpc: "2.0", method: "notifications/initialized" })).status).toBe(202);
  expect((await post({ jsonrpc: "2.0", id: 1, method: "tools/list" })).json.result.tools[0].description).toBe(id);
  const { json } = await post(toolCall("x", "echo", { word: "日本" }));
  expect(json).toEqual({ jsonrpc: "2.0", id: "x", result: { content: [{ type: "text", text: '{"word":"日本"}' }] } });
  expect(daemon.calls[0].caller).toMatchObject({ id, name: "tester" });
});

test("the catalog gets the introduction, the meta and the arguments as they were sent", async () => {
  const daemon = await started();
  const { post } = await daemon.session(introduce());
  const call = toolCall(1, "echo", '{"a":1}');
  await post({ ...call, params: { ...call.params, _meta: { "hive/key": "k" } } });
  const { id, cwd, toolsets, ...rules } = INTRODUCTION;
  expect(daemon.calls[0]).toMatchObject({ arguments: '{"a":1}', meta: { "hive/key": "k" } });
  expect(daemon.calls[0].caller).toMatchObject({ id, cwd, toolsets, rules, name: "tester" });
});

test("leaving the introduction out does not lift a session's rules", async () => {
  const daemon = await started();
  const { post } = await daemon.session(introduce());
  await post(toolCall(1, "echo"), { headers: { "hive-caller": undefined } });
  expect(daemon.calls[0].caller.rules.readOnly).toBe(true);
});

test("a bad introduction is refused and nothing runs", async () => {
  const daemon = await started();
  const { post } = await daemon.session();
  const bad = [{ "hive-caller": "" }, { "hive-caller": "%%" }, { "hive-caller": "abcd" }, introduce(null)];
  for (const headers of [...bad, introduce({ ...INTRODUCTION, readOnly: "yes" })]) {
    const { status, json } = await post(toolCall(7, "echo"), { headers });
    expect([status, json.id, json.error.message]).toEqual([400, 7, expect.stringContaining("hive-caller")]);
  }
  expect(daemon.calls).toEqual([]);
});

test("malformed messages get JSON-RPC errors, and the session goes on", async () => {
  const { post } = await (await started()).session();
  const cases = [
    ["{", null, -32700],
    ["", null, -32700],
    [Buffer.from([0x22, 0xff, 0x22]), null, -32700],
    ["null", null, -32600],
    [[], null, -32600],
    [{ id: 3, method: "ping" }, 3, -32600],
    [{ jsonrpc: "2.0", id: null, method: "ping" }, null, -32600],
    [{ jsonrpc: "2.0", id: 4, method: "nothing/here" }, 4, -32601],
    [{ jsonrpc: "2.0", id: 5, method: "tools/call" }, 5, -32602],
    [{ ...INITIALIZE, params: {} }, 0, -32602],
  ];
  for (const [body, id, code] of cases) expect((await post(body)).json).toMatchObject({ id, error: { code } });
  expect((await post(`\uFEFF${JSON.stringify(PING)}\r\n`)).json.result).toEqual({});
});

test("a body past the limit is refused by the setting's name, with or without a length", async () => {
  const { post } = await (await started({ env: { HIVE_MAX_REQUEST_BYTES: "2048" } })).session();
  for (const headers of [{}, { "transfer-encoding": "chunked" }]) {
    const { status, json } = await post(toolCall(1, "echo", { text: "x".repeat(8_000_000) }), { headers });
    expect([status, json.error.message]).toEqual([413, expect.stringContaining("HIVE_MAX_REQUEST_BYTES")]);
    expect((await post(PING)).status).toBe(200);
  }
});

test("a batch is answered as a batch", async () => {
  const { post } = await (await started()).session();
  const { json } = await post([toolCall(1, "echo"), cancel(99), PING]);
  expect(json.map(({ id }) => id).sort()).toEqual([1, "p"]);
});

test("a missing session or an unknown revision is 400, and an ended session is 404", async () => {
  const { post, end } = await (await started()).session();
  expect((await post(PING, { headers: { "mcp-session-id": undefined } })).status).toBe(400);
  expect((await post(PING, { headers: { "mcp-protocol-version": "1999-01-01" } })).status).toBe(400);
  expect((await end()).status).toBe(200);
  expect(await post(PING)).toMatchObject({ status: 404, json: { id: "p" } });
});

test("a cancellation aborts the call and ends its POST with no answer, even for id 0", async () => {
  const daemon = await started();
  const { post } = await daemon.session();
  const reply = post(toolCall(0, "wait"));
  await expect.poll(() => daemon.calls.length).toBe(1);
  await post(cancel(0));
  expect(await reply).toMatchObject({ status: 200, text: "" });
  expect(daemon.calls[0].signal.aborted).toBe(true);
});

test("a lost connection cancels nothing, and a resend under the same id gets its own answer", async () => {
  const daemon = await started();
  const { post } = await daemon.session();
  const connection = new AbortController();
  const lost = post(toolCall(1, "wait", "first"), { signal: connection.signal });
  await expect.poll(() => daemon.calls.length).toBe(1);
  connection.abort();
  await expect(lost).rejects.toThrow();
  const resent = post(toolCall(1, "wait", "second"));
  await expect.poll(() => daemon.calls.length).toBe(2);
  expect(daemon.calls[0].signal.aborted).toBe(false);
  for (const call of daemon.calls) call.release();
  expect((await resent).json).toMatchObject({ id: 1, result: { content: [{ text: '"second"' }] } });
});

test("a call that runs when its session is deleted is still answered", async () => {
  const daemon = await started();
  const { post, end } = await daemon.session();
  const reply = post(toolCall(1, "wait"));
  await expect.poll(() => daemon.calls.length).toBe(1);
  await end();
  daemon.calls[0].release();
  expect((await reply).json.result).toBeDefined();
  expect(daemon.calls[0].signal.aborted).toBe(false);
});

test("only a relay that holds its stream counts as attached", async () => {
  const daemon = await started();
  await (await daemon.session()).attach();
  const relay = await daemon.session(introduce());
  expect(await daemon.status()).toMatchObject({ relays: 0, sessions_started: 2 });
  const replaced = once(await relay.attach(), "end");
  const stream = await relay.attach();
  await replaced;
  expect((await daemon.status()).relays).toBe(1);
  expect((await daemon.send("POST", "/stop?if_unused=1")).status).toBe(409);
  stream.destroy();
  await expect.poll(daemon.status).toMatchObject({ relays: 0 });
  daemon.steer.hasTabs = true;
  expect((await daemon.send("POST", "/stop?if_unused=1")).status).toBe(409);
  daemon.steer.hasTabs = false;
  expect((await daemon.send("POST", "/stop?if_unused=1")).status).toBe(202);
});

test("sessions past the limit are refused by the setting's name", async () => {
  const daemon = await started({ env: { HIVE_MAX_CONNECTIONS: "1" } });
  const first = await daemon.session();
  const { status, json } = (await daemon.session()).opened;
  expect([status, json.error.message]).toEqual([429, expect.stringContaining("HIVE_MAX_CONNECTIONS")]);
  await first.end();
  expect((await daemon.session()).opened.status).toBe(200);
});

test("an idle session expires, and an older one with an open stream does not", async () => {
  const daemon = await started({ env: { HIVE_CONNECTION_IDLE_S: "2", HIVE_MAX_CONNECTIONS: "2" } });
  const attached = await daemon.session();
  await attached.attach();
  const idle = await daemon.session();
  await expect.poll(async () => (await daemon.session()).opened.status).toBe(200);
  expect([(await idle.post(PING)).status, (await attached.post(PING)).status]).toEqual([404, 200]);
});
