/** The notebook as its store holds it. One daemon has one, and is its machine's only publisher. */
import { setMaxListeners } from "node:events";
import type { Logger } from "pino";
import { errorMessage } from "../../../common/errors.ts";
import type { Settings } from "../../../common/settings/load.ts";
import { onBehalfOf, type Progress, unlessAborted } from "../../async/abort.ts";
import { Queue } from "../../async/queue.ts";
import { NotebookError, StoreWentBack } from "../failure.ts";
import type { Store } from "../store/store.ts";
import { type Descent, descentOf, type HistoryPoint } from "./ancestry.ts";
import { Compaction } from "./compaction.ts";
import { objectDatabase } from "./database.ts";
import { collect } from "./garbage-collection.ts";
import { Loader } from "./loader.ts";
import { fetchRetained, type LogEntry, readLog } from "./log.ts";
import { ObjectDatabase } from "./objects.ts";
import { OpenStore } from "./open-store.ts";
import { Packs } from "./packs.ts";
import type { RemoteParts } from "./parts.ts";
import { PublicationLog } from "./publication-log.ts";
import { type Head, headOf, type Published, Publisher, type TreeProposal } from "./publisher.ts";

export type { Head, LogEntry, Published };

/** Garbage is collected after this long without a call, at most once in the longer time. */
const QUIET_MS = 30_000;
const COLLECTION_INTERVAL_MS = 3_600_000;

interface Options {
  settings: Settings;
  log: Logger;
  /** Private, and for this store alone. */
  folder: string;
  open: () => Promise<Store>;
}

export class Remote {
  readonly objects: Pick<ObjectDatabase, "blob" | "addBlob" | "pin" | "pinned" | "unpin">;
  /** How many requests of each kind went to the store. */
  readonly requests: Record<string, number>;
  private readonly parts: RemoteParts;
  private readonly loader: Loader;
  private readonly publisher: Publisher;
  private readonly compaction: Compaction;
  private readonly swaps = new Queue();
  private readonly stop = new AbortController();
  private readonly work = new Set<Promise<unknown>>();
  private compacting = false;
  private quiet: NodeJS.Timeout | undefined;
  private collected = 0;

  constructor({ settings, log, folder, open }: Options) {
    const closing = this.stop.signal;
    setMaxListeners(0, closing);
    const connection = new OpenStore(open, closing);
    const db = objectDatabase(folder, log);
    const objects = new ObjectDatabase(db);
    const packs = new Packs(settings, connection, db, objects);
    this.parts = { settings, log, closing, connection, db, objects, packs, publicationLog: new PublicationLog(db) };
    this.objects = objects;
    this.requests = connection.requests;
    this.loader = new Loader(this.parts);
    this.compaction = new Compaction(this.parts, this.loader, this.swaps);
    this.publisher = new Publisher(this.parts, this.loader, this.swaps, () => this.compactIfDue());
  }

  /** Why the store cannot be used, as of the last try. */
  get problem(): string | null {
    return this.parts.connection.problem ?? this.loader.problem;
  }

  /** The current head, validated. Refuses a store that went back behind `after`, or behind what this machine has seen. */
  async load(request: {
    signal: AbortSignal;
    after?: HistoryPoint | undefined;
    progress?: Progress | undefined;
  }): Promise<Head> {
    const { signal, after, progress } = request;
    const state = await this.track(this.loader.load(signal, progress));
    if (after && (await this.track(descentOf(this.parts, state.manifest, after, signal))) === "went back") {
      throw new StoreWentBack(state.generation, after.generation);
    }
    return headOf(state);
  }

  /** Takes the store as it is, even if it went back, and says how it stands to `after`. The caller must heed that. */
  async follow(after: HistoryPoint, signal: AbortSignal): Promise<{ head: Head; descent: Descent }> {
    const load = () => this.track(this.loader.load(signal));
    const state = await load().catch(async (error) => {
      if (!(error instanceof StoreWentBack)) throw error;
      await this.track(this.swaps.run(() => this.loader.forget()));
      return load();
    });
    return { head: headOf(state), descent: await this.track(descentOf(this.parts, state.manifest, after, signal)) };
  }

