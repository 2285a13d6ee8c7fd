import { text } from "node:stream/consumers";
import { InvalidArgumentError } from "commander";
import { errorCode, errorMessage } from "../../common/errors.ts";
import { parseFields } from "../../common/json.ts";
import { failedTask, type TaskStatus } from "../../common/protocol/daemon.ts";
import { probe } from "../https/client.ts";
import { callTool } from "./call-tool.ts";
import { addSettingFlags, type CommandContext, type DefineCommand, INSTANCE, wholeNumber } from "./command.ts";

interface DelegateOptions {
  prompt: string;
  context?: string;
  model?: string;
  timeout?: number;
  maxTokens?: number;
}

const EXIT_CODES = new Map<unknown, number>([
  ["ok", 0],
  ["pool_unavailable", 3],
  ["timeout", 4],
]);

function seconds(value: string): number {
  if (!(Number(value) > 0 && Number(value) <= 86_400)) {
    throw new InvalidArgumentError("Expected seconds, above 0 and up to 86400.");
  }
  return Number(value);
}

/** Every outcome is a record, so that a script has one thing to parse. */
async function delegate(
  context: CommandContext,
  options: DelegateOptions,
  signal: AbortSignal,
): Promise<Record<string, unknown>> {
  const started = performance.now();
  const failed = (status: TaskStatus, detail: string) =>
    failedTask(status, detail, options.model ?? "", Math.round(performance.now() - started));
  let degraded = false;
  try {
    degraded = !(await probe(context.settings()));
    const { prompt, context: system, model, timeout, maxTokens } = options;
    const task = { prompt, context: system, model, timeout_s: timeout, max_tokens: maxTokens, structured: true };
    const [reply = ""] = (await callTool(context, "delegate_task", task, { signal })).texts;
    // A call that is refused before the tool runs is answered in prose.
    const record = reply.startsWith("{") ? parseFields(reply) : failed("task_failed", reply);
    return { ...record, degraded };
  } catch (error) {
    // A loss after sending has another code, so "unavailable" means that nothing was sent.
    const status = errorCode(error) === "DAEMON_DOWN" ? "pool_unavailable" : "task_failed";
    return { ...failed(status, signal.aborted ? "The task was cancelled." : errorMessage(error)), degraded };
  }
}

export const define: DefineCommand = (command, context) => {
  command
    .requiredOption("--prompt <text>", "The task. - reads it from stdin")
    .option("--context <text>", "The system message")
    .option("--model <name>", "The model, instead of HIVE_WORKER_MODEL")
    .option("--timeout <seconds>", "The deadline, instead of HIVE_TOOL_TIMEOUT", seconds)
    .option("--max-tokens <count>", "The longest answer (default: 2000)", wholeNumber)
    .addHelpText("after", "\nExit codes: 0 answered, 1 failed, 3 worker unavailable, 4 timed out.");
  addSettingFlags(command, INSTANCE).action(async (options: DelegateOptions) => {
    const prompt = options.prompt === "-" ? await text(process.stdin) : options.prompt;
    const stop = new AbortController();
    const cancel = () => stop.abort();
    process.once("SIGINT", cancel).once("SIGTERM", cancel);
    const record = await delegate(context, { ...options, prompt }, stop.signal);
    process.off("SIGINT", cancel).off("SIGTERM", cancel);
    // JSON leaves these control characters as they are, and a model's text must not steer the terminal.
    context.print(JSON.stringify(record).replace(/[\x7f-\x9f]/g, (raw) => `\\u00${raw.charCodeAt(0).toString(16)}`));
    context.exitWith(EXIT_CODES.get(record.status) ?? 1);
  });
};
