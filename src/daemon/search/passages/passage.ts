/** The unit that is indexed, embedded and ranked. Nothing above the readers of this folder knows a file's type. */
import { hash } from "node:crypto";
import type { LessonKind } from "../../../common/protocol/lesson.ts";
import type { Chunk } from "../../text/markdown/chunks.ts";

export type PassageKind = "note" | LessonKind | "conversation";

export interface Passage extends Chunk {
  kind: PassageKind;
  /** Where it is in a file that has no lines, such as "page 3". */
  place?: string;
  date?: string;
  retired?: boolean;
  /** Its own, besides those of its file. */
  tags?: readonly string[];
}

export function isLesson(kind: PassageKind): kind is LessonKind {
  return kind !== "note" && kind !== "conversation";
}

/** The number under which a text's vector is stored: 52 bits of its hash. */
export function vectorKey(input: string): number {
  return Number.parseInt(hash("sha1", input).slice(0, 13), 16);
}
