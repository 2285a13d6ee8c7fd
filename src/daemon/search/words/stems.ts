import type Database from "better-sqlite3";
import { openSqlite } from "../../../common/system/sqlite.ts";

const MAX_KNOWN = 5000;

/** Asks SQLite for Porter stems, so that an excerpt shows the very words that matched in the index. */
export class Stems {
  private readonly db = openSqlite(":memory:");
  private readonly known = new Map<string, string>();
  private readonly stem: Database.Statement<[string], string>;

  constructor() {
    // Only FTS3 offers its tokenizer as a table. On words of 3 to 20 letters it stems as FTS5 does.
    this.db.exec("CREATE VIRTUAL TABLE porter USING fts3tokenize(porter)");
    this.stem = this.db.prepare<[string], string>("SELECT token FROM porter WHERE input = ?").pluck();
  }

  /** Takes a folded word. */
  of(word: string): string {
    if (!/^[a-z]{3,20}$/.test(word)) return word;
    const stem = this.known.get(word) ?? this.stem.get(word) ?? word;
    if (this.known.size >= MAX_KNOWN) this.known.clear();
    this.known.set(word, stem);
    return stem;
  }

  close(): void {
    this.db.close();
  }
}
