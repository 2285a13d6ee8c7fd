/** Why something failed, in terms that callers and tests can rely on. Messages may change; codes do not. */
export type ErrorCode =
  | "BAD_SETTING"
  | "BAD_IDENTITY"
  | "PORT_TAKEN"
  | "NATIVE_MODULE"
  | "DAEMON_DOWN"
  | "DAEMON_UNVERIFIED"
  | "DAEMON_MISMATCH"
  | "SERVICE_FAILED"
  | "UPGRADE_FAILED"
  | "INVALID_REQUEST"
  | "VAULT_MISSING"
  | "NOT_FOUND"
  | "ALREADY_EXISTS"
  | "AMBIGUOUS"
  | "FORBIDDEN"
  | "UNDECODABLE"
  | "BAD_FRONTMATTER"
  | "TOO_LARGE"
  | "STALE"
  | "KEY_REUSED"
  | "OUTCOME_UNKNOWN"
  | "BUSY"
  | "DEADLINE"
  | "GIT_FAILED"
  | "MODEL_UNAVAILABLE"
  | "MODEL_FAILED"
  | "CONTENT_CONFLICT"
  | "STORAGE_INTEGRITY"
  | "STORAGE_FAILURE"
  | "REMOTE_BUSY"
  | "RECOVERY_FAILURE"
  | "IO_ERROR"
  | "INTERNAL_ERROR";

/** An expected failure. Its message names the cause, then the next step. */
export class HiveError extends Error {
  readonly code: ErrorCode;
  /** The message for someone who typed a command, where the usual one names a tool as the next step. */
  readonly forPerson: string | undefined;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions & { forPerson?: string }) {
    super(message, options);
    this.name = "HiveError";
    this.code = code;
    this.forPerson = options?.forPerson;
  }
}

/** The `code` of a system or SQLite error, such as ENOENT. */
export function errorCode(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

export function errorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** True only when a path is confirmed gone. Unreadable is not gone. */
export function isAbsent(error: unknown): boolean {
  const code = errorCode(error);
  return code === "ENOENT" || code === "ENOTDIR";
}
