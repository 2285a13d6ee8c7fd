/** Group commit: the commits that wait together are proposed in order and go out in one swap. */
import { setImmediate } from "node:timers/promises";
import { errorCode } from "../../../common/errors.ts";
import { backOff, onBehalfOf, type Progress, unlessAborted } from "../../async/abort.ts";
import type { Queue } from "../../async/queue.ts";
import { NotebookError, StoreWentBack } from "../failure.ts";
import type { ObjectId } from "../git/objects.ts";
import type { Tree } from "../git/tree.ts";
import { encodeManifest, lastPosition } from "../manifest.ts";
import { descentOf, type HistoryPoint } from "./ancestry.ts";
import type { Loader, State } from "./loader.ts";
import type { RemoteParts } from "./parts.ts";
import { PublishAttempt } from "./publish-attempt.ts";
import { swapManifest } from "./swap.ts";

const GROUP_COMMITS = 128;
const GROUP_BYTES = 64 << 20;
/** Refusals in a row with no other writer to show for them, after which the store itself is at fault. */
const BASELESS_REFUSALS = 6;

export interface Head {
  generation: number;
  commit: ObjectId | undefined;
  position: number;
  tree: Tree;
}

export interface TreeProposal {
  message: string;
  author: string;
  signal: AbortSignal;
  /** What the proposal's baseline stands on. A store that went back behind it is refused. */
  after?: HistoryPoint | undefined;
  progress?: Progress | undefined;
  /** Called for each attempt with the head that this commit would stand on. That head's own tree publishes nothing. */
  propose(head: Head): Tree | Promise<Tree>;
  /** Called before each swap. It must make the publication id durable; the swap waits for that. */
  record(publication: string, tree: Tree): void | Promise<void>;
}

export interface Published {
  /** This commit's own tree and generation. */
  head: Head;
  parent: Tree;
  published: boolean;
}

interface Waiter {
  proposal: TreeProposal;
  time: number;
  losses: number;
  /** Its swap is under way, so it is answered when that is settled, even if its caller gives up. */
  swapping: boolean;
  resolve(result: Published): void;
  reject(error: unknown): void;
}

/** What a waiter is told once the head that it stood on is known to be published. */
type Verdict = { waiter: Waiter; result: Published; publication?: string } | { waiter: Waiter; error: unknown };

export const headOf = ({ generation, commit, manifest, tree }: State): Head => ({
  generation,
  commit,
  position: lastPosition(manifest),
  tree,
});

const busy = (losses: number) =>
  new NotebookError(
    "REMOTE_BUSY",
    `Other writers were first ${losses} times, so nothing was published. Your files are as they were: commit again.`,
  );

function whyGivenUp({ proposal: { signal }, losses }: Waiter): unknown {
  const { reason } = signal;
  const late = errorCode(reason) === "DEADLINE" || (reason instanceof Error && reason.name === "TimeoutError");
  return late && losses > 0 ? busy(losses) : reason;
}

export class Publisher {
  /** In order of arrival. A waiter stays until it is answered. */
  private readonly queue = new Set<Waiter>();
  private running: Promise<void> | undefined;
  private baseless = 0;
  /** The commits that were already waiting when our last swap was accepted. They need no read: the head is known. */
  private informed = new Set<Waiter>();

  constructor(
    private readonly parts: RemoteParts,
    private readonly loader: Loader,
    private readonly swaps: Queue,
    private readonly afterPublishing: () => void,
  ) {}

