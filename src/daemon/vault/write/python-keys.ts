import { existsSync } from "node:fs";
import { join } from "node:path";
import type Database from "better-sqlite3";
import type { Logger } from "pino";
import { openSqlite } from "../../../common/system/sqlite.ts";

/** The idempotency keys that the Python Hive answered, if it ever used this state folder. */
export function pythonKeys(stateDir: string, log: Logger): string[] {
  const file = join(stateDir, "idempotency.db");
  if (!existsSync(file)) return [];
  let old: Database.Database | undefined;
  try {
    old = openSqlite(file, { readonly: true });
    return old.prepare<[], string>("SELECT idem_key FROM applied_keys").pluck().all();
  } catch (error) {
    log.warn({ err: error, file }, "older idempotency keys cannot be read");
    return [];
  } finally {
    old?.close();
  }
}
