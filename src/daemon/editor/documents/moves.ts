import { statSync } from "node:fs";
import { join } from "node:path";
import { inSlices } from "../../async/slices.ts";
import { foldName } from "../../text/characters.ts";
import type { VaultChange } from "../../vault/changes.ts";
import { asNote } from "../../vault/note.ts";
import type { Vault } from "../../vault/vault.ts";
import { childPath, isNote, walk } from "../../vault/walk.ts";

const RECENT_MS = 3000;
const RECENT_PATHS = 256;

/** The file's inode, which a rename does not change. Null for a file that is not there. */
export function inodeOf(file: string): string | null {
  try {
    return String(statSync(file, { bigint: true }).ino);
  } catch {
    return null;
  }
}

/** Works out where a note went. */
export class Moves {
  /** When each path was last announced, oldest first. */
  private readonly recent = new Map<string, number>();
  private written: string[] = [];

  constructor(
    private readonly vault: Vault,
    private readonly onMove: (from: string, to: string) => void,
  ) {}

  /** The writer announces a move's paths in one go, the destination first and the source last. */
  notice({ path, origin }: VaultChange): void {
    if (origin === "writer") {
      if (this.written.push(path) === 1) queueMicrotask(() => this.readWritten());
      return;
    }
    this.recent.delete(path);
    this.recent.set(path, Date.now());
    const [oldest] = this.recent.keys();
    if (oldest !== undefined && this.recent.size > RECENT_PATHS) this.recent.delete(oldest);
  }

  /** A file with the text `raw` that another program has just put somewhere, alone or with its folder. */
  async find(gone: string, raw: string, isFree: (path: string) => boolean): Promise<string | undefined> {
    const names = gone.split("/");
    const tails = names.map((_, index) => names.slice(index).join("/"));
    for (const [announced, time] of [...this.recent].reverse()) {
      if (time < Date.now() - RECENT_MS) break;
      const within = this.stat(announced)?.isDirectory() ? tails.map((tail) => childPath(announced, tail)) : undefined;
      for (const path of within ?? [announced]) {
        // All empty notes are alike, so only its name can show that one is the same.
        if (raw === "" && path.split("/").at(-1) !== names.at(-1)) continue;
        if (isFree(path) && (await this.textOf(path)) === raw) return path;
      }
    }
    return undefined;
  }

  /**
   * A note that moved while nobody watched. Its text alone could be a twin's, and its inode alone a newer file's,
   * so both must fit.
   */
  async search(inode: string, texts: string[], isFree: (path: string) => boolean): Promise<string | undefined> {
    const same: string[] = [];
    await inSlices(walk(this.vault.root), ({ kind, path }) => {
      if (kind === "file" && isNote(path) && inodeOf(join(this.vault.root, path)) === inode) same.push(path);
    });
    for (const path of same) {
      const text = await this.textOf(path);
      if (text !== undefined && texts.includes(text) && isFree(path)) return path;
    }
    return undefined;
  }

  private readWritten(): void {
    const paths = this.written;
    this.written = [];
    const [first, last] = [paths[0], paths.at(-1)];
    if (first === undefined || last === undefined || first === last) return;
    if (!this.stat(last) && this.stat(first)) this.onMove(last, first);
    // A change of letter case, on a disk that ignores it, is announced source first.
    else if (foldName(first) === foldName(last)) this.onMove(first, last);
  }

  private stat(path: string) {
    try {
      return statSync(join(this.vault.root, path));
    } catch {
      return undefined;
    }
  }

  private async textOf(path: string): Promise<string | undefined> {
    try {
      const file = await this.vault.peek(path);
      return file && asNote(file).text;
    } catch {
      return undefined;
    }
  }
}
