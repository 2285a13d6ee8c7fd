import { on, once } from "node:events";
import { existsSync, statSync, writeFileSync } from "node:fs";
import { createServer, get } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import { prove } from "../../../../src/common/protocol/editor-auth.ts";
import { EditorServer } from "../../../../src/daemon/editor/server/server.ts";
import { tempFolder } from "../../../support/files.ts";
import { silent, testSettings } from "../../../support/parts.ts";

const OPEN = { readOnly: false, hiddenPaths: [], writablePaths: [] };
const NARROW = { ...OPEN, hiddenPaths: ["diary"] };

async function started(settings = testSettings(tempFolder())) {
  const daemonEditor = {
    attach: vi.fn((send) => ({ receive: (message) => send({ echo: message }), close: vi.fn() })),
  };
  const editorServer = new EditorServer({ settings, log: silent, editor: daemonEditor });
  onTestFinished(() => editorServer.close());
  await editorServer.start();
  return { editorServer, daemonEditor, settings, file: join(settings.stateDir, "editor-tabs.json") };
}

function parts(link) {
  const { port, hash } = new URL(link);
  return { port: Number(port), ...Object.fromEntries(new URLSearchParams(hash.slice(1))) };
}

async function dial(port, options = { origin: `http://127.0.0.1:${port}` }) {
  const socket = new WebSocket(`ws://127.0.0.1:${port}/socket`, options);
  onTestFinished(() => socket.terminate());
  const closed = new Promise((resolve) => socket.on("close", resolve));
  await once(socket, "open");
  const messages = on(socket, "message");
  async function ask(message) {
    socket.send(typeof message === "string" ? message : JSON.stringify(message));
    return JSON.parse((await messages.next()).value[0]);
  }
  return { socket, closed, ask };
}

async function enter(editorServer, access = [NARROW]) {
  const { port, ticket } = parts(await editorServer.link({ access }));
  const line = await dial(port);
  return { ...line, port, ticket, ...(await line.ask({ type: "ticket", ticket })) };
}

async function resume({ port, tab, secret }, provenPort = port) {
  const line = await dial(port);
  const offer = await line.ask({ type: "resume", tab, nonce: "n" });
  const challenge = { port, tabNonce: "n", serverNonce: offer.nonce };
  expect(offer.proof).toBe(await prove(secret, "door", challenge));
  const proof = await prove(secret, "tab", { ...challenge, port: provenPort });
  return { ...line, answer: await line.ask({ type: "proof", proof }) };
}

const status = (port, path, headers = {}) =>
  new Promise((resolve) => {
    get({ host: "127.0.0.1", port, path, headers, agent: false }, (response) =>
      resolve(response.resume().statusCode),
    ).on("error", (error) => resolve(error.code));
  });

test("a ticket lets one tab in, with the policy of whoever asked, and its key serves reloads", async () => {
  const { editorServer, daemonEditor } = await started();
  const tab = await enter(editorServer);
  expect(await tab.ask({ type: "front" })).toEqual({ echo: { type: "front" } });
  expect(await (await dial(tab.port)).ask({ type: "ticket", ticket: tab.ticket })).toMatchObject({ type: "denied" });
  expect(await (await dial(tab.port)).ask({ type: "key", key: tab.key })).toMatchObject({ type: "welcome" });
  expect(daemonEditor.attach.mock.calls.map(([, access]) => access)).toEqual([[NARROW], [NARROW]]);
});

test("a ticket expires after two minutes", async () => {
  const { editorServer } = await started();
  const { port, ticket } = parts(await editorServer.link({ access: [] }));
  const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 120_000);
  onTestFinished(() => clock.mockRestore());
  expect((await (await dial(port)).ask({ type: "ticket", ticket })).message).toContain("hive edit");
});

test("another Host or Origin is refused, and there is no MCP route", async () => {
  const { editorServer } = await started();
  const { port } = parts(await editorServer.link({ access: [] }));
  for (const origin of [
    undefined,
    "null",
    "http://127.0.0.1",
    `http://localhost:${port}`,
    `https://127.0.0.1:${port}`,
  ]) {
    await expect(dial(port, { origin })).rejects.toThrow("403");
  }
  for (const host of ["127.0.0.1", `localhost:${port}`, `notes.example:${port}`]) {
    expect(await status(port, "/", { host })).toBe(403);
    await expect(dial(port, { origin: `http://${host}`, headers: { host } })).rejects.toThrow("403");
  }
  expect(await status(port, "/mcp")).toBe(404);
});

test("nothing reaches the editor before a proof, and a message past the limit ends the socket", async () => {
  const { editorServer, daemonEditor } = await started(testSettings(tempFolder(), { HIVE_MAX_REQUEST_BYTES: "4096" }));
  const { port } = parts(await editorServer.link({ access: [] }));
  for (const message of ["{", "null", { type: "front" }, { type: "move", push: {} }, { type: "key", key: "" }]) {
    expect(await (await dial(port)).ask(message)).toMatchObject({ type: "denied" });
  }
  expect(daemonEditor.attach).not.toHaveBeenCalled();
  const tab = await enter(editorServer);
  tab.socket.send("x".repeat(4097));
  expect(await tab.closed).toBe(1009);
});

test("a tab resumes after a lost connection, but not with a proof for another port", async () => {
  const { editorServer, daemonEditor } = await started();
  const tab = await enter(editorServer);
  tab.socket.terminate();
  await expect.poll(() => daemonEditor.attach.mock.results[0].value.close).toHaveBeenCalledOnce();
  expect((await resume(tab, tab.port + 1)).answer.type).toBe("denied");
  expect((await resume(tab)).answer.type).toBe("resumed");
});

test("after a restart a tab goes on at its old port, under both policies, with a new key for reloads", async () => {
  const first = await started();
  const tab = await enter(first.editorServer);
  await first.editorServer.close();
  if (process.platform !== "win32") expect(statSync(first.file).mode & 0o777).toBe(0o600);
  const { daemonEditor } = await started({ ...first.settings, readOnly: true });
  expect((await (await dial(tab.port)).ask({ type: "key", key: tab.key })).type).toBe("denied");

  const line = await resume(tab);
  expect(await line.ask({ type: "front" })).toEqual({ echo: { type: "front" } });
  line.socket.close(1001);
  expect((await (await dial(tab.port)).ask({ type: "key", key: line.answer.key })).type).toBe("welcome");
  const both = [{ ...OPEN, readOnly: true }, NARROW];
  expect(daemonEditor.attach.mock.calls.map(([, access]) => access)).toEqual([both, both]);
});

test("an old port that another program holds is taken once it is free", async () => {
  const first = await started();
  const { port } = await enter(first.editorServer);
  await first.editorServer.close();
  const holder = createServer().listen(port, "127.0.0.1");
  await once(holder, "listening");
  await started(first.settings);
  await once(holder.close(), "close");
  await expect.poll(() => status(port, "/")).toBe(200);
});

test("a closed tab is forgotten, and a damaged record stops nothing", async () => {
  const { editorServer, file, settings } = await started();
  (await enter(editorServer)).socket.close(1001);
  await expect.poll(() => existsSync(file)).toBe(false);
  writeFileSync(file, "[{");
  expect((await enter((await started(settings)).editorServer)).type).toBe("welcome");
});
