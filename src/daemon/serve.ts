/** Builds the daemon's parts, wires them together, and stops them in reverse order. */
import type { Logger } from "pino";
import type { PartsStatus } from "../common/protocol/daemon.ts";
import type { Settings } from "../common/settings/load.ts";
import { Conversations } from "./conversations/conversations.ts";
import { Recalled } from "./conversations/recalled.ts";
import { Recorder } from "./conversations/recorder.ts";
import { HookSessions } from "./conversations/sessions.ts";
import { Documents } from "./editor/documents/documents.ts";
import { Editor } from "./editor/editor.ts";
import { EditorServer } from "./editor/server/server.ts";
import { TabRequests } from "./editor/tabs/requests.ts";
import { LessonLister } from "./memory/lesson-list.ts";
import { Lessons } from "./memory/lessons.ts";
import { conversationPlace } from "./memory/project-guess.ts";
import { Proposer } from "./memory/proposer.ts";
import { Review } from "./memory/review.ts";
import { RevisionWatch } from "./memory/revisions.ts";
import { SectionUsage } from "./memory/section-usage.ts";
import { Notebook } from "./notebook/notebook.ts";
import { SearchIndex } from "./search/search-index.ts";
import { Selects } from "./search/structured/selects.ts";
import type { CallerHooks } from "./server/mcp/callers.ts";
import { FastPoll } from "./sharing/fast-poll.ts";
import { Sharing } from "./sharing/sharing.ts";
import { allTools } from "./tools/all.ts";
import { noteRequests } from "./tools/editor/note-requests.ts";
import { Hooks } from "./tools/hooks/hooks.ts";
import { memoryRequests } from "./tools/memory/requests/all.ts";
import { notebookStatus } from "./tools/notes/replies.ts";
import { Idempotency } from "./tools/pipeline/idempotency.ts";
import { Metrics } from "./tools/pipeline/metrics.ts";
import { Pipeline } from "./tools/pipeline/pipeline.ts";
import { shareReports } from "./tools/sharing/reports.ts";
import type { Catalog } from "./tools/tool.ts";
import { Access } from "./vault/access.ts";
import { CommitScheduler } from "./vault/git/commit-scheduler.ts";
import { ReadTracker } from "./vault/read-tracker.ts";
import { Vault } from "./vault/vault.ts";
import { Activity } from "./vault/versions/activity.ts";
import { Watcher } from "./vault/watch/watcher.ts";
import { Journal } from "./vault/write/journal.ts";
import { Writer } from "./vault/write/writer.ts";
import { ModelClient } from "./worker/worker.ts";

export interface Parts {
  catalog: Catalog;
  callerHooks: CallerHooks;
  hooks: Hooks;
  /** This must stay cheap, since clients and supervisors poll it while the daemon starts. */
  health(): Pick<PartsStatus, "ready" | "indexing" | "embedding">;
  status(): PartsStatus;
  /** The editor is open in a browser. */
  hasTabs(): boolean;
  /** Work is under way that an idle exit should wait for. */
  busy(): boolean;
  /** Waits for running calls, commits what is queued, and closes everything. */
  close(): Promise<void>;
}

