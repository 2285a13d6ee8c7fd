/** What Hive does only on Windows or macOS, with the system's answers faked. */
import { execFileSync, spawn } from "node:child_process";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { makePrivateFolder, writePrivateFile } from "../../../src/common/security/private-files.ts";
import { readEnvFile } from "../../../src/common/settings/env-file.ts";
import { FolderStore } from "../../../src/daemon/notebook/store/folder.ts";
import { StateDatabase } from "../../../src/daemon/storage/state-database.ts";
import { runGit } from "../../../src/daemon/vault/git/run.ts";
import { removeStoppedLock } from "../../../src/daemon/vault/git/stopped-lock.ts";
import { explainIoError } from "../../../src/daemon/vault/io-errors.ts";
import { confirmedType } from "../../../src/daemon/vault/walk.ts";
import { tempFolder } from "../../support/files.ts";

vi.mock("node:child_process", async (original) => {
  const programs = await original();
  return { ...programs, execFileSync: vi.fn(), spawn: vi.fn(programs.spawn) };
});
vi.mock("node:fs", async (original) => {
  const fs = await original();
  return { ...fs, renameSync: vi.fn(fs.renameSync) };
});

const SID = "S-1-5-21-1-2-3-1001";
const failure = (code) => Object.assign(new Error(code), { code });

/** Returns the names of the programs that were started. */
function onWindows() {
  const real = process.platform;
  Object.defineProperty(process, "platform", { value: "win32" });
  onTestFinished(() => void Object.defineProperty(process, "platform", { value: real }));
  const started = [];
  const closed = new Set();
  execFileSync.mockImplementation((program, [path, verb, list]) => {
    started.push(basename(program));
    if (verb === "/inheritance:r") closed.add(path);
    if (verb === "/save") writeFileSync(list, `x\r\nD:${closed.has(path) ? "P" : ""}(A;;FA;;;${SID})\r\n`, "utf16le");
    return `"pc\\me","${SID}"\r\n`;
  });
  return started;
}

test("Windows is asked once who the user is, and once about each private folder", () => {
  const folder = join(tempFolder(), "state");
  const started = onWindows();
  for (let time = 0; time < 5; time++) makePrivateFolder(folder);
  writePrivateFile(join(folder, "token"), "x");
  expect(started).toEqual(["whoami.exe", ...Array(6).fill("icacls.exe")]);
});

test("a private file that a scanner holds for a moment is still replaced", () => {
  const file = join(tempFolder({ token: "old" }), "token");
  onWindows();
  for (const code of ["EPERM", "EBUSY"]) {
    renameSync.mockImplementationOnce(() => {
      throw failure(code);
    });
  }
  writePrivateFile(file, "new");
  expect(readFileSync(file, "utf8")).toBe("new");
});

test("the folder store replaces a file that a scanner holds for a moment", async () => {
  const folder = tempFolder({ current: "old" });
  const store = new FolderStore(folder);
  const { etag } = await store.get("current", { maxBytes: 100 });
  onWindows();
  renameSync.mockImplementationOnce(() => {
    throw failure("EBUSY");
  });
  await store.swap("current", Buffer.from("new"), etag);
  expect(readFileSync(join(folder, "current"), "utf8")).toBe("new");
});

test("git works on the vault but is not started from it, where Windows would look for the program first", async () => {
  const vault = tempFolder();
  await runGit(["init"], { cwd: vault, signal: new AbortController().signal });
  expect(existsSync(join(vault, ".git"))).toBe(true);
  expect(spawn.mock.lastCall[2].cwd).toBe(dirname(process.execPath));
});

test.each([
  ["win32", "another program holds the file"],
  ["darwin", "macOS keeps Hive out"],
  ["linux", "permission denied"],
])("on %s, EPERM is explained as: %s", (platform, cause) => {
  expect(explainIoError("change a.md", failure("EPERM"), platform).message).toContain(cause);
});

test("a cloud placeholder that is listed as a link counts as the file that it is", () => {
  const listed = { name: "a.md", isSymbolicLink: () => true, isFile: () => false };
  expect(confirmedType(tempFolder({ "a.md": "" }), listed).isFile()).toBe(true);
});

test.each(["\\\\nas\\notes", "C:\\Users\\me\\Notes\\", "D:\\a\\$work #1"])(
  "hive.env keeps the quoted path %s",
  (path) => {
    expect(readEnvFile(join(tempFolder({ env: `A="${path}" # mine\r\n` }), "env"))).toEqual({ A: path });
  },
);

test("a state database asks macOS to flush the drive's cache", () => {
  const db = new StateDatabase({
    file: join(tempFolder(), "a.db"),
    migrations: [],
    synchronous: "FULL",
    onDamage() {},
  });
  onTestFinished(() => void db.close());
  expect(db.get("PRAGMA fullfsync")).toEqual({ fullfsync: 1 });
});

test.each([
  ["win32", "commit", -1000, false],
  ["win32", "commit", 60_000, true],
  ["win32", "commit", -60_000, true],
  ["win32", "status", -1000, true],
  ["linux", "commit", -1000, true],
])(
  "on %s, after a stopped git %s that began %i ms from the lock, the lock stays: %s",
  (platform, command, offset, stays) => {
    const gitDir = tempFolder({ "index.lock": "" });
    removeStoppedLock(gitDir, command, Date.now() + offset, platform);
    expect(existsSync(join(gitDir, "index.lock"))).toBe(stays);
  },
);
