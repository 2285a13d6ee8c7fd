/** Text that git never saw, or lets go of, can be had back. */
import { spawnSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { git, tempFolder, writeFiles } from "../../support/files.ts";
import { hive } from "../../support/parts.ts";
import { stubEnv } from "../vault/git/harness.ts";

const append = (call, path, content) => call("vault_write", { path, content, operation: "append", commit: true });
const gitProblem = ({ parts }) => parts().status().git.problem;
const tryGit = (cwd, ...args) => spawnSync("git", args, { cwd }).status === 0;

/** Every listed version's text, newest first. */
async function history(call, path) {
  const ids = [...(await call("vault_history", { path })).text.matchAll(/^- (\S+)/gm)].map(([, id]) => id);
  return Promise.all(ids.map(async (version) => (await call("vault_history", { path, version })).text));
}

/** The settings of each named machine that shares `team` through one store. */
function sharingEnv(store = tempFolder()) {
  return (name) => ({
    HIVE_NOTEBOOK_STORE: store,
    HIVE_NOTEBOOK_AUTHOR: name,
    HIVE_SHARED: "team",
    HIVE_SHARE_IDLE_POLL_S: "0.1",
    HIVE_SHARE_POLL_S: "0.1",
    HIVE_COMMIT_TICK_S: "0.1",
  });
}

function commit(vault, files) {
  writeFiles(vault, files);
  git(vault, "add", "--all");
  git(vault, "commit", "-qm", "edit");
}

it.each([true, false])("keeps what a replace overwrote in a note that git never saw (git: %s)", async (inGit) => {
  const { call, vault } = await hive({ git: inGit });
  writeFiles(vault, { "a.md": "years of notes\n" });
  await call("vault_query", { path: "a" });
  await call("vault_write", { path: "a", content: "gone\n", operation: "replace", commit: true });
  expect(await history(call, "a")).toEqual(["gone\n", "years of notes\n"]);
});

it("keeps what a teammate cut short, emptied or removed, in a vault without git", async () => {
  const env = sharingEnv();
  const names = ["cut", "emptied", "removed"];
  const files = Object.fromEntries(names.map((name) => [`team/${name}.md`, `${name}\ntyped by Bob\n`]));
  const bob = await hive({ files, env: env("bob") });
  const ann = await hive({ env: env("ann") });
  await expect.poll(() => Object.keys(files).every((path) => existsSync(join(ann.vault, path)))).toBe(true);
  writeFiles(ann.vault, { "team/cut.md": "cut\n", "team/emptied.md": "\n" });
  await ann.call("vault_delete", { path: "team/removed" });
  const holds = (path) => existsSync(join(bob.vault, path)) && bob.read(path).includes("Bob");
  await expect.poll(() => Object.keys(files).some(holds)).toBe(false);
  for (const [path, text] of Object.entries(files)) expect(await history(bob.call, path)).toContain(text);
  expect((await bob.call("vault_history", { path: "team/removed" })).text).toContain("ann: deleted (teammate)");
});

it("has the overwritten text as soon as the disk shows the change", async () => {
  const files = { "a.md": "See [[hub]]\n", "hub.md": "hub\n" };
  for (let index = 0; index < 20; index++) files[`folder-${index}/note.md`] = "[[hub]]\n";
  const { call, as, read } = await hive({ files });
  const moving = as("mover")("vault_move", { path: "hub", to: "centre" });
  while (read("a.md").includes("hub")) await setImmediate();
  expect(await history(call, "a")).toEqual(["See [[centre]]\n", "See [[hub]]\n"]);
  await moving;
});

it("commits a teammate's change under a subject that names the note", async () => {
  const env = sharingEnv();
  await hive({ files: { "team/a.md": "a\n" }, env: env("bob") });
  const { vault } = await hive({ git: true, files: { "own.md": "own\n" }, env: env("ann") });
  const subject = () => git(vault, "log", "--format=%s", "--", "team/a.md").trim();
  await expect.poll(subject).toBe("vault: update team/a.md (shared)");
});

it("keeps a line that was written during a rebase that is then aborted", async () => {
  const { call, vault, read } = await hive({ git: true, files: { "a.md": "a\n", "b.md": "b\n" } });
  git(vault, "branch", "side");
  commit(vault, { "a.md": "mine\n" });
  git(vault, "switch", "-q", "side");
  commit(vault, { "a.md": "theirs\n" });
  expect(tryGit(vault, "rebase", "-")).toBe(false);
  expect((await append(call, "b", "acknowledged")).text).toMatch(/a rebase is in progress/);
  git(vault, "rebase", "--abort");
  expect(read("b.md")).toBe("b\n");
  expect((await history(call, "b"))[0]).toMatch(/acknowledged/);
});

it("warns of a detached HEAD, and keeps a note that a checkout then drops", async () => {
  const daemon = await hive({ git: true, files: { "a.md": "a\n" } });
  const { call, vault, read } = daemon;
  git(vault, "switch", "-q", "--detach");
  await call("vault_write", { path: "new", content: "acknowledged", operation: "create", commit: true });
  expect((await call("vault_health")).text).toMatch(/detached HEAD/);
  git(vault, "switch", "-q", "-");
  expect([existsSync(join(vault, "new.md")), gitProblem(daemon)]).toEqual([false, null]);
  await call("vault_history", { path: "new", action: "restore" });
  expect(read("new.md")).toMatch(/acknowledged/);
});

it("lists a note's versions through a tool that is marked as only reading", async () => {
  const { call, parts } = await hive({ files: { "a.md": "a\n" } });
  await call("vault_delete", { path: "a" });
  expect((await call("vault_query", { path: "a", history: true })).text).toMatch(/change-1 .* deleted/);
  const tools = parts().catalog.listTools(call.who);
  expect(tools.find(({ name }) => name === "vault_query").annotations.readOnlyHint).toBe(true);
});

it("moves the file itself, so that it keeps its times", async () => {
  const { call, vault } = await hive({ files: { "a.md": "a\n" } });
  const { ino, birthtimeMs, mtimeMs } = statSync(join(vault, "a.md"));
  await call("vault_move", { path: "a", to: "folder/b" });
  expect(statSync(join(vault, "folder/b.md"))).toMatchObject({ ino, birthtimeMs, mtimeMs, nlink: 1 });
});

it("says in its status that there is no index when the cache folder cannot be made", async () => {
  const env = { HIVE_CACHE_DIR: join(tempFolder({ file: "" }), "file", "cache") };
  const { parts } = await hive({ env });
  await expect.poll(() => parts().status().index.problem).toMatch(/cache/);
});

describe("in a repository with settings of its own", () => {
  it("restores a note with the line endings that it had under autocrlf", async () => {
    const daemon = await hive({ git: true, files: { "a.md": "one\n" } });
    git(daemon.vault, "config", "core.autocrlf", "true");
    const first = git(daemon.vault, "rev-parse", "HEAD").trim();
    await append(daemon.call, "a", "two");
    await daemon.call("vault_history", { path: "a", version: first, action: "restore" });
    expect([daemon.read("a.md"), gitProblem(daemon)]).toEqual(["one\n", null]);
  });

  it("takes a change of line endings alone as committed under autocrlf", async () => {
    const daemon = await hive({ git: true, files: { "a.md": "one\n" } });
    git(daemon.vault, "config", "core.autocrlf", "true");
    writeFiles(daemon.vault, { "a.md": "two\r\n" });
    const reply = await daemon.call("vault_patch", { path: "a", find: "two", replace: "one", commit: true });
    expect([reply.text.includes("failed"), daemon.read("a.md"), gitProblem(daemon)]).toEqual([false, "one\r\n", null]);
  });

  it("takes git's settings from GIT_CONFIG_COUNT", async () => {
    const { call, vault } = await hive({ git: true, files: { "a.md": "a\n" } });
    for (const [name, value] of Object.entries({ COUNT: "1", KEY_0: "author.name", VALUE_0: "From Variables" })) {
      stubEnv(`GIT_CONFIG_${name}`, value);
    }
    await append(call, "a", "b");
    expect(git(vault, "log", "-1", "--format=%an").trim()).toBe("From Variables");
  });

  it.each(["assume-unchanged", "skip-worktree"])("says that a note marked %s is not committed", async (mark) => {
    const { call, vault } = await hive({ git: true, files: { "a.md": "a\n" } });
    git(vault, "update-index", `--${mark}`, "a.md");
    expect((await append(call, "a", "b")).text).toContain(`(uncommitted: a.md is marked ${mark} in git)`);
  });

  it("refuses to create a note that git holds outside a sparse checkout", async () => {
    const { call, vault } = await hive({ git: true, files: { "in/a.md": "a\n", "out/b.md": "b\n" } });
    git(vault, "sparse-checkout", "set", "in");
    const create = (path) => call("vault_write", { path, content: "stub", operation: "create", commit: true });
    expect((await create("out/b.md")).text).toMatch(/git sparse-checkout add/);
    expect((await create("in/new.md")).isError).toBeFalsy();
    expect(git(vault, "show", "HEAD:out/b.md").trim()).toBe("b");
  });

  it("makes no commit during a revert in the reftable format", async ({ skip }) => {
    const vault = tempFolder();
    if (process.env.REFTABLE_GIT) stubEnv("PATH", dirname(process.env.REFTABLE_GIT) + delimiter + process.env.PATH);
    skip(!tryGit(vault, "init", "--ref-format=reftable"), "this git has no reftable");
    git(vault, "config", "user.name", "Test");
    git(vault, "config", "user.email", "test@example.invalid");
    for (const text of ["one\n", "two\n"]) commit(vault, { "a.md": text, "b.md": "b\n" });
    git(vault, "revert", "--no-commit", "HEAD");
    const { call } = await hive({ vault });
    expect((await append(call, "b", "more")).text).toMatch(/revert is in progress/);
    git(vault, "commit", "-qm", "revert");
    expect((await append(call, "b", "more")).text).not.toMatch(/queued|uncommitted/);
  });
});
