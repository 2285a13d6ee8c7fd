import {
  chmodSync,
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { tempFolder } from "../../../support/files.ts";
import { edit, origin, rig, type } from "./rig.ts";

async function opened(content = "the quick fox\n", env = {}) {
  const hive = await rig({ "a/n.md": content }, env);
  const document = await hive.documents.openNote("a/n.md");
  const now = async () => (await hive.documents.get(document.id)).text.toString();
  return { hive, document, now, file: join(hive.root, "a/n.md") };
}
const quick = { HIVE_EDITOR_AUTOSAVE_S: "0.01" };
const prefix = { from: 0, insert: "See " };

function fakeClock() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "setInterval", "clearInterval", "Date", "performance"] });
  onTestFinished(() => vi.useRealTimers());
}

describe("updates", () => {
  test("no database is made until a document is opened", async () => {
    const hive = await rig();
    expect([hive.documents.scratches(), await hive.documents.get("none")]).toEqual([[], undefined]);
    expect(existsSync(join(hive.settings.stateDir, "editor.db"))).toBe(false);
  });

  test("a push is rebased over an agent's edit, and applied once though it is resent after a crash", async () => {
    const { hive, document, now } = await opened();
    const push = [{ clientID: "tab", changes: [13, [0, "es"], 1] }];
    await edit(document, () => prefix);
    await Promise.all([document.push(0, push), document.push(0, push)]);
    expect(document.mapFrom(0, 4)).toBe(8);
    await hive.crash();
    expect(hive.read("a/n.md")).toBe("See the quick foxes\n");
    await (await hive.documents.get(document.id)).push(0, push);
    expect(await now()).toBe("See the quick foxes\n");
  });

  test("typing that cannot be rebased is kept as a snapshot, and a malformed push changes nothing", async () => {
    const { document, now } = await opened();
    await expect(document.push(9, [{ clientID: "tab", changes: [[0, "precious"], 3] }])).rejects.toThrow("history");
    expect(document.snapshots.list().map(({ id }) => document.snapshots.text(id))).toEqual(["precious"]);
    for (const changes of [null, [-1, 15], [[0, "a\nb"], 14]]) {
      await expect(document.push(0, [{ clientID: "tab", changes }])).rejects.toThrow("malformed");
    }
    expect(await now()).toBe("the quick fox\n");
  });

  test("an edit's key returns the recorded result after a crash, and a failed edit leaves no trace", async () => {
    const { hive, document, now } = await opened();
    const result = () => JSON.parse("not JSON");
    await expect(edit(document, () => prefix, { result })).rejects.toThrow();
    expect(document.version).toBe(0);
    await edit(document, () => prefix, { key: "k", result: () => ({ n: 1 }) });
    await hive.crash();
    expect(await edit(await hive.documents.get(document.id), () => prefix, { key: "k" })).toEqual({ n: 1 });
    expect(await now()).toBe("See the quick fox\n");
  });

  test("the size limit and the access policy hold for pushes and edits", async () => {
    const { document } = await opened("small", { HIVE_MAX_NOTE_BYTES: "20" });
    const big = { from: 0, insert: "é".repeat(8) };
    await expect(type(document, big)).rejects.toThrow("HIVE_MAX_NOTE_BYTES");
    await expect(edit(document, () => big)).rejects.toThrow("HIVE_MAX_NOTE_BYTES");
    const fenced = await opened("small", { HIVE_WRITABLE_PATHS: "b" });
    await expect(type(fenced.document, prefix)).rejects.toThrow("read-only");
    await expect(edit(fenced.document, () => prefix)).rejects.toThrow("read-only");
  });

  test("history is bounded", async () => {
    const { document } = await opened("");
    await document.push(
      0,
      Array.from({ length: 2100 }, (_, n) => ({ clientID: "tab", changes: [n, [0, "x"]] })),
    );
    await document.save();
    expect([document.since(99), document.since(100).length]).toEqual([undefined, 2000]);
  });
});

