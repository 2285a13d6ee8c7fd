/**
 * Scans a shared folder, and tells edits from a return to the past. A note that may have gone back becomes a suspect,
 * and stays one until it is back or the user has answered. None of this needs the store, so an edit that waits to be
 * sent is judged once, when it is made.
 */
import { setTimeout } from "node:timers/promises";
import { errorMessage } from "../../common/errors.ts";
import type { GitEffects, GitPosition, GitWatch } from "./guards/git.ts";
import { changesSinceSeen, type FileState, type SeenChange } from "./local-changes.ts";
import { type FolderScan, LocalFolder } from "./local-folder.ts";
import { keepsLines } from "./merge/by-line.ts";
import type { FolderParts } from "./parts.ts";
import { hasText } from "./plain-text.ts";
import type { Suspect } from "./records.ts";

/** A backup is put back file by file, so a doubtful change is judged only once other programs have rested this long. */
const QUIET_MS = 400;
const MOST_RESCANS = 25;

/** A state that another program left. */
interface OutsideChange extends FileState {
  path: string;
  /** The text is one that the note has been shared with before, or had on the way to that. */
  isReturn: boolean;
  /** The team has a text for this note, and here it is gone or empty. */
  isLoss: boolean;
  /** Hive has changed the file since. */
  isBuiltOn: boolean;
}

export class FolderReview {
  /** Paths to read again. While there are any, the last scan is stale. */
  readonly announced = new Set<string>();
  /** When another program last changed the folder. */
  disturbedAt = -Infinity;
  private readonly local: LocalFolder;
  /** Undefined until Hive has had the folder in view. */
  private previous: FolderScan | undefined;

  constructor(
    private readonly parts: FolderParts,
    private readonly git: GitWatch,
  ) {
    this.local = new LocalFolder(parts);
  }

  /** What is found next happened while Hive was not looking. */
  loseSight(): void {
    this.previous = undefined;
  }

  isStale(): boolean {
    return this.announced.size > 0 || this.git.stamp() !== (this.parts.database.facts.git?.stamp ?? "");
  }

  /** Scans until git has left the files alone for a whole scan, and records what it saw. */
  async look(signal: AbortSignal): Promise<FolderScan> {
    const { database, writer } = this.parts;
    for (let rescans = 0; ; rescans++) {
      const announced = new Set(this.announced);
      this.announced.clear();
      const stamp = this.git.stamp();
      const lastChange = writer.changeLog.read((reader) => reader.idRange())?.[1] ?? 0;
      const scan = await this.local.scan(announced, signal);
      const changes = await changesSinceSeen(this.parts, scan, signal);
      const outside = changes.flatMap((change) => this.outsideChange(change) ?? []);
      const { position, effects } = await this.askGit(stamp, outside.length > 0 ? scan : undefined, signal);
      const mayRescan = rescans < MOST_RESCANS;
      if (outside.length > 0 && (await this.isDisturbed(stamp, outside, signal)) && mayRescan) continue;
      this.git.requireNoOperation();

      let newestFile = 0;
      for (const { changedAt } of scan.readings.values()) newestFile = Math.max(newestFile, changedAt);
      database.see(changes, this.suspectsAmong(outside, scan, effects), {
        lastChange,
        newestFile,
        git: position,
        folderIdentity: scan.identity ?? database.facts.folderIdentity,
      });
      this.previous = scan;
      return scan;
    }
  }

  private outsideChange({ path, outside, now }: SeenChange): OutsideChange | undefined {
    const { database } = this.parts;
    if (!outside || database.isTrusted(path, outside.id)) return undefined;
    const shared = database.lastShared(path);
    const isLoss = shared !== null && (outside.id === null || (hasText(shared) && !hasText(outside.id)));
    // Programs create a note empty, so a new empty one is not the return of an earlier one.
    const isBlank = shared === null && !hasText(outside.id);
    const isReturn = outside.id !== null && !isBlank && database.hadShared(path, outside.id);
    return { path, ...outside, isReturn, isLoss, isBuiltOn: now.id !== outside.id };
  }

  private async isDisturbed(stamp: string, outside: OutsideChange[], signal: AbortSignal): Promise<boolean> {
    if ((await this.git.outwaitCheckout(signal)) || this.git.stamp() !== stamp) return true;
    if (!outside.some(({ isReturn, isLoss }) => isReturn || isLoss)) return false;
    const rest = this.disturbedAt + QUIET_MS - performance.now();
    if (rest <= 0) return false;
    await setTimeout(rest, undefined, { signal });
    return true;
  }

