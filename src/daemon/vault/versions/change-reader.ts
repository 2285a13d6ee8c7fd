/** Reads the change log: one vault's rows, within the days that the log keeps. */

import * as z from "zod";
import { parseJson } from "../../../common/json.ts";
import type { Settings } from "../../../common/settings/load.ts";
import { DAY_MS } from "../../../common/time.ts";
import type { ChangeRow, ChangeTables, FileRow } from "./change-tables.ts";

/** One file's part in one change. */
export type LoggedFile = ChangeRow &
  FileRow & {
    /** Of the text that the change left, or else of the one that it removed. Null if that text is lost. */
    digest: string | null;
  };

export interface ChangeFilter {
  /** A file, or a folder for all that it holds. */
  path?: string | undefined;
  author?: string | undefined;
  via?: string | undefined;
  /** Milliseconds since the epoch. */
  since?: number | undefined;
}

const Owner = z.object({ mode: z.number(), uid: z.number(), gid: z.number(), created: z.number().optional() });

const FILES = `
  SELECT c.*, p.path, before, after, moved_from AS movedFrom, moved_to AS movedTo, owner, digest
  FROM files f JOIN paths p ON p.id = f.path JOIN changes c ON c.id = f.change
  LEFT JOIN texts t ON t.id = coalesce(after, before)
  WHERE vault = @vault AND c.at >= @since`;

/** A removed file is asked for as it is typed, which may be another Unicode form than the disk had. */
const AT_PATH = "f.path IN (SELECT id FROM paths WHERE vault = @vault AND path IN (@path, @composed, @decomposed))";

const spellings = (path: string) => ({ path, composed: path.normalize("NFC"), decomposed: path.normalize("NFD") });

export const changeId = (id: number) => `change-${id}`;

export class ChangeReader {
  constructor(
    private readonly tables: ChangeTables,
    private readonly settings: Settings,
  ) {}

  /** A path's changes before change `until`, newest first. */
  ofPath(path: string, until = Number.MAX_SAFE_INTEGER): LoggedFile[] {
    return this.files(`${AT_PATH} AND f.change < @until ORDER BY f.change DESC`, { ...spellings(path), until });
  }

  ofChange(id: number): LoggedFile[] {
    return this.files("f.change = @id ORDER BY p.path", { id });
  }

  /** Hive's own latest change to a path. */
  latest(path: string): LoggedFile | undefined {
    const newest = `SELECT max((SELECT change FROM files JOIN changes ON changes.id = change
                                WHERE files.path = paths.id AND via <> 'found' ORDER BY change DESC LIMIT 1))
                    FROM paths WHERE vault = @vault AND path IN (@path, @composed, @decomposed)`;
    return this.files(`${AT_PATH} AND f.change = (${newest})`, spellings(path))[0];
  }

  /** The moves that took the file at `path` elsewhere after change `id`, in order. */
  laterMoves(path: string, id: number): { id: number; to: string }[] {
    const move = this.tables.db.get<{ id: number; to: string }>(
      `SELECT change AS id, moved_to AS "to" FROM files INDEXED BY files_moved_away
       WHERE path = (SELECT id FROM paths WHERE vault = ? AND path = ?) AND change > ? AND moved_to IS NOT NULL
       ORDER BY change LIMIT 1`,
      this.settings.vaultPath,
      path,
      id,
    );
    return move ? [move, ...this.laterMoves(move.to, move.id)] : [];
  }

  /** The ids of Hive's changes from `from` up to but not including `until`, newest first. */
  idsBetween(from: number, until: number, { path, author, via, since = 0 }: ChangeFilter): number[] {
    const scope = this.scope();
    const sql = `
      SELECT id FROM changes c WHERE id >= @from AND id < @until AND via <> 'found' AND at >= @since
      AND (@author IS NULL OR instr(lower(author), lower(@author))) AND (@via IS NULL OR via = @via)
      AND EXISTS (
        SELECT 1 FROM files f JOIN paths p ON p.id = f.path WHERE change = c.id AND vault = @vault
        AND (@path IS NULL OR p.path = @path OR substr(p.path, 1, length(@path) + 1) = @path || '/'))
      ORDER BY id DESC`;
    const filter = { path: path || null, author: author || null, via: via || null };
    const values = { ...scope, ...filter, from, until, since: Math.max(since, scope.since) };
    return this.tables.db.all<{ id: number }>(sql, values).map(({ id }) => id);
  }

  /** The first id and the last, or nothing for an empty log. */
  idRange(): [number, number] | undefined {
    const [first] = this.tables.oldest(1);
    return first && [first.id, this.tables.lastId("changes")];
  }

  /** The change that took this one back, unless that was taken back in turn. */
  undoneBy(id: number): number | undefined {
    const undo = this.tables.db.get<{ id: number }>("SELECT id FROM changes WHERE undoes = ? ORDER BY id DESC", id);
    return undo && this.undoneBy(undo.id) === undefined ? undo.id : undefined;
  }

  text(id: number): Buffer | undefined {
    return this.tables.texts.read(id);
  }

  private scope() {
    return { vault: this.settings.vaultPath, since: Date.now() - this.settings.historyDays * DAY_MS };
  }

  private files(condition: string, values: object): LoggedFile[] {
    type Row = Omit<LoggedFile, "owner"> & { owner: string | null };
    const rows = this.tables.db.all<Row>(`${FILES} AND ${condition}`, { ...this.scope(), ...values });
    return rows.map((row) => ({ ...row, owner: row.owner ? Owner.safeParse(parseJson(row.owner)).data : undefined }));
  }
}
