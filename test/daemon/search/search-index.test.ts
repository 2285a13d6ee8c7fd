import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { isEvicted } from "../../../src/daemon/search/indexing/read-file.ts";
import { isSettled } from "../../../src/daemon/storage/file-stamp.ts";
import { writeFiles } from "../../support/files.ts";
import { indexed, numbered } from "./fixture.ts";

const skippedPaths = (vault) => vault.index.status().skipped.map(({ path }) => path);

function inIndex(vault, use) {
  const db = new Database(vault.file);
  try {
    return use(db);
  } finally {
    db.close();
  }
}

test("a search right after a write, a move or a deletion sees it", async () => {
  const vault = await indexed({ "old/a.md": "badger", "old/deep/b.md": "badger", "older.md": "badger" });
  for (let n = 0; n < 20; n++) {
    vault.write("note.md", `version${n}x`);
    expect(await vault.ranked(`version${n}x`)).toEqual(["note.md"]);
  }
  expect(await vault.paths("version3x")).toEqual([]);
  fs.renameSync(join(vault.root, "old"), join(vault.root, "new"));
  vault.announce("old");
  vault.announce("new");
  vault.remove("note.md");
  expect((await vault.paths("badger")).sort()).toEqual(["new/a.md", "new/deep/b.md", "older.md"]);
  expect(vault.index.status()).toEqual({ indexing: false, notes: 3, pdfsWaiting: 0, skipped: [] });
});

test("a search during the first scan says so, and already finds what the writer announced", async () => {
  const vault = await indexed({ "a.md": "x" });
  await vault.index.close();
  writeFiles(
    vault.root,
    numbered(3000, (n) => [`bulk/${n}.md`, `word${n} `.repeat(500)]),
  );
  vault.open();
  vault.write("urgent.md", "badger");
  expect(await vault.search("badger")).toMatchObject({ partial: true, hits: [{ path: "urgent.md" }] });
  await vault.settled();
  expect(await vault.search("word2999")).toMatchObject({ partial: false, hits: [{ path: "bulk/2999.md" }] });
});

test("a restart picks up what changed meanwhile, also with the same size and time", async () => {
  const vault = await indexed({ "same.md": "heron", "gone.md": "heron" });
  const same = join(vault.root, "same.md");
  const { atime, mtime } = fs.statSync(same);
  await vault.restart(() => {
    writeFiles(vault.root, { "same.md": "otter", "new.md": "otter" });
    fs.utimesSync(same, atime, mtime);
    fs.rmSync(join(vault.root, "gone.md"));
  });
  expect(await vault.paths("heron")).toEqual([]);
  expect((await vault.paths("otter")).sort()).toEqual(["new.md", "same.md"]);
});

test("a stat is trusted only once the clock has moved on", () => {
  expect(isSettled({ mtimeMs: 0, ctimeMs: 9000 }, 10_000)).toBe(false);
  expect(isSettled({ mtimeMs: 0, ctimeMs: 5000 }, 10_000)).toBe(true);
});

test("the index persists in a private folder, has a row for every file, and changes no note", async () => {
  const vault = await indexed({ "a.md": "x", "img/b.png": "x" });
  const stat = () => [fs.statSync(join(vault.root, "a.md")).ctimeMs, fs.readdirSync(vault.root)];
  const before = stat();
  await vault.restart(() => inIndex(vault, (db) => db.exec("CREATE TABLE marker (x)")));
  expect(inIndex(vault, (db) => db.prepare("SELECT * FROM marker").all())).toEqual([]);
  expect(inIndex(vault, (db) => db.prepare("SELECT path FROM files ORDER BY 1").pluck().all())).toEqual([
    "a.md",
    "img/b.png",
  ]);
  expect(fs.statSync(dirname(vault.file)).mode & 0o777).toBe(0o700);
  expect(stat()).toEqual(before);
});

const damages = {
  deleted: (vault) => fs.rmSync(dirname(vault.file), { recursive: true }),
  "not a database": (vault) => fs.writeFileSync(vault.file, "junk".repeat(5000)),
  "overwritten inside": (vault) => fs.writeFileSync(vault.file, fs.readFileSync(vault.file).fill(7, 8192)),
  "of another schema": (vault) => inIndex(vault, (db) => db.exec("DROP TABLE names; PRAGMA user_version = 2")),
};

test.each(Object.keys(damages))("an index that is %s is rebuilt at start", async (damage) => {
  const vault = await indexed({ "a.md": "badger" });
  await vault.restart(() => damages[damage](vault));
  expect(await vault.ranked("badger")).toEqual(["a.md"]);
});

