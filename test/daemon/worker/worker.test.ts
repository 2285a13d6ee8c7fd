import Database from "better-sqlite3";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { endpointsOf, isLoopback } from "../../../src/daemon/worker/endpoints.ts";
import { ModelClient } from "../../../src/daemon/worker/worker.ts";
import { tempFolder } from "../../support/files.ts";
import { bagOfWords, modelServer } from "../../support/model-server.ts";
import { silent, testSettings } from "../../support/parts.ts";

const KEY = "sk-live-9fK2mQ7xW4pL8vB3nR6tY1zC";
const { signal } = new AbortController();

function open(settings) {
  const worker = new ModelClient({ settings, log: silent });
  onTestFinished(() => worker.close());
  return { worker, chat: (more = {}) => worker.chat({ prompt: "Hi", maxTokens: 100, task: "test", signal, ...more }) };
}

async function setUp(env = {}) {
  const model = await modelServer();
  const all = { ...model.workerEnv, ...model.embedEnv, HIVE_EMBED_API_KEY: KEY, ...env };
  const settings = testSettings(tempFolder(), all);
  return { model, settings, ...open(settings) };
}

describe("a chat request", () => {
  it("is one POST with the key, and is counted as the provider reports it", async () => {
    const { model, worker, chat } = await setUp();
    expect(await chat({ system: "Be brief" })).toMatchObject({ model: "test-chat", output: "An answer.", tokens: 30 });
    const messages = [
      { role: "system", content: "Be brief" },
      { role: "user", content: "Hi" },
    ];
    expect(model.requests).toMatchObject([{ method: "POST", key: KEY, body: { messages, max_tokens: 100 } }]);
    expect(worker.usage()).toEqual({ request_count: 1, total_tokens: 30 });
  });

  it("goes to the embeddings endpoint for a synthesis", async () => {
    const other = await modelServer();
    const { model, chat } = await setUp({ ...other.embedEnv, HIVE_SYNTH_MODEL: "writer" });
    await chat({ synthesis: true });
    await chat();
    expect(other.requests).toMatchObject([{ key: KEY, body: { model: "writer" } }]);
    expect(model.requests).toMatchObject([{ key: undefined }]);
  });

  it.each([
    [{ status: 401 }, "MODEL_UNAVAILABLE", 0],
    [{ status: 402 }, "MODEL_UNAVAILABLE", 0],
    [{ status: 429 }, "MODEL_UNAVAILABLE", 0],
    [{ status: 503, raw: `<html>${KEY}</html>` }, "MODEL_FAILED", 0],
    [{ status: 307, headers: { location: "/v1/chat/completions" } }, "MODEL_FAILED", 0],
    [{ raw: JSON.stringify({ error: { message: KEY } }) }, "MODEL_FAILED", 0],
    [{ raw: '{"choices": [' }, "MODEL_FAILED", 1],
    [{ raw: "null" }, "MODEL_FAILED", 1],
    [{ text: null, finish: "length" }, "MODEL_FAILED", 1],
    [{ drop: true }, "MODEL_UNAVAILABLE", 1],
  ])("fails without a retry or the key on %j", async (answer, code, counted) => {
    const { model, worker, chat } = await setUp();
    model.always(answer);
    const error = await chat().catch((thrown) => thrown);
    expect(error.code).toBe(code);
    expect(error.message).not.toContain(KEY.slice(8, 16));
    expect(model.requests).toHaveLength(1);
    expect(worker.usage().request_count).toBe(counted);
  });

  it("stops reading an answer that is too large", async () => {
    const { model, chat } = await setUp();
    model.next("x".repeat(9 << 20));
    await expect(chat()).rejects.toThrow(/larger than/);
  });

  it("gives up on a stall at the HTTP timeout", async () => {
    const { model, chat } = await setUp({ HIVE_HTTP_TIMEOUT: "0.05" });
    model.next({ stall: true });
    await expect(chat()).rejects.toMatchObject({
      code: "MODEL_UNAVAILABLE",
      message: expect.stringContaining("HIVE_HTTP_TIMEOUT"),
    });
  });

  it("costs nothing when nobody listens", async () => {
    const { model, worker, chat } = await setUp();
    await model.stop();
    await expect(chat()).rejects.toThrow(/unreachable/);
    expect(worker.usage().request_count).toBe(0);
  });

  it("is aborted on cancellation, and counted by estimate", async () => {
    const { model, worker, chat } = await setUp();
    const stop = new AbortController();
    model.next(() => stop.abort("enough") ?? { stall: true });
    await expect(chat({ signal: stop.signal })).rejects.toBe("enough");
    await expect.poll(() => model.requests[0].aborted).toBe(true);
    expect(worker.usage().total_tokens).toBeGreaterThan(100);
  });
});

