import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { shareLines } from "../../../../src/common/protocol/share-report.ts";
import { FastPoll } from "../../../../src/daemon/sharing/fast-poll.ts";
import { tempFolder, writeFiles } from "../../../support/files.ts";
import { hive } from "../../../support/parts.ts";

const API = "10_projects/api";
const sharing = (store = tempFolder()) => ({ HIVE_NOTEBOOK_STORE: store, HIVE_SHARED: API, HIVE_SHARE_POLL_S: "0.05" });
const shareOf = (box) => expect.poll(() => box.parts().status().shares[0]);

test("the command's tool does not exist for a host, and works with the vault's tools off", async () => {
  const box = await hive();
  expect(JSON.stringify(box.parts().catalog.listTools(box.call.who))).not.toContain("hive_share");
  expect((await box.call("hive_share", { action: "list" })).text).toMatch(/^Unknown tool/);
  const command = box.as("cli", { isCommand: true, toolsets: ["notes"] });
  expect(JSON.parse((await command("hive_share", { action: "list" })).text).shares).toEqual([]);
});

test("a command shares nothing that its own policy hides or keeps it from changing", async () => {
  const box = await hive({ files: { [`${API}/pay.md`]: "x\n" }, env: { HIVE_NOTEBOOK_STORE: tempFolder() } });
  for (const rules of [{ hiddenPaths: ["**/pay.md"] }, { readOnly: true }, { writablePaths: ["other"] }]) {
    const reply = await box.as("cli", { isCommand: true, rules })("hive_share", { action: "preview", path: API });
    expect(reply.code).toBe("FORBIDDEN");
  }
});

test("health and briefings tell of a conflict copy until it is gone, and only to those who see its note", async () => {
  const env = sharing();
  const ann = await hive({ files: { [`${API}/pay.md`]: "red\n" }, env });
  await shareOf(ann).toMatchObject({ state: "in step", files: 1 });
  const bob = await hive({ files: { [`${API}/pay.md`]: "blue\n", [`${API}/logo.png`]: Buffer.from([0, 255]) }, env });
  await shareOf(bob).toMatchObject({ state: "in step", conflicts: [expect.any(String)] });
  const [copy] = bob.parts().status().shares[0].conflicts;
  const told = (call) =>
    Promise.all(["vault_health", "session_briefing"].map(async (tool) => (await call(tool, { project: "api" })).text));

  for (const text of await told(bob.as("narrow", { rules: { hiddenPaths: [`${API}/pay.md`, "**/*.png"] } }))) {
    expect(text.split("\n")).toContain(`- ${API}: in step`);
    expect(text).not.toMatch(/Conflict copy|Skipped|pay\.md/);
  }
  for (const text of await told(bob.call)) {
    expect(text).toContain(`Conflict copy ${copy}`);
    expect(text).toContain(`Skipped ${API}/logo.png`);
  }
  expect((await bob.as("blind", { rules: { hiddenPaths: [API] } })("vault_health")).text).not.toContain("## sharing");

  const reading = { project: "api", path: copy.slice(API.length + 1) };
  expect((await bob.call("vault_query", reading)).text).toContain("blue");
  for (const hidden of [`${API}/pay.md`, `${API}/pay`, "**/PAY.md"]) {
    const narrow = bob.as(hidden, { rules: { hiddenPaths: [hidden] } });
    expect((await narrow("vault_query", reading)).code).toBe("NOT_FOUND");
    expect((await narrow("vault_search", { query: "blue" })).text).not.toContain("conflict-");
  }

  rmSync(join(bob.vault, copy));
  await expect.poll(async () => (await told(bob.call)).join()).not.toContain("Conflict copy");
});

test("a lesson that holds a token is refused in a shared project, and any other write that holds a note back says so", async () => {
  const env = sharing();
  const files = { [`${API}/00-context.md`]: "# API\n", "10_projects/own/00-context.md": "# Own\n" };
  const [ann, bob] = [await hive({ files, env }), await hive({ env })];
  const token = `ghp_${"aB3xK9mQ7".repeat(4)}`;
  const capture = (project, title, solution) =>
    ann.call("capture_lesson", { project, title, context: "CI", problem: `No ${title}`, solution });

  const said = ({ content }) => content.map(({ text }) => text).join("\n");

  const refusal = await capture("api", "Access", `Use ${token}`);
  expect(refusal).toMatchObject({ isError: true, text: expect.stringMatching(/Nothing was saved.*GitHub token/) });
  expect(refusal.text).not.toContain(token);
  expect((await capture("own", "Access", `Use ${token}`)).isError).toBeUndefined();
  expect(said(await capture("api", "Queue", "Drain the zeppelin"))).not.toContain("not shared");
  const lessons = { project: "api", path: "90-lessons.md" };
  await expect.poll(async () => (await bob.call("vault_query", lessons)).text).toContain("zeppelin");

  const write = async (content) => said(await ann.call("vault_write", { path: `${API}/00-context.md`, content }));
  expect(await write("Plain words\n")).not.toContain("not shared");
  expect(await write(`${token}\n`)).toMatch(/not shared with the team.*GitHub token.*hive share --allow/);
  expect(await write("More plain words\n")).toContain("not shared with the team");
});

