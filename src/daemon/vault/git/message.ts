/** Commit messages. Their last paragraph is Hive's alone, and no text from a user can pass for part of it. */
import * as z from "zod";
import { parseJson } from "../../../common/json.ts";
import { startOf } from "../../../common/wording.ts";
import type { OwedCommit } from "../write/journal.ts";

const MAX_SUBJECT = 200;
const MAX_CLIENT = 100;
const Pair = z.tuple([z.string(), z.string()]);

/** What vault_commit adds to a commit. */
export interface Signature {
  message: string;
  client: string;
}

function oneLine(text: string, max: number): string {
  const flat = text.replace(/[\p{Cc}\p{Zl}\p{Zp}]+/gu, " ").trim();
  return flat.length > max ? `${startOf(flat, max - 1)}…` : flat;
}

function clientName(name: string): string {
  return oneLine(name, MAX_CLIENT) || "unknown";
}

/** Quotes the lines that read as our trailers, and those at which git stops looking for trailers. */
function defuse(line: string): string {
  const clean = line.replace(/[^\P{Cc}\t]/gu, " ");
  return /^\s*(hive-[\w-]+\s*:|---(\s|$))|- >8 -/i.test(clean) ? `> ${clean}` : clean;
}

function describe(changes: readonly OwedCommit[], signature: Signature | undefined): string {
  if (signature) {
    const [first = "", ...rest] = signature.message.trim().split(/\r\n|[\r\n\u0085\u2028\u2029]/);
    const subject = oneLine(first.replace(/^vault:\s*/, ""), Number.POSITIVE_INFINITY) || "batch update";
    return `${subject}\n\n${rest.map(defuse).join("\n")}`.trimEnd();
  }
  const subjects = new Set(changes.map((change) => change.subject));
  const paths = new Set(changes.map((change) => change.path));
  const batch = `deferred commit ${paths.size === 1 ? [...paths].join() : `(${paths.size} paths)`}`;
  return oneLine(subjects.size === 1 ? [...subjects].join() : batch, MAX_SUBJECT);
}

/**
 * `Hive-Client` names each client once. `Hive-Change` is the JSON pair of a client and a vault path that it changed,
 * and `Hive-Move` that of an old path and a new one.
 */
export function commitMessage(changes: readonly OwedCommit[], signature?: Signature): string {
  const clients = [...changes.map((change) => change.author), ...(signature ? [signature.client] : [])];
  const pair = (...values: string[]) =>
    JSON.stringify(values).replace(
      /[\u0085\u2028\u2029]/g,
      (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`,
    );
  const trailers = new Set([
    ...clients.map((client) => `Hive-Client: ${clientName(client)}`),
    ...changes.map((change) => `Hive-Change: ${pair(clientName(change.author), change.path)}`),
    ...changes.flatMap(({ path, movedTo }) => (movedTo ? [`Hive-Move: ${pair(path, movedTo)}`] : [])),
  ]);
  return `vault: ${describe(changes, signature)}\n\n${[...trailers].join("\n")}\n`;
}

export function moveSubject(from: string, to: string): string {
  return `move ${from} to ${to}`;
}

function trailerValues(message: string, name: string): string[] {
  const lines = message.trimEnd().split("\n\n").at(-1)?.split("\n") ?? [];
  return lines.filter((line) => line.startsWith(`${name}: `)).map((line) => line.slice(name.length + 2));
}

function trailerPairs(message: string, name: string): [string, string][] {
  // Anybody can write a commit message.
  return trailerValues(message, name)
    .map((value) => Pair.safeParse(parseJson(value)).data)
    .filter((pair) => pair !== undefined);
}

/** The clients that changed a path in this commit. None where it was somebody's edit outside Hive. */
export function clientsOf(message: string, path: string): string[] {
  const changes = trailerPairs(message, "Hive-Change");
  if (changes.length === 0) return trailerValues(message, "Hive-Client");
  return changes.filter(([, changed]) => changed.normalize("NFC") === path.normalize("NFC")).map(([client]) => client);
}

/** Each old path with its new one. */
export function movesOf(message: string): [string, string][] {
  return trailerPairs(message, "Hive-Move");
}
