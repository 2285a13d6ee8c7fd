/**
 * What the editor's page and the daemon say to each other over the page's WebSocket, once it has proved its key.
 * Text always has LF line endings, and positions are UTF-16 offsets into it. This file runs in both.
 * A tab keeps its code across an upgrade of the daemon, so the protocol only grows.
 */
import type { MemoryRequests } from "./memory.ts";
import type { SelectRequest, Table } from "./select.ts";

export interface DocumentInfo {
  /** Stable across restarts and moves. */
  id: string;
  kind: "vault" | "notebook" | "scratch";
  title: string;
  /** Vault-relative for a vault note, absolute for a notebook file, and null for a scratch document. */
  path: string | null;
  readOnly: boolean;
  /** `deleted`: the file is gone, and the text lives on here until it is saved again. */
  save: "saved" | "unsaved" | "failed" | "deleted";
  problem: string | null;
  /** Assistants may only suggest. */
  suggestionsOnly: boolean;
}

/** One step of a document's history. */
export interface WireUpdate {
  clientID: string;
  /** ChangeSet.toJSON(). */
  changes: unknown;
  /** Absent for the person's own changes. `disk` is a save by a command, a teammate or another program. */
  by?: { kind: "agent" | "disk"; name: string; reason?: string };
  /** The one tab, by its `clientID`, whose undo takes back a change that the daemon made. In two, it would go twice. */
  undoIn?: string;
}

/** Updates that a tab made on top of `version`. Sending them again is harmless. */
export interface Push {
  document: string;
  version: number;
  updates: WireUpdate[];
  /** How the tab rebases its typing: see `rebaseTyping`. */
  keepsWords?: boolean;
}

/** One place of a review. `text` stood at `from`..`to` when it was made, and `other` is the alternative. */
export interface ReviewPart {
  from: number;
  to: number;
  text: string;
  other: string;
  changed?: boolean;
}

/** A suggestion, which the text does not hold yet, or an edit, which it holds already. */
export interface Review {
  id: string;
  kind: "suggestion" | "edit";
  author: string;
  reason?: string | undefined;
  parts: ReviewPart[];
}

/** `apply` accepts a suggestion or reverts an edit. `drop` rejects the one or dismisses the other. */
export type Decision = "apply" | "drop";

export interface Lock {
  agent: string;
  heading: string | null;
  /** In the text at the version of the message that carries it. */
  from: number;
  to: number;
}

export interface AgentInfo {
  id: string;
  name: string;
  /** It is waiting in poll_context. */
  listening: boolean;
}

/** Something that waits for the person. `expires` is in milliseconds since the epoch. */
export type Question = {
  id: string;
  document: string;
} /** `proposed` is what the text at `version` becomes. The question comes again, under its id, when that changes. */ & (
  | { kind: "replace"; agent: string; reason: string; proposed: string; version: number; expires: number }
  | { kind: "lock"; agent: string; heading: string | null; expires: number }
  /** A save on disk and unsaved typing touched the same words. The text holds both until the person picks. */
  | { kind: "overlap"; mine: string; theirs: string }
);

export type Answer = "accept" | "reject" | "mine" | "theirs" | "both";

export interface SnapshotInfo {
  id: string;
  label: string;
  timestamp: string;
  lines: number;
  automatic: boolean;
}

export type TabMessage =
  /** Shows this document in the tab. With `version`, the tab has the text already and wants the updates since. */
  | { type: "join"; document: string; version?: number; clientID?: string }
  | ({ type: "push" } & Push)
  /** The person brought this tab to the front. */
  | { type: "front" }
  /** Positions are in the text at `version`. `typed` says that a keystroke moved it. */
  | { type: "cursor"; document: string; version: number; anchor: number; head: number; typed: boolean }
  | {
      type: "ask";
      id: string;
      document: string;
      version: number;
      from: number;
      text: string;
      instruction: string;
      agent: string | null;
    }
  /** `version` is that of the replacement that was shown. */
  | { type: "answer"; id: string; answer: Answer; version?: number }
  /** Takes back an `ask` that no agent has received. */
  | { type: "withdraw"; id: string }
  | { type: "decide"; document: string; ids: string[]; decision: Decision }
  | { type: "request"; id: number; method: string; params: unknown };

