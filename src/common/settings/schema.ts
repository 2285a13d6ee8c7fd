/** Every setting, declared once. The reference page and the command-line flags come from here. */
import { TOOLSETS } from "../protocol/daemon.ts";
import {
  choice,
  decimal,
  flag,
  hostLimit,
  httpUrl,
  integer,
  type Kind,
  keyPrefix,
  listOf,
  modelName,
  path,
  profileName,
  scopeMap,
  seconds,
  text,
} from "./kinds.ts";

export interface Setting<T = unknown> {
  /** The variable's name in the environment and in hive.env. */
  name: string;
  /** Older names, tried after `name` within each source. */
  aliases?: string[];
  /** The long flag, without its dashes. */
  flag?: string;
  kind: Kind<T>;
  /** As a user would write it. `{state}`, `{data}` and `{cache}` stand for those folders. */
  default: string;
  about: string;
  /** Never printed, logged or put on a command line. */
  secret?: true;
  /** Belongs to the relay that was given it, so an on-demand daemon does not inherit it. */
  perCaller?: true;
  /** A bad value falls back to the default, with a warning. */
  lenient?: true;
}

const MIB = 1024 * 1024;

function setting<T>(
  name: string,
  kind: Kind<T>,
  fallback: string | number,
  about: string,
  more: Partial<Omit<Setting, "kind">> = {},
): Setting<T> {
  return { name, kind, default: String(fallback), about, ...more };
}

/** A notebook setting, which also answers to slivingdoc's name and flag. */
function notebook<T>(
  name: string,
  kind: Kind<T>,
  fallback: string | number,
  about: string,
  alias = `SLIVINGDOC_${name}`,
) {
  const flag = name.toLowerCase().replaceAll("_", "-");
  return setting(`HIVE_NOTEBOOK_${name}`, kind, fallback, about, { aliases: [alias], flag });
}

const globs = listOf(text, "globs");
const logLevel = choice(["debug", "info", "warn", "error"], { warning: "warn", critical: "error" });

