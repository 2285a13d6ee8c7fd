/** Runs the real lifecycle and listener in this process, over a small catalog that the test steers. */
import { mkdirSync, readFileSync } from "node:fs";
import { Agent, request } from "node:https";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { loadSettings } from "../../../src/common/settings/load.ts";
import { live } from "../../../src/daemon/server/lifecycle/lifecycle.ts";
import { tempFolder } from "../../support/files.ts";
import { freePort } from "../../support/ports.ts";

export const INITIALIZE = {
  jsonrpc: "2.0",
  id: 0,
  method: "initialize",
  params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "tester", version: "1" } },
};

export const INTRODUCTION = {
  id: "relay-1",
  cwd: "/home/zoë/日本",
  toolsets: ["vault"],
  readOnly: true,
  hiddenPaths: ["private/**"],
  writablePaths: [],
};

export const introduce = (value = INTRODUCTION) => ({
  "hive-caller": Buffer.from(JSON.stringify(value)).toString("base64url"),
});

export const toolCall = (id, name, args = {}) => ({
  jsonrpc: "2.0",
  id,
  method: "tools/call",
  params: { name, arguments: args },
});

/** A daemon that is not yet started. The tools `wait` and `look` run until their entry in `calls` is released. */
export async function prepare({ env: extra = {}, mode = "foreground", vault = true, drainStepMs = undefined } = {}) {
  const home = tempFolder();
  if (vault) mkdirSync(join(home, "Projects/knowledge"), { recursive: true });
  const port = await freePort();
  const env = { HOME: home, HIVE_DAEMON_PORT: String(port), ...extra };
  const state = loadSettings({ HOME: home, HIVE_PROFILE: env.HIVE_PROFILE }).stateDir;
  const agent = new Agent({ keepAlive: true });
  onTestFinished(() => agent.destroy());
  const calls = [];
  const events = [];
  const departed = [];
  const steer = { busy: false, hasTabs: false, close: async () => {} };
  const callerHooks = { attached() {}, left: (id) => departed.push(id) };
  const catalog = {
    instructions: "Be brief.",
    listTools: (caller) => [
      { name: "echo", description: caller.id, inputSchema: { type: "object" } },
      { name: "look", inputSchema: { type: "object" }, annotations: { readOnlyHint: true } },
    ],
    async callTool(call) {
      await new Promise((release) => {
        calls.push({ ...call, release });
        if (call.name !== "wait" && call.name !== "look") release();
      });
      return { content: [{ type: "text", text: JSON.stringify(call.arguments) }] };
    },
  };

  function launch() {
    const stop = new AbortController();
    const run = { stdout: "", stderr: "", stop: (reason = "SIGTERM") => stop.abort(reason) };
    run.exited = live({
      mode,
      drainStepMs,
      signal: stop.signal,
      readSettings: () => loadSettings(env),
      print: (text) => (run.stdout += `${text}\n`),
      printError: (text) => (run.stderr += `${text}\n`),
      async startParts(settings) {
        events.push(`start ${settings.vaultPath}`);
        const close = () => steer.close().then(() => events.push("close"));
        const health = () => ({ ready: true, indexing: false });
        return {
          catalog,
          callerHooks,
          health,
          status: health,
          hasTabs: () => steer.hasTabs,
          busy: () => steer.busy,
          close,
        };
      },
    });
    onTestFinished(async () => {
      for (const call of calls) call.release();
      run.stop();
      await run.exited;
    });
    return run;
  }

  const read = (name) => readFileSync(join(state, name), "utf8");

  /** Resolves when the head of the response arrives. A header set to undefined is left out. */
  const open = (method, path, { body, headers, ...more } = {}) =>
    new Promise((resolve, reject) => {
      const all = { authorization: `Bearer ${read("daemon.token")}`, "content-type": "application/json", ...headers };
      const sent = Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
      const target = { host: "127.0.0.1", servername: "", port, method, path, agent, ca: read("daemon.crt") };
      request({ ...target, headers: sent, ...more }, resolve)
        .on("error", reject)
        .end(typeof body === "string" || body instanceof Buffer ? body : JSON.stringify(body));
    });

  async function send(method, path, options) {
    const response = await open(method, path, options);
    const text = Buffer.concat(await response.toArray()).toString();
    const json = response.headers["content-type"]?.includes("json") ? JSON.parse(text) : undefined;
    return { status: response.statusCode, headers: response.headers, text, json };
  }

  async function session(introduction = {}) {
    const opened = await send("POST", "/mcp", { body: INITIALIZE, headers: introduction });
    const id = opened.headers["mcp-session-id"];
    const headers = { "mcp-session-id": id, ...introduction };
    return {
      id,
      opened,
      post: (body, more = {}) => send("POST", "/mcp", { ...more, body, headers: { ...headers, ...more.headers } }),
      attach: async () => (await open("GET", "/mcp", { headers })).on("error", () => {}).resume(),
      end: () => send("DELETE", "/mcp", { headers }),
    };
  }

  const status = async () => (await send("GET", "/status")).json;
  return { home, state, port, env, calls, events, departed, steer, launch, read, send, session, status };
}

export async function started(options) {
  const daemon = await prepare(options);
  const run = daemon.launch();
  await expect.poll(() => run.stdout + run.stderr).toContain("Endpoint");
  return { ...daemon, run };
}
