import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { KeyedQueue } from "../../../../src/daemon/async/queue.ts";
import { Access } from "../../../../src/daemon/vault/access.ts";
import { versionOf } from "../../../../src/daemon/vault/note.ts";
import { Vault } from "../../../../src/daemon/vault/vault.ts";
import { Journal } from "../../../../src/daemon/vault/write/journal.ts";
import { Writer } from "../../../../src/daemon/vault/write/writer.ts";
import { tempFolder, writeFiles } from "../../../support/files.ts";
import { silent as log, testSettings } from "../../../support/parts.ts";

const origin = { author: "test", via: "tool", access: new Access([]) };
const contents = (root) =>
  Object.fromEntries(readdirSync(root).map((name) => [name, readFileSync(join(root, name), "utf8")]));

async function start(settings) {
  const vault = new Vault(settings);
  const journal = new Journal(settings.stateDir, settings.vaultPath, log);
  const writer = new Writer({ settings, vault, journal, log });
  onTestFinished(async () => {
    await writer.close();
    journal.close();
  });
  await writer.start();
  return { vault, journal, writer };
}

const appending =
  (text) =>
  ([before]) => ({
    files: [{ path: "a.md", before, after: Buffer.concat([before.bytes, Buffer.from(text)]) }],
    subject: "s",
    reply: "r",
  });

describe("the writer", () => {
  it("plans again when another program saves the file first, and announces once", async () => {
    const root = tempFolder({ "a.md": "1" });
    const { writer, vault, journal } = await start(testSettings(root));
    const announced = [];
    vault.changes.listen((change) => announced.push(change));
    let plans = 0;
    await writer.change(["a.md"], origin, (current) => {
      if (plans++ === 0) writeFileSync(join(root, "a.md"), "2");
      return appending("+")(current);
    });
    expect(contents(root)).toEqual({ "a.md": "2+" });
    expect(announced).toEqual([
      { path: "a.md", origin: "writer", by: { author: "test", via: "tool" }, bytes: Buffer.from("2+") },
    ]);
    expect(journal.owed()).toMatchObject([{ path: "a.md", author: "test" }]);
  });

  it("awaits the flush hook before it reads", async () => {
    const root = tempFolder({ "a.md": "1" });
    const { writer, vault } = await start(testSettings(root));
    vault.beforeAccess(async (path) => writeFileSync(join(root, path), "typed"));
    await writer.change(["a.md"], origin, appending("+"));
    expect(contents(root)).toEqual({ "a.md": "typed+" });
  });

  it("does not begin a cancelled change", async () => {
    const root = tempFolder({ "a.md": "1" });
    const { writer } = await start(testSettings(root));
    await expect(writer.change(["a.md"], { ...origin, signal: AbortSignal.abort() }, appending("+"))).rejects.toThrow();
    expect(contents(root)).toEqual({ "a.md": "1" });
  });

  it("removes a failed change's temporary file as soon as that becomes possible", async () => {
    const root = tempFolder({ "a.md": "1" });
    const { writer, journal } = await start(testSettings(root));
    let temporary;
    // A folder in its place cannot be unlinked, even by root, like a file on a read-only disk.
    journal.intend = ({ steps }) => {
      temporary = join(root, steps[0].temporary);
      rmSync(temporary);
      mkdirSync(temporary);
      throw Object.assign(new Error("read-only"), { code: "EROFS" });
    };
    await expect(writer.change(["a.md"], origin, appending("+"))).rejects.toThrow();
    rmSync(temporary, { recursive: true });
    writeFileSync(temporary, "1+");
    await expect.poll(() => contents(root)).toEqual({ "a.md": "1" });
  });

  it("sweeps its own leftover temporary files after a crash, and no other profile's", async () => {
    const root = tempFolder();
    const settings = testSettings(root);
    const journal = new Journal(settings.stateDir, root, log);
    const { instancePrefix } = new Writer({ settings, vault: new Vault(settings), journal, log });
    journal.close();
    writeFiles(root, { [`${instancePrefix}dead-0.tmp`]: "", ".hive-other-dead-0.tmp": "" });
    await start(settings);
    await expect.poll(() => readdirSync(root)).toEqual([".hive-other-dead-0.tmp"]);
  });
});

