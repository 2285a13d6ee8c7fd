/** Conversations, and the record of what hooks told, as the daemon, its commands and the memory page share them. */

/** Where a conversation took place. Two places are the same when either part is, unless it is empty. */
export interface Place {
  /** The project's folder in the vault. */
  project: string;
  /** The top of the repository's main checkout, or else the working directory. */
  repository: string;
}

export interface Turn {
  /** When the prompt was sent, in ISO 8601 and UTC, like every time in this file. */
  time: string;
  prompt: string;
  /** The final answer. It is empty for a turn that was interrupted. */
  answer: string;
  /** The names of the files that the turn changed. */
  files: string[];
}

export interface ConversationHeader extends Place {
  id: string;
  /** Such as `claude-code`, or `chatgpt` for an import. */
  host: string;
  title: string;
  started: string;
}

export interface Conversation extends ConversationHeader {
  updated: string;
  ended: boolean;
  turns: Turn[];
}

export interface ConversationSummary extends Omit<Conversation, "turns"> {
  turns: number;
}

/** A conversation must meet every condition that is given. */
export interface ConversationFilter {
  ids?: readonly string[] | undefined;
  place?: Place | undefined;
  /** A project's folder or name, or a repository's name. */
  project?: string | undefined;
  host?: string | undefined;
  /** Its last turn is at or after this time. */
  since?: string | undefined;
  /** Its last turn is before this time. */
  until?: string | undefined;
}

export interface Paging {
  limit: number;
  offset?: number | undefined;
}

export interface Paged<Item> {
  items: Item[];
  total: number;
}

/** One memory that a hook told. */
export interface RecalledMemory {
  /** Names the memory from one prompt to the next. */
  key: string;
  kind: "lesson" | "conversation";
  title: string;
  /** The lesson's note, or the conversation's id. */
  source: string;
  /** The user said that it did not bear on this prompt. */
  irrelevant: boolean;
}

/** What one hook told one host. A hook that stayed silent leaves no entry. */
export interface RecalledEntry {
  id: number;
  time: string;
  host: string;
  event: "start" | "prompt" | "failure";
  conversation: string;
  project: string;
  /** The part of the prompt or of the error text that was looked up. A briefing has none. */
  prompt: string;
  /** All that the host was given. */
  text: string;
  /** An estimate, at four bytes a token. */
  tokens: number;
  memories: RecalledMemory[];
}

export interface RecalledDay {
  /** YYYY-MM-DD, where the user is. */
  date: string;
  entries: number;
  tokens: number;
}

/** What is known of a host on this machine. */
export interface HostState {
  host: string;
  /** What `hive connect` last set up. */
  connected?: { time: string; hooks: boolean; recording: boolean } | undefined;
  /** The last hook that the daemon answered. */
  lastHook?: { time: string; event: string } | undefined;
  /** The last hook that went wrong. */
  problem?: { time: string; event: string; message: string } | undefined;
}
