import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Conversations } from "../../../src/daemon/conversations/conversations.ts";
import { Lessons } from "../../../src/daemon/memory/lessons.ts";
import { Proposer } from "../../../src/daemon/memory/proposer.ts";
import { Review } from "../../../src/daemon/memory/review.ts";
import { Vault } from "../../../src/daemon/vault/vault.ts";
import { ModelClient } from "../../../src/daemon/worker/worker.ts";
import { tempFolder } from "../../support/files.ts";
import { modelServer } from "../../support/model-server.ts";
import { silent as log, testSettings } from "../../support/parts.ts";

const FILE = "10_projects/api/90-lessons.md";
const KNOWN = "### [2026-01-01] Store UTC\n**Superseded:** retired\n";
const ID = "aaaaaaaaaaaa";
const answer = (...titles) => JSON.stringify(titles.map((title) => ({ title, kind: "decision", confidence: 0.9 })));

async function started(env = { HIVE_PROPOSE_LESSONS: "true" }) {
  const model = await modelServer();
  const settings = testSettings(tempFolder({ [FILE]: KNOWN }), { ...model.workerEnv, ...env });
  const vault = new Vault(settings);
  const conversations = new Conversations({ settings, log });
  const worker = new ModelClient({ settings, log });
  const review = new Review(settings.stateDir, log);
  const lessons = new Lessons({ settings, vault, log });
  const proposer = new Proposer({ settings, log, vault, conversations, worker, lessons, review });
  onTestFinished(async () => {
    for (const part of [proposer, review, worker, conversations]) await part.close();
  });
  const idle = () => expect.poll(() => proposer.busy()).toBe(false);
  async function talk(prompts, id = ID) {
    const origin = { id, host: "codex", project: "10_projects/api", repository: "/code/api" };
    for (const prompt of prompts) {
      await conversations.append(origin, { time: new Date().toISOString(), prompt, answer: "Done", files: [] });
    }
    await conversations.end(id);
  }
  const sent = () => model.requests.map(({ body }) => body.messages.at(-1).content);
  const proposed = () => review.proposals().map(({ lesson }) => lesson.title);
  return { model, settings, conversations, review, proposer, worker, idle, talk, sent, proposed };
}

test("a worker alone is sent no conversation", async () => {
  const { talk, idle, sent } = await started({});
  await talk(["Private"]);
  await idle();
  expect(sent()).toEqual([]);
});

test("each turn is read once, and what is known, retired, dismissed or doubtful is not proposed", async () => {
  const { model, settings, review, worker, talk, idle, sent, proposed } = await started();
  model.next(JSON.stringify([...JSON.parse(answer("store utc", "Pin Node")), { title: "Guess", confidence: 0.2 }]));
  await talk(["First"]);
  await idle();
  expect(review.proposals()).toMatchObject([{ conversation: ID, lesson: { title: "Pin Node", kind: "decision" } }]);
  review.dismiss(review.proposals()[0].id);

  model.next(answer("Pin node", "Cache builds"));
  await talk(["Second"]);
  await idle();
  expect(proposed()).toEqual(["Cache builds"]);
  expect(sent()).toEqual(["User: First\nAssistant: Done\n\n", "User: Second\nAssistant: Done\n\n"]);
  expect(worker.usage().request_count).toBe(2);
  expect(readFileSync(join(settings.vaultPath, FILE), "utf8")).toBe(KNOWN);
});

test("a long conversation costs four requests, for its end, also when the answers are useless", async () => {
  const { model, talk, idle, sent, proposer } = await started();
  model.always("No JSON here");
  await talk(Array.from({ length: 40 }, (_, turn) => `Turn ${turn} ${"word ".repeat(400)}`));
  await idle();
  expect(sent()).toHaveLength(4);
  expect(sent().at(-1)).toContain("Turn 39");
  expect(proposer.problem).toMatch(/no usable answer/);
});

test("a spent budget sends nothing, and says so", async () => {
  const { talk, idle, sent, proposer } = await started({
    HIVE_PROPOSE_LESSONS: "true",
    HIVE_WORKER_MONTHLY_TOKENS: "99",
  });
  await talk(["First"]);
  await idle();
  expect([sent(), proposer.problem]).toEqual([[], expect.stringContaining("HIVE_WORKER_MONTHLY_TOKENS")]);
});

test("a conversation waits for a worker that refuses for now", async () => {
  const { model, talk, idle, proposed } = await started();
  model.always({ status: 402 });
  await talk(["First"]);
  await idle();
  model.always(({ body }) => answer(/User: (\w+)/.exec(body.messages.at(-1).content)[1]));
  await talk(["Second"], "bbbbbbbbbbbb");
  await idle();
  expect(proposed().sort()).toEqual(["First", "Second"]);
});

test("forgetting a conversation leaves no byte of its proposals, even of one that is under way", async () => {
  const { model, settings, conversations, talk, idle, proposed } = await started();
  model.next(answer("Zanzibar one"));
  await talk(["First"]);
  await idle();
  expect(proposed()).toHaveLength(1);
  model.next(() => conversations.forget({}).then(() => answer("Zanzibar two")));
  await talk(["Second"]);
  await idle();
  expect(proposed()).toEqual([]);
  const stored = readdirSync(settings.stateDir).filter((name) => name.startsWith("review.db"));
  expect(stored.map((name) => readFileSync(join(settings.stateDir, name), "latin1")).join()).not.toMatch(/zanzibar/i);
});
