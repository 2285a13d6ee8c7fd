/** The folders that a run works on, and the daemon that serves them. */
import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { callTool } from "../../src/client/commands/call-tool.ts";
import { isDown } from "../../src/client/https/client.ts";
import { errorMessage } from "../../src/common/errors.ts";
import { Instance } from "../harness/instance.ts";
import { HEADING, spell } from "./model.ts";

export const OWN = "10_projects/own";
export const SHARED = "10_projects/team";
export const DOCUMENTS = Array.from({ length: 100 }, (_, at) => `${OWN}/document-${at}.md`);
export const SUGGESTED = Array.from({ length: 100 }, (_, at) => `${OWN}/suggested/${at}.md`);
export const REWRITTEN = `${OWN}/rewritten`;
export const REWRITTEN_NOTES = Array.from({ length: 12 }, (_, at) => `${REWRITTEN}/${at}.md`);
export const revision = (number: number) => spell("revision", number);
export const TOPICS = "10_projects/topics";
export const ERRANDS = "10_projects/errands";
export const BULK = "10_projects/bulk";
/** Two git tags, between which every note in `BULK` differs. */
export const EDITIONS = ["amber", "cobalt"] as const;
export const GROUPS = 40;
export const GROUP_SIZE = 50;
const PATIENCE_MS = 60_000;

/** Looks until `problems` finds none, and throws those that outlast its patience. A look that throws is a problem. */
export async function eventually(problems: () => string[] | Promise<string[]>): Promise<void> {
  const look = async () => problems();
  for (let pause = 10, deadline = Date.now() + PATIENCE_MS; ; pause = Math.min(pause * 1.5, 250)) {
    const found = await look().catch((error) => [errorMessage(error)]);
    if (found.length === 0) return;
    if (Date.now() > deadline) refuse(found);
    await sleep(pause);
  }
}

export function refuse(problems: readonly string[]): void {
  const more = problems.length > 10 ? [`and ${problems.length - 10} more`] : [];
  if (problems.length > 0) throw new Error([...problems.slice(0, 10), ...more].join("\n"));
}

export function filesBelow(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    if (entry.name === ".git") return [];
    return entry.isDirectory() ? filesBelow(join(folder, entry.name)) : [join(folder, entry.name)];
  });
}

function isMoving(pid: number): boolean {
  const threads = process.platform === "linux" ? ["-L"] : [];
  return /^\s*[^TZ\s]/m.test(execFileSync("ps", [...threads, "-o", "stat=", "-p", String(pid)], { encoding: "utf8" }));
}

export class Ground {
  readonly hive: Instance;
  readonly state: string;
  readonly store: string;
  readonly index: string;
  readonly workspaces: string;
  readonly conversations: string;

  constructor(settings: NodeJS.ProcessEnv) {
    this.hive = new Instance({
      HIVE_SHARED: SHARED,
      HIVE_CLIENT_RECONNECT_WINDOW_S: String(PATIENCE_MS / 1000),
      HIVE_SHARE_POLL_S: "0.2",
      HIVE_COMMIT_TICK_S: "0.2",
      HIVE_EDITOR_AUTOSAVE_S: "0.02",
      HIVE_HOOK_TIMEOUT_S: "25",
      HIVE_NOTEBOOK_CHECKPOINT_PACKS: "32",
      ...settings,
    });
    const { home } = this.hive;
    this.state = join(home, ".local", "share", "hive");
    this.conversations = join(this.state, "conversations");
    this.store = join(home, "store");
    this.index = join(home, "cache", "fts");
    this.workspaces = join(home, "Projects", "notebook");
  }

  async prepare(): Promise<void> {
    const [first, second] = EDITIONS;
    await this.hive.prepare(() => {
      for (const path of [...DOCUMENTS, ...SUGGESTED, `${SHARED}/00-context.md`, `${ERRANDS}/00-context.md`])
        this.put(path, `${HEADING}\n`);
      for (const path of REWRITTEN_NOTES) this.put(path, `${revision(0)}\n`);
      this.#putBulk(first);
    });
    await this.git("tag", first);
    this.#putBulk(second);
    await this.git("commit", "--quiet", "--all", "--message", "Change every note");
    await this.git("tag", second);
    await this.hive.start();
  }

  async git(...args: string[]): Promise<string> {
    const { stdout, stderr } = await promisify(execFile)("git", args, { cwd: this.hive.vault, env: this.hive.env });
    return (stdout + stderr).trim();
  }

  /** Calls a tool as one of Hive's commands does, but waits for a daemon where that would start one. */
  async command(name: string, args: Record<string, unknown>, onLink = (_link: string) => {}): Promise<void> {
    const sources = () => ({ env: this.hive.env, flags: {} });
    for (const deadline = Date.now() + PATIENCE_MS; ; ) {
      try {
        const { isError, texts } = await callTool({ sources }, name, args, { onDemand: false, onLink });
        if (isError) throw new Error(`${name} ${JSON.stringify(args)} failed: ${texts.join(" ")}`);
        return;
      } catch (error) {
        // A new relay waits only a few seconds for its first daemon. A call that was sent fails with another code.
        if (!isDown(error) || Date.now() > deadline) throw error;
      }
    }
  }

  /** Holds the daemon still, for a change that takes several steps here and must look like one to it. */
  atOnce<Result>(change: () => Result): Result {
    const pid = this.hive.daemonPid;
    if (pid === undefined) throw new Error("The daemon is not running.");
    process.kill(pid, "SIGSTOP");
    try {
      // The signal takes a moment to reach every thread.
      for (const end = Date.now() + PATIENCE_MS; isMoving(pid); ) {
        if (Date.now() > end) throw new Error("The daemon does not hold still.");
      }
      return change();
    } finally {
      process.kill(pid, "SIGCONT");
    }
  }

  #putBulk(edition: string): void {
    for (let note = 0; note < GROUPS * GROUP_SIZE; note++) {
      const group = note % GROUPS;
      this.put(`${BULK}/${group}/${note}.md`, `# Note ${note}\n\n${spell(edition, group)}\n`);
    }
  }

  put(path: string, text: string): void {
    const file = join(this.hive.vault, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  }
}