// biome-ignore format: one setting a line reads as a table
export const SETTING_GROUPS = {
  Vault: {
    vaultPath: setting("HIVE_VAULT_PATH", path, "~/Projects/knowledge", "The vault's folder.", { aliases: ["VAULT_PATH"], flag: "vault" }),
    vaultScopes: setting("HIVE_VAULT_SCOPES", scopeMap, '{"projects":"10_projects","meta":"00_meta","work":"50_work","agents":"80_agents"}', "The folders that hold projects, in search order. Replaces the whole map."),
    watch: setting("HIVE_WATCH", choice(["auto", "poll"]), "auto", "How outside edits are noticed. `auto` uses file events and polls if they fail; use `poll` on network drives."),
    pollIntervalS: setting("HIVE_POLL_INTERVAL_S", seconds(0.05, 3600), 5, "The pause between two polls of the vault."),
  },
  Memory: {
    staleDays: setting("HIVE_STALE_THRESHOLD_DAYS", integer(1), 180, "The age at which an unfinished note counts as stale."),
    lessonHalfLifeDays: setting("HIVE_LESSON_HALF_LIFE_DAYS", integer(1), 180, "In rankings, an unused lesson's confidence halves in this time."),
    relevanceAlpha: setting("HIVE_RELEVANCE_ALPHA", decimal(0, 1), 0.3, "How much one use raises a section in briefings."),
    relevanceDecay: setting("HIVE_RELEVANCE_DECAY", decimal(0, 1), 0.9, "What a briefing multiplies those scores by, at most once a minute."),
  },
  Conversations: {
    noRecordIn: setting("HIVE_NO_RECORD_IN", listOf(text, "projects or folders"), "", "Conversations in these projects, repositories or folders are not recorded, in any host."),
    conversationDays: setting("HIVE_CONVERSATION_DAYS", integer(0, 36_500), 0, "A conversation is forgotten this many days after its last turn. 0 keeps it until `hive forget`."),
    recalledDays: setting("HIVE_RECALLED_DAYS", integer(1, 3650), 30, "How long the record of what hooks told is kept."),
    proposeLessons: setting("HIVE_PROPOSE_LESSONS", flag, "false", "Send each conversation that ends to the worker, which proposes lessons for you to approve."),
    conversationsToEndpoints: setting("HIVE_CONVERSATIONS_TO_ENDPOINTS", flag, "false", "Let conversations, and the prompts that hooks pass on, go to the embeddings endpoint."),
  },
  Access: {
    readOnly: setting("HIVE_READ_ONLY", flag, "false", "Refuse every change.", { flag: "read-only", perCaller: true }),
    hiddenPaths: setting("HIVE_HIDDEN_PATHS", globs, "", "Vault paths that are never listed, read, searched or written. A folder hides all that it holds.", { flag: "hidden", perCaller: true }),
    writablePaths: setting("HIVE_WRITABLE_PATHS", globs, "", "When set, only these vault paths can be changed.", { flag: "writable", perCaller: true }),
    toolsets: setting("HIVE_TOOLS", listOf(choice(TOOLSETS), TOOLSETS.join(", ")), TOOLSETS.join(","), "The groups of tools on offer.", { flag: "tools", perCaller: true }),
  },
  History: {
    historyDays: setting("HIVE_HISTORY_DAYS", integer(1, 36_500), 30, "How long the change log keeps a change, with the text that it replaced."),
    maxHistoryBytes: setting("HIVE_MAX_HISTORY_BYTES", integer(MIB), 1024 * MIB, "The size above which the change log drops its oldest changes early."),
  },
  Git: {
    commitTickS: setting("HIVE_COMMIT_TICK_S", seconds(0.01, 1e9), 1, "How long writes gather before a background commit. Above 300, there are no background commits.", { lenient: true }),
    commitDeadlineS: setting("HIVE_COMMIT_FLUSH_DEADLINE_S", seconds(0.1, 3600), 30, "How long one commit may take, hooks included.", { lenient: true }),
    commitNoVerify: setting("HIVE_GIT_COMMIT_NO_VERIFY", flag, "true", "Skip the repository's commit hooks."),
    deferToExternalCommitter: setting("HIVE_AUTO_DEFER_TO_EXTERNAL_COMMITTER", flag, "false", "Leave commits to obsidian-git while its timer is at work."),
  },
  Models: {
    localModel: setting("HIVE_LOCAL_MODEL", modelName, "Xenova/all-MiniLM-L6-v2", "The sentence model that runs in the daemon: its name at Hugging Face, the absolute path of a folder, or `off`. An embeddings endpoint takes its place."),
    modelDir: setting("HIVE_MODEL_DIR", path, "{cache}/models", "Where `hive model get` puts models."),
    modelIdleS: setting("HIVE_MODEL_IDLE_S", seconds(0.01, 86400), 120, "How long the local model stays in memory without work."),
    workerBaseUrl: setting("HIVE_WORKER_BASE_URL", httpUrl, "", "The OpenAI-compatible endpoint for delegated tasks. Defaults to the embeddings endpoint."),
    workerApiKey: setting("HIVE_WORKER_API_KEY", text, "", "The worker's key. The embeddings key is inherited only together with its endpoint.", { secret: true }),
    workerModel: setting("HIVE_WORKER_MODEL", text, "", "The worker's model. Defaults to the embeddings model."),
    workerMonthlyTokens: setting("HIVE_WORKER_MONTHLY_TOKENS", integer(0), 0, "The tokens that chat requests may use in a calendar month (UTC). 0 sets no budget."),
    embedBaseUrl: setting("HIVE_EMBED_BASE_URL", httpUrl, "", "The OpenAI-compatible endpoint for embeddings. With it, the text of every visible note is sent there."),
    embedApiKey: setting("HIVE_EMBED_API_KEY", text, "", "The embeddings key.", { secret: true }),
    embedModel: setting("HIVE_EMBED_MODEL", text, "", "The embeddings model."),
    synthModel: setting("HIVE_SYNTH_MODEL", text, "", "A chat model at the embeddings endpoint, with which `vault_ask` writes an answer."),
    synthMaxTokens: setting("HIVE_SYNTH_MAX_TOKENS", integer(1, 1_000_000), 1000, "The longest answer that it may write, its reasoning included."),
    httpTimeoutS: setting("HIVE_HTTP_TIMEOUT", seconds(0.01, 86400), 60, "How long one request to a model may take."),
  },
  Notebook: {
    bucket: notebook("BUCKET", text, "", "The S3 bucket. Without one, the notebook lives in a folder."),
    prefix: notebook("PREFIX", keyPrefix, "slivingdoc", "The notebook's place in the bucket. Only the flag can make it empty."),
    region: notebook("REGION", text, "us-east-1", "The bucket's region. When unset, the AWS profile's comes first.", "AWS_REGION"),
    endpoint: notebook("ENDPOINT", httpUrl, "", "An S3 service other than AWS.", "AWS_ENDPOINT_URL_S3"),
    pathStyle: notebook("PATH_STYLE", flag, "false", "Put the bucket in the URL's path. Always on with an endpoint."),
    notebookStore: setting("HIVE_NOTEBOOK_STORE", path, "{state}/notebook-store", "The folder that holds the notebook when there is no bucket. It must be on a local disk.", { flag: "store" }),
    workspaceRoot: notebook("WORKSPACE_ROOT", path, "~/Projects/notebook", "A tool's `path` stays under this folder."),
    privateRoot: notebook("PRIVATE_ROOT", path, "{state}/notebook", "Holds baselines and cached objects. It must lie outside the workspace root."),
    commitRetries: notebook("COMMIT_RETRIES", integer(0, 100), 8, "When set, caps the lost races of a commit, which otherwise tries until its deadline. It also bounds the restarts of a load."),
    checkpointPacks: notebook("CHECKPOINT_PACKS", integer(1), 256, "How many increments gather before they are compacted."),
    retainedCheckpoints: notebook("RETAINED_CHECKPOINTS", integer(0, 64), 1, "How many compacted chains stay for readers that are under way."),
    notebookTimeoutS: setting("HIVE_NOTEBOOK_TIMEOUT_S", seconds(0.01, 86400), 300, "The deadline of one pull or commit."),
    notebookAuthor: setting("HIVE_NOTEBOOK_AUTHOR", text, "", "This machine's name in the notebook's commits. Defaults to user@host."),
  },
  Sharing: {
    shared: setting("HIVE_SHARED", listOf(text, "vault folders"), "", "The vault folders that are kept in step with the notebook. `hive share` sets it."),
    sharePollS: setting("HIVE_SHARE_POLL_S", seconds(0.01, 3600), 3, "The pause between two looks at the store while somebody is connected."),
    shareIdlePollS: setting("HIVE_SHARE_IDLE_POLL_S", seconds(0.01, 86400), 60, "The same while nobody is."),
  },
  Editor: {
    editorAutosaveS: setting("HIVE_EDITOR_AUTOSAVE_S", seconds(0.01, 3600), 0.75, "The pause in typing after which a document is saved."),
    editorConfirmS: setting("HIVE_EDITOR_CONFIRM_S", seconds(0.05, 55), 45, "How long the person has to accept a whole replacement."),
    editorLockPromptS: setting("HIVE_EDITOR_LOCK_PROMPT_S", seconds(0.05, 55), 15, "How long the person has to give up the section that their caret is in."),
    editorSnapshots: setting("HIVE_EDITOR_SNAPSHOTS", integer(1, 10_000), 50, "How many automatic snapshots a document keeps."),
    editorFetchPrivate: setting("HIVE_EDITOR_FETCH_PRIVATE", flag, "false", "Let `open_document` fetch from loopback, private and link-local addresses."),
    editorFetchTimeoutS: setting("HIVE_EDITOR_FETCH_TIMEOUT_S", seconds(0.01, 600), 15, "How long fetching a URL may take, with its redirects."),
  },
  Daemon: {
    profile: setting("HIVE_PROFILE", profileName, "", "Names a separate instance with its own settings, state and port. Not read from hive.env.", { flag: "profile" }),
    port: setting("HIVE_DAEMON_PORT", integer(1, 65535), "{port}", "The loopback port. By default it is derived from the user and the profile.", { flag: "port" }),
    reconnectWindowS: setting("HIVE_CLIENT_RECONNECT_WINDOW_S", seconds(0, 600), 45, "How long a relay waits for a daemon that went away.", { perCaller: true }),
    idleExitS: setting("HIVE_IDLE_EXIT_S", seconds(0.1, 86400), 600, "How long an on-demand daemon stays with nothing to do."),
    toolTimeoutS: setting("HIVE_TOOL_TIMEOUT", seconds(0.01, 86400), 60, "The deadline of one tool call."),
    lockTimeoutS: setting("HIVE_LOCK_TIMEOUT_S", seconds(1, 600), 30, "How long a write waits for its turn on a note."),
    keyRetentionDays: setting("HIVE_KEY_RETENTION_DAYS", integer(1, 3650), 30, "How long an `idempotency_key` is remembered."),
  },
  Upgrade: {
    upgradeSource: setting("HIVE_UPGRADE_SOURCE", text, "", "Where `hive self-upgrade` finds a version: a git URL, or a tarball's path or URL with `{version}` in it."),
    upgradePollS: setting("HIVE_UPGRADE_POLL_S", seconds(0.01, 3600), 30, "How often the daemon looks for another installed version."),
    runtimeRoot: setting("HIVE_RUNTIME_ROOT", path, "{runtime}", "Holds the versions that `hive self-upgrade` builds."),
  },
  Files: {
    dbPath: setting("HIVE_DB_PATH", path, "{data}/worker.db", "The worker's usage database. Its folder is the state folder, which holds the credentials and the journal."),
    lessonDbPath: setting("HIVE_LESSON_DB_PATH", path, "{state}/lesson_reinforcement.db", "Holds each lesson's reads and confidence."),
    relevanceDbPath: setting("HIVE_RELEVANCE_DB_PATH", path, "{state}/relevance.db", "Holds how much each section is used."),
    cacheDir: setting("HIVE_CACHE_DIR", path, "{cache}", "Holds the search index and the embeddings. If it is deleted, both are built again, which sends the notes to the embeddings endpoint anew."),
    logPath: setting("HIVE_LOG_PATH", path, "{state}/hive.log", "Names the log. Each daemon writes `hive-<pid>.log` beside it: 1 MB, with one backup."),
    logLevel: setting("HIVE_LOG_LEVEL", logLevel, "info", "The least severe level that is logged."),
    logRetentionDays: setting("HIVE_LOG_RETENTION_DAYS", integer(1, 365), 7, "How long the logs of ended daemons are kept."),
  },
  Limits: {
    maxNoteBytes: setting("HIVE_MAX_NOTE_BYTES", integer(1, 256 * MIB), 16 * MIB, "The largest note. Larger files are listed, but not indexed, read or changed."),
    maxFrontmatterBytes: setting("HIVE_MAX_FRONTMATTER_BYTES", integer(1, 16 * MIB), 256 * 1024, "The largest frontmatter that is parsed."),
    maxPdfBytes: setting("HIVE_MAX_PDF_BYTES", integer(1, 1024 * MIB), 100 * MIB, "The largest PDF whose text is searched and read."),
    maxPdfPages: setting("HIVE_MAX_PDF_PAGES", integer(1), 2000, "The most pages in such a PDF."),
    pdfTimeoutS: setting("HIVE_PDF_TIMEOUT_S", seconds(0.01, 3600), 120, "How long reading one PDF may take."),
    maxPictureBytes: setting("HIVE_MAX_PICTURE_BYTES", integer(1, 16 * MIB), 3.5 * MIB, "The most bytes of pictures in one reply of `vault_query`."),
    maxRequestBytes: setting("HIVE_MAX_REQUEST_BYTES", integer(1024, 500 * MIB), 32 * MIB, "The largest request."),
    hookTimeoutS: setting("HIVE_HOOK_TIMEOUT_S", seconds(0.5, 25), 1.5, "How long a prompt or failure hook may take. A start or turn hook may take at least as long."),
    maxHookBytes: setting("HIVE_MAX_HOOK_BYTES", integer(1024, 16 * MIB), 4 * MIB, "The largest input of a hook. Past it the hook does nothing, and `hive doctor` says so."),
    maxReplyBytes: setting("HIVE_MAX_REPLY_BYTES", integer(1024, 64 * MIB), 48_000, "The largest reply. A longer one is cut, and says how to continue."),
    hostReplyBytes: setting("HIVE_HOST_REPLY_BYTES", listOf(hostLimit, "name=bytes pairs"), "copilot-cli=16000,codex-mcp-client=32000", "A smaller limit for each host that would cut a longer reply, by its MCP client name. Replaces the whole list."),
    maxMoveFiles: setting("HIVE_MAX_MOVE_FILES", integer(1), 5000, "The most files in a folder that `vault_move` moves."),
    maxMoveBytes: setting("HIVE_MAX_MOVE_BYTES", integer(1), 512 * MIB, "The most bytes in such a folder."),
    maxNotebookFiles: setting("HIVE_MAX_NOTEBOOK_FILES", integer(1), 100_000, "The most files in a notebook."),
    maxNotebookBytes: setting("HIVE_MAX_NOTEBOOK_BYTES", integer(1), 1024 * MIB, "The largest notebook, and the largest pack, unpacked."),
    maxNotebookFileBytes: setting("HIVE_MAX_NOTEBOOK_FILE_BYTES", integer(1, 256 * MIB), 16 * MIB, "The largest file in a notebook."),
    maxExpressionLength: setting("HIVE_MAX_EXPRESSION_LENGTH", integer(1, 10_000), 4000, "The most characters in an expression of a select or a base."),
    maxExpressionDepth: setting("HIVE_MAX_EXPRESSION_DEPTH", integer(1, 100), 50, "How deeply an expression, or a search's operators, may be nested."),
    scanTimeoutS: setting("HIVE_SCAN_TIMEOUT_S", seconds(0.01, 600), 5, "How long a regex or literal scan may run."),
    maxConnections: setting("HIVE_MAX_CONNECTIONS", integer(1, 100_000), 1000, "How many MCP connections may be open."),
    connectionIdleS: setting("HIVE_CONNECTION_IDLE_S", seconds(0.1, 604_800), 3600, "How long an unused MCP connection is kept."),
  },
};

type Groups = typeof SETTING_GROUPS;
type Merged<U> = (U extends unknown ? (group: U) => void : never) extends (all: infer I) => void ? I : never;
type Schema = Merged<Groups[keyof Groups]>;

export type SettingKey = keyof Schema;
export type SettingValues = { readonly [K in SettingKey]: Schema[K] extends Setting<infer T> ? T : never };

export const SETTINGS: Record<SettingKey, Setting> = Object.assign({}, ...Object.values(SETTING_GROUPS));
export const SETTING_KEYS = Object.keys(SETTINGS) as SettingKey[];
