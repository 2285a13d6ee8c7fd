import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { acquireOsLock } from "../../../src/common/system/os-lock.ts";
import { tempFolder } from "../../support/files.ts";

test("a lock has one holder, and passes to whoever waits", async () => {
  const folder = tempFolder({ lock: "" });
  const file = join(folder, "lock");
  const first = await acquireOsLock(file, 0);
  expect(await acquireOsLock(file, 0)).toBeUndefined();
  expect(readdirSync(folder)).toEqual(["lock"]);
  const waiting = acquireOsLock(file, 20_000);
  first.release();
  const second = await waiting;
  expect(await acquireOsLock(file, 0)).toBeUndefined();
  second.release();
});

test("a lock file with foreign content is named, with the cure", async () => {
  const file = join(tempFolder({ lock: "pid 12345\n".repeat(100) }), "lock");
  await expect(acquireOsLock(file, 0)).rejects.toThrow(/cannot serve as a lock.*delete it/);
});
