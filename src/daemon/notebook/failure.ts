import { HiveError } from "../../common/errors.ts";

export type NotebookCode =
  "INVALID_REQUEST" | "CONTENT_CONFLICT" | "STORAGE_INTEGRITY" | "STORAGE_FAILURE" | "REMOTE_BUSY" | "RECOVERY_FAILURE";

/** Lines count from 1, and both ends are included. */
export interface LineRange {
  start: number;
  end: number;
}

export interface FileAtFault {
  path: string;
  ranges: LineRange[];
}

export interface Recovery {
  stage: "pull.accept" | "merge.materialize" | "commit.accept" | "commit.cas" | "entry";
  remoteAccepted: "yes" | "no" | "unknown";
  resynchronized: boolean;
}

interface Details extends ErrorOptions {
  files?: FileAtFault[];
  recovery?: Recovery;
  /** The store refused outright, so nothing was written. */
  certain?: boolean;
}

/** Its message holds no credential, object key, private path or git id. */
export class NotebookError extends HiveError {
  readonly files: FileAtFault[];
  readonly recovery: Recovery | undefined;
  readonly certain: boolean;

  constructor(code: NotebookCode, message: string, details: Details = {}) {
    super(code, message, details);
    this.files = details.files ?? [];
    this.recovery = details.recovery;
    this.certain = details.certain ?? false;
  }
}

/** The store's history does not lead through what this machine has seen of it. */
export class StoreWentBack extends NotebookError {
  constructor(found: number, expected: number) {
    const what =
      found >= expected
        ? "holds another history than the one that this machine has seen"
        : `${found === 0 ? "is empty" : `is at generation ${found}`}, but this machine has seen generation ${expected}`;
    super(
      "STORAGE_INTEGRITY",
      `The notebook's store ${what}: it was wiped or rolled back. No file was changed. Check the store's settings, or restore it. To start afresh on purpose, the user runs \`hive notes pull --afresh\` with the workspace's path: the files stay, and count as new.`,
    );
  }
}

/** The notebook moved on while an earlier publication was unsettled, so the work must start again. */
export class Overtaken extends Error {}
