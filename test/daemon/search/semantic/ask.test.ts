import { readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { PROBES } from "../../../../src/daemon/search/semantic/embedder.ts";
import { bagOfWords, modelServer } from "../../../support/model-server.ts";
import { hive } from "../../../support/parts.ts";

const OPS = "# Ops\n\n## Backups\nThe database is copied to tape nightly.\n\n## Deploys\nShip on Tuesdays.\n";
const FILES = {
  "shop/ops.md": OPS,
  "home/garage.md": "## Garage\nThe automobile needs oil.\n",
  "private/diary.md": "## Diary\nThe secret tape is under the automobile.\n",
};
const many = (count) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`bulk/${n}.md`, `item${n}\n`]));
const until = (read) => expect.poll(read, { timeout: 20_000 });
const isBatch = ({ body }) => body.input.length > 1 && body.input[0] !== PROBES[0].input;

async function withModel({ files = FILES, env = {} } = {}) {
  const model = await modelServer({ embed: (text) => bagOfWords(text.replace(/\bcar\b/g, "automobile"), 1024) });
  const app = await hive({ files, env: { ...model.embedEnv, HIVE_EMBED_API_KEY: "sk-very-secret-key", ...env } });
  const ask = async (question, call = app.call, more = {}) => (await call("vault_ask", { question, ...more })).text;
  const sent = (part) => model.requests.flatMap(({ body }) => body.input ?? []).filter((text) => text.includes(part));
  const built = (call = app.call) => until(() => ask("anything", call)).not.toMatch(/partial|unavailable/);
  return { ...app, model, ask, sent, built };
}

