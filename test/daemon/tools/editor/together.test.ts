import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { editor, PLAN } from "../../../support/editor.ts";

async function together(options) {
  const box = await editor(options);
  const [page, bob] = [await box.tab(), box.agent("bob")];
  for (const agent of [box.ann, bob]) await agent("read_document");
  return { ...box, page, bob };
}

const goals = { section: "Goals", content: "## Goals\nnew\n" };

test("each agent is refused a section that the person changed until it has read it, also after a restart", async () => {
  const { ann, bob, page, restart } = await together();
  await page.type("ship", "sell");
  await bob("replace_section", { section: "Risks", content: "## Risks\nmany\n## More\n" });
  await bob("replace_text", { search: "editor", replace: "page" });
  const regions = {
    dirty_sections: [{ heading: "Goals", lines_changed: 1, last_edited: expect.any(String) }],
    clean_sections: 3,
  };
  expect(await ann("get_dirty_regions")).toMatchObject(regions);
  await restart();
  expect(await ann("get_dirty_regions")).toMatchObject(regions);
  expect((await ann("replace_section", goals)).error.code).toBe("SECTION_CHANGED");
  expect(await ann("get_section", { section: "Goals" })).toMatchObject({ dirty: true });
  expect(await ann("get_section", { section: "Goals" })).toMatchObject({ dirty: false });
  expect((await bob("replace_section", goals)).error.code).toBe("SECTION_CHANGED");
  expect(await ann("replace_section", goals)).toMatchObject({ heading: "Goals" });
});

test("when the record of open documents is lost, an edit is refused and does not go to the one in front", async () => {
  const { ann, tab, restart, settings } = await editor();
  await ann("open_document", { source: "other.md" });
  await restart(() => writeFileSync(join(settings.stateDir, "desk.db"), "rubbish".repeat(999)));
  await tab();
  expect((await ann("append", { text: "Mine" })).error?.code).toBe("DOCUMENT_NOT_OPEN");
  await ann("open_document", { source: "other.md" });
  expect((await ann("append", { text: "Mine" })).error).toBeUndefined();
});

test("one changed line of a very long section counts as one", async () => {
  const items = Array.from({ length: 30_000 }, (_, item) => `- item ${item};\n`).join("");
  const { ann, tab } = await editor({ files: { "plan.md": `# List\n${items}` } });
  await ann("open_document", { source: "plan.md" });
  await (await tab()).type("item 20000;", "done");
  expect((await ann("get_dirty_regions")).dirty_sections).toMatchObject([{ heading: "List", lines_changed: 1 }]);
});

test("a near match does not undo a word that the person just changed", async () => {
  const { ann, page } = await together();
  await page.type("ship", "skip");
  const replace = () => ann("replace_text", { search: "## Goals\nship the editor", replace: "## Goals\nx" });
  expect((await replace()).error.code).toBe("SECTION_CHANGED");
  await ann("read_document");
  expect(await replace()).toMatchObject({ fuzzy_applied: true });
});

test("a lock shows in the page, keeps other agents out, and ends by release, leaving or time", async () => {
  const { ann, bob, page, parts } = await together();
  const { id, ...lock } = await ann("request_edit_lock", { section: "Goals", ttl: 999 });
  expect(lock).toEqual({ heading: "Goals", locked: true, ttl: 120, user_cursor_in_section: false });
  expect((await page.next("locks", ({ locks }) => locks.length)).locks).toEqual([
    { agent: "ann", heading: "Goals", from: 14, to: 40 },
  ]);
  expect((await bob("replace_text", { search: "ship", replace: "x" })).error.code).toBe("SECTION_LOCKED");
  expect((await bob("release_lock", { section: "Goals" })).error.code).toBe("LOCK_NOT_HELD");
  await ann("replace_section", goals);
  expect(await bob("get_section", { section: id })).toMatchObject({ locked_by: "agent" });
  expect(await ann("release_lock", { section: "Goals" })).toEqual({ released: [id] });
  await bob("request_edit_lock", { section: id });
  parts().callerHooks.left("bob");
  expect(await ann("request_edit_lock", { section: id, ttl: 1 })).toMatchObject({ locked: true });
  await expect.poll(async () => (await bob("get_section", { section: id })).locked, { timeout: 10_000 }).toBe(false);
});

test("a lock on the caret's section is the person's to give", async () => {
  const { ann, page } = await together();
  await page.select("ship");
  const lock = async (answer) =>
    (await Promise.all([ann("request_edit_lock", { section: "Goals" }), page.answer(answer)]))[0];
  expect((await lock("reject")).error.code).toBe("SECTION_LOCKED_BY_USER");
  expect(await ann("get_section", { section: "Goals" })).toMatchObject({ locked_by: "user" });
  expect(await lock("accept")).toMatchObject({ locked: true, user_cursor_in_section: true });
});

