import { randomBytes } from "node:crypto";
import fs, { cpSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import fc from "fast-check";
import { expect, it, onTestFinished, vi } from "vitest";
import { Access } from "../../../../src/daemon/vault/access.ts";
import { Vault } from "../../../../src/daemon/vault/vault.ts";
import { applyDeltas, deltaBetween } from "../../../../src/daemon/vault/versions/deltas.ts";
import { Journal } from "../../../../src/daemon/vault/write/journal.ts";
import { Writer } from "../../../../src/daemon/vault/write/writer.ts";
import { tempFolder } from "../../../support/files.ts";
import { silent, testSettings } from "../../../support/parts.ts";

const origin = { author: "host", via: "tool", access: new Access([]) };

function open(settings) {
  const vault = new Vault(settings);
  const journal = new Journal(settings.stateDir, settings.vaultPath, silent);
  const writer = new Writer({ settings, vault, journal, log: silent });
  onTestFinished(async () => {
    await writer.close();
    journal.close();
  });
  const { changeLog } = writer;
  const write = (paths, text) =>
    writer.change(paths, origin, (current) => ({
      files: paths.map((path, index) => ({ path, before: current[index], after: Buffer.from(text) })),
      subject: "write",
      reply: "",
    }));
  /** Newest first. */
  const texts = (path) => changeLog.read((log) => log.ofPath(path).map(({ after }) => log.text(after)?.toString()));
  return { vault, writer, changeLog, write, texts };
}

it("rebuilds any text from its deltas", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "b", "c".repeat(700)), maxLength: 12 });
  const property = fc.property(fc.array(text, { minLength: 1 }), (history) => {
    const texts = ["", ...history].map((each) => Buffer.from(each));
    const deltas = texts.slice(1).map((later, index) => deltaBetween(texts[index], later));
    expect(applyDeltas(texts.at(-1).length, deltas.reverse()).toString()).toBe(history.at(-1));
  });
  fc.assert(property, { seed: 1 });
});

it("stores an append at about its own size, whatever the note's", async () => {
  let text = randomBytes(100_000).toString("base64");
  const { changeLog, write, texts } = open(testSettings(tempFolder()));
  await write(["a.md"], text);
  const before = changeLog.retention().bytes;
  for (let line = 0; line < 100; line++) {
    text += `line ${line}\n`;
    await write(["a.md"], text);
  }
  expect(changeLog.retention().bytes - before).toBeLessThan(100 * 500);
  expect(texts("a.md")[0]).toBe(text);
});

it("drops its oldest changes to keep within its size, says so, and keeps the rest readable", async () => {
  const { changeLog, write, texts } = open(testSettings(tempFolder(), { HIVE_MAX_HISTORY_BYTES: "1048576" }));
  const start = "The same start.\n".repeat(20_000);
  const written = Array.from({ length: 20 }, () => start + randomBytes(100_000).toString("base64"));
  for (const text of written) await write(["a.md"], text);
  expect(changeLog.retention().trimmedUntil).toBe(null);
  await expect.poll(() => changeLog.tidy() ?? changeLog.retention().bytes).toBeLessThanOrEqual(1_048_576);
  expect(changeLog.retention().trimmedUntil).not.toBe(null);
  const kept = texts("a.md").reverse();
  expect(kept.length).toBeGreaterThan(2);
  expect(kept.every((text, index) => text === written.at(index - kept.length))).toBe(true);
});

it("has an acknowledged change after a power cut took it out of the log's own file", async () => {
  const vault = tempFolder({ "a.md": "old" });
  const settings = testSettings(vault);
  await open(settings).write(["a.md"], "new");
  const after = testSettings(vault);
  cpSync(settings.stateDir, after.stateDir, { recursive: true, filter: (file) => !file.includes("changes.db") });
  const { writer, texts } = open(after);
  await writer.start();
  expect(texts("a.md")).toEqual(["new", "old"]);
});

it("logs a change to many notes as one, and lets other work in between their renames", async () => {
  const paths = Array.from({ length: 1000 }, (_, index) => `n${index}.md`);
  const root = tempFolder(Object.fromEntries(paths.map((path) => [path, "old"])));
  const { changeLog, write } = open(testSettings(root));
  const holds = (path) => readFileSync(join(root, path), "utf8");
  const seen = new Set();
  let ended = false;
  (function watch() {
    if (ended) return;
    seen.add(`${holds(paths[0])} ${holds(paths.at(-1))}`);
    setImmediate(watch);
  })();
  const { changeId } = await write(paths, "new");
  ended = true;
  expect(seen).toContain("new old");
  expect(changeLog.read((log) => log.ofChange(Number(changeId.slice("change-".length))))).toHaveLength(1000);
});

it("changes none of many notes when another program keeps saving the last", async () => {
  const root = tempFolder({ "a.md": "a", "b.md": "b" });
  const { writer, texts } = open(testSettings(root));
  const change = writer.change(["a.md", "b.md"], origin, (current) => {
    writeFileSync(join(root, "b.md"), `${current[1].bytes}+`);
    return {
      files: current.map((before) => ({ path: before.path, before, after: Buffer.from("x") })),
      subject: "",
      reply: "",
    };
  });
  await expect(change).rejects.toThrow(/keeps saving/);
  expect([readFileSync(join(root, "a.md"), "utf8"), texts("a.md")]).toEqual(["a", []]);
});

it("takes a note's creation time back on macOS, and leaves its modification time at the present", async () => {
  const root = tempFolder({ "a.md": "old" });
  const { birthtimeMs } = statSync(join(root, "a.md"));
  const { write } = open(testSettings(root));
  const futimes = vi.spyOn(fs, "futimesSync");
  syncBuiltinESMExports();
  vi.spyOn(process, "platform", "get").mockReturnValue("darwin");
  onTestFinished(() => {
    vi.restoreAllMocks();
    syncBuiltinESMExports();
  });
  const started = Date.now();
  await write(["a.md"], "new");
  expect(futimes.mock.calls[0][2]).toEqual(new Date(birthtimeMs));
  expect(Math.ceil(statSync(join(root, "a.md")).mtimeMs)).toBeGreaterThanOrEqual(started);
});
