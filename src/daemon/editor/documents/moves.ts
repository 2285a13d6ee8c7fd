import { statSync } from "node:fs";
import { extname, join } from "node:path";
import { inSlices } from "../../async/slices.ts";
import { asNote } from "../../vault/note.ts";
import type { Vault } from "../../vault/vault.ts";
import { childPath, isNote, walk } from "../../vault/walk.ts";

const RECENT_MS = 3000;
const RECENT_PATHS = 256;

/**
 * What a rename keeps of a file, and a copy does not. The time of birth is part of it, because a new file often gets the
 * inode of one that was just deleted. Null for a file that is not there.
 */
export function identityOf(file: string): string | null {
  try {
    const { ino, birthtimeNs } = statSync(file, { bigint: true });
    return `${ino}:${birthtimeNs}`;
  } catch {
    return null;
  }
}

/** Version 2 of the database recorded the inode alone. */
export function hasIdentity(file: string, identity: string | null): boolean {
  const now = identityOf(file);
  return now !== null && (now === identity || now.startsWith(`${identity}:`));
}

/** Works out where another program has moved a note. */
export class Moves {
  /** When each path was last announced, oldest first. */
  private readonly recent = new Map<string, number>();

  constructor(private readonly vault: Vault) {}

  notice(path: string): void {
    this.recent.delete(path);
    this.recent.set(path, Date.now());
    const [oldest] = this.recent.keys();
    if (oldest !== undefined && this.recent.size > RECENT_PATHS) this.recent.delete(oldest);
  }

  /** Where another program has just put this very file, alone or with its folder. The same text would prove nothing. */
  find(gone: string, identity: string, isFree: (path: string) => boolean): string | undefined {
    const names = gone.split("/");
    const tails = names.map((_, index) => names.slice(index).join("/"));
    for (const [announced, time] of [...this.recent].reverse()) {
      if (time < Date.now() - RECENT_MS) break;
      const within = this.stat(announced)?.isDirectory() ? tails.map((tail) => childPath(announced, tail)) : undefined;
      for (const path of within ?? [announced]) {
        const sameKind = isNote(path) || extname(path) === extname(gone);
        if (sameKind && isFree(path) && hasIdentity(join(this.vault.root, path), identity)) return path;
      }
    }
    return undefined;
  }

  /**
   * A note that moved while nobody watched. Its text alone could be a twin's, and its inode a newer file's,
   * so both must fit.
   */
  async search(identity: string, texts: string[], isFree: (path: string) => boolean): Promise<string | undefined> {
    const same: string[] = [];
    await inSlices(walk(this.vault.root), ({ kind, path }) => {
      if (kind === "file" && isNote(path) && hasIdentity(join(this.vault.root, path), identity)) same.push(path);
    });
    for (const path of same) {
      const text = await this.textOf(path);
      if (text !== undefined && texts.includes(text) && isFree(path)) return path;
    }
    return undefined;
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
