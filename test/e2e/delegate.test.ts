import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { LAUNCHER } from "../../src/common/system/installation.ts";
import { modelServer } from "../support/model-server.ts";
import { sandbox } from "../support/sandbox.ts";

const KEY = "sk-live-9fK2mQ7xW4pL8vB3nR6tY1zC";

async function setUp(env = {}) {
  const model = await modelServer();
  const box = await sandbox({ env: { ...model.workerEnv, HIVE_WORKER_API_KEY: KEY, ...env } });
  async function delegate(args = [], options = {}) {
    const { code, stdout } = await box.run(["delegate", "--prompt", "-", ...args], { input: "Hi", ...options });
    return { code, ...JSON.parse(stdout) };
  }
  return { model, box, delegate };
}

test("hive delegate starts a daemon, and each outcome has its exit code", async () => {
  const { model, box, delegate } = await setUp();
  expect(await delegate()).toMatchObject({ code: 0, status: "ok", output: "An answer.", tokens: 30, degraded: true });
  model.next({ status: 500 });
  expect(await delegate()).toMatchObject({ code: 1, status: "task_failed", degraded: false });
  model.next({ status: 401 });
  expect(await delegate()).toMatchObject({ code: 3, status: "pool_unavailable" });
  model.next({ stall: true });
  expect(await delegate(["--timeout", "0.1"])).toMatchObject({ code: 4, status: "timeout" });
  expect(await delegate(["--max-tokens", "0"])).toMatchObject({ code: 1, status: "task_failed" });

  await box.run(["stop"]);
  const files = readdirSync(box.state, { withFileTypes: true }).filter((entry) => entry.isFile());
  const kept = files.map(({ name }) => readFileSync(join(box.state, name), "latin1")).join("");
  expect(kept).toContain("HTTP 401");
  expect(kept).not.toMatch(/9fK2mQ7x|An answer\./);
});

test("a task is not sent again when the daemon dies under it", async () => {
  const { model, box, delegate } = await setUp();
  const daemon = await box.serve();
  model.next(() => daemon.stop("SIGKILL").then(() => ({ stall: true })));
  expect(await delegate()).toMatchObject({ code: 1, status: "task_failed" });
  expect(model.requests).toHaveLength(1);
});

test("Ctrl-C aborts the request to the model", async () => {
  const { model, box } = await setUp();
  await box.serve();
  const child = spawn(process.execPath, [LAUNCHER, "delegate", "--prompt", "Hi"], { env: box.env });
  onTestFinished(() => child.kill("SIGKILL"));
  model.next(() => ({ stall: child.kill("SIGINT") }));
  expect(await once(child, "exit")).toEqual([1, null]);
  await expect.poll(() => model.requests).toMatchObject([{ aborted: true }]);
});

test("a remote endpoint is reached through HTTP_PROXY", async () => {
  const { model, delegate } = await setUp({ HIVE_WORKER_BASE_URL: "http://models.invalid/v1" });
  const asked = [];
  const proxy = createServer().on("connect", (request, socket) => {
    asked.push(request.url);
    const onward = connect(Number(new URL(model.url).port), "127.0.0.1").on("error", () => {});
    socket.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(onward).pipe(socket);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  const env = { HTTP_PROXY: `http://127.0.0.1:${proxy.address().port}` };
  expect(await delegate([], { env })).toMatchObject({ status: "ok" });
  expect(asked).toEqual(["models.invalid:80"]);
});
