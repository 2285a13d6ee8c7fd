import { mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import parcel from "@parcel/watcher";
import fc from "fast-check";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { loadSettings } from "../../../../src/common/settings/load.ts";
import { Changes } from "../../../../src/daemon/vault/changes.ts";
import { coalesce, Watcher } from "../../../../src/daemon/vault/watch/watcher.ts";
import { tempFolder, writeFiles } from "../../../support/files.ts";

const covers = (paths, path) => paths.some((one) => one === "" || one === path || path.startsWith(`${one}/`));

async function watch(root, mode) {
  const env = { HOME: process.env.HOME, HIVE_VAULT_PATH: root, HIVE_WATCH: mode, HIVE_POLL_INTERVAL_S: "0.05" };
  const changes = new Changes();
  const heard = [];
  changes.listen(({ path }) => heard.push(path));
  const log = { warn: vi.fn() };
  const watcher = new Watcher({ settings: loadSettings(env), changes, log });
  onTestFinished(() => watcher.close());
  await watcher.start();
  /** Edits a note until it is announced by its own name, which shows that its folder is watched. */
  const expectWatched = (path) =>
    expect
      .poll(
        () => {
          writeFiles(root, { [path]: String(Math.random()) });
          return heard;
        },
        { interval: 150 },
      )
      .toContain(path);
  return { watcher, changes, heard, log, expectWatched };
}

describe.each([
  ["auto", "events"],
  ["poll", "polling"],
])("with HIVE_WATCH=%s", (setting, mode) => {
  it("announces new, changed and removed notes, and nothing from unscanned folders", async () => {
    const unscanned = { ".git/x": "", ".obsidian/a.json": "", "p/node_modules/a.md": "", "p/venv/pyvenv.cfg": "" };
    const root = tempFolder({ "a.md": "", "p/b.md": "", ...unscanned });
    const { watcher, heard } = await watch(root, setting);
    expect(watcher.status()).toEqual({ mode, problem: null });
    writeFiles(root, { ...unscanned, ".cache/x.md": "", "p/.hive-1.tmp": "", "a.md": "changed", ".日本.md": "" });
    rmSync(join(root, "p/b.md"));
    await expect.poll(() => [...new Set(heard)].sort()).toEqual([".日本.md", "a.md", "p/b.md"]);
  });

  it("announces a note that is removed just after the writer made it", async () => {
    const root = tempFolder();
    const { changes, heard } = await watch(root, setting);
    // The note is never on disk, as the system reports nothing of one that comes and goes at once.
    changes.announce({ path: "brief.md", origin: "writer", bytes: Buffer.from("Brief") });
    heard.length = 0;
    await expect.poll(() => heard).toEqual(["brief.md"]);
  });

  it("announces a moved folder as that folder", async () => {
    const root = tempFolder({ "old/a.md": "", "old/b.md": "" });
    const { heard, expectWatched } = await watch(root, setting);
    renameSync(join(root, "old"), join(root, "new"));
    await expect.poll(() => heard).toEqual(expect.arrayContaining(["old", "new"]));
    await expectWatched("new/a.md");
  });

  it("watches the depths of a tree that is moved in, and again after it is renamed", async () => {
    const root = tempFolder();
    const { expectWatched } = await watch(root, setting);
    renameSync(join(tempFolder({ "tree/deep/er/a.md": "" }), "tree"), join(root, "tree"));
    await expectWatched("tree/deep/er/a.md");
    renameSync(join(root, "tree"), join(root, "moved"));
    await expectWatched("moved/deep/er/a.md");
  });

  it("waits for a missing root, and follows one that is removed and made again", async () => {
    const root = join(tempFolder(), "vault");
    const { watcher, heard, expectWatched } = await watch(root, setting);
    for (const note of ["a.md", "b.md"]) {
      await expect.poll(() => watcher.status().mode).toBe("waiting");
      heard.length = 0;
      mkdirSync(root);
      await expect.poll(() => heard).toContain("");
      await expectWatched(note);
      rmSync(root, { recursive: true });
    }
  });

  it("follows a root that is replaced at once", async () => {
    const root = tempFolder();
    const { expectWatched } = await watch(root, setting);
    rmSync(root, { recursive: true });
    mkdirSync(root);
    await expectWatched("a.md");
  });

  it("follows a symlinked root, inside a dot-folder, to its next target", async () => {
    const home = tempFolder({ ".one/a.md": "", "two/b.md": "" });
    const link = join(home, "link");
    symlinkSync(join(home, ".one"), link);
    const { heard, expectWatched } = await watch(link, setting);
    await expectWatched("a.md");
    rmSync(link);
    symlinkSync(join(home, "two"), link);
    await expect.poll(() => heard).toContain("");
    await expectWatched("b.md");
  });

  it("covers a flood with few announcements", async () => {
    const root = tempFolder({ "p/a.md": "" });
    const { heard } = await watch(root, setting);
    const paths = Array.from({ length: 1000 }, (_, index) => `p/${index}.md`);
    writeFiles(root, Object.fromEntries(paths.map((path) => [path, ""])));
    await expect.poll(() => paths.every((path) => covers(heard, path))).toBe(true);
    expect(heard.length).toBeLessThan(paths.length / 2);
  });
});

it("polls, and warns once, when file events cannot be had", async () => {
  const subscribe = vi.spyOn(parcel, "subscribe").mockRejectedValue(new Error("No space left on device"));
  onTestFinished(() => subscribe.mockRestore());
  const { watcher, log, expectWatched } = await watch(tempFolder(), "auto");
  await expectWatched("a.md");
  expect(watcher.status()).toEqual({ mode: "polling", problem: expect.stringContaining("No space left") });
  expect(log.warn).toHaveBeenCalledTimes(1);
});

it("coalesces any changes into a short list that covers them all", () => {
  const path = fc.array(fc.nat(9), { minLength: 2, maxLength: 4 }).map((parts) => parts.join("/"));
  fc.assert(
    fc.property(fc.array(path, { maxLength: 300, size: "max" }), (paths) => {
      const short = coalesce(paths);
      expect(short.length).toBeLessThanOrEqual(64);
      expect(paths.filter((one) => !covers(short, one))).toEqual([]);
    }),
  );
});
