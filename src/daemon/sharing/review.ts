/**
 * Scans a shared folder, and records each change with its verdict from `suspects.ts`. A suspect stays one until it is
 * back or the user has answered. None of this needs the store, so an edit that waits to be sent is judged once, when it
 * is made.
 */
import { setTimeout } from "node:timers/promises";
import { errorMessage } from "../../common/errors.ts";
import type { GitEffects, GitPosition, GitWatch } from "./guards/git.ts";
import { changesSinceSeen } from "./local-changes.ts";
import { type FolderScan, LocalFolder } from "./local-folder.ts";
import type { FolderParts } from "./parts.ts";
import { isReturnOrLoss, type OutsideChange, outsideChanges, suspectsAmong } from "./suspects.ts";

/** A backup is put back file by file, so a doubtful change is judged only once other programs have rested this long. */
const QUIET_MS = 400;
const MOST_RESCANS = 25;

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
      const lastChange = writer.changeLog.completeThrough();
      const scan = await this.local.scan(announced, signal);
      const changes = await changesSinceSeen(this.parts, scan, signal);
      const outside = outsideChanges(database, changes);
      const isAllHives = changes.every((change) => !change.outside);
      const { position, effects } = await this.askGit(stamp, isAllHives ? undefined : scan, signal);
      const mayRescan = rescans < MOST_RESCANS;
      if (outside.length > 0 && (await this.isDisturbed(stamp, outside, signal)) && mayRescan) continue;
      this.git.requireNoOperation();

      let newestFile = 0;
      for (const { changedAt } of scan.readings.values()) newestFile = Math.max(newestFile, changedAt);
      const suspects = suspectsAmong(database, changes, { scan, previous: this.previous, git: effects });
      database.see(changes, suspects, {
        lastChange,
        newestFile,
        git: position,
        folderIdentity: scan.identity ?? database.facts.folderIdentity,
      });
      this.previous = scan;
      return scan;
    }
  }

  /** True, after waiting for it, if git or another program may not have finished with the folder. */
  private async isDisturbed(stamp: string, outside: OutsideChange[], signal: AbortSignal): Promise<boolean> {
    if ((await this.git.outwaitCheckout(signal)) || this.git.stamp() !== stamp) return true;
    if (!outside.some(isReturnOrLoss)) return false;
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
}
