import { parseConversation } from "../../text/conversation.ts";
import { chunkText } from "../../text/markdown/chunks.ts";
import type { Passage } from "./passage.ts";

/** Each turn's prompt and answer, in pieces where they are long. A piece has the line and the time of its turn. */
export function conversationPassages(text: string): Passage[] {
  return (parseConversation(text.normalize())?.turns ?? []).flatMap(({ prompt, answer, time, line }) =>
    Array.from(
      chunkText(`${prompt}\n\n${answer}`, [], line),
      (chunk): Passage => ({ ...chunk, kind: "conversation", date: time, firstLine: line, lastLine: line }),
    ),
  );
}
