import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, onTestFinished, test } from "vitest";
import { EXIT_UPGRADED } from "../../../src/common/protocol/daemon.ts";
import { VERSION } from "../../../src/common/system/installation.ts";
import { git, initRepository, tempFolder, writeFiles } from "../../support/files.ts";
import { installed, release, tarball } from "./releases.ts";

const SLOW = { timeout: 180_000 };

test(
  "an open relay of old code follows an upgrade, and its version is pruned only once it has gone",
  SLOW,
  async () => {
    const { box, hive, launcher, versions } = await installed();
    expect(await hive("self-upgrade", tarball("2.0.0"))).toMatchObject({ code: 0, stderr: "" });
    const client = new Client({ name: "host", version: "1" });
    onTestFinished(() => client.close());
    await client.connect(new StdioClientTransport({ command: process.execPath, args: [launcher], env: box.env }));
    async function servedBy() {
      const { content } = await client.callTool({ name: "vault_search", arguments: { query: "swarm" } });
      expect(content[0].text).toContain("bees");
      return (await box.health().catch(() => ({}))).version;
    }
    expect(await servedBy()).toBe("2.0.0");

    expect((await hive("self-upgrade", tarball("3.0.0"))).stdout).toContain("from Hive 2.0.0 to 3.0.0");
    while ((await servedBy()) !== "3.0.0");
    expect(versions()).toEqual(["2.0.0", "3.0.0"]);
    await client.close();
    await hive("self-upgrade", tarball("4.0.0"));
    expect(versions()).toEqual(["3.0.0", "4.0.0"]);
  },
);

test("the latest tag is built from git, for this launcher only, until the user installs over it", SLOW, async () => {
  const prepare = `node -e "require('fs').renameSync('source','dist')"`;
  const repository = release(tempFolder(), "1.10.0", { manifest: { scripts: { prepare } } });
  initRepository(repository);
  git(repository, "tag", "v1.9.0");
  git(repository, "mv", "dist", "source");
  git(repository, "commit", "-qm", "Build on install");
  git(repository, "tag", "v1.10.0");
  const { box, hive, root, version } = await installed({ HIVE_UPGRADE_SOURCE: `git+${pathToFileURL(repository)}` });
  expect((await hive("self-upgrade", "1.9.0")).stderr).toContain("holds version 1.10.0, not 1.9.0");
  expect(await hive("self-upgrade")).toMatchObject({ code: 0, stderr: "" });
  expect(await version()).toBe("1.10.0");
  expect((await hive("self-upgrade")).stdout).toContain("Nothing changed");
  expect((await box.run(["--version"])).stdout).toContain(VERSION);
  release(root, "1.5.0");
  expect(await version()).toBe("1.5.0");
});

test("a package that is the same, foreign, damaged or unable to start changes nothing", SLOW, async () => {
  const { hive, version, runtime } = await installed();
  expect((await hive("self-upgrade", tarball("1.0.0"))).stdout).toContain("Nothing changed");
  const failures = [
    [tarball("2.0.0", { manifest: { name: "other" } }), "not hive-vault"],
    [join(tempFolder({ "bad.tgz": "text" }), "bad.tgz"), "npm pack failed"],
    [tarball("2.0.0", { files: { "dist/run.js": "throw new Error('broken')" } }), "does not start"],
  ];
  for (const [file, cause] of failures) {
    expect(await hive("self-upgrade", file)).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
  }
  expect(await version()).toBe("1.0.0");
  expect(readdirSync(runtime, { recursive: true })).toEqual(["staging"]);
});

test("a second upgrade is refused, but one that was killed is no obstacle", async () => {
  const { hive, runtime } = await installed();
  const first = spawn(process.execPath, ["-e", "process.stdin.resume()"]);
  onTestFinished(() => void first.kill());
  const scratch = join(runtime, "staging", String(first.pid));
  mkdirSync(scratch, { recursive: true });
  expect((await hive("self-upgrade", "none.tgz")).stderr).toContain(`under way (pid ${first.pid})`);
  first.kill();
  await once(first, "exit");
  expect((await hive("self-upgrade", "none.tgz")).stderr).toContain("no file at");
  expect(existsSync(scratch)).toBe(false);
});

test("a daemon sits out a half-finished install, then says why it stops and exits 75", async () => {
  const { box, launcher, root } = await installed();
  const daemon = spawn(process.execPath, [launcher, "serve"], { env: box.env });
  onTestFinished(() => void daemon.kill("SIGKILL"));
  const [output, exited] = [daemon.stdout.toArray(), once(daemon, "exit")];
  await expect.poll(async () => box.status()).toMatchObject({ indexing: false });
  writeFileSync(join(root, "package.json"), JSON.stringify({ version: "2.0.0", type: "module" }));
  await expect.poll(() => readFileSync(join(box.state, `hive-${daemon.pid}.log`), "utf8")).toContain("not built from");
  expect(await box.health()).toMatchObject({ version: "1.0.0" });
  release(root, "2.0.0");
  expect((await exited)[0]).toBe(EXIT_UPGRADED);
  expect((await output).join("")).toContain("Hive 2.0.0 is installed, so Hive 1.0.0 stops. Run `hive serve`");
});

test("under a supervisor, a bad setting and a broken native module exit 78", async () => {
  const { box, hive, root } = await installed();
  const unbuilt = "module.exports = class { constructor() { throw new Error('Could not locate the bindings file') } }";
  writeFiles(root, { "node_modules/better-sqlite3/index.js": unbuilt });
  expect(await hive("serve", "--mode", "service")).toMatchObject({
    code: 78,
    stderr: expect.stringContaining("npm rebuild"),
  });
  const env = { HIVE_UPGRADE_POLL_S: "soon" };
  expect((await box.run(["serve", "--mode", "service"], { env })).code).toBe(78);
  expect((await box.run(["serve"], { env })).code).toBe(1);
});
