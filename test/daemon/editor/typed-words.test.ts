/** What is typed stays, and stays in its own note, whatever happens to the file. */
import { readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { editor, PLAN } from "../../support/editor.ts";
import { git } from "../../support/files.ts";

const BY_HAND = { HIVE_EDITOR_AUTOSAVE_S: "3600" };
const save = (page) => page.request("save", page.at());

test.each([
  ["as it read it", (copy) => copy],
  ["with a change elsewhere", (copy) => copy.replace("intro", "opening")],
  ["with CRLF and a BOM", (copy) => `\uFEFF${copy.replace("intro", "opening").replaceAll("\n", "\r\n")}`],
])("a program that saves an older copy %s erases no typing, and the person is told", async (_how, change) => {
  const { tab, read, vault } = await editor({ env: BY_HAND });
  const page = await tab();
  await page.type("yet", "yet. A sen");
  await save(page);
  const copy = read("plan.md");
  for (const [last, next] of [
    ["A sen", "A sentence that"],
    ["that", "that goes on."],
  ]) {
    await page.type(last, next);
    await save(page);
  }
  writeFileSync(join(vault, "plan.md"), change(copy));
  await page.next("olderCopy");
  await save(page);
  expect(read("plan.md")).toBe(change(PLAN.replace("yet", "yet. A sentence that goes on.")));
});

test.each([
  ["correct", "sentense", "sentence"],
  ["cut most of", /, and .*/, "."],
])("another program may still %s what was just typed", async (_how, find, replace) => {
  const { tab, read, vault } = await editor({ env: BY_HAND });
  const page = await tab();
  await page.type("yet", "yet. Here is a sentense, and it runs on for much longer than anybody would like.");
  await save(page);
  const corrected = read("plan.md").replace(find, replace);
  writeFileSync(join(vault, "plan.md"), corrected);
  await expect.poll(page.text).toBe(corrected);
});

test.each([
  ["is created at its path", ({ call }) => call("vault_write", { path: "plan.md", content: "# New\n" }), "plan.md"],
  ["is moved onto its path", ({ call }) => call("vault_move", { path: "other.md", to: "plan.md" }), "plan.md"],
  ["is renamed onto its path", ({ vault }) => renameSync(join(vault, "other.md"), join(vault, "plan.md")), "plan.md"],
  ["is saved at its path", ({ vault }) => writeFileSync(join(vault, "plan.md"), "# New\n"), "plan.md"],
  [
    "is created at its path and moved on",
    async ({ call }) => {
      await call("vault_write", { path: "plan.md", content: "# New\n" });
      await call("vault_move", { path: "plan.md", to: "moved.md" });
    },
    "moved.md",
  ],
  ["is made from the same template", ({ vault }) => writeFileSync(join(vault, "twin.md"), PLAN), "twin.md"],
])("words typed into a deleted note do not go to another that %s", async (_how, arrive, path) => {
  const box = await editor({ env: BY_HAND });
  const page = await box.tab();
  rmSync(join(box.vault, "plan.md"));
  await page.next("info", ({ info }) => info.save === "deleted");
  await page.type("intro", "intro PRIVATE");
  await arrive(box);
  const text = box.read(path);
  expect((await box.tab(path)).text()).toBe(text);
  expect((await save(page)).error).toContain("was deleted");
  await box.restart();
  expect(box.read(path)).toBe(text);
  const again = box.connect();
  expect((await again.request("listScratch")).result).toMatchObject([{ id: page.at().document, save: "deleted" }]);
  await again.request("save", { ...page.at(), path: "kept.md" });
  expect(box.read("kept.md")).toBe(PLAN.replace("intro", "intro PRIVATE"));
});

test("an older copy that lands right behind a save, or right before a tool's write, erases no typing", async () => {
  const { tab, read, vault, call, parts } = await editor({ env: BY_HAND });
  const page = await tab();
  const saveCopy = () => writeFileSync(join(vault, "plan.md"), PLAN);
  const { changes } = parts().editor.documents.parts.vault;
  const announce = changes.announce.bind(changes);
  const late = vi.spyOn(changes, "announce").mockImplementation((change) => {
    if (change.origin !== "writer") return announce(change);
    late.mockRestore();
    saveCopy();
    announce(change);
  });
  await page.type("intro", "intro typed");
  await save(page);
  await page.next("olderCopy");
  await save(page);
  expect(read("plan.md")).toBe(PLAN.replace("intro", "intro typed"));

  saveCopy();
  await call("vault_patch", { path: "plan.md", find: "none", replace: "some" });
  expect(read("plan.md")).toBe(PLAN.replace("intro", "intro typed").replace("none", "some"));
});

test("each open note of a folder that moves follows its own file", async () => {
  const names = ["a", "b", "c"];
  const files = Object.fromEntries(names.map((name) => [`old/${name}.md`, `Note ${name}\n`]));
  const { tab, call, read } = await editor({ files, env: BY_HAND });
  const pages = await Promise.all(Object.keys(files).map((path) => tab(path)));
  await call("vault_move", { path: "old", to: "new" });
  for (const [index, page] of pages.entries()) {
    await page.type("Note", "Typed");
    expect((await save(page)).result.path).toBe(`new/${names[index]}.md`);
  }
  for (const name of names) expect(read(`new/${name}.md`)).toBe(`Typed ${name}\n`);
});

test("a note that is read in several steps keeps each line and its ending", async () => {
  const text = Array.from({ length: 50_000 }, (_, item) => `- item ${item}\r\n`).join("");
  const { tab, read } = await editor({ files: { "plan.md": text }, env: BY_HAND });
  const page = await tab();
  expect(page.text() === text.replaceAll("\r", "")).toBe(true);
  await page.type("item 49999", "last");
  await save(page);
  expect(read("plan.md") === text.replace("item 49999", "last")).toBe(true);
});

test("an assistant that appends to a deleted note is warned", async () => {
  const { ann, call } = await editor();
  await ann("open_document", { source: "plan.md" });
  await call("vault_delete", { path: "plan.md" });
  expect((await ann("append", { text: "more" })).warning).toContain("plan.md was deleted");
});

test("a section's id from one note does not reach another with the same headings", async () => {
  const { ann, tab, read } = await editor({ files: { "plan.md": PLAN, "twin.md": PLAN } });
  await ann("open_document", { source: "plan.md" });
  await (await tab("twin.md")).ask("1", "ship");
  const { data } = (await ann("poll_context")).events.find(({ event }) => event === "user_selection");
  const answer = { section: data.section_id, content: "## Goals\nshort\n" };
  expect((await ann("replace_section", answer)).error.message).toContain("pass its handle as document");
  expect(await ann("replace_section", { ...answer, document: data.document })).toMatchObject({ heading: "Goals" });
  await expect.poll(() => read("twin.md")).toContain("short");
  expect(read("plan.md")).toBe(PLAN);
});

test.each(["trips/", "trips/.md", "   ", "trips/  .md", ".md", "trips\\"])("%j is no name to save as", async (path) => {
  const { connect, vault } = await editor();
  const page = connect();
  const { result } = await page.request("newScratch", { text: "words" });
  expect((await page.request("save", { document: result.id, path })).error).toContain("needs a name");
  expect(readdirSync(vault).sort()).toEqual(["other.md", "plan.md"]);
});

test("a read-only tab stores no snapshot, local file or scratch document", async () => {
  const { tab } = await editor();
  const page = await tab("plan.md", { readOnly: true });
  for (const [method, params] of [
    ["takeSnapshot", { ...page.at(), label: "Mine" }],
    ["newScratch", { title: "local.md", text: "words" }],
    ["newScratch", {}],
    ["attach", { ...page.at(), name: "a.png", base64: "AAAA" }],
    ["renameNote", { ...page.at(), path: "new.md" }],
    ["deleteNote", page.at()],
  ])
    expect((await page.request(method, params)).error, method).toMatch(/read-only/i);
  expect((await page.request("listSnapshots", page.at())).result).toEqual([]);
  expect((await page.request("listScratch")).result).toEqual([]);
});

test("steady typing is saved as it goes, and committed once when it pauses", async () => {
  const { tab, read, vault, call } = await editor({ git: true, env: { ...BY_HAND, HIVE_COMMIT_TICK_S: "0.02" } });
  const page = await tab();
  const commits = () => Number(git(vault, "rev-list", "--count", "HEAD", "--", "plan.md"));
  let now = Date.now();
  const clock = vi.spyOn(Date, "now").mockImplementation(() => now);
  onTestFinished(() => clock.mockRestore());
  for (const word of ["one", "two", "three"]) {
    await page.type("intro", `intro ${word}`);
    await save(page);
    expect(read("plan.md")).toContain(word);
    // The commit of another note shows that the scheduler has had its turn.
    await call("vault_write", { path: "other.md", content: `${word}\n` });
    now += 3000;
    await expect.poll(() => git(vault, "show", "HEAD:other.md"), { interval: 50 }).toContain(word);
  }
  expect(commits()).toBe(1);
  now += 3000;
  await expect.poll(commits, { interval: 50 }).toBe(2);
  expect(git(vault, "show", "HEAD:plan.md")).toContain("intro three two one");
});

test("an error's candidates and message fit the host's reply limit", async () => {
  const heading = `## ${"蜂".repeat(400)}\n`;
  const { as } = await editor({
    files: { "plan.md": `${heading}${"same words ".repeat(60)}\n`.repeat(30) },
    env: { HIVE_HOST_REPLY_BYTES: "small=2048" },
  });
  const call = as("small");
  await call("open_document", { source: "plan.md" });
  for (const [tool, args, code] of [
    ["get_section", { section: "蜂".repeat(400) }, "SECTION_AMBIGUOUS"],
    ["get_section", { section: "x".repeat(9000) }, "SECTION_NOT_FOUND"],
    ["get_section", { section: "蜂".repeat(399).concat("蜜") }, "SECTION_NOT_FOUND"],
    ["replace_text", { search: "same words ".repeat(60), replace: "" }, "FUZZY_MATCH_AMBIGUOUS"],
  ]) {
    const { text } = await call(tool, args);
    expect(JSON.parse(text).error.code).toBe(code);
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(2048);
  }
});
