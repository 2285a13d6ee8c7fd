/** Each stated limit just below, at and just above its value. Past one, the answer names it. */
import { expect, test } from "vitest";
import { parseQuery } from "../../src/daemon/search/keyword/query.ts";
import { readFrontmatter } from "../../src/daemon/text/frontmatter/read.ts";
import { tempFolder, writeFiles } from "../support/files.ts";
import { modelServer } from "../support/model-server.ts";
import { hive } from "../support/parts.ts";
import { started } from "./server/harness.ts";

/** `attempt` gives the refusal's text, or nothing. */
async function expectLimit(limit, name, attempt) {
  const refusals = [];
  for (const amount of [limit - 1, limit, limit + 1]) refusals.push((await attempt(amount)) || undefined);
  expect(refusals).toEqual([undefined, undefined, expect.stringContaining(name)]);
}

const refusal = (reply) => reply.isError && reply.text;
const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));
/** Mostly two-byte characters, so that a count of characters would fall short. */
const ofBytes = (bytes) => "é".repeat(bytes >> 1) + "x".repeat(bytes & 1);

test("a note is read, indexed and written up to HIVE_MAX_NOTE_BYTES", async () => {
  const sized = [99, 100, 101].map((bytes) => [`${bytes}.md`, `badger ${ofBytes(bytes - 7)}`]);
  const files = { ...Object.fromEntries(sized), "to99.md": "", "to100.md": "", "to101.md": "" };
  const { call } = await hive({ files, env: { HIVE_MAX_NOTE_BYTES: "100" } });
  const name = "HIVE_MAX_NOTE_BYTES";
  await expectLimit(100, name, (bytes) => call("vault_query", { path: `${bytes}.md` }).then(refusal));
  const { text } = await call("vault_search", { query: "badger" });
  expect(text.match(/(?<=^### )\d+/gm).sort()).toEqual(["100", "99"]);
  const write = (bytes) => call("vault_write", { path: `to${bytes}.md`, content: `${ofBytes(bytes - 1)}\n` });
  await expectLimit(100, name, (bytes) => write(bytes).then(refusal));
});

test("frontmatter is parsed up to HIVE_MAX_FRONTMATTER_BYTES", async () => {
  const problem = (bytes) => readFrontmatter(`---\na: ${ofBytes(bytes - 4)}\n---\n`, 100).problem?.message;
  await expectLimit(100, "HIVE_MAX_FRONTMATTER_BYTES", problem);
});

test("a request is served up to HIVE_MAX_REQUEST_BYTES, and sessions up to HIVE_MAX_CONNECTIONS", async () => {
  const daemon = await started({ env: { HIVE_MAX_REQUEST_BYTES: "2048", HIVE_MAX_CONNECTIONS: "2" } });
  const sessions = [];
  await expectLimit(2, "HIVE_MAX_CONNECTIONS", async () => {
    sessions.push(await daemon.session());
    return sessions.at(-1).opened.json.error?.message;
  });
  for (const headers of [{}, { "transfer-encoding": "chunked" }]) {
    await expectLimit(2048, "HIVE_MAX_REQUEST_BYTES", async (bytes) => {
      const ping = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" }).padEnd(bytes);
      return (await sessions[0].post(ping, { headers })).json.error?.message;
    });
  }
});

test("a note of any size around HIVE_MAX_REPLY_BYTES comes whole, or cut with the way to go on", async () => {
  const sizes = [700, 1023, 1024, 1025];
  const files = Object.fromEntries(sizes.map((bytes) => [`${bytes}.md`, "a line\n".repeat(200).slice(0, bytes)]));
  const { call } = await hive({ files, env: { HIVE_MAX_REPLY_BYTES: "1024" } });
  const whole = [];
  for (const [path, text] of Object.entries(files)) {
    const reply = await call("vault_query", { path });
    expect(Buffer.byteLength(reply.content.map((item) => item.text).join(""))).toBeLessThanOrEqual(1024);
    if (reply.text === text) whole.push(path);
    else expect(reply.text).toContain("offset");
  }
  expect(whole).toContain("700.md");
  expect(whole).not.toContain("1025.md");
});

test.each([
  ["HIVE_MAX_NOTEBOOK_FILES", 3, (count) => Object.fromEntries(many(count, (n) => [`${n}.md`, "x"]))],
  ["HIVE_MAX_NOTEBOOK_FILE_BYTES", 100, (bytes) => ({ "a.md": ofBytes(bytes) })],
  // This one bounds a pack too, with its commit and listings. Equal files are packed once, which leaves room for those.
  ["HIVE_MAX_NOTEBOOK_BYTES", 5000, (bytes) => ({ a: ofBytes(2000), b: ofBytes(2000), c: ofBytes(bytes - 4000) })],
])("a notebook is committed, and pulled elsewhere, up to %s", async (name, limit, filesOf) => {
  const store = { [name]: String(limit), HIVE_NOTEBOOK_STORE: tempFolder() };
  const machine = async () => {
    const root = tempFolder();
    return { root, ...(await hive({ env: { ...store, HIVE_NOTEBOOK_WORKSPACE_ROOT: root } })) };
  };
  const [writer, reader] = [await machine(), await machine()];
  await writer.call("notes_pull");
  await expectLimit(limit, name, (amount) => {
    writeFiles(writer.root, filesOf(amount));
    return writer.call("notes_commit", { message: "Grow" }).then(refusal);
  });
  expect(refusal(await reader.call("notes_pull"))).toBeFalsy();
});

test("a commit message, a regex and a question each have a longest length", async () => {
  const root = tempFolder();
  const { call } = await hive({ files: { "a.md": "a" }, env: { HIVE_NOTEBOOK_WORKSPACE_ROOT: root } });
  await call("notes_pull");
  await expectLimit(16_384, "16384", (bytes) => call("notes_commit", { message: ofBytes(bytes) }).then(refusal));
  const regex = (length) => call("vault_search", { query: "a".repeat(length), use_regex: true });
  await expectLimit(200, "200", (length) => regex(length).then(refusal));
  await expectLimit(2000, "2000", (length) => call("vault_ask", { question: "a".repeat(length) }).then(refusal));
});

test("a query is cut only past 32 terms, 128 tokens or 2,000 characters", async () => {
  const cut = (query) => parseQuery(query).cut && "cut";
  const words = (count) => many(count, (n) => `w${n}`);
  await expectLimit(32, "cut", (count) => cut(words(count).join(" ")));
  const phrases = (count) => many(5, (n) => `"${words(count).slice(30 * n, 30 * n + 30)}"`).join(" ");
  await expectLimit(128, "cut", (count) => cut(phrases(count)));
  await expectLimit(2000, "cut", (length) => cut("a".repeat(length)));
});

test("a ranked search gives at most 200 notes, and a question at most 20 passages", async () => {
  const { call } = await hive({ files: Object.fromEntries(many(201, (n) => [`n${n}.md`, "badger"])) });
  const counts = async (tool, args, limits) => {
    const replies = await Promise.all(limits.map((limit) => call(tool, { ...args, limit })));
    return replies.map(({ text }) => new Set(text.match(/n\d+\.md/g)).size);
  };
  expect(await counts("vault_search", { query: "badger" }, [199, 200, 201])).toEqual([199, 200, 200]);
  expect(await counts("vault_ask", { question: "badger" }, [19, 20, 21])).toEqual([19, 20, 20]);
});

test("a note is summarised up to 400,000 bytes", async () => {
  const model = await modelServer();
  const sized = [399_999, 400_000, 400_001].map((bytes) => [`${bytes}.md`, "A line.\n".repeat(50_001).slice(0, bytes)]);
  const { call } = await hive({ files: Object.fromEntries(sized), env: model.workerEnv });
  await expectLimit(400_000, "400000", async (bytes) => {
    const { text } = await call("delegate_task", { path: `${bytes}.md` });
    return !text.includes("An answer.") && text;
  });
});
