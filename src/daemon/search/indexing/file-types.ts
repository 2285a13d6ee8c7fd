/** The types of file whose text is indexed. A new type is one more entry here, with a reader in `passages/`. */
import type { Stats } from "node:fs";
import { isNote } from "../../vault/walk.ts";
import { conversationPassages } from "../passages/conversation.ts";
import type { IndexOptions } from "../schema.ts";
import { type Extract, extractNote, extractPassages } from "./extract.ts";
import { type FileRead, type NoteText, readSource } from "./read-file.ts";

export interface FileType {
  matches(path: string): boolean;
  /** Gives the file's text, which literal and regex scans read too. */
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
