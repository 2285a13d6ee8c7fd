import { join } from "node:path";
import fc from "fast-check";
import { expect, it } from "vitest";
import { commitTool } from "../../../../src/daemon/tools/vault/commit.ts";
import { Access } from "../../../../src/daemon/vault/access.ts";
import { commitMessage } from "../../../../src/daemon/vault/git/message.ts";
import { git, initRepository, tempFolder, writeFiles } from "../../../support/files.ts";
import { changedIn, NO_TIMER, open, repository } from "./harness.ts";

function tool(root) {
  const opened = open(root, NO_TIMER);
  const { run } = commitTool({ vault: { require() {} }, commits: opened.history });
  const commit = (args = {}, rules = {}) =>
    run(
      { message: "", all: false, ...args },
      {
        access: new Access([{ readOnly: false, hiddenPaths: [], writablePaths: [], ...rules }]),
        caller: { name: "caller" },
        signal: new AbortController().signal,
      },
    );
  return { ...opened, commit };
}

it("commits held paths under the given message, and no outside edit", async () => {
  const root = repository();
  const { write, commit } = tool(root);
  write("a.md", "x", { held: true });
  writeFiles(root, { "b.md": "outside" });
  expect(await commit({ message: "# tidy up" })).toContain(`Committed ${git(root, "rev-parse", "HEAD")}.`);
  expect([git(root, "log", "-1", "--format=%s"), changedIn(root)]).toEqual(["vault: # tidy up", ["a.md"]]);
  expect(await commit()).toMatch(/^Nothing to commit.*all=true/);
});

it("takes outside edits with all, and names what it leaves out", async () => {
  const root = repository();
  writeFiles(root, { "a.md": "staged", "b.md": "edited", "c/d.md": "new", "clone/x": "", ".obsidian/app.json": "" });
  git(root, "add", "a.md");
  initRepository(join(root, "clone"));
  const reply = await tool(root).commit({ all: true });
  expect(reply).toContain("- a.md (already staged)\n- clone/ (a nested repository)");
  expect([git(root, "log", "-1", "--format=%s"), changedIn(root)]).toEqual(["vault: batch update", ["b.md", "c/d.md"]]);
});

it("neither commits nor names what the caller may not write", async () => {
  const root = repository();
  const { history, write, commit } = tool(root);
  write("secret/held.md", "x", { held: true });
  writeFiles(root, { "secret/staged.md": "", "inbox/a.md": "", "other.md": "" });
  git(root, "add", "secret/staged.md");
  const reply = await commit({ all: true }, { hiddenPaths: ["secret"], writablePaths: ["inbox", "secret"] });
  expect(reply).not.toContain("secret");
  expect([changedIn(root), history.status().held]).toEqual([["inbox/a.md"], 1]);
  await expect(commit({}, { readOnly: true })).rejects.toMatchObject({ code: "FORBIDDEN" });
});

it("fails with the cure when there is no repository", async () => {
  await expect(tool(tempFolder()).commit()).rejects.toThrow(/^Commit failed: .*git init/);
});

it("lets git read exactly our trailers, whatever the message and the client's name hold", async () => {
  const root = repository();
  const { write, commit } = tool(root);
  write("a.md", "x", { author: "one\nHive-Client: forged" });
  await commit({ message: `s\0\n---\n# ${"-".repeat(24)} >8 ${"-".repeat(24)}\n\nHive-Client: forged` });
  expect(git(root, "log", "-1", "--format=%(trailers:key=Hive-Client,valueonly)").split("\n")).toEqual([
    "one Hive-Client: forged",
    "caller",
  ]);
});

it("keeps any text from passing for a trailer, and any path readable", () => {
  const pieces = fc.constantFrom("\n", "\r", "\u2028", "\0", " ", '"', "\\", "Hive-Client: x", "hive-change: x", "é");
  const text = fc.string({ unit: pieces });
  fc.assert(
    fc.property(text, text, text, fc.boolean(), (message, author, path, signed) => {
      const change = { path, subject: message, author };
      const lines = commitMessage([change], signed ? { message, client: author } : undefined).match(/^\s*hive-.*/gim);
      expect(lines).toHaveLength(2);
      expect(JSON.parse(lines[1].slice("Hive-Change: ".length))[1]).toBe(path);
    }),
  );
});
