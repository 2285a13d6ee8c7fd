/** One round of keeping a folder in step: look, check, send, then take in. */
import { statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import type { Head } from "../notebook/remote/remote.ts";
import { findRepository, isLocked } from "../vault/git/repository.ts";
import type { Change, Question, Side } from "./database.ts";
import { GitWatch, type Glance, outdatedByPull } from "./guards/git.ts";
import { lossQuestion, noteLosses, recentLosses } from "./guards/mass-deletion.ts";
import { LocalFolder, type Scan } from "./local-folder.ts";
import type { FolderParts, Skipped } from "./parts.ts";
import { EMPTY, hasText, remoteText } from "./plain-text.ts";
import { arrivals, Intake } from "./receive.ts";
import { Recent } from "./remote-history.ts";
import { send, settleSent } from "./send.ts";

export type Choice = "restore" | "accept";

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
    readonly question: Question | null = null,
  ) {
    super(message);
  }
}

const asking = (question: Question) => new Pause(question.text, question);

/** Only one `run` may be under way at a time. */
export class Passes {
  scan: Scan | undefined;
  /** What the other side could not take, in either direction. */
  refused: Skipped[] = [];
  pending = 0;
  /** Paths to read again. While there are any, the last scan is stale. */
  readonly announced = new Set<string>();
  private readonly local: LocalFolder;
  private readonly git: GitWatch;
  private scannedAt = 0;
  /** Git, as the last scan began. */
  private scannedWith: Glance | undefined;
  /** The notebook's folder, as of a pass that left nothing to do. */
  private inStepWith: string | undefined;

  constructor(private readonly parts: FolderParts) {
    this.local = new LocalFolder(parts);
    this.git = new GitWatch(parts.settings.vaultPath);
  }

  async run(signal: AbortSignal, choice?: Choice): Promise<void> {
    const { parts } = this;
    const { records, notebook, folder, vault } = parts;
    const asked = choice && records.facts.question?.about;
    const agreed = this.inStepWith;
    this.inStepWith = undefined;
    if (!vault.exists()) throw new Pause(`The vault at ${vault.root} is missing. Sharing goes on once it is back.`);
    const answeredMark = asked === "git" ? this.git.mark() : undefined;
    this.checkGit(answeredMark);
    const stale = !agreed || this.announced.size > 0 || Date.now() - this.scannedAt > RESCAN_MS;
    let scan = stale || !this.scan ? await this.look(signal) : this.scan;
    let head = await notebook.remote.load({ signal });
    if (!stale && records.facts.sent.length === 0 && head.tree.subtree(folder).id === agreed) {
      this.inStepWith = agreed;
      return;
    }

    if (head.generation < records.facts.generation) this.startAfresh(asked === "store");
    const landed = await settleSent(parts, head, signal);
    if (landed) head = await notebook.remote.load({ signal });
    if (landed || !stale || asked === "store") scan = await this.look(signal);
    scan = await this.steady(scan, answeredMark, signal);
    const outdated = await this.dropOutdated(scan, head, Boolean(asked), signal);
    const restoring = asked && choice === "restore";
    if (restoring) await this.restore(asked, scan, head, signal);
    if (outdated || restoring) scan = await this.steady(await this.look(signal), answeredMark, signal);
    if (answeredMark !== undefined) records.note({ gitMark: answeredMark });
    const accepted = choice === "accept" ? (asked === "git" ? "local" : asked) : undefined;
    this.checkLosses(["local", "remote"], accepted, scan, head);
    if (accepted) records.forgetLosses();
    records.note({ question: null });

    const since = asked ? 0 : records.facts.generation;
    const recent = () => Recent.read(notebook.remote, head.generation - since, signal);
    let copies = new Set<string>();
    let refused: Skipped[] = [];
    if (scan.changes.length > 0) {
      if (accepted !== "local") noteLosses("local", parts, scan, head.tree);
      const contested = scan.changes.some(({ path }) => head.tree.get(path) !== records.bases.get(path)?.remote);
      ({ head, refused, copies } = await send(parts, scan.changes, contested ? await recent() : undefined, signal));
      this.pending = 0;
      this.checkLosses(["remote"], accepted, scan, head);
    }
    if (accepted !== "remote") noteLosses("remote", parts, scan, head.tree);
    const whole = await this.takeIn({ scan, head, refused, copies, recent }, signal);
    this.refused = refused;
    const moved = scan.changes.length > 0 || head.tree.subtree(folder).id !== agreed;
    records.note({ generation: head.generation, ...(moved && { lastSync: new Date().toISOString() }) });
    if (whole && refused.length === 0) this.inStepWith = head.tree.subtree(folder).id;
  }

  private async look(signal: AbortSignal): Promise<Scan> {
    const announced = new Set(this.announced);
    this.announced.clear();
    this.scannedAt = Date.now();
    this.scannedWith = this.git.glance();
    this.scan = await this.local.scan(announced, signal);
    this.pending = this.scan.changes.length;
    return this.scan;
  }

