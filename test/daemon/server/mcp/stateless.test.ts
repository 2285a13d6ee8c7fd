import { expect, test } from "vitest";
import { INTRODUCTION, introduce, started } from "../harness.ts";

const KEY = "io.modelcontextprotocol/";
const ENVELOPE = {
  [`${KEY}protocolVersion`]: "2026-07-28",
  [`${KEY}clientCapabilities`]: {},
  [`${KEY}clientInfo`]: { name: "tester", version: "1" },
};

function ask(daemon, method, params = {}, { meta = {}, headers = {}, signal = undefined } = {}) {
  const name = params.name ?? params.uri;
  return daemon.send("POST", "/mcp", {
    body: { jsonrpc: "2.0", id: 7, method, params: { ...params, _meta: { ...ENVELOPE, ...meta } } },
    headers: { "mcp-protocol-version": "2026-07-28", "mcp-method": method, "mcp-name": name, ...headers },
    signal,
  });
}

test("a request needs no session, and a direct caller has a name but no id", async () => {
  const daemon = await started();
  expect((await ask(daemon, "server/discover")).json.result).toMatchObject({
    resultType: "complete",
    supportedVersions: ["2026-07-28"],
    instructions: "Be brief.",
    ttlMs: 0,
    _meta: { [`${KEY}serverInfo`]: { name: "Hive" } },
  });
  const headers = { "mcp-name": `=?base64?${Buffer.from("日本").toString("base64")}?=` };
  expect((await ask(daemon, "tools/call", { name: "日本" }, { headers })).status).toBe(200);
  expect(daemon.calls[0].caller).toEqual({ name: "tester" });
  expect((await daemon.status()).sessions_started).toBe(0);
});

test("a bad envelope or header is refused under the request's id, and nothing runs", async () => {
  const daemon = await started();
  const future = {
    meta: { [`${KEY}protocolVersion`]: "2099-01-01" },
    headers: { "mcp-protocol-version": "2099-01-01" },
  };
  const cases = [
    [{ headers: { "mcp-name": "other" } }, { code: -32020 }],
    [{ headers: { "mcp-method": undefined } }, { code: -32020 }],
    [{ headers: { "mcp-protocol-version": "2025-11-25" } }, { code: -32020 }],
    [{ meta: { [`${KEY}clientCapabilities`]: undefined } }, { code: -32602 }],
    [{ meta: { [`${KEY}protocolVersion`]: undefined } }, { code: -32602 }],
    [future, { code: -32022, data: { supported: ["2026-07-28"], requested: "2099-01-01" } }],
  ];
  for (const [options, error] of cases) {
    expect(await ask(daemon, "tools/call", { name: "echo" }, options)).toMatchObject({
      status: 400,
      json: { id: 7, error },
    });
  }
  expect(daemon.calls).toEqual([]);
  expect(await ask(daemon, "ping")).toMatchObject({ status: 404, json: { id: 7, error: { code: -32601 } } });
  expect((await ask(daemon, "resources/read", { uri: "hive://no" })).json.error.code).toBe(-32602);
});

test("hanging up cancels a direct host's read, but not its write, nor a relay's call", async () => {
  const daemon = await started();
  for (const [name, headers] of [
    ["wait", {}],
    ["look", introduce()],
    ["look", {}],
  ]) {
    const connection = new AbortController();
    const before = daemon.calls.length;
    const lost = ask(daemon, "tools/call", { name }, { headers, signal: connection.signal });
    await expect.poll(() => daemon.calls.length).toBe(before + 1);
    connection.abort();
    await expect(lost).rejects.toThrow();
  }
  await expect.poll(() => daemon.calls.map(({ signal }) => signal.aborted)).toEqual([false, false, true]);
});

test("a relay's cancellation ends its own request alone, after the progress so far", async () => {
  const daemon = await started();
  const relay = await daemon.session(introduce());
  const mine = ask(daemon, "tools/call", { name: "wait" }, { headers: introduce(), meta: { progressToken: "p" } });
  await expect.poll(() => daemon.calls.length).toBe(1);
  const other = ask(daemon, "tools/call", { name: "wait" }, { headers: introduce({ ...INTRODUCTION, id: "other" }) });
  await expect.poll(() => daemon.calls.length).toBe(2);
  daemon.calls[0].progress(1, 2);
  await relay.post({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: 7 } });
  const events = (await mine).text.match(/(?<=^data: ).*/gm).map((data) => JSON.parse(data).params);
  expect(events).toEqual([{ progressToken: "p", progress: 1, total: 2 }]);
  expect(daemon.calls.map(({ signal }) => signal.aborted)).toEqual([true, false]);
  daemon.calls[1].release();
  expect((await other).json.result.resultType).toBe("complete");
});

test("a caller gets no log messages, even where its request asked for them", async () => {
  const daemon = await started();
  for (const meta of [{}, { [`${KEY}logLevel`]: "error" }, { [`${KEY}logLevel`]: "info" }]) {
    await ask(daemon, "tools/call", { name: "echo" }, { headers: introduce(), meta });
  }
  expect(daemon.calls.map(({ caller }) => "notify" in caller)).toEqual([false, false, false]);
});

test("a subscription is acknowledged with nothing, and ends", async () => {
  const { text } = await ask(await started(), "subscriptions/listen", { notifications: { toolsListChanged: true } });
  expect(text).toMatch(/acknowledged","params":\{"notifications":\{\}.*"resultType":"complete"/s);
});
