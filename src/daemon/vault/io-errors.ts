import { errorCode, errorMessage, HiveError } from "../../common/errors.ts";
import { isCorruption } from "../../common/system/sqlite.ts";

const DISK_FULL = "the disk is full. Free some space and try again";
const DAMAGED =
  "one of Hive's databases is damaged. Run `hive restart`, which sets it aside. Your notes are not affected";
const DENIED = "permission denied. Check the permissions of the file and its folder";
const HELD_OR_DENIED = "another program holds the file, or permission is denied. Close it there and try again";

/** Where a system gives a permission error for another cause. */
const SYSTEM_CAUSES: Partial<Record<NodeJS.Platform, Record<string, string>>> = {
  win32: { EPERM: HELD_OR_DENIED, EACCES: HELD_OR_DENIED },
  darwin: { EPERM: "the file is locked, or macOS keeps Hive out of that folder. Run `hive doctor`" },
};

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
export function explainIoError(action: string, error: unknown, platform = process.platform): unknown {
  const code = errorCode(error);
  if (error instanceof HiveError || !code || !/^(E[A-Z]+$|SQLITE_)/.test(code)) return error;
  const cause = isCorruption(error)
    ? DAMAGED
    : (SYSTEM_CAUSES[platform]?.[code] ?? CAUSES[code] ?? errorMessage(error));
  return new HiveError("IO_ERROR", `Cannot ${action}: ${cause}.`, { cause: error });
}
