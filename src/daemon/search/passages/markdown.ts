/** A note's passages: its lessons, each whole, and pieces of all the rest. */
import { type Chunk, chunkNote } from "../../text/markdown/chunks.ts";
import { parseLessons } from "../../text/markdown/lessons.ts";
import type { Heading } from "../../text/markdown/outline.ts";
import { isLessonsFile } from "../../vault/paths.ts";
import type { Passage } from "./passage.ts";

const INLINE_DATA = /(?<=;base64,)[\w+/=]+/g;
/** The Excalidraw plugin ends a note with its drawing, as JSON that may be compressed. */
const DRAWING = /^#{1,2} Drawing\n```(?:compressed-)?json\n/m;

/** Line numbers stay as they are. */
function withoutData(text: string): string {
  const drawing = text.includes("excalidraw") ? text.search(DRAWING) : -1;
  const written = drawing < 0 ? text : text.slice(0, drawing);
  return written.includes(";base64,") ? written.replace(INLINE_DATA, "") : written;
}

/** A cut within a line is shown by an ellipsis. */
function notePiece(chunk: Chunk, at: number, all: readonly Chunk[]): Passage {
  const before = all[at - 1]?.lastLine === chunk.firstLine ? "…" : "";
  const after = all[at + 1]?.firstLine === chunk.lastLine ? "…" : "";
  return { ...chunk, kind: "note", text: before + chunk.text + after };
}

/** Takes a note with LF line endings, and its outline. */
export function markdownPassages(path: string, whole: string, outline: readonly Heading[]): Passage[] {
  const text = withoutData(whole).normalize();
  const pieces = chunkNote(text, text === whole ? outline : undefined).map(notePiece);
  if (!isLessonsFile(path)) return pieces;
  const lessons = parseLessons(text).map(({ heading, kind, date, tags, superseded, line, start, end }): Passage => {
    const own = text.slice(start, end).trimEnd();
    const lastLine = line + own.split("\n").length - 1;
    return { kind, date, tags, retired: superseded, headings: [heading], firstLine: line, lastLine, text: own };
  });
  const all = [...lessons, ...pieces].sort((a, b) => a.firstLine - b.firstLine);
  let lessonEnd = 0;
  return all.filter(({ kind, firstLine, lastLine }) => {
    if (kind !== "note") lessonEnd = lastLine;
    return kind !== "note" || firstLine > lessonEnd;
  });
}
