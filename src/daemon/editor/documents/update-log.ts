import type { Overlap, Span } from "../../../common/editing/overlap.ts";
import type { WireUpdate } from "../../../common/protocol/editor.ts";
import { DAY_MS } from "../../../common/time.ts";
import type { EditorDatabase } from "./database.ts";
import type { StoredStretch } from "./recent-edits.ts";
import type { OpenReview } from "./reviews.ts";

/** A document at one version: the file's text as last seen, and the changes that lead on from it. */
export interface DocumentCheckpoint {
  version: number;
  saved: string;
  /** Version 2 of the database has an overlap as four offsets, and neither reviews nor recent edits. */
  state: {
    unsaved: unknown;
    sections: unknown;
    overlaps: (Overlap | (Span & { id: string; mineTo: number; theirsFrom: number }))[];
    reviews?: readonly OpenReview[];
    recent?: StoredStretch[];
  };
}

/** A save that has begun. `changes` leads from the saved text to the text at `version`. */
interface SaveMark {
  version: number;
  changes: unknown;
}

/** How far back a tab can continue from. */
const HISTORY_UPDATES = 2000;
const HISTORY_BYTES = 8 * 1024 * 1024;
const RECEIPT_MS = DAY_MS;

/** One document's durable history. */
export class UpdateLog {
  constructor(
    readonly database: EditorDatabase,
    readonly id: string,
  ) {}

  append(version: number, updates: readonly WireUpdate[]): void {
    for (const [index, update] of updates.entries()) {
      this.database.run("INSERT INTO updates VALUES (?, ?, ?)", this.id, version + index, JSON.stringify(update));
    }
  }

  /** Returns only the updates that are still kept. */
  since(version: number): WireUpdate[] {
    const sql = "SELECT body FROM updates WHERE document = ? AND version >= ? ORDER BY version";
    return this.database.all<{ body: string }>(sql, this.id, version).map(({ body }) => JSON.parse(body));
  }

  read(): DocumentCheckpoint & { saving: SaveMark | null } {
    const row = this.database.get<{ version: number; saved: string; state: string; saving: string | null }>(
      "SELECT version, saved, state, saving FROM documents JOIN checkpoints ON document = id WHERE id = ?",
      this.id,
    );
    if (!row) throw new Error(`document ${this.id} has no checkpoint`);
    return { ...row, state: JSON.parse(row.state), saving: JSON.parse(row.saving ?? "null") };
  }

  checkpoint({ version, saved, state }: DocumentCheckpoint, dirty: boolean): void {
    const { database, id } = this;
    database.run("REPLACE INTO checkpoints VALUES (?, ?, ?)", id, JSON.stringify(state), saved);
    const suggestions = state.reviews?.filter(({ kind }) => kind === "suggestion").length ?? 0;
    const update = "UPDATE documents SET version = ?, dirty = ?, suggestions = ?, used = ? WHERE id = ?";
    database.run(update, version, +dirty, suggestions, Date.now(), id);
  }

  markSaving(mark: SaveMark | null): void {
    this.database.run("UPDATE documents SET saving = ? WHERE id = ?", mark && JSON.stringify(mark), this.id);
  }

  /** Only what the checkpoint covers may go, so call it right after one, and with no save under way. */
  prune(): void {
    this.database.run(
      `DELETE FROM updates WHERE document = @id AND version <= (
         SELECT max(version) FROM (
           SELECT version, row_number() OVER newer AS count, sum(octet_length(body)) OVER newer - octet_length(body) AS bytes
           FROM updates WHERE document = @id WINDOW newer AS (ORDER BY version DESC))
         WHERE count > ${HISTORY_UPDATES} OR bytes > ${HISTORY_BYTES})`,
      { id: this.id },
    );
  }

  receipt<T>(key: string): { result: T } | undefined {
    const row = this.database.get<{ result: string }>("SELECT result FROM receipts WHERE key = ?", key);
    return row && JSON.parse(row.result);
  }

  keepReceipt(key: string, result: unknown): void {
    this.database.run("DELETE FROM receipts WHERE made < ?", Date.now() - RECEIPT_MS);
    this.database.run("INSERT INTO receipts VALUES (?, ?, ?)", key, Date.now(), JSON.stringify({ result }));
  }
}
