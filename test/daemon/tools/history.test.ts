import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { git, initRepository, tempFolder, writeFiles } from "../../support/files.ts";
import { hive } from "../../support/parts.ts";

const ids = ({ text }) => [...text.matchAll(/^- (\S+)/gm)].map(([, id]) => id);

it("lists who made each version, shows it and its diff, and restores it without losing newer text", async () => {
  const top = tempFolder({ "vault/a.md": "one\n" });
  initRepository(top);
  const { call, as, read, vault } = await hive({ vault: join(top, "vault") });
  await as("writer")("vault_patch", { path: "a", find: "one", replace: "two", commit: true });
  const listed = await call("vault_history", { path: "a" });
  expect(listed.text).toMatch(/writer: changed\n.* Test: created$/);
  const [second, first] = ids(listed);
  const reader = as("reader", { rules: { readOnly: true } });
  expect((await reader("vault_history", { path: "a", version: first })).text).toBe("one\n");
  expect((await reader("vault_history", { path: "a", version: second, action: "diff" })).text).toMatch(/-one\n\+two/);
  expect((await reader("vault_history", { path: "a", version: first, action: "restore" })).code).toBe("FORBIDDEN");
  expect((await call("vault_history", { path: "a", version: "HEAD" })).code).toBe("NOT_FOUND");

  writeFiles(vault, { "a.md": "typed\n" });
  expect((await call("vault_history", { path: "a", version: first, action: "restore" })).text).toMatch(/change-3\./);
  expect(read("a.md")).toBe("one\n");
  await call("vault_history", { path: "a", version: "change-3", action: "restore" });
  expect(read("a.md")).toBe("typed\n");
});

it.each([
  ["committed", true, { "a.md": "last" }, {}],
  ["uncommitted", true, { "a.md": "first" }, { "a.md": "last" }],
  ["untracked", true, {}, { "a.md": "last" }],
  ["ignored", true, { ".gitignore": "a.md", "a.md": "last" }, {}],
  ["outside git", false, { "a.md": "last" }, {}],
])("brings back a deleted note that was %s, after a restart", async (state, inGit, files, later) => {
  const { call, read, vault, restart } = await hive({ git: inGit, files });
  writeFiles(vault, later);
  expect((await call("vault_delete", { path: "a.md" })).text.includes("change-1")).toBe(state !== "committed");
  await restart();
  expect((await call("vault_history", { path: "a", action: "restore" })).text).toMatch(/^Restored a.md/);
  expect(read("a.md")).toBe("last");
});

it("restores an attachment byte for byte, and forgets what git never saw after 30 days", async () => {
  const picture = Buffer.from([0, 255, 200]);
  const { call, bytes, vault } = await hive({ git: true, files: { "p.heic": picture } });
  writeFiles(vault, { "n.md": "new" });
  for (const path of ["p.heic", "n.md"]) await call("vault_delete", { path });
  await call("vault_history", { path: "p.heic", action: "restore" });
  expect(bytes("p.heic")).toEqual(picture);
  vi.setSystemTime(Date.now() + 31 * 86_400_000);
  onTestFinished(() => vi.useRealTimers());
  expect((await call("vault_history", { path: "n.md" })).code).toBe("NOT_FOUND");
});

it("names the visible links that a deletion breaks", async () => {
  const { as } = await hive({ git: true, files: { "a.md": "[[a]]", "n.md": "\n[[a]]", "secret.md": "[[a]]" } });
  const { text } = await as("x", { rules: { hiddenPaths: ["secret"] } })("vault_delete", { path: "a" });
  expect(text).toBe("Deleted a.md.\nThis breaks the links in:\n- n.md:2");
});

it("follows the user's renames, but not from or into a hidden name", async () => {
  const { call, as, vault } = await hive({ git: true, files: { "private/a.md": "aaa\n", "b.md": "bbb\n" } });
  git(vault, "mv", "private/a.md", "a.md");
  git(vault, "mv", "b.md", "private/b.md");
  git(vault, "commit", "-qm", "tidy");
  const all = ids(await call("vault_history", { path: "a" }));
  expect(all).toHaveLength(2);
  const guest = as("guest", { rules: { hiddenPaths: ["private"] } });
  const listed = await guest("vault_history", { path: "a" });
  expect(ids(listed)).toEqual([all[0]]);
  expect(listed.text).not.toContain("private");
  for (const args of [{ path: "a", version: all[1] }, { path: "b" }, { path: "private/b" }]) {
    expect((await guest("vault_history", args)).code).toBe("NOT_FOUND");
  }
});

it("sets frontmatter keys as they were typed, together with a patch", async () => {
  const { call, read, parts } = await hive({ files: { "a.md": "\uFEFF---\r\nold: 1\r\n---\r\nx\r\n" } });
  await call("vault_patch", { path: "a", set: '{"dueDate":"1","file":null}', unset: "old", find: "x", replace: "y" });
  expect(read("a.md")).toBe('\uFEFF---\r\ndueDate: "1"\r\nfile: null\r\n---\r\ny\r\n');
  const tools = parts().catalog.listTools(call.who);
  const { set, unset } = tools.find(({ name }) => name === "vault_patch").inputSchema.properties;
  expect(set).toMatchObject({ type: "object", properties: {}, additionalProperties: true });
  const added = [set, unset, tools.filter(({ name }) => /^vault_(move|history)$/.test(name))];
  expect(JSON.stringify(added).length).toBeLessThan(2200);
});

it.each([false, true])(
  "restores what was deleted, not what an earlier restore replaced (committed: %s)",
  async (committed) => {
    const { call, read } = await hive({ git: true, files: { "a.md": "good\n" }, env: { HIVE_COMMIT_TICK_S: "1000" } });
    await call("vault_write", { path: "a.md", content: "discarded\n", commit: false });
    await call("vault_history", { path: "a.md", action: "restore" });
    await call("vault_delete", { path: "a.md", commit: committed });
    await call("vault_history", { path: "a.md", action: "restore" });
    expect(read("a.md")).toBe("good\n");
  },
);
