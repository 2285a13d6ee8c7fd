/** One round of keeping a folder in step: look, check, send, then take in. */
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
  /** Git, as the last scan began. */
  private scannedWith: GitState | undefined;
  /** The notebook's folder, as of a pass that left nothing to do. */
  private inStepWith: string | undefined;

  constructor(private readonly parts: FolderParts) {
    this.local = new LocalFolder(parts);
    this.git = new GitWatch(parts.settings.vaultPath);
  }

  async run(signal: AbortSignal, choice?: PauseChoice): Promise<void> {
    const { parts } = this;
    const { database, notebook, folder, vault } = parts;
    const asked = choice && database.facts.question?.about;
    const agreed = this.inStepWith;
    this.inStepWith = undefined;
    if (!vault.exists()) throw new Pause(`The vault at ${vault.root} is missing. Sharing goes on once it is back.`);
    const answeredMark = asked === "git" ? this.git.mark() : undefined;
    this.checkGit(answeredMark);
    const stale = !agreed || this.announced.size > 0 || Date.now() - this.scannedAt > RESCAN_MS;
    let scan = stale || !this.scan ? await this.look(signal) : this.scan;
    let head = await notebook.remote.load({ signal });
    if (!stale && database.facts.sent.length === 0 && head.tree.subtree(folder).id === agreed) {
      this.inStepWith = agreed;
      return;
    }

    if (head.generation < database.facts.generation) this.startAfresh(asked === "store");
    const landed = await settleSent(parts, head, signal);
    if (landed) head = await notebook.remote.load({ signal });
    if (landed || !stale || asked === "store") scan = await this.look(signal);
    scan = await this.steady(scan, answeredMark, signal);
    const outdated = await this.dropOutdated(scan, head, Boolean(asked), signal);
    const restoring = asked && choice === "restore";
    if (restoring) await this.restore(asked, scan, head, signal);
    if (outdated || restoring) scan = await this.steady(await this.look(signal), answeredMark, signal);
    if (answeredMark !== undefined) database.note({ gitMark: answeredMark });
    const accepted = choice === "accept" ? (asked === "git" ? "local" : asked) : undefined;
    this.checkLosses(["local", "remote"], accepted, scan, head);
    if (accepted) database.forgetLosses();
    database.note({ question: null });

    const since = asked ? 0 : database.facts.generation;
    const remoteHistory = () => RemoteHistory.read(notebook.remote, head.generation - since, signal);
    let copies = new Set<string>();
    let refused: Skipped[] = [];
    if (scan.changes.length > 0) {
      if (accepted !== "local") noteLosses("local", parts, scan, head.tree);
      const contested = scan.changes.some(({ path }) => head.tree.get(path) !== database.bases.get(path)?.remote);
      ({ head, refused, copies } = await send(
        parts,
        scan.changes,
        contested ? await remoteHistory() : undefined,
        signal,
      ));
      this.pending = 0;
      this.checkLosses(["remote"], accepted, scan, head);
    }
    if (accepted !== "remote") noteLosses("remote", parts, scan, head.tree);
    const whole = await this.takeIn({ scan, head, refused, copies, remoteHistory }, signal);
    this.refused = refused;
    const moved = scan.changes.length > 0 || head.tree.subtree(folder).id !== agreed;
    database.note({ generation: head.generation, ...(moved && { lastSync: new Date().toISOString() }) });
    if (whole && refused.length === 0) this.inStepWith = head.tree.subtree(folder).id;
  }

  private async look(signal: AbortSignal): Promise<FolderScan> {
    const announced = new Set(this.announced);
    this.announced.clear();
    this.scannedAt = Date.now();
    this.scannedWith = this.git.gitState();
    this.scan = await this.local.scan(announced, signal);
    this.pending = this.scan.changes.length;
    return this.scan;
  }

  /** Looks again until git has left the files alone from the start of a scan until now. */
  private async steady(first: FolderScan, answeredMark: string | undefined, signal: AbortSignal): Promise<FolderScan> {
    for (let scan = first; ; scan = await this.look(signal)) {
      if (scan.changes.length > 0 && (await this.outwaitGit(signal))) scan = await this.look(signal);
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
  private async takeIn(
    round: {
      scan: FolderScan;
      head: Head;
      refused: Skipped[];
      copies: Set<string>;
      remoteHistory(): Promise<RemoteHistory>;
    },
    signal: AbortSignal,
  ): Promise<boolean> {
    const { database, notebook, author: self } = this.parts;
    const { scan, head, refused, copies } = round;
    const unsent = new Set(refused.map(({ path }) => path));
    const arriving = arrivals(this.parts, head.tree, scan).filter(({ path }) => !unsent.has(path));
    if (arriving.length === 0) return true;
    const remoteHistory = await round.remoteHistory();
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
