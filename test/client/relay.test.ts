import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { CALLER_HEADER, META_ERROR, META_FIRST_SENT, META_KEY } from "../../src/common/protocol/daemon.ts";
import { ensureIdentity, rotateIdentity } from "../../src/common/security/identity.ts";
import { LAUNCHER } from "../../src/common/system/installation.ts";
import { isRunning } from "../../src/common/system/process.ts";
import { tempFolder } from "../support/files.ts";
import { sandbox } from "../support/sandbox.ts";
import { INITIALIZE, rawHost } from "./host.ts";
import { sendJson, standIn, succeed } from "./stand-in.ts";

const drop = (_message, response) => response.destroy();
const drain = (_message, response) => sendJson(response, 503, {});
const hold = () => {};
const event = (message) => `data: ${JSON.stringify({ jsonrpc: "2.0", ...message })}\n\n`;
const metas = (daemon) => daemon.received("tools/call").map((call) => call.params._meta);

async function attached(script = [], options = {}) {
  const box = await sandbox();
  const daemon = await standIn(box, { script });
  const host = rawHost(box, options);
  await host.initialize();
  await expect.poll(() => daemon.streams.size).toBe(1);
  return { box, daemon, host };
}

test("every request introduces the same caller, and calls share a connection but not a key", async () => {
  const { box, daemon, host } = await attached([], { args: ["client", "--read-only", "--tools", "vault"] });
  for (let id = 0; id < 20; id++) {
    host.call(id);
    await host.answer(id);
  }
  await host.finish();
  const callers = [...new Set(daemon.requests.map((request) => request.headers[CALLER_HEADER]))];
  expect(callers.map((caller) => JSON.parse(Buffer.from(caller, "base64url")))).toMatchObject([
    { cwd: box.home, readOnly: true, toolsets: ["vault"] },
  ]);
  expect(new Set(metas(daemon).map((meta) => meta[META_KEY])).size).toBe(20);
  expect(daemon.connections).toBeLessThanOrEqual(3);
  expect(daemon.requests.at(-1).method).toBe("DELETE");
});

test("a slow call holds up no other, and once cancelled it is neither answered nor resent", async () => {
  let held = null;
  const { daemon, host } = await attached([(_message, response) => (held = response)]);
  host.call(1);
  await expect.poll(() => held).toBeTruthy();
  host.call(2);
  await host.answer(2);
  host.send({ method: "notifications/cancelled", params: { requestId: 1 } });
  await expect.poll(() => daemon.received("notifications/cancelled")).toHaveLength(1);
  held.end();
  host.call(3);
  expect(await host.finish()).toEqual(["hello", 2, 3]);
  expect(metas(daemon)).toHaveLength(3);
});

test("a call that is cancelled while it waits for the daemon never reaches it", async () => {
  const { box, daemon, host } = await attached();
  await daemon.stop();
  host.call(1);
  host.send({ method: "notifications/cancelled", params: { requestId: 1 } });
  host.child.stdin.write("the relay has read this far\n");
  await host.answer(null);
  const next = await standIn(box);
  host.call(2);
  expect(await host.finish()).toEqual(["hello", null, 2]);
  expect(next.received("tools/call").map((call) => call.id)).toEqual([2]);
});

test("a call whose answer is lost is resent under its key, and says when it was first sent", async () => {
  const cutShort = (_message, response) =>
    response.writeHead(200, { "content-length": 99 }).write('{"result":', () => response.destroy());
  const { daemon, host } = await attached([drop, cutShort]);
  host.call(1);
  expect(await host.finish()).toEqual(["hello", 1]);
  expect(host.heard[1].result).toEqual({ ok: true });
  const [first, second, third] = metas(daemon);
  expect(first).toEqual({ [META_KEY]: expect.any(String) });
  expect(second).toEqual({ ...first, [META_FIRST_SENT]: expect.any(Number) });
  expect(third).toEqual(second);
});

test("a call that was turned away unstarted is resent as new, even delegate_task", async () => {
  const { daemon, host } = await attached([drain]);
  daemon.forgetSessions();
  host.call(1, "delegate_task");
  expect((await host.answer(1)).result).toEqual({ ok: true });
  expect(metas(daemon).map(Object.keys)).toEqual([[META_KEY], [META_KEY]]);
});

test("delegate_task is never resent once it may have arrived", async () => {
  const { daemon, host } = await attached([drop]);
  host.call(1, "delegate_task");
  expect((await host.answer(1)).error.data[META_ERROR]).toBe("OUTCOME_UNKNOWN");
  expect(metas(daemon)).toHaveLength(1);
});

test("a call that breaks the connection every time ends in one error", async () => {
  const { host } = await attached(Array(100).fill(drop));
  host.call(1);
  expect(await host.finish()).toEqual(["hello", 1]);
  expect(host.heard[1].error.message).toContain("may have been carried out");
});

test("after a restart with new credentials the relay attaches again unasked and unseen", async () => {
  const { box, daemon, host } = await attached();
  await daemon.stop();
  await rotateIdentity(box.state);
  const next = await standIn(box);
  await expect.poll(() => next.streams.size).toBe(1);
  expect(next.messages).toMatchObject([INITIALIZE, { method: "notifications/initialized" }]);
  host.call(1);
  expect(await host.finish()).toEqual(["hello", 1]);
});

test("a daemon that comes back on another vault is refused, naming both", async () => {
  const { box, daemon, host } = await attached();
  daemon.vault = "/another/vault";
  daemon.forgetSessions();
  host.call(1);
  const { message } = (await host.answer(1)).error;
  for (const part of [box.vault, "/another/vault", "HIVE_PROFILE"]) expect(message).toContain(part);
  expect(metas(daemon)).toEqual([]);
});

