/** One round of keeping a folder in step: scan, check, send, then receive. */
import { statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import type { Head } from "../notebook/remote/remote.ts";
import { findRepository, isLocked } from "../vault/git/repository.ts";
import type { LocalChange, PauseQuestion, SharingSide } from "./database.ts";
import { type GitState, GitWatch, outdatedByPull } from "./guards/git.ts";
import { lossQuestion, noteLosses, recentLosses } from "./guards/mass-deletion.ts";
import { type FolderScan, LocalFolder } from "./local-folder.ts";
import type { FolderParts, Skipped } from "./parts.ts";
import { EMPTY, hasText, remoteText } from "./plain-text.ts";
import { arrivals, Receiver } from "./receive.ts";
import { RemoteHistory } from "./remote-history.ts";
import { send, settleSent } from "./send.ts";

export type PauseChoice = "restore" | "accept";

/** The folder is looked through this often even unannounced, in case the watcher missed something. */
const RESCAN_MS = 60_000;
/** An older lock on git's index was left by a crash. */
const LONGEST_CHECKOUT_MS = 60_000;
const LOCK_WAIT_MS = 5000;
const LOCK_POLL_MS = 25;

/** Ends a pass. Without a question, the cause goes away by itself. */
export class Pause extends Error {
  constructor(
    message: string,
    readonly question: PauseQuestion | null = null,
  ) {
    super(message);
  }
}

/** The user's answer to the open question. Without an answer, `about` is undefined. */
interface PauseAnswer {
  about: PauseQuestion["about"] | undefined;
  restore: boolean;
  /** The side whose deletions may go through. */
  accepted: string | undefined;
  /** Where git stood when a question about git was answered. */
  gitMark: string | undefined;
}

/** The vault's folder and the notebook, as last read. */
interface Sides {
  scan: FolderScan;
  head: Head;
}

/** Both sides once the local changes are sent. */
interface Round extends Sides {
  refused: Skipped[];
  /** The conflict copies that this machine made. */
  copies: Set<string>;
  remoteHistory(upTo: Head): Promise<RemoteHistory>;
}

const asking = (question: PauseQuestion) => new Pause(question.text, question);

/** Only one `run` may be under way at a time. */
export class FolderSync {
  scan: FolderScan | undefined;
  /** What the other side could not take, in either direction. */
  refused: Skipped[] = [];
  pending = 0;
  /** Paths to read again. While there are any, the last scan is stale. */
  readonly announced = new Set<string>();
  private readonly local: LocalFolder;
  private readonly git: GitWatch;
  private scannedAt = 0;
  /** The state of git when the last scan began. */
  private scannedWith: GitState | undefined;
  /** The notebook's folder, as of a pass that left nothing to do. */
  private inStepWith: string | undefined;

  constructor(private readonly parts: FolderParts) {
    this.local = new LocalFolder(parts);
    this.git = new GitWatch(parts.settings.vaultPath);
  }

  async run(signal: AbortSignal, choice?: PauseChoice): Promise<void> {
    const { database, notebook, folder, vault } = this.parts;
    const agreed = this.inStepWith;
    this.inStepWith = undefined;
    if (!vault.exists()) throw new Pause(`The vault at ${vault.root} is missing. Sharing goes on once it is back.`);
    const answer = this.answerFrom(choice);
    this.checkGit(answer.gitMark);

    const stale = !agreed || this.announced.size > 0 || Date.now() - this.scannedAt > RESCAN_MS;
    const scan = stale || !this.scan ? await this.rescan(signal) : this.scan;
    const head = await notebook.remote.load({ signal });
    if (!stale && database.facts.sent.length === 0 && head.tree.subtree(folder).id === agreed) {
      this.inStepWith = agreed;
      return;
    }

    const sides = await this.catchUp({ scan, head }, stale, answer, signal);
    sides.scan = await this.repairBaselines(sides, answer, signal);
    this.checkDeletions(sides, answer);
    const round = await this.sendChanges(sides, answer, signal);
    if (answer.accepted !== "remote") noteLosses("remote", this.parts, round.scan, round.head.tree);
    const complete = await this.receiveChanges(round, signal);
    this.recordOutcome(round, agreed, complete);
  }

  private answerFrom(choice: PauseChoice | undefined): PauseAnswer {
    const about = choice && this.parts.database.facts.question?.about;
    return {
      about,
      restore: choice === "restore",
      accepted: choice === "accept" ? (about === "git" ? "local" : about) : undefined,
      gitMark: about === "git" ? this.git.mark() : undefined,
    };
  }

  /** Deals with a wiped store and with publications whose answer was lost, and reads again what is then out of date. */
  private async catchUp(
    { scan, head }: Sides,
    justScanned: boolean,
    answer: PauseAnswer,
    signal: AbortSignal,
  ): Promise<Sides> {
    const { database, notebook } = this.parts;
    if (head.generation < database.facts.generation) this.startAfresh(answer.about === "store");
    const landed = await settleSent(this.parts, head, signal);
    return {
      head: landed ? await notebook.remote.load({ signal }) : head,
      scan: landed || !justScanned || answer.about === "store" ? await this.rescan(signal) : scan,
    };
  }

  /** Undoes a late git pull, and restores what the user asked for. Returns a scan that git did not disturb. */
  private async repairBaselines(
    sides: Sides,
    { about, restore, gitMark }: PauseAnswer,
    signal: AbortSignal,
  ): Promise<FolderScan> {
    const scan = await this.steadyScan(sides.scan, gitMark, signal);
    const outdated = await this.dropOutdated(scan, sides.head, Boolean(about), signal);
    const restoring = about && restore;
    if (restoring) await this.restore(about, scan, sides.head, signal);
    return outdated || restoring ? this.steadyScan(await this.rescan(signal), gitMark, signal) : scan;
  }

  /** Pauses on a mass deletion that the user has not accepted. Otherwise the open question is closed. */
  private checkDeletions({ scan, head }: Sides, { accepted, gitMark }: PauseAnswer): void {
    const { database } = this.parts;
    if (gitMark !== undefined) database.note({ gitMark });
    this.checkLosses(["local", "remote"], accepted, scan, head);
    if (accepted) database.forgetLosses();
    database.note({ question: null });
  }

  private async sendChanges(
    { scan, head }: Sides,
    { about, accepted }: PauseAnswer,
    signal: AbortSignal,
  ): Promise<Round> {
    const { database, notebook } = this.parts;
    const since = about ? 0 : database.facts.generation;
    const remoteHistory = (upTo: Head) => RemoteHistory.read(notebook.remote, upTo.generation - since, signal);
    if (scan.changes.length === 0) return { scan, head, refused: [], copies: new Set(), remoteHistory };
    if (accepted !== "local") noteLosses("local", this.parts, scan, head.tree);
    const contested = scan.changes.some(({ path }) => head.tree.get(path) !== database.bases.get(path)?.remote);
    const sent = await send(this.parts, scan.changes, contested ? await remoteHistory(head) : undefined, signal);
    this.pending = 0;
    this.checkLosses(["remote"], accepted, scan, sent.head);
    return { ...sent, scan, remoteHistory };
  }

  private recordOutcome({ scan, head, refused }: Round, agreed: string | undefined, complete: boolean): void {
    const { database, folder } = this.parts;
    const remoteFolder = head.tree.subtree(folder).id;
    this.refused = refused;
    const moved = scan.changes.length > 0 || remoteFolder !== agreed;
    database.note({ generation: head.generation, ...(moved && { lastSync: new Date().toISOString() }) });
    if (complete && refused.length === 0) this.inStepWith = remoteFolder;
  }

  private async rescan(signal: AbortSignal): Promise<FolderScan> {
    const announced = new Set(this.announced);
    this.announced.clear();
    this.scannedAt = Date.now();
    this.scannedWith = this.git.gitState();
    this.scan = await this.local.scan(announced, signal);
    this.pending = this.scan.changes.length;
    return this.scan;
  }

  /** Scans again until git has left the files alone from the start of a scan until now. */
  private async steadyScan(
    first: FolderScan,
    answeredMark: string | undefined,
    signal: AbortSignal,
  ): Promise<FolderScan> {
    for (let scan = first; ; scan = await this.rescan(signal)) {
      if (scan.changes.length > 0 && (await this.outwaitGit(signal))) scan = await this.rescan(signal);
      this.checkGit(answeredMark);
      if (this.scannedWith && !this.git.changedSince(this.scannedWith)) return scan;
    }
  }

  /**
   * Makes what a late pull brought the baseline, so that the notebook's deletion arrives once more. True if there was any.
   * An answer to a question is about the folder as it stands, and drops nothing.
   */
  private async dropOutdated(
    scan: FolderScan,
    { tree }: Head,
    answered: boolean,
    signal: AbortSignal,
  ): Promise<boolean> {
    const { database } = this.parts;
    const since = database.facts.pullMark;
    const pullMark = this.git.mark();
    const pulls = answered || since === null ? [] : this.git.pullsSince(since);
    const outdated = await outdatedByPull(this.parts, { pulls, scan, tree }, signal);
    database.advance(outdated, { pullMark });
    return outdated.length > 0;
  }

  /** A checkout writes files under the index's lock before it moves HEAD. True if there was a wait. */
  private async outwaitGit(signal: AbortSignal): Promise<boolean> {
    const repository = findRepository(this.parts.settings.vaultPath);
    const lock = repository && statSync(join(repository.gitDir, "index.lock"), { throwIfNoEntry: false });
    if (!repository || !lock || Date.now() - lock.mtimeMs > LONGEST_CHECKOUT_MS) return false;
    for (let waited = 0; isLocked(repository); waited += LOCK_POLL_MS) {
      if (waited > LOCK_WAIT_MS) throw new Pause("Sharing waits for git: its index is locked.");
      await setTimeout(LOCK_POLL_MS, undefined, { signal });
    }
    await setTimeout(LOCK_POLL_MS, undefined, { signal });
    return true;
  }

  private checkGit(answeredMark?: string): void {
    const { database, folder } = this.parts;
    const operationInProgress = this.git.operationInProgress();
    if (operationInProgress) throw new Pause(`Sharing waits for git: ${operationInProgress}.`, database.facts.question);
    const mark = this.git.mark();
    const since = answeredMark ?? database.facts.gitMark;
    const switchOrReset = since === null ? undefined : this.git.switchOrResetSince(since);
    if (switchOrReset) {
      const text = `Sharing is paused because ${switchOrReset}. Restore the team's notes in ${folder}, or accept the folder as it is now for everybody?`;
      throw asking({ about: "git", text });
    }
    if (answeredMark === undefined) database.note({ gitMark: mark });
  }

  private checkLosses(sides: SharingSide[], accepted: string | undefined, scan: FolderScan, head: Head): void {
    for (const side of sides) {
      const question = side === accepted ? undefined : lossQuestion(side, this.parts, scan, head.tree);
      if (question) throw asking(question);
    }
  }

  /** Without baselines, the two sides are merged and nothing is deleted. */
  private startAfresh(answered: boolean): void {
    const { database, folder } = this.parts;
    if (!answered) {
      const text = `The notebook's store was wiped or rolled back. Restore ${folder} in it from this vault?`;
      throw asking({ about: "store", text });
    }
    const all = [...database.bases.keys()].map((path) => ({ path, text: null }));
    database.advance(all, { generation: 0, sent: [] });
  }

  /**
   * A file without a baseline is new to the side that lacks it, and cannot roll back the other side's text.
   * With an empty baseline, the side that still has a text is the one that changed.
   */
  private async restore(
    about: PauseQuestion["about"],
    scan: FolderScan,
    head: Head,
    signal: AbortSignal,
  ): Promise<void> {
    const { database, author } = this.parts;
    const losses = about === "local" || about === "remote" ? recentLosses(this.parts) : [];
    const rebased = [...database.bases].flatMap(([path, base]): LocalChange[] => {
      if (scan.isHeld(path)) return [];
      const sides = [scan.files.get(path), head.tree.get(path)];
      if (sides.includes(undefined)) return [{ path, text: null }];
      if (sides.includes(EMPTY)) return [{ path, text: "" }];
      return about === "git" && sides[0] !== base.local ? [{ path, text: null }] : [];
    });
    database.advance(rebased);
    const receiver = new Receiver(this.parts, scan, signal);
    for (const { path } of losses) {
      const text = database.lostText(path);
      const [here, there] = [scan.files.get(path), head.tree.get(path)];
      if (text === undefined || scan.isHeld(path) || hasText(here) || hasText(there)) continue;
      // The text is written over what the vault has, and then sent over what the notebook has.
      database.advance([{ path, text: here === EMPTY ? "" : null }]);
      if ((await receiver.take(path, text, author)) !== "written") continue;
      database.advance([{ path, text: there === EMPTY ? "" : null }]);
    }
    database.forgetLosses();
  }

  /** False if a file changed meanwhile. It adds to `refused`. */
  private async receiveChanges(round: Round, signal: AbortSignal): Promise<boolean> {
    const { database, notebook, author: self } = this.parts;
    const { scan, head, refused, copies } = round;
    const unsent = new Set(refused.map(({ path }) => path));
    const arriving = arrivals(this.parts, head.tree, scan).filter(({ path }) => !unsent.has(path));
    if (arriving.length === 0) return true;
    const remoteHistory = await round.remoteHistory(head);
    const receiver = new Receiver(this.parts, scan, signal);
    let whole = true;
    for (const { path, before, after } of arriving) {
      this.checkGit();
      const text = after === undefined ? null : remoteText(notebook.remote, after, path);
      const { author = "another machine", time = Date.now() / 1000 } = remoteHistory.lastChange(path, self) ?? {};
      const outcome = await receiver.take(path, text, author);
      if (typeof outcome === "object") refused.push({ path, reason: outcome.reason, allowable: false });
      else if (outcome === "busy") whole = false;
      else database.advance([{ path, text, remote: after }]);
      if (outcome !== "written" || copies.has(path)) continue;
      const kind = after === undefined ? "deleted" : before === undefined ? "added" : "changed";
      database.addNews({ path, kind, author, time: new Date(time * 1000).toISOString() });
    }
    return whole;
  }
}
