/** What a supervisor is asked to run, and what each of the three can do with it. */
import { execFile } from "node:child_process";
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { HiveError } from "../../common/errors.ts";
import { writePrivateFile } from "../../common/security/private-files.ts";
import type { Environment, Settings } from "../../common/settings/load.ts";

/** Longer than a daemon takes to drain, after which the supervisor kills it. */
export const STOP_TIMEOUT_S = 50;
/** A daemon that fails this often in a row, each time soon after its start, is left stopped. */
export const MAX_QUICK_FAILURES = 10;
const COMMAND_MS = 2 * STOP_TIMEOUT_S * 1000;

/** Holds no secret: other accounts can read a command line, and a definition ends up in bug reports. */
export interface ServiceDefinition {
  /** The first word is an absolute path. */
  argv: readonly string[];
  env: Readonly<Record<string, string>>;
  /** Whether it starts at each login. */
  enabled: boolean;
}

interface Activity {
  /** Running, or about to be started again. Null when the supervisor cannot tell. */
  active: boolean | null;
  detail: string;
}

export interface Supervisor {
  kind: "systemd" | "launchd" | "task-scheduler";
  /** The file of the installed definition, if there is one. */
  definition(): string | undefined;
  isAvailable(): Promise<boolean>;
  /** Replaces any earlier definition, and starts nothing. Resolves with what the user should know. */
  register(job: ServiceDefinition): Promise<string[]>;
  unregister(): Promise<void>;
  /** Leaves a running job alone. */
  start(): Promise<void>;
  stop(): Promise<void>;
  activity(): Promise<Activity>;
}

export type Run = (program: string, args: string[], env?: Environment) => Promise<{ ok: boolean; output: string }>;

export interface SupervisorContext {
  settings: Settings;
  env: Environment;
  run: Run;
}

/** Runs a supervisor's command without a shell. One that is missing counts as one that failed. */
export const runProgram: Run = (program, args, env) =>
  new Promise((resolve) => {
    execFile(program, args, { env, timeout: COMMAND_MS, windowsHide: true }, (error, stdout, stderr) =>
      resolve({ ok: !error, output: (error ? stderr || stdout || error.message : stdout).trim() }),
    );
  });

export async function succeed(what: string, command: ReturnType<Run>): Promise<void> {
  const { ok, output } = await command;
  if (ok) return;
  throw new HiveError(
    "SERVICE_FAILED",
    `Cannot ${what}: ${output}\nRun \`hive service install\` again, or \`hive service uninstall\` to do without a service.`,
  );
}

export function writeDefinition(file: string, content: string | Uint8Array): void {
  mkdirSync(dirname(file), { recursive: true });
  writePrivateFile(file, content);
}

export function escapeXml(text: string): string {
  return text.replace(/[&<>"'\p{Cc}]/gu, (character) => `&#${character.charCodeAt(0)};`);
}
