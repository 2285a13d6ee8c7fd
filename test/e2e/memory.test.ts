import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { filesHolding } from "../support/hooks.ts";
import { CHECKOUT, FILES, storeMemories } from "../support/memories.ts";
import { sandbox } from "../support/sandbox.ts";

const unused = ["Alpha", "Beta"].map((title) => `### [2099-01-01] ${title}\n**Solution:** nobody has read this\n`);
const files = { "10_projects/api/00-context.md": "# API\n", "10_projects/api/90-lessons.md": unused.join("\n") };

it("a lesson that one client captures and uses leads another client's briefing", async () => {
  const box = await sandbox({ files, git: true });
  await box.serve();
  const first = await box.relay({ name: "first" });
  const lesson = {
    title: "Drain before restart",
    context: "deploy",
    problem: "dropped calls",
    solution: "send SIGTERM and wait",
  };
  expect((await first.call("capture_lesson", { project: "api", ...lesson })).isError).toBeUndefined();
  await first.call("capture_lesson", { project: "api", find: "SIGTERM" });

  const cwd = join(box.home, "code/api");
  mkdirSync(cwd, { recursive: true });
  const { text } = await (await box.relay({ name: "second", cwd })).call("session_briefing");
  expect(text).toContain("inferred from the working directory");
  expect(text.match(/^### .*/gm)).toHaveLength(3);
  expect(text).toMatch(/## Recent Lessons\n### \[[\d-]+\] Drain before restart\n.*send SIGTERM and wait/s);
});

describe.each(["relay", "direct"])("over %s", (transport) => {
  it("a briefing takes its project from the host's roots", async () => {
    const box = await sandbox({ files });
    await box.serve();
    const { call } = await box[transport]({ roots: [join(box.home, "other"), join(box.home, "api")] });
    expect((await call("session_briefing")).text).toContain("— projects/api\nProject inferred from the host's root");
  });

  it("five resources and four prompts are served", async () => {
    const box = await sandbox({ files });
    await box.serve();
    const { client } = await box[transport]();
    const read = async (uri) => (await client.readResource({ uri })).contents[0].text;
    expect((await client.listResources()).resources.map(({ uri }) => uri)).toEqual([
      "hive://projects",
      "hive://health",
    ]);
    expect((await client.listResourceTemplates()).resourceTemplates).toHaveLength(3);
    expect(await read("hive://projects")).toContain("**projects/api**");
    expect(await read("hive://health")).toContain("# Vault Health Report");
    expect(await read("hive://projects/projects%2Fapi/context")).toBe("# API\n");
    for (const uri of ["hive://projects/api/tasks", "hive://other"])
      await expect(read(uri)).rejects.toMatchObject({ code: -32002 });

    expect((await client.listPrompts()).prompts.map(({ name }) => name)).toEqual([
      "retrospective",
      "delegate",
      "vault_sync",
      "benchmark",
    ]);
    const { messages } = await client.getPrompt({ name: "retrospective", arguments: { project: 'a "b"' } });
    expect(messages[0].content.text).toContain('project="a \\"b\\""');
    await expect(client.getPrompt({ name: "delegate" })).rejects.toThrow("needs 'task'");
  });
});

it("the vault tools' definitions take at most 16 KB", async () => {
  const box = await sandbox();
  await box.serve();
  const { tools } = await (await box.relay({ args: ["client", "--tools", "vault"] })).client.listTools();
  expect(tools).toHaveLength(18);
  expect(Buffer.byteLength(JSON.stringify(tools))).toBeLessThanOrEqual(16_000);
});

it("a proposal that a command dismissed goes with its conversation", async () => {
  const box = await sandbox({ files: FILES });
  await storeMemories(box.env);
  await box.serve();
  expect((await box.run(["memory", "--dismiss", "2"])).code).toBe(0);
  expect(filesHolding(box, "Coupons expire")).not.toEqual([]);
  await box.run(["forget", CHECKOUT]);
  expect(filesHolding(box, "Coupons expire")).toEqual([]);
});

it("recall gives turns after the lessons, within the project, and none to a caller with hidden paths", async () => {
  const box = await sandbox({ files: FILES });
  await storeMemories(box.env, "Why did the payment webhooks retry at once?");
  await box.serve();
  const { call } = await box.relay();
  const recall = async (args, caller = call) => (await caller("recall", { project: "shop", ...args })).text;
  const query = "payment webhooks retry";
  await expect
    .poll(() => recall({ query }))
    .toMatch(/^# Recalled lessons.*jitter.*# Recalled conversations.*> Why did/s);
  expect(await recall({ query: "coupon field basket" })).toMatch(/^# Recalled conversations.*Add a coupon field/s);
  const hiding = await box.relay({ args: ["client", "--hidden", "diary"] });
  for (const text of [await recall({ query, kind: "lesson" }), await recall({ query }, hiding.call)]) {
    expect(text).toContain("jitter");
    expect(text).not.toContain("Why did");
  }
  expect(await recall({ query, project: "api" })).toMatch(/^Nothing is relevant/);
  expect(await recall({ project: "", kind: "conversation" })).toMatch(/^No conversations yet in this folder\./);
});
