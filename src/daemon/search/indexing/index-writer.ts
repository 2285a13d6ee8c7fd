import type Database from "better-sqlite3";
import { pathsBelow } from "../filter.ts";
import { fileKey } from "../links/resolver.ts";
import { isLesson } from "../passages/passage.ts";
import type { Extract } from "./extract.ts";
import type { PassageRow } from "./passage-rows.ts";

export interface StoredFile {
  id: number;
  /** The file's stat when it was read. Empty when it must be read again. */
  stamp: string;
}

export interface SkippedNote {
  path: string;
  reason: string;
}

const PAGES_A_STEP = 100n;

function prepare(db: Database.Database) {
  return {
    find: db.prepare<[string], StoredFile>("SELECT id, stamp FROM files WHERE path = ?"),
    below: db.prepare<[string, string], number>("SELECT id FROM files WHERE path >= ? AND path < ?").pluck(),
    bytes: db.prepare<[number], Buffer>("SELECT CAST(text AS BLOB) FROM texts WHERE file = ?").pluck(),
    notes: db.prepare<[], number>("SELECT count(lines) FROM files").pluck(),
    isNote: db.prepare<[number], number>("SELECT count(lines) FROM files WHERE id = ?").pluck(),
    skipped: db.prepare<[], SkippedNote>(
      "SELECT path, problem AS reason FROM files WHERE problem IS NOT NULL ORDER BY 1",
    ),
    addFile: db.prepare("INSERT INTO files (path, fileKey, stamp, problem) VALUES (?, ?, ?, ?)"),
    stamp: db.prepare("UPDATE files SET stamp = ?, problem = ? WHERE id = ?"),
    touch: db.prepare("UPDATE files SET modified = ? WHERE id = ?"),
    describe: db.prepare(
      "UPDATE files SET properties = ?, facets = ?, dated = ?, lines = ?, agesFrom = ? WHERE id = ?",
    ),
    addText: db.prepare("INSERT INTO texts (file, text) VALUES (?, CAST(? AS TEXT))"),
    lastPassage: db.prepare<[], number>("SELECT seq FROM sqlite_sequence WHERE name = 'passages'").pluck(),
    passages: db.prepare<[number], number>("SELECT passage FROM passages WHERE file = ?").pluck(),
    addPassage: db.prepare("INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?)"),
    addPassageText: db.prepare("INSERT INTO passage_texts VALUES (?, ?, ?, ?, ?, ?, ?, ?)"),
    dropPassages: db.prepare("DELETE FROM passages WHERE file = ?"),
    dropPassageText: db.prepare("DELETE FROM passage_texts WHERE passage = ?"),
    optimize: db.prepare("INSERT INTO words (words) VALUES ('optimize')"),
    addName: db.prepare("INSERT OR IGNORE INTO names (key, file) VALUES (?, ?)"),
    addWords: db.prepare(
      "INSERT INTO words (rowid, body, name, marked, headings, others, scope) VALUES (?, ?, ?, ?, ?, ?, ?)",
    ),
    addGraph: db.prepare("INSERT INTO graph (file, flaws, links, anchors) VALUES (?, ?, ?, ?)"),
    addMentions: db.prepare("INSERT INTO mentions (rowid, tokens) VALUES (?, ?)"),
    addRecord: db.prepare("INSERT INTO records (file, fields, tasks, embeds) VALUES (?, ?, ?, ?)"),
    revise: db.prepare("INSERT OR REPLACE INTO revisions (file) VALUES (?)"),
    dropRecord: db.prepare("DELETE FROM records WHERE file = ?"),
    dropGraph: db.prepare("DELETE FROM graph WHERE file = ?"),
    dropMentions: db.prepare("DELETE FROM mentions WHERE rowid = ?"),
    dropText: db.prepare("DELETE FROM texts WHERE file = ?"),
    dropNames: db.prepare("DELETE FROM names WHERE file = ?"),
    dropWords: db.prepare("DELETE FROM words WHERE rowid = ?"),
    command: db.prepare<[string, bigint]>("INSERT INTO words (words, rank) VALUES (?, ?)"),
    changes: db.prepare<[], number>("SELECT total_changes()").pluck(),
    dropFile: db.prepare("DELETE FROM files WHERE id = ?"),
  };
}

/** Every write to the index. It lives in the indexing thread, which opens the transactions. */
export class IndexWriter {
  /** How many notes are indexed. */
  notes: number;
  /** Rises whenever a file comes or goes. */
  layout = 0;
  /** Rises with each note and each passage that comes or goes. */
  edits = 0;
  /** A file has gone since the last `erase`. */
  private dropped = false;
  private lastPassage: number;
  private readonly sql: ReturnType<typeof prepare>;

