/** Runs the git program so that it can neither prompt nor outlive its deadline. */
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { errorCode, errorMessage, HiveError } from "../../../common/errors.ts";

/** The inherited variables that say who the user is, how they set git up, and where it is installed. The rest can redirect git. */
const KEPT =
  /^GIT_((AUTHOR|COMMITTER)_(NAME|EMAIL)|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_\d+|VALUE_\d+)|EXEC_PATH|CEILING_DIRECTORIES)$/i;
const GRACE_MS = 1000;
const MAX_COMPLAINT = 400;

export interface GitRun {
  cwd: string;
  /** Ends git and all that it started. */
  signal: AbortSignal;
  input?: string;
  config?: readonly string[];
  /** Exit codes that are answers rather than failures. */
  allow?: readonly number[];
}

function environment(): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => !/^GIT_/i.test(name) || KEPT.test(name));
  return {
    ...Object.fromEntries(inherited),
    GIT_TERMINAL_PROMPT: "0",
    // Reading must not take index.lock from under the user's own git.
    GIT_OPTIONAL_LOCKS: "0",
    LANGUAGE: "en",
  };
}

function signalGroup({ pid }: ChildProcess, signal: NodeJS.Signals): void {
  if (pid === undefined) return;
  if (process.platform === "win32") {
    execFile("taskkill", ["/pid", String(pid), "/t", "/f"], { windowsHide: true }, () => {});
    return;
  }
  try {
    process.kill(-pid, signal);
  } catch {
    // The whole group has ended already.
  }
}

/** Git removes its own locks on SIGTERM, so SIGKILL comes second, for hooks that ignore it. */
async function end(child: ChildProcess, exited: Promise<unknown>): Promise<void> {
  signalGroup(child, "SIGTERM");
  await Promise.race([exited, sleep(GRACE_MS, undefined, { ref: false })]);
  if (process.platform !== "win32") signalGroup(child, "SIGKILL");
}

function overdue(command: string | undefined): HiveError {
  return new HiveError(
    "DEADLINE",
    `git ${command} was stopped at its deadline; look for a slow hook or raise HIVE_COMMIT_FLUSH_DEADLINE_S`,
  );
}

/** Resolves to git's output. Errors are one line with no full stop, to be quoted in a reply or in health. */
export async function runGit(args: readonly string[], run: GitRun): Promise<string> {
  return (await runGitForBytes(args, run)).toString();
}

export async function runGitForBytes(args: readonly string[], run: GitRun): Promise<Buffer> {
  const { cwd, signal, input = "", config = [], allow = [] } = run;
  if (signal.aborted) throw overdue(args[0]);
  const child = spawn("git", ["-C", cwd, ...config.flatMap((entry) => ["-c", entry]), ...args], {
    // Windows looks for a program in the working folder first, and anybody may have put a git.exe in the vault.
    cwd: dirname(process.execPath),
    env: environment(),
    // A process group of its own, with no terminal to prompt on.
    detached: process.platform !== "win32",
    windowsHide: true,
  });
  try {
    await once(child, "spawn");
  } catch (error) {
    const missing = errorCode(error) === "ENOENT";
    const reason = missing ? "the git program was not found; install it and put it on PATH" : errorMessage(error);
    throw new HiveError("GIT_FAILED", reason, { cause: error });
  }
  const exited = new Promise<number | null>((resolve) => child.once("exit", resolve));
  const closed = new Promise((resolve) => child.once("close", resolve));
  let complaint = "";
  child.stderr.setEncoding("utf8").on("data", (chunk: string) => {
    complaint = (complaint + chunk).slice(-4 * MAX_COMPLAINT);
  });
  child.stdin.on("error", () => {}).end(input);

  let ending: Promise<void> | undefined;
  const stop = () => {
    ending = end(child, exited);
    child.stdout.destroy();
  };
  if (signal.aborted) stop();
  else signal.addEventListener("abort", stop, { once: true });
  try {
    const [output, code] = await Promise.all([child.stdout.toArray(), exited]);
    if (ending) throw overdue(args[0]);
    if (code === 0 || (code !== null && allow.includes(code))) return Buffer.concat(output);
    // What a hook left running may hold stderr open for ever.
    await Promise.race([closed, sleep(200)]);
    const said = (complaint || Buffer.concat(output).toString()).replace(/\s+/g, " ").trim().slice(0, MAX_COMPLAINT);
    throw new HiveError("GIT_FAILED", `git ${args[0]} failed: ${said.replace(/\.$/, "") || `exit code ${code}`}`);
  } catch (error) {
    if (!ending) throw error;
    await ending;
    throw overdue(args[0]);
  } finally {
    signal.removeEventListener("abort", stop);
    child.stderr.destroy();
  }
}
