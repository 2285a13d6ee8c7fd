/** A first session with the built program, in a home folder of its own. It needs nothing but Node, on any system. */
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { McpClient } from "../../bench/harness/mcp-client.ts";
import { freePort } from "../../bench/harness/ports.ts";

const PATIENCE_MS = 120_000;
const INHERITED = /^(PATH|PATHEXT|SYSTEMROOT|SYSTEMDRIVE|WINDIR|COMSPEC|USERNAME|TE?MP|TMPDIR)$/i;
const LESSON = "Automobile engines stall in freezing weather";
/** It has no word of the lesson, so only the model can find that. */
const QUESTION = "car motor dies when cold";

async function eventually(check: () => Promise<void>): Promise<void> {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(250)) {
    if ((await Promise.allSettled([check()]))[0].status === "fulfilled") return;
  }
  await check();
}

async function step(name: string, work: () => Promise<unknown>): Promise<void> {
  await work();
  console.log(`ok  ${name}`);
}

export async function smokeTest(launcher: string, modelDir: string): Promise<void> {
  const home = realpathSync.native(mkdtempSync(join(tmpdir(), "hive smoke é-")));
  const vault = join(home, "My Notes");
  const cwd = join(home, "code", "bees");
  for (const folder of [join(cwd, ".git"), join(home, ".config", "hive"), join(vault, "10_projects", "bees")])
    mkdirSync(folder, { recursive: true });
  writeFileSync(join(vault, "10_projects", "bees", "00-context.md"), "Never push to main.\r\n");
  const settings = [`HIVE_VAULT_PATH="${vault}"`, `HIVE_MODEL_DIR=${modelDir}`, `HIVE_DAEMON_PORT=${await freePort()}`];
  writeFileSync(join(home, ".config", "hive", "hive.env"), [...settings, "HIVE_HOOK_TIMEOUT_S=25", ""].join("\r\n"));
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED.test(name))),
    ...{ HOME: home, USERPROFILE: home, GIT_CONFIG_NOSYSTEM: "1" },
    ...{ APPDATA: join(home, "AppData", "Roaming"), LOCALAPPDATA: join(home, "AppData", "Local") },
  };

  async function hive(args: string[], input = ""): Promise<string> {
    const running = promisify(execFile)(process.execPath, [launcher, ...args], { env, cwd, timeout: PATIENCE_MS });
    running.child.stdin?.end(input);
    return (await running).stdout;
  }
  const hook = (event: string, session: string, fields = {}) =>
    hive(["hook", "claude-code", event], JSON.stringify({ session_id: session, cwd, ...fields }));
  const read = (path: string) => readFileSync(join(vault, path), "utf8");

  let host: McpClient | undefined;
  try {
    await step("init", () => hive(["init"]));
    await step("connect, with hooks", async () => {
      await hive(["connect", "claude-code", "--hooks"]);
      assert.match(readFileSync(join(home, ".claude", "settings.json"), "utf8"), /hook.*claude-code.*prompt/);
    });
    const { command, args } = JSON.parse(readFileSync(join(home, ".claude.json"), "utf8")).mcpServers.hive;
    const client = new McpClient({ command, args, env, cwd });
    host = client;
    await step("the host's entry starts a daemon", () => client.initialize());

    await step("write, patch, move and search", async () => {
      await client.call("vault_write", { path: "Areas/Honey.md", content: "# Honey\n\nThe bees are swarming.\n" });
      await client.call("vault_write", { path: "Index.md", content: "See [[Honey]].\n" });
      await client.call("vault_patch", { path: "Areas/Honey.md", find: "swarming", replace: "humming" });
      await client.call("vault_move", { path: "Areas/Honey.md", to: "Areas/Mead é.md" });
      assert.match(read("Index.md"), /\[\[Mead é]]/);
      assert.match(await client.call("vault_search", { query: "humming" }), /Areas\/Mead é\.md/);
    });
    await step("a change to many notes, and its undo", async () => {
      const reply = await client.call("vault_rewrite", { find: "Mead é", replace: "Wax", apply: true });
      assert.match(read("Index.md"), /Wax/);
      await hive(["undo", /change-\d+/.exec(reply)?.[0] ?? reply]);
      assert.match(read("Index.md"), /Mead é/);
    });
    await step("another program's save is noticed", async () => {
      writeFileSync(join(vault, "Areas", "Outside.md"), "\uFEFFA zanzibar queen.\r\n");
      await eventually(async () =>
        assert.match(await client.call("vault_search", { query: "zanzibar" }), /Areas\/Outside\.md \(score/),
      );
    });
    await step("the editor saves a document", async () => {
      await client.call("open_document", { source: "Index.md" });
      await client.call("append", { text: "From the editor." });
      await eventually(async () => assert.match(read("Index.md"), /From the editor\./));
    });
    await step("the model finds a lesson by its meaning", async () => {
      const lesson = { title: LESSON, context: LESSON, problem: LESSON, solution: "Garage it overnight." };
      await client.call("capture_lesson", { project: "bees", ...lesson });
      await eventually(async () =>
        assert.match(await client.call("recall", { query: QUESTION, project: "bees" }), /Garage it/),
      );
    });
    await step("a hook recalls that lesson", async () => {
      const prompt = "the automobile engine stalls in freezing weather";
      assert.match(await hook("prompt", "first", { prompt }), /<hive-recalled.*Garage it/);
      await hook("turn", "first", { last_assistant_message: "Fit a block heater." });
    });
    await step("stop", async () => {
      await client.close();
      await hive(["stop"]);
    });
    await step("a hook starts the daemon, and briefs the next conversation", () =>
      eventually(async () => {
        const briefing = await hook("start", "second");
        assert.match(briefing, /Never push to main/);
        assert.match(briefing, /block heater/);
      }),
    );
  } finally {
    await host?.close();
    await hive(["stop"]).catch(() => {});
    rmSync(home, { recursive: true, force: true, maxRetries: 10 });
  }
}
