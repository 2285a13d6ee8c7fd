/** The daemon's side of `hive activity`, `hive undo` and `hive forget --history`. No host has this tool. */
import * as z from "zod";
import { ACTIVITY_TOOL, type ActivityDetail, MAX_LISTED_CHANGES, VIAS } from "../../../common/protocol/activity.ts";
import { requireNotFolder } from "../../vault/vault.ts";
import { optionalText, type Services } from "../parts.ts";
import { type Call, defineTool, type Tool } from "../tool.ts";
import { originOf } from "./edit-note.ts";

type Parts = Pick<Services, "vault" | "writer" | "activity" | "lessons">;

export function activityTool({ vault, writer, activity, lessons }: Parts): Tool {
  /** A name that finds nothing on disk gains `.md`, which a deleted attachment or folder never had. */
  function locate(typed: string, { access }: Call) {
    const location = vault.locate({ project: "", path: typed }, access);
    const bare = location.path.replace(/\.md$/, "");
    const guessed = location.kind === "absent" && !/\.md$/i.test(typed);
    const logged = (path: string) => writer.changeLog.read((log) => log.latest(path)) !== undefined;
    return guessed && !logged(location.path) ? { ...location, path: bare } : location;
  }

  return defineTool({
    name: ACTIVITY_TOOL,
    toolset: "vault",
    effect: "write",
    commandOnly: true,
    keepsBudget: true,
    description: "List, show or undo the change log's entries, or purge a note's.",
    input: {
      action: z.enum(["list", "show", "undo", "purge"]),
      id: optionalText("A change's id."),
      path: optionalText("A file, or for a list also a folder."),
      author: optionalText("Part of the author's name."),
      via: z.enum(VIAS).optional(),
      since: z.number().optional().describe("Milliseconds since the epoch."),
      before: optionalText("An earlier page's `next`."),
      limit: z.number().int().min(1).max(MAX_LISTED_CHANGES).optional(),
      diff: z.boolean().default(false),
    },
    onlyReads: ({ action }) => action === "list" || action === "show",
    async run({ action, id, diff, ...query }, call) {
      const { access } = call;
      if (action === "show") return JSON.stringify(await activity.show(id, access));
      if (action === "undo") {
        const outcome = await activity.undo(id, originOf(call));
        const text = JSON.stringify(outcome);
        // A refusal quotes lines of a note, and as an error it stays out of the journal's record of answers.
        return outcome.undone ? text : { texts: [text], structured: { undone: false }, isError: true };
      }
      if (action === "purge") {
        const location = locate(query.path, call);
        requireNotFolder(location);
        access.requireWritable(location.spelt, location.label);
        const outcome = await activity.purge(location.path, originOf(call));
        await lessons.forgetRemoved(outcome.path);
        return JSON.stringify(outcome);
      }
      const page = await activity.list({ ...query, path: query.path && locate(query.path, call).path }, access);
      if (!diff) return JSON.stringify(page);
      const changes: ActivityDetail[] = [];
      for (const change of page.changes) changes.push(await activity.show(change.id, access));
      return JSON.stringify({ ...page, changes });
    },
  });
}
