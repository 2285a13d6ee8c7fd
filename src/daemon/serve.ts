/** Builds the daemon's parts, wires them together, and stops them in reverse order. */
import type { Logger } from "pino";
import type { PartsStatus } from "../common/protocol/daemon.ts";
import type { Settings } from "../common/settings/load.ts";
import { Documents } from "./editor/documents/documents.ts";
import { Desk } from "./editor/editor.ts";
import { Door } from "./editor/server/server.ts";
import { Library } from "./editor/tabs/requests.ts";
import { Lessons } from "./memory/lessons.ts";
import { Relevance } from "./memory/section-usage.ts";
import { Notebook } from "./notebook/notebook.ts";
import { SearchIndex } from "./search/search-index.ts";
import { Answers } from "./search/semantic/ask.ts";
import { Attendance } from "./sharing/fast-poll.ts";
import { Sharing } from "./sharing/sharing.ts";
import { allTools } from "./tools/all.ts";
import { notebookStatus } from "./tools/notes/replies.ts";
import { Once } from "./tools/pipeline/idempotency.ts";
import { Metrics } from "./tools/pipeline/metrics.ts";
import { Pipeline } from "./tools/pipeline/pipeline.ts";
import { shareReports } from "./tools/sharing/reports.ts";
import type { Catalog } from "./tools/tool.ts";
import { Access } from "./vault/access.ts";
import { History } from "./vault/git/commit-scheduler.ts";
import { Sightings } from "./vault/read-tracker.ts";
import { Vault } from "./vault/vault.ts";
import { Trash } from "./vault/versions/trash.ts";
import { Watcher } from "./vault/watch/watcher.ts";
import { Journal } from "./vault/write/journal.ts";
import { Writer } from "./vault/write/writer.ts";
import { Worker } from "./worker/worker.ts";

export interface Parts {
  catalog: Catalog;
  /** Cheap, since starters and supervisors ask again and again. */
  health(): Pick<PartsStatus, "ready" | "indexing">;
  status(): PartsStatus;
  /** The editor is open in a browser. */
  hasTabs(): boolean;
  /** Work is under way that an idle exit should wait for. */
  busy(): boolean;
  /** Waits for running calls, commits what is queued, and closes everything. */
  close(): Promise<void>;
}

export async function startParts(settings: Settings, log: Logger): Promise<Parts> {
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
    const sightings = keep(new Sightings(settings.stateDir, log));
    const writer = keep(new Writer({ settings, vault, journal, log }));
    await writer.start();
    const history = keep(new History({ settings, backlog: journal, changes, log }));

    // The watcher goes first, so that no edit can fall between the first scan and its events.
    const watcher = keep(new Watcher({ settings, changes, log }));
    await watcher.start();
    const index = keep(new SearchIndex({ settings, changes, log }));

    const trash = keep(new Trash({ settings, log }));
    const worker = keep(new Worker({ settings, log }));
    const answers = keep(new Answers({ settings, vault, index, worker, log }));
    const lessons = keep(new Lessons({ settings, vault, index, history, log }));

    const relevance = keep(new Relevance({ settings, changes, log }));

    const notebook = keep(new Notebook({ settings, log }));

    const sharing = keep(new Sharing({ settings, log, vault, writer, notebook }));
    const documents = keep(new Documents({ settings, log, vault, writer, notebook }));
    await documents.start();
    const library = new Library({ settings, vault, writer, index, documents });
    const desk = keep(new Desk({ settings, log, documents, library }));
    const door = keep(new Door({ settings, log, desk }));
    await door.start();
    sharing.start();

    const metrics = new Metrics(log);
    const once = new Once({ settings, journal, writer, log });
    const tools = allTools({
      settings,
      vault,
      writer,
      history,
      index,
      sightings,
      watcher,
      metrics,
      worker,
      lessons,
      notebook,
      documents,
      desk,
      door,
      sharing,
      relevance,
      answers,
      trash,
    });
    const attendance = keep(new Attendance(sharing));
    function onLeft(callerId: string): void {
      attendance.left(callerId);
      desk.left(callerId);
    }
    const catalog = keep(
      new Pipeline(tools, {
        settings,
        once,
        metrics,
        log,
        onSeen: () => sharing.touch(),
        onAttached: (callerId) => attendance.attached(callerId),
        onLeft,
      }),
    );
    const access = new Access([settings]);

    const health = () => ({ ready: vault.exists(), indexing: index.status().indexing });
    function status(): PartsStatus {
      const { notes, skipped } = index.status();
      return {
        ...health(),
        ...metrics.report(),
        worker_usage: worker.usage(),
        index: { notes, skipped: skipped.length },
        watcher: watcher.status(),
        git: history.status(),
        notebook: notebookStatus(settings, notebook),
        shares: shareReports(sharing, access),
      };
    }
    return {
      catalog,
      health,
      status,
      hasTabs: () => desk.hasTabs(),
      busy: () => [catalog, history, answers, notebook, sharing, documents, desk].some((part) => part.busy()),
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
