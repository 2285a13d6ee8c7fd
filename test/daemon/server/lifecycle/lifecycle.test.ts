import { execFileSync } from "node:child_process";
import { chmodSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { rotateIdentity } from "../../../../src/common/security/identity.ts";
import { LAUNCHER } from "../../../../src/common/system/installation.ts";
import { isListening } from "../../../../src/common/system/port-holder.ts";
import { writeFiles } from "../../../support/files.ts";
import { INITIALIZE, introduce, prepare, started, toolCall } from "../harness.ts";

const configure = ({ home }, text) => writeFiles(home, { ".config/hive/hive.env": text });
const banners = (run) => run.stdout.match(/Endpoint/g)?.length;

test("health is open to all, and every other route needs the token", async () => {
  const { send, read } = await started();
  const health = await send("GET", "/health", { headers: { authorization: undefined } });
  expect(Object.keys(health.json).sort()).toEqual(["indexing", "ready", "status", "uptime_s", "version"]);
  for (const route of ["POST /mcp", "GET /mcp", "DELETE /mcp", "GET /status", "POST /stop", "POST /restart"]) {
    for (const authorization of [undefined, "Bearer ", `Bearer ${read("daemon.token")}x`, read("daemon.token")]) {
      expect((await send(...route.split(" "), { headers: { authorization } })).status).toBe(401);
    }
  }
});

test("a foreign Host or Origin is refused, even with the token", async () => {
  const { send, port } = await started();
  const foreign = [{ host: `hive.invalid:${port}` }, { host: "127.0.0.1:1" }, { origin: "null" }];
  for (const headers of [...foreign, { origin: `http://127.0.0.1:${port}` }]) {
    expect((await send("GET", "/health", { headers })).status).toBe(403);
  }
  expect((await send("GET", "/status", { headers: { origin: `https://127.0.0.1:${port}` } })).status).toBe(200);
});

test("TLS 1.2 is refused", async () => {
  const { send } = await started();
  await expect(send("GET", "/health", { maxVersion: "TLSv1.2", agent: false })).rejects.toThrow(/protocol version/);
});

test("the state folder is private, and neither the output nor the log shows the token", async () => {
  const { state, run, read, session, port } = await started({ env: { HIVE_LOG_LEVEL: "debug" } });
  await session();
  run.stop();
  expect(await run.exited).toBe(0);
  expect(statSync(state).mode & 0o777).toBe(0o700);
  expect(read("daemon.port")).toBe(String(port));
  const log = read(`hive-${process.pid}.log`);
  expect(log).toMatch(/daemon\.started.*daemon\.stopped/s);
  expect(log + run.stdout + run.stderr).not.toContain(read("daemon.token"));
});

test("the line for a host survives a shell, and carries the profile", async () => {
  const daemon = await prepare({ env: { HIVE_PROFILE: "work" } });
  const dbPath = join(daemon.home, "it's $HOME here/worker.db");
  daemon.env.HIVE_DB_PATH = dbPath;
  const run = daemon.launch();
  await expect.poll(() => banners(run)).toBe(1);
  const line = run.stdout.trimEnd().split("\n").at(-1);
  expect(execFileSync("sh", ["-c", `printf '%s|' ${line}`], { encoding: "utf8" })).toBe(
    `HIVE_DB_PATH=${dbPath}|${process.execPath}|${LAUNCHER}|connect|claude-code|--hooks|--profile|work|--port|${daemon.port}|`,
  );
});

test("a second daemon says that one runs, and leaves with 0", async () => {
  const daemon = await started();
  const second = daemon.launch();
  expect(await second.exited).toBe(0);
  expect(second.stdout).toContain("already running");
  expect(daemon.events).toHaveLength(1);
});

test("a bad setting or an exposed key stops the start with the reason", async () => {
  const daemon = await prepare();
  configure(daemon, "HIVE_MAX_CONNECTIONS=many");
  const first = daemon.launch();
  expect([await first.exited, first.stderr]).toEqual([1, expect.stringContaining("HIVE_MAX_CONNECTIONS")]);
  configure(daemon, "");
  await rotateIdentity(daemon.state);
  chmodSync(join(daemon.state, "daemon.key"), 0o644);
  const second = daemon.launch();
  expect([await second.exited, second.stderr]).toEqual([1, expect.stringContaining("rotate-identity")]);
  expect(daemon.read(`hive-${process.pid}.log`)).toContain("not owner-only");
});

test("a stop refuses new calls with 503, answers running ones, and only then closes the parts", async () => {
  const daemon = await started();
  const { post, attach } = await daemon.session(introduce());
  await attach();
  const running = post(toolCall(1, "wait", "x".repeat(5_000_000)));
  await expect.poll(() => daemon.calls.length).toBe(1);
  expect((await daemon.send("POST", "/stop")).status).toBe(202);
  expect(await post(toolCall(2, "echo"))).toMatchObject({ status: 503, json: { id: 2 } });
  expect((await post(INITIALIZE)).status).toBe(503);
  expect([daemon.calls.length, daemon.events.length]).toEqual([1, 1]);
  daemon.calls[0].release();
  expect((await running).json.result.content[0].text).toHaveLength(5_000_002);
  expect(await daemon.run.exited).toBe(0);
  expect(daemon.events.at(-1)).toBe("close");
  expect(await isListening(daemon.port)).toBe(false);
});

test("a call and parts that never end do not hold up the stop", async () => {
  const daemon = await started({ drainStepMs: 50 });
  daemon.steer.close = () => new Promise(() => {});
  const cut = expect((await daemon.session()).post(toolCall(1, "wait"))).rejects.toThrow();
  await expect.poll(() => daemon.calls.length).toBe(1);
  daemon.run.stop();
  expect(await daemon.run.exited).toBe(1);
  expect(daemon.run.stderr).toContain("did not finish");
  await cut;
});

test("a defect closes the parts and ends with 1", async () => {
  const { run, events } = await started();
  run.stop(new TypeError("oops"));
  expect([await run.exited, events.at(-1), run.stderr]).toEqual([1, "close", expect.stringContaining("oops")]);
});

test("a restart applies new settings, and refuses bad ones with the reason", async () => {
  const daemon = await started();
  const { post } = await daemon.session();
  configure(daemon, "HIVE_WATCH=never");
  const refused = await daemon.send("POST", "/restart");
  expect([refused.status, refused.json.error.message]).toEqual([409, expect.stringContaining("HIVE_WATCH")]);
  expect((await post(toolCall(1, "echo"))).status).toBe(200);

  configure(daemon, `HIVE_VAULT_PATH=${daemon.home}`);
  expect((await daemon.send("POST", "/restart")).status).toBe(202);
  await expect.poll(() => banners(daemon.run)).toBe(2);
  expect(daemon.events.slice(1)).toEqual(["close", `start ${daemon.home}`]);
  expect((await post(toolCall(2, "echo"))).status).toBe(404);
  expect((await daemon.status()).binding.vault).toBe(daemon.home);
});

test("a restart that could not load its identity is refused", async () => {
  const daemon = await started();
  const key = join(daemon.state, "daemon.key");
  writeFileSync(key, readFileSync(key).subarray(0, 100));
  const { status, json } = await daemon.send("POST", "/restart");
  expect([status, json.error.message]).toEqual([409, expect.stringContaining("daemon.key")]);
  expect((await daemon.send("GET", "/health")).status).toBe(200);
});

test("a stop during a restart wins", async () => {
  const daemon = await started();
  const running = (await daemon.session()).post(toolCall(1, "wait"));
  await expect.poll(() => daemon.calls.length).toBe(1);
  await daemon.send("POST", "/restart");
  await daemon.send("POST", "/stop");
  daemon.calls[0].release();
  await running;
  expect([await daemon.run.exited, banners(daemon.run)]).toEqual([0, 1]);
});

test("without a vault it says how to set one, and moves to the one that the settings come to name", async () => {
  const daemon = await started({ vault: false });
  expect(daemon.run.stdout).toMatch(/hive init \[path\].*HIVE_VAULT_PATH/);
  configure(daemon, "HIVE_WATCH=never");
  await expect.poll(() => daemon.run.stderr).toContain("HIVE_WATCH");
  configure(daemon, `HIVE_VAULT_PATH=${daemon.home}`);
  await expect.poll(() => daemon.events.at(-1)).toBe(`start ${daemon.home}`);
});

test("a certificate that expires while the daemon runs is renewed, and the token stays", async () => {
  const daemon = await prepare();
  const old = await rotateIdentity(daemon.state, Date.now() - 397 * 86_400_000 + 63_000);
  daemon.launch();
  await expect.poll(() => daemon.read("daemon.crt")).not.toBe(old.certificate);
  await expect.poll(daemon.status).toMatchObject({ pid: process.pid });
  expect(daemon.read("daemon.token")).toBe(old.token);
});

test("an on-demand daemon stays while the parts are busy or a relay is attached, then leaves", async () => {
  const daemon = await prepare({ mode: "on-demand", env: { HIVE_IDLE_EXIT_S: "0.1" } });
  const outlast = async () => {
    await expect.poll(daemon.status).toBeDefined();
    const { uptime_s } = await daemon.status();
    await expect.poll(async () => (await daemon.status()).uptime_s).toBeGreaterThan(uptime_s + 0.3);
  };
  daemon.steer.busy = true;
  const run = daemon.launch();
  await outlast();
  const stream = await (await daemon.session(introduce())).attach();
  daemon.steer.busy = false;
  await outlast();
  stream.destroy();
  expect(await run.exited).toBe(0);
});

test("as a service, a taken port and a damaged identity end the daemon with 78", async () => {
  const holder = await started();
  const daemon = await prepare({ mode: "service", env: { HIVE_DAEMON_PORT: String(holder.port) } });
  const refused = daemon.launch();
  expect([await refused.exited, refused.stderr]).toEqual([78, expect.stringContaining("is held by")]);
  writeFileSync(join(daemon.state, "daemon.crt"), "damaged");
  const damaged = daemon.launch();
  expect([await damaged.exited, damaged.stderr]).toEqual([78, expect.stringContaining("daemon.crt")]);
});