  publish(proposal: TreeProposal): Promise<Published> {
    const { signal } = proposal;
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const giveUp = () => waiter.swapping || waiter.reject(whyGivenUp(waiter));
      const leaving =
        <T>(answer: (value: T) => void) =>
        (value: T) => {
          this.queue.delete(waiter);
          signal.removeEventListener("abort", giveUp);
          answer(value);
        };
      const time = Math.floor(Date.now() / 1000);
      const waiter: Waiter = {
        proposal,
        time,
        losses: 0,
        swapping: false,
        resolve: leaving(resolve),
        reject: leaving(reject),
      };
      signal.addEventListener("abort", giveUp);
      this.queue.add(waiter);
      this.running ??= this.drain();
    });
  }

  async idle(): Promise<void> {
    await this.running;
  }

  private async drain(): Promise<void> {
    await setImmediate();
    while (this.queue.size > 0) {
      const outcome = await this.swaps.run(async () => {
        const group = [...this.queue].slice(0, GROUP_COMMITS);
        const signals = group.map(({ proposal }) => proposal.signal);
        const blind = group.some((waiter) => this.informed.has(waiter));
        this.informed.clear();
        try {
          return await onBehalfOf(signals, this.parts.closing, (signal) => this.attempt(group, blind, signal));
        } catch (error) {
          for (const waiter of group) waiter.reject(error);
          return "failed";
        }
      });
      if (outcome === "lost") await backOff(Math.max(1, [...this.queue][0]?.losses ?? 0), this.parts.closing);
    }
    this.running = undefined;
  }

  /** Answers the waiters that it can. The others stay in the queue. */
  private async attempt(group: Waiter[], blind: boolean, signal: AbortSignal): Promise<"won" | "lost" | "again"> {
    const { publicationLog, packs } = this.parts;
    const progress: Progress = (...report) => {
      for (const waiter of group) if (this.queue.has(waiter)) waiter.proposal.progress?.(...report);
    };
    const attempt = new PublishAttempt(
      this.parts,
      blind ? this.loader.state : await this.loader.load(signal, progress),
    );
    const verdicts = await this.propose(group, attempt);
    const { manifest } = attempt.tip;
    const publication = attempt.commits[0]?.pack.publication;
    if (!manifest || publication === undefined) {
      if (!blind) this.answer(verdicts);
      return "again";
    }

    const bytes = encodeManifest(manifest);
    await packs.upload(attempt.commits, signal, progress);
    await attempt.keep(publication);
    if (!(await this.record(verdicts))) {
      publicationLog.settle(publication, "absent");
      return "again";
    }
    const fateIn = (state: State) => publicationLog.fate(publication, state.manifest);
    const answer = await swapManifest(this.parts, this.loader, { from: attempt.from, bytes, fateIn }, signal);
    if (answer === "lost") {
      publicationLog.settle(publication, "absent");
      this.lose(verdicts, this.loader.state.etag === attempt.from.etag);
      return "lost";
    }
    if (answer !== "landed") this.loader.accept({ ...attempt.tip, etag: answer.etag });
    publicationLog.settle(publication, "landed");
    this.baseless = 0;
    this.parts.log.debug(
      { commits: attempt.commits.length, requests: this.parts.connection.requests },
      "notebook published",
    );
    this.answer(verdicts);
    this.informed = new Set(this.queue);
    this.afterPublishing();
    return "won";
  }

  private async propose(group: Waiter[], attempt: PublishAttempt): Promise<Verdict[]> {
    const verdicts: Verdict[] = [];
    for (const waiter of group) {
      if (attempt.bytes > GROUP_BYTES) break;
      if (!this.queue.has(waiter)) continue;
      const { proposal, time } = waiter;
      const { after, author, message } = proposal;
      const parent = attempt.tip.tree;
      try {
        if (after && (await descentOf(this.parts, attempt.from.manifest, after, proposal.signal)) === "went back") {
          throw new StoreWentBack(attempt.from.generation, after.generation);
        }
        const proposed = Promise.resolve(proposal.propose(headOf(attempt.tip)));
        const tree = await unlessAborted(proposed, proposal.signal);
        if (tree.id === parent.id)
          verdicts.push({ waiter, result: { head: headOf(attempt.tip), parent, published: false } });
        else {
          const publication = await attempt.add(tree, { author, message, time });
          verdicts.push({ waiter, publication, result: { head: headOf(attempt.tip), parent, published: true } });
        }
      } catch (error) {
        verdicts.push({ waiter, error });
      }
      if (group.length > 1) await setImmediate();
    }
    return verdicts;
  }

  /** False if a commit has dropped out. Later ones stand on it, so the group's commits must be built again. */
  private async record(verdicts: Verdict[]): Promise<boolean> {
    const publishing = verdicts.flatMap((verdict) =>
      "result" in verdict && verdict.publication ? [{ ...verdict, publication: verdict.publication }] : [],
    );
    const intact = () => publishing.every(({ waiter }) => this.queue.has(waiter));
    if (!intact()) return false;
    // All start together, so that they can share one sync.
    await Promise.all(
      publishing.map(async ({ waiter, publication, result }) => {
        try {
          await waiter.proposal.record(publication, result.head.tree);
        } catch (error) {
          waiter.reject(error);
        }
      }),
    );
    if (!intact()) return false;
    for (const { waiter } of publishing) waiter.swapping = true;
    return true;
  }

  private lose(verdicts: Verdict[], baseless: boolean): void {
    const { given, commitRetries } = this.parts.settings;
    const capped = given.has("commitRetries");
    this.baseless = baseless ? this.baseless + 1 : 0;
    for (const { waiter } of verdicts) {
      waiter.swapping = false;
      waiter.losses++;
      if (waiter.proposal.signal.aborted) waiter.reject(whyGivenUp(waiter));
      else if (capped && waiter.losses > commitRetries) waiter.reject(busy(waiter.losses));
    }
    if (capped || this.baseless < BASELESS_REFUSALS) return;
    this.baseless = 0;
    throw new NotebookError(
      "STORAGE_FAILURE",
      "The store keeps refusing the write although nobody else has written. Check for a proxy that changes ETags, such as one that compresses answers.",
    );
  }

  private answer(verdicts: Verdict[]): void {
    for (const verdict of verdicts) {
      if ("result" in verdict) verdict.waiter.resolve(verdict.result);
      else verdict.waiter.reject(verdict.error);
    }
  }
}
