import { once } from "node:events";
import { chmodSync, cpSync, readdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { tryProgram } from "../../../src/client/doctor/check.ts";
import { checkNode } from "../../../src/client/doctor/installation.ts";
import { nearMiss } from "../../../src/client/doctor/settings.ts";
import { ensureIdentity } from "../../../src/common/security/identity.ts";
import { PACKAGE_ROOT } from "../../../src/common/system/installation.ts";
import { tempFolder, writeFiles } from "../../support/files.ts";
import { modelServer } from "../../support/model-server.ts";
import { freePort } from "../../support/ports.ts";
import { sandbox } from "../../support/sandbox.ts";

const ENV_FILE = ".config/hive/hive.env";

async function doctor(box, env = {}) {
  const { code, stdout } = await box.run(["doctor", "--json"], { env });
  const { ok, checks } = JSON.parse(stdout);
  expect(code).toBe(ok ? 0 : 1);
  const lines = checks.map(({ status, check, detail, cure }) => `${status} ${check}: ${detail} => ${cure}`);
  return { ok, text: lines.join("\n") };
}

test("a fresh installation passes, and the doctor starts and changes nothing", async () => {
  const box = await sandbox({ files: { "a.md": "a" }, git: true });
  const before = readdirSync(box.home, { recursive: true });
  const { code, stdout } = await box.run(["doctor"]);
  expect(stdout).toMatch(/^skipped +index +Needs a running daemon/m);
  expect(stdout).toContain("Failures: 0. Warnings: 0.");
  expect(code).toBe(0);
  expect(readdirSync(box.home, { recursive: true })).toEqual(before);
});

test("the index and the worker are checked with the daemon's settings, not the shell's", async () => {
  const [box, model] = [await sandbox({ files: { "a.md": "a" }, git: true }), await modelServer()];
  const daemon = await box.serve({ env: { HIVE_WORKER_BASE_URL: model.url, HIVE_WORKER_MODEL: "test-chat" } });
  const healthy = await doctor(box);
  expect(healthy.text).toMatch(/ok index: 1 note.*\nok worker: .*test-chat/);
  expect(healthy.ok).toBe(true);
  expect((await doctor(box, { HIVE_VAULT_PATH: tempFolder() })).text).toMatch(/failed port: .*HIVE_PROFILE/);
  await daemon.stop();
  await box.serve({ env: { HIVE_WORKER_BASE_URL: `http://127.0.0.1:${await freePort()}`, HIVE_WORKER_MODEL: "m" } });
  expect((await doctor(box)).text).toMatch(/failed worker: .* => Start the server/);
});

test("an index that the daemon cannot open fails, with the daemon's reason", async () => {
  const box = await sandbox({ files: { "a.md": "a" } });
  await box.serve({ env: { HIVE_CACHE_DIR: join(box.vault, "a.md") } });
  expect((await doctor(box)).text).toMatch(/failed index: The index is down: .*ENOTDIR.* => .*HIVE_CACHE_DIR/);
});

test("a bad setting fails, and the checks that need none still run", async () => {
  const { ok, text } = await doctor(await sandbox(), { HIVE_WATCH: "often" });
  expect(text).toMatch(/ok modules.*\nfailed settings: HIVE_WATCH.*\nskipped vault/);
  expect(ok).toBe(false);
});

test("misspelt names and semicolons between globs are warned of, and no value of those names is shown", async () => {
  const box = await sandbox();
  writeFiles(box.home, { [ENV_FILE]: "HIVE_WORKER_APIKEY=sesame\nHIVE_HIDDEN_PATHS=diary;tax\n" });
  const { ok, text } = await doctor(box, { HIVE_HIDDEN_PATH: "diary" });
  expect(text).toMatch(/HIVE_HIDDEN_PATH in the environment .* => Rename it to HIVE_HIDDEN_PATHS/);
  expect(text).toMatch(/HIVE_WORKER_APIKEY in .*hive.env .* => Rename it to HIVE_WORKER_API_KEY/);
  expect(text).toContain("with commas: diary,tax");
  expect(text).toMatch(/warning git: .*git init/);
  expect(text).not.toContain("sesame");
  expect(ok).toBe(true);
});

test("a missing vault, a damaged key and an exposed secret are all reported at once", async () => {
  const box = await sandbox({ files: null });
  await ensureIdentity(box.state);
  writeFileSync(join(box.state, "daemon.key"), "junk");
  writeFiles(box.home, { [ENV_FILE]: "HIVE_WORKER_API_KEY=sesame\n" });
  chmodSync(join(box.home, ENV_FILE), 0o644);
  const { text } = await doctor(box);
  expect(text).toMatch(/failed vault: .* => Run `hive init`/);
  expect(text).toMatch(/failed credentials: .*daemon.key .* => .*rotate-identity/);
  expect(text).toMatch(/failed credentials: .*HIVE_WORKER_API_KEY .* => .*chmod/);
});

test("a repository without git on the PATH fails", async () => {
  const { text } = await doctor(await sandbox({ git: true }), { PATH: tempFolder() });
  expect(text).toMatch(/failed git: .* => Install git/);
});

test("a native module that crashes its process does not take the doctor with it", async () => {
  const box = await sandbox();
  const copy = tempFolder({ "node_modules/better-sqlite3/index.js": 'process.kill(process.pid, "SIGKILL")' });
  for (const part of ["dist", "package.json"]) cpSync(join(PACKAGE_ROOT, part), join(copy, part), { recursive: true });
  const script = `"$0" "$1" doctor; echo "exit $?"`;
  const { text } = await tryProgram("sh", ["-c", script, process.execPath, join(copy, "dist/hive.cjs")], box.env);
  expect(text).toMatch(/failed +modules .*SIGKILL Cure: .*npm rebuild better-sqlite3.*ok +vault.*exit 1$/);
});

test("the holder of the port is named to a user who has no credentials yet", async () => {
  const box = await sandbox();
  const server = createServer((socket) => socket.destroy()).listen(box.port, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const status = await box.run(["status", "--json"]);
  const holder = { account: "this", process: { pid: process.pid } };
  expect(JSON.parse(status.stdout)).toMatchObject({ state: "unverified", holder });
  expect(status.code).toBe(1);
  expect((await doctor(box)).text).toMatch(new RegExp(`failed port: .*pid ${process.pid}.* => .*HIVE_DAEMON_PORT`));
});

test.each([
  ["HIVE_READONLY", "HIVE_READ_ONLY"],
  ["hive_read_only", "HIVE_READ_ONLY"],
  ["HIVE_HIDDEN", "HIVE_HIDDEN_PATHS"],
  ["HIVE_READ_ONLY", undefined],
  ["HIVE_HOME", undefined],
  ["HIVE_CONF_DIR", undefined],
])("%s is a near miss of %s", (name, meant) => {
  expect(nearMiss(name)).toBe(meant);
});

test("Node's version is compared by number", () => {
  const statuses = ["18.20.0", "20.9.0", "20.19.0", "100.0.0"].map((version) => checkNode(version)[0].status);
  expect(statuses).toEqual(["failed", "failed", "ok", "ok"]);
});