describe("saving", () => {
  test("autosave keeps the BOM, the encoding and each untouched line's ending", async () => {
    const { document, file } = await opened(Buffer.from("\uFEFFa\r\nb\nc\r\nd", "utf16le"), quick);
    await type(document, { from: 3, insert: "!\nnew" });
    await expect.poll(() => document.info().save).toBe("saved");
    expect(readFileSync(file, "utf16le")).toBe("\uFEFFa\r\nb!\r\nnew\nc\r\nd");
  });

  test("typing that never pauses is saved too", async () => {
    fakeClock();
    const { hive, document } = await opened("", { HIVE_EDITOR_AUTOSAVE_S: "1" });
    for (let key = 0; key < 7; key++) {
      await type(document, { from: 0, insert: "x" });
      vi.advanceTimersByTime(500);
    }
    await document.fileSync.check();
    expect(hive.read("a/n.md")).toContain("xxxxxx");
  });

  test("readers and writers of the vault see what was typed, and the document sees what they write", async () => {
    const { hive, document, now } = await opened();
    await type(document, prefix);
    const append = ([before]) => ({
      files: [{ path: "a/n.md", before, after: Buffer.from(`${before.bytes}more\n`) }],
      subject: "append",
      reply: "",
    });
    const [note] = await Promise.all([hive.vault.read("a/n.md"), hive.writer.change(["a/n.md"], origin, append)]);
    expect(note.text).toContain("See the quick fox\n");
    expect([await now(), document.overlaps()]).toEqual(["See the quick fox\nmore\n", []]);
  });

  test.each(["", "later\n"])(
    "a crash between a save and its record repeats nothing (then %j is added)",
    async (added) => {
      const { hive, document, now, file } = await opened();
      await type(document, prefix);
      let image;
      hive.vault.changes.listen(() => {
        image ??= hive.image();
      });
      await document.save();
      await hive.crash(image, () => writeFileSync(file, added, { flag: "a" }));
      expect([await now(), hive.read("a/n.md")]).toEqual(Array(2).fill(`See the quick fox\n${added}`));
    },
  );

  test("a failed save shows, and is tried again", async () => {
    const { hive, document, file } = await opened(undefined, quick);
    await type(document, prefix);
    chmodSync(file, 0o444);
    await expect
      .poll(() => document.info())
      .toMatchObject({ save: "failed", problem: expect.stringContaining("read-only") });
    chmodSync(file, 0o644);
    await expect.poll(() => document.info().save, { timeout: 10_000 }).toBe("saved");
    expect(hive.read("a/n.md")).toBe("See the quick fox\n");
  });
});

describe("changes on disk", () => {
  test("they merge with the sentence being typed, after a snapshot", async () => {
    const { hive, document, now } = await opened();
    await type(document, prefix);
    hive.outside("a/n.md", "the quick dog\n");
    expect(await now()).toBe("See the quick dog\n");
    expect(document.snapshots.text(document.snapshots.list()[0].id)).toBe("See the quick fox\n");
  });

  test.each([
    ["mine", "quack"],
    ["theirs", "slow"],
    ["both", "quack slow"],
  ])("where both changed a word, both stay across a restart until the person keeps %s", async (keep, words) => {
    const { hive, document, now } = await opened();
    await type(document, { from: 6, to: 7, insert: "a" });
    hive.outside("a/n.md", "the slow fox\n");
    expect(await now()).toBe("the quack slow fox\n");
    await type(document, prefix);
    await hive.crash();
    const again = await hive.documents.get(document.id);
    expect(again.overlaps()).toMatchObject([{ mine: "quack", theirs: "slow" }]);
    await again.settleOverlap(again.overlaps()[0].id, keep);
    expect([await now(), again.overlaps()]).toEqual([`See the ${words} fox\n`, []]);
  });

  test("a note that the writer moves is followed, though its links were rewritten", async () => {
    const { hive, document, now } = await opened();
    await hive.writer.change(["a/n.md", "m.md"], origin, ([before]) => ({
      files: [
        { path: "m.md", before: undefined, after: Buffer.from("the quick dog\n"), movedFrom: "a/n.md" },
        { path: "a/n.md", before, after: undefined },
      ],
      subject: "move",
      reply: "",
    }));
    expect([await now(), document.info().path]).toEqual(["the quick dog\n", "m.md"]);
  });

  test.each([
    ["a/n.md", "a/m.md", "a/m.md"],
    ["a", "b", "b/n.md"],
  ])("when another program renames %s to %s, unsaved typing follows", async (from, to, path) => {
    const { hive, document, now, file } = await opened();
    await type(document, prefix);
    renameSync(join(hive.root, from), join(hive.root, to));
    for (const announced of [from, to]) {
      hive.announce(announced);
      await now();
    }
    await document.save();
    expect([hive.read(path), existsSync(file)]).toEqual(["See the quick fox\n", false]);
  });

  test.each([
    ["a/n.md", "a/m.md", "a/m.md"],
    ["a", "b", "b/n.md"],
  ])("when %s becomes %s while the daemon is down, unsaved typing follows", async (from, to, path) => {
    const { hive, document } = await opened();
    await type(document, prefix);
    await document.save();
    await type(document, prefix);
    await hive.kill(() => renameSync(join(hive.root, from), join(hive.root, to)));
    expect(hive.read(path)).toBe("See See the quick fox\n");
    expect((await hive.documents.get(document.id)).info()).toMatchObject({ path, save: "saved" });
  });

  test("a note that is deleted while the daemon is down is not mistaken for its twin", async () => {
    const { hive, document, now, file } = await opened();
    writeFileSync(join(hive.root, "n.md"), "the quick fox\n");
    await type(document, prefix);
    await hive.kill(() => rmSync(file));
    expect([await now(), hive.read("n.md")]).toEqual(["See the quick fox\n", "the quick fox\n"]);
  });

  test.each([
    ["a look at the disk", 0, (document) => document.fileSync.check()],
    ["the last look before a save", 1, (document) => document.save()],
  ])("a save that is half written at %s is taken in only once it is whole", async (_when, earlier, look) => {
    const { hive, document, file } = await opened();
    await type(document, { from: 10, to: 13, insert: "dog" });
    const texts = [];
    document.listen((event) => event.type === "updates" && texts.push(document.text.toString()));
    const peek = hive.vault.peek.bind(hive.vault);
    let reads = 0;
    vi.spyOn(hive.vault, "peek").mockImplementation(async (path) => {
      if (reads++ !== earlier) return peek(path);
      const writing = openSync(file, "w");
      writeSync(writing, "a qu");
      const half = await peek(path);
      setImmediate(() => {
        writeSync(writing, "ick fox\n");
        closeSync(writing);
      });
      return half;
    });
    await look(document);
    await document.save();
    expect([texts, document.overlaps(), hive.read("a/n.md")]).toEqual([["a quick dog\n"], [], "a quick dog\n"]);
  });

  test("a deleted note keeps its text, and comes back only when asked", async () => {
    const { hive, document, now, file } = await opened();
    await type(document, prefix);
    rmSync(file);
    await expect(document.save()).rejects.toThrow("deleted");
    await hive.restart();
    expect([await now(), existsSync(file)]).toEqual(["See the quick fox\n", false]);
    const again = await hive.documents.get(document.id);
    expect(again.info().save).toBe("deleted");
    await again.saveAs("a/n.md", origin);
    expect([hive.read("a/n.md"), again.info().save]).toEqual(["See the quick fox\n", "saved"]);
  });

  test("a note that turns undecodable is not overwritten", async () => {
    const { hive, document, file } = await opened();
    await type(document, prefix);
    hive.outside("a/n.md", Buffer.from([0xe9, 0x20]));
    await expect(document.save()).rejects.toThrow("UTF-8");
    expect([document.info().save, [...readFileSync(file)]]).toEqual(["failed", [0xe9, 0x20]]);
  });

  test("a notebook file is watched, and saved before its workspace is read", async () => {
    const hive = await rig();
    const folder = join(tempFolder(), "workspace");
    mkdirSync(folder);
    const file = join(folder, "n.md");
    writeFileSync(file, "one two\n");
    const document = await hive.documents.openNotebookFile(file);
    await type(document, prefix);
    writeFileSync(file, "one three\n");
    await expect.poll(() => document.text.toString(), { timeout: 10_000 }).toBe("See one three\n");
    await hive.flushWorkspace(folder);
    expect(readFileSync(file, "utf8")).toBe("See one three\n");
  });
});