test.each(Object.keys(damages))("an index that is %s while running is rebuilt", async (damage) => {
  const vault = await indexed({ "a.md": "badger" });
  await vault.restart(() => {});
  inIndex(vault, (db) => db.pragma("wal_checkpoint(TRUNCATE)"));
  damages[damage](vault);
  await expect.poll(() => vault.ranked("badger")).toEqual(["a.md"]);
  vault.write("b.md", "otter");
  await expect.poll(() => vault.paths("tte", { mode: "literal" })).toEqual(["b.md"]);
});

test("a cache folder that cannot be made is reported, and used once it can", async () => {
  const vault = await indexed({ "a.md": "badger" });
  const cacheDir = join(vault.home, "blocked");
  await vault.restart(() => fs.writeFileSync(cacheDir, ""), { cacheDir });
  await expect(vault.search("badger")).rejects.toThrow(/HIVE_CACHE_DIR/);
  expect(skippedPaths(vault)).toEqual([""]);
  fs.rmSync(cacheDir);
  await expect.poll(() => vault.paths("badger").catch(() => [])).toEqual(["a.md"]);
});

test("odd files are skipped and listed, and UTF-16 is read", async () => {
  const files = {
    "utf16.md": Buffer.from("\ufeffbadger", "utf16le"),
    "latin1.md": Buffer.from("badger caf\xe9", "latin1"),
    "large.md": "badger ".repeat(100),
    "private/binary.md": "\0",
  };
  const vault = await indexed(files, { HIVE_MAX_NOTE_BYTES: "100", HIVE_HIDDEN_PATHS: "private" });
  await vault.restart(() => execFileSync("mkfifo", [join(vault.root, "pipe.md")]));
  expect(await vault.paths("badger")).toEqual(["utf16.md"]);
  expect(vault.index.status().skipped).toEqual([
    { path: "large.md", reason: expect.stringContaining("HIVE_MAX_NOTE_BYTES") },
    { path: "latin1.md", reason: expect.stringContaining("UTF-8") },
    { path: "pipe.md", reason: expect.stringContaining("regular file") },
  ]);
  await vault.restart(() => fs.writeFileSync(join(vault.root, "latin1.md"), "badger café"), { maxNoteBytes: 1000 });
  expect(await vault.paths("badger")).toHaveLength(3);
  expect(skippedPaths(vault)).toEqual(["pipe.md"]);
});

test("an evicted cloud file is listed, stays findable, and is read again when it is back", async () => {
  expect(isEvicted({ size: 5000, blocks: 0 }, "darwin")).toBe(true);
  expect(isEvicted({ size: 5000, blocks: 8 }, "darwin")).toBe(false);
  expect(isEvicted({ size: 300, blocks: 0 }, "win32")).toBe(false);
  const vault = await indexed({ "a.md": "badger" });
  await vault.restart(() => fs.renameSync(join(vault.root, "a.md"), join(vault.root, ".a.md.icloud")));
  expect([await vault.paths("badger"), skippedPaths(vault)]).toEqual([["a.md"], ["a.md"]]);
  vault.write("a.md", "otter");
  vault.remove(".a.md.icloud");
  expect([await vault.paths("otter"), skippedPaths(vault)]).toEqual([["a.md"], []]);
});

test.skipIf(process.getuid?.() === 0)("notes in a folder that cannot be read stay in the index", async () => {
  const vault = await indexed({ "shut/a.md": "badger" });
  await vault.restart(() => fs.chmodSync(join(vault.root, "shut"), 0));
  fs.chmodSync(join(vault.root, "shut"), 0o700);
  expect([await vault.paths("badger"), skippedPaths(vault)]).toEqual([["shut/a.md"], ["shut"]]);
});

test("a vault that is absent, appears, vanishes and comes back as a link loses nothing", async () => {
  const vault = await indexed({});
  expect(vault.index.status()).toEqual({ indexing: false, notes: 0, pdfsWaiting: 0, skipped: [] });
  const rescan = async () => {
    vault.announce("", "outside");
    await vault.settled();
    return vault.paths("badger");
  };
  writeFiles(vault.root, { "a.md": "badger" });
  expect(await rescan()).toEqual(["a.md"]);
  fs.renameSync(vault.root, join(vault.home, "away"));
  vault.announce("a.md", "outside");
  expect(await rescan()).toEqual(["a.md"]);
  fs.symlinkSync(join(vault.home, "away"), vault.root);
  vault.write("b.md", "badger");
  expect(await rescan()).toEqual(["a.md", "b.md"]);
});

test("nothing behind a link is indexed, even when it is announced", async () => {
  const vault = await indexed({ "a.md": "x" });
  writeFiles(vault.home, { "outside/secret.md": "badger" });
  fs.symlinkSync(join(vault.home, "outside"), join(vault.root, "door"));
  fs.symlinkSync(join(vault.home, "outside/secret.md"), join(vault.root, "link.md"));
  for (const path of ["door", "door/secret.md", "link.md", ""]) vault.announce(path);
  await vault.settled();
  expect(await vault.paths("badger")).toEqual([]);
});
