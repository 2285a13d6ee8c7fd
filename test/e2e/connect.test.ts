import { exec } from "node:child_process";
import { chmodSync, existsSync, lstatSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { parse } from "smol-toml";
import { expect, onTestFinished, test } from "vitest";
import { writeFiles } from "../support/files.ts";
import { sandbox } from "../support/sandbox.ts";

const read = (box, file = ".claude.json") => readFileSync(join(box.home, file), "utf8");
const entryOf = (box) => JSON.parse(read(box)).mcpServers.hive;

test.runIf(process.platform === "linux").each([
  ["claude-code", ".claude.json", "mcpServers"],
  ["claude-desktop", ".config/Claude/claude_desktop_config.json", "mcpServers"],
  ["codex", ".codex/config.toml", "mcp_servers"],
  ["gemini", ".gemini/settings.json", "mcpServers"],
  ["cursor", ".cursor/mcp.json", "mcpServers"],
  ["windsurf", ".codeium/windsurf/mcp_config.json", "mcpServers"],
  ["vscode", ".config/Code/User/mcp.json", "servers"],
])("%s gets a profile's entry in %s, without secrets", async (host, file, key) => {
  const box = await sandbox({ env: { HIVE_PROFILE: "work", HIVE_WORKER_API_KEY: "sk-private" } });
  const { stdout } = await box.run(["connect", host, "--vault", "notes"]);
  const { command, args } = (host === "codex" ? parse : JSON.parse)(read(box, file))[key]["hive-work"];
  expect(command).toBe(process.execPath);
  expect(args.slice(1)).toEqual(["--vault", join(box.home, "notes"), "--profile", "work", "--port", `${box.port}`]);
  expect(stdout).toMatch(/does not carry .*HIVE_WORKER_API_KEY/);
  expect(stdout + read(box, file)).not.toContain("sk-private");
});

test("the printed entry starts Hive from a bare environment, with the caller's limits", async () => {
  const box = await sandbox();
  const { stdout } = await box.run(["connect", "claude-code", "--print", "--read-only"]);
  expect(existsSync(join(box.home, ".claude.json"))).toBe(false);
  const client = new Client({ name: "host", version: "1" });
  onTestFinished(() => client.close());
  await client.connect(new StdioClientTransport({ ...JSON.parse(stdout).mcpServers.hive, env: { HOME: box.home } }));
  const names = (await client.listTools()).tools.map((tool) => tool.name);
  expect(names).toContain("vault_search");
  expect(names).not.toContain("vault_write");
});

test("a repeat keeps the user's additions, the link and the mode, and --remove takes the entry out", async () => {
  const box = await sandbox();
  const real = join(box.home, "dotfile");
  const hive = { command: "hive", args: ["client", "--hidden", "diary"], env: { MINE: "1" }, timeout: 5 };
  writeFileSync(real, JSON.stringify({ mcpServers: { hive, other: {} } }));
  chmodSync(real, 0o640);
  symlinkSync("dotfile", join(box.home, ".claude.json"));
  await box.run(["connect", "claude-code"], { env: { HIVE_DB_PATH: "~/s/w.db" } });
  expect(entryOf(box)).toMatchObject({ timeout: 5, env: { MINE: "1", HIVE_DB_PATH: join(box.home, "s/w.db") } });
  expect(entryOf(box).args.join(" ")).toContain("--hidden diary");
  expect((await box.run(["connect", "claude-code"])).stdout).toContain("up to date");
  expect((await box.run(["connect", "claude-code", "--direct"])).stderr).toContain("--hidden");
  await box.run(["connect", "claude-code", "--remove"]);
  expect(JSON.parse(read(box))).toEqual({ mcpServers: { other: {} } });
  expect(lstatSync(join(box.home, ".claude.json")).isSymbolicLink()).toBe(true);
  expect(statSync(real).mode & 0o777).toBe(0o640);
});

test.each([
  ["cursor", ".cursor/mcp.json", '{\n"a": 1\n"key": "private"}'],
  ["codex", ".codex/config.toml", "a = 1\n\nkey = private"],
])("a broken file of %s is refused by its line, unquoted and unchanged", async (host, file, text) => {
  const box = await sandbox();
  writeFiles(box.home, { [file]: text });
  const { code, stderr } = await box.run(["connect", host]);
  expect([code, read(box, file)]).toEqual([1, text]);
  expect(stderr).toContain("line 3");
  expect(stderr.replace(box.home, "")).not.toContain("private");
});

test.each([
  [["emacs"], "Choose from claude-code"],
  [["codex", "--direct"], "no such set-up for Codex"],
  [["claude-code", "--direct", "--read-only"], "needs the relay"],
  [["gemini", "--vault", "$notes"], "as a variable"],
])("connect %j is refused", async (args, message) => {
  expect((await (await sandbox()).run(["connect", ...args])).stderr).toContain(message);
});

test("the header helper of a direct entry gives the token only while the daemon answers", async () => {
  const box = await sandbox();
  const env = { HIVE_DB_PATH: join(box.home, "it's $a b", "worker.db") };
  const daemon = await box.serve();
  symlinkSync(box.state, join(box.home, "it's $a b"));
  const { stdout } = await box.run(["connect", "claude-code", "--direct"], { env });
  expect(stdout).toContain("NODE_EXTRA_CA_CERTS=");
  expect(stdout + read(box)).not.toContain(box.token());
  expect(entryOf(box)).toMatchObject({ type: "http", url: `https://127.0.0.1:${box.port}/mcp?cwd=\${PWD:-}` });
  const helper = () => promisify(exec)(entryOf(box).headersHelper, { env: { HOME: box.home } });
  expect(JSON.parse((await helper()).stdout)).toMatchObject({ Authorization: `Bearer ${box.token()}` });
  await daemon.stop();
  await expect(helper()).rejects.toMatchObject({ stdout: "" });
  await box.run(["connect", "claude-code"]);
  expect(Object.keys(entryOf(box))).toEqual(["type", "alwaysLoad", "command", "args"]);
});
