import { randomBytes } from "node:crypto";
import type { SnapshotInfo } from "../../../common/protocol/editor.ts";
import type { EditorDatabase } from "./database.ts";

/** One document's snapshots. Automatic ones are capped; the others stay until they are deleted. */
export class Snapshots {
  constructor(
    private readonly database: EditorDatabase,
    private readonly document: string,
    private readonly cap: number,
    private readonly current: () => string,
  ) {}

  take(label: string, automatic = false): SnapshotInfo {
    return this.keep(label, this.current(), automatic);
  }

  /** Keeps a text that never became the document's. Offered again, it is kept once. */
  rescue(label: string, text: string, automatic = false): void {
    const sql = "SELECT 1 FROM snapshots WHERE document = ? AND label = ? AND text = ?";
    if (this.database.all(sql, this.document, label, text).length === 0) this.keep(label, text, automatic);
  }

  /** Oldest first. */
  list(): SnapshotInfo[] {
    const sql = "SELECT id, label, timestamp, lines, automatic FROM snapshots WHERE document = ? ORDER BY rowid";
    const rows = this.database.all<Omit<SnapshotInfo, "automatic"> & { automatic: number }>(sql, this.document);
    return rows.map((row) => ({ ...row, automatic: row.automatic === 1 }));
  }

  text(id: string): string | undefined {
    const sql = "SELECT text FROM snapshots WHERE document = ? AND id = ?";
    return this.database.get<{ text: string }>(sql, this.document, id)?.text;
  }

  delete(id: string): void {
    this.database.run("DELETE FROM snapshots WHERE document = ? AND id = ?", this.document, id);
  }

  private keep(label: string, text: string, automatic: boolean): SnapshotInfo {
    const { database, document } = this;
    const id = `snap_${randomBytes(6).toString("hex")}`;
    const timestamp = new Date().toISOString();
    const lines = text.split("\n").length;
    database.transaction(() => {
      const values = [id, document, label, timestamp, lines, +automatic, text];
      database.run("INSERT INTO snapshots VALUES (?, ?, ?, ?, ?, ?, ?)", ...values);
      database.run(
        `DELETE FROM snapshots WHERE rowid IN (
           SELECT rowid FROM snapshots WHERE document = ? AND automatic ORDER BY rowid DESC LIMIT -1 OFFSET ?)`,
        document,
        this.cap,
      );
    });
    return { id, label, timestamp, lines, automatic };
  }
}
