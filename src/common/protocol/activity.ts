/** The change log as the commands and the memory page see it. */

export const ACTIVITY_TOOL = "hive_activity";

/** The most changes that one page holds. */
export const MAX_LISTED_CHANGES = 10_000;

/** Through what a change came: a host's tool call, the editor, a shared folder, or a typed command. */
export const VIAS = ["tool", "editor", "teammate", "command"] as const;
export type Via = (typeof VIAS)[number];

export interface ChangedFile {
  path: string;
  action: "created" | "changed" | "deleted" | "moved";
  /** The old path of a moved file. */
  from?: string;
}

export interface ActivityEntry {
  /** Such as `change-12`. */
  id: string;
  /** ISO 8601. */
  at: string;
  author: string;
  via: Via;
  summary: string;
  /** A list holds only the first few of `fileCount`. */
  files: ChangedFile[];
  fileCount: number;
  undoes: string | null;
  undoneBy: string | null;
}

export interface ActivityDetail extends ActivityEntry {
  /** In the style of a unified diff without context, or a sentence where there are no lines to show. */
  diffs: { path: string; diff: string }[];
}

export interface Retention {
  days: number;
  maxBytes: number;
  bytes: number;
  /** Changes up to this time went before their days were over, to keep within `maxBytes`. */
  trimmedUntil: string | null;
}

export interface ActivityPage<Entry = ActivityEntry> {
  /** Newest first. */
  changes: Entry[];
  /** Pass it as `before` for the next page. Null on the last one. */
  next: string | null;
  retention: Retention;
}

export interface Obstacle {
  path: string;
  reason: string;
  /** The file's present lines that stand in the way, counted from 1. */
  lines: { line: number; text: string }[];
}

export type UndoOutcome =
  /** `change` is the undo's own entry. It is null when the files already were as before. */
  | { undone: true; id: string; change: string | null; files: ChangedFile[] }
  | { undone: false; id: string; obstacles: Obstacle[] };

export interface PurgeOutcome {
  path: string;
  /** How many versions left the change log. */
  purged: number;
  /** The note is still in the vault, with its present text. */
  exists: boolean;
  /** The commits, on any branch, that hold a text of the note. Null when git could not be asked. */
  commits: { hash: string; at: string; path: string }[] | null;
  /** The note lies in a shared folder, so the store and the teammates have its texts too. */
  shared: boolean;
}

/** The log's bounds, in a sentence. */
export function retentionText({ days, maxBytes, trimmedUntil }: Retention): string {
  const megabytes = Number((maxBytes / 1024 / 1024).toFixed(1));
  const trimmed = trimmedUntil
    ? ` To stay within that size, it has dropped those up to ${trimmedUntil.slice(0, 16)}Z.`
    : "";
  return `The change log keeps changes for ${days} days (HIVE_HISTORY_DAYS), within ${megabytes} MiB (HIVE_MAX_HISTORY_BYTES).${trimmed}`;
}
