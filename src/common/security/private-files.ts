import { chmodSync, mkdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { retryWhileHeld } from "../system/held-file.ts";
import { hasOwnerOnlyAcl, setOwnerOnlyAcl } from "./windows.ts";

/** On Windows this starts two programs, which is too slow for a relay's start. */
export function isOwnerOnly(path: string): boolean {
  if (process.platform === "win32") return hasOwnerOnlyAcl(path);
  const { mode, uid } = statSync(path);
  return uid === process.getuid?.() && (mode & 0o077) === 0;
}

/** Asking Windows costs a program's start, so a folder that this thread has closed is not asked about again. */
const closedFolders = new Set<string>();

/** Makes the folder if need be, and closes it to other users. */
export function makePrivateFolder(folder: string): void {
  const isNew = mkdirSync(folder, { recursive: true, mode: 0o700 }) !== undefined;
  if (process.platform !== "win32") chmodSync(folder, 0o700);
  else if (isNew || !closedFolders.has(folder)) {
    setOwnerOnlyAcl(folder, "folder");
    closedFolders.add(folder);
  }
}

/** Replaces a file atomically with one that only its owner can read. It is closed to others while still empty. */
export function writePrivateFile(file: string, content: string | Uint8Array): void {
  const temporary = `${file}.${process.pid}.tmp`;
  rmSync(temporary, { force: true });
  try {
    const windows = process.platform === "win32";
    if (windows) {
      writeFileSync(temporary, "", { flag: "wx" });
      setOwnerOnlyAcl(temporary, "file");
    }
    writeFileSync(temporary, content, { mode: 0o600, flag: windows ? "r+" : "wx", flush: true });
    retryWhileHeld(() => renameSync(temporary, file));
  } finally {
    rmSync(temporary, { force: true });
  }
}
