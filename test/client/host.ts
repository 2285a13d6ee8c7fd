/** A host that writes raw lines to the built relay. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { expect, onTestFinished } from "vitest";
import { LAUNCHER } from "../../src/common/system/installation.ts";

export const INITIALIZE = {
  jsonrpc: "2.0",
  id: "hello",
  method: "initialize",
  params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "raw-host", version: "1" } },
};

export function rawHost(box, { args = ["client"], env = {} } = {}) {
  const child = spawn(process.execPath, [LAUNCHER, ...args], { env: { ...box.env, ...env }, cwd: box.home });
  const exited = once(child, "close").then(([code]) => code);
  onTestFinished(() => void child.kill("SIGKILL"));
  const heard = [];
  createInterface(child.stdout).on("line", (line) => heard.push(JSON.parse(line)));
  child.stderr.resume();
  child.stdin.on("error", () => {});

  const host = {
    child,
    exited,
    heard,
    send: (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`),
    call: (id, name = "vault_write", args = {}) =>
      host.send({ id, method: "tools/call", params: { name, arguments: args } }),
    async answer(id) {
      const find = () => heard.find((message) => message.id === id && !message.method);
      await expect.poll(find).toBeDefined();
      return find();
    },
    initialize() {
      host.send(INITIALIZE);
      host.send({ method: "notifications/initialized" });
      return host.answer(INITIALIZE.id);
    },
    /** Ends the input, and resolves with the ids of all that the relay wrote. */
    async finish() {
      child.stdin.end();
      expect(await exited).toBe(0);
      return heard.map((message) => message.id);
    },
  };
  return host;
}
