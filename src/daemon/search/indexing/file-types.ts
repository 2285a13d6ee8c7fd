/** The types of file whose text is indexed. A new type is one more entry here. PDFs take too long, and go through `pdf/`. */
import type { Stats } from "node:fs";
import { joinParts } from "../../text/attachment-text.ts";
import { canvasCards } from "../../text/canvas.ts";
import { canvasLinks, isCanvas } from "../../text/markdown/canvas-links.ts";
import { isNote } from "../../vault/walk.ts";
import { conversationPassages } from "../passages/conversation.ts";
import type { IndexOptions } from "../schema.ts";
import { type Extract, extractAttachment, extractNote, extractPassages } from "./extract.ts";
import { type FileRead, type NoteText, readSource } from "./read-file.ts";

export interface FileType {
  matches(path: string): boolean;
  load(file: string, stats: Stats, options: IndexOptions): FileRead;
  extract(path: string, source: NoteText, options: IndexOptions): Extract;
}

const loadText: FileType["load"] = (file, stats, { maxNoteBytes }) => readSource(file, stats, maxNoteBytes);

const FILE_TYPES: Record<IndexOptions["source"], readonly FileType[]> = {
  vault: [
    {
      matches: isNote,
      load: loadText,
      extract: (path, source, { maxFrontmatterBytes }) => extractNote(path, source, maxFrontmatterBytes),
    },
    {
      matches: isCanvas,
      load: loadText,
      extract: (path, { text }) => extractAttachment(path, joinParts(canvasCards(text)), canvasLinks(text)),
    },
  ],
  conversations: [
    {
      matches: isNote,
      load: loadText,
      extract: (path, source) => extractPassages(path, source, conversationPassages(source.text)),
    },
  ],
};

export function fileTypeOf({ source }: IndexOptions, path: string): FileType | undefined {
  return FILE_TYPES[source].find(({ matches }) => matches(path));
}
