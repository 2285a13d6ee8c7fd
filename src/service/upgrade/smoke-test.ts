/** Proves that a version works: its daemon starts in a home folder of its own, and finds a note. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Environment } from "../../common/settings/load.ts";
import { isListening } from "../../common/system/port-holder.ts";
import { lastLines, run } from "./programs.ts";
import { upgradeFailed } from "./source.ts";

const STEP_MS = 90_000;
const POLL_MS = 50;
const INHERITED = /^(PATH|PATHEXT|SYSTEMROOT|SYSTEMDRIVE|WINDIR|COMSPEC|USERNAME|TE?MP|TMPDIR|LD_LIBRARY_PATH)$/i;

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const address = server.address();
  await once(server.close(), "close");
  if (address === null || typeof address === "string") throw upgradeFailed("No loopback port is free.");
  return address.port;
}

/** `home` does not exist yet. Nothing of the user's vault, state or settings is within the trial's reach. */
export async function tryOut(program: string, version: string, home: string, outer: Environment): Promise<void> {
  const vault = join(home, "vault");
  mkdirSync(vault, { recursive: true });
  writeFileSync(join(vault, "trial.md"), "# Trial\n\nThe bees are swarming.\n");
  const port = await freePort();
  const env = {
    ...Object.fromEntries(Object.entries(outer).filter(([name]) => INHERITED.test(name))),
    HOME: home,
    USERPROFILE: home,
    HIVE_VAULT_PATH: vault,
    HIVE_DAEMON_PORT: String(port),
    // Ends a daemon that the search starts, should the first one die.
    HIVE_IDLE_EXIT_S: "1",
  };
  const hive = (...args: string[]) =>
    run(`\`hive ${args[0]}\` of ${version}`, process.execPath, [program, ...args], {
      cwd: home,
      env,
      timeout: STEP_MS,
    });

  const said = await hive("--version");
  if (!said.split(/\s+/).includes(version)) throw upgradeFailed(`Version ${version} calls itself "${said.trim()}".`);

  const daemon = spawn(process.execPath, [program, "serve"], { cwd: home, env, windowsHide: true });
  let output = "";
  for (const stream of [daemon.stdout, daemon.stderr]) stream.on("data", (chunk) => (output += chunk));
  const closed = once(daemon, "close");
  try {
    for (const deadline = Date.now() + STEP_MS; !(await isListening(port)); await sleep(POLL_MS)) {
      if (daemon.exitCode === null && daemon.signalCode === null && Date.now() < deadline) continue;
      daemon.kill("SIGKILL");
      await closed;
      throw upgradeFailed(`The daemon of ${version} does not start.\n${lastLines(output)}`.trim());
    }
    const hits = await hive("search", "swarming");
    if (!hits.includes("trial")) throw upgradeFailed(`Version ${version} does not find a note.\n${lastLines(hits)}`);
  } finally {
    daemon.kill("SIGKILL");
    await closed;
  }
}
