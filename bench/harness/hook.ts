import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { HookEvent } from "../../src/common/protocol/hook.ts";
import type { Instance } from "./instance.ts";

/** Runs `hive hook` as Claude Code does, and resolves with what the model would be told. */
export async function runHook(hive: Instance, event: HookEvent, input: object): Promise<string> {
  const running = promisify(execFile)(process.execPath, [hive.launcher, "hook", "claude-code", event], {
    env: hive.env,
  });
  running.child.stdin?.end(JSON.stringify(input));
  const { stdout } = await running;
  return stdout && JSON.parse(stdout).hookSpecificOutput.additionalContext;
}
