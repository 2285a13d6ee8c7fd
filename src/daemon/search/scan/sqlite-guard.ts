import { setTimeout as delay } from "node:timers/promises";

const OPEN = 0;
const IN_SQLITE = 1;
const SHUT = 2;

/** Ending a thread while it is inside SQLite can abort the process. The guard allows it only between queries. */
export class SqliteGuard {
  readonly memory: SharedArrayBuffer;
  private readonly state: Int32Array;

  constructor(memory = new SharedArrayBuffer(4)) {
    this.memory = memory;
    this.state = new Int32Array(memory);
  }

  /** The scan thread runs each query through this. It throws once the guard is shut. */
  through<T>(query: () => T): T {
    if (Atomics.compareExchange(this.state, 0, OPEN, IN_SQLITE) !== OPEN) throw new Error("The scan was stopped.");
    try {
      return query();
    } finally {
      Atomics.store(this.state, 0, OPEN);
    }
  }

  /**
   * The main thread calls this. It waits for the query under way, or until `gone` says that the scan thread has died.
   */
  async shut(gone: () => boolean): Promise<void> {
    while (Atomics.compareExchange(this.state, 0, OPEN, SHUT) === IN_SQLITE && !gone()) await delay(1);
  }
}
