/** opencode has plugins in place of hooks. This one runs in its process, and calls `hive hook` as the other hosts do. */
import { execFile } from "node:child_process";
import { type Fields, fieldsOf, objectsOf, parseFields, stringOf } from "../../common/json.ts";
import type { HookEvent } from "../../common/protocol/hook.ts";

/** Longer than any hook's own deadline. */
const TIMEOUT_MS = 30_000;
const WRITING_TOOLS = ["write", "edit", "multiedit"];

type Query = (request: { path: { id: string } }) => Promise<{ data?: unknown }>;

interface PluginInput {
  directory: string;
  client: { session: { messages: Query } };
}

const textOf = (parts: unknown) =>
  objectsOf(parts)
    .flatMap((part) => (part.type === "text" && !part.synthetic ? stringOf(part.text) : []))
    .join("\n");

/** What came after the last prompt. */
function lastTurn(messages: Fields[]): { last_assistant_message: string; files: unknown[] } {
  const isPrompt = ({ info, parts }: Fields) => fieldsOf(info).role === "user" && textOf(parts) !== "";
  const replies = messages.slice(messages.findLastIndex(isPrompt) + 1).filter(({ info }) => !fieldsOf(info).summary);
  const files = replies
    .flatMap(({ parts }) => objectsOf(parts))
    .flatMap(({ tool, state }) => {
      const { status, input, metadata } = fieldsOf(state);
      if (status !== "completed") return [];
      if (tool === "apply_patch") return objectsOf(fieldsOf(metadata).files).map(({ filePath }) => filePath);
      return WRITING_TOOLS.includes(stringOf(tool)) ? [fieldsOf(input).filePath] : [];
    });
  return { last_assistant_message: replies.map(({ parts }) => textOf(parts)).findLast(Boolean) ?? "", files };
}

/** `command` has the word `<event>` where the event belongs. */
export function plugin([program = "", ...args]: string[], { directory, client }: PluginInput) {
  /** opencode builds the system prompt anew for each request, so each conversation's briefing is kept here. */
  const briefings = new Map<string, Promise<string>>();
  const subagents = new Set<string>();
  /** The conversations whose prompt has no answer yet. opencode says more than once that one is idle. */
  const waiting = new Set<string>();
  let recording: Promise<unknown> = Promise.resolve();

  function hook(event: HookEvent, session: string, fields: Fields = {}): Promise<string> {
    return new Promise((resolve) => {
      const words = args.map((word) => (word === "<event>" ? event : word));
      const child = execFile(program, words, { timeout: TIMEOUT_MS, windowsHide: true }, (_error, stdout) =>
        resolve(stringOf(parseFields(stdout).additionalContext)),
      );
      child.stdin?.on("error", () => {}).end(JSON.stringify({ session_id: session, cwd: directory, ...fields }));
    });
  }

  function recordTurn(id: string): void {
    if (!waiting.delete(id)) return;
    const turn = client.session.messages({ path: { id } }).then(({ data }) => lastTurn(objectsOf(data)));
    recording = Promise.allSettled([recording, turn.then((fields) => hook("turn", id, fields))]);
  }

  return {
    async "chat.message"(
      { sessionID }: { sessionID: string },
      { message, parts }: { message: Fields; parts: Fields[] },
    ) {
      const prompt = textOf(parts);
      if (subagents.has(sessionID) || !prompt) return;
      if (!briefings.has(sessionID)) briefings.set(sessionID, hook("start", sessionID));
      await Promise.all([briefings.get(sessionID), recording]);
      waiting.add(sessionID);
      const text = await hook("prompt", sessionID, { prompt });
      // A part needs an id of its own that is shaped like the others, and sorts after them.
      const id = `${stringOf(parts.at(-1)?.id).slice(0, -4)}zzzz`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", synthetic: true, text });
    },

    async "experimental.chat.system.transform"({ sessionID = "" }, { system }: { system: string[] }) {
      const briefing = await briefings.get(sessionID);
      if (briefing) system.push(briefing);
    },

    async "tool.execute.after"({ tool, sessionID }: { tool: string; sessionID: string }, result?: Fields) {
      if (tool !== "bash" || !briefings.has(sessionID) || !result || !fieldsOf(result.metadata).exit) return;
      const text = await hook("failure", sessionID, { error: result.output });
      if (text) result.output = `${result.output}\n\n${text}`;
    },

    async event({ event }: { event: Fields }) {
      const { sessionID, info } = fieldsOf(event.properties);
      const id = stringOf(sessionID);
      if (event.type === "session.created" && fieldsOf(info).parentID) subagents.add(stringOf(fieldsOf(info).id));
      if (event.type === "session.idle") recordTurn(id);
      if (event.type === "session.compacted" && briefings.has(id)) {
        briefings.set(id, hook("start", id, { source: "compact" }));
      }
    },

    async dispose() {
      await recording;
      await Promise.all([...briefings.keys()].map((id) => hook("end", id)));
    },
  };
}