  /** Looks again until git has left the files alone from the start of a scan until now. */
  private async steady(first: Scan, answeredMark: string | undefined, signal: AbortSignal): Promise<Scan> {
    for (let scan = first; ; scan = await this.look(signal)) {
      if (scan.changes.length > 0 && (await this.outwaitGit(signal))) scan = await this.look(signal);
      this.checkGit(answeredMark);
      if (this.scannedWith && !this.git.stirredSince(this.scannedWith)) return scan;
    }
  }

  /**
   * Makes what a late pull brought the baseline, so that the notebook's deletion arrives once more. True if there was any.
   * An answer to a question is about the folder as it stands, and drops nothing.
   */
  private async dropOutdated(scan: Scan, { tree }: Head, answered: boolean, signal: AbortSignal): Promise<boolean> {
    const { records } = this.parts;
    const since = records.facts.pullMark;
    const pullMark = this.git.mark();
    const pulls = answered || since === null ? [] : this.git.pullsSince(since);
    const outdated = await outdatedByPull(this.parts, { pulls, scan, tree }, signal);
    records.advance(outdated, { pullMark });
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
    const { records, folder } = this.parts;
    const unrest = this.git.unrest();
    if (unrest) throw new Pause(`Sharing waits for git: ${unrest}.`, records.facts.question);
    const mark = this.git.mark();
    const since = answeredMark ?? records.facts.gitMark;
    const upheaval = since === null ? undefined : this.git.upheavalSince(since);
    if (upheaval) {
      const text = `Sharing is paused because ${upheaval}. Restore the team's notes in ${folder}, or accept the folder as it is now for everybody?`;
      throw asking({ about: "git", text });
    }
    if (answeredMark === undefined) records.note({ gitMark: mark });
  }

  private checkLosses(sides: Side[], accepted: string | undefined, scan: Scan, head: Head): void {
    for (const side of sides) {
      const question = side === accepted ? undefined : lossQuestion(side, this.parts, scan, head.tree);
      if (question) throw asking(question);
    }
  }

  /** Without baselines, the two sides are merged and nothing is deleted. */
  private startAfresh(answered: boolean): void {
    const { records, folder } = this.parts;
    if (!answered) {
      const text = `The notebook's store was wiped or rolled back. Restore ${folder} in it from this vault?`;
      throw asking({ about: "store", text });
    }
    const all = [...records.bases.keys()].map((path) => ({ path, text: null }));
    records.advance(all, { generation: 0, sent: [] });
  }

  /**
   * A file without a baseline is new to the side that lacks it, and cannot roll back the other side's text.
   * With an empty baseline, the side that still has a text is the one that changed.
   */
  private async restore(about: Question["about"], scan: Scan, head: Head, signal: AbortSignal): Promise<void> {
    const { records, author } = this.parts;
    const losses = about === "local" || about === "remote" ? recentLosses(this.parts) : [];
    const rebased = [...records.bases].flatMap(([path, base]): Change[] => {
      if (scan.isHeld(path)) return [];
      const sides = [scan.files.get(path), head.tree.get(path)];
      if (sides.includes(undefined)) return [{ path, text: null }];
      if (sides.includes(EMPTY)) return [{ path, text: "" }];
      return about === "git" && sides[0] !== base.local ? [{ path, text: null }] : [];
    });
    records.advance(rebased);
    const intake = new Intake(this.parts, scan, signal);
    for (const { path } of losses) {
      const text = records.lostText(path);
      const [here, there] = [scan.files.get(path), head.tree.get(path)];
      if (text === undefined || scan.isHeld(path) || hasText(here) || hasText(there)) continue;
      // The text is written over what the vault has, and then sent over what the notebook has.
      records.advance([{ path, text: here === EMPTY ? "" : null }]);
      if ((await intake.take(path, text, author)) !== "written") continue;
      records.advance([{ path, text: there === EMPTY ? "" : null }]);
    }
    records.forgetLosses();
  }

  /** False if a file changed meanwhile. It adds to `refused`. */
  private async takeIn(
    round: { scan: Scan; head: Head; refused: Skipped[]; copies: Set<string>; recent(): Promise<Recent> },
    signal: AbortSignal,
  ): Promise<boolean> {
    const { records, notebook, author: self } = this.parts;
    const { scan, head, refused, copies } = round;
    const unsent = new Set(refused.map(({ path }) => path));
    const arriving = arrivals(this.parts, head.tree, scan).filter(({ path }) => !unsent.has(path));
    if (arriving.length === 0) return true;
    const recent = await round.recent();
    const intake = new Intake(this.parts, scan, signal);
    let whole = true;
    for (const { path, before, after } of arriving) {
      this.checkGit();
      const text = after === undefined ? null : remoteText(notebook.remote, after, path);
      const { author = "another machine", time = Date.now() / 1000 } = recent.lastChange(path, self) ?? {};
      const outcome = await intake.take(path, text, author);
      if (typeof outcome === "object") refused.push({ path, reason: outcome.reason, allowable: false });
      else if (outcome === "busy") whole = false;
      else records.advance([{ path, text, remote: after }]);
      if (outcome !== "written" || copies.has(path)) continue;
      const kind = after === undefined ? "deleted" : before === undefined ? "added" : "changed";
      records.addNews({ path, kind, author, time: new Date(time * 1000).toISOString() });
    }
    return whole;
  }
}