test("silence is a no", async () => {
  const { ann, page } = await together({ env: { HIVE_EDITOR_CONFIRM_S: "0.05", HIVE_EDITOR_LOCK_PROMPT_S: "0.05" } });
  await page.select("ship");
  expect((await ann("request_edit_lock", { section: "Goals" })).error.code).toBe("SECTION_LOCKED_BY_USER");
  expect((await ann("write_document", { content: "x" })).error.code).toBe("CONFIRMATION_TIMEOUT");
  const { question } = await page.next("question", (message) => message.question.kind === "replace");
  await page.send({ type: "answer", id: question.id, answer: "accept" });
  expect(page.text()).toBe(PLAN);
});

test("a whole replacement takes a snapshot, asks, and gives fresh ids; a snapshot comes back with the ids kept", async () => {
  const { ann, page } = await together();
  const { snapshot_id } = await ann("snapshot", { label: "first" });
  const { id } = await ann("get_section", { section: "Plan" });
  const ask = async (name, args, answer) => (await Promise.all([ann(name, args), page.answer(answer)]))[0];
  expect((await ask("write_document", { content: "# Plan\n" }, "reject")).error.code).toBe("CONFIRMATION_DENIED");
  expect(await ask("write_document", { content: "# Plan\n" }, "accept")).toMatchObject({
    lines_before: 9,
    lines_after: 2,
  });
  expect((await ann("get_section", { section: "Plan" })).id).not.toBe(id);
  const kept = (await ann("get_section", { section: "Plan" })).id;
  expect(await ask("restore_snapshot", { snapshot_id }, "accept")).toMatchObject({ accepted: true, label: "first" });
  expect((await ann("get_section", { section: "Plan" })).id).toBe(kept);
  expect(page.text()).toBe(PLAN);
  const { revisions } = await ann("get_revision_history");
  expect([revisions[0].label, revisions.at(-1).lines]).toEqual(["first", 2]);
});

test("what is typed while the question is open survives the replacement, which is accepted only as it was shown", async () => {
  const { ann, page } = await together();
  const reply = ann("write_document", { content: "# Short\n" });
  const { question: first } = await page.next("question");
  await page.type("ship", "ship PRECIOUS");
  await page.send({ type: "answer", id: first.id, answer: "accept", version: first.version });
  const { question } = await page.next("question");
  expect(page.text()).toContain("Risks");
  expect(question.proposed).toBe("# Short\nship PRECIOUS the editor\n");
  await page.send({ type: "answer", id: question.id, answer: "accept", version: question.version });
  expect(await reply).toMatchObject({ accepted: true, kept_concurrent_edits: true });
  expect(page.text()).toBe(question.proposed);
});

test("typing shows a question afresh under its id, so one answer settles it and the next question gets its own", async () => {
  const { ann, page } = await together();
  const write = () => ann("write_document", { content: "# Short\n" });
  const shownAgain = () => page.heard.find(({ type }) => type === "question")?.question;
  const rejected = write();
  const first = await page.answer("reject", async () => {
    await page.type("ship", "sell");
    await expect.poll(shownAgain).toBeDefined();
  });
  expect(shownAgain()).toMatchObject({ id: first.id, version: first.version + 1 });
  expect((await rejected).error.code).toBe("CONFIRMATION_DENIED");
  await ann("read_document");
  const accepted = write();
  expect((await page.answer("accept")).id).not.toBe(first.id);
  expect(await accepted).toMatchObject({ accepted: true });
});

test("a question comes back after a reload, and ends with its last tab or its call", async () => {
  const { ann, page, tab } = await together();
  const writing = ann("write_document", { content: "x" });
  await page.next("question");
  page.close();
  const reloaded = await tab();
  await reloaded.next("question");
  reloaded.close();
  expect((await writing).error.code).toBe("NO_EDITOR_CONNECTED");
  const [third, stop] = [await tab(), new AbortController()];
  const cancelled = ann("write_document", { content: "x" }, { signal: stop.signal });
  const { question } = await third.next("question");
  stop.abort();
  await cancelled;
  expect(await third.next("settled")).toMatchObject({ id: question.id });
});

test("vault_write and a restore ask before they replace a note that a tab shows, and typing makes them stale", async () => {
  const { call, page, read } = await together({ git: true });
  const query = () => call("vault_query", { path: "plan.md" });
  const replace = () => call("vault_write", { path: "plan.md", operation: "replace", content: "new\n" });
  const answered = async (running, ...answer) => (await Promise.all([running, page.answer(...answer)]))[0];
  await query();
  await page.type("ship", "sell");
  expect((await replace()).code).toBe("STALE");
  expect((await query()).text).toContain("sell");
  expect((await answered(replace(), "reject")).text).toContain("rejected");
  expect((await answered(replace(), "accept", () => page.type("sell", "lend"))).code).toBe("STALE");
  await query();
  expect((await answered(replace(), "accept")).isError).toBeUndefined();
  await expect.poll(page.text).toBe("new\n");
  const version = (await call("vault_history", { path: "plan.md" })).text
    .match(/^- (\w+)/gm)
    .at(-1)
    .slice(2);
  const restore = () => call("vault_history", { path: "plan.md", action: "restore", version });
  expect((await answered(restore(), "reject")).isError).toBe(true);
  expect((await answered(restore(), "accept", () => page.type("new", "newer"))).code).toBe("STALE");
  await answered(restore(), "accept");
  expect(read("plan.md")).toBe(PLAN);
});

