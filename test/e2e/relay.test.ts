import { once } from "node:events";
import { readFileSync, readlinkSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { makePrivateFolder } from "../../src/common/security/private-files.ts";
import { acquireOsLock } from "../../src/common/system/os-lock.ts";
import { isRunning } from "../../src/common/system/process.ts";
import { rawHost } from "../client/host.ts";
import { tempFolder } from "../support/files.ts";
import { sandbox } from "../support/sandbox.ts";

const files = { "10_projects/bees/log.md": "# Log\n\nThe queen is marked blue.\n" };
const note = { path: "10_projects/bees/log.md" };
const relays = (box) => expect.poll(() => box.status().then((status) => status.relays, String));
const childrenOf = (pid) => readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").match(/\d+/g) ?? [];

test.each([false, true])("appends made across a kill and restart each land once (stateless: %s)", async (stateless) => {
  const box = await sandbox({ files });
  const daemon = await box.serve();
  const { call } = await box.relay({ stateless });
  const lines = Array.from({ length: 40 }, (_, index) => `entry ${index}`);
  const writes = lines.map((content) => call("vault_write", { ...note, operation: "append", content }));
  await Promise.race(writes);
  await daemon.stop("SIGKILL");
  await box.serve();
  expect((await Promise.all(writes)).filter((result) => result.isError)).toEqual([]);
  expect(
    box
      .read(note.path)
      .match(/entry \d+/g)
      .sort(),
  ).toEqual(lines.sort());
  await relays(box).toBe(1);
});

test("hosts that launch bare hive at once share one daemon, which outlives them", async () => {
  const box = await sandbox({ files });
  const hosts = await Promise.all([1, 2, 3].map(() => box.relay({ args: [] })));
  for (const { call } of hosts) expect((await call("vault_query", note)).text).toContain("marked blue");
  await relays(box).toBe(3);
  if (process.platform === "linux") await expect.poll(box.daemons).toEqual([(await box.status()).pid]);
  await Promise.all(hosts.map(({ client }) => client.close()));
  await relays(box).toBe(0);
  expect((await box.status()).mode).toBe("on-demand");
});

test("a stopped daemon is started again by the next request", async () => {
  const box = await sandbox({ files });
  const { call } = await box.relay({ args: [] });
  const { pid } = await box.status();
  expect((await box.run(["stop"])).code).toBe(0);
  expect((await call("vault_query", note)).text).toContain("marked blue");
  expect((await box.status()).pid).not.toBe(pid);
});

test("one relay's access policy does not pass to the daemon that it starts", async () => {
  const box = await sandbox({ files });
  const reader = await box.relay({ args: ["--read-only"] });
  const writer = await box.relay();
  const write = { ...note, operation: "append", content: "More." };
  expect((await reader.call("vault_write", write)).isError).toBe(true);
  expect((await writer.call("vault_write", write)).isError).toBeFalsy();
});

test.runIf(process.platform === "linux")("an on-demand daemon keeps nothing of its host", async () => {
  const box = await sandbox({ files, env: { HOST_KEY: "hush" } });
  await box.relay({ args: ["--vault", "vault"] });
  const { pid, binding } = await box.status();
  expect(binding.vault).toBe(box.vault);
  expect(readlinkSync(`/proc/${pid}/cwd`)).toBe("/");
  expect(readFileSync(`/proc/${pid}/environ`, "utf8")).not.toContain("hush");
  expect(readFileSync(`/proc/${pid}/cmdline`, "utf8")).not.toContain(box.vault);
});

test("an on-demand daemon on another vault is refused while in use, and replaced afterwards", async () => {
  const box = await sandbox({ files });
  const other = { args: [], env: { HIVE_VAULT_PATH: tempFolder() } };
  const first = await box.relay({ args: [] });
  await relays(box).toBe(1);
  const { pid } = await box.status();
  await expect(box.relay(other)).rejects.toThrow("HIVE_PROFILE");
  await first.client.close();
  await relays(box).toBe(0);
  await box.relay(other);
  expect([(await box.status()).binding.vault, isRunning(pid)]).toEqual([other.env.HIVE_VAULT_PATH, false]);
});

test("a daemon that was started by hand is never replaced", async () => {
  const box = await sandbox({ files });
  const daemon = await box.serve();
  await expect(box.relay({ args: ["--vault", tempFolder()] })).rejects.toThrow(box.vault);
  expect((await box.status()).pid).toBe(daemon.child.pid);
});

test("a start that fails tells the host the daemon's own reason", async () => {
  const box = await sandbox({ files });
  const squatter = createServer((socket) => socket.destroy()).listen(box.port, "127.0.0.1");
  onTestFinished(() => void squatter.close());
  await once(squatter, "listening");
  const { error } = await rawHost(box, { args: [] }).initialize();
  expect(error.message).toMatch(/could not start \(exit code 1\).*HIVE_DAEMON_PORT/s);
});

test("bare hive waits for a daemon that is just leaving to let go of its lock", async () => {
  const box = await sandbox({ files });
  makePrivateFolder(box.state);
  const lock = await acquireOsLock(join(box.state, "daemon.lock"), 0);

  const host = rawHost(box, { args: [] });
  const initializeParams = host.initialize();
  const children = () => childrenOf(host.child.pid);
  // A first daemon comes, finds the lock held, and goes.
  if (process.platform === "linux") {
    await expect.poll(children).not.toEqual([]);
    await expect.poll(children).toEqual([]);
  }
  lock.release();
  expect((await initializeParams).result.serverInfo.name).toBe("Hive");
});
