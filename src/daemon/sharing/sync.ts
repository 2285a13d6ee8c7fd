/** One round of keeping a folder in step: scan, check, send, then receive. */
import { endsWithin } from "../async/abort.ts";
import { type Descent, pointOf } from "../notebook/remote/ancestry.ts";
import type { Head } from "../notebook/remote/remote.ts";
import { GitWatch } from "./guards/git.ts";
import { lostInNotebook, noteLosses } from "./guards/mass-deletion.ts";
import { type Finding, Pause, type PauseChoice, questionOf, type Sides } from "./guards/pause.ts";
import { storeWentBack } from "./guards/store-went-back.ts";
import { vaultWentBack } from "./guards/vault-went-back.ts";
import type { FolderScan } from "./local-folder.ts";
import type { FolderParts, Skipped } from "./parts.ts";
import { remoteText } from "./plain-text.ts";
import { arrivals, Receiver } from "./receive.ts";
import type { PauseQuestion } from "./records.ts";
import { RemoteHistory } from "./remote-history.ts";
import { FolderReview } from "./review.ts";
import { send, settleSent } from "./send.ts";

/** The folder is looked through this often even unannounced, in case the watcher missed something. */
const RESCAN_MS = 60_000;
/** Scans go on while the store keeps a pass waiting, or edits that are minutes apart would look like one event. */
const SLOW_STORE_MS = 500;

/** The user's answer to the question that was open. With an id, it holds only for exactly the notes that were shown. */
export interface PauseAnswer {
  choice: PauseChoice;
  about: PauseQuestion["about"];
  id: string | undefined;
}

/** Both sides once every guard has passed. */
interface Checked extends Sides {
  /** The notes that the user has just decided about. */
  answered: Set<string>;
}

/** Both sides once the local changes are sent. */
interface Round extends Checked {
  refused: Skipped[];
  /** The conflict copies that this machine made. */
  copies: Set<string>;
  remoteHistory(upTo: Head): Promise<RemoteHistory>;
}

/** Only one `run` may be under way at a time. */
export class FolderSync {
  scan: FolderScan | undefined;
  /** What the other side could not take, in either direction. */
  refused: Skipped[] = [];
  pending = 0;
  readonly review: FolderReview;
  private readonly git: GitWatch;
  private scannedAt = 0;
  /** The notebook's folder, as of a pass that left nothing to do. */
  private inStepWith: string | undefined;

  constructor(private readonly parts: FolderParts) {
    this.git = new GitWatch(parts.settings.vaultPath);
    this.review = new FolderReview(parts, this.git);
  }

  async run(signal: AbortSignal, answer?: PauseAnswer): Promise<void> {
    const { database, notebook, folder, vault } = this.parts;
    const agreed = this.inStepWith;
    this.inStepWith = undefined;
    if (!vault.exists()) {
      this.review.loseSight();
      throw new Pause(`The vault at ${vault.root} is missing. Sharing goes on once it is back.`);
    }
    this.git.requireNoOperation();

    const stale = !agreed || this.pending > 0 || this.review.isStale() || Date.now() - this.scannedAt > RESCAN_MS;
    let fresh = stale ? await this.rescan(signal) : undefined;
    const following = notebook.remote.follow(database.point, signal);
    try {
      while (!(await endsWithin(SLOW_STORE_MS, following))) {
        if (this.review.isStale()) fresh = await this.rescan(signal);
      }
    } finally {
      // A scan that fails must not leave the request running past its pass.
      await Promise.allSettled([following]);
    }
    const { head, descent } = await following;
    if (
      !fresh &&
      database.facts.sent.length === 0 &&
      head.tree.subtree(folder).id === agreed &&
      descent === "descends"
    ) {
      database.note({ point: pointOf(head) });
      this.inStepWith = agreed;
      return;
    }

    const checked = await this.check({ scan: fresh ?? (await this.rescan(signal)), head }, descent, answer, signal);
    const round = await this.sendChanges(checked, signal);
    noteLosses("remote", this.parts, round, round.answered);
    const complete = await this.receiveChanges(round, signal);
    this.recordOutcome(round, agreed, complete);
  }

  /** Pauses on the first finding that the user has not answered. Otherwise the open question is closed. */
  private async check(
    sides: Sides,
    descent: Descent,
    answer: PauseAnswer | undefined,
    signal: AbortSignal,
  ): Promise<Checked> {
    const checked: Checked = { ...sides, answered: new Set() };
    const settle = async (finding: Finding | undefined) => {
      if (!finding) return;
      const question = questionOf(finding);
      const { about, pause } = question;
      if (answer?.about !== about || (answer.id ?? pause.id) !== pause.id) throw new Pause(finding.text, question);
      await finding[answer.choice]();
      this.parts.database.note({ question: null });
      for (const { path } of finding.notes) checked.answered.add(path);
      checked.scan = await this.rescan(signal);
    };

    await settle(storeWentBack(this.parts, checked, descent, signal));
    const later = await settleSent(this.parts, checked.head, signal);
    if (later) Object.assign(checked, { head: later, scan: await this.rescan(signal) });
    await settle(await vaultWentBack(this.parts, checked, signal));
    await settle(lostInNotebook(this.parts, checked, checked.answered, signal));
    // A scan that followed an answer may have found more.
    if (this.parts.database.suspects().length > 0) return this.check(checked, "descends", undefined, signal);
    this.parts.database.note({ question: null });
    return checked;
  }

  private async sendChanges(checked: Checked, signal: AbortSignal): Promise<Round> {
    const { database, notebook } = this.parts;
    const { scan, head, answered } = checked;
    const since = answered.size > 0 ? 0 : database.facts.generation;
    const remoteHistory = (upTo: Head) => RemoteHistory.read(notebook.remote, upTo.generation - since, signal);
    if (scan.changes.length === 0) return { ...checked, refused: [], copies: new Set(), remoteHistory };
    noteLosses("local", this.parts, checked, answered);
    const contested = scan.changes.some(({ path }) => head.tree.get(path) !== database.bases.get(path)?.remote);
    const sent = await send(this.parts, scan.changes, contested ? await remoteHistory(head) : undefined, signal);
    this.pending = 0;
    const round = { ...checked, ...sent, remoteHistory };
    const finding = lostInNotebook(this.parts, round, answered, signal);
    if (finding) throw new Pause(finding.text, questionOf(finding));
    return round;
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
    this.scannedAt = Date.now();
    this.scan = await this.review.look(signal);
    this.pending = this.scan.changes.length;
    return this.scan;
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
      this.git.requireNoOperation();
      const text = after === undefined ? null : remoteText(notebook.remote, after, path);
      const { author, time } = remoteHistory.credit(path, self, before === undefined);
      const outcome = await receiver.take(path, text, author);
      if (typeof outcome === "object") refused.push({ path, reason: outcome.reason, allowable: false });
      else if (outcome === "busy") whole = false;
      else database.received({ path, text, remote: after });
      if (outcome !== "written" || copies.has(path)) continue;
      const kind = after === undefined ? "deleted" : before === undefined ? "added" : "changed";
      database.addNews({ path, kind, author, time: new Date(time * 1000).toISOString() });
    }
    // The files that arrived are part of the folder as Hive knows it, even if the daemon stops now.
    await this.rescan(signal);
    return whole;
  }
}
