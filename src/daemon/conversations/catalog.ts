/** A row for each conversation, so that a list reads no file. It is a cache of the files, but for which have ended. */
import { basename, join } from "node:path";
import type { Logger } from "pino";
import type {
  ConversationFilter,
  ConversationSummary,
  Paged,
  Paging,
  Place,
} from "../../common/protocol/conversations.ts";
import { looseName, startOf } from "../../common/wording.ts";
import { StateDatabase } from "../storage/state-database.ts";

const MIGRATIONS = [
  `CREATE TABLE conversations (
     id TEXT PRIMARY KEY, host TEXT NOT NULL, project TEXT NOT NULL, repository TEXT NOT NULL, title TEXT NOT NULL,
     started TEXT NOT NULL, updated TEXT NOT NULL, ended INTEGER NOT NULL, turns INTEGER NOT NULL, name TEXT NOT NULL
   );
   CREATE INDEX by_time ON conversations (updated);
   CREATE INDEX by_project ON conversations (project, updated);
   CREATE INDEX by_repository ON conversations (repository, updated);`,
];

const COLUMNS = "id, host, project, repository, title, started, updated, ended, turns";

type Row = Omit<ConversationSummary, "ended"> & { ended: number };

const summaryOf = (row: Row): ConversationSummary => ({ ...row, ended: row.ended === 1 });

const TITLE_LENGTH = 100;

export function titleFrom(text: string): string {
  return startOf(text.slice(0, 10 * TITLE_LENGTH).replace(/[\s\p{Cc}]+/gu, " "), TITLE_LENGTH).trim();
}

/** What a filter's `project` is compared with, beside the project's folder. */
export function placeName({ project, repository }: Place): string {
  return looseName(basename(project || repository));
}

/** SQL for a table with the catalog's columns `id`, `host`, `project`, `repository`, `name` and `updated`. */
export function conditions({ ids, place, project, host, since, until }: ConversationFilter): [string, unknown[]] {
  const all: [sql: string, ...values: unknown[]][] = [["1"]];
  if (ids) all.push(["id IN (SELECT value FROM json_each(?))", JSON.stringify(ids)]);
  // NULL equals nothing, so an empty part of a place matches no conversation.
  if (place) all.push(["(project = ? OR repository = ?)", place.project || null, place.repository || null]);
  if (project) {
    // A repository's conversations from before it had a project bear only its name.
    const bare = placeName({ project, repository: "" });
    all.push(["(project = ? OR name = ? OR (project = '' AND name = ?))", project, looseName(project), bare]);
  }
  if (host) all.push(["host = ?", host]);
  if (since) all.push(["updated >= ?", since]);
  if (until) all.push(["updated < ?", until]);
  return [all.map(([sql]) => sql).join(" AND "), all.flatMap(([, ...values]) => values)];
}

export class ConversationCatalog {
  private readonly db: StateDatabase;

  constructor(stateDir: string, log: Logger) {
    this.db = new StateDatabase({
      file: join(stateDir, "conversations.db"),
      migrations: MIGRATIONS,
      synchronous: "NORMAL",
      createOn: "first write",
      onOpen: (db) => db.pragma("secure_delete = ON"),
      onDamage: (keptAs) => log.error({ keptAs }, "the list of conversations was damaged, and is made again"),
    });
  }

  get(id: string): ConversationSummary | undefined {
    const row = this.db.get<Row>(`SELECT ${COLUMNS} FROM conversations WHERE id = ?`, id);
    return row && summaryOf(row);
  }

  /** The latest first. */
  find(filter: ConversationFilter, { limit, offset = 0 }: Paging): ConversationSummary[] {
    const [where, values] = conditions(filter);
    const sql = `SELECT ${COLUMNS} FROM conversations WHERE ${where} ORDER BY updated DESC LIMIT ? OFFSET ?`;
    return this.db.all<Row>(sql, ...values, limit, offset).map(summaryOf);
  }

  list(request: ConversationFilter & Paging): Paged<ConversationSummary> {
    const [where, values] = conditions(request);
    const row = this.db.get<{ total: number }>(`SELECT count(*) total FROM conversations WHERE ${where}`, ...values);
    return { items: this.find(request, request), total: row?.total ?? 0 };
  }

  ids(filter: ConversationFilter): string[] {
    const [where, values] = conditions(filter);
    return this.db.all<{ id: string }>(`SELECT id FROM conversations WHERE ${where}`, ...values).map(({ id }) => id);
  }

  /** Those that have not ended, and had no turn since this time. */
  open(until: string): string[] {
    const sql = "SELECT id FROM conversations WHERE NOT ended AND updated < ?";
    return this.db.all<{ id: string }>(sql, until).map(({ id }) => id);
  }

  put(summary: ConversationSummary): void {
    const name = placeName(summary);
    this.db.run(
      `INSERT OR REPLACE INTO conversations (${COLUMNS}, name)
       VALUES (:id, :host, :project, :repository, :title, :started, :updated, :ended, :turns, :name)`,
      { ...summary, ended: Number(summary.ended), name },
    );
  }

  remove(ids: readonly string[]): void {
    this.db.run("DELETE FROM conversations WHERE id IN (SELECT value FROM json_each(?))", JSON.stringify(ids));
    // The write-ahead log would keep the titles.
    this.db.get("PRAGMA wal_checkpoint(TRUNCATE)");
  }

  close(): void {
    this.db.close();
  }
}
