#!/usr/bin/env node
/** Hands over to an upgraded version, or picks the command and imports only that. */
import { readInvocation } from "./client/command-line.ts";
import { errorMessage } from "./common/errors.ts";
import { handOver } from "./common/system/launcher.ts";

async function run(): Promise<number> {
  const invocation = readInvocation(process.argv.slice(2), () => process.stdin.isTTY);
  if (invocation.kind === "relay") {
    const { runRelay } = await import("./client/relay/stdio.ts");
    return runRelay({ env: process.env, flags: invocation.flags }, invocation.onDemand);
  }
  if (invocation.kind === "hook") {
    const { runHook } = await import("./client/hook/hook.ts");
    return runHook(invocation.args, process.env);
  }
  const { runCommand } = await import("./client/commands/program.ts");
  return runCommand(invocation.args, {
    env: process.env,
    loadDaemon: () => import("./daemon/run.ts"),
  });
}

/** Goes by name, because the commands are bundled apart from this file, with error classes of their own. */
function report(error: unknown): number {
  const name = error instanceof Error ? error.name : "";
  const expected = name === "HiveError" || name === "UsageError";
  process.stderr.write(`hive: ${!expected && error instanceof Error ? error.stack : errorMessage(error)}\n`);
  return name === "UsageError" ? 2 : 1;
}

async function exit(code: number): Promise<void> {
  // Exiting drops what a pipe has not taken yet, so an empty write waits for each to drain.
  for (const stream of [process.stdout, process.stderr]) {
    if (stream.writableLength > 0) await new Promise((resolve) => stream.on("error", resolve).write("", resolve));
  }
  process.exit(code);
}

if (!handOver(process.argv.slice(2), process.env)) void run().catch(report).then(exit);