export async function startParts(settings: Settings, log: Logger): Promise<Parts & { editor: Editor }> {
  const opened: { close(): unknown }[] = [];
  function keep<Part extends { close(): unknown }>(part: Part): Part {
    opened.push(part);
    return part;
  }
  async function close(): Promise<void> {
    for (const part of opened.splice(0).reverse()) {
      try {
        await part.close();
      } catch (error) {
        log.error({ err: error }, "a part did not close cleanly");
      }
    }
  }

  try {
    const vault = new Vault(settings);
    const { changes } = vault;
    const journal = keep(new Journal(settings.stateDir, settings.vaultPath, log));
    const readTracker = keep(new ReadTracker(settings.stateDir, log));
    const writer = keep(new Writer({ settings, vault, journal, log }));
    await writer.start();
    const commits = keep(new CommitScheduler({ settings, backlog: journal, changes, log }));
    writer.guard(commits.guard);

    const recalled = keep(new Recalled({ settings, log }));
    const sessions = keep(new HookSessions(settings.stateDir, log));
    const conversations = keep(new Conversations({ settings, log }));
    conversations.onForgotten((ids) => recalled.forget(ids));
    conversations.onForgotten((ids) => sessions.forget(ids));
    const placeAt = (cwd: string) =>
      vault.exists() ? conversationPlace(cwd, vault, new Access([])) : { project: "", repository: cwd };
    const recorder = keep(new Recorder({ settings, log, conversations, recalled, sessions, placeAt }));

    // The watcher goes first, so that no edit can fall between the first scan and its events.
    const watcher = keep(new Watcher({ settings, changes, log }));
    await watcher.start();
    const worker = keep(new ModelClient({ settings, log }));
    const index = keep(new SearchIndex({ settings, changes, worker, conversationsFolder: conversations.folder, log }));
    conversations.onChange((id) => index.conversationChanged(id));
    conversations.onForgotten((ids) => index.conversationsForgotten(ids));

    const selects = keep(new Selects({ settings, vault, index }));
    const lessons = keep(new Lessons({ settings, vault, index, commits, changeLog: writer.changeLog, log }));

    const sectionUsage = keep(new SectionUsage({ settings, changes, log }));

    const notebook = keep(new Notebook({ settings, log }));

    const sharing = keep(new Sharing({ settings, log, vault, writer, notebook }));
    const isShared = (path: string) => sharing.list().some(({ folder }) => path.startsWith(`${folder}/`));
    const activity = new Activity({ writer, commits, isShared });
    const documents = keep(new Documents({ settings, log, vault, writer, notebook }));
    await documents.start();
    const requests = new TabRequests({ settings, vault, writer, index, selects, documents });
    const editor = keep(new Editor({ settings, log, documents, requests }));
    const editorServer = keep(new EditorServer({ settings, log, editor }));
    await editorServer.start();
    const review = keep(new Review(settings.stateDir, log));
    const proposer = keep(new Proposer({ settings, log, vault, conversations, worker, lessons, review }));
    // The watch must close before the editor, which waits for the pages' requests that are blocked on the watch.
    const revisions = keep(new RevisionWatch({ vault, activity, conversations, recalled, review }));
    sharing.start();
    conversations.start();
    recorder.start();

    const metrics = new Metrics(log);
    const idempotency = new Idempotency({ settings, journal, writer, log });
    const services = {
      settings,
      vault,
      writer,
      commits,
      activity,
      index,
      selects,
      readTracker,
      watcher,
      metrics,
      worker,
      lessons,
      notebook,
      documents,
      editor,
      editorServer,
      sharing,
      sectionUsage,
      conversations,
      recalled,
      recorder,
      sessions,
    };
    const lister = new LessonLister({ vault, lessons });
    const memory = memoryRequests({ ...services, lister, review, proposer, revisions });
    requests.add(memory.handlers);
    const tools = [...allTools(services), memory.tool];
    const hooks = new Hooks(services);
    requests.add(noteRequests(services));
    const fastPoll = keep(new FastPoll(sharing));
    const callerHooks: CallerHooks = {
      attached: (callerId) => fastPoll.attached(callerId),
      left(callerId) {
        fastPoll.left(callerId);
        editor.left(callerId);
      },
    };
    const catalog = keep(new Pipeline(tools, { settings, idempotency, metrics, log, onSeen: () => sharing.touch() }));
    const access = new Access([settings]);

    const health = () => ({
      ready: vault.exists(),
      indexing: index.status().indexing,
      embedding: index.sources.embedding,
    });
    function status(): PartsStatus {
      const { notes, skipped } = index.status();
      return {
        ...health(),
        ...metrics.report(),
        worker_usage: worker.usage(),
        index: { notes, skipped: skipped.length, problem: skipped.find(({ path }) => path === "")?.reason ?? null },
        embeddings: index.sources.status(),
        watcher: watcher.status(),
        git: commits.status(),
        notebook: notebookStatus(settings, notebook),
        shares: shareReports(sharing, access),
      };
    }
    return {
      catalog,
      callerHooks,
      hooks,
      editor,
      health,
      status,
      hasTabs: () => editor.hasTabs(),
      busy: () =>
        index.sources.busy ||
        [catalog, commits, notebook, sharing, documents, editor, proposer].some((part) => part.busy()),
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