describe("a start after a crash", () => {
  const was = (text) => versionOf(Buffer.from(text));
  const steps = [
    { path: "new.md", was: null, temporary: ".hive-x-0.tmp" },
    { path: "link.md", was: was("to old"), temporary: ".hive-x-1.tmp" },
    { path: "old.md", was: was("text"), temporary: null },
  ];

  /** Leaves the disk and the journal as a daemon that died after recording its intent. */
  async function crash(intended) {
    const root = tempFolder({
      "old.md": "text",
      "link.md": "to old",
      ".hive-x-0.tmp": "text",
      ".hive-x-1.tmp": "to new",
    });
    const settings = testSettings(root);
    const journal = new Journal(settings.stateDir, root, log);
    const receipt = { keys: [{ key: "k", expires: Date.now() + 1e6 }], payload: "p" };
    await journal.intend({
      root,
      steps: intended,
      receipt,
      reply: '"done"',
      commit: { subject: "s", author: "a", held: false },
    });
    journal.close();
    return { root, settings };
  }

  it("records changes that are proposed together all or not at all", async () => {
    const root = tempFolder();
    const journal = new Journal(testSettings(root).stateDir, root, log);
    const propose = (subject) =>
      journal.intend({ root, steps, reply: "", commit: { subject, author: "a", held: false } });
    const failed = await Promise.allSettled([propose("fine"), propose(null)]);
    expect(failed.map(({ status }) => status)).toEqual(["rejected", "rejected"]);
    expect(journal.unfinished()).toEqual([]);
    const intents = await Promise.all([propose("one"), propose("two")]);
    expect(journal.unfinished()).toEqual(intents);
    journal.close();
  });

  it("withdraws a change whose first temporary file survived", async () => {
    const { root, settings } = await crash(steps);
    const { journal } = await start(settings);
    expect(contents(root)).toEqual({ "old.md": "text", "link.md": "to old" });
    expect(journal.answered("k")).toBeUndefined();
    expect(journal.owed()).toEqual([]);
  });

  it("withdraws a change whose first temporary file was lost before it took the note's place", async () => {
    const { root, settings } = await crash(steps);
    rmSync(join(root, ".hive-x-0.tmp"));
    const { journal } = await start(settings);
    expect(contents(root)).toEqual({ "old.md": "text", "link.md": "to old" });
    expect(journal.answered("k")).toBeUndefined();
  });

  it("finishes a change that had begun", async () => {
    const { root, settings } = await crash(steps);
    renameSync(join(root, ".hive-x-0.tmp"), join(root, "new.md"));
    const { journal } = await start(settings);
    expect(contents(root)).toEqual({ "new.md": "text", "link.md": "to new" });
    expect(journal.answered("k").reply).toBe('"done"');
    expect(journal.owed()).toHaveLength(3);
  });

  it("leaves alone what the user edited since", async () => {
    const { root, settings } = await crash(steps);
    renameSync(join(root, ".hive-x-0.tmp"), join(root, "new.md"));
    writeFiles(root, { "link.md": "edited", "old.md": "edited too" });
    await start(settings);
    expect(contents(root)).toEqual({ "new.md": "text", "link.md": "edited", "old.md": "edited too" });
  });

  it("withdraws a deletion whose file is still there", async () => {
    const { root, settings } = await crash(steps.slice(2));
    const { journal } = await start(settings);
    expect(contents(root)["old.md"]).toBe("text");
    expect(journal.answered("k")).toBeUndefined();
  });

  it("waits for a vault that is away before it judges", async () => {
    const { root, settings } = await crash(steps);
    const away = join(tempFolder(), "away");
    renameSync(root, away);
    const { journal, writer } = await start(settings);
    renameSync(away, root);
    await writer.settled();
    expect(journal.answered("k")).toBeUndefined();
  });
});

describe("the keyed queue", () => {
  it("keep their order when one in the middle gives up", async () => {
    const queue = new KeyedQueue(60_000, "HIVE_LOCK_TIMEOUT_S");
    const order = [];
    let release;
    const first = queue.run(["k"], undefined, () =>
      new Promise((resolve) => {
        release = resolve;
      }).then(() => order.push(1)),
    );
    const cancel = new AbortController();
    const second = queue.run(["k"], cancel.signal, async () => order.push(2));
    const third = queue.run(["k", "other"], undefined, async () => order.push(3));
    cancel.abort();
    await expect(second).rejects.toThrow();
    release();
    await Promise.all([first, third]);
    expect(order).toEqual([1, 3]);
  });

  it("answer 'Server busy' after the lock timeout", async () => {
    const queue = new KeyedQueue(1, "HIVE_LOCK_TIMEOUT_S");
    void queue.run(["k"], undefined, () => new Promise(() => {}));
    await expect(queue.run(["k"], undefined, async () => {})).rejects.toThrow("Server busy");
  });
});
