import { basename } from "node:path";
import { isProse, scanLines } from "../../../common/markdown/scanner.ts";
import type { DocumentInfo } from "../../../common/protocol/editor.ts";
import { startOf } from "../../../common/wording.ts";
import type { DocumentEntry } from "./database.ts";

const TITLE_CHARACTERS = 50;

function firstWords(text: string): string {
  for (const line of scanLines(text)) {
    const words = isProse(line) && (line.heading?.text ?? line.text.slice(line.item?.content ?? 0)).trim();
    if (words && /[\p{L}\p{N}]/u.test(words)) return startOf(words, TITLE_CHARACTERS).trimEnd();
  }
  return "Untitled";
}

/** A scratch document without a title of its own goes by the first words of its `beginning`. */
export function describe({ id, kind, path, title }: DocumentEntry, beginning: () => string): DocumentInfo {
  const name = path === null ? (title ?? firstWords(beginning())) : basename(path).replace(/\.md$/i, "");
  return { id, kind, title: name, path, readOnly: false, save: "saved", problem: null, suggestionsOnly: false };
}
