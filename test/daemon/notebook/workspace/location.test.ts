import { existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tempFolder } from "../../../support/files.ts";
import { machine } from "./machines.ts";

const tool = { cwd: "/code/shop", anywhere: false };

test("the default workspace is named after the caller's folder, unless a root is set", () => {
  const { notebook, settings } = machine(tempFolder());
  const root = settings.workspaceRoot;
  expect(notebook().locate("", tool)).toBe(join(root, "shop"));
  expect(notebook().locate("", { ...tool, cwd: undefined })).toBe(join(root, "default"));
  expect(notebook().locate("", { ...tool, cwd: join(root, "shop/deep") })).toBe(join(root, "shop"));
  const set = tempFolder();
  const rooted = machine(tempFolder(), { env: { HIVE_NOTEBOOK_WORKSPACE_ROOT: set } });
  expect(rooted.notebook().locate("", tool)).toBe(set);
});

test("a tool's path is absolute, under the root and free of links", () => {
  const { notebook, settings } = machine(tempFolder());
  const root = settings.workspaceRoot;
  mkdirSync(root, { recursive: true });
  symlinkSync(tempFolder(), join(root, "link"));
  expect(notebook().locate(`${root}/a/../b/`, tool)).toBe(join(root, "b"));
  for (const path of [
    "b",
    `${root}/../b`,
    `${root}-2`,
    `${root}/link/b`,
    `${root}/a\0`,
    `${root}/${"a".repeat(4096)}`,
  ]) {
    expect(() => notebook().locate(path, tool)).toThrow(expect.objectContaining({ code: "INVALID_REQUEST" }));
  }
});

test("a person may name any folder but the vault and Hive's own", () => {
  const { notebook, settings, home } = machine(tempFolder());
  const person = { cwd: home, anywhere: true };
  expect(notebook().locate("elsewhere", person)).toBe(join(home, "elsewhere"));
  for (const path of [join(settings.vaultPath, "a"), home, settings.privateRoot, settings.notebookStore]) {
    expect(() => notebook().locate(path, person)).toThrow(/overlaps/);
  }
});

test("workspaces do not nest, until one of them is removed", async () => {
  const outer = machine(tempFolder());
  await outer.pull();
  await expect(outer.workspace("notes/inner").pull()).rejects.toThrow(/do not nest/);
  await expect(outer.workspace("").pull()).rejects.toThrow(/do not nest/);
  outer.remove();
  await outer.workspace("notes/inner").pull();
  await expect(outer.pull()).rejects.toThrow(/do not nest/);
});

test("an unused notebook writes nothing, and a private root in the workspace root fails only its calls", async () => {
  const root = tempFolder();
  const env = { HIVE_NOTEBOOK_WORKSPACE_ROOT: root, HIVE_NOTEBOOK_PRIVATE_ROOT: join(root, "private") };
  const a = machine(tempFolder(), { env });
  expect(a.notebook().busy()).toBe(false);
  await expect(a.pull()).rejects.toThrow(/HIVE_NOTEBOOK_PRIVATE_ROOT/);
  expect(readdirSync(root)).toEqual([]);
  const unused = machine(tempFolder());
  await unused.notebook().close();
  expect(existsSync(unused.settings.privateRoot)).toBe(false);
});
