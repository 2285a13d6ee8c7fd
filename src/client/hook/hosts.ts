/** What each host calls its events, what it gives a hook, and what it reads from one. */
import { type Fields, fieldsOf, stringOf } from "../../common/json.ts";
import type { HookEvent } from "../../common/protocol/hook.ts";
import { RECORD_READERS, type RecordReader } from "../transcripts/records.ts";

export interface HostEvent {
  /** The host's name for it. */
  name: string;
  event: HookEvent;
  /** Narrows it to some tools or triggers. */
  matcher?: string;
}

export interface HookHost {
  /** The first one for each of Hive's events is the one whose name an answer carries. */
  events: readonly HostEvent[];
  /** `nested` is {"hookSpecificOutput": {…}}. A host takes one form only, and may fail a hook that prints both. */
  output: "nested" | "flat";
  /** The error text of a command that failed. */
  error?(input: Fields): string;
  transcript?: RecordReader;
  /** For a host that writes its transcript late: whether this, its last record, shows that the turn is all there. */
  endsTurn?(record: Fields): boolean;
}

const START = { name: "SessionStart", event: "start" } as const;
const PROMPT = { name: "UserPromptSubmit", event: "prompt" } as const;
const TURN = { name: "Stop", event: "turn" } as const;
const END = { name: "SessionEnd", event: "end" } as const;

/** Copilot takes a command that exits with an error for a tool that succeeded. */
function copilotError({ error, toolResult }: Fields): string {
  const output = stringOf(fieldsOf(toolResult).textResultForLlm);
  const mark = output.lastIndexOf("<");
  return stringOf(error) || (/exit code [1-9]\d*>\s*$/.test(output.slice(mark)) ? output.slice(0, mark) : "");
}

export const HOOK_HOSTS = {
  "claude-code": {
    events: [START, PROMPT, { name: "PostToolUseFailure", event: "failure", matcher: "Bash|PowerShell" }, TURN, END],
    output: "nested",
    error: ({ error, is_interrupt }) => (is_interrupt ? "" : stringOf(error).replace(/^Exit code \d+\s*/, "")),
    transcript: RECORD_READERS["claude-code"],
  },
  codex: { events: [START, PROMPT, TURN, END], output: "nested", transcript: RECORD_READERS.codex },
  gemini: {
    events: [
      START,
      // With the trigger "auto" it runs before every request, whether or not anything is compacted.
      { name: "PreCompress", event: "start", matcher: "manual" },
      { name: "BeforeAgent", event: "prompt" },
      { name: "AfterAgent", event: "turn" },
      END,
    ],
    output: "nested",
    transcript: RECORD_READERS.gemini,
  },
  copilot: {
    events: [
      { name: "sessionStart", event: "start" },
      { name: "preCompact", event: "start" },
      { name: "userPromptSubmitted", event: "prompt" },
      { name: "postToolUse", event: "failure", matcher: "bash|powershell" },
      { name: "agentStop", event: "turn" },
      { name: "sessionEnd", event: "end" },
    ],
    output: "flat",
    error: copilotError,
    transcript: RECORD_READERS.copilot,
    endsTurn: ({ type, data }) => type === "hook.start" && fieldsOf(data).hookType === "agentStop",
  },
  // It has no hooks of its own. Hive's plugin runs the command, and speaks as the others do.
  opencode: { events: [], output: "flat" },
} satisfies Record<string, HookHost>;

export type HookHostName = keyof typeof HOOK_HOSTS;

export function isHookHost(name: string): name is HookHostName {
  return Object.hasOwn(HOOK_HOSTS, name);
}

export function outputFor(host: HookHost, event: HookEvent, additionalContext: string): string {
  if (host.output === "flat") return JSON.stringify({ additionalContext });
  const hookEventName = host.events.find((known) => known.event === event)?.name;
  return JSON.stringify({ hookSpecificOutput: { hookEventName, additionalContext } });
}
