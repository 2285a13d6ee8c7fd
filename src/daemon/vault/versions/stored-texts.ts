/** The change log's texts. Each is stored whole, or as a delta from another. */
import { createHash } from "node:crypto";
import { deflateRawSync, inflateRawSync } from "node:zlib";
import type { StateDatabase } from "../../storage/state-database.ts";
import { versionOf } from "../note.ts";
import { applyDeltas, type Delta, deltaBetween } from "./deltas.ts";

/** A text as the log knows it, without its bytes. */
export interface TextHandle {
  id: number;
  version: string;
  /** What it costs to follow the deltas down to a whole text, in bytes. */
  weight: number;
}

export interface TextRow extends TextHandle {
  digest: string;
  size: number;
  /** The text that this is a delta from; null for a whole one. */
  base: number | null;
  at: number;
  removed: number;
  deflated: number;
  inserted: Buffer;
}

/** What following one delta costs besides its bytes. */
const DELTA_WEIGHT = 128;
/** Deltas may outweigh a text that is smaller than this. */
const LEAST_WEIGHT = 16_384;
/** Less is not worth compressing, and more would stall other calls. */
const DEFLATED_BYTES = { least: 2048, most: 1024 * 1024 };
const BOM = Buffer.from("\uFEFF");
export const DIGEST_LENGTH = 16;

/** The start of git's id for these bytes, once they have LF line endings and no BOM. */
export function digestOf(bytes: Buffer): string {
  const body = bytes.subarray(BOM.equals(bytes.subarray(0, BOM.length)) ? BOM.length : 0);
  const plain = body.includes("\r\n") ? Buffer.from(body.toString("latin1").replaceAll("\r\n", "\n"), "latin1") : body;
  return createHash("sha1").update(`blob ${plain.length}\0`).update(plain).digest("hex").slice(0, DIGEST_LENGTH);
}

function packed(bytes: Buffer): Pick<TextRow, "deflated" | "inserted"> {
  const fits = bytes.length >= DEFLATED_BYTES.least && bytes.length <= DEFLATED_BYTES.most;
  const small = fits ? deflateRawSync(bytes, { level: 1 }) : bytes;
  return small.length < bytes.length ? { deflated: 1, inserted: small } : { deflated: 0, inserted: bytes };
}

/** A whole copy is stored only once the deltas outweigh it, so that copies cost no more than the edits between them. */
export function textRow(id: number, bytes: Buffer, version: string, base?: TextHandle & { bytes: Buffer }): TextRow {
  const text = { id, version, digest: digestOf(bytes), size: bytes.length };
  if (base) {
    const { at, removed, inserted } = deltaBetween(base.bytes, bytes);
    const weight = base.weight + inserted.length + DELTA_WEIGHT;
    if (weight <= Math.max(bytes.length, LEAST_WEIGHT)) {
      return { ...text, base: base.id, weight, at, removed, ...packed(inserted) };
    }
  }
  return { ...text, base: null, weight: 0, at: 0, removed: 0, ...packed(bytes) };
}

export class StoredTexts {
  constructor(private readonly db: StateDatabase) {}

  /** A delta whose base was lost with a damaged log is left out, so that nothing is ever built on it. */
  add(row: TextRow): void {
    this.db.run(
      `INSERT INTO texts SELECT @id, @version, @digest, @size, @weight, 0, @base, @at, @removed, @deflated, @inserted
       WHERE @base IS NULL OR EXISTS (SELECT 1 FROM texts WHERE id = @base)`,
      row,
    );
  }

  /** A text stays as long as the last change that names it. */
  usedBy(id: number, change: number): void {
    this.db.run("UPDATE texts SET used = max(used, ?) WHERE id = ?", change, id);
  }

  /** Undefined when the text is gone, or does not come out as it went in. */
  read(id: number): Buffer | undefined {
    const text = this.db.get<{ size: number; version: string }>("SELECT size, version FROM texts WHERE id = ?", id);
    const bytes = text && applyDeltas(text.size, this.deltas(id));
    return bytes && versionOf(bytes) === text.version ? bytes : undefined;
  }

  /** A text that stays, and is a delta from one that goes, becomes whole. */
  drop(ids: readonly number[]): void {
    const going = new Set(ids);
    for (const base of going) {
      for (const { id } of this.db.all<{ id: number }>("SELECT id FROM texts WHERE base = ?", base)) {
        const bytes = going.has(id) ? undefined : this.read(id);
        if (!bytes) continue;
        this.db.run(
          `UPDATE texts SET base = NULL, weight = 0, at = 0, removed = 0, deflated = @deflated, inserted = @inserted
           WHERE id = @id`,
          { id, ...packed(bytes) },
        );
      }
    }
    for (const id of going) this.db.run("DELETE FROM texts WHERE id = ?", id);
  }

  private *deltas(newest: number): Generator<Delta> {
    const select = this.db.prepare<[number], Pick<TextRow, "base" | "at" | "removed" | "deflated" | "inserted">>(
      "SELECT base, at, removed, deflated, inserted FROM texts WHERE id = ?",
    );
    for (let row = select.get(newest); row; row = row.base === null ? undefined : select.get(row.base)) {
      yield row.deflated ? { ...row, inserted: inflateRawSync(row.inserted) } : row;
    }
  }
}
