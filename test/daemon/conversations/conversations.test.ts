import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { Conversations, conversationId } from "../../../src/daemon/conversations/conversations.ts";
import { Recalled } from "../../../src/daemon/conversations/recalled.ts";
import { formatConversation, parseConversation } from "../../../src/daemon/text/conversation.ts";
import { tempFolder } from "../../support/files.ts";
import { silent, testSettings } from "../../support/parts.ts";

const TOKEN = `ghp_${"a1B2c3D4e5F6".repeat(3)}`;

function open(settings = testSettings(tempFolder())) {
  const recalled = new Recalled({ settings, log: silent });
  const conversations = new Conversations({ settings, log: silent });
  conversations.onForgotten((ids) => recalled.forget(ids));
  conversations.start();
  const close = async () => {
    await conversations.close();
    recalled.close();
  };
  onTestFinished(close);
  return { settings, conversations, recalled, close };
}

const origin = (session, more = {}) => ({
  id: conversationId("codex", session),
  host: "codex",
  project: "10_projects/bees",
  repository: "/src/bees",
  ...more,
});
const turn = (prompt, time = new Date().toISOString(), answer = `About ${prompt}`) => ({
  time,
  prompt,
  answer,
  files: [],
});
const telling = (conversation, prompt, source = "90-lessons.md") => ({
  host: "codex",
  event: "prompt",
  conversation,
  project: "",
  prompt,
  text: "12345678",
  memories: [{ key: "k", kind: "lesson", title: "T", source }],
});
const allStored = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1"))
    .join("");

test("any text comes back from a conversation's file as it went in", () => {
  const piece = fc.constantFrom(
    "\n",
    "\r\n",
    "\\",
    "### Answer",
    "## Prompt, 2026-01-01T00:00:00.000Z",
    "---",
    "é",
    " ",
  );
  const text = fc.array(fc.oneof(piece, fc.constant("### Changed files"), fc.string())).map((all) => all.join(""));
  const check = (title, prompt, answer) => {
    const header = { ...origin("s"), title, started: "" };
    const given = { time: "2026-01-01T00:00:00.000Z", prompt: prompt.trim(), answer: answer.trim(), files: ["a b.ts"] };
    expect(parseConversation(formatConversation(header, [given, given]))).toMatchObject({
      title,
      turns: [given, given],
    });
  };
  fc.assert(fc.property(text, text, text, check), { seed: 1, numRuns: 300 });
});

test("a conversation is kept for its owner alone, with secrets masked", async () => {
  const { conversations, settings } = open();
  await conversations.append(origin("s"), turn(`use ${TOKEN}`));
  await conversations.append(origin("s"), turn("second"));
  const { id } = origin("s");
  expect(conversations.read(id)?.turns.map(({ prompt }) => prompt)).toEqual(["use [masked: a GitHub token]", "second"]);
  expect(allStored(settings.stateDir)).not.toContain(TOKEN);
  if (process.platform !== "win32") expect(statSync(join(conversations.folder, `${id}.md`)).mode & 0o077).toBe(0);
  expect(conversations.read("../daemon")).toBeUndefined();
});

test("a turn that is offered again after a crash is kept once, with its answer", async () => {
  const { conversations } = open();
  const first = turn(`use ${TOKEN}`, "2026-01-01T00:00:00.000Z");
  const later = { ...first, time: "2026-01-01T00:00:01.000Z" };
  const unanswered = { ...first, answer: "" };
  for (const offered of [unanswered, first, first, unanswered, later]) await conversations.append(origin("s"), offered);
  const answer = "About use [masked: a GitHub token]";
  expect(conversations.read(origin("s").id)?.turns).toMatchObject([first, later].map(({ time }) => ({ time, answer })));
  expect(conversations.summary(origin("s").id)?.turns).toBe(2);
});

test("the last conversation is that of the same project or repository", async () => {
  const { conversations } = open();
  await conversations.append(origin("a", { project: "" }), turn("before the project", "2026-01-02T00:00:00.000Z"));
  await conversations.append(origin("b", { repository: "/clone" }), turn("in a clone", "2026-01-01T00:00:00.000Z"));
  await conversations.append(origin("c", { project: "", repository: "/other" }), turn("elsewhere"));
  expect(conversations.last(origin(""))?.title).toBe("before the project");
  expect(conversations.last(origin(""), origin("a").id)?.title).toBe("in a clone");
  expect(conversations.last({ project: "", repository: "/new" })).toBeUndefined();
  expect(conversations.list({ project: "Bees", limit: 1 })).toMatchObject({ total: 2, items: [{ turns: 1 }] });
});

test("a merge adds only the turns that are missing, and counts a repeated prompt each time", async () => {
  const { conversations } = open();
  await conversations.append(origin("s"), turn("yes", "2026-01-01T00:00:01.000Z"));
  const whole = ["yes", "yes"].map((prompt, day) => turn(prompt, `2026-01-0${day + 1}T00:00:00.000Z`));
  expect(await conversations.merge(origin("s"), whole)).toBe(1);
  expect(await conversations.merge(origin("s"), whole)).toBe(0);
  expect(conversations.summary(origin("s").id)).toMatchObject({ turns: 2, updated: "2026-01-02T00:00:00.000Z" });
});

test("forgetting leaves no byte of a conversation, also where another's entry quoted it", async () => {
  const { conversations, recalled, settings } = open();
  const { id } = origin("s");
  await conversations.append(origin("s"), turn("zanzibar"));
  recalled.record(telling(id, "zanzibar"));
  recalled.record({ ...telling("other", "a question", id), text: "zanzibar" });
  recalled.record(telling("other", "stays"));
  expect(await conversations.forget({ ids: [id] })).toEqual([id]);
  expect(allStored(settings.stateDir)).not.toContain("zanzibar");
  expect(recalled.list({ limit: 9 })).toMatchObject({ total: 1, items: [{ prompt: "stays", tokens: 2 }] });
});

test("the list is made again from the files, and what is older than the expiry is forgotten", async () => {
  const first = open(testSettings(tempFolder(), { HIVE_CONVERSATION_DAYS: "30" }));
  await first.conversations.append(origin("new"), turn("recent"));
  await first.conversations.append(origin("old"), turn("ancient", "2020-01-01T00:00:00.000Z"));
  await first.close();
  rmSync(join(first.settings.stateDir, "conversations.db"));
  const { conversations } = open(first.settings);
  await expect.poll(() => conversations.list({ limit: 9 }).items.map(({ title }) => title)).toEqual(["recent"]);
  expect(readdirSync(conversations.folder)).toHaveLength(1);
});

test("the recalled record is masked, sums up its days, and expires but for entries with feedback", async () => {
  const first = open();
  first.recalled.record(telling("c", `marked ${TOKEN}`));
  first.recalled.record(telling("c", "plain"));
  first.recalled.markIrrelevant(1, "k");
  expect(first.recalled.days(30).map(({ tokens }) => tokens)).toEqual([...Array(29).fill(0), 4]);
  await first.close();
  vi.useFakeTimers({ now: Date.now() + 31 * 86_400_000, toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  const { recalled } = open(first.settings);
  expect(recalled.list({ limit: 9 }).total).toBe(1);
  expect(recalled.promptsRejecting("k")).toEqual(["marked [masked: a GitHub token]"]);
  expect(() => recalled.markIrrelevant(2, "k")).toThrow("expired");
});
