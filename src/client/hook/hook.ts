/** `hive hook <host> <event>`. Whatever goes wrong, it exits with 0, in silence and in time, and leaves word for `hive doctor`. */
import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { errorMessage, HiveError } from "../../common/errors.ts";
import { recordHostFact } from "../../common/host-state.ts";
import { realPath } from "../../common/instance.ts";
import { fieldsOf, parseFields, stringOf } from "../../common/json.ts";
import {
  HOOK_EVENTS,
  HOOK_ROUTE,
  type HookEvent,
  type HookRequest,
  isUnrecorded,
  spoolFolder,
} from "../../common/protocol/hook.ts";
import { maskSecrets } from "../../common/secrets.ts";
import { writePrivateFile } from "../../common/security/private-files.ts";
import { type Environment, loadSettings, type Settings } from "../../common/settings/load.ts";
import { HOOK_OPTIONS, settingFlags, settingOptions } from "../command-line.ts";
import { DaemonClient, isDown, readBody } from "../https/client.ts";
import { startDaemon } from "../launch.ts";
import { HOOK_HOSTS, type HookHostName, isHookHost, outputFor } from "./hosts.ts";
import { inputOf, readStdin } from "./input.ts";

/** What a hook needs after it has given up: to keep the turn, to leave word, and to exit. */
const LEAVING_MS = 100;
/** A hook that expects no answer stays only this long, for a service manager to hear that it should start the daemon. */
const LAUNCH_MS = 100;

/** Counted from the start of the process. Codex kills an end hook after a second. */
function deadlineMs({ event, settings }: Hook): number {
  const ms = 1000 * settings.hookTimeoutS;
  return { start: Math.max(10_000, ms), prompt: ms, failure: ms, turn: Math.max(3000, ms), end: 800 }[event];
}

async function post(settings: Settings, request: HookRequest): Promise<string> {
  const response = await new DaemonClient(settings).send({
    method: "POST",
    path: HOOK_ROUTE,
    body: JSON.stringify(request),
  });
  const answer = parseFields(await readBody(response));
  if (response.status === 200) return stringOf(answer.text);
  if (response.status === 503) throw new HiveError("DAEMON_DOWN", "The daemon is stopping. Try again.");
  if (response.status === 404) throw new HiveError("BUSY", "The daemon is too old for hooks. Run `hive stop`.");
  const { message, data } = fieldsOf(answer.error);
  const code = fieldsOf(data).code === "DAEMON_MISMATCH" ? "DAEMON_MISMATCH" : "INTERNAL_ERROR";
  throw new HiveError(code, stringOf(message) || `The daemon answered ${response.status}.`);
}

/** Keeps what the request would record, for the next daemon. */
function spool({ stateDir }: Settings, request: HookRequest): void {
  if (!request.records || request.event === "start" || request.event === "failure") return;
  const masked: HookRequest = {
    ...request,
    prompt: maskSecrets(request.prompt),
    transcriptPrompt: maskSecrets(request.transcriptPrompt),
    answer: maskSecrets(request.answer),
  };
  mkdirSync(spoolFolder(stateDir), { recursive: true, mode: 0o700 });
  const name = `${Date.parse(request.time)}-${request.id}.json`;
  writePrivateFile(join(spoolFolder(stateDir), name), JSON.stringify(masked));
}

interface Hook {
  host: HookHostName;
  event: HookEvent;
  settings: Settings;
  records: boolean;
  noRecordIn: string[];
}

/** Undefined when there is nothing to ask or to record. */
async function readRequest(hook: Hook): Promise<HookRequest | undefined> {
  const { host, event, settings } = hook;
  const input = await inputOf(HOOK_HOSTS[host], event, await readStdin(settings.maxHookBytes));
  const { readOnly, hiddenPaths, writablePaths, home } = settings;
  const noRecordIn = [...hook.noRecordIn, ...settings.noRecordIn];
  // The daemon also knows the project and the repository. This check keeps the text off the disk when none runs.
  const records = hook.records && !readOnly && !isUnrecorded(noRecordIn, [input.cwd], home);
  if (event === "failure" ? !input.error : !records && (event === "turn" || event === "end")) return undefined;
  return {
    ...input,
    id: randomUUID(),
    host,
    event,
    time: new Date().toISOString(),
    deadline: performance.timeOrigin + deadlineMs(hook) - LEAVING_MS,
    rules: { readOnly, hiddenPaths, writablePaths },
    vault: settings.given.has("vaultPath") ? realPath(settings.vaultPath) : undefined,
    tells: settings.toolsets.includes("vault"),
    records,
    noRecordIn,
  };
}

/** Resolves with the text for the model. */
async function ask(hook: Hook, env: Environment): Promise<string> {
  const { settings, event } = hook;
  const overdue = sleep(Math.max(0, deadlineMs(hook) - LEAVING_MS - performance.now())).then(() => {
    const cure = "If that keeps happening, see `hive status`, or raise HIVE_HOOK_TIMEOUT_S.";
    throw new HiveError("DEADLINE", `It gave up after ${deadlineMs(hook) / 1000} s. ${cure}`);
  });
  overdue.catch(() => {});
  const request = await Promise.race([readRequest(hook), overdue]);
  if (!request) return "";
  try {
    return await Promise.race([post(settings, request), overdue]);
  } catch (error) {
    if (!(error instanceof HiveError && error.code === "DAEMON_MISMATCH")) spool(settings, request);
    if (!isDown(error)) throw error;
  }
  const started = startDaemon(settings, env);
  if (event === "turn" || event === "end") return Promise.race([started, sleep(LAUNCH_MS)]).then(() => "");
  return Promise.race([started.then(() => post(settings, request)), overdue]);
}

/** `args` are those after the command's name. */
export async function runHook(args: string[], inherited: Environment): Promise<number> {
  const options = { ...settingOptions(), ...HOOK_OPTIONS };
  const [host = "", named = ""] = parseArgs({ args, options, strict: false }).positionals;
  let settings: Settings | undefined;
  let env = inherited;
  process.stdout.on("error", () => {});
  try {
    const { tokens, values } = parseArgs({ args, options, allowPositionals: true, tokens: true });
    env = { ...inherited, ...Object.fromEntries((values.env ?? []).map((pair) => pair.split(/=(.*)/s))) };
    settings = loadSettings(env, settingFlags(tokens));
    const event = HOOK_EVENTS.find((known) => known === named);
    if (!isHookHost(host) || !event) throw new Error("Hive knows no such hook. See `hive hook --help`.");
    const hook = { host, event, settings, records: !values["no-record"], noRecordIn: values["no-record-in"] ?? [] };
    const text = await ask(hook, env);
    if (text) process.stdout.write(outputFor(HOOK_HOSTS[host], event, text));
    recordHostFact(settings.stateDir, host, "lastHook", { event });
  } catch (error) {
    try {
      const { stateDir } = settings ?? loadSettings(env);
      recordHostFact(stateDir, isHookHost(host) ? host : "unknown", "problem", {
        event: named,
        message: errorMessage(error),
      });
    } catch {
      // Bad settings and a full disk are faults that `hive doctor` finds by itself.
    }
  }
  return 0;
}
