/** Each real host, connected as a user would connect it. What counts is what reached the model. */
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { localDate } from "../../src/common/time.ts";
import { tempFolder } from "../support/files.ts";
import { CONTEXT_RULE, conversationTexts, PORT_LESSON, PORT_PROMPT, workplace } from "../support/hooks.ts";
import { modelEnv } from "../support/with-model.ts";
import { connectHost, converse, obstacle } from "./hosts.ts";
import { offeredTools } from "./mock-model.ts";

const MINUTES = 240_000;
const LESSONS = "10_projects/bees/90-lessons.md";
/** Enough newer lessons to fill a briefing, so that an older one can come only with the prompt that it bears on. */
const NEWER_LESSONS = Array.from(
  { length: 40 },
  (_, at) =>
    `\n### [${localDate()}] Colony ${at} needs feeding in autumn\n**Solution:** Give it ${at} litres of syrup.\n`,
).join("");
const INSPECTION_ADVICE = "Name it after the apiary.";
const FAILING = 'echo "Error: listen EADDRINUSE: address already in use" >&2; exit 1';

/** How each host's model writes a file, and runs a command that fails. Codex and Gemini have no event for that. */
const STEPS = {
  "claude-code": (file) => [
    { tool: "Write", args: { file_path: file, content: "buzz\n" } },
    { tool: "Bash", args: { command: FAILING } },
  ],
  codex: (file) => {
    const patch = `*** Begin Patch\n*** Add File: ${file}\n+buzz\n*** End Patch`;
    return [codexScript(`await tools.apply_patch(${JSON.stringify(patch)})`)];
  },
  gemini: (file) => [{ tool: "write_file", args: { file_path: file, content: "buzz\n" } }],
  opencode: (file) => [
    { tool: "write", args: { filePath: file, content: "buzz\n" } },
    { tool: "bash", args: { command: FAILING, description: "Start" } },
  ],
  copilot: (file) => [
    { tool: "create", args: { path: file, file_text: "buzz\n" } },
    { tool: "bash", args: { command: FAILING, description: "Start" } },
  ],
};

function codexScript(input) {
  return { item: { type: "custom_tool_call", call_id: "c1", namespace: "functions", name: "exec", input } };
}

describe.skipIf(obstacle)(obstacle ?? "real hosts", { timeout: MINUTES }, () => {
  test("a lesson from Codex reaches a teammate's Claude Code in other words, and Gemini hears where that stopped", async () => {
    const env = { ...modelEnv(), HIVE_NOTEBOOK_STORE: tempFolder(), HIVE_SHARE_POLL_S: "0.2" };
    const [ana, ben] = await Promise.all([workplace({ env }), workplace({ env })]);
    for (const { box } of [ana, ben]) expect(await box.run(["share", "bees"])).toMatchObject({ code: 0 });
    await Promise.all([connectHost(ana.box, "codex"), connectHost(ben.box, "claude-code")]);
    await connectHost(ben.box, "gemini");

    const capture = codexScript(`text(await tools.mcp__hive__capture_lesson(${JSON.stringify(PORT_LESSON)}))`);
    await converse(ana.box, "codex", "Remember what fixed that", {
      cwd: ana.cwd,
      steps: [capture, { text: "Saved." }],
    });
    appendFileSync(join(ana.box.vault, LESSONS), NEWER_LESSONS);
    await expect.poll(() => ben.box.read(LESSONS)).toMatch(/lsof.*Colony 39/s);
    await ben.settled();

    const answer = "I ended the old process. The smoke test is still to be run.";
    const claude = await converse(ben.box, "claude-code", PORT_PROMPT, { cwd: ben.cwd, steps: [{ text: answer }] });
    expect(claude.requests).toHaveLength(1);
    expect(claude.requests[0].split(PORT_LESSON.solution)).toHaveLength(2);
    expect(claude.requests[0]).toMatch(/A lesson of [\d-]+, by [^,]+ via codex[^,]*, in [^ ]+\\n> An old process/);

    const gemini = await converse(ben.box, "gemini", "where did we leave off?", { cwd: ben.cwd });
    expect(gemini.requests[0]).toMatch(/Where the Last Conversation Stopped\\nIn claude-code/);
    expect(gemini.requests[0]).toContain(answer);
    expect(conversationTexts(ana.box).join()).not.toContain(answer);
  });

  test.each(Object.keys(STEPS))("%s is briefed, reminded and recorded, and leaves the daemon running", async (host) => {
    const lessons = [
      `### [2020-01-01] ${PORT_LESSON.title}\n${PORT_LESSON.solution}\n`,
      `### [2020-01-01] Add a file for each hive inspection\n${INSPECTION_ADVICE}\n`,
    ];
    const { box, cwd } = await workplace({ files: { [LESSONS]: lessons.join("\n") + NEWER_LESSONS } });
    await connectHost(box, host);
    const prompt = "Add a file for the hive inspection";
    const steps = [...STEPS[host](join(cwd, "inspection.txt")), { text: "The inspection file is there." }];
    const { requests, bodies } = await converse(box, host, prompt, { cwd, steps });

    expect(requests[0]).toContain(CONTEXT_RULE);
    expect(requests[0]).toContain(INSPECTION_ADVICE);
    expect(requests[0]).not.toContain(PORT_LESSON.solution);
    for (const told of [CONTEXT_RULE, INSPECTION_ADVICE]) expect(requests.at(-1).split(told)).toHaveLength(2);
    expect(requests.at(-1).includes(PORT_LESSON.solution)).toBe(JSON.stringify(steps).includes("EADDRINUSE"));
    expect(host === "codex" ? requests[0] : JSON.stringify(offeredTools(bodies[0]))).toContain("capture_lesson");
    expect((await box.status()).mode).toBe("on-demand");
    await expect.poll(() => conversationTexts(box)).toEqual([expect.stringContaining("The inspection file is there.")]);
    const [text] = conversationTexts(box);
    expect(text).toContain(`\n\n${prompt}\n\n### Answer`);
    expect(text).toContain("### Changed files\n\n- inspection.txt\n");
    expect(text).not.toMatch(/EADDRINUSE|Never push|apiary|lsof/);
    if (host === "opencode") return;
    const imported = JSON.parse((await box.run(["import", host, "--json"])).stdout);
    expect(imported).toMatchObject({ known: 1, turns: 0, skipped: [] });
    await box.run(["forget", "--all", "--yes"]);
    await box.run(["import", host]);
    const undated = (file) => file.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, "");
    expect(conversationTexts(box).map(undated)).toEqual([undated(text)]);
  });

  test("Claude Code, connected directly, finds its project and may replace what it has read", async () => {
    const { box, cwd } = await workplace({ parent: "mes dépôts 日本" });
    await box.serve();
    await connectHost(box, "claude-code", ["--direct"]);
    const note = { project: "bees", section: "context" };
    const steps = [
      { tool: "session_briefing" },
      { tool: "vault_query", args: note },
      { tool: "vault_write", args: { ...note, operation: "replace", content: "Replaced.\n" } },
    ];
    const env = { NODE_EXTRA_CA_CERTS: join(box.state, "daemon.crt") };
    const { requests } = await converse(box, "claude-code", "go", { cwd, steps, env });
    expect(requests[1]).toContain(CONTEXT_RULE);
    expect(box.read("10_projects/bees/00-context.md")).toBe("Replaced.\n");
  });
});