describe("keeping", () => {
  test("a scratch document survives with its section ids and snapshots, and can become a note", async () => {
    const hive = await rig({ "taken.md": "x" }, { HIVE_EDITOR_SNAPSHOTS: "2" });
    const scratch = await hive.documents.newScratch({ title: "Idea", text: "# A\n\n# B\n" });
    await type(scratch, { from: 0, insert: "# New\n\n" });
    const sections = scratch.sections.all();
    for (const label of ["mine", "1", "2", "3"]) scratch.snapshots.take(label, label !== "mine");
    await hive.crash();
    expect(hive.documents.scratches()).toMatchObject([{ id: scratch.id, title: "Idea" }]);
    const again = await hive.documents.get(scratch.id);
    expect(again.sections.all()).toEqual(sections);
    expect(again.snapshots.list().map(({ label }) => label)).toEqual(["mine", "2", "3"]);
    await expect(again.saveAs("taken.md", origin)).rejects.toThrow("exists");
    await again.saveAs("idea.md", origin);
    expect([hive.read("idea.md"), hive.documents.scratches()]).toEqual(["# New\n\n# A\n\n# B\n", []]);
    expect(await hive.documents.openNote("idea.md")).toBe(again);
  });

  test("a scratch document outlives a crash while it is becoming a note", async () => {
    const hive = await rig();
    const scratch = await hive.documents.newScratch({ text: "idea" });
    await type(scratch, prefix);
    let image;
    hive.vault.changes.listen(() => {
      image ??= hive.image();
    });
    await scratch.saveAs("idea.md", origin);
    await hive.crash(image);
    await (await hive.documents.get(scratch.id)).save();
    await hive.restart();
    expect((await hive.documents.get(scratch.id)).text.toString()).toBe("See idea");
  });

  test("a deleted scratch document is gone, with its snapshots", async () => {
    const { documents } = await rig();
    const scratch = await documents.newScratch({ text: "secret" });
    scratch.snapshots.take("kept");
    await documents.deleteScratch(scratch.id);
    expect([await documents.get(scratch.id), scratch.snapshots.list()]).toEqual([undefined, []]);
    await expect(type(scratch, prefix)).rejects.toThrow("deleted");
  });

  test("a document unloads once nobody listens, and one that was held on to loads again", async () => {
    fakeClock();
    const { hive, document } = await opened();
    const stop = document.listen(() => {});
    vi.advanceTimersByTime(120_000);
    expect(hive.documents.loaded("a/n.md")).toBe(document);
    stop();
    vi.advanceTimersByTime(120_000);
    expect(hive.documents.loaded("a/n.md")).toBeUndefined();
    hive.outside("a/n.md", "the quick dog\n");
    await type(document, prefix);
    expect((await hive.vault.read("a/n.md")).text).toBe("See the quick dog\n");
  });
});
