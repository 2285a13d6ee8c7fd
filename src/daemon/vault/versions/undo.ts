/** Works out what takes one logged change back, from the files as they are now. It writes nothing. */
import { errorCode } from "../../../common/errors.ts";
import type { ChangedFile, Obstacle } from "../../../common/protocol/activity.ts";
import { inSlices } from "../../async/slices.ts";
import { linesSince, revertLines } from "../../text/diff/revert.ts";
import { decodeNote, encodeNote } from "../../text/encoding.ts";
import type { VaultFile } from "../note.ts";
import type { ChangeLog, FileChange } from "./change-log.ts";
import { changeId, type LoggedFile } from "./change-reader.ts";

/** What one change did to one file. The two rows of a move are one of these. */
export interface FileEvent extends ChangedFile {
  /** The ids of its texts. Null where there was no file. */
  before: number | null;
  after: number | null;
  owner: LoggedFile["owner"];
}

/** A move of which only one row is given, because the other is hidden or purged, is a creation or a deletion. */
export function fileEvents(rows: readonly LoggedFile[]): FileEvent[] {
  const byPath = new Map(rows.map((row) => [row.path, row]));
  return rows.flatMap(({ path, before, after, owner, movedFrom, movedTo }): FileEvent[] => {
    if (movedTo !== null && byPath.has(movedTo)) return [];
    const source = movedFrom === null ? undefined : byPath.get(movedFrom);
    if (source) return [{ path, action: "moved", from: source.path, before: source.before, after, owner }];
    const action = after === null ? "deleted" : before === null ? "created" : "changed";
    return [{ path, action, before, after, owner }];
  });
}

/** Undefined for an attachment. */
export function asText(bytes: Buffer): ReturnType<typeof decodeNote> | undefined {
  try {
    return decodeNote(bytes, "");
  } catch (error) {
    if (errorCode(error) === "UNDECODABLE") return undefined;
    throw error;
  }
}

/** A file's event, and where later moves have taken the file. */
export interface UndoTarget extends FileEvent {
  now: string;
  lastMove: number | undefined;
}

export function undoTarget(changeLog: ChangeLog, id: number, event: FileEvent): UndoTarget {
  const move = event.action === "deleted" ? undefined : changeLog.read((log) => log.laterMoves(event.path, id)).at(-1);
  return { ...event, now: move?.to ?? event.path, lastMove: move?.id };
}

type Refusal = Omit<Obstacle, "path">;

const refusal = (reason: string, lines: Obstacle["lines"] = []): Refusal => ({ reason, lines });

function reverted(before: Buffer, after: Buffer, present: Buffer): Buffer | Refusal {
  if (present.equals(after) || present.equals(before)) return before;
  const [old, base, now] = [before, after, present].map(asText);
  if (!old || !base || !now) return refusal("it is not text, and it has changed since");
  const outcome = revertLines(old.text, base.text, now.text);
  if ("text" in outcome) return encodeNote(outcome.text, now.form);
  const { inTheWay } = outcome;
  return refusal(`the same lines were ${inTheWay.length > 0 ? "changed" : "removed"} since`, inTheWay);
}

function undoFile(
  changeLog: ChangeLog,
  target: UndoTarget,
  current: ReadonlyMap<string, VaultFile | undefined>,
): FileChange[] | Refusal {
  const { now: path, from, owner, lastMove } = target;
  const present = current.get(path);
  const [before, after] = [target.before, target.after].map((id) =>
    id === null ? null : changeLog.read((log) => log.text(id)),
  );
  if (before === undefined || after === undefined) return refusal("the change log no longer holds its text");
  if (before === null) {
    if (!present) return [];
    if (after?.equals(present.bytes)) return [{ path, before: present, after: undefined }];
    const [written, now] = [after && asText(after), asText(present.bytes)];
    return refusal(
      "that change created it, and it has changed since",
      written && now ? linesSince(written.text, now.text) : [],
    );
  }
  if (after === null) {
    if (!present) return [{ path, before: undefined, after: before, owner }];
    return present.bytes.equals(before) ? [] : refusal("another file has taken its place");
  }
  if (!present) return refusal("it was deleted or renamed since");
  const bytes = reverted(before, after, present.bytes);
  if ("reason" in bytes) return bytes;
  if (from === undefined) return bytes.equals(present.bytes) ? [] : [{ path, before: present, after: bytes }];
  if (lastMove && path !== target.path) return refusal(`it was moved again, so undo ${changeId(lastMove)} first`);
  if (current.get(from)) return refusal(`another file has taken its old place, ${from}`);
  return [
    { path: from, before: undefined, after: bytes, owner: present.owner, movedFrom: path },
    { path, before: present, after: undefined },
  ];
}

/** The writer's files, removals last, and the same in a person's terms. With any obstacle, none of them may be written. */
export async function planUndo(
  changeLog: ChangeLog,
  targets: readonly UndoTarget[],
  current: ReadonlyMap<string, VaultFile | undefined>,
) {
  const files: FileChange[] = [];
  const changed: ChangedFile[] = [];
  const obstacles: Obstacle[] = [];
  await inSlices(targets, (target) => {
    const outcome = undoFile(changeLog, target, current);
    if ("reason" in outcome) return void obstacles.push({ path: target.now, ...outcome });
    const [first] = outcome;
    if (!first) return;
    files.push(...outcome);
    const { path, before, after, movedFrom } = first;
    if (movedFrom !== undefined) changed.push({ path, action: "moved", from: movedFrom });
    else changed.push({ path, action: !after ? "deleted" : before ? "changed" : "created" });
  });
  return { files: files.sort((a, b) => Number(!a.after) - Number(!b.after)), changed, obstacles };
}
