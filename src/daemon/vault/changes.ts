import type { Via } from "../../common/protocol/activity.ts";

export interface VaultChange {
  /**
   * Vault-relative, with slashes, spelt as on disk. It may name a folder, and "" is the whole vault.
   * It says where to look, not what happened: the path may be new, changed or gone.
   */
  path: string;
  /** The watcher also reports the writer's changes, a moment later, as `outside`. */
  origin: "writer" | "outside";
  /** Who had the writer make it. This and the fields below are absent for a change that was recovered after a crash. */
  by?: { author: string; via: Via };
  /** What the writer wrote; null for a removal. */
  bytes?: Uint8Array | null;
  movedFrom?: string | undefined;
}

/** The one announcement that the index, git history and open documents all listen to. */
export class Changes {
  private readonly listeners = new Set<(change: VaultChange) => void>();

  /** Listeners must not throw. Returns the way to stop listening. */
  listen(listener: (change: VaultChange) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  announce(change: VaultChange): void {
    for (const listener of this.listeners) listener(change);
  }
}