  /** If git cannot be asked, the content alone decides. */
  private async askGit(
    stamp: string,
    scan: FolderScan | undefined,
    signal: AbortSignal,
  ): Promise<{ position: GitPosition | null; effects?: GitEffects }> {
    const { database, folder, log } = this.parts;
    const before = database.facts.git;
    if (stamp === "") return { position: null };
    if (stamp === before?.stamp) return { position: before };
    try {
      const position = await this.git.position(stamp, signal);
      if (!before || !scan) return { position };
      const onDisk = scan.found.get(folder)?.path ?? folder;
      return { position, effects: await this.git.effects(before, position, onDisk, signal) };
    } catch (error) {
      signal.throwIfAborted();
      log.warn({ folder, error: errorMessage(error) }, "cannot tell what git did to a shared folder");
      return { position: { branch: "", head: null, origin: null, ...before, stamp } };
    }
  }

  /** True if the folder is another one than at the last scan, such as a copy or an empty mount point. */
  private isAnotherFolder(scan: FolderScan): boolean {
    const { folderIdentity } = this.parts.database.facts;
    return folderIdentity !== null && folderIdentity !== scan.identity;
  }

  /** True if even the notes that did not change were all written anew, as when a copy is laid over them. */
  private isRewritten(scan: FolderScan): boolean {
    const { facts, seen } = this.parts.database;
    if (facts.newestFile === 0) return false;
    const unchanged = [...scan.readings].filter(([path, { id }]) => id === seen.get(path)?.id);
    return unchanged.length > 0 && unchanged.every(([, { changedAt }]) => changedAt > facts.newestFile);
  }

  /** Git replaces a file, so one that was saved in place is not its work, though it may have been committed since. */
  private isGitsWork({ path, id, isReturn, isBuiltOn }: OutsideChange, scan: FolderScan, git: GitEffects): boolean {
    if (id === null || isBuiltOn) return git.switched || git.lost.has(path) || (isReturn && !git.gained.has(path));
    return git.clean.has(path) && scan.readings.get(path)?.identity !== this.previous?.readings.get(path)?.identity;
  }

  /** The two halves of a move take nothing away. */
  private withoutMoves(outside: OutsideChange[]): OutsideChange[] {
    const before = ({ path }: OutsideChange) => this.parts.database.seen.get(path)?.id ?? null;
    const left = new Set(outside.filter(({ id }) => id === null).map(before));
    const came = new Set(outside.filter((change) => before(change) === null).map(({ id }) => id));
    return outside.filter((change) =>
      change.id === null ? !came.has(before(change)) : before(change) !== null || !left.has(change.id),
    );
  }

  private suspectsAmong(outside: OutsideChange[], scan: FolderScan, git: GitEffects | undefined): Suspect[] {
    if (outside.length === 0) return [];
    const { database } = this.parts;
    const isCopy = git?.replaced || this.isAnotherFolder(scan);
    // A search and replace writes every note too, so this alone does not make an unknown text doubtful.
    const isRewritten = this.isRewritten(scan);
    const byGit = new Set(git ? outside.filter((change) => this.isGitsWork(change, scan, git)) : []);
    const dropsLines = ({ path, text }: OutsideChange) => !keepsLines(text ?? "", database.baseText(path) ?? "");
    /** Git or a copy put this state here, and no new commit accounts for it. */
    const isPutBack = (change: OutsideChange) => {
      const { path, id, isReturn, isLoss } = change;
      if (!git || !byGit.has(change)) return isReturn || isLoss ? isCopy || isRewritten : isCopy && dropsLines(change);
      if (isReturn || (git.switched && (id !== null || isLoss))) return true;
      return (isCopy || git.lost.has(path) || !git.gained.has(path)) && (isLoss || dropsLines(change));
    };
    const putBack = new Set(outside.filter(isPutBack));

    const doubtful = this.withoutMoves(outside).filter(({ isReturn, isLoss }) => isReturn || isLoss);
    const hasReturn = doubtful.some(({ isReturn }) => isReturn);
    const wentBack =
      putBack.size > 0 ||
      (hasReturn && (doubtful.length > 1 || this.previous === undefined)) ||
      database.suspects().some(({ change }) => change !== "pulled");

    return outside.flatMap((change): Suspect[] => {
      const { path, id, text, isReturn, isLoss } = change;
      const found = { path, text, trusted: database.seen.get(path)?.id ?? null };
      if (wentBack && isLoss) return [{ ...found, change: id === null ? "missing" : "emptied" }];
      if (wentBack && isReturn) return [{ ...found, change: "earlier" }];
      const isNewNote = database.lastShared(path) === null;
      // An unknown text that is not safe in git may be somebody's work, so it is merged instead of replaced.
      if (putBack.has(change))
        return [{ ...found, change: "other", text: byGit.has(change) && !isNewNote ? text : null }];
      return byGit.has(change) && id !== null ? [{ ...found, change: "pulled" }] : [];
    });
  }
}
