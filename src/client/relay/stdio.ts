/** The relay as a process: newline-delimited JSON-RPC on stdin and stdout, and never an orphan. */
import { setFlagsFromString } from "node:v8";
import { errorCode, errorMessage, HiveError } from "../../common/errors.ts";
import { hasDesktop } from "./editor-link.ts";
import { asLine, LineSplitter, type Oversized } from "./framing.ts";
import { readHostLine } from "./messages.ts";
import type { SettingSources } from "./reconnect.ts";
import { Relay } from "./relay.ts";

const PARENT_CHECK_MS = 1000;

/**
 * A user has one relay for each host, and it mostly waits. V8's compilers and a growing young
 * generation would cost each of them more memory than they save in time.
 */
function keepHeapSmall(): void {
  for (const flag of ["--no-opt", "--no-sparkplug", "--semi-space-growth-factor=1", "--optimize-for-size"]) {
    setFlagsFromString(flag);
  }
}

/** POSIX hands an orphan to another parent. Windows keeps the old id, which then names no process. */
function hasLost(parent: number): boolean {
  if (process.platform !== "win32") return process.ppid !== parent;
  try {
    return !process.kill(parent, 0);
  } catch (error) {
    return errorCode(error) === "ESRCH";
  }
}

/** Resolves with the exit code when it is time to leave. */
export async function runRelay(sources: SettingSources, onDemand: boolean): Promise<number> {
  const { stdin, stdout, stderr, ppid } = process;
  keepHeapSmall();
  let code = 0;
  let lastFailure = "";
  let leave = () => {};
  const leaving = new Promise<void>((resolve) => {
    leave = resolve;
  });
  const finish = () => void relay.settled().then(leave);
  const openLink = (link: string): void =>
    void import("../browser.ts")
      .then(({ openInBrowser }) => openInBrowser(link, relay.settings.stateDir))
      .catch((error) => stderr.write(`hive: Cannot start a browser (${errorMessage(error)}). Run \`hive edit\`.\n`));

  const relay = new Relay({
    sources,
    onDemand,
    toHost: (message) => stdout.write(asLine(message)),
    onLink: hasDesktop(sources.env) ? openLink : undefined,
    onFailure(error) {
      // Many hosts show a server's stderr, and hide the error of its `initialize`.
      if (errorMessage(error) !== lastFailure) stderr.write(`hive: ${errorMessage(error)}\n`);
      lastFailure = errorMessage(error);
      if (error instanceof HiveError && (error.code === "DAEMON_UNVERIFIED" || error.code === "BAD_IDENTITY")) {
        code = 1;
        finish();
      }
    },
  });
  stderr.on("error", () => {});
  for (const warning of relay.settings.warnings) stderr.write(`hive: ${warning}\n`);

  const limit = relay.settings.maxRequestBytes;
  const lines = new LineSplitter(limit);
  const accept = (line: Buffer | Oversized) => relay.accept(readHostLine(line, limit));
  stdin.on("data", (chunk: Buffer) => lines.push(chunk).forEach(accept));
  stdin.on("error", finish).on("end", () => {
    lines.end().forEach(accept);
    finish();
  });
  stdout.on("error", leave);
  const watch = setInterval(() => {
    if (!hasLost(ppid)) return;
    // Nobody may be left to read what is still buffered.
    void relay.close().then(() => process.exit(code));
  }, PARENT_CHECK_MS);

  await leaving;
  await relay.close();
  // The check for a vanished parent goes on while stdout drains, but does not keep the process alive.
  watch.unref();
  return code;
}
