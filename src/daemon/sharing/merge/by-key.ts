/** Merges the lines between a header's two `---`. A key that at most one side changed keeps its bytes. */
import { isDeepStrictEqual } from "node:util";
import { HiveError } from "../../../common/errors.ts";
import { editKeys } from "../../text/frontmatter/edit-keys.ts";
import { readFrontmatter } from "../../text/frontmatter/read.ts";
import { changed, mergeByLine, rowsOf } from "./by-line.ts";
import { mergeByPiece, type Piece } from "./by-piece.ts";

/** Larger YAML is not parsed here, which leaves it to be merged as text. */
const MAX_PARSED_BYTES = 65_536;
const CONTINUATION = /^(?:[ \t\]}]|-\s)/;
const DATE = /^\d{4}-\d\d-\d\d/;

const fenced = (yaml: string) => `---\n${yaml}---\n`;

function dataOf(yaml: string): Record<string, unknown> | undefined {
  const header = readFrontmatter(fenced(yaml), MAX_PARSED_BYTES);
  return header?.problem ? undefined : header?.data;
}

function split(yaml: string): Piece[] {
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
  // Programs write these keys, so a difference is nobody's opinion.
  if (name === "id" && base === "") return remote;
  if (typeof ours === "string" && typeof theirs === "string" && DATE.test(ours) && DATE.test(theirs)) {
    if (name === "created" && base === "") return ours < theirs ? local : remote;
    if (name === "updated" || name === "modified") return ours > theirs ? local : remote;
  }
  return base === "" ? undefined : mergeByLine(base, local, remote);
}

/** Undefined on a conflict, which includes two sound headers that would make a broken one. */
export function mergeByKey(base: string, local: string, remote: string): string | undefined {
  if (local === base || remote === base || local === remote) return changed(base, local, remote);
  const pieces = mergeByPiece(split(base), split(local), split(remote), { merge: mergeKey, same: () => true });
  if (!pieces) return undefined;
  const tail = (yaml: string) => rowsOf(yaml).at(-1)?.lead ?? "";
  const merged = pieces.map(({ lead, text }) => lead + text).join("") + changed(tail(base), tail(local), tail(remote));
  return dataOf(merged) || !dataOf(local) || !dataOf(remote) ? merged : undefined;
}
