/** What the daemon and its own clients say to each other, beyond MCP. */

export const TOOLSETS = ["vault", "notes", "editor"] as const;
export type Toolset = (typeof TOOLSETS)[number];

/** One party's access policy. A caller's rules apply on top of the daemon's, so they can only narrow. */
export interface AccessRules {
  readOnly: boolean;
  hiddenPaths: readonly string[];
  /** Empty means everywhere. */
  writablePaths: readonly string[];
}

/** Carries a `CallerIntroduction` as base64url JSON, on every request of a relay or command. */
export const CALLER_HEADER = "hive-caller";

/** In a direct host's address, all that follows this is its working directory, which its introduction lacks. */
export const CWD_QUERY = "?cwd=";

export interface CallerIntroduction extends AccessRules {
  /** Made once for the relay's lifetime. */
  id: string;
  cwd: string;
  toolsets: readonly Toolset[];
  /** A person typed this call. Only a command's own relay says so: no setting, flag or host message does. */
  isCommand?: boolean | undefined;
  /** It takes `OPEN_LINK`, and can put the link before the person. */
  opensLinks?: boolean | undefined;
}

/** A notification ahead of a call's answer, for the relay or command alone. `params.link` holds a ticket to the editor. */
export const OPEN_LINK = "notifications/hive/openLink";

/** In `_meta` of a tools/call: the relay's key for it, the same on every resend. */
export const META_KEY = "hive/key";

/** In `_meta` of a resend only: when the call was first sent, in milliseconds since the epoch. */
export const META_FIRST_SENT = "hive/firstSent";

/** In `_meta` of a failed tool result: its `ErrorCode`. */
export const META_ERROR = "hive/error";

/** How the daemon was started, which decides who may replace it and whether it leaves when idle. */
export type LaunchMode = "foreground" | "on-demand" | "service";

/** GET /health, open to all. */
export interface HealthReport {
  status: "ok";
  /** The vault exists. */
  ready: boolean;
  /** The first scan of the vault is still running. */
  indexing: boolean;
  /** Passages wait for their vectors. Until they have them, words alone find them. */
  embedding: boolean;
  version: string;
  uptime_s: number;
}

export interface ToolFigures {
  calls: number;
  errors: number;
  p50_ms: number;
  p99_ms: number;
}

/** A question that sharing has put to the user. Nothing in the folder moves until it is answered. */
export interface SharePause {
  /** Changes when the notes at stake do, so that an answer covers only what the user saw. */
  id: string;
  reason: "vault-went-back" | "store-went-back" | "lost-in-vault" | "lost-in-notebook";
  /** How each note stands on the side that the reason names. `other` is a text that Hive has not seen before. */
  notes: { path: string; change: "missing" | "emptied" | "earlier" | "other" }[];
  /** What each answer will do, as a sentence. */
  answers: { restore: string; accept: string };
}

/** A shared folder, as one caller may see it. */
export interface ShareReport {
  folder: string;
  state: "starting" | "in step" | "sending" | "offline" | "paused";
  problem: string | null;
  /** Set while it waits for the user's decision. */
  question: string | null;
  /** The facts behind the question. A daemon of the first release leaves it out. */
  pause?: SharePause | null;
  /** Both counts are null for a caller from whom some of the files may be hidden. */
  files: number | null;
  pending: number | null;
  lastSync: string | null;
  conflicts: string[];
  skipped: { path: string; reason: string; allowable: boolean }[];
}

/** What a first publication would do. */
export interface SharePreview {
  store: string;
  outgoing: string[];
  incoming: number;
  skipped: ShareReport["skipped"];
}

/** Only a command can call it. Its text is a `ShareAnswer` in JSON. */
export const SHARE_TOOL = "hive_share";

export interface ShareAnswer {
  binding: Binding;
  shares: ShareReport[];
  /** The folder that was acted on, as the daemon spells it. */
  folder?: string;
  /** Absent for a folder that is already shared. */
  preview?: SharePreview;
  removed?: boolean;
  /** With the list: the store's folders that this vault does not share. */
  offered?: string[];
}

/** How far search by meaning has got. */
export interface EmbeddingStatus {
  /** `ready`, `missing` and `failed` are said of the local model. */
  state: "off" | "missing" | "failed" | "ready" | "endpoint";
  model: string;
  /** The local model is in memory. */
  loaded: boolean;
  /** These two count the passages that the model can read. */
  embedded: number;
  total: number;
  problem: string | null;
}

/** The part of the status that the tools and the parts below them report. */
export interface PartsStatus {
  ready: boolean;
  indexing: boolean;
  embedding: boolean;
  embeddings: EmbeddingStatus;
  total_calls: number;
  tools: Record<string, ToolFigures>;
  ghost_responses: {
    total: number;
    last_seen: string | null;
    last_tool: string | null;
    by_source: Record<string, number>;
  };
  worker_usage: { request_count: number; total_tokens: number };
  /** With a `problem` there is no index, and so no search. */
  index: { notes: number; skipped: number; problem?: string | null };
  watcher: { mode: "events" | "polling" | "waiting"; problem: string | null };
  git: { repository: boolean; queued: number; held: number; problem: string | null };
  /** `requests` counts those sent to the store since the daemon started, by kind. */
  notebook: { store: string; workspace_root: string; problem: string | null; requests: Record<string, number> };
  shares: ShareReport[];
}

/** GET /status, behind the bearer token. */
export interface StatusReport extends PartsStatus {
  version: string;
  uptime_s: number;
  pid: number;
  mode: LaunchMode;
  profile: string;
  /** What this daemon serves. A client that was given other values must not use it. */
  binding: Binding;
  sessions_started: number;
  /** Relays attached right now: those that hold their GET /mcp stream open. */
  relays: number;
}

export interface Binding {
  vault: string;
  worker: string;
  /** The notebook's bucket or folder, by name. */
  store: string;
}

/**
 * POST, behind the bearer token; each answers 202 and then acts. `stop?if_unused=1` answers 409
 * instead while a relay is attached. `restart` stops the parts, reads the settings again and starts
 * them in the same process.
 */
export const STOP_ROUTE = "/stop";
export const RESTART_ROUTE = "/restart";

/** The daemon's exit code when another version is installed, and a supervisor should start that one. */
export const EXIT_UPGRADED = 75;

/** Its exit code under a supervisor when starting again cannot help: a bad setting, a taken port, a bad identity. */
export const EXIT_MISCONFIGURED = 78;

export type TaskStatus = "ok" | "pool_unavailable" | "task_failed" | "timeout";

export interface TaskRecord {
  status: TaskStatus;
  model: string;
  output: string;
  tokens: number;
  duration_ms: number;
  /** Why the task failed, or why its output is incomplete. */
  detail: string;
}

export function failedTask(status: TaskStatus, detail: string, model: string, durationMs: number): TaskRecord {
  return { status, model, output: "", tokens: 0, duration_ms: durationMs, detail };
}
