/** An open document, with the real watcher and the real vault tools. */
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { editor, PLAN } from "../../support/editor.ts";

const soon = (read) => expect.poll(read, { timeout: 10_000 });
const told = (tab, fields) =>
  tab.next("info", ({ info }) => Object.entries(fields).every(([name, value]) => info[name] === value));
const hidden = { hiddenPaths: ["private"] };

it("follows vault_move, with what was typed before and after it", async () => {
  const box = await editor({ files: { "plan.md": PLAN, "other.md": "[[plan]]\n" } });
  const tab = await box.tab();
  await tab.type("intro", "before");
  expect((await box.call("vault_move", { path: "plan.md", to: "done/aims.md" })).isError).toBeUndefined();
  await tab.type("none yet", "after");
  await told(tab, { path: "done/aims.md" });
  const typed = PLAN.replace("intro", "before").replace("none yet", "after");
  await soon(() => box.read("done/aims.md")).toBe(typed);
  expect(tab.text()).toBe(typed);
  expect(existsSync(join(box.vault, "plan.md"))).toBe(false);
});

it("follows a move by another program, even one that it sees before the watcher does", async () => {
  const box = await editor();
  const tab = await box.tab();
  mkdirSync(join(box.vault, "done"));
  renameSync(join(box.vault, "plan.md"), join(box.vault, "done/plan.md"));
  await tab.type("intro", "typed");
  await soon(() => box.read("done/plan.md")).toBe(PLAN.replace("intro", "typed"));
  expect(existsSync(join(box.vault, "plan.md"))).toBe(false);
});

it("keeps the text after vault_delete, and does not bring the file back", async () => {
  const box = await editor();
  const tab = await box.tab();
  await tab.type("intro", "before");
  expect((await box.call("vault_delete", { path: "plan.md" })).isError).toBeUndefined();
  await told(tab, { save: "deleted" });
  await tab.type("none yet", "after");
  const { document } = await box.ann("read_document");
  await box.restart();
  expect((await box.ann("read_document", { document })).content).toBe(
    PLAN.replace("intro", "before").replace("none yet", "after"),
  );
  expect(existsSync(join(box.vault, "plan.md"))).toBe(false);
});

it("notices each time that a note is deleted from outside right after its first save", async () => {
  const box = await editor();
  const { documents } = box.daemonEditor().parts;
  const document = await documents.newScratch({ text: "only here\n" });
  for (let round = 0; round < 3; round++) {
    await document.saveAs("new.md", { author: "editor", via: "editor", access: documents.files.access });
    rmSync(join(box.vault, "new.md"));
    await soon(() => document.info().save).toBe("deleted");
    await documents.get(document.id);
  }
  expect(document.text.toString()).toBe("only here\n");
});

it("notices the loss of a note that was back for only one look", async () => {
  const box = await editor();
  const { documents } = box.daemonEditor().parts;
  const document = await documents.openNote("plan.md");
  // Without announcements, as when the file events of a coming and a going cancel out.
  documents.stopListening();
  rmSync(join(box.vault, "plan.md"));
  await documents.get(document.id);
  await document.saveAs("plan.md", { author: "editor", via: "editor", access: documents.files.access });
  rmSync(join(box.vault, "plan.md"));
  expect((await documents.get(document.id)).info().save).toBe("deleted");
});

it("takes a note from the tabs and agents that may not see where it moved", async () => {
  const box = await editor();
  const tab = await box.tab("plan.md", hidden);
  const bob = box.agent("bob", { rules: hidden });
  await bob("read_document");
  await tab.ask("one", "intro");
  expect((await box.call("vault_move", { path: "plan.md", to: "private/plan.md" })).isError).toBeUndefined();
  await tab.next("refused", ({ what }) => what === "join");
  await tab.type("intro", "typed");
  await tab.next("refused", ({ what }) => what === "push");
  expect(JSON.stringify(tab.heard)).not.toContain("private");
  expect((await bob("append", { text: "more" })).error.code).toBe("DOCUMENT_NOT_OPEN");
  expect((await bob("poll_context")).events).toEqual([]);
  expect((await box.ann("poll_context")).events).toMatchObject([{ data: { selected_text: "intro" } }]);
  expect(box.read("private/plan.md")).toBe(PLAN);
});

it.each([
  ["write_document", { content: "new\n" }],
  ["request_edit_lock", { section: "Goals" }],
])("refuses %s, naming no place, when the note is hidden while the person is asked", async (tool, args) => {
  const box = await editor();
  const tab = await box.tab();
  await tab.select("ship");
  const reply = box.agent("bob", { rules: hidden })(tool, args);
  await tab.answer("accept", async () => {
    await box.call("vault_move", { path: "plan.md", to: "private/plan.md" });
    await told(tab, { path: "private/plan.md" });
  });
  const { error } = await reply;
  expect(error.message).not.toContain("private");
  expect(error.code).toBe("DOCUMENT_NOT_OPEN");
  expect(tab.text()).toBe(PLAN);
});

it("drops the events that wait for an agent once their note is hidden from it", async () => {
  const box = await editor();
  const tab = await box.tab();
  const bob = box.agent("bob", { rules: hidden });
  for (const agent of [box.ann, bob]) await agent("read_document");
  await tab.type("Goals", "Secrets");
  await bob("get_structure");
  await box.call("vault_move", { path: "plan.md", to: "private/plan.md" });
  expect((await bob("poll_context")).events).toEqual([]);
  expect((await box.ann("poll_context")).events).toMatchObject([{ data: { new_heading: "Secrets" } }]);
});

it("lists a deleted note's unsaved text with the scratch documents, for tabs that may see it, until it is discarded", async () => {
  const box = await editor({ files: { "private/plan.md": PLAN }, env: { HIVE_EDITOR_AUTOSAVE_S: "3600" } });
  const tab = await box.tab("private/plan.md");
  const { document } = tab.at();
  const listed = async (rules) => (await box.connect(rules).request("listScratch")).result;
  await tab.type("intro", "only here");
  expect(await listed()).toEqual([]);
  rmSync(join(box.vault, "private/plan.md"));
  await box.restart();
  expect(await listed()).toMatchObject([{ id: document, path: "private/plan.md", save: "deleted" }]);
  expect(await listed(hidden)).toEqual([]);
  expect((await box.connect().request("deleteScratch", { document })).error).toBeUndefined();
  expect(await listed()).toEqual([]);
});
