import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { HiveError } from "../../../../src/common/errors.ts";
import { NotebookError } from "../../../../src/daemon/notebook/failure.ts";
import { failureForm } from "../../../../src/daemon/tools/notes/failure.ts";
import { tempFolder, writeFiles } from "../../../support/files.ts";
import { hive, testSettings } from "../../../support/parts.ts";

async function notebook(env = {}) {
  const root = tempFolder();
  const h = await hive({ env: { HIVE_NOTEBOOK_WORKSPACE_ROOT: root, HIVE_NOTEBOOK_AUTHOR: "desk", ...env } });
  const [a, b] = [join(root, "a"), join(root, "b")];
  async function publish(path, files, message = "Change") {
    writeFiles(path, files);
    return h.call("notes_commit", { path, message });
  }
  return { ...h, root, a, b, publish, pull: (path, more = {}) => h.call("notes_pull", { path, ...more }) };
}

async function inConflict() {
  const n = await notebook();
  await n.pull(n.a);
  await n.publish(n.a, { "plan.md": "one\n" });
  await n.pull(n.b);
  await n.publish(n.a, { "plan.md": "theirs\n" });
  return { ...n, refusal: await n.publish(n.b, { "plan.md": "mine\n" }) };
}

test("the four tools take at most 1.7 KB of the list", async () => {
  const h = await hive();
  const tools = h.parts().catalog.listTools({ name: "host", toolsets: ["notes"] });
  expect(tools.map(({ name }) => name)).toEqual(["notes_pull", "notes_commit", "notes_status", "notes_log"]);
  expect(JSON.stringify(tools).length).toBeLessThanOrEqual(1700);
});

test("a success is the folder as text, and the diffstat in slivingdoc's order", async () => {
  const { a, b, pull, publish } = await notebook();
  await pull(a);
  const { content, structuredContent } = await publish(a, { "b.md": "1\n2\n", "B/c.md": "3\n" });
  expect(content.map(({ text }) => text)).toEqual([
    a,
    "Generation 1, 2 files changed.\n  B/c.md  +1 -0\n  b.md  +2 -0",
  ]);
  const files = [
    { path: "B/c.md", insertions: 1, deletions: 0 },
    { path: "b.md", insertions: 2, deletions: 0 },
  ];
  const expected = { code: "OK", path: a, generation: 1, filesChanged: 2, insertions: 3, deletions: 0, files };
  expect(JSON.stringify(structuredContent)).toBe(JSON.stringify(expected));
  expect((await pull(b)).structuredContent).toEqual({ ...expected, path: b });
});

test("a conflict names its files and lines in both forms, and shows in the status", async () => {
  const { refusal, call, b } = await inConflict();
  const files = [{ path: "plan.md", ranges: [{ start: 1, end: 5 }] }];
  expect(refusal.isError).toBe(true);
  expect(refusal.structuredContent).toEqual({
    code: "CONTENT_CONFLICT",
    retryable: false,
    message: expect.any(String),
    files,
  });
  expect(refusal.text).toContain("plan.md: lines 1-5");
  const status = await call("notes_status", { path: b });
  expect(status.structuredContent.conflicts).toEqual(files);
  expect(status.text).toContain("Open conflicts:\n  plan.md: lines 1-5");
});

test("resolve settles a conflict, and says where the other side went", async () => {
  const { pull, b } = await inConflict();
  const { content, structuredContent } = await pull(b, { resolve: "remote" });
  expect(readFileSync(join(b, "plan.md"), "utf8")).toBe("theirs\n");
  expect(existsSync(structuredContent.saved)).toBe(true);
  expect(content[1].text).toContain(structuredContent.saved);
});

test("the status counts local changes and how far behind a folder is", async () => {
  const { a, b, pull, publish, call } = await notebook();
  await Promise.all([pull(a), pull(b)]);
  await publish(a, { "x.md": "x\n" });
  writeFiles(b, { "y.md": "y\n" });
  expect((await call("notes_status", { path: b })).text).toMatch(
    /behind generation 1 by 1 file\..*\n.*\n {2}added +y\.md/,
  );
});

