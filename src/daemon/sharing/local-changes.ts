/** What has changed in a shared folder since Hive last looked, and which part of it another program made. */
import type { ObjectId } from "../notebook/git/objects.ts";
import { isWithin } from "../text/paths.ts";
import type { ChangeReader, LoggedFile } from "../vault/versions/change-reader.ts";
import type { FolderScan } from "./local-folder.ts";
import type { FolderParts } from "./parts.ts";
import { idOf, plainText } from "./plain-text.ts";

/** One state of a file. Both fields are null where there is no file. */
export interface FileState {
  id: ObjectId | null;
  text: string | null;
}

export interface SeenChange {
  path: string;
  now: FileState;
  /** The state that another program left, on which Hive may have built since. Absent if the change is all Hive's. */
  outside: FileState | undefined;
  /** The texts that the file had on the way. */
  passed: ObjectId[];
}

const NO_FILE: FileState = { id: null, text: null };

/** The writer's changes to the folder after change `last`, by path, oldest first. */
function loggedSince(reader: ChangeReader, last: number, folder: string): Map<string, LoggedFile[]> {
  const byPath = new Map<string, LoggedFile[]>();
  for (const id of reader.idsBetween(last + 1, Number.MAX_SAFE_INTEGER, {}).reverse()) {
    for (const row of reader.ofChange(id)) {
      const path = row.path.normalize("NFC");
      if (!isWithin(path, folder)) continue;
      const rows = byPath.get(path) ?? [];
      rows.push(row);
      byPath.set(path, rows);
    }
  }
  return byPath;
}

/** Undefined for a text that the log has lost, or that is no text. */
function loggedState(reader: ChangeReader, number: number | null, path: string): FileState | undefined {
  if (number === null) return NO_FILE;
  try {
    const bytes = reader.text(number);
    const text = bytes && plainText(bytes, path);
    return text === undefined ? undefined : { id: idOf(text), text };
  } catch {
    return undefined;
  }
}

/** Follows Hive's own changes back from the present state, to the state that was last seen or to another program's. */
function trace(reader: ChangeReader, rows: readonly LoggedFile[], path: string, was: ObjectId | null, now: FileState) {
  const passed: ObjectId[] = [];
  let state = now;
  for (const row of rows.toReversed()) {
    if (state.id === was) break;
    if (loggedState(reader, row.after, path)?.id !== state.id) continue;
    state = loggedState(reader, row.before, path) ?? state;
    if (state.id !== null) passed.push(state.id);
  }
  return { outside: state.id === was ? undefined : state, passed };
}

export async function changesSinceSeen(
  parts: FolderParts,
  scan: FolderScan,
  signal: AbortSignal,
): Promise<SeenChange[]> {
  const { database, writer, folder } = parts;
  const states = new Map<string, FileState>();
  for (const [path, { id, text }] of scan.readings) {
    if (id !== database.seen.get(path)?.id) states.set(path, { id, text: text ?? database.baseText(path) ?? "" });
  }
  for (const [path, { id }] of database.seen) {
    if (id !== null && !scan.readings.has(path) && !scan.isHeld(path)) states.set(path, NO_FILE);
  }
  if (states.size === 0) return [];
  for (const path of states.keys()) await writer.logged(path, signal);
  const { lastChange } = database.facts;
  return writer.changeLog.read((reader) => {
    const logged = lastChange === null ? undefined : loggedSince(reader, lastChange, folder);
    return [...states].map(([path, now]) => ({
      path,
      now,
      ...trace(reader, logged?.get(path) ?? [], path, database.seen.get(path)?.id ?? null, now),
    }));
  });
}
