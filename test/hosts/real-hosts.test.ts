/** Each real host, connected as a user would connect it. What counts is what reached the model. */
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { CONTEXT_RULE, conversationTexts, workplace } from "../support/hooks.ts";
import { connectHost, converse, obstacle } from "./hosts.ts";
import { offeredTools } from "./mock-model.ts";

const MINUTES = 240_000;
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
  test.each(Object.keys(STEPS))("%s is briefed and recorded, and leaves the daemon running", async (host) => {
    const { box, cwd } = await workplace();
    await connectHost(box, host);
    const prompt = "Add a file for the hive inspection";
    const steps = [...STEPS[host](join(cwd, "inspection.txt")), { text: "The inspection file is there." }];
    const { requests, bodies } = await converse(box, host, prompt, { cwd, steps });

    expect(requests[0]).toContain(CONTEXT_RULE);
    expect(requests.at(-1).split(CONTEXT_RULE)).toHaveLength(2);
    expect(host === "codex" ? requests[0] : JSON.stringify(offeredTools(bodies[0]))).toContain("capture_lesson");
    expect((await box.status()).mode).toBe("on-demand");
    await expect.poll(() => conversationTexts(box)).toEqual([expect.stringContaining("The inspection file is there.")]);
    const [text] = conversationTexts(box);
    expect(text).toContain(`\n\n${prompt}\n\n### Answer`);
    expect(text).toContain("### Changed files\n\n- inspection.txt\n");
    expect(text).not.toMatch(/EADDRINUSE|Never push/);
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
