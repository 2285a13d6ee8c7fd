import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { tempFolder } from "../support/files.ts";
import { sandbox } from "../support/sandbox.ts";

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
  const state = join(box.home, ".local/share/hive");
  const files = readdirSync(state, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const holders = files.filter(({ parentPath, name }) => readFileSync(join(parentPath, name)).includes("hunter2"));
  expect(holders.map(({ name }) => name)).toEqual([]);
});