export type DaemonMessage =
  /** The whole text: the answer to a join without a version, or with one that the daemon can no longer continue from. */
  | { type: "document"; info: DocumentInfo; version: number; text: string }
  /** Durable updates, the tab's own included, the first of which applies to `version`. Also the answer to a join with a version. */
  | { type: "updates"; document: string; version: number; updates: WireUpdate[] }
  | { type: "info"; info: DocumentInfo }
  | { type: "locks"; document: string; version: number; locks: Lock[] }
  /** `ids` are all that are open, and `added` those that the tab was not told of since it joined. */
  | { type: "reviews"; document: string; version: number; ids: string[]; added: Review[] }
  /** Another program saved a copy without the latest typing, which was kept. */
  | { type: "olderCopy"; document: string }
  | { type: "agents"; agents: AgentInfo[] }
  /** An agent or a command asks the tab to show this document. */
  | { type: "show"; document: string }
  | { type: "question"; question: Question }
  /** It was answered, here or in another tab, or it expired. */
  | { type: "settled"; id: string }
  /** An agent has received this `ask`. */
  | { type: "delivered"; id: string; agent: string }
  /** A message could not be acted on. Text that was pushed is still the tab's to keep. */
  | { type: "refused"; what: TabMessage["type"]; message: string }
  | { type: "reply"; id: number; result?: unknown; error?: string };

/** A link in a document, or with `from` in the note at that path, which the document embeds. */
export interface PageLink {
  document: string;
  target: string;
  style: "wiki" | "markdown";
  from?: string | undefined;
}

/** A view of the base at the path `base`, or of the YAML of a code block. An empty `view` is the first. */
export interface BaseRequest extends Pick<PageLink, "document" | "from">, Pick<SelectRequest, "base" | "baseText"> {
  view: string;
  limit: number;
}

/** What a tab can ask for, and what it gets. `document` is a document's id. */
export interface Requests extends MemoryRequests {
  /**
   * Notes by name or alias, best first; with an empty query, those opened last, then those changed last.
   * `link` is the shortest wikilink target.
   */
  findNotes: [{ query: string }, { path: string; link: string; alias?: string; opened?: boolean }[]];
  search: [{ query: string }, { path: string; line: number; excerpt: string }[]];
  /** The vault path that a link in this document leads to. */
  resolveLink: [PageLink, { path: string | null }];
  /** An image that the document embeds. */
  image: [PageLink, { type: string; base64: string } | null];
  /** The file that an embed leads to. Only a note has `text`. */
  embed: [PageLink, { path: string; text?: string | undefined } | null];
  base: [BaseRequest, Table];
  /** A number that differs after any change to the vault. */
  vaultVersion: [Record<string, never>, number];
  /** The headings of the note that a wikilink in this document leads to. */
  headings: [{ document: string; target: string }, string[]];
  backlinks: [{ document: string }, { links: { path: string; line: number; excerpt: string }[]; total: number }];
  /** A canvas's cards, from the top. Each has its text, or the file or address that it shows. */
  canvas: [{ path: string }, { text?: string | undefined; file?: string | undefined; url?: string | undefined }[]];
  /** Puts a picture into the vault's attachment folder, and gives the Markdown that embeds it in the document. */
  attach: [{ document: string; name: string; base64: string }, { path: string; embed: string }];
  /** The document as its file would hold it. */
  download: [{ document: string }, { base64: string }];
  /** Moves a note, and rewrites the links to it. */
  renameNote: [{ document: string; path: string }, DocumentInfo];
  deleteNote: [{ document: string }, null];
  setSuggestionsOnly: [{ document: string; on: boolean }, null];
  openNote: [{ path: string; create?: boolean }, DocumentInfo];
  /** The document to show when the link named none: the last one in front, or a scratch document. */
  openDefault: [Record<string, never>, DocumentInfo];
  newScratch: [{ title?: string; text?: string }, DocumentInfo];
  /** What only the editor holds: scratch documents, and files that were deleted with unsaved text. */
  listScratch: [Record<string, never>, DocumentInfo[]];
  deleteScratch: [{ document: string }, null];
  /** Saves now. With `path`, a scratch or deleted document becomes that new vault note. */
  save: [{ document: string; path?: string }, DocumentInfo];
  listSnapshots: [{ document: string }, SnapshotInfo[]];
  readSnapshot: [{ document: string; id: string }, { text: string }];
  takeSnapshot: [{ document: string; label: string }, SnapshotInfo];
  deleteSnapshot: [{ document: string; id: string }, null];
}
