/** The commands that go to launchctl and schtasks, which these tests record and never run. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadSettings } from "../../src/common/settings/load.ts";
import { launchd } from "../../src/service/supervisors/launchd.ts";
import { taskScheduler } from "../../src/service/supervisors/task-scheduler.ts";
import { tempFolder, writeFiles } from "../support/files.ts";

const job = { argv: ["/node"], env: {}, enabled: true };

function recorded(make, failing = [], more = {}) {
  const env = { HOME: tempFolder(), HIVE_PROFILE: "work", ...more };
  const calls = [];
  const run = async (_program, args) => {
    calls.push(args);
    return failing.includes(args[0]) ? { ok: false, output: "denied" } : { ok: true, output: "" };
  };
  return { supervisor: make({ settings: loadSettings(env), env, run }), calls, home: env.HOME };
}

test("a profile's task is registered from UTF-16 XML, run and deleted under its own name", async () => {
  const { supervisor, calls } = recorded(taskScheduler);
  await supervisor.register(job);
  const file = supervisor.definition();
  expect(readFileSync(file, "utf16le")).toMatch(/^\ufeff<\?xml version="1.0" encoding="UTF-16"/);
  await supervisor.start();
  await supervisor.unregister();
  expect(calls.map((args) => args.join(" "))).toEqual([
    `/Create /TN HiveVaultDaemon-work /XML ${file} /F`,
    "/Run /TN HiveVaultDaemon-work",
    "/Query /TN HiveVaultDaemon-work",
    "/Delete /TN HiveVaultDaemon-work /F",
  ]);
  expect(supervisor.definition()).toBeUndefined();
});

test("a task that is denied becomes a script in the Startup folder", async () => {
  const { supervisor, calls } = recorded(taskScheduler, ["/Create"]);
  expect(await supervisor.register(job)).toEqual([expect.stringContaining("denied")]);
  const script = supervisor.definition();
  expect(script).toMatch(/Startup.hive-serve-work\.cmd$/);
  await supervisor.start();
  expect(Buffer.from(calls.at(-1).at(-1), "base64").toString("utf16le")).toContain(`-FilePath '${script}'`);
  await supervisor.unregister();
  expect(existsSync(script)).toBe(false);
});

test("a VBScript of an earlier version counts as installed, and a task replaces it", async () => {
  const { supervisor, home } = recorded(taskScheduler);
  const old = "AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Startup/hive-serve-work.vbs";
  writeFiles(home, { [old]: "" });
  expect(supervisor.definition()).toBe(join(home, old));
  await supervisor.register(job);
  expect(existsSync(join(home, old))).toBe(false);
});

test.each([
  ["~/Documents/Notes", 1],
  ["~/Library/Mobile Documents/iCloud~md~obsidian/Documents/Notes", 1],
  ["~/Documents-old/Notes", 0],
])("installing an agent for a vault at %s gives %i warnings about macOS's privacy rules", async (vault, count) => {
  const { supervisor } = recorded(launchd, [], { HIVE_VAULT_PATH: vault });
  expect(await supervisor.register(job)).toEqual(Array(count).fill(expect.stringContaining("Full Disk Access")));
});

test("an agent that is not enabled leaves LaunchAgents", async () => {
  const { supervisor, home } = recorded(launchd);
  await supervisor.register(job);
  expect(supervisor.definition()).toBe(join(home, "Library/LaunchAgents/local.hive-vault.hive-work.plist"));
  await supervisor.register({ ...job, enabled: false });
  expect(supervisor.definition()).toBe(join(home, ".config/hive-work/local.hive-vault.hive-work.plist"));
});

test("an agent that is loaded already is kicked, and one that cannot load says why", async () => {
  const { supervisor, calls } = recorded(launchd, ["bootstrap"]);
  await supervisor.start();
  expect(calls.at(-1)).toEqual(["kickstart", `gui/${process.getuid()}/local.hive-vault.hive-work`]);
  await expect(recorded(launchd, ["bootstrap", "print"]).supervisor.start()).rejects.toThrow("denied");
});
