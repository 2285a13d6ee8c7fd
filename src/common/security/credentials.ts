import { readFileSync } from "node:fs";
import { join } from "node:path";
import { errorMessage, HiveError } from "../errors.ts";
import { isOwnerOnly } from "./private-files.ts";

export function credentialFiles(stateDir: string) {
  return {
    token: join(stateDir, "daemon.token"),
    key: join(stateDir, "daemon.key"),
    certificate: join(stateDir, "daemon.crt"),
    /** The next key and certificate, while they are being put in place. */
    pending: join(stateDir, "identity.pending"),
    marker: join(stateDir, "identity.state"),
  };
}

export function damaged(file: string, problem: string, cause?: unknown): HiveError {
  const cure = "Stop the daemon and run `hive service rotate-identity`.";
  return new HiveError("BAD_IDENTITY", `${file} ${problem}. ${cure}`, { cause });
}

/** Reads a credential, refusing one that another user could have read or replaced. The cause of a failed read is kept. */
export function readCredential(file: string): string {
  let content: string;
  try {
    content = readFileSync(file, "utf8");
  } catch (error) {
    throw damaged(file, `cannot be read (${errorMessage(error)})`, error);
  }
  // Every relay comes through here, so the slow check of Windows is left to `readIdentity`.
  if (process.platform !== "win32" && !isOwnerOnly(file)) throw damaged(file, "is not owner-only");
  return content;
}

export function readToken(stateDir: string): string {
  const file = credentialFiles(stateDir).token;
  const token = readCredential(file).trim();
  if (!/^[A-Za-z0-9_-]{32,}$/.test(token)) throw damaged(file, "does not hold a token");
  return token;
}
