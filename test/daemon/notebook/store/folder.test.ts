import { fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readdirSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { acquireOsLock } from "../../../../src/common/system/os-lock.ts";
import { FolderStore } from "../../../../src/daemon/notebook/store/folder.ts";
import { probeStore } from "../../../../src/daemon/notebook/store/open.ts";
import { tempFolder } from "../../../support/files.ts";

const any = { maxBytes: 100 };
const text = Buffer.from("text");
const contents = (folder) => readdirSync(folder, { recursive: true }).sort();

test("four processes that count by swapping lose no step", { timeout: 90_000 }, async () => {
  const folder = tempFolder({ current: "0" });
  const script = join(import.meta.dirname, "counter.ts");
  const children = Array.from({ length: 4 }, () => fork(script, [folder, "30"], { execArgv: ["--import", "tsx"] }));
  onTestFinished(() => {
    for (const child of children) child.kill("SIGKILL");
  });
  const exits = children.map(async (child) => (await once(child, "exit"))[0]);
  await Promise.all(children.map((child) => once(child, "message")));
  for (const child of children) child.send("go");
  expect(await Promise.all(exits)).toEqual([0, 0, 0, 0]);
  expect(String((await new FolderStore(folder).get("current", any)).bytes)).toBe("120");
  expect(contents(folder)).toEqual([".lock", "current"]);
});

test("of forty swaps at once through four stores in one process, one wins", async () => {
  const folder = tempFolder();
  const stores = Array.from({ length: 4 }, () => new FolderStore(folder));
  const swaps = Array.from({ length: 40 }, (_, n) => stores[n % 4].swap("current", Buffer.from(`${n}`), null));
  expect((await Promise.all(swaps)).filter((result) => result !== "lost")).toHaveLength(1);
});

test("a copy of a bucket opens as a store, and gains only the lock file from a write", async () => {
  const folder = tempFolder({ current: "{}", "packs/checkpoints/1-a.pack": "PACK", "packs/.DS_Store": "" });
  const [before, store] = [contents(folder), new FolderStore(folder)];
  expect(await store.list("packs/")).toEqual(["packs/checkpoints/1-a.pack"]);
  expect(String((await store.get("current", any)).bytes)).toBe("{}");
  expect(contents(folder)).toEqual(before);
  await probeStore(store, new AbortController().signal);
  expect(contents(folder)).toEqual([".lock", ...before]);
});

test("other bytes of the same size and time, in the same file, have another ETag", async () => {
  const folder = tempFolder();
  const [store, file] = [new FolderStore(folder), join(folder, "current")];
  const { etag } = await store.swap("current", text, null);
  const { atime, mtime } = statSync(file);
  writeFileSync(file, "next");
  utimesSync(file, atime, mtime);
  expect((await store.get("current", { ...any, ifNoneMatch: etag })).bytes).toEqual(Buffer.from("next"));
  expect(await store.swap("current", text, etag)).toBe("lost");
});

test("a listing removes what a crashed writer left, but not a write in progress", async () => {
  const [old, fresh] = [`.${randomUUID()}.tmp`, `.${randomUUID()}.tmp`];
  const folder = tempFolder({ [old]: "", [fresh]: "" });
  utimesSync(join(folder, old), 1, 1);
  expect(await new FolderStore(folder).list("")).toEqual([]);
  expect(contents(folder)).toEqual([fresh]);
});

test("a swap that waits for the lock can be cancelled, and leaves nothing", async () => {
  const folder = tempFolder();
  const lock = await acquireOsLock(join(folder, ".lock"), 0);
  onTestFinished(() => lock.release());
  const swap = new FolderStore(folder).swap("current", text, null, AbortSignal.timeout(20));
  await expect(swap).rejects.toMatchObject({ name: "TimeoutError" });
  expect(contents(folder)).toEqual([".lock"]);
});

test("a store that was wiped is absent, and can be written again", async () => {
  const folder = join(tempFolder(), "store");
  const store = new FolderStore(folder);
  const { etag } = await store.swap("current", text, null);
  rmSync(folder, { recursive: true });
  expect(await store.get("current", { ...any, ifNoneMatch: etag })).toBe("absent");
  expect(await store.swap("current", text, null)).toEqual({ etag });
});

test("a file in the folder's place is a failure that names the setting and no path", async () => {
  const folder = join(tempFolder({ store: "a file" }), "store");
  const store = new FolderStore(folder);
  await expect(store.get("current", any)).rejects.toThrow(/ENOTDIR.*HIVE_NOTEBOOK_STORE/);
  const error = await store.swap("current", text, null).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: "STORAGE_FAILURE", certain: true, message: expect.not.stringContaining(folder) });
});
