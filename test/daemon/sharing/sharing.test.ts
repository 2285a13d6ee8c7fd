import { readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { Access } from "../../../src/daemon/vault/access.ts";
import { tempFolder, writeFiles } from "../../support/files.ts";
import { everything, machine, pair, signal, sync } from "./machines.ts";

const NOTES = { "a.md": "one\ntwo\n", "b.md": "b\n", "c.md": "c\n" };
const skippedOf = (one) => one.share().skipped.map(({ path }) => path.slice("team/".length));
const token = (letters) => `ghp_${letters.repeat(4)}`;

test("a change goes out unasked, arrives by polling, is news once, and is not echoed", async () => {
  const { ann, bob } = await pair(NOTES, { env: { HIVE_SHARE_POLL_S: "0.02" } });
  bob.sharing().takeNews("team", everything);
  bob.sharing().touch();
  await ann.change(["b.md"], () => ["changed\n"]);
  await expect.poll(() => bob.files()["b.md"], { timeout: 10_000 }).toBe("changed\n");
  await bob.sync();
  await bob.restart();
  const blind = new Access([{ readOnly: false, hiddenPaths: ["team/b.md"], writablePaths: [] }]);
  expect(bob.sharing().takeNews("team", blind)).toEqual([]);
  expect(bob.sharing().takeNews("team", everything)).toMatchObject([
    { path: "team/b.md", kind: "changed", author: "ann" },
  ]);
  expect(bob.sharing().takeNews("team", everything)).toEqual([]);
  expect(bob.store.requests.swap).toBeUndefined();
});

test("a file keeps its encoding and line endings, which alone are no change", async () => {
  const utf16 = (text) => Buffer.from(`\uFEFF${text}`, "utf16le");
  const { ann, bob } = await pair(NOTES, { files: { "a.md": utf16("one\r\ntwo\r\n") } });
  ann.save({ "a.md": "one\ntwo\nthree\n" });
  await sync(ann, bob);
  expect(readFileSync(bob.path("a.md"))).toEqual(utf16("one\r\ntwo\r\nthree\r\n"));
  expect(bob.store.requests.swap).toBeUndefined();
});

test("a true conflict keeps both texts, and an edit beats a delete on either side", async () => {
  const { ann, bob } = await pair(NOTES);
  ann.save({ "a.md": "ann\ntwo\n", "b.md": "kept\n" });
  rmSync(ann.path("c.md"));
  bob.save({ "a.md": "bob\ntwo\n", "c.md": "kept\n" });
  rmSync(bob.path("b.md"));
  await sync(ann, bob, ann);
  const copy = ann.share().conflicts[0].slice("team/".length);
  for (const one of [ann, bob]) {
    expect(one.files()).toEqual({ "a.md": "ann\ntwo\n", [copy]: "bob\ntwo\n", "b.md": "kept\n", "c.md": "kept\n" });
  }
});

test("a conflict in a note with the longest name keeps both texts", async () => {
  const name = `${"n".repeat(252)}.md`;
  const { ann, bob } = await pair({ [name]: "one\n" });
  ann.save({ [name]: "ann\n" });
  bob.save({ [name]: "bob\n" });
  await sync(ann, bob, ann);
  const copy = ann.share().conflicts[0].slice("team/".length);
  for (const one of [ann, bob]) expect(one.files()).toEqual({ [name]: "ann\n", [copy]: "bob\n" });
});

test("a text that arrives another way after the notebook has moved on is no conflict", async () => {
  const { ann, bob } = await pair(NOTES);
  for (const text of ["second\n", "third\n"]) {
    ann.save({ "b.md": text });
    await ann.sync();
  }
  bob.save({ "b.md": "second\n" });
  await bob.sync();
  expect(bob.files()).toEqual({ ...NOTES, "b.md": "third\n" });
});

test.each(["crash-before", "crash-after"])("a change lands once after a %s the swap", async (fault) => {
  const { ann, bob } = await pair(NOTES);
  ann.store.next("swap", fault);
  ann.save({ "b.md": "first\n" });
  await ann.sync();
  expect(ann.share()).toMatchObject({ state: "offline", pending: 1 });
  await ann.restart(() => ann.save({ "b.md": "second\n" }));
  await sync(ann, bob);
  expect(bob.files()).toEqual({ ...NOTES, "b.md": "second\n" });
});

test("what is typed while a pass is under way is merged, not overwritten", async () => {
  const { ann, bob } = await pair(NOTES);
  ann.save({ "a.md": "zero\none\ntwo\n" });
  await ann.sync();
  bob.save({ "a.md": "one\ntwo\nthree\n" });
  bob.store.next("swap", () => bob.save({ "a.md": "one\ntwo\nthree\nfour\n" }));
  await sync(bob, bob, ann);
  expect(ann.files()).toEqual({ ...NOTES, "a.md": "zero\none\ntwo\nthree\nfour\n" });
});

test("what must not leave the machine stays, and is listed unless it is hidden", async () => {
  const files = {
    "ok.md": "ok\n",
    "private/diary.md": "mine\n",
    "node_modules/x.md": "x\n",
    "photo.png": "png",
    "binary.md": "a\0b",
    "what?.md": "name\n",
    "key.md": token("aB3dE6gH9"),
    "merge.md": "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n",
  };
  const ann = machine(tempFolder(), "ann", { files, env: { HIVE_SHARED: "", HIVE_HIDDEN_PATHS: "team/private" } });
  writeFiles(ann.root, { "teammate/outside.md": "outside\n" });
  symlinkSync("../teammate", ann.path("link"));
  expect((await ann.sharing().preview("Team/", signal)).outgoing).toEqual(["team/ok.md"]);
  expect(await ann.published()).toEqual([]);
  await ann.sharing().add("team", signal);
  expect(await ann.published()).toEqual(["team/ok.md"]);
  expect(skippedOf(ann).sort()).toEqual(["binary.md", "key.md", "link", "merge.md", "photo.png", "what?.md"]);

  await ann.sharing().allow("team/key.md");
  expect(await ann.published()).toContain("team/key.md");
  ann.save({ "key.md": `${files["key.md"]}\n${token("zY8xW5vU2")}` });
  await ann.sync();
  expect(ann.share().skipped).toContainEqual(expect.objectContaining({ path: "team/key.md", allowable: true }));
});

test("nothing is written over a held note, into a hidden folder or through a symlink", async () => {
  const { ann, bob } = await pair(NOTES, { env: { HIVE_HIDDEN_PATHS: "team/private" } });
  const outside = tempFolder();
  symlinkSync(outside, bob.path("link"));
  bob.save({ "b.md": token("aB3dE6gH9") });
  ann.save({ "b.md": "ann\n", "private/x.md": "x\n", "link/y.md": "y\n" });
  await sync(ann, bob, bob, ann);
  expect(bob.files()).toEqual({ ...NOTES, "b.md": token("aB3dE6gH9") });
  expect(() => readFileSync(`${outside}/y.md`)).toThrow("ENOENT");
  expect(Object.keys(ann.files())).toHaveLength(5);
});

test("names that clash are listed and block nothing else", async () => {
  const { ann, bob } = await pair(NOTES);
  ann.save({ "Plan.md": "ann\n", "x/inner.md": "inner\n" });
  bob.save({ "plan.md": "bob\n", x: "file\n", "free.md": "free\n" });
  await sync(ann, bob, ann);
  expect(skippedOf(bob).sort()).toEqual(["Plan.md", "plan.md", "x", "x/inner.md"]);
  expect(ann.files()["free.md"]).toBe("free\n");
  renameSync(bob.path("plan.md"), bob.path("plan 2.md"));
  renameSync(bob.path("x"), bob.path("y"));
  await sync(bob, ann);
  expect(bob.files()).toEqual(ann.files());
  expect(skippedOf(bob)).toEqual([]);
});

test("a decomposed name is the same note as its composed form", async () => {
  const { ann, bob } = await pair({ "café.md": "one\n" }, { files: { "cafe\u0301.md": "one\n" } });
  ann.save({ "café.md": "two\n" });
  await sync(ann, bob);
  expect(bob.files()).toEqual({ "cafe\u0301.md": "two\n" });
});

test("the default store, nested shares and hidden folders are refused", async () => {
  const { bob } = await pair(NOTES, { env: { HIVE_HIDDEN_PATHS: "secret" } });
  await expect(bob.sharing().preview("team/sub", signal)).rejects.toThrow("do not nest");
  await expect(bob.sharing().add("secret", signal)).rejects.toThrow("hidden");
  const alone = machine(tempFolder(), "cy", { env: { HIVE_NOTEBOOK_STORE: undefined } });
  expect(alone.share()).toMatchObject({ state: "paused", problem: expect.stringContaining("reaches nobody") });
});

test("removing a share leaves its files, and sharing it again deletes nothing", async () => {
  const { ann } = await pair(NOTES);
  await ann.sharing().remove("team");
  expect([ann.sharing().list(), ann.files()]).toEqual([[], NOTES]);
  rmSync(ann.path("b.md"));
  await ann.sharing().add("team", signal);
  expect(ann.files()).toEqual(NOTES);
});

test.each([
  ["the rename", "Plan.md"],
  ["the edit", "plan.md"],
])("a rename of letter case and an edit make one note when %s is published first", async (_, name) => {
  const { ann, bob } = await pair({ ...NOTES, "plan.md": "one\n" });
  renameSync(ann.path("plan.md"), ann.path("Plan.md"));
  bob.save({ "plan.md": "one\ntwo\n" });
  await (name === "Plan.md" ? sync(ann, bob, ann) : sync(bob, ann, bob));
  for (const one of [ann, bob]) expect([one.files(), skippedOf(one)]).toEqual([{ ...NOTES, [name]: "one\ntwo\n" }, []]);
});

test("a late joiner is told who wrote each note, and which folders the store has", async () => {
  const { ann, bob, store } = await pair(NOTES);
  bob.save({ "a.md": "one\ntwo\nthree\n", "d.md": "d\n" });
  await bob.sync();
  writeFiles(ann.root, { "10_projects/api/notes/x.md": "x\n" });
  await ann.sharing().add("10_projects/api", signal);
  const cy = machine(store, "cy");
  await cy.sync();
  const authors = Object.fromEntries(
    cy
      .sharing()
      .takeNews("team", everything)
      .map(({ path, author }) => [path, author]),
  );
  expect(authors).toEqual({ "team/a.md": "ann", "team/b.md": "ann", "team/c.md": "ann", "team/d.md": "bob" });
  expect(await cy.sharing().offered(everything, signal)).toEqual(["10_projects/api"]);
});

test("a name that git takes for .git stays on this machine", async () => {
  const { ann } = await pair({ ...NOTES, "git~1/x.md": "x\n" });
  expect(await ann.published()).toEqual(["team/a.md", "team/b.md", "team/c.md"]);
});
