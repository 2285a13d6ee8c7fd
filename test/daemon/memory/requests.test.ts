import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { BLANK_LESSON, lessonFromText, MEMORY_TOOL } from "../../../src/common/protocol/memory.ts";
import { conversationId } from "../../../src/daemon/conversations/conversations.ts";
import { tempFolder, writeFiles } from "../../support/files.ts";
import { API, CHECKOUT, FILES, META, SHOP, storeMemories } from "../../support/memories.ts";
import { hive } from "../../support/parts.ts";
import { modelEnv } from "../../support/with-model.ts";

async function started({ files = FILES, env = {} } = {}) {
  const HOME = tempFolder();
  await storeMemories({ HOME });
  const h = await hive({ files, env: { HOME, ...env } });
  const asker = (rules) => async (method, params) => {
    const reply = await h.as("person", { isCommand: true, rules })(MEMORY_TOOL, { method, params });
    return reply.isError ? { code: reply.code, text: reply.text } : reply.structuredContent.result;
  };
  const ask = asker();
  const list = async (filter = {}) => (await ask("listLessons", { limit: 50, ...filter })).items;
  const named = async (title) => (await list({ state: "all" })).find((lesson) => lesson.title.startsWith(title));
  return { h, HOME, asker, ask, list, named };
}

test("lessons are filtered by project, kind, author, date and use, and listing one is no read", async () => {
  const { h, ask, list } = await started();
  const days = async (filter) => (await list(filter)).map(({ date }) => Number(date.slice(-2)));
  await h.call("vault_query", { path: API });
  expect(await days({})).toEqual([18, 16, 14, 9, 2]);
  expect(await days({ project: "shop", sort: "oldest" })).toEqual([2, 9, 14]);
  expect(await days({ project: "_meta" })).toEqual([16]);
  expect(await days({ kind: "decision" })).toEqual([14]);
  expect(await days({ author: "Build-Box" })).toEqual([18, 9]);
  expect(await days({ author: "gemini" })).toEqual([14]);
  expect(await days({ since: "2026-03-09", until: "2026-03-14" })).toEqual([14, 9]);
  expect(await days({ query: "webhook retries", author: "laptop" })).toEqual([2]);
  expect(await days({ used: true })).toEqual([18]);
  expect(await days({ used: false, limit: 2, offset: 1 })).toEqual([14, 9]);
  expect((await ask("listLessons", { limit: 1, project: "shoq" })).text).toMatch(/no project 'shoq'.*shop/);
});

test("lessons and conversations are found in other words, and near-duplicates follow each change", async () => {
  const { h, ask, list, named } = await started({ env: modelEnv() });
  await expect.poll(() => h.parts().status().embedding, { timeout: 50_000 }).toBe(false);
  const best = async (query) => (await list({ query }))[0]?.title;
  await expect.poll(() => best("how do we represent money")).toBe("Prices are stored as integer cents");
  expect(await best("what should I cook tonight")).toBeUndefined();
  const found = async () =>
    (await ask("listConversations", { query: "timezone bug on the build server", limit: 5 })).items;
  await expect.poll(found).toMatchObject([{ id: CHECKOUT }]);

  const pairs = async () => (await ask("listDuplicates")).items.map((pair) => pair.map(({ date }) => date));
  expect(await pairs()).toEqual([["2026-03-02", "2026-03-09"]]);
  const { id } = await named("Retry the");
  await ask("editLesson", { id, lesson: { ...BLANK_LESSON, title: "Compress photos before the upload" } });
  expect(await pairs()).toEqual([]);
});

test("with no model, words show a near-duplicate, also after changes to other lessons", async () => {
  const { ask, named } = await started();
  const pairs = async () => (await ask("listDuplicates")).items.map((pair) => pair.map(({ date }) => date));
  expect(await pairs()).toEqual([["2026-03-02", "2026-03-09"]]);
  await ask("makeGlobal", { id: (await named("Disable")).id });
  expect(await pairs()).toEqual([["2026-03-02", "2026-03-09"]]);
});

test("an action on a lesson that has changed since it was listed is refused, and other changes do not matter", async () => {
  const { h, ask, named } = await started();
  const [prices, retry] = [await named("Prices"), await named("Retry webhooks")];
  const byHand = FILES[SHOP].replace("a few cents", "three cents\nand more");
  writeFileSync(join(h.vault, SHOP), `Intro\n\n${byHand}`);
  expect((await ask("editLesson", { id: prices.id, lesson: { ...prices, why: "Mine" } })).code).toBe("NOT_FOUND");
  expect((await ask("editLesson", { id: retry.id, lesson: { ...retry, title: prices.title } })).text).toMatch(
    /has that title/,
  );
  await ask("editLesson", { id: retry.id, lesson: { ...retry, solution: "Wait" } });
  expect(h.read(SHOP)).toBe(`Intro\n\n${byHand.replace("Add a random delay to each webhook retry\n", "Wait\n")}`);
});

