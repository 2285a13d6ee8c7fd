/** What both programs are sent, in order. */
import { note } from "./vault.ts";

/** A reply, the changed files and the commit's subject must each be the same, unless a row explains why not. */
export interface Call {
  method: string;
  params: object;
  /** Both must refuse it and change nothing. The pattern fits the Python Hive's refusal, which is ordinary text. */
  refused?: RegExp;
  /** What this finds in two replies that differ must be the same, and not nothing. */
  shared?: RegExp;
  /** The call commits, so the subjects are compared. */
  commits?: true;
  /** Each names the row of docs/migrating.md that tells how this part differs. */
  reply?: string;
  files?: string;
  subject?: string;
}

type Expected = Omit<Call, "method" | "params">;

const tool =
  (name: string, fixed = {}) =>
  (args: object, expected: Expected = {}): Call => ({
    method: "tools/call",
    params: { name, arguments: { ...fixed, ...args } },
    ...expected,
  });
const resource = (uri: string, expected: Expected = {}): Call => ({
  method: "resources/read",
  params: { uri },
  ...expected,
});
const prompt = (name: string, args: object, expected: Expected): Call => ({
  method: "prompts/get",
  params: { name, arguments: args },
  ...expected,
});

const API = { project: "api" };
const query = tool("vault_query", API);
const search = tool("vault_search");
const list = tool("vault_list");
const ask = tool("vault_ask");
const health = tool("vault_health");
const write = tool("vault_write", { ...API, commit: true });
const queued = tool("vault_write", API);
const patch = tool("vault_patch", { ...API, commit: true });
const commit = tool("vault_commit");
const remove = tool("vault_delete", API);
const lesson = tool("capture_lesson", API);
const briefing = tool("session_briefing");
const delegate = tool("delegate_task");
const worker = tool("worker_status");