  constructor(db: Database.Database) {
    this.sql = prepare(db);
    this.notes = this.sql.notes.get() ?? 0;
    this.lastPassage = this.sql.lastPassage.get() ?? 0;
  }

  find(path: string): StoredFile | undefined {
    return this.sql.find.get(path);
  }

  below(folder: string): number[] {
    return this.sql.below.all(...pathsBelow(folder));
  }

  /** A note's indexed text, as UTF-8. */
  bytes(id: number): Buffer | undefined {
    return this.sql.bytes.get(id);
  }

  skipped(): SkippedNote[] {
    return this.sql.skipped.all();
  }

  /** Records that a file exists, and leaves what is indexed of it alone. */
  putFile(path: string, stamp: string, problem: string | null = null): number {
    const id = this.find(path)?.id;
    if (id === undefined) {
      this.layout++;
      const added = Number(this.sql.addFile.run(path, fileKey(path), stamp, problem).lastInsertRowid);
      this.sql.revise.run(added);
      return added;
    }
    this.sql.stamp.run(stamp, problem, id);
    this.sql.revise.run(id);
    return id;
  }

  setModified(id: number, mtimeMs: number): void {
    this.sql.touch.run(mtimeMs, id);
  }

  putNote(id: number, note: Extract): void {
    for (const _ of this.putInSteps(id, note));
  }

  /** Pauses after each passage, and the index is sound at each pause. */
  *putInSteps(id: number, note: Extract): Generator<void, void> {
    const { bytes, properties, facets, dated, names, passages, graph } = note;
    this.dropNote(id);
    this.sql.describe.run(JSON.stringify(properties), facets, dated, note.lines, note.agesFrom, id);
    this.sql.addText.run(id, bytes);
    for (const name of names) this.sql.addName.run(name, id);
    this.sql.addGraph.run(id, graph.flaws, graph.links, graph.anchors);
    this.sql.addRecord.run(id, note.record.fields, note.record.tasks, note.record.embeds);
    if (graph.mentions) this.sql.addMentions.run(id, graph.mentions);
    if (note.lines !== null) this.notes++;
    this.edits++;
    yield* this.putPassages(id, passages);
  }

  /** Forgets a note's content and keeps its file's row. */
  dropNote(id: number): void {
    if (this.sql.dropText.run(id).changes === 0) return;
    this.notes -= this.sql.isNote.get(id) ?? 0;
    this.sql.describe.run(null, null, null, null, null, id);
    this.sql.dropNames.run(id);
    for (const passage of this.sql.passages.all(id)) {
      this.sql.dropWords.run(passage);
      this.sql.dropPassageText.run(passage);
      this.edits++;
    }
    this.sql.dropPassages.run(id);
    this.sql.dropGraph.run(id);
    this.sql.dropRecord.run(id);
    this.sql.dropMentions.run(id);
    this.edits++;
  }

  /** After the first scan, merges its many segments into one, a little at each step. Later writes merge as they go. */
  *compact(): Generator<void, void> {
    // A negative number starts a merge of everything, and would start it anew after each write in between.
    for (let pages = -PAGES_A_STEP; ; pages = PAGES_A_STEP) {
      const before = this.sql.changes.get() ?? 0;
      this.sql.command.run("merge", pages);
      // New writes always leave a little to merge.
      if ((this.sql.changes.get() ?? 0) - before < PAGES_A_STEP) break;
      yield;
    }
    this.sql.command.run("automerge", 8n);
  }

  dropFile(id: number): void {
    this.dropNote(id);
    this.sql.dropFile.run(id);
    this.sql.revise.run(id);
    this.layout++;
    this.dropped = true;
  }

  /** FTS5 only marks deleted words. If a file has gone, this writes the words anew without them, and returns true. */
  erase(): boolean {
    if (!this.dropped) return false;
    this.sql.optimize.run();
    this.dropped = false;
    return true;
  }

  private *putPassages(file: number, passages: readonly PassageRow[]): Generator<void, void> {
    const first = this.lastPassage + 1;
    for (const row of passages) {
      const { kind, retired, facets, english, key, headings, place = "", date = "" } = row;
      const id = ++this.lastPassage;
      const unit = isLesson(kind) ? id : first;
      this.sql.addPassage.run(id, file, unit, kind, retired ? 1 : 0, facets, english ? 1 : 0, key);
      this.sql.addPassageText.run(
        id,
        headings.join("\n"),
        place,
        row.firstLine,
        row.lastLine,
        date,
        row.language,
        row.text,
      );
      this.sql.addWords.run(id, ...row.columns);
      this.edits++;
      yield;
    }
  }
}
