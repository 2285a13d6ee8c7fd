import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { initRepository, writeFiles } from "../support/files.ts";
import { CONTEXT_RULE, conversationTexts, filesHolding, workplace } from "../support/hooks.ts";

const imported = async (box, ...args) => JSON.parse((await box.run(["import", ...args, "--json"])).stdout);
const lines = (...records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");

const said = (type, content, timestamp, cwd) => ({ type, sessionId: "one", cwd, timestamp, message: { content } });

function node(parent, role, text, more = {}) {
  const content = { content_type: "text", parts: [text] };
  return { parent, message: { author: { role }, create_time: 1_700_000_000, content, ...more } };
}

const CHATGPT = {
  id: "g1",
  title: 'Swarms {and} "quotes\\',
  current_node: "kept",
  mapping: {
    root: { parent: null, message: null },
    asked: node("root", "user", "Why do bees swarm? 蜂"),
    dropped: node("asked", "assistant", "A regenerated answer"),
    search: node("asked", "assistant", "search(swarm)", { recipient: "web" }),
    kept: node("search", "assistant", "The hive is crowded."),
  },
};

const CLAUDE = {
  uuid: "c1",
  name: "Honey",
  chat_messages: [
    { sender: "human", text: "When is honey ripe?", created_at: "2024-05-01T10:00:00.123456Z" },
    {
      sender: "assistant",
      text: "Pondering. When capped.",
      content: [
        { type: "thinking", thinking: "Pondering." },
        { type: "text", text: "When capped." },
      ],
    },
  ],
};

test("a transcript keeps its dates, skips a bad record, and adds nothing that a hook or an import has", async () => {
  const { box, cwd, turn } = await workplace();
  const first = [said("user", "yes", "2025-03-01T09:00:00Z", cwd), said("assistant", "Early.")];
  const second = [said("user", "yes", "2025-03-01T09:05:00Z", cwd), said("assistant", "Late.")];
  const file = ".claude/projects/bees/one.jsonl";
  writeFiles(box.home, { [file]: `\uFEFF${lines(...first)}{"cut\n`.replaceAll("\n", "\r\n"), "other.jsonl": "{}" });

  const preview = await imported(box, "claude-code", "--preview");
  expect(preview).toMatchObject({ conversations: 1, turns: 1, skipped: [{ count: 1 }] });
  expect(conversationTexts(box)).toEqual([]);
  expect(await imported(box, "claude-code")).toEqual({ ...preview, preview: false });
  expect(conversationTexts(box)[0]).toMatch(/10_projects\/bees.*## Prompt, 2025-03-01T09:00:00.000Z/s);

  await turn("yes", "Late.");
  writeFiles(box.home, { [file]: lines(...first, ...second, said("user", "no", "2025-03-01T09:09:00Z", cwd)) });
  expect(await imported(box, file)).toMatchObject({ conversations: 1, turns: 1 });
  expect(await imported(box, file)).toMatchObject({ known: 1, turns: 0 });
  expect(conversationTexts(box)[0].match(/## Prompt/g)).toHaveLength(3);
  expect(await box.run(["import", "other.jsonl"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("no transcript"),
  });
  expect((await box.run(["import", "nowhere"])).stderr).toContain("does not exist");
});

test("an export gives the branch that the user kept, from JSON or from its archive, past a broken record", async () => {
  const { box } = await workplace();
  const items = [JSON.stringify(CHATGPT), '{"mapping": nonsense}', JSON.stringify(CLAUDE), '{"title": "cut'];
  writeFiles(box.home, { "export/conversations.json": `[${items.join(",\n")}` });
  const report = await imported(box, "export/conversations.json");
  expect(report).toMatchObject({
    conversations: 2,
    first: "2023-11-14T22:13:20.000Z",
    last: "2024-05-01T10:00:00.123Z",
  });
  expect(report.skipped).toHaveLength(2);
  const texts = conversationTexts(box).join();
  expect(texts).toContain("Why do bees swarm? 蜂\n\n### Answer\n\nThe hive is crowded.\n");
  expect(texts).toContain("When is honey ripe?\n\n### Answer\n\nWhen capped.\n");
  expect(texts).not.toMatch(/regenerated|Pondering|search\(/);

  const cwd = join(box.home, "export");
  initRepository(cwd);
  execFileSync("git", ["archive", "--format=zip", "--output", "../Export.ZIP", "HEAD"], { cwd });
  expect(await imported(box, "Export.ZIP")).toMatchObject({ known: 2, conversations: 0 });
  await box.run(["forget", "--all", "--yes"]);
  for (const word of ["Swarms", "crowded", "capped"]) expect(filesHolding(box, word)).toEqual([]);
});

test("dates in milliseconds are kept, and what is left out is counted with its cause", async () => {
  const { box, cwd } = await workplace();
  writeFiles(box.home, {
    "ms.jsonl": ` \t\n${lines(said("user", "hello", 1_700_000_000_000, cwd))}`,
    "mute.jsonl": lines(said("assistant", "Nobody asked.")),
    "CLAUDE.md": Buffer.from("\uFEFFUse tabs.", "utf16le"),
  });
  expect(await imported(box, "ms.jsonl", "mute.jsonl", "CLAUDE.md")).toMatchObject({
    first: "2023-11-14T22:13:20.000Z",
    empty: 1,
    context: [],
    skipped: [{ reason: expect.stringContaining("not UTF-8") }],
  });
  expect((await box.run(["import", "opencode"])).stderr).toContain("cannot read the transcripts of opencode");
  expect((await box.run(["import", "codex"])).stderr).toContain("Codex has no transcripts on this machine");
});

test("CLAUDE.md and a memory folder become the project's context, once, and follow their changes", async () => {
  const { box, cwd, hook } = await workplace();
  writeFiles(cwd, { "CLAUDE.md": "# Rules\n\nUse tabs.\n", "AGENTS.md": "\uFEFF# Rules\r\n\r\nUse tabs.\r\n" });
  writeFiles(join(box.home, ".claude/projects/bees"), {
    "one.jsonl": lines(said("user", "hello", "2025-03-01T09:00:00Z", cwd)),
    "memory/MEMORY.md": "---\ntype: index\n---\nThe user keeps Carniolans.\n",
  });
  const changes = async (...args) => (await imported(box, ...args)).context.map(({ change }) => change);
  expect(await changes(cwd, "claude-code")).toEqual(["added", "none", "added"]);
  expect(await changes(cwd, "claude-code")).toEqual(["none", "none", "none"]);
  writeFiles(cwd, { "AGENTS.md": "Use spaces.\n" });
  expect(await changes(join(cwd, "AGENTS.md"))).toEqual(["updated"]);
  expect(await hook("start")).toContain(`${CONTEXT_RULE}\nUse spaces.\nThe user keeps Carniolans.\n`);

  const fresh = join(box.home, "wasps");
  writeFiles(fresh, { "CLAUDE.md": "Wear gloves.\n" });
  initRepository(fresh);
  expect((await imported(box, fresh)).context).toMatchObject([{ note: "10_projects/wasps/00-context.md" }]);
  expect(await hook("start", { cwd: fresh })).toContain("Wear gloves.");
});

test("a host's memory of one folder is not told in others, nor taken where recording is off", async () => {
  const { box, hook } = await workplace({
    files: { "10_projects/diary/a.md": "" },
    env: { HIVE_NO_RECORD_IN: "diary" },
  });
  const places = { diary: "quokka", taxes: "marzipan", deleted: "nougat", wasps: "praline", bees: "zebrawood" };
  for (const [name, word] of Object.entries(places)) {
    const cwd = join(box.home, "code", name);
    if (name !== "deleted" && name !== "bees") writeFiles(cwd, { a: "" });
    if (name === "diary" || name === "wasps") initRepository(cwd);
    writeFiles(join(box.home, ".claude/projects", name), {
      "one.jsonl": lines({ ...said("user", "hello", "2025-03-01T09:00:00Z", cwd), sessionId: name }),
      "memory/MEMORY.md": `${word}\n`,
    });
  }
  expect((await imported(box, "claude-code")).skipped.map(({ reason }) => reason)).toEqual([
    expect.stringMatching(/deleted, which is no repository/),
    "recording is off in its project",
    expect.stringMatching(/taxes, which is no repository/),
  ]);
  const told = async () => (await hook("start")).match(/quokka|marzipan|nougat|praline|zebrawood/g).sort();
  expect(await told()).toEqual(["zebrawood"]);

  // Each is called MEMORY.md, and none takes another's place.
  await imported(box, "claude-code", "--project", "bees");
  expect(await told()).toEqual(["marzipan", "nougat", "praline", "zebrawood"]);
  expect(filesHolding(box, "quokka")).toEqual([]);
  writeFiles(box.home, { "loose.jsonl": lines(said("user", "hello", "2025-03-01T09:00:00Z", box.home)) });
  expect(await imported(box, "loose.jsonl", "--project", "diary")).toMatchObject({ conversations: 0, unrecorded: 1 });
});
