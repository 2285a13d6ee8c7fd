/** Asks Windows who this user is, and keeps files to that user. */
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { errorMessage, HiveError } from "../errors.ts";
import { isOwnerOnlyAcl, parseSid, restrictArguments, saveArguments, WHOAMI_ARGUMENTS } from "../windows-acl.ts";

const TIMEOUT_MS = 30_000;

/** By its full path, because Git for Windows puts another whoami on the PATH. */
function run(program: "whoami.exe" | "icacls.exe", args: string[], cure: string): string {
  const file = join(process.env.SystemRoot ?? "C:\\Windows", "System32", program);
  try {
    return execFileSync(file, args, { encoding: "latin1", stdio: "pipe", windowsHide: true, timeout: TIMEOUT_MS });
  } catch (error) {
    throw new HiveError("IO_ERROR", `${errorMessage(error).trim()}. ${cure}`, { cause: error });
  }
}

const icacls = (args: string[]) => run("icacls.exe", args, "Keep Hive's folders on an NTFS drive, under your account.");

export function currentSid(): string {
  const cure = "Check that `whoami /user` works for this account.";
  const sid = parseSid(run("whoami.exe", WHOAMI_ARGUMENTS, cure));
  if (!sid) throw new HiveError("IO_ERROR", `Cannot read this account's SID. ${cure}`);
  return sid;
}

export function hasOwnerOnlyAcl(path: string, sid = currentSid()): boolean {
  const folder = mkdtempSync(join(tmpdir(), "hive-acl-"));
  try {
    const listFile = join(folder, "acl");
    icacls(saveArguments(resolve(path), listFile));
    return isOwnerOnlyAcl(readFileSync(listFile), sid);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

export function setOwnerOnlyAcl(path: string, kind: "file" | "folder"): void {
  const sid = currentSid();
  // A reset opens a folder to its parent's entries for a moment, so one that is closed is left alone.
  if (kind === "folder" && hasOwnerOnlyAcl(path, sid)) return;
  for (const args of restrictArguments(resolve(path), sid, kind)) icacls(args);
  if (hasOwnerOnlyAcl(path, sid)) return;
  throw new HiveError("IO_ERROR", `${path} cannot be closed to other accounts. Keep Hive's folders on an NTFS drive.`);
}
