import { execSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeFiles } from "../support/files.ts";
import { CONTEXT_RULE, workplace } from "../support/hooks.ts";
import { sandbox } from "../support/sandbox.ts";

const read = (box, file = ".claude/settings.json") => readFileSync(join(box.home, file), "utf8");
const commandOf = (box, event) => JSON.parse(read(box)).hooks[event].at(-1).hooks[0].command;
const hostChecks = async (box) =>
  JSON.parse((await box.run(["doctor", "--json"])).stdout).checks.filter(({ check }) => check === "hosts");

test.each([
  ["as it is", (text) => text],
  ["with a BOM and CRLF", (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`],
])("hooks go beside the user's own in a file %s, and --remove gives every byte back", async (_name, saved) => {
  const box = await sandbox();
  const own = saved(`{
  "hooks": {
    "BeforeAgent": [
      // Mine.
      { "hooks": [{ "type": "command", "command": "echo mine" }] }
    ]
  }
}
`);
  writeFiles(box.home, { ".gemini/settings.json": own });
  const { stdout } = await box.run(["connect", "gemini", "--hooks"]);
  expect(stdout).toContain(join(box.state, "conversations"));
  expect(stdout).toContain("trust");
  const installed = read(box, ".gemini/settings.json");
  expect(installed).toMatch(/\/\/ Mine.*echo mine.*hook gemini prompt/s);
  expect((await box.run(["connect", "gemini", "--hooks"])).stdout).toContain("The hooks are up to date.");
  expect(read(box, ".gemini/settings.json")).toBe(installed);
  await box.run(["connect", "gemini", "--remove", "--hooks"]);
  expect(read(box, ".gemini/settings.json")).toMatch(/^(?!.*hook gemini).*"hive"/s);
  await box.run(["connect", "gemini", "--remove"]);
  expect(read(box, ".gemini/settings.json").replace(/,\s*"mcpServers": \{\s*\}/, "")).toBe(own);
});

test("a hook runs from a bare shell, follows its entry's policy, and keeps the choice of what to record", async () => {
  const { box, cwd } = await workplace();
  const env = { HIVE_DB_PATH: join(box.home, "it's $mine/w.db") };
  await box.run(["connect", "claude-code", "--hooks", "--no-record-in", "my wasps"], { env });
  await box.run(["connect", "claude-code", "--hidden", "**/00-context.md"]);
  const input = JSON.stringify({ session_id: "one", cwd });
  const told = execSync(commandOf(box, "SessionStart"), { env: { HOME: box.home }, input }).toString();
  const started = existsSync(join(box.home, "it's $mine/daemon.token"));
  await box.run(["stop"], { env });
  expect([started, told.includes("Session Briefing"), told.includes(CONTEXT_RULE)]).toEqual([true, true, false]);

  expect(commandOf(box, "Stop")).toContain("'--no-record-in=my wasps'");
  await box.run(["connect", "claude-code", "--no-record"]);
  await box.run(["connect", "claude-code", "--hooks"]);
  expect(commandOf(box, "Stop")).toContain("--no-record '--no-record-in=my wasps'");
  await box.run(["connect", "claude-code", "--record"]);
  expect(commandOf(box, "Stop")).not.toContain("--no-record");
  expect(JSON.parse(read(box)).hooks.Stop).toHaveLength(1);
});

test("without --hooks none are written, and each profile has hooks of its own", async () => {
  const box = await sandbox();
  await box.run(["connect", "claude-code"]);
  await box.run(["connect", "claude-code", "--hooks", "--print"]);
  expect(existsSync(join(box.home, ".claude"))).toBe(false);
  expect((await box.run(["connect", "cursor", "--hooks"])).stderr).toContain("no hooks for Cursor");
  await box.run(["connect", "claude-code", "--hooks"]);
  await box.run(["connect", "claude-code", "--hooks", "--profile", "work"]);
  await box.run(["connect", "claude-code", "--remove"]);
  expect(JSON.parse(read(box)).hooks.Stop).toHaveLength(1);
  expect(commandOf(box, "Stop")).toContain("--profile work");
});

test.each([
  ["opencode", ".config/opencode/plugins/hive.js"],
  ["copilot", ".copilot/hooks/hive.json"],
])("%s gets a file of Hive's own, is listed, and loses the file again", async (host, file) => {
  const box = await sandbox();
  const listed = async () => (await box.run(["connect"], { env: { PATH: "" } })).stdout;
  expect(await listed()).toContain("No host was found");
  await box.run(["connect", host, "--no-record", "--hidden", "diary"]);
  await box.run(["connect", host]);
  expect(read(box, file)).toMatch(/--hidden\W+diary.*--no-record/);
  expect(await listed()).toContain("connected, with hooks that do not record");
  await box.run(["connect", host, "--remove"]);
  expect(existsSync(join(box.home, file))).toBe(false);
  expect(await listed()).toContain(`not connected: hive connect ${host} --hooks`);
});

test("doctor finds a program that is gone, a hook that is missing, and a policy that the hooks lack", async () => {
  const box = await sandbox();
  await box.run(["connect", "claude-code", "--hooks"]);
  const [entry, hooks] = [read(box, ".claude.json"), read(box)];
  const faults = [
    [{ ".claude.json": entry.replace(process.execPath, "/gone/node") }, "/gone/node, which does not exist"],
    [{ ".claude.json": entry.replace('"--port"', '"--read-only", "--port"') }, "another access policy"],
    [{ ".claude/settings.json": hooks.replace('"Stop"', '"Stopped"') }, "lacks the hook for Stop"],
  ];
  for (const [files, detail] of faults) {
    writeFiles(box.home, { ".claude.json": entry, ".claude/settings.json": hooks, ...files });
    const cure = "Run `hive connect claude-code --hooks`.";
    expect(await hostChecks(box)).toMatchObject([{ detail: expect.stringContaining(detail), cure }]);
  }
});
