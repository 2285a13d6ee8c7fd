import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { install } from "../../src/client/install-service.ts";
import { loadSettings } from "../../src/common/settings/load.ts";
import { tempFolder, writeFiles } from "../support/files.ts";
import { freePort } from "../support/ports.ts";

const RECORD = { exec_prefix: ["/old/vault", "run"], pinned: ["/old/vault", "/old/node", "/old/hive.cjs"] };

/** Installs read-only over an earlier service, under a supervisor that starts only the jobs that `starts` accepts. */
async function reinstall({ active = true, record = RECORD, starts = (job) => job.argv.includes("/old/node") } = {}) {
  const env = { HOME: tempFolder(), PATH: "/new/bin" };
  const before = {
    "hive.env": `# Mine\nHIVE_DAEMON_PORT=${await freePort()}\nPATH=/old/bin\n`,
    "service.json": JSON.stringify(record),
  };
  const configDir = join(env.HOME, ".config/hive");
  writeFiles(configDir, before);
  const service = { active, job: undefined };
  const supervisor = {
    kind: "systemd",
    definition: () => "hive.service",
    isAvailable: async () => true,
    activity: async () => ({ active: service.active, detail: "" }),
    async register(job) {
      service.job = job;
      return [];
    },
    async start() {
      if (!starts(service.job)) throw new Error("It does not start.");
      service.active = true;
    },
    async stop() {
      service.active = false;
    },
  };
  const settings = loadSettings(env, { "read-only": "true" });
  const error = await install({ supervisor, settings, env, enable: true, execPrefix: [], say() {} }).catch((e) => e);
  const after = Object.fromEntries(
    Object.keys(before).map((name) => [name, readFileSync(join(configDir, name), "utf8")]),
  );
  return { error, before, after, service };
}

test("an install that fails over a running service puts its settings and definition back, and starts it", async () => {
  const { error, before, after, service } = await reinstall();
  expect(after).toEqual(before);
  expect(service).toMatchObject({
    active: true,
    job: {
      argv: ["/old/vault", "run", "/old/node", "/old/hive.cjs", "serve", "--mode", "service"],
      env: process.platform === "win32" ? {} : { PATH: "/old/bin" },
      enabled: true,
    },
  });
  expect(error).toMatchObject({ code: "SERVICE_FAILED", message: expect.stringMatching(/not start.*as they were/s) });
});

test("a service that was stopped and not enabled stays so after a failed install", async () => {
  const { before, after, service } = await reinstall({ active: false, record: { ...RECORD, enabled: false } });
  expect(after).toEqual(before);
  expect(service).toMatchObject({ active: false, job: { enabled: false } });
});

test("when the earlier service does not come back either, the settings do, and the error says so", async () => {
  const { error, before, after } = await reinstall({ starts: () => false });
  expect(after).toEqual(before);
  expect(error.message).toMatch(/hive\.env is as it was before, but the service/);
});
