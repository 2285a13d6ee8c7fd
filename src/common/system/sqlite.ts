import Database from "better-sqlite3";
import { errorCode, errorMessage, HiveError } from "../errors.ts";

/** Opens a SQLite file, and explains a native module that this Node cannot load. */
export function openSqlite(file: string, options?: Database.Options): Database.Database {
  try {
    return new Database(file, options);
  } catch (error) {
    if (errorCode(error) !== "ERR_DLOPEN_FAILED" && !/bindings file/.test(errorMessage(error))) throw error;
    throw new HiveError(
      "NATIVE_MODULE",
      `The SQLite module is missing or was built for another Node than ${process.version}. Run \`npm rebuild better-sqlite3\` in Hive's folder with this Node.`,
      { cause: error },
    );
  }
}

export function isCorruption(error: unknown): boolean {
  return /^SQLITE_(CORRUPT|NOTADB)/.test(errorCode(error) ?? "");
}
