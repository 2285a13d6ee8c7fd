/** Keeps the text of a file such as CLAUDE.md in a note, between two comments by which a later import finds it again. */
import { appendText, lineEnding, withLineEnding } from "./lines.ts";

export function withImportedText(
  note: string,
  name: string,
  text: string,
): { text: string; change: "added" | "updated" | "none" } {
  const label = name.replace(/--+|[<>\p{Cc}]/gu, "-");
  const [opening, closing] = [`<!-- imported from ${label} -->`, `<!-- end of ${label} -->`];
  const body = withLineEnding(text.replaceAll(closing, "").trim(), lineEnding(note));
  const block = [opening, body, closing].join(lineEnding(note).repeat(2));
  const start = note.indexOf(opening);
  const end = start < 0 ? -1 : note.indexOf(closing, start);
  if (end < 0) {
    // AGENTS.md is often a copy of CLAUDE.md.
    return note.includes(body)
      ? { text: note, change: "none" }
      : { text: appendText(note, `\n${block}\n`), change: "added" };
  }
  const updated = note.slice(0, start) + block + note.slice(end + closing.length);
  return { text: updated, change: updated === note ? "none" : "updated" };
}
