import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openSqlite } from "../../../../src/common/system/sqlite.ts";
import { tempFolder } from "../../../support/files.ts";
import { appendForeign, machine, manifestOf, packsIn } from "./machines.ts";

async function twoCommits(env = {}) {
  const bucket = tempFolder();
  const a = machine(bucket, env);
  await a.commit({ f: "OLD" });
  await a.commit({ f: "NEW" });
  await a.settled();
  return { bucket, a };
}

const integrity = { code: "STORAGE_INTEGRITY" };

test("an empty store is the empty tree at generation 0", async () => {
  expect(await machine(tempFolder()).load()).toMatchObject({ generation: 0, commit: undefined, tree: { count: 0 } });
});

test("loads share a read, and no pack is downloaded twice, even after a restart", async () => {
  const b = machine((await twoCommits()).bucket);
  await Promise.all([b.load(), b.load(), b.load()]);
  expect(b.remote.requests).toEqual({ get: 3 });
  await b.restart();
  expect(await b.files()).toEqual({ f: "NEW" });
  expect(b.remote.requests).toEqual({ get: 1 });
});

test("one caller's cancellation does not fail a shared load", async () => {
  const b = machine((await twoCommits()).bucket);
  const stop = new AbortController();
  b.store.next("get", () => stop.abort());
  const results = await Promise.allSettled([b.load({ signal: stop.signal }), b.load()]);
  expect(results.map(({ status }) => status)).toEqual(["rejected", "fulfilled"]);
});

test.each([
  ["truncated", (file) => writeFileSync(file, readFileSync(file).subarray(0, -5))],
  ["altered", (file) => writeFileSync(file, readFileSync(file).reverse())],
  ["gone", (file) => rmSync(file)],
])("a pack that is %s is refused until it is restored", async (_, damage) => {
  const { bucket } = await twoCommits();
  const file = join(bucket, manifestOf(bucket).increments[0].key);
  const good = readFileSync(file);
  damage(file);
  const b = machine(bucket);
  await expect(b.load()).rejects.toMatchObject(integrity);
  expect(b.remote.problem).toMatch(/pack/);
  writeFileSync(file, good);
  expect(await b.files()).toEqual({ f: "NEW" });
  expect(b.remote.problem).toBeNull();
});

test.each(["{", '{"version":2,"envelope":"x"}'])("the manifest %s is refused without writing", async (text) => {
  const { bucket, a } = await twoCommits();
  writeFileSync(join(bucket, "current"), text);
  await expect(a.commit({ g: "x" })).rejects.toMatchObject(integrity);
  expect(packsIn(bucket)).toHaveLength(2);
});

test.each([{ "..": "x" }, { ".git": "x" }, { f: "\0" }, { F: "1", f: "2" }])(
  "the head %j is refused until a commit mends it",
  async (files) => {
    const { bucket, a } = await twoCommits();
    await appendForeign(bucket, files);
    await expect(a.load()).rejects.toMatchObject(integrity);
    await appendForeign(bucket, { f: "mended" });
    expect(await a.files()).toEqual({ f: "mended" });
  },
);

test("a history with an object that no pack holds is refused", async () => {
  const { bucket, a } = await twoCommits();
  await appendForeign(bucket, { f: "nowhere" }, { bare: true });
  await appendForeign(bucket, { f: "whole" });
  await expect(a.load()).rejects.toMatchObject(integrity);
});

test("a revert that raced a checkpoint is found in the retained packs, and the next commit mends the chain", async () => {
  const { bucket } = await twoCommits({ HIVE_NOTEBOOK_CHECKPOINT_PACKS: "1" });
  await appendForeign(bucket, { f: "OLD" }, { bare: true });
  const b = machine(bucket, { HIVE_NOTEBOOK_RETAINED_CHECKPOINTS: "0" });
  expect(await b.files()).toEqual({ f: "OLD" });
  await b.commit({ g: "x" });
  await b.settled();
  expect(manifestOf(bucket).retained).toEqual([]);
  expect(await machine(bucket).files()).toEqual({ f: "OLD", g: "x" });
});

test("a load starts again when cleanup takes a pack from under it", async () => {
  const { bucket } = await twoCommits();
  const writer = machine(bucket, { HIVE_NOTEBOOK_CHECKPOINT_PACKS: "1", HIVE_NOTEBOOK_RETAINED_CHECKPOINTS: "0" });
  const b = machine(bucket);
  b.store.next("get", () => writer.commit({ g: "x" }).then(writer.settled), "packs/");
  expect(await b.files()).toEqual({ f: "NEW", g: "x" });
});

test("a store that was rolled back, wiped or begun anew is refused, also after a restart", async () => {
  const { bucket, a } = await twoCommits();
  const backup = tempFolder();
  cpSync(join(bucket, "current"), join(backup, "current"));
  await a.commit({ g: "x" });
  await a.restart();
  cpSync(join(backup, "current"), join(bucket, "current"));
  await expect(a.load()).rejects.toThrow(/generation 2.*generation 3.*start afresh/);
  rmSync(join(bucket, "current"));
  await expect(a.commit({ h: "x" })).rejects.toThrow(/is empty/);
  const b = machine(bucket);
  await expect(b.load({ after: { generation: 1 } })).rejects.toMatchObject(integrity);
  await expect(b.commit({ h: "x" }, { after: { generation: 1 } })).rejects.toMatchObject(integrity);
  for (const n of [1, 2, 3, 4]) await b.commit({ other: `${n}` });
  await expect(a.load()).rejects.toThrow(/another history/);
});

test("a stored object that is damaged is never returned, and is fetched again", async () => {
  const { a } = await twoCommits();
  const id = (await a.load()).tree.get("f");
  const db = openSqlite(join(a.folder, "objects.db"));
  db.prepare("UPDATE bodies SET body = ? WHERE id = ?").run(Buffer.from("BAD"), id);
  db.close();
  expect(a.remote.objects.blob(id)).toBeUndefined();
  expect(await a.files()).toEqual({ f: "NEW" });
});

test("a store that fails the probe is probed again", async () => {
  const a = machine(tempFolder());
  const { swap } = a.store;
  a.store.swap = async () => ({ etag: "always" });
  await expect(a.load()).rejects.toThrow(/INCOMPATIBLE_STORE/);
  expect(a.remote.problem).toMatch(/INCOMPATIBLE_STORE/);
  a.store.swap = swap;
  expect((await a.load()).generation).toBe(0);
  expect(a.remote.problem).toBeNull();
});
