import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { promisify } from "node:util";
import { DaemonClient, readBody } from "../../src/client/https/client.ts";
import { HOOK_ROUTE, type HookEvent, type HookRequest } from "../../src/common/protocol/hook.ts";
import { loadSettings } from "../../src/common/settings/load.ts";
import type { Instance } from "./instance.ts";

/** Runs `hive hook` as Claude Code does, and resolves with what the model would be told. */
export async function runHook(
  hive: Pick<Instance, "launcher" | "env">,
  event: HookEvent,
  input: object,
): Promise<string> {
  const running = promisify(execFile)(process.execPath, [hive.launcher, "hook", "claude-code", event], {
    env: hive.env,
  });
  running.child.stdin?.end(JSON.stringify(input));
  const { stdout } = await running;
  return stdout && JSON.parse(stdout).hookSpecificOutput.additionalContext;
}

/** Asks the daemon as a prompt hook does, each time in a new conversation, but with no process and no haste. */
export function promptHook(hive: Instance, cwd: string): (prompt: string) => Promise<string> {
  const client = new DaemonClient(loadSettings(hive.env));
  return async (prompt) => {
    const id = randomUUID();
    const request: HookRequest = {
      ...{ id, session: id, host: "claude-code", event: "prompt", cause: "new", cwd, prompt },
      ...{ transcriptPrompt: "", error: "", answer: "", files: [], tells: true, records: false, noRecordIn: [] },
      time: new Date().toISOString(),
      deadline: Date.now() + 30_000,
      rules: { readOnly: false, hiddenPaths: [], writablePaths: [] },
    };
    const response = await client.send({ method: "POST", path: HOOK_ROUTE, body: JSON.stringify(request) });
    const body = String(await readBody(response));
    if (response.status !== 200) throw new Error(body);
    return JSON.parse(body).text;
  };
}
