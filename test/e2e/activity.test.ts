import { expect, it } from "vitest";
import { tempFolder, writeFiles } from "../support/files.ts";
import { filesHolding } from "../support/hooks.ts";
import { sandbox } from "../support/sandbox.ts";

const stateHolding = (box, text) => filesHolding(box, text).filter((file) => file.startsWith(box.state));

it("lists, shows and undoes changes at the command line", async () => {
  const box = await sandbox({ files: { "a.md": "one\n" } });
  await box.serve();
  expect((await box.run(["activity"])).stdout).toMatch(/^No changes yet.*\n.*30 days/);
  const { call } = await box.relay({ name: "codex" });
  await call("vault_patch", { path: "a", find: "one", replace: "two \x1b[31m" });
  await call("vault_patch", { path: "a", find: "two", replace: "three" });
  const [later, first] = JSON.parse((await box.run(["activity", "--json"])).stdout).changes;
  const shown = (await box.run(["activity", first.id])).stdout;
  expect(shown).toMatch(/codex: .*\n {2}changed a\.md\n.*\n {4}-one\n {4}\+two/);
  expect(shown).not.toContain("\x1b");

  expect(await box.run(["undo", first.id])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("line 1: three"),
  });
  expect((await box.run(["undo", later.id])).stdout).toMatch(/^Undid change-\d+\./);
  expect(JSON.parse((await box.run(["undo", first.id, "--json"])).stdout)).toMatchObject({ undone: true });
  expect(box.read("a.md")).toBe("one\n");
  expect(await box.run(["undo", "latest"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("hive activity"),
  });
});

it("leaves no byte of a purged secret in the state folder's files, and names the commits that hold the note", async () => {
  const box = await sandbox({ files: { "a.md": "one\n" }, git: true, env: { HIVE_CACHE_DIR: tempFolder() } });
  await box.serve();
  const { call } = await box.relay();
  await call("vault_patch", { path: "a", find: "one", replace: "two" });
  await call("vault_patch", { path: "a", find: "two", replace: "hunter2", commit: true });
  // The refusal quotes the line, and is recorded as that call's answer.
  expect((await box.run(["undo", "change-2"])).stderr).toContain("hunter2");
  await call("vault_patch", { path: "a", find: "hunter2", replace: "gone", commit: true });
  const { stdout } = await box.run(["forget", "--history", "a"]);
  expect(stdout).toMatch(/^Purged 4 versions of a\.md.*Git still holds its texts in \d commits/s);
  expect(stateHolding(box, "hunter2")).toEqual([]);
  expect((await box.run(["forget", "--history", "b"])).stdout).toMatch(/^Nothing was purged: there is no note b/);
});

it("purges a secret that was a lesson's title, and keeps keys and the other lessons' reads", async () => {
  const path = "00_meta/90-lessons.md";
  const box = await sandbox({ env: { HIVE_CACHE_DIR: tempFolder() } });
  await box.serve();
  const { call } = await box.relay();
  const append = { path: "log", content: "once\n", operation: "append", idempotency_key: "k" };
  await call("vault_write", { path: "log", content: "Log\n" });
  await call("vault_write", append);
  await call("capture_lesson", { title: "Pin Node" });
  await call("recall", { query: "Pin Node" });
  const before = box.read(path);
  await box.run(["remember", "The staging password is hunter2"]);
  writeFiles(box.vault, { [path]: before });
  await box.run(["forget", "--history", path]);
  expect(stateHolding(box, "hunter2")).toEqual([]);
  expect((await box.run(["memory"])).stdout).toContain("read once");
  expect((await call("vault_write", append)).text).toMatch(/^Idempotent no-op/);
});
