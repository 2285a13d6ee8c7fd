import * as z from "zod";
import type { Settings } from "../../common/settings/load.ts";
import type { Conversations } from "../conversations/conversations.ts";
import type { Recalled } from "../conversations/recalled.ts";
import type { Recorder } from "../conversations/recorder.ts";
import type { HookSessions } from "../conversations/sessions.ts";
import type { Documents } from "../editor/documents/documents.ts";
import type { Editor } from "../editor/editor.ts";
import type { EditorServer } from "../editor/server/server.ts";
import type { Lessons } from "../memory/lessons.ts";
import type { SectionUsage } from "../memory/section-usage.ts";
import type { Notebook } from "../notebook/notebook.ts";
import type { SearchIndex } from "../search/search-index.ts";
import type { Selects } from "../search/structured/selects.ts";
import type { Sharing } from "../sharing/sharing.ts";
import type { CommitScheduler } from "../vault/git/commit-scheduler.ts";
import type { ReadTracker } from "../vault/read-tracker.ts";
import type { Vault } from "../vault/vault.ts";
import type { Activity } from "../vault/versions/activity.ts";
import type { Watcher } from "../vault/watch/watcher.ts";
import type { Writer } from "../vault/write/writer.ts";
import type { ModelClient } from "../worker/worker.ts";
import type { Metrics } from "./pipeline/metrics.ts";

/** The parts of the daemon that tools work with. Each tool picks those that it needs. */
export interface Services {
  settings: Settings;
  vault: Vault;
  writer: Writer;
  commits: CommitScheduler;
  activity: Activity;
  index: SearchIndex;
  selects: Selects;
  readTracker: ReadTracker;
  watcher: Watcher;
  metrics: Metrics;
  worker: ModelClient;
  lessons: Lessons;
  sectionUsage: SectionUsage;
  conversations: Conversations;
  recalled: Recalled;
  recorder: Recorder;
  sessions: HookSessions;
  editor: Editor;
  sharing: Sharing;
  notebook: Notebook;
  documents: Documents;
  editorServer: EditorServer;
}

export const optionalText = (description: string) => z.string().default("").describe(description);

export const projectParameter = optionalText("Omit with a vault-relative path.");

/** The parameters of every tool that changes a note. */
export const changeParameters = {
  commit: z
    .boolean()
    .optional()
    .describe("Omit: git commit in the background. true: wait for it. false: hold for vault_commit."),
  if_version: optionalText("Refuse if no longer this version."),
  idempotency_key: optionalText("A repeat changes nothing."),
};
