import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import { counted } from "../../../common/wording.ts";
import { editKeys, withLists } from "../../text/frontmatter/edit-keys.ts";
import { applyEverywhere, applyPatches } from "../../text/matching/patch.ts";
import { changeParameters, optionalText, projectParameter, type Services } from "../parts.ts";
import { defineTool, type Tool } from "../tool.ts";
import { editNote } from "./edit-note.ts";
import { locateByName } from "./note-by-name.ts";

const MAX_PATCHES = 1000;
const MAX_KEYS = 200;

export function patchTool(
  parts: Pick<Services, "vault" | "settings" | "writer" | "editor" | "commits" | "readTracker" | "index">,
): Tool {
  return defineTool({
    name: "vault_patch",
    toolset: "vault",
    effect: "write",
    description:
      "Replace exact text in a note, or edit its frontmatter keys. Each find must match once. All edits apply, or none.",
    input: {
      project: projectParameter,
      path: z.string().default(""),
      section: optionalText("As in vault_write."),
      find: optionalText("Text to replace."),
      replace: z.string().optional().describe("Its replacement. Empty deletes."),
      patches: z
        .array(z.object({ find: z.string().min(1), replace: z.string() }))
        .max(MAX_PATCHES)
        .default([])
        .describe("Several edits, in order."),
      all: z.boolean().default(false).describe("Replace every match."),
      set: z.looseObject({}).meta({ additionalProperties: true }).optional().describe("Frontmatter keys and values."),
      unset: z.array(z.string().min(1)).default([]).describe("Frontmatter keys to remove."),
      ...changeParameters,
    },
    aliases: { edits: "patches", replace_all: "all" },
    async run(args, call) {
      const { find, replace, unset } = args;
      if (!args.path && !(args.section && args.project)) {
        throw new HiveError("INVALID_REQUEST", "Say what to patch: give path, or project and section.");
      }
      const set = withLists(args.set ?? {});
      const keys = Object.keys(set).length + unset.length;
      if (keys > MAX_KEYS) throw new HiveError("TOO_LARGE", `One call edits at most ${MAX_KEYS} keys. Split it.`);
      const sound =
        find || replace ? find && replace !== undefined && args.patches.length === 0 : args.patches.length + keys > 0;
      if (!sound) {
        throw new HiveError(
          "INVALID_REQUEST",
          "Give either find and replace, or patches; or set or unset for frontmatter keys. To delete text, give an empty replace.",
        );
      }
      const patches = find ? [{ find, replace: replace ?? "" }] : args.patches;
      const { location } = await locateByName(parts, call, args);
      return editNote(parts, call, location, args, async (note) => {
        if (!note) throw await parts.vault.notFound(location, call.access);
        const everywhere = args.all ? applyEverywhere(note.text, patches, parts.settings.maxNoteBytes) : undefined;
        const patched = everywhere?.text ?? applyPatches(note.text, patches);
        const places = everywhere ? `, in ${counted(everywhere.places, "place")}` : "";
        const text = keys > 0 ? editKeys(patched, { set, unset }, parts.settings.maxFrontmatterBytes) : patched;
        const applied = `Applied ${counted(patches.length, "patch", "patches")} to ${location.label}${places}.`;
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
