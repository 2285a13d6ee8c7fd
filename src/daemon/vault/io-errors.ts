import { errorCode, errorMessage, HiveError } from "../../common/errors.ts";
import { isCorruption } from "../../common/system/sqlite.ts";

const DISK_FULL = "the disk is full. Free some space and try again";
const DAMAGED =
  "one of Hive's databases is damaged. Run `hive restart`, which sets it aside. Your notes are not affected";
const DENIED = "permission denied. Check the permissions of the file and its folder";

const CAUSES: Record<string, string> = {
  ENOSPC: DISK_FULL,
  SQLITE_FULL: DISK_FULL,
  EDQUOT: "the disk quota is used up. Free some space and try again",
  EFBIG: "the file would be larger than the system allows",
  EACCES: DENIED,
  EPERM: DENIED,
  EROFS: "the file system is read-only",
  EBUSY: "another program holds the file. Try again",
  ENAMETOOLONG: "the name is too long. Use a shorter one",
  ENOTDIR: "a part of that path is a file, not a folder",
  EEXIST: "a part of that path is a file, not a folder",
  ELOOP: "its symlinks form a loop",
};

/** Words a system error for the caller. `action` reads like "write notes/plan.md". Other errors pass through. */
export function explainIoError(action: string, error: unknown): unknown {
  const code = errorCode(error);
  if (error instanceof HiveError || !code || !/^(E[A-Z]+$|SQLITE_)/.test(code)) return error;
  const cause = isCorruption(error) ? DAMAGED : (CAUSES[code] ?? errorMessage(error));
  return new HiveError("IO_ERROR", `Cannot ${action}: ${cause}.`, { cause: error });
}
