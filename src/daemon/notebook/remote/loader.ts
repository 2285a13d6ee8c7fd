/** Reads `current`, and keeps the newest state that has passed every check. */
import { errorMessage } from "../../../common/errors.ts";
import { onBehalfOf, type Progress, unlessAborted } from "../../async/abort.ts";
import { Queue } from "../../async/queue.ts";
import { type Manifest, parseManifest } from "../manifest.ts";
import { PackGone } from "./packs.ts";
import type { RemoteParts } from "./parts.ts";
import { requireDescent } from "./publication-log.ts";
import { type Base, NO_BASE, resolveHead } from "./resolve-head.ts";
import { ObjectMissing } from "./walk-commits.ts";

export const CURRENT = "current";
const LARGEST_MANIFEST = 64 << 20;

export interface State extends Base {
  generation: number;
  manifest: Manifest | undefined;
  etag: string | null;
}

const UNBORN: State = { ...NO_BASE, generation: 0, manifest: undefined, etag: null };

interface Round {
  callers: { signal: AbortSignal; progress: Progress | undefined }[];
  result: Promise<State>;
}

export class Loader {
  state = UNBORN;
  /** Why the last load failed. */
  problem: string | null = null;
  /** The active chain lacks objects that only a retained one holds, which a checkpoint mends. */
  borrowed = false;
  private damageMended = 0;
  private waiting: Round | undefined;
  private readonly reads = new Queue();

  constructor(private readonly parts: RemoteParts) {}

  /** Callers share a read, but only one that starts after they asked, so none misses what was published before. */
  load(signal: AbortSignal, progress?: Progress): Promise<State> {
    this.waiting ??= this.nextRound();
    this.waiting.callers.push({ signal, progress });
    return unlessAborted(this.waiting.result, signal);
  }

  /** Takes a state that was read, or that a swap has just put in place. An older one than the known is ignored. */
  accept(state: State): State {
    if (!state.manifest || state.generation < this.state.generation) return this.state;
    const { db, publicationLog, objects } = this.parts;
    const { manifest } = state;
    db.transaction(() => {
      // Calls under way may still be merging with the head that this one replaces.
      objects.touch(this.state.tree.id);
      publicationLog.see(manifest);
    });
    objects.anchor = state.tree;
    this.state = state;
    return state;
  }

  /** Drops the known state, so that the next load takes the store as it is. */
  forget(): Promise<void> {
    return this.reads.run(async () => {
      this.parts.publicationLog.forgetSeen();
      this.state = UNBORN;
    });
  }

  /** Resolves when no read is under way. */
  async idle(): Promise<void> {
    await this.reads.drained();
  }

  private nextRound(): Round {
    const callers: Round["callers"] = [];
    const result = this.reads.run(() => {
      this.waiting = undefined;
      const progress: Progress = (...report) => {
        for (const caller of callers) if (!caller.signal.aborted) caller.progress?.(...report);
      };
      const signals = callers.map((caller) => caller.signal);
      return onBehalfOf(signals, this.parts.closing, async (signal) => {
        try {
          const state = await this.read(signal, progress);
          this.problem = null;
          return state;
        } catch (error) {
          if (!signal.aborted) this.problem = errorMessage(error);
          throw error;
        }
      });
    });
    return { callers, result };
  }

  private async read(signal: AbortSignal, progress: Progress): Promise<State> {
    const { connection, publicationLog, objects, settings } = this.parts;
    let failed: { etag: string; error: unknown } | undefined;
    for (let restarts = 0; ; restarts++) {
      const store = await connection.store("get");
      const { damage } = objects;
      const known = damage === this.damageMended ? this.state : UNBORN;
      // Taken before the request: a swap of ours may land while the answer is on its way.
      const seen = publicationLog.seen();
      const stored = await store.get(CURRENT, {
        maxBytes: LARGEST_MANIFEST,
        ifNoneMatch: known.etag ?? undefined,
        signal,
      });
      if (stored === "unchanged") return this.state;
      if (stored === "absent") {
        requireDescent(undefined, seen);
        return this.state;
      }
      if (stored.etag === known.etag) return this.state;
      if (stored.etag === failed?.etag && damage === this.damageMended) throw failed.error;
      const manifest = parseManifest(stored.bytes);
      requireDescent(manifest, seen);
      try {
        const { borrowed, ...validated } = await resolveHead(this.parts, manifest, known, signal, progress);
        this.borrowed ||= borrowed;
        this.damageMended = damage;
        return this.accept({
          ...validated,
          commit: manifest.head,
          generation: manifest.generation,
          manifest,
          etag: stored.etag,
        });
      } catch (error) {
        // Cleanup may have removed a pack since the manifest was read, or a stored object may have proved damaged.
        const mayHeal = error instanceof PackGone || (error instanceof ObjectMissing && objects.damage !== damage);
        if (!mayHeal || restarts >= settings.commitRetries) throw error;
        failed = { etag: stored.etag, error };
      }
    }
  }
}
