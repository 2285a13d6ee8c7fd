/** What one record of each host's transcript means. A reader passes over every record that it does not know. */
import { type Fields, fieldsOf, objectsOf, stringOf } from "../../common/json.ts";
import { type Transcript, textOf } from "./transcript.ts";

export type RecordReader = (record: Fields, into: Transcript) => void;

/** Claude Code writes these as the user's messages, although the user typed none of them. */
const CLAUDE_NOTICE = /^(<(local-command|bash|task-notification)[\w-]*>|\[Request interrupted by user)/;

/** A slash command is stored in parts. This gives it back as it was typed. */
function claudePrompt(text: string): string {
  if (CLAUDE_NOTICE.test(text)) return "";
  if (!text.startsWith("<command-")) return text;
  return ["name", "args"].map((part) => text.split(new RegExp(`</?command-${part}>`))[1] ?? "").join(" ");
}

const claudeCode: RecordReader = (record, into) => {
  if (record.type !== "user" && record.type !== "assistant") return;
  into.session ||= stringOf(record.sessionId);
  // A subagent's messages, in which the user said nothing.
  if (record.isSidechain) return;
  into.cwd ||= stringOf(record.cwd);
  if (record.isMeta || record.isCompactSummary || record.isApiErrorMessage) return;
  const { content } = fieldsOf(record.message);
  if (record.type === "assistant") return into.answer(textOf(content));
  // Only a tool that has written reports a patch, so a refused or failed edit is no change.
  const result = fieldsOf(record.toolUseResult);
  if (result.structuredPatch || result.new_source) into.changed(result.filePath ?? result.notebook_path);
  if (!objectsOf(content).some(({ type }) => type === "tool_result")) {
    into.prompt(claudePrompt(textOf(content)), record.timestamp, record.uuid);
  }
};

/** The model's own items hold what hooks injected, so only the events are read. */
const codex: RecordReader = ({ type, payload, timestamp }, into) => {
  const event = fieldsOf(payload);
  if (type === "session_meta" && !into.session) {
    into.session = stringOf(event.id ?? event.session_id);
    into.cwd = stringOf(event.cwd);
    into.delegated = "subagent" in fieldsOf(event.source);
  }
  if (type !== "event_msg") return;
  const item = event.type === "item_completed" ? fieldsOf(event.item) : {};
  if (item.type === "UserMessage") into.prompt(textOf(item.content), timestamp);
  if (item.type === "AgentMessage") into.answer(textOf(item.content));
  if (item.type === "FileChange" && item.status === "completed") {
    for (const file of Object.keys(fieldsOf(item.changes))) into.changed(file);
  }
  // Earlier versions wrote these in place of items.
  if (event.type === "user_message") into.prompt(stringOf(event.message), timestamp);
  if (event.type === "agent_message") into.answer(stringOf(event.message));
};

const gemini: RecordReader = (record, into) => {
  into.session ||= stringOf(record.sessionId);
  into.delegated ||= record.kind === "subagent";
  // Earlier versions wrote the whole conversation as one object.
  for (const message of objectsOf(record.messages)) gemini(message, into);
  if (record.type === "user") into.prompt(textOf(record.content), record.timestamp, record.id);
  if (record.type !== "gemini") return;
  into.answer(textOf(record.content));
  for (const { name, status, args } of objectsOf(record.toolCalls)) {
    if (status === "success" && (name === "write_file" || name === "replace")) into.changed(fieldsOf(args).file_path);
  }
};

const copilot: RecordReader = ({ type, data, timestamp }, into) => {
  const event = fieldsOf(data);
  if (type === "session.start") {
    into.session ||= stringOf(event.sessionId);
    into.cwd ||= stringOf(fieldsOf(event.context).cwd);
  }
  if (type === "user.message") into.prompt(stringOf(event.content), timestamp);
  if (type === "assistant.message" && !event.parentToolCallId) into.answer(stringOf(event.content));
  if (type === "tool.execution_complete") for (const { path } of objectsOf(event.fileEdits)) into.changed(path);
};

export const RECORD_READERS = { "claude-code": claudeCode, codex, gemini, copilot };
