/** The passages of a PDF or a canvas. None reaches past its page or card, by which it is cited. */
import { splitParts } from "../../text/attachment-text.ts";
import { chunkText } from "../../text/markdown/chunks.ts";
import type { Passage } from "./passage.ts";

/** Takes the result of `joinParts`. */
export function attachmentPassages(joined: string): Passage[] {
  return splitParts(joined).flatMap(({ place, text, line }) =>
    Array.from(chunkText(text, [], line), (chunk): Passage => ({ ...chunk, kind: "note", place })),
  );
}
