/** Asks Windows who this user is, and keeps files to that user. Accounts go by SID, as their names are localised. */
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { errorMessage, HiveError } from "../errors.ts";

/** SDDL writes a few accounts as two letters. LA and LG are the built-in administrator and guest. */
const ALIASES: Readonly<Record<string, RegExp>> = {
  SY: /^S-1-5-18$/,
  LS: /^S-1-5-19$/,
  NS: /^S-1-5-20$/,
  LA: /^S-1-5-21(-\d+){3}-500$/,
  LG: /^S-1-5-21(-\d+){3}-501$/,
};

const WHOAMI_ARGUMENTS = ["/user", "/fo", "csv", "/nh"];

/** The SID is the last field. The name before it can hold anything, in any code page. */
export function parseSid(listing: string): string | undefined {
  return /,"(S-1(?:-\d+)+)"\s*$/.exec(listing)?.[1];
}

/** Two runs of icacls. `/grant:r` leaves the explicit entries of other accounts, so `/reset` drops those first. */
export function restrictArguments(path: string, sid: string, kind: "file" | "folder"): [string[], string[]] {
  const rights = kind === "folder" ? "(OI)(CI)F" : "F";
  return [
    [path, "/reset", "/q"],
    [path, "/inheritance:r", "/grant:r", `*${sid}:${rights}`, "/q"],
  ];
}

/** What icacls prints holds account names. What it saves is SDDL, the same in every language. */
export function saveArguments(path: string, listFile: string): string[] {
  return [path, "/save", listFile, "/q"];
}

/** Whether a saved list (UTF-16: a name, then its SDDL) has inheritance off and one entry, which allows this SID. */
export function isOwnerOnlyAcl(saved: Buffer, sid: string): boolean {
  const descriptor = saved.toString("utf16le").split(/\r?\n/)[1]?.trim() ?? "";
  const [, flags, trustee = ""] = /^D:((?:P|AI|AR)*)\(A;(?:OI|CI)*;\w+;;;([\w-]+)\)(?:S:.*)?$/.exec(descriptor) ?? [];
  return flags?.includes("P") === true && (trustee === sid || ALIASES[trustee]?.test(sid) === true);
}

const TIMEOUT_MS = 30_000;
const SID_KEY = "hive-sid";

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

/** Asked for once: the answer is kept as data that later threads inherit. */
export function currentSid(): string {
  const { getEnvironmentData, setEnvironmentData } = process.getBuiltinModule("node:worker_threads");
  const known = getEnvironmentData(SID_KEY);
  if (typeof known === "string") return known;
  const cure = "Check that `whoami /user` works for this account.";
  const sid = parseSid(run("whoami.exe", WHOAMI_ARGUMENTS, cure));
  if (!sid) throw new HiveError("IO_ERROR", `Cannot read this account's SID. ${cure}`);
  setEnvironmentData(SID_KEY, sid);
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
  const [reset, grant] = restrictArguments(resolve(path), sid, kind);
  // The reset widens access for a moment, so it runs only if needed. For a new file the grant is usually enough.
  if (kind === "file") icacls(grant);
  if (hasOwnerOnlyAcl(path, sid)) return;
  for (const args of [reset, grant]) icacls(args);
  if (hasOwnerOnlyAcl(path, sid)) return;
  throw new HiveError("IO_ERROR", `${path} cannot be closed to other accounts. Keep Hive's folders on an NTFS drive.`);
}
