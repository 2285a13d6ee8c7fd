import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { readEnvFile } from "../../src/common/settings/env-file.ts";
import { VERSION } from "../../src/common/system/installation.ts";
import { isRunning } from "../../src/common/system/process.ts";
import { git, tempFolder, writeFiles } from "../support/files.ts";
import { sandbox } from "../support/sandbox.ts";

const UNSET = { HIVE_VAULT_PATH: "" };
const recorded = (box) => readEnvFile(join(box.home, ".config/hive/hive.env"));

test("-V prints the version, and -h lists the commands and their flags", async () => {
  const { run } = await sandbox();
  expect(await run(["-V"])).toMatchObject({ code: 0, stdout: `hive-vault ${VERSION}\n` });
  expect(await run(["-h"])).toMatchObject({ code: 0, stdout: expect.stringContaining("restart") });
  expect((await run(["client", "-h"])).stdout).toContain("--read-only");
});

test.each(["serach", "--nope", "search", "search x --limit ten", "serve --host not-loopback", "stop now"])(
  "`hive %s` is a usage error",
  async (line) => {
    const { run } = await sandbox();
    expect(await run(line.split(" "))).toMatchObject({ code: 2, stdout: "", stderr: expect.stringMatching(/\w/) });
  },
);

test("a bad setting is named, without a stack trace", async () => {
  const { run } = await sandbox();
  expect(await run(["client", "--port", "x"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^hive: --port.*\n$/),
  });
});

describe("hive init", () => {
  test("makes a committed starter vault, records its path, and changes nothing when repeated", async () => {
    const box = await sandbox({ env: UNSET });
    const vault = join(box.home, 'my $notes "ü"');
    expect((await box.run(["init", 'my $notes "ü"'])).code).toBe(0);
    expect(recorded(box)).toEqual({ HIVE_VAULT_PATH: vault });
    const notes = git(vault, "ls-files", "*.md").split("\n");
    expect(notes).toContain("10_projects/getting-started/00-context.md");
    for (const note of notes) {
      const header = parse(readFileSync(join(vault, note), "utf8").split("---\n")[1]);
      expect(Object.keys(header)).toEqual(["id", "type", "status", "created"]);
    }
    expect((await box.run(["init"])).stdout).toContain(`${vault}, unchanged`);
    expect([git(vault, "status", "--porcelain"), git(vault, "rev-list", "--count", "HEAD")]).toEqual(["", "1"]);
  });

  test("leaves an existing vault and other settings alone", async () => {
    const box = await sandbox({ files: { "idea.md": "Mine." } });
    writeFiles(box.home, { ".config/hive/hive.env": "HIVE_WATCH=poll\n" });
    await box.run(["init"]);
    expect(readdirSync(box.vault)).toEqual(["idea.md"]);
    expect(recorded(box)).toEqual({ HIVE_WATCH: "poll", HIVE_VAULT_PATH: box.vault });
  });

  test("works without git", async () => {
    const box = await sandbox({ files: null, env: { PATH: tempFolder() } });
    expect(await box.run(["init"])).toMatchObject({ code: 0, stdout: expect.stringContaining("Git was not found") });
    expect(existsSync(join(box.vault, "10_projects"))).toBe(true);
  });

  test("refuses a file, and records nothing", async () => {
    const box = await sandbox({ files: { "idea.md": "Mine." } });
    expect((await box.run(["init", "vault/idea.md"])).code).toBe(1);
    expect([box.read("idea.md"), recorded(box)]).toEqual(["Mine.", {}]);
  });
});

test("status fails while no daemon runs, and stop waits until the process is gone", async () => {
  const box = await sandbox({ files: { "a.md": "A" } });
  expect(await box.run(["status"])).toMatchObject({ code: 1, stdout: expect.stringContaining("hive serve") });
  const { child, exited } = await box.serve();
  expect(await box.run(["status"])).toMatchObject({ code: 0, stdout: expect.stringContaining(box.vault) });
  expect(JSON.parse((await box.run(["status", "--json"])).stdout)).toMatchObject({ state: "healthy", pid: child.pid });
  expect((await box.run(["stop"])).code).toBe(0);
  expect([isRunning(child.pid), await exited]).toEqual([false, 0]);
  expect(await box.run(["stop"])).toMatchObject({ code: 0, stdout: "The daemon is not running.\n" });
});

test("restart gives an on-demand daemon this environment", async () => {
  const box = await sandbox();
  expect((await box.run(["restart"])).stdout).toContain("Started");
  const vault = tempFolder();
  expect((await box.run(["restart"], { env: { HIVE_VAULT_PATH: vault } })).code).toBe(0);
  expect(await box.status()).toMatchObject({ mode: "on-demand", binding: { vault } });
});

test("restart has a foreground daemon read hive.env again, and its relays follow", async () => {
  const box = await sandbox({ env: UNSET });
  await box.run(["init", "first"]);
  const { child } = await box.serve();
  const { call } = await box.relay();
  const vault = tempFolder({ "ideas/second.md": "The second vault." });
  expect((await box.run(["init", vault])).stdout).toContain("hive restart");
  expect((await box.run(["restart"])).code).toBe(0);
  expect(await box.status()).toMatchObject({ pid: child.pid, binding: { vault } });
  expect((await call("vault_query", { path: "ideas/second.md" })).text).toContain("The second vault.");
});

test("search starts the daemon, passes its filters on, and fails on a refusal", async () => {
  const box = await sandbox({
    files: {
      "10_projects/bees/queen.md": "---\ntags: [royal]\n---\nHoney flows in June.\n",
      "10_projects/cakes/sponge.md": "Honey and eggs. \u001b[2J\n",
    },
  });
  const search = async (...args) => (await box.run(["search", ...args])).stdout;
  const hits = async (...args) => (await search(...args)).match(/\w+(?=\.md)/g)?.sort();
  expect(await hits("honey")).toEqual(["queen", "sponge"]);
  expect(await hits("honey", "--project", "cakes")).toEqual(["sponge"]);
  expect(await hits("honey", "--tag", "royal")).toEqual(["queen"]);
  expect(await hits("--regex", "Ju.e")).toEqual(["queen"]);
  expect(await search("eggs")).not.toContain("\u001b");
  expect(await box.run(["search", "--regex", "("])).toMatchObject({ code: 1, stdout: "" });
});

test("an empty notebook prefix reaches a daemon that is started on demand", async () => {
  // Nothing is sent to the store: the daemon opens it on first use.
  const box = await sandbox({ env: { HIVE_NOTEBOOK_BUCKET: "notes", HIVE_NOTEBOOK_ENDPOINT: "http://127.0.0.1:9" } });
  await box.relay({ args: ["--prefix", ""] });
  expect((await box.status()).binding.store).toMatch(/notes(?!.*slivingdoc)/);
});

test("a person is pointed to a command, and never to a tool", async () => {
  const box = await sandbox();
  expect((await box.run(["pull"])).stderr).toContain("`hive notes pull`");
  expect((await box.run(["connect", "--help"])).stdout).not.toContain("--bucket");
  const { stderr } = await box.run(["search", "bees", "--project", "nonesuch"]);
  expect(stderr).toMatch(/^(?!.*vault_list).*'nonesuch' not found/s);
});
