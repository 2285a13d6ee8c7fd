import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { LAUNCHER } from "../../src/common/system/installation.ts";
import { git, writeFiles } from "../support/files.ts";
import { sandbox } from "../support/sandbox.ts";

const files = { "10_projects/bees/00-context.md": "# Bees\n\nThe queen lays eggs.\n" };

test("a host reads a note straight over HTTPS", async () => {
  const box = await sandbox({ files });
  const daemon = await box.serve();
  await expect.poll(daemon.output).toContain(`https://127.0.0.1:${box.port}/mcp`);
  const { call } = await box.direct();
  expect((await call("vault_query", { project: "bees" })).text).toContain("The queen lays eggs.");
  expect(await box.status()).toMatchObject({ mode: "foreground", sessions_started: 1, total_calls: 1, relays: 0 });
});

test.each(["SIGINT", "SIGTERM"])("%s commits what is queued and ends with 0", async (signal) => {
  const box = await sandbox({ files, git: true, env: { HIVE_COMMIT_TICK_S: "200" } });
  const daemon = await box.serve();
  const { call } = await box.direct();
  await call("vault_write", { project: "bees", section: "context", content: "Drones do not sting." });
  expect(await daemon.stop(signal)).toBe(0);
  expect(git(box.vault, "show", "HEAD:10_projects/bees/00-context.md")).toContain("Drones do not sting.");
});

test("one daemon owns the state, and its lock dies with it", async () => {
  const box = await sandbox();
  const first = await box.serve();
  expect(await box.run(["serve"])).toMatchObject({ code: 0, stdout: expect.stringContaining("already running") });
  const identity = [box.token(), box.certificate()];
  await first.stop("SIGKILL");
  await box.serve();
  expect([box.token(), box.certificate()]).toEqual(identity);
});

test("a taken port is fatal, and its holder is named", async () => {
  const box = await sandbox();
  const holder = createServer().listen(box.port, "127.0.0.1");
  await once(holder, "listening");
  holder.on("connection", (socket) => socket.destroy());
  onTestFinished(() => void holder.close());
  expect(await box.run(["serve"])).toMatchObject({ code: 1, stderr: expect.stringContaining(`pid ${process.pid}`) });
});

test("the daemon serves although nobody reads its output", async () => {
  const box = await sandbox();
  const child = spawn(process.execPath, [LAUNCHER, "serve"], { env: box.env, cwd: box.home });
  onTestFinished(() => void child.kill("SIGKILL"));
  child.stdout.destroy();
  child.stderr.destroy();
  await expect.poll(box.health).toMatchObject({ status: "ok" });
  child.kill("SIGTERM");
  expect(await once(child, "exit")).toEqual([0, null]);
});

test("it starts without a vault, and serves the one that hive.env comes to name", async () => {
  const box = await sandbox({ files: null, env: { HIVE_VAULT_PATH: "" } });
  const daemon = await box.serve();
  expect((await box.health()).ready).toBe(false);
  writeFiles(box.vault, files);
  writeFiles(box.home, { ".config/hive/hive.env": `HIVE_VAULT_PATH=${box.vault}\n` });
  await expect.poll(box.status).toMatchObject({ ready: true, pid: daemon.child.pid, binding: { vault: box.vault } });
});
