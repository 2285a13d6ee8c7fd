import { once } from "node:events";
import { readdirSync, readFileSync, truncateSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { DEFAULT_MODEL } from "../../src/common/model/model-files.ts";
import { filesHolding, workplace } from "../support/hooks.ts";
import { sandbox } from "../support/sandbox.ts";
import { modelEnv } from "../support/with-model.ts";

const PATIENT = { timeout: 100_000 };
const WEIGHTS = "onnx/model_quantized.onnx";

/** Serves the real model's files as Hugging Face does. `alter` may spoil the weights. */
async function hub() {
  const state = { asked: [], alter: (bytes) => bytes, env: {} };
  const server = createServer(({ url }, response) => {
    const path = url.replace(/^.*\/resolve\/\w+\//, "");
    const bytes = readFileSync(join(modelEnv().HIVE_MODEL_DIR, DEFAULT_MODEL, path));
    state.asked.push(path);
    response.end(path === WEIGHTS ? state.alter(bytes) : bytes);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  state.env = { HIVE_LOCAL_MODEL: DEFAULT_MODEL, HF_ENDPOINT: `http://127.0.0.1:${server.address().port}` };
  return state;
}

test("init goes on without the model, the daemon never fetches it, and `model get` does, and mends it", async () => {
  const source = await hub();
  const box = await sandbox({ files: { "a/garage.md": "The automobile needs new tyres.\n" }, env: source.env });
  await box.run(["init", "--no-model"]);
  await box.serve();
  expect((await box.run(["doctor"])).stdout).toMatch(/words alone[\s\S]*hive model get/);
  expect((await box.run(["connect", "codex"])).stdout).toContain("hive model get");
  expect(source.asked).toEqual([]);

  source.alter = (bytes) => bytes.subarray(0, 5000);
  const init = await box.run(["init"]);
  expect(init).toMatchObject({ code: 0, stdout: expect.stringMatching(/Cannot download.*wrong checksum.*by words/) });
  source.alter = (bytes) => bytes;
  source.asked.length = 0;
  expect(await box.run(["model", "get"])).toMatchObject({ code: 0, stderr: expect.stringContaining("100% of") });
  expect(source.asked).toEqual([WEIGHTS]);
  await expect.poll(box.status, PATIENT).toMatchObject({ embedding: false, embeddings: { embedded: 1 } });
  expect((await box.run(["status"])).stdout).toMatch(/Meaning: .*1 of 1 passages/);

  truncateSync(join(box.home, ".cache/hive/models", DEFAULT_MODEL, WEIGHTS), 9);
  expect((await box.run(["model"])).stdout).toMatch(/damaged.*hive model get/);
  expect((await box.run(["model", "get"])).stdout).toContain("Downloaded and verified");
}, 120_000);

test("a daemon that is killed while it embeds goes on where it was", async () => {
  const notes = Array.from({ length: 60 }, (_, n) => [`bulk/${n}.md`, `Invoice ${n} was paid.\n`]);
  const files = { ...Object.fromEntries(notes), "a/garage.md": "The automobile needs new tyres.\n" };
  const box = await sandbox({ files, env: modelEnv() });
  const first = await box.serve();
  await expect.poll(async () => (await box.status()).embeddings.embedded, PATIENT).toBeGreaterThan(0);
  await first.stop("SIGKILL");
  await box.serve();
  const { call } = await box.direct();
  expect((await call("vault_search", { query: "tyres" })).text).toContain("a/garage.md");
  await expect.poll(box.health, PATIENT).toMatchObject({ embedding: false });
  expect((await box.status()).embeddings).toMatchObject({ embedded: 61, total: 61, problem: null });
  await expect
    .poll(async () => (await call("vault_search", { query: "car" })).text)
    .toMatch(/garage.md.*by meaning only/);
  expect((await call("vault_search", { query: "tyres" })).text).not.toMatch(/garage.md.*by meaning only/);
}, 120_000);

test("a conversation is recalled by its meaning, only by recall, and is forgotten with its vector", async () => {
  const { box, cwd, turn } = await workplace({ env: modelEnv() });
  await box.serve();
  await turn("Why does the zeppelin leak?", "A seam of its hull tore, and the helium escapes.");
  const { call } = await box.relay({ cwd });
  const recall = async (caller = call) =>
    (await caller("recall", { kind: "conversation", query: "airship losing gas" })).text;
  await expect.poll(recall, PATIENT).toContain("the helium escapes");
  expect((await call("vault_search", { query: "helium" })).text).not.toContain("seam");
  expect((await call("vault_ask", { question: "helium" })).text).not.toContain("seam");
  const narrow = await box.relay({ cwd, args: ["client", "--hidden", "private"] });
  expect(await recall(narrow.call)).toMatch(/gets none/);

  const folder = join(box.state, "conversations-index");
  const vectorFile = readdirSync(folder).find((name) => /^[\da-f]+\.sqlite$/.test(name));
  const vectors = () => {
    const db = new Database(join(folder, vectorFile), { readonly: true });
    const all = db.prepare("SELECT vector FROM vectors").pluck().all();
    db.close();
    return all;
  };
  const before = vectors();
  const [, id] = /Conversation (\w+)/.exec(await recall());
  expect((await box.run(["forget", id])).code).toBe(0);
  const gone = before.filter((vector) => !vectors().some((kept) => kept.equals(vector)));
  expect(gone.length).toBeGreaterThan(0);
  for (const trace of [...gone, "zeppelin", "helium"]) expect(filesHolding(box, trace)).toEqual([]);
  expect(await recall()).toMatch(/^Nothing is relevant/);
}, 120_000);
