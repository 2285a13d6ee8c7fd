/** Turns what a host gives a hook into the one form that the daemon takes. */
import { closeSync, openSync, readSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { HiveError } from "../../common/errors.ts";
import { type Fields, isFields, parseFields, parseJson, stringOf } from "../../common/json.ts";
import type { Turn } from "../../common/protocol/conversations.ts";
import { type HookEvent, type HookInput, withoutInjections } from "../../common/protocol/hook.ts";
import { nameFrom, Transcript } from "../transcripts/transcript.ts";
import type { HookHost } from "./hosts.ts";

/** How much of a transcript's end is searched for the last turn. The longer read is for a turn with much tool output. */
const TAIL_BYTES = [256 * 1024, 8 * 1024 * 1024];
const LAST_RECORD_BYTES = 16 * 1024;
/** How long a host may take to write the end of a turn. */
const WRITING_MS = 1500;
const POLL_MS = 20;

export function readStdin(limit: number): Promise<Fields> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    // What is past the limit is still read, because a closed pipe would be an error in the host.
    process.stdin.on("error", reject).on("data", (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes <= limit) chunks.push(chunk);
    });
    process.stdin.on("end", () => {
      const input = parseJson(new TextDecoder().decode(Buffer.concat(chunks)));
      if (bytes > limit) {
        reject(new HiveError("TOO_LARGE", `The host gave more than ${limit} bytes. Raise HIVE_MAX_HOOK_BYTES.`));
      } else if (isFields(input)) resolve(input);
      else reject(new HiveError("INVALID_REQUEST", "The host gave no JSON object. Connect it again with --hooks."));
    });
  });
}

/** The records in the last so many bytes. A transcript that cannot be read loses only what the hook's own fields lack. */
function lastRecords(file: string, bytes: number): { records: Fields[]; isAll: boolean } {
  let descriptor: number | undefined;
  try {
    // To open a named pipe would wait without end.
    const stats = statSync(file);
    if (!stats.isFile()) return { records: [], isAll: true };
    descriptor = openSync(file, "r");
    const tail = Buffer.alloc(Math.min(bytes, stats.size));
    readSync(descriptor, tail, 0, tail.length, stats.size - tail.length);
    const lines = new TextDecoder().decode(tail).trimEnd().split("\n");
    return { records: lines.map(parseFields), isAll: tail.length === stats.size };
  } catch {
    return { records: [], isAll: true };
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

async function lastTurn(
  file: string,
  cwd: string,
  { transcript: read, endsTurn }: HookHost,
): Promise<Turn | undefined> {
  if (!read) return undefined;
  const deadline = Date.now() + WRITING_MS;
  while (endsTurn && !endsTurn(lastRecords(file, LAST_RECORD_BYTES).records.at(-1) ?? {}) && Date.now() < deadline) {
    await sleep(POLL_MS);
  }
  let last: Turn | undefined;
  for (const bytes of TAIL_BYTES) {
    const { records, isAll } = lastRecords(file, bytes);
    const transcript = new Transcript("");
    transcript.cwd = cwd;
    for (const record of records) read(record, transcript);
    last = transcript.last;
    if (last.prompt || isAll) break;
  }
  return last;
}

function causeOf({ source, trigger }: Fields): HookInput["cause"] {
  if (source === "compact") return "compacted";
  if (source === "resume") return "resumed";
  return trigger && !source ? "compacting" : "new";
}

export async function inputOf(host: HookHost, event: HookEvent, given: Fields): Promise<HookInput> {
  const session = stringOf(given.session_id ?? given.sessionId);
  if (!session) throw new HiveError("INVALID_REQUEST", "The host named no session. Connect it again with --hooks.");
  const cwd = stringOf(given.cwd) || process.cwd();
  const file = stringOf(given.transcript_path ?? given.transcriptPath);
  const turn = event === "turn" && file ? await lastTurn(file, cwd, host) : undefined;
  const files = Array.isArray(given.files) ? given.files.map((name) => nameFrom(cwd, stringOf(name))) : turn?.files;
  return {
    session,
    cwd,
    cause: causeOf(given),
    prompt: withoutInjections(stringOf(given.prompt)),
    transcriptPrompt: turn?.prompt ?? "",
    error: event === "failure" ? (host.error?.(given) ?? stringOf(given.error)).trim() : "",
    answer: withoutInjections(stringOf(given.last_assistant_message ?? given.prompt_response)) || (turn?.answer ?? ""),
    files: files ?? [],
  };
}