describe("usage", () => {
  it("is estimated when the provider reports none", async () => {
    const { model, chat } = await setUp();
    model.next({ text: "x".repeat(300), tokens: null });
    expect((await chat()).tokens).toBeGreaterThan(100);
  });

  it("stays within the budget under concurrent calls, and frees what was not used", async () => {
    const { model, worker, chat } = await setUp({ HIVE_WORKER_MONTHLY_TOKENS: "350" });
    const results = await Promise.allSettled(Array.from({ length: 20 }, () => chat()));
    expect(model.requests).toHaveLength(3);
    expect(results.at(-1).reason.message).toContain("HIVE_WORKER_MONTHLY_TOKENS");
    await chat();
    expect(worker.usage()).toEqual({ request_count: 4, total_tokens: 120 });
  });

  it("keeps a request that was under way when the daemon ended", async () => {
    const { model, settings, worker, chat } = await setUp();
    model.next(() => worker.close().then(() => ({ stall: true })));
    await expect(chat()).rejects.toThrow(/stopping/);
    expect(open(settings).worker.usage().request_count).toBe(1);
  });

  it("continues an existing table, and counts only this month", async () => {
    const model = await modelServer();
    const settings = testSettings(tempFolder(), model.workerEnv);
    const db = new Database(settings.dbPath);
    onTestFinished(() => db.close());
    db.exec(`CREATE TABLE requests (id INTEGER PRIMARY KEY, timestamp, month, model, cost_usd, tokens, latency_ms, task_type);
      INSERT INTO requests VALUES (1, '', '2020-01', 'old', 0.5, 900, 1, 'a'), (2, '', strftime('%Y-%m'), 'old', 0, 7, 1, 'a')`);
    const { worker, chat } = open(settings);
    await chat();
    expect(worker.usage()).toEqual({ request_count: 2, total_tokens: 37 });
    expect(db.prepare("SELECT tokens FROM requests").pluck().all()).toEqual([900, 7, 30]);
  });
});

describe("embeddings", () => {
  it("come back in the order of the texts", async () => {
    const { model, worker } = await setUp();
    model.next({ reversed: true });
    const texts = ["bees", "honey flow", "wax"];
    expect(await worker.embed(texts, signal)).toEqual(texts.map((text) => new Float32Array(bagOfWords(text))));
  });

  it.each([
    { vectors: [[1]] },
    { vectors: [[1], [1, 2]] },
    { vectors: [[1], [null]] },
    { vectors: [[1], [1e200]] },
    { vectors: [[], []] },
    { raw: '{"data":[{"index":0,"embedding":[1]},{"index":0,"embedding":[2]}]}' },
  ])("are refused for %j", async (answer) => {
    const { model, worker } = await setUp();
    model.next(answer);
    await expect(worker.embed(["a", "b"], signal)).rejects.toMatchObject({ code: "MODEL_FAILED" });
  });

  it("fail with the status and the delay that the provider asks for", async () => {
    const { model, worker } = await setUp();
    model.next({ status: 429, headers: { "retry-after": "7" } });
    await expect(worker.embed(["a"], signal)).rejects.toMatchObject({ status: 429, retryAfterMs: 7000 });
  });
});

describe("endpoints", () => {
  it("inherit the embeddings key only together with its URL", () => {
    const embed = { HIVE_EMBED_BASE_URL: "https://a.example/v1", HIVE_EMBED_API_KEY: KEY };
    const keyWith = (env) => endpointsOf(testSettings(tempFolder(), { ...embed, ...env })).worker.key;
    expect(keyWith({})).toBe(KEY);
    expect(keyWith({ HIVE_WORKER_BASE_URL: "https://b.example/v1" })).toBe("");
  });

  it("are told from loopback however that is spelt", () => {
    const loopback = (host) => isLoopback(new URL(`http://${host}/`));
    const local = ["LOCALHOST", "a.localhost", "127.1", "127.8.0.1", "[::1]", "[::ffff:127.0.0.1]"];
    expect([...local, "127.0.0.1.example", "notlocalhost", "[::2]"].filter(loopback)).toEqual(local);
  });

  it("on loopback are never proxied", async () => {
    const proxy = await modelServer();
    vi.stubEnv("HTTP_PROXY", new URL(proxy.url).origin);
    onTestFinished(() => vi.unstubAllEnvs());
    const { model, chat } = await setUp();
    await chat();
    expect([model.requests.length, proxy.requests.length]).toEqual([1, 0]);
  });
});

describe("an endpoint's habits", () => {
  it.each(["ollama", "lm-studio", "EMPTY", "1234", "not-needed"])(
    "leave the stand-in key %s in an answer",
    async (key) => {
      const { model, chat } = await setUp({ HIVE_WORKER_API_KEY: key });
      model.next(`Restart ${key} after a pull, with ${KEY}`);
      expect((await chat()).output).toBe(`Restart ${key} after a pull, with ***`);
    },
  );

  it.each(["error", "content_filter"])("do not pass the ending %s as a whole answer", async (finish) => {
    const { model, chat } = await setUp();
    model.next({ text: "Half of", finish });
    await expect(chat()).rejects.toMatchObject({ code: "MODEL_FAILED" });
  });

  it.each(["word ", "слово ", "日本語"])(
    "do not hide that only the end of a long prompt of %j was read",
    async (word) => {
      const { model, chat } = await setUp();
      model.always({ tokens: 4097 });
      expect((await chat({ prompt: word.repeat(4000) })).output).toBe("An answer.");
      await expect(chat({ prompt: word.repeat(5000) })).rejects.toThrow("read only 4096 tokens");
    },
  );

  it.each([
    ["input (726 tokens) is too large to process. increase the physical batch size", 413],
    ["out of memory", 500],
  ])("do not make an outage of a refused input: a 500 that says %j counts as %i", async (message, status) => {
    const { model, worker } = await setUp();
    model.always({ status: 500, message });
    await expect(worker.embed(["long"], signal)).rejects.toMatchObject({ status });
  });

  it("get max_completion_tokens once max_tokens has been refused", async () => {
    const { model, worker, chat } = await setUp();
    const message = "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead.";
    model.always(({ body }) => (body.max_tokens ? { status: 400, message } : {}));
    await chat();
    await chat();
    expect(model.requests.map(({ body }) => body.max_completion_tokens)).toEqual([undefined, 100, 100]);
    expect(worker.usage().request_count).toBe(2);
  });
});
