import { existsSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { git, initRepository, tempFolder, writeFiles } from "../../../support/files.ts";
import { changedIn, hook, NO_TIMER, open, repository, stubEnv } from "./harness.ts";

const commits = (root) => Number(git(root, "rev-list", "--count", "HEAD"));
const HOOKS = { HIVE_GIT_COMMIT_NO_VERIFY: "false" };

describe("when to commit", () => {
  it("gathers writes into one background commit that says who changed what", async () => {
    const root = repository();
    const { history, write } = open(root);
    write("a.md", "new", { author: "one" });
    write("c/d.md", "new", { author: "two" });
    write("b.md", null, { author: "two" });
    expect(history.pendingSuffix(false)).toMatch(/^ \(queued/);
    expect(history.busy()).toBe(true);
    await expect.poll(() => history.busy()).toBe(false);
    expect(commits(root)).toBe(2);
    expect(git(root, "log", "-1", "--format=%B").split("\n")).toEqual([
      "vault: deferred commit (3 paths)",
      "",
      "Hive-Client: one",
      "Hive-Client: two",
      'Hive-Change: ["one","a.md"]',
      'Hive-Change: ["two","c/d.md"]',
      'Hive-Change: ["two","b.md"]',
    ]);
    expect(git(root, "status", "--porcelain")).toBe("");
  });

  it("lets concurrent callers share one commit", async () => {
    const root = repository();
    const { write, now } = open(root, NO_TIMER);
    const replies = ["x.md", "y.md", "z.md"].map((path) => {
      write(path, path);
      return now(path);
    });
    expect(await Promise.all(replies)).toEqual(["", "", ""]);
    expect(commits(root)).toBe(2);
  });

  it("commits at start what a crash left queued", async () => {
    const root = repository();
    writeFiles(root, { "a.md": "new" });
    open(root, {}, new Map([[1, { id: 1, path: "a.md", subject: "patch a.md", author: "x", held: false, since: 1 }]]));
    await expect.poll(() => git(root, "log", "-1", "--format=%s")).toBe("vault: patch a.md");
  });

  it("drains the queue on close, and keeps held paths across a restart", async () => {
    const root = repository();
    const first = open(root, NO_TIMER);
    first.write("a.md", "queued");
    first.write("b.md", "queued, then");
    first.write("b.md", "held", { held: true });
    expect(first.history.pendingSuffix(false)).toMatch(/^ \(uncommitted/);
    await first.history.close();
    expect(changedIn(root)).toEqual(["a.md"]);
    const second = open(root, {}, first.owed);
    await second.now();
    expect(second.history.status()).toMatchObject({ queued: 0, held: 1 });
    expect(second.history.busy()).toBe(false);
    second.write("b.md", "ordinary");
    await expect.poll(() => changedIn(root)).toEqual(["b.md"]);
  });

  it("settles a held path once somebody else commits it", async () => {
    const root = repository();
    const { write, now, owed } = open(root);
    write("a.md", "held", { held: true });
    await now();
    git(root, "commit", "-qam", "mine");
    await expect.poll(() => owed.size).toBe(0);
    expect(commits(root)).toBe(2);
  });

  it("makes no commit of a change that was undone", async () => {
    const root = repository();
    const { write, now, owed } = open(root, NO_TIMER);
    write("new.md", "x");
    write("new.md", null);
    write("a.md", "staged");
    git(root, "add", "a.md");
    write("a.md", "a\n");
    expect(await now("a.md")).toBe("");
    expect([commits(root), owed.size]).toEqual([1, 0]);
  });

  it.each(["autoSaveInterval", "commitInterval"])("leaves commits to obsidian-git while %s runs", async (key) => {
    const root = repository({ ".obsidian/plugins/obsidian-git/data.json": JSON.stringify({ [key]: 5 }) });
    const { history, write, now } = open(root, { ...NO_TIMER, HIVE_AUTO_DEFER_TO_EXTERNAL_COMMITTER: "on" });
    write("a.md", "x");
    expect(await now("a.md")).toBe(" (deferred to obsidian-git)");
    expect(history.status().external_committer).toEqual({ interval_minutes: 5, deferring: true });
    stubEnv("GIT_COMMITTER_DATE", new Date(Date.now() - 11 * 60_000).toISOString());
    git(root, "commit", "--amend", "-qm", "long ago");
    expect(await now("a.md")).toBe("");
    expect(changedIn(root)).toEqual(["a.md"]);
  });
});

describe("when git cannot commit", () => {
  it.each(["index.lock", "MERGE_HEAD", "rebase-merge/head-name", "CHERRY_PICK_HEAD", "BISECT_LOG"])(
    "waits while .git/%s exists, and leaves it alone",
    async (marker) => {
      const root = repository();
      writeFiles(root, { [`.git/${marker}`]: "" });
      const { history, write, now, owed } = open(root);
      for (let round = 0; round < 10; round++) write("a.md", `${round}`);
      await expect.poll(() => history.status().problem).toMatch(/index\.lock|in progress/);
      expect(await now("a.md")).toMatch(/^ \(queued: /);
      expect([history.busy(), commits(root), owed.size]).toEqual([false, 1, 1]);
      rmSync(join(root, ".git", marker.split("/")[0]), { recursive: true });
      await expect.poll(() => history.status()).toMatchObject({ queued: 0, problem: null });
      expect(changedIn(root)).toEqual(["a.md"]);
    },
  );

  it("shows a refusing hook, leaves nothing staged, and retries", async () => {
    const root = repository();
    hook(root, "pre-commit", "echo not today >&2; exit 1");
    const { history, write, now } = open(root, { ...HOOKS, ...NO_TIMER });
    write("new.md", "x");
    expect(await now("new.md")).toContain("not today");
    expect(git(root, "status", "--porcelain")).toBe("?? new.md");
    await history.close();
    const retrying = open(root, HOOKS);
    retrying.write("new.md", "y");
    await expect.poll(() => retrying.history.status().problem).toContain("not today");
    hook(root, "pre-commit", "exit 0");
    await expect.poll(() => changedIn(root)).toEqual(["new.md"]);
  });

  it("ends a slow hook and its children at the deadline, and leaves no lock", async () => {
    const root = repository();
    hook(root, "pre-commit", "trap '' TERM; sleep 600 & echo $! > .git/child; wait");
    const { write, now } = open(root, { ...HOOKS, ...NO_TIMER, HIVE_COMMIT_FLUSH_DEADLINE_S: "2" });
    write("a.md", "x");
    expect(await now("a.md")).toMatch(/^ \(partial state — disk write succeeded/);
    expect(existsSync(join(root, ".git/index.lock"))).toBe(false);
    const child = Number(readFileSync(join(root, ".git/child"), "utf8"));
    await expect
      .poll(() => {
        try {
          return process.kill(child, 0) && !/\) Z/.test(readFileSync(`/proc/${child}/stat`, "utf8"));
        } catch {
          return false;
        }
      })
      .toBe(false);
    hook(root, "pre-commit", "exit 0");
    expect(await now("a.md")).toBe("");
  });

  it("answers a caller who gives up, and still commits", async () => {
    const root = repository();
    const { history, write } = open(root, NO_TIMER);
    write("a.md", "x");
    expect(await history.commitNow(["a.md"], AbortSignal.abort())).toContain("disk write succeeded");
    await expect.poll(() => commits(root)).toBe(2);
  });

  it("owes nothing without a repository, and starts once there is one", async () => {
    const root = tempFolder();
    const { history, write, now, owed } = open(root);
    write("a.md", "x", { held: true });
    expect(history.pendingSuffix(false)).toContain("not a git repository");
    await expect.poll(() => owed.size).toBe(0);
    expect(await history.queries.changedSince(1)).toEqual([]);
    initRepository(root);
    write("b.md", "x");
    expect(await now("b.md")).toBe("");
    expect(changedIn(root)).toEqual(["b.md"]);
  });

  it("keeps what is owed while the vault is away", async () => {
    const root = repository();
    const away = join(tempFolder(), "away");
    const { write, now } = open(root);
    write("a.md", "x");
    renameSync(root, away);
    expect(await now("a.md")).toMatch(/^ \(queued: /);
    renameSync(away, root);
    await expect.poll(() => commits(root)).toBe(2);
  });

  it("says so when git is not installed", async () => {
    const { history, write, now } = open(repository());
    stubEnv("PATH", tempFolder());
    write("a.md", "x");
    expect(await now("a.md")).toContain("git program was not found");
    expect(history.busy()).toBe(false);
    expect(await history.queries.changedSince(1)).toEqual([]);
  });
});
