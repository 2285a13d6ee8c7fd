/** Merges two versions of a note without ever writing markers. Texts have LF line endings and no BOM. */
import { posix } from "node:path";
import { locateFrontmatter } from "../../text/frontmatter/read.ts";
import { isLessonsFile } from "../../vault/lessons-file.ts";
import { holds } from "./additions.ts";
import { mergeByKey } from "./by-key.ts";
import { mergeByLesson } from "./by-lesson.ts";
import { changed, mergeByLine, rowsOf } from "./by-line.ts";

export interface MergedNote {
  text: string;
  /** Set on a true conflict: `text` is then remote's, and this is local's, for the conflict copy. */
  copy?: string;
}

/** `base` is undefined where both sides created the file. */
export function mergeNote(path: string, base: string | undefined, local: string, remote: string): MergedNote {
  if (local === remote || local === base) return { text: remote };
  if (remote === base) return { text: local };
  const text = mergeEnded(path, base === undefined ? undefined : ended(base), ended(local), ended(remote));
  if (text === undefined) return { text: remote, copy: local };
  const isOpen = (version = "") => version !== ended(version);
  return { text: changed(isOpen(base), isOpen(local), isOpen(remote)) ? text.replace(/\n$/, "") : text };
}

function ended(text: string): string {
  return text === "" || text.endsWith("\n") ? text : `${text}\n`;
}

function mergeEnded(path: string, base: string | undefined, local: string, remote: string): string | undefined {
  if (![".md", ".markdown", ".txt"].includes(posix.extname(path).toLowerCase())) {
    // Two files of data, one after the other, are not a file of data.
    return base === undefined && local !== remote ? undefined : mergeByLine(base ?? "", local, remote);
  }
  const [was, ours, theirs] = [split(base ?? ""), split(local), split(remote)];
  const lessons = isLessonsFile(path);
  if (base === undefined && !lessons && !areAkin(ours.body, theirs.body)) return undefined;
  const keys = mergeByKey(was.keys, ours.keys, theirs.keys);
  const body = (lessons ? mergeByLesson : mergeByLine)(was.body, ours.body, theirs.body);
  if (keys === undefined || body === undefined) return undefined;
  const fence = (which: "opening" | "closing") =>
    changed(was[which], ours[which], theirs[which]) || (keys && (theirs[which] || ours[which]));
  return fence("opening") + keys + fence("closing") + body;
}

function split(text: string): { opening: string; keys: string; closing: string; body: string } {
  const header = locateFrontmatter(text);
  if (!header) return { opening: "", keys: "", closing: "", body: text };
  const { opening, closing } = header;
  return {
    opening: text.slice(0, opening.next),
    keys: text.slice(opening.next, closing.start),
    closing: text.slice(closing.start, closing.next),
    body: text.slice(closing.next),
  };
}

/** Two new notes of one name are one note if they start alike, as from a template, or one holds the other. */
function areAkin(local: string, remote: string): boolean {
  const [ours, theirs] = [rowsOf(local), rowsOf(remote)];
  return ours[0]?.text === theirs[0]?.text || holds(ours, theirs) || holds(theirs, ours);
}
