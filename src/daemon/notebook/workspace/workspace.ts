/** One workspace for the length of one call: its baseline, and the steps that move it safely. */
import { mkdirSync } from "node:fs";
import { errorCode } from "../../../common/errors.ts";
import type { Settings } from "../../../common/settings/load.ts";
import { NotebookError, Overtaken, type Recovery } from "../failure.ts";
import { Tree } from "../git/tree.ts";
import { pointOf } from "../remote/ancestry.ts";
import type { Head, Remote } from "../remote/remote.ts";
import { dropStaged, type FileStep, type Missed, saveDiscarded, stage, takeSteps } from "./apply-changes.ts";
import { Baseline, Contents } from "./baseline.ts";
import type { Side } from "./conflict-markers.ts";
import {
  type CommitReceipt,
  unsettled,
  type WorkspaceBase,
  type WorkspaceDatabase,
  type WorkspaceState,
} from "./database.ts";
import { identityOf } from "./location.ts";
import { inferBases } from "./lost-baseline.ts";
import { type Merged, mergeTrees } from "./merge.ts";
import { countChanges, listSkipped, type WorkspaceRequest, type WorkspaceResult } from "./results.ts";
import { WorkspaceScan } from "./scan.ts";
import type { StatCache } from "./stat-cache.ts";

/** What is kept between calls only to save time. */
export interface Memory {
  statCache: StatCache;
  tree: Tree;
}

interface Parts {
  settings: Settings;
  remote: Remote;
  database: WorkspaceDatabase;
  memory: Memory;
  request: WorkspaceRequest;
}

type Stage = Omit<Recovery, "resynchronized">;

const NO_BASE: WorkspaceBase = { generation: 0, tree: null, pin: 0, held: [], clashes: [] };
const LEFT_ALONE = "was edited during the call, or something is in its way; the next pull merges it";

function rewriteFailure(stage: Stage, cause: unknown, paths: string[] = []): NotebookError {
  const published = stage.remoteAccepted === "yes" ? "The commit is published, but the" : "The";
  return new NotebookError(
    "RECOVERY_FAILURE",
    `${published} workspace could not be brought up to date (${errorCode(cause) ?? "unknown cause"}). Your edits are kept. Check its permissions and free space, then pull.`,
    { cause, files: paths.map((path) => ({ path, ranges: [] })), recovery: { ...stage, resynchronized: false } },
  );
}

export class Workspace {
  readonly folder: string;
  readonly parts: Parts;
  readonly contents: Contents;
  /** It may be ahead of what is saved. A call that fails drops it, and the next starts from the database. */
  state: WorkspaceState;
  private receipt: CommitReceipt | undefined;
  private saved: WorkspaceState;
  private gaveUpBaseline = false;

  constructor(parts: Parts) {
    const { remote, database, request } = parts;
    this.parts = parts;
    this.folder = request.folder;
    this.contents = new Contents((id) => remote.objects.blob(id) ?? database.content(this.folder, id));
    this.state = database.state(this.folder) ?? { identity: "", base: NO_BASE };
    this.saved = this.state;
  }

  get pulled(): boolean {
    return this.state.base.tree !== null;
  }

  /** A damaged database took the baseline, or may have, or a store that went back did. */
  get lostBaseline(): boolean {
    if (this.gaveUpBaseline) return true;
    return this.pulled ? !this.treeOf(this.state.base) : this.parts.database.wasDamaged;
  }

  /** A lost tree counts as empty: every file then merges as an addition, and none is deleted. */
  baseline(): Baseline {
    const { base } = this.state;
    const tree = this.treeOf(base) ?? Tree.EMPTY;
    this.parts.memory.tree = tree;
    return new Baseline(tree, base.held);
  }

  async save(changes: Partial<WorkspaceState> = {}): Promise<void> {
    const state = { ...this.state, ...changes };
    const trees = [state.base, state.rewrite?.next].flatMap((base) => (base && this.treeOf(base)) ?? []);
    await this.parts.database.save(this.folder, state, trees, this.contents, this.receipt);
    this.receipt = undefined;
    this.state = this.saved = state;
  }

