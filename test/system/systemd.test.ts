import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, onTestFinished, test } from "vitest";
import { programIn, VERSION } from "../../src/common/system/installation.ts";
import { writeFiles } from "../support/files.ts";
import { freePort } from "../support/ports.ts";
import { installCopy } from "./installed-copy.ts";
import { userSystemd, whyNoSystemd } from "./user-systemd.ts";

const AWKWARD = `a b'c"d %h $HOME & ñ日本`;
const NEXT = "99.0.0";

/** The manifest goes last, as the daemon takes it for the sign of an upgrade. */
function changeVersion(root) {
  const bundles = readdirSync(join(root, "dist"))
    .filter((file) => /\.c?js$/.test(file))
    .map((file) => join(root, "dist", file));
  for (const file of [...bundles, join(root, "package.json")]) {
    const text = readFileSync(file, "utf8");
    writeFileSync(file, text.replaceAll(`"${VERSION}"`, `"${NEXT}"`));
  }
}

test("under a real systemd the service installs, survives SIGKILL, upgrades with no failed call and uninstalls", {
  timeout: 180_000,
}, async ({ skip }) => {
  const reason = whyNoSystemd();
  if (reason) {
    process.stderr.write(`The systemd test is skipped: ${reason}.\n`);
    skip(reason);
  }
  const user = await userSystemd();
  const root = join(user.top, `program ${AWKWARD}`);
  const program = [installCopy(root), programIn(root)];
  const vault = join(user.home, `vault ${AWKWARD}`);
  const config = join(user.home, `config ${AWKWARD}`);
  mkdirSync(vault);
  writeFiles(vault, { "10_projects/demo/00-context.md": "# Demo\n\nBees dance.\n" });
  // systemd forgets an exit status at the next start, so a drop-in writes each one down.
  const dropIn = "[Service]\nExecStopPost=/bin/sh -c 'echo $$EXIT_STATUS >> %h/exits'\n";
  writeFiles(user.home, { ".config/systemd/user/hive-work.service.d/exits.conf": dropIn });
  const lastExit = () => readFileSync(join(user.home, "exits"), "utf8").trim().split("\n").at(-1);
  execFileSync("chown", ["-R", user.name, user.home]);

  const instance = { XDG_CONFIG_HOME: config, HIVE_PROFILE: "work" };
  const unit = "hive-work.service";
  const unitFile = join(config, "systemd/user", unit);
  const envFile = join(config, "hive-work/hive.env");
  const port = await freePort();
  const shell = { HIVE_DAEMON_PORT: port, HIVE_UPGRADE_POLL_S: 0.1, AWS_SECRET_ACCESS_KEY: "not-for-units" };
  const hive = (args, env = {}) => user.run([...program, ...args], { ...instance, ...env });
  const status = async () => JSON.parse((await hive(["status", "--json"])).output);
  const show = async (name) => (await user.run(["systemctl", "--user", "show", unit, "-P", name])).output.trim();

  // It takes over from an on-demand daemon, and keeps that one's vault.
  expect(await hive(["restart", "--vault", vault], shell)).toMatchObject({ code: 0 });
  const installed = await hive(["service", "install", "--exec-prefix", "--", "env", "GREETING=a $b %c"], shell);
  expect(installed).toMatchObject({ code: 0, output: expect.stringContaining(`serves ${vault}`) });
  const first = await status();
  expect(first).toMatchObject({ mode: "service", version: VERSION, pid: Number(await show("MainPID")) });
  expect((await user.run(["cat", `/proc/${first.pid}/environ`])).output).toContain("GREETING=a $b %c\0");
  expect(await show("UnitFileState")).toBe("enabled");
  expect(readFileSync(unitFile, "utf8") + installed.output).not.toContain("not-for-units");
  expect(readFileSync(envFile, "utf8")).toContain("AWS_SECRET_ACCESS_KEY=not-for-units");
  expect(statSync(envFile).mode & 0o777).toBe(0o600);
  const verify = ["systemd-analyze", "--user", "--recursive-errors=no", "verify", unit];
  expect(await user.run(verify)).toEqual({ code: 0, output: "" });

  // A second install, from a shell that has none of the settings, keeps them and the prefix.
  expect(await hive(["service", "install"])).toMatchObject({ code: 0 });
  expect(await hive(["service", "status"])).toMatchObject({ code: 0, output: expect.stringContaining("GREETING") });

  await user.run(["sh", "-c", `kill -KILL ${(await status()).pid}`]);
  await expect.poll(lastExit).toBe("KILL");
  await expect.poll(status).toMatchObject({ state: "healthy", mode: "service" });

  // As from an MCP host, the relay gets no XDG_RUNTIME_DIR.
  const [command, ...args] = user.command(program, { PATH: user.path, HOME: user.home, ...instance });
  const host = new Client({ name: "test-host", version: "1" });
  onTestFinished(() => host.close());
  await host.connect(new StdioClientTransport({ command, args }));
  const search = async () => {
    const result = await host.callTool({ name: "vault_search", arguments: { query: "bees" } });
    expect(result.isError ?? false, result.content[0].text).toBe(false);
    expect(result.content[0].text).toContain("00-context");
  };
  await search();
  let upgraded = false;
  const calling = async () => {
    while (!upgraded) await search();
  };
  const upgrading = async () => {
    changeVersion(root);
    await expect.poll(status).toMatchObject({ version: NEXT, mode: "service" });
  };
  await Promise.all([calling(), calling(), upgrading().finally(() => (upgraded = true))]);
  await search();
  expect(lastExit()).toBe("75");

  // A stopped service stays stopped until a relay needs it, and then starts through systemd.
  expect(await hive(["stop"])).toMatchObject({ code: 0 });
  expect(await show("ActiveState")).toBe("inactive");
  await search();
  expect(await status()).toMatchObject({ mode: "service", pid: Number(await show("MainPID")) });
  await host.close();

  // A taken port is named, and systemd does not try again.
  await hive(["stop"]);
  const holder = createServer((socket) => socket.destroy()).listen(port, "127.0.0.1");
  onTestFinished(() => void holder.close());
  await once(holder, "listening");
  expect(await hive(["restart"])).toMatchObject({ code: 1, output: expect.stringContaining(String(port)) });
  expect([await show("ActiveState"), await show("ExecMainStatus"), await show("NRestarts")]).toEqual([
    "failed",
    "78",
    "0",
  ]);
  await once(holder.close(), "close");
  expect(await hive(["restart"])).toMatchObject({ code: 0 });

  expect(await hive(["service", "uninstall"])).toMatchObject({ code: 0 });
  expect([existsSync(unitFile), await show("LoadState")]).toEqual([false, "not-found"]);
  expect(await hive(["service", "status"])).toMatchObject({ code: 1, output: expect.stringContaining("daemon: down") });

  expect(await hive(["service", "install", "--no-enable", "--no-exec-prefix"])).toMatchObject({ code: 0 });
  expect([await show("ActiveState"), await show("UnitFileState")]).toEqual(["inactive", "linked"]);
});
