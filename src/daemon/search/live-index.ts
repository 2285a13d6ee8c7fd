/** The index of one folder: the thread that keeps it current, and the main thread's way to read it. */
import type { Logger } from "pino";
import { errorMessage, HiveError, isAbsent } from "../../common/errors.ts";
import type { VaultChange } from "../vault/changes.ts";
import { Indexer } from "./indexing/indexer.ts";
import { Reader } from "./reader.ts";
import { type IndexOptions, isDamage } from "./schema.ts";

/** Damage that was not reported by this thread's SQLite. */
export class Damage extends Error {}

export class LiveIndex {
  readonly root: string;
  readonly file: string;
  private readonly indexer: Indexer;
  private reader: Reader | undefined;

  constructor(options: IndexOptions, log: Logger) {
    this.root = options.root;
    this.file = options.file;
    this.indexer = new Indexer(options, log);
    this.indexer.on("reset", () => {
      this.reader?.close();
      this.reader = undefined;
    });
  }

  get scanning(): boolean {
    return this.indexer.scanning;
  }

  /** A change was announced, and is not in the index yet. */
  get isBehind(): boolean {
    return this.indexer.isBehind;
  }

  get progress() {
    return this.indexer.progress;
  }

  get failure(): HiveError | undefined {
    return this.indexer.failure;
  }

  announce(change: VaultChange): void {
    this.indexer.announce(change);
  }

  onProgress(listener: () => void): void {
    this.indexer.on("progress", listener);
  }

  /** Waits for the writer's changes, then reads. An index found damaged or deleted is rebuilt and read again. */
  async read<T>(signal: AbortSignal, use: (reader: Reader, partial: boolean) => T | Promise<T>): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      await this.indexer.caughtUp(signal);
      // Another search may have begun a rebuild in the meantime.
      if (!this.indexer.progress) continue;
      let { reader } = this;
      try {
        reader ??= new Reader(this.file, () => this.indexer.progress?.edits ?? 0);
        this.reader = reader;
        if (!reader.isOnDisk()) throw new Damage("its file was deleted");
        return await use(reader, this.indexer.scanning);
      } catch (error) {
        // Work in slices finds its reader closed when a rebuild began between two of them.
        const replaced = reader !== this.reader && !signal.aborted;
        if (!(replaced || error instanceof Damage || isDamage(error) || isAbsent(error))) throw error;
        if (reader === this.reader) this.indexer.rebuild(errorMessage(error));
        if (attempt > 1) throw new HiveError("BUSY", "The search index is being rebuilt. Search again in a moment.");
      }
    }
  }

  close(): Promise<void> {
    return this.indexer.close();
  }
}