test("a file with a byte order mark and CRLF keeps both through every change", async () => {
  const saved = (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`;
  const files = Object.fromEntries(Object.entries(FILES).map(([path, text]) => [path, saved(text)]));
  const [clean, windows] = [await started(), await started({ files })];
  for (const { ask, named } of [clean, windows]) {
    const [older, newer, prices] = await Promise.all(["Retry webhooks", "Retry the", "Prices"].map(named));
    await ask("mergeLessons", {
      keep: newer.id,
      drop: older.id,
      lesson: { ...newer, title: older.title, why: "A\nB" },
    });
    await ask("makeGlobal", { id: prices.id });
  }
  expect(clean.h.read(SHOP)).toMatch(/Superseded:\*\* by \[2026-03-09\] Retry webhooks with jitter.*A\nB.*in _meta/s);
  for (const path of [SHOP, META]) expect(windows.h.read(path)).toBe(saved(clean.h.read(path)));
});

test("making a lesson global is one change, and leaves teammates theirs", async () => {
  const { h, ask, named } = await started({
    env: { HIVE_NOTEBOOK_STORE: tempFolder(), HIVE_SHARED: "10_projects/api" },
  });
  await ask("makeGlobal", { id: (await named("Prices")).id });
  const [change] = (await ask("listActivity", { limit: 1 })).changes;
  await ask("undoChange", { id: change.id });
  expect([h.read(SHOP), h.read(META)]).toEqual([FILES[SHOP], FILES[META]]);

  const { id } = await named("Disable");
  expect((await ask("makeGlobal", { id })).message).toContain("also stays in api");
  expect(h.read(API)).toBe(FILES[API]);
  expect((await ask("makeGlobal", { id })).text).toContain("has that title");
});

test("a read-only caller is refused every change, and a host cannot ask at all", async () => {
  const { h, asker, ask, named } = await started();
  const { id } = await named("Disable");
  const lesson = { ...BLANK_LESSON, title: "T" };
  const attempts = {
    remember: { lesson },
    editLesson: { id, lesson },
    retireLesson: { id },
    restoreLesson: { id },
    makeGlobal: { id },
    mergeLessons: { keep: id, drop: id },
    keepBoth: { ids: [id, id] },
    approveProposal: { id: 1 },
    dismissProposal: { id: 1 },
    forgetConversation: { id: CHECKOUT },
    undoChange: { id: "change-1" },
    markIrrelevant: { entry: 1, key: "jitter", irrelevant: true },
    answerPause: { folder: "a", pause: "b", answer: "accept" },
  };
  for (const [method, params] of Object.entries(attempts)) {
    expect((await asker({ readOnly: true })(method, params)).code, method).toBe("FORBIDDEN");
  }
  expect((await asker({ writablePaths: ["10_projects/shop"] })("retireLesson", { id })).code).toBe("FORBIDDEN");
  expect((await ask("listProposals")).total).toBe(3);
  expect((await h.call(MEMORY_TOOL, { method: "listProposals" })).text).toMatch(/^Unknown tool/);
});

test("a caller with hidden notes gets nothing of them, nor of conversations", async () => {
  const { asker, ask, named } = await started();
  const { id } = await named("Disable");
  await ask("editLesson", { id, lesson: { ...BLANK_LESSON, title: "Disable TLS" } });
  const hiding = asker({ hiddenPaths: ["10_projects/api"] });
  const paged = { limit: 50 };
  const answers = await Promise.all([
    hiding("listLessons", { ...paged, state: "all" }),
    hiding("listLessons", { ...paged, query: "disable verification" }),
    hiding("retireLesson", { id: (await named("Disable")).id }),
    hiding("listProjects", { conversation: CHECKOUT }),
    hiding("listActivity", paged),
    hiding("readChange", { id: (await ask("listActivity", paged)).changes[0].id }),
    hiding("listConversations", paged),
    hiding("readConversation", { id: CHECKOUT }),
    hiding("listRecalled", paged),
    hiding("approveProposal", { id: 1 }),
    ...["listProposals", "listDuplicates", "memoryStatus"].map((method) => hiding(method)),
  ]);
  expect(answers[0].stored).toBe(4);
  expect(JSON.stringify(answers)).not.toMatch(/\bapi\b|TLS|checkout|UTC/);
});

test("forgetting a conversation on the page also takes a turn of it that a hook left on disk", async () => {
  const { HOME, ask } = await started();
  const spool = join(HOME, ".local/share/hive/hook-spool");
  const texts = { cwd: "", prompt: "A late turn", transcriptPrompt: "", error: "", answer: "Yes" };
  const request = { ...texts, id: "1", host: "codex", session: "one", event: "turn", cause: "new", files: [] };
  const rules = { readOnly: false, hiddenPaths: [], writablePaths: [] };
  const terms = { time: new Date().toISOString(), deadline: 0, rules, tells: true, records: true, noRecordIn: [] };
  writeFiles(spool, { "1.json": JSON.stringify({ ...request, ...terms }) });
  const id = conversationId("codex", "one");
  await ask("forgetConversation", { id });
  expect(readdirSync(spool)).toEqual([]);
  expect(await ask("readConversation", { id })).toBeNull();
});

test.each([
  ["Never push to main", "Never push to main", ""],
  ["# Pin Node\n\nUse .nvmrc", "Pin Node", "Use .nvmrc"],
  ["#123 is flaky", "#123 is flaky", ""],
  ["Pin Node\r\nUse .nvmrc", "Pin Node", "Use .nvmrc"],
  [`Pin Node 20.1. ${"More words. ".repeat(20).trim()}`, "Pin Node 20.1.", "More words. ".repeat(20).trim()],
  ["word ".repeat(40).trim(), `${"word ".repeat(24).trim()}…`, "word ".repeat(40).trim()],
  ["🐝".repeat(200), `${"🐝".repeat(120)}…`, "🐝".repeat(200)],
])("a typed text gives a title and loses no word: %#", (typed, title, lead) => {
  expect(lessonFromText(typed)).toMatchObject({ title, lead });
});
