/** Git's objects as bytes: blobs, trees and commits. */
import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import { NotebookError } from "../failure.ts";
import { compareBytes, pathProblem } from "../names.ts";

/** A SHA-1, as 40 lowercase hex digits. */
export type ObjectId = string;

export interface GitObject {
  id: ObjectId;
  type: "commit" | "tree" | "blob";
  body: Buffer;
}

export interface Commit {
  tree: ObjectId;
  parent: ObjectId | undefined;
  /** A name, without an address. */
  author: string;
  /** Seconds since 1970. */
  time: number;
  message: string;
}

export function makeObject(type: GitObject["type"], body: Buffer): GitObject {
  return { id: createHash("sha1").update(`${type} ${body.length}\0`).update(body).digest("hex"), type, body };
}

/** The message is stored as it is. The author loses the characters that would end its header. */
export function encodeCommit({ tree, parent, author, time, message }: Commit): GitObject {
  const name = author.replace(/[<>\p{Cc}]+/gu, " ").trim() || "hive";
  const signature = `${name} <hive@localhost> ${Math.floor(time)} +0000`;
  const parentLine = parent === undefined ? "" : `parent ${parent}\n`;
  const text = `tree ${tree}\n${parentLine}author ${signature}\ncommitter ${signature}\n\n${message}`;
  return makeObject("commit", Buffer.from(text));
}

const HEADERS = /^tree ([0-9a-f]{40})\n(?:parent ([0-9a-f]{40})\n)?author ([^<\n]*)<[^>\n]*> (-?\d{1,12}) [^\n]*\n/;

/** Accepts any identity and further headers, such as a signature. A notebook's history has no merge commits. */
export function parseCommit(body: Buffer): Commit {
  const text = body.toString();
  const [, tree, parent, author, time] = HEADERS.exec(text) ?? [];
  if (tree === undefined || author === undefined) throw damaged("a commit is malformed or has several parents");
  const gap = text.indexOf("\n\n");
  return { tree, parent, author: author.trim(), time: Number(time), message: gap < 0 ? "" : text.slice(gap + 2) };
}

/** The failure for stored data that breaks its format. */
export function damaged(reason: string, cause?: unknown): NotebookError {
  const message = `The stored notebook is damaged: ${reason}. Restore the store from a backup or an earlier version.`;
  return new NotebookError("STORAGE_INTEGRITY", message, { cause });
}

/** The failure for stored data that is past a limit. */
export function pastLimit(what: string, setting: string): NotebookError {
  return new NotebookError(
    "STORAGE_INTEGRITY",
    `The stored notebook has ${what} than ${setting} allows. Raise that setting if you trust the store.`,
  );
}

export interface StoredEntry {
  name: string;
  /** What git sorts by: the name, with a slash after a folder's. */
  key: string;
  id: ObjectId;
  /** The entry as stored, one character a byte, so that a tree's body is a join. */
  stored: string;
}

const FILE = "100644 ";
const FOLDER = "40000 ";
const ID_BYTES = 20;

export function makeEntry(name: string, id: ObjectId, isFolder: boolean): StoredEntry {
  const bytes = Buffer.concat([Buffer.from(`${isFolder ? FOLDER : FILE}${name}\0`), Buffer.from(id, "hex")]);
  return { name, key: isFolder ? `${name}/` : name, id, stored: bytes.toString("latin1") };
}

export function encodeEntries(entries: readonly StoredEntry[]): Buffer {
  return Buffer.from(entries.map((entry) => entry.stored).join(""), "latin1");
}

/** `known` are the entries of a similar tree. Those that recur are returned as they are, and not checked again. */
export function parseEntries(body: Buffer, known: readonly StoredEntry[]): StoredEntry[] {
  const text = body.toString("latin1");
  const entries: StoredEntry[] = [];
  let next = 0;
  for (let at = 0; at < text.length; ) {
    const expected = known[next];
    const recurs = expected && text.slice(at, at + expected.stored.length) === expected.stored;
    const entry = recurs ? expected : parseEntry(body, at);
    if (compareBytes(entries.at(-1)?.key ?? "", entry.key) >= 0)
      throw damaged("a folder's names repeat or are unsorted");
    if (recurs) next++;
    else while (next < known.length && compareBytes(known[next]?.key ?? "", entry.key) <= 0) next++;
    entries.push(entry);
    at += entry.stored.length;
  }
  return entries;
}

function parseEntry(body: Buffer, at: number): StoredEntry {
  const nameEnd = body.indexOf(0, at);
  const end = nameEnd + 1 + ID_BYTES;
  if (nameEnd < 0 || end > body.length) throw damaged("a folder's listing is cut short");
  const stored = body.toString("latin1", at, end);
  const mode = [FILE, FOLDER].find((candidate) => stored.startsWith(candidate));
  if (mode === undefined) throw damaged("it holds a link, an executable or something else that is not a plain file");
  const nameBytes = body.subarray(at + mode.length, nameEnd);
  if (!isUtf8(nameBytes)) throw damaged("a name is not UTF-8");
  const name = nameBytes.toString();
  const problem = name.includes("/") ? "has a slash in its name" : pathProblem(name);
  if (problem) throw damaged(`${JSON.stringify(name.slice(0, 255))} ${problem}`);
  return { name, key: mode === FOLDER ? `${name}/` : name, id: body.toString("hex", nameEnd + 1, end), stored };
}
