/** Finds notes by name or alias, for quick open and wikilink completion. */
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
const NO_MATCH = 6;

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

/** Lower is better. */
function closeness(path: string, query: string, words: string[]): number {
  const name = path.slice(path.lastIndexOf("/") + 1);
  if (query === "" || path === query) return 0;
  if (name === query) return 1;
  if (name.startsWith(query)) return 2;
  if (words.every((word) => name.includes(word))) return 3;
  if (words.every((word) => path.includes(word))) return 4;
  return inOrder(words.join(""), name) ? 5 : NO_MATCH;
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

  /** The closest names first. Among equals those that were `opened` lead, in that order, and then the last changed. */
  async find(
    typed: string,
    { aliases, opened }: { aliases: ReadonlyMap<string, string[]>; opened: string[] },
    access: Access,
    limit: number,
  ): Promise<{ path: string; alias?: string }[]> {
    const notes = await this.list();
    const query = fold(typed).trim();
    const words = query.split(" ");
    const matches: { entry: Entry; rank: number; recency: number; alias?: string }[] = [];
    await inSlices(notes.values(), (entry) => {
      let best: { rank: number; alias?: string } = { rank: closeness(entry.folded, query, words) };
      for (const alias of aliases.get(entry.path) ?? []) {
        const rank = closeness(`/${fold(alias)}`, query, words);
        if (rank < best.rank) best = { rank, alias };
      }
      if (best.rank === NO_MATCH) return;
      matches.push({
        entry,
        ...best,
        recency: opened.includes(entry.path) ? opened.indexOf(entry.path) : opened.length,
      });
    });
    matches.sort((a, b) => a.rank - b.rank || a.recency - b.recency || b.entry.modified - a.entry.modified);
    const found: { path: string; alias?: string }[] = [];
    for (const { entry, alias } of matches) {
      if (access.canSee(entry.path) && found.push({ path: entry.path, ...(alias && { alias }) }) >= limit) break;
    }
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