async function withWorkspace(env = {}) {
  const root = tempFolder();
  const files = { [`${API}/pay.md`]: "red\n" };
  const box = await hive({ files, env: { ...sharing(), HIVE_NOTEBOOK_WORKSPACE_ROOT: root, ...env } });
  await shareOf(box).toMatchObject({ state: "in step", files: 1 });
  return { box, root };
}

test("the notebook's tools refuse a caller from whom a part of a shared folder is hidden, and only such a one", async () => {
  const { box, root } = await withWorkspace({ HIVE_HIDDEN_PATHS: "**/*.key" });
  const hiding = (glob) => box.as(glob, { rules: { hiddenPaths: ["**/*.key", glob] } });
  const reaching = [API, "10_projects", `./${API}/Pay`, "**/pay.md", "*/*/pay.md", `{x,${API}/pay.md}`];
  for (const glob of reaching) {
    for (const [tool, args] of [["notes_pull"], ["notes_status"], ["notes_log"], ["notes_commit", { message: "x" }]]) {
      const { text } = await hiding(glob)(tool, args);
      expect(text, `${tool} ${glob}`).toContain("HIVE_HIDDEN_PATHS");
      expect(text).not.toContain(API);
    }
  }
  expect(readdirSync(root)).toEqual([]);
  await box.as("trusted")("notes_pull");
  const pulled = { source: join(root, API, "pay.md") };
  expect((await hiding(API)("open_document", pulled)).text).toContain("HIVE_HIDDEN_PATHS");
  expect((await box.as("trusted")("open_document", pulled)).isError).toBeUndefined();
  for (const glob of ["Private (old)", "10_projects/diary/**", `${API}-2`, "*.md"]) {
    expect((await hiding(glob)("notes_pull")).structuredContent.code, glob).toBe("OK");
  }
});

test("a commit to the notebook cannot change a shared note that its caller may not write", async () => {
  const { box, root } = await withWorkspace();
  const agent = box.as("agent", { rules: { writablePaths: [`${API}/drafts`] } });
  await agent("notes_pull");
  writeFiles(root, { "plan.md": "not shared\n", [`${API}/drafts/a.md`]: "allowed\n" });
  expect((await agent("notes_commit", { message: "x" })).structuredContent.filesChanged).toBe(2);
  writeFiles(root, { [`${API}/pay.md`]: "blue\n" });
  expect((await agent("notes_commit", { message: "x" })).text).toContain("HIVE_WRITABLE_PATHS");
});

test("a briefing with much news stays within its budget, and still says how much and by whom", async () => {
  const env = sharing();
  const files = Object.fromEntries(Array.from({ length: 40 }, (_, index) => [`${API}/${index}.md`, `${index}\n`]));
  const bob = await hive({ env });
  await shareOf(bob).toMatchObject({ state: "in step" });
  await hive({ files, env: { ...env, HIVE_NOTEBOOK_AUTHOR: "ann" } });
  await bob.call("vault_list");
  await shareOf(bob).toMatchObject({ state: "in step", files: 40 });
  const { text } = await bob.call("session_briefing", { project: "api", max_tokens: 200 });
  expect(text).toContain("40 since this machine's last briefing, by ann");
  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(800);
});

test("a shared project that has not arrived is no error, and an unknown one still is", async () => {
  const box = await hive({ env: sharing(join(tempFolder({ file: "" }), "file")) });
  for (const project of ["api", "projects/api", API]) {
    const reply = await box.call("vault_search", { project, query: "x" });
    expect(reply.isError).toBeUndefined();
    expect(reply.text).toContain("no notes on this machine yet");
  }
  expect((await box.call("session_briefing", { project: "api" })).text).toContain("no notes on this machine yet");
  expect((await box.call("session_briefing", { project: "web" })).code).toBe("NOT_FOUND");
});

test("a relay keeps the poll brisk until it leaves", () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const touch = vi.fn();
  const fastPoll = new FastPoll({ touch });
  fastPoll.attached("relay");
  vi.advanceTimersByTime(10_000);
  fastPoll.left("relay");
  vi.advanceTimersByTime(60_000);
  expect(touch).toHaveBeenCalledTimes(3);
});

test("a folder's name stays one word of the command that answers a pause", () => {
  const share = { folder: "Ann's $(x)", state: "paused", files: 0, question: "Gone.", conflicts: [], skipped: [] };
  expect(shareLines(share, 1)[2]).toContain("`hive share 'Ann'\\''s $(x)' --resume restore`");
});
