import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { get } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { HealthReport, StatusReport } from "../../src/common/protocol/daemon.ts";
import { readToken } from "../../src/common/security/credentials.ts";
import { LAUNCHER } from "../../src/common/system/installation.ts";
import { McpClient } from "./mcp-client.ts";
import { freePort } from "./ports.ts";

const START_TIMEOUT_MS = 600_000;
const POLL_MS = 50;

export interface Start {
  /** From the launch of `hive serve` until /health says that the first scan is done. */
  indexedMs: number;
  /** How long each /health took, from the first one that was answered. */
  healthMs: number[];
  /** Those among them that failed. */
  healthFailures: number;
}

/** The built program with a temporary home, a port and a git-initialised vault of its own. */
export class Instance {
  readonly home = mkdtempSync(join(tmpdir(), "hive-bench-"));
  readonly vault = join(this.home, "vault");
  /** The build that later daemons and relays run. */
  launcher = LAUNCHER;
  readonly #state = join(this.home, ".local", "share", "hive");
  readonly #cache = join(this.home, "cache");
  readonly #clients: McpClient[] = [];
  readonly #settings: NodeJS.ProcessEnv;
  #port = 0;
  #daemon: ChildProcess | undefined;

  constructor(settings: NodeJS.ProcessEnv = {}) {
    this.#settings = settings;
  }

  get env(): NodeJS.ProcessEnv {
    return {
      PATH: process.env.PATH,
      HOME: this.home,
      USERPROFILE: this.home,
      GIT_CONFIG_NOSYSTEM: "1",
      HIVE_VAULT_PATH: this.vault,
      HIVE_CACHE_DIR: this.#cache,
      HIVE_DAEMON_PORT: String(this.#port),
      ...this.#settings,
    };
  }

  get daemonPid(): number | undefined {
    return this.#daemon?.pid;
  }

  /** `fill` makes the vault's folder and notes. */
  async prepare(fill: (vault: string) => void): Promise<void> {
    this.#port = await freePort();
    fill(this.vault);
    const git = (...args: string[]) => execFileSync("git", args, { cwd: this.vault, env: this.env, stdio: "pipe" });
    git("init", "--quiet");
    git("config", "user.name", "Bench");
    git("config", "user.email", "bench@example.invalid");
    // A repack in the background would compete with what is measured.
    git("config", "gc.auto", "0");
    git("add", "--all");
    git("commit", "--quiet", "--allow-empty", "--message", "Add the notes");
    // So would the system, writing this copy out.
    if (process.platform !== "win32") execFileSync("sync");
  }

  /** Starts the daemon, after stopping any that runs, and waits until it has indexed the vault. */
  async start({ withoutIndex = false } = {}): Promise<Start> {
    await this.stop();
    if (withoutIndex) rmSync(this.#cache, { recursive: true, force: true });
    const launched = performance.now();
    const daemon = spawn(process.execPath, [this.launcher, "serve"], {
      env: this.env,
      cwd: this.home,
      stdio: ["ignore", "ignore", "pipe"],
    });
    this.#daemon = daemon;
    const errors = text(daemon.stderr);

    const healthMs: number[] = [];
    let healthFailures = 0;
    while (performance.now() - launched < START_TIMEOUT_MS) {
      if (!isRunning(daemon)) throw new Error(`hive serve exited: ${await errors}`);
      const asked = performance.now();
      const health = await this.#get<HealthReport>("/health").catch(() => undefined);
      if (health || healthMs.length > 0) {
        healthMs.push(performance.now() - asked);
        if (!health) healthFailures++;
      }
      if (health?.ready && !health.indexing)
        return { indexedMs: performance.now() - launched, healthMs, healthFailures };
      await sleep(POLL_MS);
    }
    throw new Error(`The vault was not indexed within ${START_TIMEOUT_MS / 1000} s.`);
  }

  async ensureStarted(): Promise<void> {
    if (!this.#daemon) await this.start();
  }

  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
    const daemon = this.#daemon;
    this.#daemon = undefined;
    if (!daemon || !isRunning(daemon)) return;
    daemon.kill(signal);
    const timer = setTimeout(() => daemon.kill("SIGKILL"), 30_000);
    await once(daemon, "exit");
    clearTimeout(timer);
  }

  /** A new `hive client`, initialised. */
  async connect(): Promise<McpClient> {
    await this.ensureStarted();
    const client = new McpClient({
      command: process.execPath,
      args: [this.launcher, "client"],
      env: this.env,
      cwd: this.home,
    });
    this.#clients.push(client);
    await client.initialize();
    return client;
  }

  async disconnect(): Promise<void> {
    await Promise.all(this.#clients.splice(0).map((client) => client.close()));
  }

  async close(): Promise<void> {
    await this.disconnect();
    await this.stop();
    rmSync(this.home, { recursive: true, force: true, maxRetries: 5 });
  }

  async status(): Promise<StatusReport> {
    return this.#get("/status", { authorization: `Bearer ${readToken(this.#state)}` });
  }

  #get<Report>(path: string, headers: Record<string, string> = {}): Promise<Report> {
    return new Promise((resolve, reject) => {
      const ca = readFileSync(join(this.#state, "daemon.crt"));
      const signal = AbortSignal.timeout(5000);
      get({ host: "127.0.0.1", port: this.#port, path, headers, ca, signal }, (response) => {
        text(response).then(JSON.parse).then(resolve, reject);
      }).on("error", reject);
    });
  }
}

function isRunning(child: ChildProcess): boolean {
  return child.exitCode === null && child.signalCode === null;
}