  /** The answer goes to disk with the next save, so that it and the end of `sent` are one step. */
  answer(key: string | undefined, result: CommitReceipt["result"]): void {
    this.state = { ...this.state, sent: undefined };
    if (key !== undefined) this.receipt = { key, result };
  }

  /** From here on, the local files descend from what was published. */
  holdPublished(changes: WorkspaceBase["held"]): void {
    this.hold(changes, []);
  }

  load(): Promise<Head> {
    const { signal, progress } = this.parts.request;
    return this.parts.remote.load({ signal, progress, after: this.state.base });
  }

  /** Gives up the baseline if the store went back behind it. The files then count as new. */
  async followStore(): Promise<void> {
    const { descent } = await this.parts.remote.follow(this.state.base, this.parts.request.signal);
    if (descent !== "went back") return;
    await this.finishRewrite({ stage: "entry", remoteAccepted: "unknown" });
    const base = { ...NO_BASE, pin: this.state.base.pin, tree: Tree.EMPTY.id };
    await this.save({ base, sent: undefined, awaited: undefined });
    this.gaveUpBaseline = true;
  }

  /** Finds out what became of commits whose answer was lost. At most one of them has landed. */
  async settleSent(): Promise<"landed" | "absent" | "unknown"> {
    const all = unsettled(this.state);
    if (all.length === 0) return "absent";
    const before = await this.load();
    const publications = all.flatMap(({ attempts }) => attempts.map(({ publication }) => publication));
    const outcome = await this.parts.remote.outcome(publications, this.parts.request.signal);
    if (outcome === "absent") {
      const awaited = all.filter(({ generation = -1 }) => generation >= before.generation);
      if (this.state.sent || awaited.length < all.length) await this.save({ sent: undefined, awaited });
      return outcome;
    }
    const { tree, generation } = await this.load();
    for (const { key, changes, attempts } of all) {
      if (outcome === "unknown") {
        // Whoever published it, a version that the notebook holds as it was sent is one that both sides descend from.
        this.hold(changes.filter(([path, id]) => (tree.get(path) ?? null) === id));
        this.answer(key, "unknown");
        continue;
      }
      const landed = attempts.find(({ publication }) => publication === outcome.landed);
      if (!landed) continue;
      this.holdPublished(changes);
      this.answer(key, { path: this.folder, generation, files: landed.files });
    }
    await this.save({ awaited: undefined });
    return outcome === "unknown" ? outcome : "landed";
  }

  /** Finishes an interrupted rewrite, then scans. A folder that is gone, or was made anew, starts afresh. */
  async scan(): Promise<WorkspaceScan> {
    if (identityOf(this.folder) === undefined) {
      if (this.pulled || this.state.rewrite) await this.startAfresh();
      mkdirSync(this.folder, { recursive: true });
    }
    await this.finishRewrite({ stage: "entry", remoteAccepted: "unknown" });
    dropStaged(this.folder);
    let scan = await this.look();
    const identity = identityOf(this.folder) ?? "";
    if (identity === this.state.identity) return scan;
    // Some file systems keep no steady identity, so a new one counts only if no file came through unchanged.
    if (scan.unchanged === 0 && [...scan.changes.values()].includes(null)) {
      await this.startAfresh();
      scan = await this.look();
    }
    this.state = { ...this.state, identity };
    return scan;
  }

  async merge(scan: WorkspaceScan, head: Head, resolve?: Side): Promise<Merged> {
    const { contents } = this;
    const { remote, request } = this.parts;
    if (this.state.awaited?.some(({ generation = -1 }) => generation < head.generation)) throw new Overtaken();
    if (this.lostBaseline) {
      const { held } = this.baseline();
      const unheld = [...scan.changes].filter(([path]) => !held.has(path));
      this.hold(await inferBases(unheld, head.tree, this.parts, contents));
    }
    const baseline = this.baseline();
    const lacksBase = (path: string) => {
      const base = baseline.get(path);
      return base !== null && base !== head.tree.get(path) && !contents.find(base);
    };
    if ([...scan.changes.keys()].some(lacksBase)) await remote.fetchEarlier(request.signal);
    return mergeTrees({ baseline, scan, remote: head.tree, contents, openClashes: this.state.base.clashes, resolve });
  }

