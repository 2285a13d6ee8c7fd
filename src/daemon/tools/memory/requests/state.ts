/** The change log, and the state of the daemon's parts. */
import * as z from "zod";
import { HiveError } from "../../../../common/errors.ts";
import { hostStates } from "../../../../common/host-state.ts";
import { VIAS } from "../../../../common/protocol/activity.ts";
import { type MemoryStatus, TOPICS } from "../../../../common/protocol/memory.ts";
import { mayReadConversations } from "../../../conversations/conversations.ts";
import type { Access } from "../../../vault/access.ts";
import { safeComplaint } from "../../../vault/git/queries.ts";
import { shareReports } from "../../sharing/reports.ts";
import { originOf } from "../../vault/edit-note.ts";
import { id, type RequestParts, type RequestTable, request } from "./request.ts";

const WITHHELD = "The reason is withheld, as it may show a hidden note. The daemon's log has it.";

function statusFor(parts: RequestParts, access: Access): MemoryStatus {
  const { settings, vault, index, commits, sharing, proposer } = parts;
  const { hidesAny, readOnly } = access;
  const { indexing, notes, skipped } = index.status();
  const { repository, queued, held, problem } = commits.status();
  const { state, model, embedded, total, problem: modelProblem } = index.sources.status();
  const guarded = (text: string | null) => (text && hidesAny ? WITHHELD : text);
  return {
    vault: vault.root,
    readOnly,
    showsConversations: mayReadConversations(access),
    index: { indexing, notes: hidesAny ? null : notes, skipped: skipped.filter(({ path }) => access.canSee(path)) },
    model: {
      state,
      name: model,
      passages: hidesAny || total === 0 ? null : { embedded, total },
      problem: state === "missing" ? null : guarded(modelProblem),
    },
    proposing: { enabled: settings.proposeLessons, problem: guarded(proposer.problem) },
    hosts: hostStates(settings.stateDir),
    git: { repository, waiting: hidesAny ? null : queued + held, problem: problem && safeComplaint(problem, access) },
    shares: shareReports(sharing, access),
  };
}

export function stateRequests(parts: RequestParts) {
  const { activity, sharing, revisions, editorServer, lister, index } = parts;
  return {
    listActivity: request(
      "read",
      { limit: z.int().min(1), before: id.optional(), via: z.enum(VIAS).optional() },
      (asked, { access }) => activity.list(asked, access),
    ),
    readChange: request("read", { id }, (asked, { access }) => activity.show(asked.id, access)),
    undoChange: request("write", { id }, (asked, call) => activity.undo(asked.id, originOf(call))),

    memoryStatus: request("read", {}, (_params, { access }) => statusFor(parts, access)),

    answerPause: request(
      "write",
      { folder: z.string(), pause: id, answer: z.enum(["restore", "accept"]) },
      async ({ folder, pause, answer }, { access, signal }) => {
        if (!shareReports(sharing, access).some((share) => share.folder === folder)) {
          throw new HiveError("NOT_FOUND", `${folder} is not shared. Look at the list again.`);
        }
        access.requireWritable(folder);
        await sharing.resume(folder, answer, signal, pause);
        return { message: `${answer === "restore" ? "Restored the notes of" : "Accepted the change to"} ${folder}.` };
      },
    ),

    awaitChange: request("read", { seen: z.record(z.enum(TOPICS), z.number()).optional() }, ({ seen }) =>
      revisions.after(seen),
    ),

    openMemoryPage: request("read", {}, async (_params, { caller, access, signal }) => {
      const message = await editorServer.openOnDesktop({ page: "memory", caller, access: [...access.layers] });
      // The lessons and the model are loaded while the browser starts. The page's own requests report any failure.
      void Promise.allSettled([lister.all(access, signal), index.warm()]);
      return { message };
    }),
  } satisfies Partial<RequestTable>;
}
