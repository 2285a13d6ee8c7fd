import { existsSync, rmdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { git, initRepository, tempFolder, writeFiles } from "../../../support/files.ts";
import { changedIn, hook, NO_TIMER, open, repository, stubEnv } from "./harness.ts";

it("leaves the user's staged files and outside edits alone", async () => {
  const root = repository({ "a.md": "a", "b.md": "b", "c.md": "c" });
  writeFiles(root, { "b.md": "staged", "c.md": "edited", "d.md": "new" });
  git(root, "add", "b.md");
  const { write, now } = open(root);
  write("a.md", "ours");
  write("*.md", "ours");
  expect(await now("a.md")).toBe("");
  expect(changedIn(root)).toEqual(["*.md", "a.md"]);
  expect(git(root, "status", "--porcelain")).toBe("M  b.md\n M c.md\n?? d.md");
});

it("commits odd names, and thousands of them", async () => {
  const root = repository();
  const { history, write, now } = open(root, NO_TIMER);
  const odd = ["-n.md", ":(top)x.md", "[a].md", 'q"\\.md', "line\nbreak.md", "日本語.md", "cafe\u0301.md", " s .md"];
  for (const path of odd) write(path, "x");
  expect(await now()).toBe("");
  expect(changedIn(root).sort()).toEqual(odd.sort());
  expect(await history.queries.changedSince(1)).toEqual([...odd, "a.md", "b.md"].sort());
  for (let index = 0; index < 2000; index++) write(`many/note ${index}.md`, "x");
  expect(await now()).toBe("");
  expect(changedIn(root)).toHaveLength(2000);
});

it("works in a subfolder, reached through a symlink", async () => {
  const top = repository({ "docs/vault/a.md": "a", "docs/vault/gone.md": "g", "code.ts": "" });
  const link = join(tempFolder(), "link");
  symlinkSync(join(top, "docs/vault"), link);
  const { history, write, now } = open(link);
  write("new/b.md", "x");
  write("gone.md", null);
  expect(await now()).toBe("");
  expect(changedIn(top)).toEqual(["docs/vault/gone.md", "docs/vault/new/b.md"]);
  expect(await history.queries.changedSince(1)).toEqual(["a.md", "gone.md", "new/b.md"]);
});

it("works in a linked worktree", async () => {
  const main = repository();
  const root = join(tempFolder(), "tree");
  git(main, "worktree", "add", "-q", root);
  writeFiles(main, { ".git/index.lock": "" });
  const { write, now } = open(root);
  write("a.md", "x");
  expect(await now()).toBe("");
  expect(changedIn(root)).toEqual(["a.md"]);
});

it("makes the first commit of an unborn branch, under a fallback identity", async () => {
  const root = tempFolder({ "theirs.md": "" });
  git(root, "init", "-q");
  git(root, "add", "theirs.md");
  const { history, write, now } = open(root);
  expect(await history.queries.changedSince(1)).toEqual([]);
  write("a.md", "x");
  expect(await now()).toBe("");
  expect(changedIn(root)).toEqual(["a.md"]);
  expect(git(root, "log", "--format=%an %ae")).toBe("Hive hive@localhost");
});

it("uses the user's identity, and neither signs nor runs checking hooks", async () => {
  const root = repository();
  const config = {
    "user.name": "Ada",
    "user.email": "ada@localhost",
    "commit.gpgsign": "true",
    "gpg.program": "false",
  };
  for (const entry of Object.entries(config)) git(root, "config", ...entry);
  hook(root, "pre-commit", "exit 1");
  const { write, now } = open(root);
  write("a.md", "x");
  expect(await now()).toBe("");
  expect(git(root, "log", "-1", "--format=%an %ae")).toBe("Ada ada@localhost");
});

it("names ignored notes and nested repositories, and commits the rest", async () => {
  const root = repository({ ".gitignore": "private/\n*.draft.md\n" });
  writeFiles(root, { "module/a.md": "", "clone/a.md": "" });
  initRepository(join(root, "module"));
  git(root, "add", "module");
  git(root, "commit", "-qm", "submodule");
  initRepository(join(root, "clone"));
  const { write, now, owed } = open(root, NO_TIMER);
  const paths = ["private/deep/x.md", "y.draft.md", "module/a.md", "clone/b.md", "kept.md"];
  for (const path of paths) write(path, "x");
  expect(await Promise.all(paths.map((path) => now(path)))).toEqual([
    " (uncommitted: private/deep/x.md is ignored by git)",
    " (uncommitted: y.draft.md is ignored by git)",
    " (uncommitted: module/a.md is in a nested repository)",
    " (uncommitted: clone/b.md is in a nested repository)",
    "",
  ]);
  expect([changedIn(root), owed.size]).toEqual([["kept.md"], 0]);
});

it("commits a note that took the place of a folder, and the reverse", async () => {
  const root = repository({ "x.md/inner.md": "a", "y.md": "b" });
  const { write, now } = open(root, NO_TIMER);
  write("x.md/inner.md", null);
  write("y.md", null);
  rmdirSync(join(root, "x.md"));
  write("x.md", "file");
  write("y.md/inner.md", "file");
  expect(await now()).toBe("");
  expect(git(root, "status", "--porcelain")).toBe("");
});

it("is not held up by a deleted note whose name a folder has taken", async () => {
  const root = repository();
  const { write, now } = open(root, NO_TIMER);
  write("a.md", null);
  writeFiles(root, { "a.md/theirs.md": "" });
  write("b.md", "x");
  expect(await now()).toBe("");
  expect(changedIn(root)).toEqual(["b.md"]);
});

it("ignores inherited variables that point git elsewhere", async () => {
  const [root, other] = [repository(), repository()];
  const { write, now } = open(root);
  stubEnv("GIT_DIR", join(other, ".git"));
  stubEnv("GIT_INDEX_FILE", join(other, "index"));
  write("a.md", "x");
  expect(await now()).toBe("");
  expect(existsSync(join(other, "index"))).toBe(false);
  expect(git(root, "--git-dir=.git", "rev-list", "--count", "HEAD")).toBe("2");
  expect(git(other, "rev-list", "--count", "HEAD")).toBe("1");
});

it("lists only what changed within the period", async () => {
  stubEnv("GIT_COMMITTER_DATE", "2005-01-01T00:00:00Z");
  const { history, write, now } = open(repository());
  write("b.md", null);
  await now();
  expect(await history.queries.changedSince(7)).toEqual(["b.md"]);
  expect(await history.queries.changedSince(1e9)).toEqual(["a.md", "b.md"]);
});
