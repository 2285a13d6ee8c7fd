import * as z from "zod";
import { thisMachine } from "../../notebook/author.ts";
import type { Services } from "../parts.ts";
import { type Call, defineTool, type Tool } from "../tool.ts";
import { failureForm, privacyMask } from "./failure.ts";
import { requireSharesVisible, requireSharesWritable } from "./policy.ts";
import { changeReply, logReply, statusReply } from "./replies.ts";

const MAX_CLIENT_NAME = 100;

const path = z.string().default("").describe("Under the workspace root. Omit for your default");

/** A terminal scrolls, so a command gets every file. */
function budgetOf({ caller, budget }: Call): number {
  return caller.isCommand ? Number.MAX_SAFE_INTEGER : budget;
}

type Parts = Pick<Services, "settings" | "notebook" | "sharing">;

export function notesTools({ settings, notebook, sharing }: Parts): Tool[] {
  const machine = settings.notebookAuthor || thisMachine();
  const mask = privacyMask(settings);
  const shared = {
    toolset: "notes",
    keepsBudget: true,
    deadlineS: () => settings.notebookTimeoutS,
    failure: failureForm(settings),
    aliases: { dir: "path", directory: "path", folder: "path", workspace: "path", msg: "message", count: "limit" },
  } as const;
  const requestFor = (path: string, { caller, signal, progress }: Call) => ({
    folder: notebook.locate(path, { cwd: caller.cwd, anywhere: caller.isCommand === true }),
    signal,
    progress,
  });

  const guarded = (tool: Tool): Tool => ({
    ...tool,
    run(args, call) {
      requireSharesVisible(sharing, call.access);
      return tool.run(args, call);
    },
  });

  return [
    defineTool({
      ...shared,
      name: "notes_pull",
      effect: "write",
      openWorld: true,
      description: "Merge the agents' shared notebook into a local folder. Edit its text files, then notes_commit.",
      input: {
        path,
        resolve: z.enum(["local", "remote"]).optional().describe("Settle conflicts for this side; the other is saved"),
        afresh: z.boolean().optional().describe("Accept a wiped store"),
      },
      async run(args, call) {
        return changeReply(
          await notebook.pull({ ...requestFor(args.path, call), resolve: args.resolve, afresh: args.afresh }),
          budgetOf(call),
          call.caller.isCommand,
        );
      },
    }),
    defineTool({
      ...shared,
      name: "notes_commit",
      effect: "write",
      openWorld: true,
      description:
        "Publish the pulled folder's changes, merged with others'. On CONTENT_CONFLICT, edit the marked lines and commit again.",
      input: { message: z.string(), path },
      async run(args, call) {
        const request = requestFor(args.path, call);
        await requireSharesWritable(sharing, call.access, async () => (await notebook.status(request)).changes);
        const author = `${call.caller.name.slice(0, MAX_CLIENT_NAME)} (${machine})`;
        const commit = { message: args.message, author, key: call.receipt?.keys[0]?.key };
        return changeReply(await notebook.commit({ ...request, ...commit }), budgetOf(call), call.caller.isCommand);
      },
    }),
    defineTool({
      ...shared,
      name: "notes_status",
      effect: "read",
      description: "A notebook folder's local changes, open conflicts, and how far behind it is.",
      input: { path },
      async run(args, call) {
        const status = await notebook.status(requestFor(args.path, call));
        return statusReply({ ...status, problem: status.problem && mask(status.problem) }, budgetOf(call));
      },
    }),
    defineTool({
      ...shared,
      name: "notes_log",
      effect: "read",
      description: "The notebook's recent commits: author, message and files.",
      input: { limit: z.int().min(1).max(1000).default(10) },
      async run({ limit }, call) {
        return logReply(await notebook.remote.log(limit, call.signal), budgetOf(call));
      },
    }),
  ].map(guarded);
}