test("the log has each commit's client, machine, message and files, and a resend is not a second commit", async () => {
  const { a, pull, call, publish } = await notebook();
  await pull(a);
  await publish(a, { "x.md": "x\n" }, "First");
  writeFiles(a, { "x.md": "y\n" });
  const send = () => call("notes_commit", { path: a, message: "Zweite Änderung" }, { meta: { "hive/key": "k" } });
  expect(await send()).toEqual(await send());
  const { text, structuredContent } = await call("notes_log");
  expect(structuredContent.commits).toMatchObject([
    { author: "test-host (desk)", message: "Zweite Änderung", files: [{ path: "x.md", kind: "changed" }] },
    { message: "First", files: [{ path: "x.md", kind: "added" }] },
  ]);
  expect(JSON.stringify([text, structuredContent])).not.toMatch(/[\da-f]{40}/);
});

test.each([
  ["no message", {}],
  ["a blank message", { message: " \u3000\u0085\n" }],
  ["a NUL", { message: "a\0" }],
  ["a long message", { message: "é".repeat(8193) }],
  ["an unknown field", { message: "m", force: true }],
  ["a path outside the root", { message: "m", path: "/elsewhere" }],
])("%s is an INVALID_REQUEST in the usual form", async (_, args) => {
  const { a, call, pull } = await notebook();
  await pull(a);
  const { text, structuredContent } = await call("notes_commit", { path: a, ...args });
  expect(structuredContent).toEqual({ code: "INVALID_REQUEST", retryable: false, message: text, files: [] });
});

test("a read-only caller can look, but not pull", async () => {
  const call = (await notebook()).as("reader", { rules: { readOnly: true } });
  expect((await call("notes_pull")).structuredContent.code).toBe("INVALID_REQUEST");
  expect((await call("notes_log")).text).toBe("The notebook has no commits yet.");
});

test("long lists keep within the reply limit, with true totals", async () => {
  const { a, pull, call } = await notebook({ HIVE_MAX_REPLY_BYTES: "4000" });
  await pull(a);
  for (let number = 0; number < 200; number++) writeFileSync(join(a, `note-${number}.md`), "x\n");
  const replies = [
    await call("notes_status", { path: a }),
    await call("notes_commit", { path: a, message: "m".repeat(9000) }),
    await call("notes_log"),
  ];
  for (const { content, structuredContent } of replies) {
    expect(JSON.stringify(structuredContent).length).toBeLessThanOrEqual(4000);
    expect(content.at(-1).text).toContain("HIVE_MAX_REPLY_BYTES");
  }
  const { files, filesOmitted, filesChanged, insertions } = replies[1].structuredContent;
  expect([files.length + filesOmitted, filesChanged, insertions]).toEqual([200, 200, 200]);
});

test("a failure reveals no credential, key, private path or git id", () => {
  const settings = testSettings(tempFolder(), { AWS_SECRET_ACCESS_KEY: "S3cr3t/Key+0123456789" });
  const key = "packs/increments/2-01a2ac72-8805-7ee5-a9af-6651647a7997.pack";
  const said = `'${join(settings.privateRoot, "x.db")}' ${key} ${"a1".repeat(20)} S3cr3t/Key+0123456789.`;
  expect(failureForm(settings)(new HiveError("INTERNAL_ERROR", said), 48_000).structured).toEqual({
    code: "STORAGE_FAILURE",
    retryable: true,
    message: "'[redacted]' [redacted] [redacted] [redacted].",
    files: [],
  });
});

test("a deadline names the notebook's setting, and a failed recovery says how far it got", () => {
  const failure = (error) => failureForm(testSettings(tempFolder()))(error, 48_000);
  expect(failure(new HiveError("DEADLINE", "Late (HIVE_TOOL_TIMEOUT).")).texts).toEqual([
    "Late (HIVE_NOTEBOOK_TIMEOUT_S).",
  ]);
  const recovery = { stage: "commit.accept", remoteAccepted: "yes", resynchronized: false };
  const { structured } = failure(new NotebookError("RECOVERY_FAILURE", "The disk is full.", { recovery }));
  expect(structured).toMatchObject({ code: "RECOVERY_FAILURE", retryable: true, recovery });
});