  /** Writes a merge to the folder and makes `head` the baseline. */
  async accept(
    scan: WorkspaceScan,
    head: Head,
    merged: Merged,
    at: Stage,
    stoppedKey?: string,
  ): Promise<WorkspaceResult> {
    const { folder, contents } = this;
    const steps = [...merged.files].flatMap(([path, to]): FileStep[] => {
      const was = scan.version(path);
      return was === to ? [] : [{ path, onDisk: scan.onDisk(path), was, to }];
    });
    const result: WorkspaceResult = { path: folder, generation: head.generation, files: [] };
    try {
      const next = this.pinNext(head, merged, stoppedKey);
      if (at.stage === "pull.accept") result.files = await countChanges(steps, contents);
      if (merged.discarded.size > 0) result.saved = await saveDiscarded(folder, merged.discarded, contents);
      if (steps.length > 0) {
        await stage(folder, steps, contents, this.parts.request.signal);
        await this.save({ rewrite: { steps, next } });
      } else if (this.state !== this.saved || JSON.stringify(next) !== JSON.stringify(this.state.base)) {
        await this.save({ base: next });
      }
    } catch (error) {
      throw at.remoteAccepted === "yes" ? rewriteFailure(at, error) : error;
    }
    const missed = new Map((await this.finishRewrite(at)).map(({ path }) => [path, LEFT_ALONE]));
    this.parts.memory.tree = head.tree;
    result.files = result.files.filter(({ path }) => !missed.has(path));
    const skipped = listSkipped([...scan.invalid, ...missed]);
    return skipped.length > 0 ? { ...result, skipped } : result;
  }

  private hold(versions: WorkspaceBase["held"], clashes = this.state.base.clashes): void {
    const { base } = this.state;
    this.state = { ...this.state, base: { ...base, held: [...new Map([...base.held, ...versions])], clashes } };
  }

  private treeOf({ tree, pin }: WorkspaceBase): Tree | undefined {
    const { memory, remote, database } = this.parts;
    if (tree === null) return undefined;
    if (memory.tree.id === tree) return memory.tree;
    const pinned = remote.objects.pinned(this.pinName(pin));
    return pinned?.id === tree ? pinned : database.tree(this.folder, tree);
  }

  private pinName(pin: WorkspaceBase["pin"]): string {
    return `workspace ${pin} ${this.folder}`;
  }

  private pinNext(head: Head, { held, clashes }: Merged, stoppedKey: string | undefined): WorkspaceBase {
    const { base } = this.state;
    const { tree } = head;
    const other = base.pin === 0 ? 1 : 0;
    const pin = base.tree === tree.id ? base.pin : other;
    this.parts.remote.objects.pin(this.pinName(pin), tree);
    return {
      ...pointOf(head),
      tree: tree.id,
      pin,
      held: [...held],
      clashes,
      stoppedKey: stoppedKey ?? base.stoppedKey,
    };
  }

  private look(): Promise<WorkspaceScan> {
    const { settings, memory, request } = this.parts;
    const { contents } = this;
    const baseline = this.baseline();
    return WorkspaceScan.of({ settings, contents, baseline, statCache: memory.statCache }, request.signal);
  }

  private startAfresh(): Promise<void> {
    const { pin } = this.state.base;
    const base = { ...NO_BASE, ...pointOf(this.state.base), pin, tree: Tree.EMPTY.id };
    return this.save({ base, rewrite: undefined, awaited: undefined });
  }

  /** A file whose step cannot be taken keeps its baseline, so one bad file never blocks the others. */
  private async finishRewrite(at: Stage): Promise<Missed[]> {
    const { rewrite } = this.state;
    if (!rewrite) return [];
    let missed: Missed[];
    try {
      missed = await takeSteps(this.folder, rewrite.steps);
      const earlier = this.baseline();
      const held = new Map(rewrite.next.held);
      for (const { path } of missed) held.set(path, earlier.get(path));
      await this.save({ base: { ...rewrite.next, held: [...held] }, rewrite: undefined });
      dropStaged(this.folder);
    } catch (error) {
      throw rewriteFailure(at, error);
    }
    const failed = missed.filter(({ error }) => error !== undefined);
    const paths = failed.map(({ path }) => path);
    if (failed.length > 0) throw rewriteFailure(at, failed[0]?.error, paths);
    return missed;
  }
}
