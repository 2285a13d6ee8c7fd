import { existsSync, readFileSync, rmSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Documents } from "../../../../src/daemon/editor/documents/documents.ts";
import { TabRequests } from "../../../../src/daemon/editor/tabs/requests.ts";
import { Notebook } from "../../../../src/daemon/notebook/notebook.ts";
import { SearchIndex } from "../../../../src/daemon/search/search-index.ts";
import { Access } from "../../../../src/daemon/vault/access.ts";
import { Vault } from "../../../../src/daemon/vault/vault.ts";
import { Journal } from "../../../../src/daemon/vault/write/journal.ts";
import { Writer } from "../../../../src/daemon/vault/write/writer.ts";
import { tempFolder } from "../../../support/files.ts";
import { silent as log, testSettings } from "../../../support/parts.ts";

const FILES = {
  "trips/Plan.md": "# Plan\n\nWe take the ferry.\n",
  "work/Plan.md": "Budget\n",
  "Café planning.md": "Beans\n",
  "private/Diary.md": "The ferry was late.\n",
  "private/face.png": "face",
  "trips/map.png": "map",
  "trips/keys.txt": "keys",
};

async function requests({ files = FILES, env = {}, prepare = (_root) => {} } = {}) {
  const root = tempFolder(files);
  prepare(root);
  const settings = testSettings(root, env);
  const vault = new Vault(settings);
  const journal = new Journal(settings.stateDir, root, log);
  const writer = new Writer({ settings, vault, journal, log });
  const index = new SearchIndex({ settings, changes: vault.changes, log });
  const notebook = new Notebook({ settings, log });
  const documents = new Documents({ settings, log, vault, writer, notebook });
  onTestFinished(async () => {
    for (const part of [documents, notebook, index, writer, journal]) await part.close();
  });
  await writer.start();
  await documents.start();
  await expect.poll(() => index.status().indexing).toBe(false);
  const subject = new TabRequests({ settings, vault, writer, index, documents });
  const under = (rules) => (method, params) =>
    subject.answer(method, params, new Access([{ readOnly: false, hiddenPaths: [], writablePaths: [], ...rules }]));
  const ask = under({});
  const names = async (query) => (await ask("findNotes", { query })).map(({ path }) => path);
  return { root, vault, ask, under, names };
}

test("notes are found by name, closest and newest first, with their shortest link", async () => {
  const { ask, names } = await requests({ prepare: (root) => utimesSync(join(root, "work/Plan.md"), 1, 1) });
  expect(await ask("findNotes", { query: "plan" })).toEqual([
    { path: "trips/Plan.md", link: "trips/Plan" },
    { path: "work/Plan.md", link: "work/Plan" },
    { path: "Café planning.md", link: "Café planning" },
  ]);
  expect(await names("CAFE")).toEqual(["Café planning.md"]);
  expect(await names("work plan")).toEqual(["work/Plan.md"]);
  expect(await names("dry")).toEqual(["private/Diary.md"]);
  expect((await names("")).at(-1)).toBe("work/Plan.md");
});

test("the names follow new notes and removed folders", async () => {
  const { ask, names, root, vault } = await requests();
  expect(await names("idea")).toEqual([]);
  await ask("openNote", { path: "work/Idea", create: true });
  expect(await names("idea")).toEqual(["work/Idea.md"]);
  rmSync(join(root, "work"), { recursive: true });
  vault.changes.announce({ path: "work", origin: "outside" });
  expect(await names("idea")).toEqual([]);
});

test("creating a note that exists opens it unchanged, and a folder's name can be a note's", async () => {
  const { ask, root } = await requests();
  expect(await ask("openNote", { path: "WORK/plan", create: true })).toMatchObject({ path: "work/Plan.md" });
  expect(readFileSync(join(root, "work/Plan.md"), "utf8")).toBe("Budget\n");
  expect(await ask("openNote", { path: "work", create: true })).toMatchObject({ path: "work.md" });
  await expect(ask("openNote", { path: "Nothing" })).rejects.toMatchObject({ code: "NOT_FOUND" });
});

