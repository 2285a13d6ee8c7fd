import { chmodSync, mkdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { hasOwnerOnlyAcl, setOwnerOnlyAcl } from "./windows.ts";

/** On Windows this starts two programs, which is too slow for a relay's start. */
export function isOwnerOnly(path: string): boolean {
  if (process.platform === "win32") return hasOwnerOnlyAcl(path);
  const { mode, uid } = statSync(path);
  return uid === process.getuid?.() && (mode & 0o077) === 0;
}

/** Makes the folder if need be, and closes it to other users. */
export function makePrivateFolder(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (process.platform === "win32") setOwnerOnlyAcl(folder, "folder");
  else chmodSync(folder, 0o700);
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
    renameSync(temporary, file);
  } finally {
    rmSync(temporary, { force: true });
  }
}
