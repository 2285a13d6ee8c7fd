/** Merges two versions of a note without ever writing markers. Texts have LF line endings and no BOM. */
import { posix } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { HiveError } from "../../../common/errors.ts";
import { editKeys } from "../../text/frontmatter/edit-keys.ts";
import { locateFrontmatter, readFrontmatter } from "../../text/frontmatter/read.ts";
import { parseLessons } from "../../text/markdown/lessons.ts";
import { isLessonsFile } from "../../vault/paths.ts";
import { changed, holds, mergeByLine, rowsOf } from "./by-line.ts";
import { mergeByPiece, type Piece, type PieceRules } from "./by-piece.ts";

/** Larger YAML is not parsed here, which leaves it to be merged as text. */
const MAX_PARSED_BYTES = 65_536;
const CONTINUATION = /^(?:[ \t\]}]|-\s)/;
const DATE = /^\d{4}-\d\d-\d\d/;

const fenced = (yaml: string) => `---\n${yaml}---\n`;

function dataOf(yaml: string): Record<string, unknown> | undefined {
  const header = readFrontmatter(fenced(yaml), MAX_PARSED_BYTES);
  return header?.problem ? undefined : header?.data;
}

function splitKeys(yaml: string): Piece[] {
  const pieces: Piece[] = [];
  for (const { lead, text } of rowsOf(yaml).slice(0, -1)) {
    const last = pieces.at(-1);
    if (last && CONTINUATION.test(text)) last.text += lead + text;
    else
      pieces.push({ name: text.startsWith("#") ? text : text.split(/:\s/, 1).join().replace(/["']/g, ""), lead, text });
  }
  return pieces;
}

function mergeLists(name: string, source: string, base: unknown[], local: unknown[], remote: unknown[]) {
  const has = (list: unknown[], item: unknown) => list.some((other) => isDeepStrictEqual(item, other));
  const items = [
    ...remote.filter((item) => has(local, item) || !has(base, item)),
    ...local.filter((item) => !has(remote, item) && !has(base, item)),
  ];
  try {
    return editKeys(fenced(source), { set: { [name]: items }, unset: [] }, MAX_PARSED_BYTES).slice(4, -4);
  } catch (error) {
    if (error instanceof HiveError) return undefined;
    throw error;
  }
}

function mergeKey(base: string, local: string, remote: string, name: string): string | undefined {
  if (local === base || remote === base) return changed(base, local, remote);
  const [was, ours, theirs] = [base, local, remote].map((yaml) => dataOf(yaml)?.[name]);
  if (ours === undefined || theirs === undefined) return base === "" ? undefined : mergeByLine(base, local, remote);
  if (isDeepStrictEqual(ours, theirs) || isDeepStrictEqual(ours, was)) return remote;
  if (isDeepStrictEqual(theirs, was)) return local;
  if (Array.isArray(ours) && Array.isArray(theirs)) {
    return mergeLists(name, remote, Array.isArray(was) ? was : [], ours, theirs);
  }
  // Programs write these keys, so a difference between the sides is no conflict.
  if (name === "id" && base === "") return remote;
  if (typeof ours === "string" && typeof theirs === "string" && DATE.test(ours) && DATE.test(theirs)) {
    if (name === "created" && base === "") return ours < theirs ? local : remote;
    if (name === "updated" || name === "modified") return ours > theirs ? local : remote;
  }
  return base === "" ? undefined : mergeByLine(base, local, remote);
}

/** Undefined on a conflict, which includes two sound headers that would make a broken one. */
function mergeByKey(base: string, local: string, remote: string): string | undefined {
  if (local === base || remote === base || local === remote) return changed(base, local, remote);
  const pieces = mergeByPiece(splitKeys(base), splitKeys(local), splitKeys(remote), {
    merge: mergeKey,
    same: () => true,
  });
  if (!pieces) return undefined;
  const tail = (yaml: string) => rowsOf(yaml).at(-1)?.lead ?? "";
  const merged = pieces.map(({ lead, text }) => lead + text).join("") + changed(tail(base), tail(local), tail(remote));
  return dataOf(merged) || !dataOf(local) || !dataOf(remote) ? merged : undefined;
}

const LONE_TITLE = /^\s*# .*\n$/;

const RULES: PieceRules = {
  merge: mergeByLine,
  // Two people may give different lessons one title on one day. Each keeps its own.
  same(local, remote) {
    if (!local.startsWith("###")) return true;
    const unmarked = (text: string) => rowsOf(text).filter((row) => !row.text.startsWith("**Superseded:**"));
    const [ours, theirs] = [unmarked(local), unmarked(remote)];
    return holds(ours, theirs) || holds(theirs, ours);
  },
};

/** The text above the first lesson; then each lesson, and each stretch between two; then the last blank lines. */
function splitLessons(text: string): { intro: string; pieces: Piece[]; tail: string } {
  const cuts = [...new Set([...parseLessons(text).flatMap(({ start, end }) => [start, end]), text.length])];
  let tail = "";
  const [intro, ...pieces] = cuts.map((end, at) => {
    const stretch = text.slice(cuts[at - 1] ?? 0, end);
    const lead = tail;
    tail = rowsOf(stretch).at(-1)?.lead ?? "";
    return { name: stretch.split("\n", 1).join().trim(), lead, text: stretch.slice(0, stretch.length - tail.length) };
  });
  return { intro: intro?.text ?? "", pieces, tail };
}

/** Undefined on a conflict. */
function mergeByLesson(base: string, local: string, remote: string): string | undefined {
  const [was, ours, theirs] = [splitLessons(base), splitLessons(local), splitLessons(remote)];
  // Each first capture generates a title, from the project's name as its caller typed it.
  const generated = base === "" && LONE_TITLE.test(ours.intro) && LONE_TITLE.test(theirs.intro);
  const intro = generated ? theirs.intro : mergeByLine(was.intro, ours.intro, theirs.intro);
  const pieces = mergeByPiece(was.pieces, ours.pieces, theirs.pieces, RULES);
  if (intro === undefined || !pieces) return undefined;
  return intro + pieces.map(({ lead, text }) => lead + text).join("") + changed(was.tail, ours.tail, theirs.tail);
}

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
  const [was, ours, theirs] = [splitNote(base ?? ""), splitNote(local), splitNote(remote)];
  const lessons = isLessonsFile(path);
  if (base === undefined && !lessons && !areAkin(ours.body, theirs.body)) return undefined;
  const keys = mergeByKey(was.keys, ours.keys, theirs.keys);
  const body = (lessons ? mergeByLesson : mergeByLine)(was.body, ours.body, theirs.body);
  if (keys === undefined || body === undefined) return undefined;
  const fence = (which: "opening" | "closing") =>
    changed(was[which], ours[which], theirs[which]) || (keys && (theirs[which] || ours[which]));
  return fence("opening") + keys + fence("closing") + body;
}

function splitNote(text: string): { opening: string; keys: string; closing: string; body: string } {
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