const COMMITS = { commits: true } as const;
const refused = (pattern: RegExp): Expected => ({ refused: pattern });
const worded = (shared: RegExp): Expected => ({ reply: "Wording", shared });
const HITS = { reply: "vault_search", shared: /^### \S+|^- \S+\.md|^ {2}- \[.{10}\] .*/gm };
const FIRST_HIT = { reply: "vault_search", shared: /^### \S+/m };
const ISSUES = { reply: "vault_health", shared: /Found \d+ issues \(.*?\)|^\[\w+\] \S+|Vault clean/gm };
const COUNTS = { reply: "vault_health", shared: /^## \w+\/\w+|^- (Files|Total lines): \d+|old\.md/gm };
const PROMPT = { reply: "Prompts" };
const CAPTURED = { ...COMMITS, ...worded(/api\/90-lessons\.md/) };
const FAILED_TASK = worded(/"status":"\w+"/);
const USAGE = worded(/^- (Model|Requests|Tokens): .*|^- (Configured|Reachable): \w+/gm);

export const CALLS: Call[] = [
  query({}),
  query({ section: "tasks" }),
  query({ section: "roadmap", include_metadata: true }),
  query({ include_metadata: true }),
  query({ section: "lessons" }),
  query({ path: "long.md", max_lines: 10 }, { reply: "vault_query", shared: /^.*more lines\]/s }),
  query({ identifier: "adr/adr-001.md" }),
  query({ path: "plain.md", include_metadata: true }, { reply: "vault_query", shared: /No header.*/s }),
  query({ project: "_meta", path: "patterns/naming.md" }),
  query({ project: "work:acme" }),
  query({ project: "projects/web" }),
  query({ project: "acme" }),
  query({ path: "../web/00-context.md" }),
  query({ project: "absent" }, refused(/not found/)),
  query({ section: "absent" }, refused(/not found/)),
  query({ path: "absent.md" }, refused(/not found/)),
  query({ path: "../../../outside.md" }, refused(/escapes/)),
  query({ unknown: 1 }, refused(/validation/)),

  list({}),
  list(API),
  list({ ...API, path: "adr" }),
  list({ ...API, subpath: "adr" }),
  list({ ...API, pattern: "adr-*" }),
  list({ ...API, pattern: "*.txt" }, worded(/No file/)),
  list({ project: "_meta" }),
  list({ ...API, pattern: "../*" }, refused(/must not/)),

  search({ query: "postgres" }, HITS),
  search({ query: "ostgre" }, HITS),
  search({ query: "ostgre", ranked: false }, HITS),
  search({ query: "postgres", ranked: false, type_filter: "adr" }, HITS),
  search({ query: "postgres", ranked: false, status_filter: "active" }, HITS),
  search({ query: "gateway", ranked: false, tag_filter: "backend" }, HITS),
  search({ query: "the", ranked: false, scope: "projects", limit: 2 }, HITS),
  search({ query: "Line", ranked: false, max_lines: 4 }, HITS),
  search({ query: "Post\\w+s\\b", use_regex: true }, HITS),
  search({ query: "(?i)^- \\[ \\]", regex: true }, HITS),
  search({ query: "(?P<twice>o)(?P=twice)", regex: true }, HITS),
  search({ query: "\\Asame\\Z", regex: true }, HITS),
  search({ query: "transaction", ranked: true }, FIRST_HIT),
  search({ query: "cafe", ranked: true }, FIRST_HIT),
  search({ query: "zebra", ranked: false }, worded(/No matches found for 'zebra'/)),
  search({ since_days: 7, ...API }, HITS),
  search({ query: "jitter", rank_by: "reinforcements" }, HITS),
  search({ query: "timeout", rank_by: "confidence" }, HITS),
  search({ query: "timeout", rank_by: "hybrid" }, HITS),
  search({}, refused(/required/)),
  search({ query: "(", regex: true }, refused(/Invalid/)),
  search({ query: "a", scope: "absent" }, refused(/Unknown/)),
  search({ query: "a", rank_by: "absent" }, refused(/Unknown/)),
  search({ since_days: -1 }, refused(/positive/)),

  ask({ question: "When do invoices go out?" }, { reply: "vault_ask", shared: /^### 1\. \S+/m }),
  ask({ question: " " }, refused(/non-empty/)),

  health({}, COUNTS),
  health({ ...API, checks: ["frontmatter"] }, ISSUES),
  health({ checks: ["stale"] }, ISSUES),
  health({ checks: ["links"] }, ISSUES),
  health({ checks: ["frontmatter", "stale", "links"], max_issues: 1 }, { reply: "vault_health" }),
  health({ project: "web", checks: ["links"] }, ISSUES),
  health(
    { project: "web", include_usage: true, include_runtime: true },
    { reply: "vault_health", shared: /(?<=## runtime.*)^- \w+:|vault_search: \d+ calls/gms },
  ),
  health({ checks: ["absent"] }, refused(/Unknown/)),

  briefing({}, { reply: "session_briefing", shared: /^- \*\*.*/gm }),
  briefing(API, { reply: "session_briefing", shared: /^(## (Active|Recent|Project)|###|- \[ \]|- Files|- Stale).*/gm }),
  briefing({ project: "absent" }, refused(/not found/)),

  resource("hive://projects"),
  resource("hive://health", COUNTS),
  resource("hive://projects/api/context"),
  resource("hive://projects/api/tasks"),
  resource("hive://projects/api/lessons"),
  resource("hive://projects/absent/context", refused(/not found/)),
  prompt("retrospective", API, PROMPT),
  prompt("delegate", { task: "Sort a list" }, { ...PROMPT, shared: /Sort a list/ }),
  prompt("vault_sync", API, { ...PROMPT, shared: /project="api"/ }),
  prompt("benchmark", {}, PROMPT),

  write({ section: "tasks", content: "- [ ] Ship\n" }, COMMITS),
  write({ project: "web", section: "tasks", content: "No line end" }, { ...COMMITS, files: "New notes" }),
  write({ project: "web", section: "tasks", content: "More" }, { ...COMMITS, files: "vault_write" }),
  write({ section: "roadmap", operation: "replace", content: note("r", "roadmap", "# New") }, COMMITS),
  write({ project: "acme", section: "context", operation: "replace", content: note("a", "project", "# A") }, COMMITS),
  write(
    { project: "_meta", operation: "create", path: "new/a b.md", doc_type: "how to", content: "# A\n" },
    { ...COMMITS, subject: "Commit subjects" },
  ),
  write({ path: "implied.md", content: "Text" }, COMMITS),
  write({ path: "own.md", content: note("own", "adr", "# Own") }, { reply: "New notes", files: "New notes" }),
  write({ operation: "create", path: "bare", content: "Text\n" }, { reply: "New notes", files: "New notes" }),
  write({ section: "tasks", content: "- [ ] Once\n", idempotency_key: "k" }, COMMITS),
  write({ section: "tasks", content: "- [ ] Once\n", idempotency_key: "k" }, worded(/^Idempotent no-op/)),
  write({ section: "tasks", content: "- [ ] Other\n", idempotency_key: "k" }, { reply: "idempotency_key" }),
  write({ path: "old.md", content: "More\n" }, { reply: "vault_write", files: "vault_write" }),
  write({ operation: "create", path: "own.md", content: "Again" }, refused(/already exists/)),
  write({ path: "o.md", doc_type: "note", content: note("o", "adr", "") }, { reply: "New notes", files: "New notes" }),
  write({ path: "10_projects/api/x.md", content: "Text" }, { reply: "New notes", files: "New notes" }),
  write({ section: "roadmap", operation: "replace", content: "No header" }, refused(/validation failed/)),
  write({ operation: "absent", section: "tasks", content: "Text" }, refused(/Invalid/)),
  write({ content: "Text" }, refused(/required/)),

  patch({ path: "11-tasks.md", find: "[ ] Rotate", replace: "[x] Rotate" }, COMMITS),
  patch({ path: "11-tasks.md", old_string: "Ship", new_string: "Ship $& it" }, COMMITS),
  patch(
    {
      path: "10-roadmap.md",
      patches: [
        { find: "New", replace: "Ours too" },
        { find: " too", replace: "" },
      ],
    },
    COMMITS,
  ),
  patch({ path: "plain.md", find: "here.\nCafé", replace: "here.\nThé" }, { ...COMMITS, files: "vault_patch" }),
  patch({ path: "adr/adr-001.md", find: "same", replace: "other" }, refused(/Ambiguous/)),
  patch({ path: "adr/adr-001.md", find: "We chose Postgres for its speed.", replace: "x" }, refused(/not found/)),
  patch(
    {
      path: "own.md",
      patches: [
        { find: "# Own", replace: "x" },
        { find: "absent", replace: "x" },
      ],
    },
    refused(/not found/),
  ),
  patch({ path: "own.md", find: "# Own", replace: "" }, { reply: "vault_patch", files: "vault_patch" }),

  remove({ path: "implied.md" }, COMMITS),
  remove({ path: "implied.md" }, refused(/not found/)),
  remove({ path: "implied.md", idempotency_key: "gone" }, worded(/api\/implied\.md/)),
  remove({ path: "adr" }, refused(/directory/)),
  remove({ path: "long.md", commit: false }, refused(/cannot defer/)),

  lesson({ title: "Quote paths", context: "Shell", problem: "Spaces", solution: "Quote them", tags: ["sh"] }, CAPTURED),
  lesson({ title: "Only a title", tags: ["a b"] }, { ...CAPTURED, files: "Lessons" }),
  lesson({ title: "Quote paths", context: "c", problem: "p", solution: "s" }, worded(/already exists/)),
  lesson(
    { title: "Retry with some jitter", context: "Deploying", problem: "All clients reconnected", solution: "A delay" },
    { ...COMMITS, ...worded(/'\[2026-01-05\] Retry with jitter'/) },
  ),
  lesson(
    { text: "The image drifted, so we pinned it." },
    { ...COMMITS, ...worded(/Pin the image|A hunch/g), subject: "Commit subjects" },
  ),
  lesson({ find: "pool" }, { reply: "Lessons", shared: /\[\d.{9}\] .*/g }),
  lesson({ find: "zebra" }, worded(/^No lesson/)),
  lesson({ find: "pool", rank_by: "bm25" }, refused(/Unknown/)),
  lesson({}, refused(/required/)),
  lesson({ project: "web", title: "First", solution: "s" }, { reply: "Lessons", files: "Lessons" }),

  queued({ section: "tasks", content: "- [ ] Held\n", commit: false }, { reply: "commit=false" }),
  commit({ message: "Save the batch" }, { ...COMMITS, ...worded(/^Committed/), subject: "Commit subjects" }),
  commit({}, worded(/othing to commit/)),
  queued({ section: "tasks", content: "- [ ] Queued\n" }, worded(/^.*\(queued/)),

  delegate({ prompt: "Say something", context: "Briefly" }),
  delegate({ prompt: "Say something", structured: true }),
  delegate({ prompt: "Answer with 429", structured: true }, FAILED_TASK),
  delegate({ prompt: "Answer with 500", structured: true }, FAILED_TASK),
  delegate({ prompt: "Answer with 500" }, refused(/worker error/)),
  delegate(API, { reply: "delegate_task", shared: /^---.*/ms }),
  delegate({ ...API, path: "long.md" }, { reply: "delegate_task", shared: /## Worker Response.*An answer/s }),
  delegate({ prompt: "Say something", model: "auto" }, refused(/removed/)),
  delegate({}, refused(/required/)),
  worker({}, USAGE),
  worker({ include_models: false }, USAGE),
];

/** Settings whose effect shows in a reply, and the four that Hive ignores. */
export const SETTINGS = {
  HIVE_VAULT_SCOPES: JSON.stringify({ clients: "50_work/clients", meta: "00_meta", code: "10_projects" }),
  HIVE_STALE_THRESHOLD_DAYS: "100000",
  HIVE_WORKER_MODEL: "",
  HIVE_SYNTH_MODEL: "chat",
  HIVE_COMMIT_TICK_S: "301",
  HIVE_POST_KILL_DRAIN_S: "1",
  HIVE_WAL_CHECKPOINT_INTERVAL_S: "60",
  HIVE_OUTBOX_TICK_S: "1",
  HIVE_RELEVANCE_EPSILON: "0.1",
};

export const CALLS_WITH_SETTINGS: Call[] = [
  list({}),
  query({ project: "clients:acme" }),
  query({ project: "work:acme" }, refused(/not found/)),
  health({ checks: ["stale"] }, ISSUES),
  worker({ include_models: false }, USAGE),
  ask({ question: "When do invoices go out?" }, { reply: "vault_ask", shared: /An answer/ }),
  queued({ section: "tasks", content: "- [ ] Later\n" }, { reply: "commit=false" }),
];