test("a hidden note is absent from names, search, links, images and snapshots", async () => {
  const { ask, under } = await requests();
  const guest = under({ hiddenPaths: ["private"] });
  const { id: document } = await ask("openNote", { path: "trips/Plan.md" });
  const diary = await ask("openNote", { path: "private/Diary.md" });
  expect(await ask("resolveLink", { document, target: "Diary", style: "wiki" })).toEqual({ path: diary.path });
  expect(await guest("resolveLink", { document, target: "Diary", style: "wiki" })).toEqual({ path: null });
  expect(await guest("findNotes", { query: "diary" })).toEqual([]);
  expect(await guest("search", { query: "ferry" })).toEqual([
    { path: "trips/Plan.md", line: 3, excerpt: "We take the ferry." },
  ]);
  expect(await guest("image", { document, target: "face.png", style: "wiki" })).toBeNull();
  await expect(guest("openNote", { path: diary.path })).rejects.toMatchObject({ code: "NOT_FOUND" });
  await expect(guest("openNote", { path: diary.path, create: true })).rejects.toMatchObject({ code: "FORBIDDEN" });
  await expect(guest("listSnapshots", { document: diary.id })).rejects.toMatchObject({ code: "NOT_FOUND" });
});

test("nothing is created, saved or deleted outside the writable paths", async () => {
  const { under, root } = await requests();
  const ask = under({ writablePaths: ["work"] });
  const note = await ask("openNote", { path: "trips/Plan" });
  const scratch = await ask("newScratch", { text: "x" });
  expect(note.readOnly).toBe(true);
  for (const [method, params] of [
    ["openNote", { path: "New", create: true }],
    ["openNote", { path: "../New", create: true }],
    ["save", { document: scratch.id, path: "New" }],
    ["deleteSnapshot", { document: note.id, id: "1" }],
  ]) {
    await expect(ask(method, params)).rejects.toMatchObject({ code: "FORBIDDEN" });
  }
  expect(existsSync(join(root, "New.md"))).toBe(false);
});

test("only images of a known type and bounded size are served", async () => {
  const { ask } = await requests({
    files: { ...FILES, "full.png": Buffer.alloc(10 << 20), "huge.png": Buffer.alloc((10 << 20) + 1) },
    prepare: (root) => symlinkSync(join(root, "trips/keys.txt"), join(root, "trips/keys.png")),
  });
  const { id: document } = await ask("openNote", { path: "trips/Plan.md" });
  const image = (target) => ask("image", { document, target, style: "markdown" });
  expect(await image("map.png")).toEqual({ type: "image/png", base64: btoa("map") });
  for (const target of ["keys.txt", "keys.png", "Plan.md", "../../map.png", ""]) expect(await image(target)).toBeNull();
  expect((await image("full.png")).type).toBe("image/png");
  await expect(image("huge.png")).rejects.toMatchObject({ code: "TOO_LARGE" });
});

test("a scratch document takes snapshots, and is deleted or saved as a new note", async () => {
  const { ask, root } = await requests();
  const { id: document } = await ask("newScratch", { title: "Draft", text: "words\n" });
  const { id } = await ask("takeSnapshot", { document, label: "First" });
  expect(await ask("readSnapshot", { document, id })).toEqual({ text: "words\n" });
  await ask("deleteSnapshot", { document, id });
  expect(await ask("listSnapshots", { document })).toEqual([]);
  await expect(ask("save", { document, path: "work/Plan" })).rejects.toMatchObject({ code: "ALREADY_EXISTS" });
  expect(await ask("save", { document, path: "work/Draft" })).toMatchObject({ kind: "vault", path: "work/Draft.md" });
  expect(readFileSync(join(root, "work/Draft.md"), "utf8")).toBe("words\n");
  await expect(ask("deleteScratch", { document })).rejects.toMatchObject({ code: "INVALID_REQUEST" });

  const other = await ask("newScratch", { text: "more" });
  expect(await ask("listScratch", {})).toMatchObject([{ id: other.id }]);
  await ask("deleteScratch", { document: other.id });
  expect(await ask("listScratch", {})).toEqual([]);
});

test("malformed and oversized requests are refused", async () => {
  const { ask } = await requests({ env: { HIVE_MAX_NOTE_BYTES: "100000" } });
  for (const [method, params] of [
    ["constructor", {}],
    ["search", null],
    ["search", { query: "x".repeat(1001) }],
    ["openNote", { path: 7 }],
  ]) {
    await expect(ask(method, params)).rejects.toMatchObject({ code: "INVALID_REQUEST" });
  }
  await expect(ask("newScratch", { text: "é".repeat(60_000) })).rejects.toThrow("HIVE_MAX_NOTE_BYTES");
});