test("a relay that was given no vault takes the daemon's", async () => {
  const { host } = await attached([], { env: { HIVE_VAULT_PATH: "" } });
  host.call(1);
  expect((await host.answer(1)).result).toEqual({ ok: true });
});

test("streamed messages arrive as they are sent, and the host's answers go back", async () => {
  let stream = null;
  const { daemon, host } = await attached([
    (_message, response) => {
      stream = response.writeHead(200, { "content-type": "text/event-stream" });
      stream.write(event({ method: "notifications/progress" }));
    },
  ]);
  host.call(1);
  await expect.poll(() => host.heard.at(-1).method).toBe("notifications/progress");
  for (const open of daemon.streams) open.write(event({ id: 1, method: "roots/list" }));
  await expect.poll(() => host.heard.at(-1).method).toBe("roots/list");
  host.send({ id: 1, result: { roots: [] } });
  await expect.poll(() => daemon.messages.at(-1).result).toEqual({ roots: [] });
  stream.end(event({ id: 1, result: { done: true } }));
  expect((await host.answer(1)).result).toEqual({ done: true });
});

test.each([200, 400])("an error with a null id and HTTP %i gets the request's id back", async (status) => {
  const error = { code: -32602, message: "Bad." };
  const { host } = await attached([(_message, response) => sendJson(response, status, { id: null, error })]);
  host.call("a");
  expect(await host.answer("a")).toEqual({ jsonrpc: "2.0", id: "a", error });
});

test("bad lines each get an error, and the relay goes on", async () => {
  const { host } = await attached([hold], { env: { HIVE_MAX_REQUEST_BYTES: "1024" } });
  host.child.stdin.write('{oops\n\n[]\n{"id":1}\n');
  host.child.stdin.write(Buffer.from('{"jsonrpc":"2.0","id":2,"method":"caf\xe9"}\n', "latin1"));
  host.call(3, "vault_write", { content: "x".repeat(200_000) });
  host.child.stdin.write('\uFEFF{"jsonrpc":"2.0","id":4,"method":"ping"}\r\n');
  host.call(4);
  await host.answer(4);
  expect(host.heard.slice(1).map(({ id, error }) => [id, error.code])).toEqual([
    [null, -32700],
    [null, -32600],
    [1, -32600],
    [2, -32700],
    [3, -32600],
    [4, -32600],
  ]);
  expect(host.heard[5].error.message).toContain("HIVE_MAX_REQUEST_BYTES");
  expect(host.heard[6].error.message).toContain("still running");
});

test("a listener with another certificate is sent nothing, whatever the environment says", async () => {
  const box = await sandbox({ env: { NODE_TLS_REJECT_UNAUTHORIZED: "0" } });
  await ensureIdentity(box.state);
  const other = await standIn(box, { state: tempFolder() });
  const host = rawHost(box);
  expect((await host.initialize()).error.data[META_ERROR]).toBe("DAEMON_UNVERIFIED");
  expect(await host.exited).toBe(1);
  const status = await box.run(["status", "--json"]);
  expect([status.code, JSON.parse(status.stdout).state]).toEqual([1, "unverified"]);
  expect(other.requests).toEqual([]);
});

test("a token that others can read is not used", async () => {
  const box = await sandbox();
  const daemon = await standIn(box);
  chmodSync(join(box.state, "daemon.token"), 0o644);
  const host = rawHost(box);
  expect((await host.initialize()).error.message).toContain("not owner-only");
  expect([await host.exited, daemon.requests]).toEqual([1, []]);
});

test("without a daemon each request is told how to start one, and works once it runs", async () => {
  const box = await sandbox({ env: { HIVE_CLIENT_RECONNECT_WINDOW_S: "0" } });
  const host = rawHost(box);
  expect((await host.initialize()).error).toMatchObject({
    code: -32000,
    message: expect.stringContaining("hive serve"),
  });
  await standIn(box);
  host.call(1);
  expect((await host.answer(1)).result).toEqual({ ok: true });
});

test("the relay answers what it owes before it leaves at the end of its input", async () => {
  let release = null;
  const { host } = await attached([(message, response) => (release = () => succeed(message, response))]);
  host.child.stdin.end('{"jsonrpc":"2.0","id":1,"method":"ping"}');
  await expect.poll(() => release).toBeTruthy();
  release();
  expect([await host.exited, host.heard.at(-1).id]).toEqual([0, 1]);
});

test("the relay leaves when its output breaks", async () => {
  const { host } = await attached();
  host.child.stdout.destroy();
  host.call(1);
  expect(await host.exited).toBe(0);
});

test("the relay leaves when its parent dies, though its input stays open", async () => {
  const box = await sandbox();
  const daemon = await standIn(box);
  const launcher = `const relay = require("node:child_process").spawn(process.execPath, process.argv.slice(1), { stdio: [3, "ignore", "ignore"] });
    console.log(relay.pid);`;
  const stdio = ["ignore", "pipe", "ignore", "pipe"];
  const parent = spawn(process.execPath, ["-e", launcher, LAUNCHER, "client"], { env: box.env, stdio });
  onTestFinished(() => void parent.stdio[3].destroy());
  const relay = Number.parseInt(await once(parent.stdout, "data"), 10);
  parent.stdio[3].write(`${JSON.stringify(INITIALIZE)}\n`);
  await expect.poll(() => daemon.streams.size).toBe(1);
  parent.kill("SIGKILL");
  await expect.poll(() => isRunning(relay)).toBe(false);
  expect(daemon.requests.at(-1).method).toBe("DELETE");
});
