import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadSettings } from "../../src/common/settings/load.ts";
import { openLog } from "../../src/daemon/log.ts";
import { tempFolder } from "../support/files.ts";

const own = `hive-${process.pid}.log`;
const open = (folder, warn = () => {}) =>
  openLog(loadSettings({ HOME: folder, HIVE_LOG_PATH: join(folder, "hive.log") }), warn);

test("the log rotates at 1 MB, keeps one backup, and is private", async () => {
  const folder = tempFolder();
  const log = open(folder);
  for (let line = 0; line < 35; line++) log.logger.info("x".repeat(100_000));
  await log.close();
  expect(readdirSync(folder).sort()).toEqual([own, `${own}.1`]);
  expect(statSync(`${log.file}.1`).size).toBeLessThan(1_200_000);
  expect(statSync(log.file).mode & 0o777).toBe(0o600);
});

test("only old logs of ended daemons are pruned", async () => {
  const { pid } = spawnSync(process.execPath, ["-e", ""]);
  const pruned = [`hive-${pid}.log`];
  const kept = [`hive-${process.ppid}.log`, `hive-${pid}.md`, `hide-${pid}.log`];
  const recent = `hive-${pid}.log.1`;
  const folder = tempFolder(Object.fromEntries([...pruned, ...kept, recent].map((name) => [name, ""])));
  for (const name of [...pruned, ...kept]) utimesSync(join(folder, name), 1, 1);
  await open(folder).close();
  expect(readdirSync(folder).sort()).toEqual([...kept, recent, own].sort());
});

test("bearer tokens and passwords in URLs are masked, also inside an error", async () => {
  const log = open(tempFolder());
  log.logger.error({ err: new Error("https://me:hunter2@models.invalid/v1 refused Bearer sk-0123456789abcdef") });
  await log.close();
  const text = readFileSync(log.file, "utf8");
  expect(JSON.parse(text).err.message).toBe("https://***@models.invalid/v1 refused Bearer ***");
  expect(text).not.toMatch(/hunter2|sk-0/);
});

test("a log that cannot be written is reported once, and logging goes on harmlessly", async () => {
  const folder = tempFolder();
  mkdirSync(join(folder, own));
  const warnings = [];
  const log = open(folder, (message) => warnings.push(message));
  log.logger.info("lost");
  await expect.poll(() => warnings).toHaveLength(1);
  log.logger.info("lost too");
  await log.close();
  expect(warnings).toEqual([expect.stringContaining("Cannot write the log")]);
});
