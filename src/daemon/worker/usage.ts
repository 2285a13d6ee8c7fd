/** The tokens spent, by month. A request is entered before it is sent, so neither a race nor a crash hides it. */

import type { Logger } from "pino";
import type { Settings } from "../../common/settings/load.ts";
import { StateDatabase } from "../storage/state-database.ts";
import { ModelError } from "./failure.ts";

const MIGRATIONS = [
  `CREATE TABLE IF NOT EXISTS requests (
     id INTEGER PRIMARY KEY AUTOINCREMENT, timestamp TEXT NOT NULL, month TEXT NOT NULL, model TEXT NOT NULL,
     cost_usd REAL NOT NULL, tokens INTEGER NOT NULL, latency_ms INTEGER NOT NULL, task_type TEXT NOT NULL);
   CREATE INDEX IF NOT EXISTS requests_by_month ON requests (month, model, tokens)`,
];

export interface Totals {
  request_count: number;
  total_tokens: number;
}

export type ModelTotals = Totals & { model: string };

/** Until it is settled or released, it counts in full. */
export interface Reservation {
  settle(spent: { model: string; tokens: number; durationMs: number }): void;
  release(): void;
}

const TOTALS = "count(*) AS request_count, coalesce(sum(tokens), 0) AS total_tokens FROM requests WHERE month = ?";

export function thisMonth(): string {
  return new Date().toISOString().slice(0, 7);
}

export class ModelUsage {
  private readonly db: StateDatabase;
  private readonly budget: number;
  private readonly log: Logger;

  constructor(settings: Settings, log: Logger) {
    this.budget = settings.workerMonthlyTokens;
    this.log = log;
    this.db = new StateDatabase({
      file: settings.dbPath,
      migrations: MIGRATIONS,
      synchronous: "NORMAL",
      onDamage: (keptAs) => log.error({ keptAs }, "the worker's usage database is damaged; counting starts again"),
    });
  }

  totals(): Totals {
    const totals = this.db.get<Totals>(`SELECT ${TOTALS}`, thisMonth());
    return totals ?? { request_count: 0, total_tokens: 0 };
  }

  byModel(): ModelTotals[] {
    const query = `SELECT model, ${TOTALS} GROUP BY model ORDER BY total_tokens DESC, model`;
    return this.db.all<ModelTotals>(query, thisMonth());
  }

  /** Checks and enters in one synchronous step, which is what holds the budget under concurrent calls. */
  reserve(model: string, task: string, tokens: number): Reservation {
    const left = this.budget > 0 ? this.budget - this.totals().total_tokens : Number.POSITIVE_INFINITY;
    if (tokens > left) {
      throw new ModelError(
        "MODEL_UNAVAILABLE",
        `The request may take ${tokens} tokens, and ${Math.max(left, 0)} of this month's ${this.budget} are left. Ask for fewer, or raise HIVE_WORKER_MONTHLY_TOKENS.`,
      );
    }
    const { lastInsertRowid: row } = this.db.run(
      "INSERT INTO requests (timestamp, month, model, cost_usd, tokens, latency_ms, task_type) VALUES (?, ?, ?, 0, ?, 0, ?)",
      new Date().toISOString(),
      thisMonth(),
      model,
      tokens,
      task,
    );
    return {
      settle: (spent) =>
        this.amend("UPDATE requests SET model = @model, tokens = @tokens, latency_ms = @durationMs", { ...spent, row }),
      release: () => this.amend("DELETE FROM requests", { row }),
    };
  }

  close(): void {
    this.db.close();
  }

  /** An answer that is paid for is not lost to a failure here: the reservation stands instead. */
  private amend(change: string, values: object): void {
    try {
      if (this.db.isOpen) this.db.run(`${change} WHERE rowid = @row`, values);
    } catch (error) {
      this.log.warn({ err: error }, "cannot record the worker's usage");
    }
  }
}
