/**
 * Decides which of another program's changes may be a return to the past. There are three reasons to think so:
 *
 * 1. Git wrote the file, and no new commit accounts for that.
 * 2. A copy took the folder's place, or was laid over it.
 * 3. A note has an earlier text, and that was found at start or together with another return or loss.
 *
 * Once there is one reason, every return is a suspect, and so is all that takes text away. Anything else is an edit.
 */
import type { SharingDatabase } from "./database.ts";
import type { GitEffects } from "./guards/git.ts";
import type { FileState, SeenChange } from "./local-changes.ts";
import type { FolderScan } from "./local-folder.ts";
import { keepsLines } from "./merge/by-line.ts";
import { hasText } from "./plain-text.ts";
import type { Suspect } from "./records.ts";

/** The state in which another program left a file. */
export interface OutsideChange extends FileState {
  path: string;
  /** The file's id at the last scan. */
  was: FileState["id"];
  /** The text is one that the note has been shared with before, or had on the way to that. */
  isReturn: boolean;
  /** The team has a text for this note, and here it is gone or empty. */
  isLoss: boolean;
  /** Hive has changed the file since. */
  isBuiltOn: boolean;
}

/** What is known about how the changes came about. */
interface Circumstances {
  scan: FolderScan;
  /** The scan before. Undefined at start, and after the vault was missing. */
  previous: FolderScan | undefined;
  /** Undefined if git has not run since the last scan. */
  git: GitEffects | undefined;
}

export const isReturnOrLoss = ({ isReturn, isLoss }: OutsideChange) => isReturn || isLoss;

/** Leaves out Hive's own changes, and files that are back at a trusted state. */
export function outsideChanges(database: SharingDatabase, changes: readonly SeenChange[]): OutsideChange[] {
  return changes.flatMap(({ path, outside, now }) => {
    if (!outside || database.isTrusted(path, outside.id)) return [];
    const { id, text } = outside;
    const shared = database.lastShared(path);
    // Programs create a note empty, so a new empty one is not the return of an earlier one.
    const isNewAndBlank = shared === null && !hasText(id);
    return {
      path,
      id,
      text,
      was: database.seen.get(path)?.id ?? null,
      isReturn: id !== null && !isNewAndBlank && database.hadShared(path, id),
      isLoss: id === null || (hasText(shared) && !hasText(id)),
      isBuiltOn: now.id !== id,
    };
  });
}

/** True if the change leaves the team without a note or a line that it has. */
function takesAway(database: SharingDatabase, { path, text, isLoss }: OutsideChange): boolean {
  return isLoss || !keepsLines(text ?? "", database.baseText(path) ?? "");
}

function isWrittenByGit({ path, id, isReturn, isBuiltOn }: OutsideChange, { scan, previous, git }: Circumstances) {
  if (!git) return false;
  // The file that the program left is not there to be examined, so only the commits can tell.
  if (id === null || isBuiltOn) return git.switched || git.lost.has(path) || (isReturn && !git.gained.has(path));
  // Git replaces a file, so one that was saved in place is not its work, though it may have been committed since.
  return git.clean.has(path) && scan.readings.get(path)?.identity !== previous?.readings.get(path)?.identity;
}

/** True if the folder or its repository is another one than at the last scan, such as a copy or an empty mount point. */
function isReplaced({ facts }: SharingDatabase, { scan, git }: Circumstances): boolean {
  return git?.replaced === true || (facts.folderIdentity !== null && facts.folderIdentity !== scan.identity);
}

/** True if even the notes that did not change were all written anew, as when a copy is laid over them. */
function isOverlaid({ facts, seen }: SharingDatabase, { scan, previous }: Circumstances): boolean {
  if (facts.newestFile === 0) return false;
  // A teammate's note counts as seen when it arrives, so only the scan before shows that it changed.
  const unchanged = [...scan.readings].filter(([path, { id }]) =>
    [seen, previous?.readings ?? seen].every((earlier) => earlier.get(path)?.id === id),
  );
  return unchanged.length > 0 && unchanged.every(([, { changedAt }]) => changedAt > facts.newestFile);
}