describe("without embeddings", () => {
  test("passages cite path, heading and lines, and the reply says once how to get more", async () => {
    const { call, settings } = await hive({ files: FILES });
    const { text } = await call("vault_ask", { question: "When do we ship?" });
    expect(text).toMatch(
      /### 1. shop.ops.md — 'Deploys' {2}\(score: [\d.]+\)\nlines 6-7\n> ## Deploys\n> Ship on Tuesdays./,
    );
    expect(text).toContain("hive model get");
    expect((await call("vault_ask", { question: "When do we ship?" })).text).not.toContain("hive model get");
    expect(text).not.toContain("Backups");
    expect(readdirSync(settings.cacheDir)).not.toContain("vectors");
  });

  test("the quotation shows the match deep in a long section", async () => {
    const { call } = await hive({
      files: { "a/long.md": `# Long\n${"filler words\n".repeat(470)}the walrus sleeps\n` },
    });
    expect((await call("vault_ask", { question: "walrus" })).text).toMatch(
      /lines \d+-472\n(> filler words\n)+> the walrus sleeps/,
    );
  });

  test("project and limit narrow the passages, and a blank or huge question is refused", async () => {
    const { call } = await hive({ files: FILES });
    expect((await call("vault_ask", { question: "tape", project: "shop" })).text).not.toContain("diary");
    expect((await call("vault_ask", { question: "tape", limit: 1 })).text.match(/^### /gm)).toHaveLength(1);
    expect((await call("vault_ask", { question: " " })).code).toBe("INVALID_REQUEST");
    expect((await call("vault_ask", { question: "x".repeat(2001) })).code).toBe("TOO_LARGE");
  });
});

describe("with embeddings", () => {
  test("nothing is sent before the first question, and then both rankings count, whatever the vectors' order", async () => {
    const { model, ask, built, call } = await withModel();
    model.always({ reversed: true });
    expect(model.requests).toEqual([]);
    await built();
    expect(await ask("car")).toContain("### 1. home/garage.md");
    expect(await ask("car", call, { project: "private" })).not.toContain("garage");
    const headings = (await ask("car tuesday")).match(/(?<=^### .* — ')\w+/gm);
    expect(headings.sort()).toEqual(["Deploys", "Garage"]);
  });

  test("a move, an edit elsewhere and a restart embed nothing again, and a deletion is followed", async () => {
    const { vault, ask, sent, built, restart } = await withModel();
    await built();
    await restart(() => renameSync(join(vault, "shop/ops.md"), join(vault, "home/moved.md")));
    writeFileSync(join(vault, "home/moved.md"), OPS.replace("Tuesdays", "Fridays"));
    await until(() => sent("Fridays")).toHaveLength(1);
    expect(sent("copied to tape")).toHaveLength(1);
    expect(await ask("database")).toContain("### 1. home/moved.md");
    rmSync(join(vault, "home/garage.md"));
    await until(() => ask("car")).not.toContain("garage");
  });

  test("a note that is written while the model reads the question is found as it then is", async () => {
    const { model, ask, built, call } = await withModel();
    await built();
    model.next(async () => {
      await call("vault_patch", { project: "shop", path: "ops.md", find: "Tuesdays", replace: "Fridays" });
      await call("vault_search", { query: "Frida*" });
    });
    expect(await ask("When do we ship?")).toContain("Ship on Fridays.");
  });

  test("a partial build says so, and resumes after a restart without a question", async () => {
    const { model, ask, sent, restart } = await withModel({ files: many(100) });
    let batches = 0;
    model.always((request) => ({ stall: isBatch(request) && ++batches === 2 }));
    await until(() => ask("anything")).toContain("partial: 64 of 100 passages");
    await until(() => batches).toBe(2);
    await restart();
    await until(() => sent("item")).toHaveLength(136);
  });

  test("a damaged cache is built again", async () => {
    const { settings, ask, built, restart } = await withModel();
    await built();
    const folder = join(settings.cacheDir, "vectors");
    await restart(() => writeFileSync(join(folder, readdirSync(folder)[0]), "rubbish".repeat(999)));
    await until(() => ask("car")).toContain("garage.md");
  });

  test.each([
    ["401", { status: 401 }],
    ["429", { status: 429 }],
    ["503", { status: 503 }],
    ["400 for everything", { status: 400 }],
    ["a stall", { stall: true }],
    ["a broken connection", { drop: true }],
    ["broken JSON", { raw: '{"data": [' }],
    ["too few vectors", { vectors: [] }],
  ])("on %s the reply falls back to keywords, and meaning returns with the endpoint", async (_name, fault) => {
    const { model, ask } = await withModel({ env: { HIVE_HTTP_TIMEOUT: "1" } });
    model.always(fault);
    const text = await ask("database");
    expect(text).toMatch(/embeddings are unavailable[\s\S]*### 1\. shop\/ops\.md — 'Backups'/);
    expect(text).not.toContain("very-secret");
    model.always(undefined);
    await until(() => ask("car")).toContain("garage.md");
  });

  test("one vector of the wrong size is refused, and a lasting new size rebuilds the cache", async () => {
    const { model, ask, sent, built } = await withModel();
    await built();
    model.next({ vectors: [[1, 2, 3]] });
    expect(await ask("database")).toMatch(/3 dimensions[\s\S]*ops\.md/);
    expect(await ask("car")).toContain("garage.md");
    expect(sent("needs oil")).toHaveLength(1);
    model.embed = (text) => bagOfWords(text.replace("car", "automobile"), 512);
    await until(() => ask("car")).toContain("garage.md");
    expect(sent("needs oil")).toHaveLength(2);
  });

  test("questions do not cut short the pause that a 429 asks for", async () => {
    const { model, ask, parts } = await withModel();
    model.always((request) => (isBatch(request) ? { status: 429, headers: { "retry-after": "600" } } : {}));
    await until(() => ask("database")).toContain("waiting to retry");
    for (const question of ["one", "two", "three"]) await ask(question);
    expect(model.requests.filter(isBatch)).toHaveLength(1);
    expect(parts().busy()).toBe(false);
  });

  test.each([400, 500])("a passage that always gets a %i does not hold up the others", async (status) => {
    const { model, ask, built } = await withModel({ files: { ...many(20), "bulk/5x.md": "poison pill\n" } });
    model.always(({ body }) => (body.input.includes("poison pill") ? { status } : {}));
    await built();
    expect(await ask("poison")).toMatch(/rejects 1 of the passages[\s\S]*bulk\/5x\.md/);
  });
});

describe("with a chat model", () => {
  const env = { HIVE_SYNTH_MODEL: "test-chat" };

  test("the answer stands above the passages that the model was given", async () => {
    const { model, ask } = await withModel({ env });
    model.always("Nightly [source: shop/ops.md].", "chat");
    expect(await ask("database")).toMatch(/Nightly \[source: shop\/ops\.md\]\.\n\n## Sources\n\n### 1\. shop/);
    expect(JSON.stringify(model.requests.find(({ route }) => route === "chat").body)).toContain("copied to tape");
  });

  test("an answer that is cut at its set length says so", async () => {
    const { model, ask } = await withModel({ env: { ...env, HIVE_SYNTH_MAX_TOKENS: "7" } });
    model.always({ text: "Nightly, and", finish: "length" }, "chat");
    expect(await ask("database")).toContain("cut at 7 tokens");
  });

  test.each([
    ["fails", { status: 500 }],
    ["stalls", { stall: true }],
    ["invents a source", "Weekly [source: made/up.md]."],
  ])("when it %s, the passages come alone", async (_name, fault) => {
    const { model, ask } = await withModel({ env: { ...env, HIVE_HTTP_TIMEOUT: "2" } });
    model.always(fault, "chat");
    const text = await ask("database");
    expect(text).toMatch(/No answer was written[\s\S]*### 1\. shop/);
    expect(text).not.toContain("Weekly");
  });

  test("what the daemon hides is never sent", async () => {
    const { model, ask, built } = await withModel({ env: { ...env, HIVE_HIDDEN_PATHS: "private" } });
    await built();
    expect(await ask("tape")).not.toContain("diary");
    expect(JSON.stringify(model.requests.map(({ body }) => body))).not.toMatch(/secret|diary/);
  });

  test("a caller neither has embedded nor gets back what its own policy hides", async () => {
    const { model, ask, sent, built, as, restart } = await withModel({ env });
    const narrow = () => as("narrow", { rules: { hiddenPaths: ["private"] } });
    await built(narrow());
    await restart();
    await built(narrow());
    expect(sent("secret")).toEqual([]);
    await built();
    expect(sent("secret")).toHaveLength(1);
    model.requests.length = 0;
    expect(await ask("car tape", narrow())).not.toMatch(/secret|diary/);
    expect(model.requests.some(({ route }) => route === "chat")).toBe(true);
    expect(JSON.stringify(model.requests.map(({ body }) => body))).not.toMatch(/secret|diary/);
  });
});
