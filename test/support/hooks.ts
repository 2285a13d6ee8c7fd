/** A vault with a project, that project's repository, and the calls that a host would make there. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { initRepository, writeFiles } from "./files.ts";
import { sandbox } from "./sandbox.ts";

export const CONTEXT_RULE = "Never push to main.";
export const PORT_LESSON = {
  title: "Dev server fails with EADDRINUSE: address already in use",
  solution: "An old process still holds the port. Find it with lsof, and kill it.",
};
export const PORT_PROMPT = "the development server won't start, it says the port is taken";

export async function workplace({ parent = "code", files = {}, env = {} } = {}) {
  const box = await sandbox({ files: { "10_projects/bees/00-context.md": `${CONTEXT_RULE}\n`, ...files }, env });
  // A real host passes no variable on, so the file holds them. No deadline may decide a test on a crowded machine.
  const lines = Object.entries({ ...box.env, HIVE_HOOK_TIMEOUT_S: 25 }).filter(([name]) => name.startsWith("HIVE_"));
  writeFiles(box.home, { ".config/hive/hive.env": lines.map((pair) => `${pair.join("=")}\n`).join("") });
  const cwd = join(box.home, parent, "bees");
  writeFiles(cwd, { "README.md": "Bees\n" });
  initRepository(cwd);

  /** Runs one hook as Claude Code does, and resolves with what the model would be told. */
  async function hook(event, fields = {}, { host = "claude-code", flags = [] } = {}) {
    const input = JSON.stringify({ session_id: "one", cwd, ...fields });
    const { code, stdout, stderr } = await box.run(["hook", host, event, ...flags], { input });
    expect([code, stderr]).toEqual([0, ""]);
    const output = stdout ? JSON.parse(stdout) : {};
    return (output.hookSpecificOutput ?? output).additionalContext ?? "";
  }

  async function turn(prompt, answer, fields = {}, options = {}) {
    await hook("prompt", { ...fields, prompt }, options);
    await hook("turn", { ...fields, last_assistant_message: answer }, options);
  }

  /** Resolves once the model is loaded and every passage has its vector. */
  async function settled() {
    await hook("start", { session_id: "warming" }, { flags: ["--no-record"] });
    const waiting = async () => {
      const { embeddings } = await box.status();
      return embeddings.total - embeddings.embedded;
    };
    await expect.poll(waiting).toBe(0);
  }
  return { box, cwd, hook, turn, settled };
}

export function conversationTexts(box) {
  const folder = join(box.state, "conversations");
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".md")) : [];
  return names.map((name) => readFileSync(join(folder, name), "utf8"));
}

/** The files of Hive's state, cache and vault that hold this text, in whatever format. */
export function filesHolding(box, text) {
  return [box.state, join(box.home, ".cache"), box.vault]
    .filter((folder) => existsSync(folder))
    .flatMap((folder) => readdirSync(folder, { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((file) => existsSync(file) && readFileSync(file).includes(text));
}
