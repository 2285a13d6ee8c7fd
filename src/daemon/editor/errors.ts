import { type ErrorCode, HiveError } from "../../common/errors.ts";

/** The editor's own error codes, each with the general one that it is a case of. */
const REASONS = {
  NO_EDITOR_CONNECTED: "NOT_FOUND",
  DOCUMENT_NOT_OPEN: "NOT_FOUND",
  SECTION_NOT_FOUND: "NOT_FOUND",
  SECTION_AMBIGUOUS: "AMBIGUOUS",
  SECTION_CHANGED: "STALE",
  SECTION_LOCKED: "BUSY",
  SECTION_LOCKED_BY_USER: "BUSY",
  LOCK_NOT_HELD: "NOT_FOUND",
  FUZZY_MATCH_FAILED: "NOT_FOUND",
  FUZZY_MATCH_AMBIGUOUS: "AMBIGUOUS",
  CONFIRMATION_DENIED: "FORBIDDEN",
  CONFIRMATION_TIMEOUT: "DEADLINE",
  SOURCE_NOT_FOUND: "NOT_FOUND",
  SOURCE_READ_FAILED: "IO_ERROR",
  SNAPSHOT_NOT_FOUND: "NOT_FOUND",
} as const satisfies Record<string, ErrorCode>;

export class EditorError extends HiveError {
  readonly reason: keyof typeof REASONS;
  readonly extras: Record<string, unknown[]>;

  constructor(reason: keyof typeof REASONS, message: string, extras: Record<string, unknown[]> = {}) {
    super(REASONS[reason], message);
    this.reason = reason;
    this.extras = extras;
  }
}

export function noTab(): EditorError {
  return new EditorError(
    "NO_EDITOR_CONNECTED",
    "No editor tab shows this document. Call open_document with its handle as document and show=true, or ask the person to run `hive edit`.",
  );
}