/** The two halves of a move take nothing away. */
function withoutMoves(changes: readonly OutsideChange[]): OutsideChange[] {
  const left = new Set(changes.filter(({ id }) => id === null).map(({ was }) => was));
  const came = new Set(changes.filter(({ was }) => was === null).map(({ id }) => id));
  return changes.filter(({ id, was }) => !(id === null && came.has(was)) && !(was === null && left.has(id)));
}

/** The third reason. A single return under Hive's eyes is an edit, such as a task that is unticked. */
function hasTellingReturn(changes: readonly OutsideChange[], { previous }: Circumstances): boolean {
  const doubtful = withoutMoves(changes).filter(isReturnOrLoss);
  return doubtful.some(({ isReturn }) => isReturn) && (doubtful.length > 1 || previous === undefined);
}

/** A removal that waits to be sent may be half of a move, whose other half went when the vault went back. */
function unsentRemovals({ bases }: SharingDatabase, { scan }: Circumstances): Suspect[] {
  const present = new Set(scan.files.values());
  return scan.changes.flatMap(({ path, text }): Suspect[] => {
    const trusted = bases.get(path)?.local;
    return text === null && trusted && !present.has(trusted) ? [{ path, text, trusted, change: "missing" }] : [];
  });
}

export function suspectsAmong(
  database: SharingDatabase,
  seenChanges: readonly SeenChange[],
  circumstances: Circumstances,
): Suspect[] {
  if (!seenChanges.some(({ outside }) => outside)) return [];
  const changes = outsideChanges(database, seenChanges);
  const { git } = circumstances;
  const replaced = isReplaced(database, circumstances);
  const overlaid = isOverlaid(database, circumstances);
  const byGit = new Set(changes.filter((change) => isWrittenByGit(change, circumstances)));

  /** The first two reasons. */
  function isPutBack(change: OutsideChange): boolean {
    if (replaced && (change.isReturn || takesAway(database, change))) return true;
    // Git may have taken the note back before another program edited it.
    const isAfterGit = !byGit.has(change) && (git?.switched || git?.lost.has(change.path));
    if (isAfterGit && !isReturnOrLoss(change) && takesAway(database, change)) return true;
    // A search and replace writes every note too, so an overlay does not make an unknown text doubtful.
    if (!git || !byGit.has(change)) return overlaid && isReturnOrLoss(change);
    const hasNewCommit = git.gained.has(change.path) && !git.lost.has(change.path);
    return change.isReturn || git.switched || (!hasNewCommit && takesAway(database, change));
  }

  const putBack = new Set(changes.filter(isPutBack));
  const isPaused = database.suspects().some(({ change }) => change !== "pulled");
  const hasReason = putBack.size > 0 || hasTellingReturn(changes, circumstances);
  const wentBack = hasReason || isPaused;

  const suspects = changes.flatMap((change): Suspect[] => {
    const { path, id, text, was, isReturn, isLoss } = change;
    const suspect = { path, text, trusted: was };
    if (wentBack && isLoss) return [{ ...suspect, change: id === null ? "missing" : "emptied" }];
    if (wentBack && isReturn) return [{ ...suspect, change: "earlier" }];
    if (putBack.has(change) || (hasReason && !byGit.has(change) && takesAway(database, change))) {
      // An unknown text may be somebody's work. Unless git holds it, `restore` merges it instead of replacing it.
      const mayBeReplaced = byGit.has(change) && database.lastShared(path) !== null;
      return [{ ...suspect, change: "other", text: mayBeReplaced ? text : null }];
    }
    return byGit.has(change) && id !== null ? [{ ...suspect, change: "pulled" }] : [];
  });
  if (!hasReason && !replaced && !git?.switched) return suspects;
  const listed = new Set(suspects.map(({ path }) => path));
  return [...suspects, ...unsentRemovals(database, circumstances).filter(({ path }) => !listed.has(path))];
}
