/** What one conversation of a ChatGPT or Claude export means. Both keep edited and regenerated messages as branches. */
import { type Fields, fieldsOf, isFields, objectsOf, stringOf } from "../../common/json.ts";
import type { RecordReader } from "./records.ts";
import { textOf, timeOf } from "./transcript.ts";

/** From the first message to `last`. A loop among the parents ends it. */
function branchTo(last: unknown, parentOf: (node: Fields) => unknown): Fields[] {
  const branch = new Set<Fields>();
  for (let node = last; isFields(node) && !branch.has(node); node = parentOf(node)) branch.add(node);
  return [...branch].reverse();
}

const chatgpt: RecordReader = (record, into) => {
  if (!isFields(record.mapping)) return;
  const nodes = new Map(Object.entries(record.mapping));
  into.session = stringOf(record.conversation_id ?? record.id) || (timeOf(record.create_time) ?? "");
  into.title = stringOf(record.title);
  const last = nodes.get(stringOf(record.current_node)) ?? [...nodes.values()].at(-1);
  for (const node of branchTo(last, ({ parent }) => nodes.get(stringOf(parent)))) {
    const { author, content, metadata, recipient = "all", create_time } = fieldsOf(node.message);
    const { content_type, parts } = fieldsOf(content);
    const isSaid = recipient === "all" && !fieldsOf(metadata).is_visually_hidden_from_conversation;
    if (!isSaid || !/^(multimodal_)?text$/.test(stringOf(content_type)) || !Array.isArray(parts)) continue;
    // A part that is no string is a picture, or speech with its transcription.
    const text = textOf(parts.map((part) => ({ text: isFields(part) ? part.text : part })));
    if (fieldsOf(author).role === "user") into.prompt(text, create_time ?? record.create_time);
    if (fieldsOf(author).role === "assistant") into.answer(text);
  }
};

const claude: RecordReader = (record, into) => {
  if (!Array.isArray(record.chat_messages)) return;
  const messages = objectsOf(record.chat_messages);
  into.session = stringOf(record.uuid);
  into.title = stringOf(record.name);
  const byId = new Map(messages.map((message) => [message.uuid, message]));
  const last = byId.get(stringOf(record.current_leaf_message_uuid)) ?? messages.at(-1);
  const branch = last?.parent_message_uuid ? branchTo(last, (node) => byId.get(node.parent_message_uuid)) : messages;
  for (const { sender, content, text, created_at } of branch) {
    // `text` also holds the model's thinking, so it serves only where the blocks are missing.
    const said = objectsOf(content).length > 0 ? textOf(content) : stringOf(text);
    if (sender === "human") into.prompt(said, created_at ?? record.created_at);
    if (sender === "assistant") into.answer(said);
  }
};

export const EXPORT_READERS = { chatgpt, claude };
