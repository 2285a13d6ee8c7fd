/** What a check is given, and what it gives back. A check starts no daemon and changes nothing. */

import { execFile } from "node:child_process";
import { dirname } from "node:path";
import type { StatusReport } from "../../common/protocol/daemon.ts";
import type { Environment, Settings } from "../../common/settings/load.ts";
import type { SettingSources } from "../relay/reconnect.ts";
import type { Listener } from "./listener.ts";

export type Finding =
  { status: "ok" | "skipped"; detail: string } | { status: "warning" | "failed"; detail: string; cure: string };

export interface Instance {
  sources: SettingSources;
  settings: Settings;
  listener: Listener;
}

export interface RunningInstance extends Instance {
  status: StatusReport;
}

type Run<Given> = (given: Given) => Finding[] | Promise<Finding[]>;

/** A check is skipped when what it `needs` cannot be had. */
export type Check = { name: string } & (
  | { needs: "nothing"; run: Run<SettingSources> }
  | { needs: "settings"; run: Run<Instance> }
  | { needs: "daemon"; run: Run<RunningInstance> }
);

export const ok = (detail: string): Finding => ({ status: "ok", detail });
export const skipped = (detail: string): Finding => ({ status: "skipped", detail });
export const warning = (detail: string, cure: string): Finding => ({ status: "warning", detail, cure });
export const failed = (detail: string, cure: string): Finding => ({ status: "failed", detail, cure });

/** Takes apart the message of a `HiveError`, whose last sentence is the next step. */
export function failedWith(message: string, report = failed): Finding {
  const [, detail = message, cure = "Put that right, and run `hive doctor` again."] =
    /^(.*\.) ([A-Z].*)$/s.exec(message) ?? [];
  return report(detail, cure);
}

const TIMEOUT_MS = 30_000;

export interface ProgramOutcome {
  succeeded: boolean;
  /** What it printed, or else why it failed. */
  text: string;
}

/** Runs another program to its end. Never rejects. */
export function tryProgram(file: string, args: string[], env: Environment): Promise<ProgramOutcome> {
  return new Promise((resolve) => {
    // Windows looks for a program in the working folder first, which may be the vault.
    execFile(
      file,
      args,
      { cwd: dirname(process.execPath), env, timeout: TIMEOUT_MS, windowsHide: true },
      (error, stdout, stderr) => {
        const text = error ? stderr || `ended with ${error.signal ?? error.code}` : stdout;
        resolve({ succeeded: !error, text: text.trim().replace(/\s*\n\s*/g, " ") });
      },
    );
  });
}
