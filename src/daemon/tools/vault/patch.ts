import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import { counted } from "../../../common/wording.ts";
import { editKeys } from "../../text/frontmatter/edit-keys.ts";
import { applyPatches } from "../../text/matching/patch.ts";
import { changeParameters, optionalText, projectParameter, type Services } from "../parts.ts";
import { defineTool, type Tool } from "../tool.ts";
import { editNote } from "./edit-note.ts";

const MAX_PATCHES = 1000;
const MAX_KEYS = 200;

export function patchTool(
  parts: Pick<Services, "vault" | "settings" | "writer" | "editor" | "commits" | "readTracker">,
): Tool {
  return defineTool({
    name: "vault_patch",
    toolset: "vault",
    effect: "write",
    description:
      "Replace exact text in a note, or edit its frontmatter keys. Each find must match once. All edits apply, or none.",
    input: {
      project: projectParameter,
      path: z.string().min(1).describe("The note's path."),
      find: optionalText("Text to replace."),
      replace: optionalText("Its replacement."),
      patches: z
        .array(z.object({ find: z.string().min(1), replace: z.string() }))
        .max(MAX_PATCHES)
        .default([])
        .describe("Several edits, in order, instead of find and replace. An empty replace deletes."),
      set: z
        .looseObject({})
        .meta({ additionalProperties: true })
        .optional()
        .describe("Frontmatter keys to set, with their values."),
      unset: z.array(z.string().min(1)).default([]).describe("Frontmatter keys to remove."),
      ...changeParameters,
    },
    aliases: { edits: "patches" },
    run(args, call) {
      const { find, replace, set = {}, unset } = args;
      const keys = Object.keys(set).length + unset.length;
      if (keys > MAX_KEYS) throw new HiveError("TOO_LARGE", `One call edits at most ${MAX_KEYS} keys. Split it.`);
      const sound = find || replace ? find && replace && args.patches.length === 0 : args.patches.length + keys > 0;
      if (!sound) {
        throw new HiveError(
          "INVALID_REQUEST",
          "Give either find and replace, both non-empty, or patches; or set or unset for frontmatter keys. To delete text, use patches with an empty replace.",
        );
      }
      const patches = find ? [{ find, replace }] : args.patches;
      const location = parts.vault.locate(args, call.access);
      return editNote(parts, call, location, args, async (note) => {
        if (!note) throw await parts.vault.notFound(location, call.access);
        const patched = patches.length > 0 ? applyPatches(note.text, patches) : note.text;
        const text = keys > 0 ? editKeys(patched, { set, unset }, parts.settings.maxFrontmatterBytes) : patched;
        const applied = `Applied ${counted(patches.length, "patch", "patches")} to ${location.label}.`;
        const edited = `${text === patched ? "Nothing to change in" : "Updated"} the frontmatter of ${location.label}.`;
        return {
          text,
          summary: [patches.length > 0 && applied, keys > 0 && edited].filter(Boolean).join(" "),
          subject: `patch ${location.label}`,
        };
      });
    },
  });
}