test("the person's actions, and no agent's, arrive once by poll and as notifications, across a restart", async () => {
  const { agent, bob, page, restart } = await together();
  const notified = [];
  const eve = agent("eve", { notify: (data) => notified.push(data.event) });
  await eve("read_document");
  await bob("replace_section", { section: "Plan", content: "# Scheme\nintro\n" });
  await page.select("ship");
  await page.type("Goals", "Aims");
  await page.type("## Risks\n", "");
  await page.type("intro", "pasted ".repeat(50));
  const { selection, line } = await eve("get_cursor_context");
  expect([selection, line]).toEqual(["ship", 5]);
  await restart();
  const { events } = await eve("poll_context");
  expect(events).toMatchObject([
    { event: "cursor_moved", data: { line: 5 } },
    { event: "section_renamed", data: { old_heading: "Goals", new_heading: "Aims" } },
    { event: "section_deleted", data: { heading: "Risks" } },
    { event: "document_changed" },
  ]);
  expect(notified).toEqual(events.map(({ event }) => event));
  expect(await eve("poll_context")).toEqual({ events: [], cursor: null, dirty_count: null });
});

test("Send to AI wakes the chosen agent, and the page learns that it arrived", async () => {
  const { ann, bob, page } = await together();
  const polling = bob("poll_context", { wait: 30 });
  const { agents } = await page.next("agents", ({ agents }) => agents.some(({ listening }) => listening));
  await page.ask("a", "ship", agents.find(({ name }) => name === "bob").id);
  expect((await polling).events).toMatchObject([
    { event: "user_selection", data: { selected_text: "ship", instruction: "shorten" } },
  ]);
  expect(await page.next("delivered")).toMatchObject({ id: "a", agent: "bob" });
  await page.ask("a", "ship");
  expect((await ann("poll_context")).events).toEqual([]);
});

test("no request is lost to a full queue, a cancelled poll or a restart", async () => {
  const { ann, page, restart } = await together();
  const stop = new AbortController();
  const cancelled = ann("poll_context", { wait: 30 }, { signal: stop.signal });
  stop.abort();
  for (let n = 0; n < 60; n++) await page.ask(`ask-${n}`, "ship");
  await cancelled;
  await restart();
  expect((await ann("poll_context")).events).toHaveLength(60);
});

test("where a save on disk and typing touch the same words, the person picks", async () => {
  const { page, vault } = await together({ env: { HIVE_EDITOR_AUTOSAVE_S: "3600" } });
  await page.type("ship", "sell");
  writeFileSync(join(vault, "plan.md"), PLAN.replace("ship", "lend"));
  expect(await page.answer("theirs")).toMatchObject({ kind: "overlap", mine: "sell", theirs: "lend" });
  await page.next("settled");
  expect(page.text()).toBe(PLAN.replace("ship", "lend"));
});

test("a read-only tab is not asked about a replacement, and its answer does not count", async () => {
  const { ann, page, tab } = await together();
  const reader = await tab("plan.md", { readOnly: true });
  const writing = ann("write_document", { content: "x" });
  const { question } = await page.next("question");
  await reader.send({ type: "answer", id: question.id, answer: "accept" });
  await page.send({ type: "answer", id: question.id, answer: "reject" });
  expect((await writing).error?.code).toBe("CONFIRMATION_DENIED");
  page.close();
  expect((await ann("write_document", { content: "x" })).error).toMatchObject({
    code: "NO_EDITOR_CONNECTED",
    message: expect.stringContaining("read-only"),
  });
  expect(reader.heard.filter(({ type }) => type === "question")).toEqual([]);
  expect(reader.text()).toBe(PLAN);
});

test("a lock outlasts a restart, with its holder and its deadline", async () => {
  const { ann, bob, tab, restart } = await together();
  const { id } = await ann("request_edit_lock", { section: "Goals", ttl: 120 });
  await ann("request_edit_lock", { section: "Risks", ttl: 60 });
  await restart(() => {
    const now = Date.now;
    const clock = vi.spyOn(Date, "now").mockImplementation(() => now() + 60_000);
    onTestFinished(() => clock.mockRestore());
  });
  expect((await bob("replace_section", goals)).error?.code).toBe("SECTION_LOCKED");
  expect((await (await tab()).next("locks")).locks).toMatchObject([{ agent: "ann", heading: "Goals" }]);
  expect(await ann("release_lock", { section: "all" })).toEqual({ released: [id] });
  await restart();
  expect(await bob("replace_section", goals)).toMatchObject({ heading: "Goals" });
});
