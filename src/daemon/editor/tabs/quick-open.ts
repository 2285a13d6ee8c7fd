/** Finds notes by name, for quick open and wikilink completion. */
import { statSync } from "node:fs";
import { join } from "node:path";
import { inSlices } from "../../async/slices.ts";
import type { Access } from "../../vault/access.ts";
import type { Vault } from "../../vault/vault.ts";
import { isNote, isUnscanned, walk } from "../../vault/walk.ts";

interface Entry {
  path: string;
  folded: string;
  modified: number;
}

/** The list of notes is kept only briefly, so that an idle daemon does not hold it. */
const KEEP_MS = 120_000;

function fold(text: string): string {
  return text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase()
    .replace(/\.md$/, "")
    .replace(/[\s_-]+/g, " ");
}

function inOrder(letters: string, text: string): boolean {
  let at = 0;
  for (const letter of letters) {
    at = text.indexOf(letter, at) + 1;
    if (at === 0) return false;
  }
  return true;
}

/** Lower is better, and -1 is no match. */
function closeness(path: string, query: string, words: string[]): number {
  const name = path.slice(path.lastIndexOf("/") + 1);
  if (query === "" || path === query) return 0;
  if (name === query) return 1;
  if (name.startsWith(query)) return 2;
  if (words.every((word) => name.includes(word))) return 3;
  if (words.every((word) => path.includes(word))) return 4;
  return inOrder(words.join(""), name) ? 5 : -1;
}

export class NoteNames {
  private readonly vault: Vault;
  private listing: Promise<Map<string, Entry>> | undefined;
  private readonly changed = new Set<string>();

  constructor(vault: Vault) {
    this.vault = vault;
    vault.changes.listen(({ path }) => {
      if (!this.listing || isUnscanned(path)) return;
      if (isNote(path)) this.changed.add(path);
      else this.listing = undefined;
    });
  }

  /** The closest names first, and among equals the last changed. */
  async find(typed: string, access: Access, limit: number): Promise<string[]> {
    const notes = await this.list();
    const query = fold(typed).trim();
    const words = query.split(" ");
    const matches: { entry: Entry; rank: number }[] = [];
    await inSlices(notes.values(), (entry) => {
      const rank = closeness(entry.folded, query, words);
      if (rank >= 0) matches.push({ entry, rank });
    });
    matches.sort((a, b) => a.rank - b.rank || b.entry.modified - a.entry.modified);
    const found: string[] = [];
    for (const { entry } of matches) if (access.canSee(entry.path) && found.push(entry.path) >= limit) break;
    return found;
  }

  private async list(): Promise<Map<string, Entry>> {
    if (!this.listing) {
      const root = this.vault.require();
      const notes = new Map<string, Entry>();
      this.listing = inSlices(walk(root, ""), ({ path }) => this.look(notes, path)).then(() => notes);
      setTimeout(() => {
        this.listing = undefined;
      }, KEEP_MS).unref();
    }
    const notes = await this.listing;
    for (const path of this.changed) this.look(notes, path);
    this.changed.clear();
    return notes;
  }

  private look(notes: Map<string, Entry>, path: string): void {
    if (!isNote(path)) return;
    notes.delete(path);
    try {
      const stats = statSync(join(this.vault.root, path));
      if (stats.isFile()) notes.set(path, { path, folded: fold(path), modified: stats.mtimeMs });
    } catch {
      // What is gone or cannot be read cannot be opened either.
    }
  }
}
