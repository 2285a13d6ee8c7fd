import { renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { editor, PLAN } from "../../../support/editor.ts";

const SELL = { search: "ship", replace: "sell", suggest: true };

/** What a tab that opens the note now is told to show. */
const reviewsIn = async ({ tab }) => (await (await tab()).next("reviews")).added;
const decide = (page, ids, decision) => page.send({ type: "decide", document: page.at().document, ids, decision });
const outcomes = async (agent) =>
  (await agent("poll_context")).events.filter(({ event }) => event.startsWith("suggestion_"));

async function reviewing(options) {
  const box = await editor(options);
  const page = await box.tab();
  await box.ann("read_document");
  return { ...box, page, saved: async () => (await page.request("save", page.at())) && box.read("plan.md") };
}

test.each([
  ["replace_text", { search: "ship", replace: "sell" }],
  ["replace_section", { section: "Goals", content: "## Goals\nsell it\n\n### How\nsoon\n" }],
  ["insert_after", { section: "Goals", text: "## Dates\nMay\n" }],
  ["append", { text: "蜂蜜 🐝" }],
  ["write_document", { content: "# Plan\nnew intro\n\n## Risks\nmany\n" }],
])("%s with suggest changes nothing until it is accepted, and then what it would have", async (tool, args) => {
  const { ann, page, saved } = await reviewing();
  const { suggestion_ids: ids } = await ann(tool, { ...args, suggest: true });
  expect(await saved()).toBe(PLAN);
  await decide(page, ids, "apply");

  const direct = await reviewing();
  await Promise.all([direct.ann(tool, args), tool === "write_document" && direct.page.answer("accept")]);
  expect(await saved()).toBe(await direct.saved());
  expect(await saved()).not.toBe(PLAN);
});

test("a suggestion follows the typing, says when its text has changed, and survives a restart", async () => {
  const box = await reviewing();
  await box.ann("replace_text", { ...SELL, reason: "It pays" });
  await box.ann("replace_text", { search: "none", replace: "some", suggest: true });
  await box.page.type("intro", "a longer intro");
  await box.page.type("none", "nonesuch");
  await box.restart();
  const [sell, some] = await reviewsIn(box);
  const from = box.page.text().indexOf("ship");
  expect(sell).toMatchObject({ kind: "suggestion", author: "ann", reason: "It pays" });
  expect(sell.parts).toEqual([{ from, to: from + 4, text: "ship", other: "sell" }]);
  expect(some.parts).toMatchObject([{ changed: true }]);
});

test("each outcome reaches its author alone, once, also over a restart, and wakes a poll that waits", async () => {
  const { ann, agent, page, restart, saved, tab } = await reviewing();
  const bob = agent("bob");
  await bob("read_document");
  const [sell] = (await ann("replace_text", SELL)).suggestion_ids;
  const [more] = (await ann("append", { text: "more", suggest: true })).suggestion_ids;
  const waiting = ann("poll_context", { wait: 50 });
  await decide(page, [sell], "apply");
  await decide(page, [sell], "apply");
  expect((await waiting).events).toMatchObject([
    { event: "suggestion_accepted", data: { suggestion_id: sell, old_text: "ship", new_text: "sell" } },
  ]);
  expect(await saved()).toBe(PLAN.replace("ship", "sell"));
  await decide(page, [more], "drop");
  await restart();
  expect(await outcomes(bob)).toEqual([]);
  expect(await outcomes(ann)).toMatchObject([{ event: "suggestion_rejected", data: { suggestion_id: more } }]);
  expect(await outcomes(ann)).toEqual([]);
  expect((await tab()).text()).toBe(PLAN.replace("ship", "sell"));
});

test("of two suggestions for the same words, accepting all takes one and leaves the other open", async () => {
  const box = await reviewing();
  await box.ann("replace_text", SELL);
  await box.ann("replace_text", { ...SELL, replace: "drop" });
  const ids = (await reviewsIn(box)).map(({ id }) => id);
  await decide(box.page, ids, "apply");
  expect(box.page.text()).toBe(PLAN.replace("ship", "sell"));
  expect(await reviewsIn(box)).toMatchObject([{ parts: [{ other: "drop", changed: true }] }]);
});

test("suggestions only binds every tool, with no tab open and after a restart, until it is switched off", async () => {
  const box = await reviewing();
  const { ann, call, page, read } = box;
  await page.request("setSuggestionsOnly", { ...page.at(), on: true });
  await box.restart();
  expect(await ann("replace_text", { ...SELL, suggest: false })).toMatchObject({ suggested: true });
  expect((await call("vault_patch", { path: "plan.md", find: "none", replace: "some" })).text).toContain(
    "1 suggestion",
  );
  expect((await call("vault_write", { path: "plan.md", content: "more\n" })).text).toContain("suggestions only");
  for (const [tool, args] of [
    ["vault_delete", {}],
    ["vault_move", { to: "elsewhere.md" }],
  ])
    expect((await call(tool, { path: "plan.md", ...args })).code).toBe("FORBIDDEN");
  expect(read("plan.md")).toBe(PLAN);
  expect((await reviewsIn(box)).map(({ author }) => author)).toEqual(["ann", "test-host", "test-host"]);

  await (await box.tab()).request("setSuggestionsOnly", { ...page.at(), on: false });
  await call("vault_patch", { path: "plan.md", find: "intro", replace: "opening" });
  expect(read("plan.md")).toBe(PLAN.replace("intro", "opening"));
});

test("words that an agent suggests again, or that two agents suggest, go into the text once", async () => {
  const box = await reviewing();
  const bob = box.agent("bob");
  await bob("read_document");
  const ids = [];
  for (const agent of [box.ann, box.ann, bob])
    ids.push(...(await agent("append", { text: "more", suggest: true })).suggestion_ids);
  expect((await reviewsIn(box)).map(({ id }) => id)).toEqual([ids[1], ids[2]]);
  expect(ids[0]).toBe(ids[1]);
  await decide(box.page, ids, "apply");
  expect(box.page.text()).toBe(`${PLAN}\nmore`);
  expect(await outcomes(bob)).toMatchObject([{ event: "suggestion_accepted" }]);
});

test("suggestions only refuses a rewrite, a restore and a rewritten link, and asks the person nothing", async () => {
  const text = `${PLAN}[[other]]\n`;
  const { call, page, read } = await reviewing({ files: { "plan.md": text, "other.md": "# Other\n" } });
  await call("vault_patch", { path: "plan.md", find: "none", replace: "some" });
  await page.request("setSuggestionsOnly", { ...page.at(), on: true });
  for (const [tool, args] of [
    ["vault_rewrite", { find: "ship", replace: "sell", apply: true }],
    ["vault_history", { path: "plan.md", action: "restore", version: "change-1" }],
    ["vault_move", { path: "other.md", to: "renamed.md" }],
  ])
    expect((await call(tool, args)).text).toContain("the person set plan.md to suggestions only");
  expect(read("plan.md")).toBe(text.replace("none", "some"));
  expect(page.heard.filter(({ type }) => type === "question")).toEqual([]);
});

test("suggestions only and open suggestions follow a note that was renamed while it was not loaded", async () => {
  const box = await reviewing();
  await box.ann("replace_text", SELL);
  await box.page.request("setSuggestionsOnly", { ...box.page.at(), on: true });
  await box.restart();
  renameSync(join(box.vault, "plan.md"), join(box.vault, "aims.md"));
  await box.call("vault_patch", { path: "aims.md", find: "none", replace: "some" });
  expect(box.read("aims.md")).toBe(PLAN);
  expect((await (await box.tab("aims.md")).next("reviews")).ids).toHaveLength(2);
});

test("a deleted note's suggestions only does not bind a new note at its path", async () => {
  const box = await reviewing();
  await box.page.request("setSuggestionsOnly", { ...box.page.at(), on: true });
  await box.restart();
  rmSync(join(box.vault, "plan.md"));
  await box.call("vault_write", { path: "plan.md", content: "fresh\n" });
  await box.call("vault_patch", { path: "plan.md", find: "fresh", replace: "new" });
  expect(box.read("plan.md")).toMatch(/\nnew\n$/);
});

test("a vault tool's edit to a note that the person has left waits for review, without other programs' changes", async () => {
  const box = await reviewing();
  await box.restart();
  writeFileSync(join(box.vault, "plan.md"), PLAN.replace("intro", "opening"));
  await box.call("vault_patch", { path: "plan.md", find: "none", replace: "some" });
  expect(await reviewsIn(box)).toMatchObject([{ author: "test-host", parts: [{ text: "some", other: "none" }] }]);
});

test("a read-only tab sees suggestions, and neither decides nor switches the mode", async () => {
  const { ann, tab, saved } = await reviewing();
  const { suggestion_ids: ids } = await ann("replace_text", SELL);
  const reader = await tab("plan.md", { readOnly: true });
  expect((await reader.next("reviews")).ids).toEqual(ids);
  await decide(reader, ids, "apply");
  await reader.next("refused");
  expect((await reader.request("setSuggestionsOnly", { ...reader.at(), on: true })).error).toMatch(/read-only/i);
  expect(await saved()).toBe(PLAN);
});

test("a direct edit, also by vault_patch, stays reviewable with what it removed until dismissed or reverted", async () => {
  const box = await reviewing();
  await box.ann("replace_text", { search: "ship the editor", replace: "rest" });
  await box.call("vault_patch", { path: "plan.md", find: "none", replace: "some" });
  await expect.poll(box.page.text).toContain("some");
  await box.restart();
  const [rest, some] = await reviewsIn(box);
  expect(rest).toMatchObject({ kind: "edit", author: "ann", parts: [{ text: "rest", other: "ship the editor" }] });
  expect(some).toMatchObject({ kind: "edit", author: "test-host", parts: [{ text: "some", other: "none" }] });
  const page = await box.tab();
  await decide(page, [rest.id], "apply");
  await decide(page, [some.id], "drop");
  expect(page.text()).toBe(PLAN.replace("none", "some"));
  expect(await reviewsIn(box)).toEqual([]);
});

test("the suggestion past the limit is refused, and the open ones stay", async () => {
  const lines = (word) => Array.from({ length: 100 }, (_, index) => `line ${index} is ${word}`).join("\n");
  const box = await reviewing({ files: { "plan.md": lines("old") } });
  for (const word of "abcde") await box.ann("write_document", { content: lines(word), suggest: true });
  expect((await box.ann("append", { text: "more", suggest: true })).error.message).toContain("at most 500");
  expect(await reviewsIn(box)).toHaveLength(500);
});
