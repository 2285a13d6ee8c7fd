import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { GitWatch } from "../../../../src/daemon/sharing/guards/git.ts";

function scratch() {
  const root = mkdtempSync(join(tmpdir(), "hive-watch-"));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  return root;
}

/** A vault in a subfolder of a clone, which is one commit behind its origin. */
function cloned() {
  const root = scratch();
  const env = { PATH: process.env.PATH, HOME: root, GIT_CONFIG_NOSYSTEM: "1", GIT_EDITOR: "true" };
  writeFileSync(join(root, ".gitconfig"), "[user]\nname = Ada\nemail = ada@example.com\n");
  const git = (line, folder = "clone") =>
    execFileSync("git", line.split(" "), { cwd: join(root, folder), env, stdio: "pipe" });
  const write = (name, folder = "clone") => writeFileSync(join(root, folder, "vault", name), folder);
  const commit = (name, folder = "clone") => {
    write(name, folder);
    git("add -A", folder);
    git(`commit -m ${name}`, folder);
  };
  mkdirSync(join(root, "origin/vault"), { recursive: true });
  git("init -b main", "origin");
  commit("a.md", "origin");
  commit("b.md", "origin");
  git("clone origin clone", "");
  commit("theirs.md", "origin");
  return { root, git, write, commit, watch: new GitWatch(join(root, "clone/vault")) };
}

it.each([
  "pull --no-rebase",
  "pull --rebase",
  "pull --rebase --autostash",
  "commit --amend",
  "checkout main",
  "branch -m trunk",
  "reflog expire --expire=now --all",
])("sees no upheaval in a commit and git %s", (line) => {
  const { git, commit, write, watch } = cloned();
  const mark = watch.mark();
  commit("ours.md");
  if (line.includes("autostash")) write("a.md");
  git(line);
  expect([watch.operationInProgress(), watch.switchOrResetSince(mark)]).toEqual([undefined, undefined]);
});

it.each([
  ["checkout -b other HEAD~", /switched/],
  ["checkout HEAD~", /switched/],
  ["switch -c other;switch main", /switched/],
  ["reset --hard HEAD~;pull", /reset/],
  ["reset --hard", /reset/],
])("sees an upheaval in git %s, until the next mark", (lines, reason) => {
  const { git, watch } = cloned();
  const mark = watch.mark();
  for (const line of lines.split(";")) git(line);
  expect(watch.switchOrResetSince(mark)).toMatch(reason);
  expect(watch.switchOrResetSince(watch.mark())).toBeUndefined();
});

it.each([
  ["merge", "pull --no-rebase"],
  ["rebase", "pull --rebase"],
])("reports a %s only until it is finished", (operation, pull) => {
  const { git, commit, watch } = cloned();
  commit("theirs.md");
  const before = watch.mark();
  expect(() => git(pull)).toThrow();
  expect(watch.operationInProgress()).toContain(`a ${operation} is in progress`);
  const during = watch.mark();
  git("add -A");
  git(`${operation} --continue`);
  expect(
    [watch.operationInProgress(), watch.switchOrResetSince(before), watch.switchOrResetSince(during)].filter(Boolean),
  ).toEqual([]);
});

it("watches a linked worktree apart from the main one", () => {
  const { root, git } = cloned();
  git("worktree add ../linked");
  const watch = new GitWatch(join(root, "linked/vault"));
  const mark = watch.mark();
  git("checkout HEAD~");
  expect(watch.switchOrResetSince(mark)).toBeUndefined();
  git("reset --hard HEAD~", "linked");
  expect(watch.switchOrResetSince(mark)).toMatch(/reset/);
});

it("sees a switch without a reflog", () => {
  const { root, git, watch } = cloned();
  git("config core.logAllRefUpdates false");
  rmSync(join(root, "clone/.git/logs"), { recursive: true });
  const mark = watch.mark();
  git("switch -c other");
  expect(watch.switchOrResetSince(mark)).toBe("git switched the vault from main to other");
});

it("is calm without git, and without a vault", () => {
  for (const watch of [new GitWatch(scratch()), new GitWatch(join(scratch(), "gone"))]) {
    expect([watch.operationInProgress(), watch.switchOrResetSince(watch.mark())]).toEqual([undefined, undefined]);
  }
});