  /** If `propose` throws, only this commit fails, and only once the head that it saw is known to be published. */
  publish(proposal: TreeProposal): Promise<Published> {
    return this.track(this.publisher.publish(proposal));
  }

  /** Finds out, after a crash or an unclear answer, whether any of these publications landed. */
  async outcome(
    publications: readonly string[],
    signal: AbortSignal,
  ): Promise<{ landed: string } | "absent" | "unknown"> {
    const afterAnySwap = this.swaps.run(() => this.loader.load(signal));
    const { manifest } = await this.track(unlessAborted(afterAnySwap, signal));
    const fates = publications.map((publication) => this.parts.publicationLog.fate(publication, manifest));
    const landed = publications[fates.indexOf("landed")];
    if (landed !== undefined) return { landed };
    return fates.includes("unknown") ? "unknown" : "absent";
  }

  /** Newest first, as far back as is known. */
  log(count: number, signal: AbortSignal): Promise<LogEntry[]> {
    return this.track(
      onBehalfOf([signal], this.stop.signal, async (either) =>
        readLog(this.parts, await this.loader.load(either), count, either),
      ),
    );
  }

  /** Brings back what the store still has of earlier versions, as of the last load. */
  async fetchEarlier(signal: AbortSignal): Promise<void> {
    await this.track(fetchRetained(this.parts, this.loader.state, signal));
  }

  /** Frees stored objects that nothing needs. False if a call got in the way. It also runs by itself. */
  async collectGarbage(): Promise<boolean> {
    if (this.busy() || !this.loader.state.manifest) return false;
    const done = await this.track(collect(this.parts, this.loader.state, () => this.work.size > 1));
    if (done) this.collected = Date.now();
    return done;
  }

  busy(): boolean {
    return this.work.size > 0;
  }

  async close(): Promise<void> {
    this.stop.abort(new NotebookError("STORAGE_FAILURE", "Hive is stopping. Try again once it runs."));
    clearTimeout(this.quiet);
    await Promise.allSettled([...this.work, this.publisher.idle()]);
    await this.loader.idle();
    await this.parts.connection.close();
    this.parts.db.close();
  }

  private async track<T>(work: Promise<T>): Promise<T> {
    this.work.add(work);
    try {
      return await work;
    } finally {
      this.work.delete(work);
      this.collectWhenQuiet();
    }
  }

  private collectWhenQuiet(): void {
    clearTimeout(this.quiet);
    if (this.stop.signal.aborted) return;
    this.quiet = setTimeout(() => {
      if (Date.now() - this.collected < COLLECTION_INTERVAL_MS) return;
      this.collectGarbage().catch((error) => {
        this.collected = Date.now();
        this.warn("collection", error);
      });
    }, QUIET_MS).unref();
  }

  private compactIfDue(): void {
    if (this.compacting || this.stop.signal.aborted || !this.compaction.due()) return;
    this.compacting = true;
    const compact = async () => {
      try {
        for (let more = true; more; ) {
          const deadline = AbortSignal.timeout(Math.ceil(Math.max(this.parts.settings.notebookTimeoutS, 1800) * 1000));
          more =
            (await onBehalfOf([deadline], this.stop.signal, (signal) => this.compaction.run(signal))) &&
            this.compaction.due();
        }
      } catch (error) {
        this.warn("compaction", error);
      }
      this.compacting = false;
    };
    void this.track(compact());
  }

  private warn(job: string, error: unknown): void {
    if (!this.stop.signal.aborted)
      this.parts.log.warn({ error: errorMessage(error) }, `notebook ${job} failed; it is tried again later`);
  }
}
