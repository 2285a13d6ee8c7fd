/** What `hive import` and `hive forget` say to the daemon. Only a command can call these tools, and each answers in JSON. */
import type { ConversationSummary, Turn } from "./conversations.ts";

/** Takes `conversations`, a list of `ImportedConversation` in JSON, and answers with an `ImportTally`. */
export const IMPORT_TOOL = "hive_import";

export interface ImportedConversation {
  host: string;
  /** The host's id for it. */
  session: string;
  /** Empty for a chat that had no folder. */
  cwd: string;
  title: string;
  turns: Turn[];
}

export interface ImportTally {
  /** The conversations that gained a turn, and the turns that they gained. */
  conversations: number;
  turns: number;
  /** The conversations that were there in full. */
  known: number;
  /** Those that took place where recording is off. */
  unrecorded: number;
}

/** Puts a file's text into a context note, and answers with a `ContextOutcome` or a `ContextRefusal`. */
export const IMPORT_CONTEXT_TOOL = "hive_import_context";

export interface ContextOutcome {
  note: string;
  change: "added" | "updated" | "none";
}

export interface ContextRefusal {
  /** Why the file was left out. */
  skipped: string;
}

/** Answers with a `ForgetOutcome`. */
export const FORGET_TOOL = "hive_forget";

export interface ForgetOutcome {
  ids: string[];
  /** The latest of them. */
  latest: ConversationSummary[];
}
