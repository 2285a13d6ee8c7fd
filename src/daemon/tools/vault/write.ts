import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import { lineEnding, withLineEnding } from "../../text/lines.ts";
import { appendToNote, appendUnderHeading, hasFooter, replaceUnderHeading } from "../../text/sections/under-heading.ts";
import { checkNewName } from "../../vault/new-name.ts";
import { composeNew, requireKeptFrontmatter, requirePlainName } from "../../vault/write/frontmatter-rules.ts";
import { changeParameters, optionalText, projectParameter, type Services } from "../parts.ts";
import { defineTool, type Tool } from "../tool.ts";
import { editNote, expectedVersion, wasCut } from "./edit-note.ts";
import { locateByName, shadowWarnings } from "./note-by-name.ts";

const FOOTER_KEPT = "The footer (a divider, definitions or settings) stays last. vault_patch can change it.";

export function writeTool(
  parts: Pick<Services, "vault" | "settings" | "writer" | "editor" | "commits" | "readTracker" | "index">,
): Tool {
  const { settings, vault, readTracker } = parts;
  return defineTool({
    name: "vault_write",
    toolset: "vault",
    effect: "write",
    description:
      "Append to, replace or create a note. A missing note is created, with frontmatter. To replace a whole note, read all of it first or pass if_version.",
    input: {
      project: projectParameter,
      content: z.string().describe("Markdown text."),
      operation: z.enum(["append", "replace", "create"]).default("append").describe("create refuses an existing note."),
      section: optionalText("context, tasks, roadmap or lessons; instead of path."),
      path: optionalText("The note's path."),
      heading: optionalText("Append or replace only under this heading."),
      doc_type: optionalText("A new note's type. Default: note."),
      ...changeParameters,
    },
    aliases: { mode: "operation", type: "doc_type" },
    async run(args, call) {
      const { operation } = args;
      if (!args.path && !(args.section && args.project)) {
        throw new HiveError("INVALID_REQUEST", "Say where to write: give path, or project and section.");
      }
      // A bare name never leads a create or a replace to a note elsewhere.
      const byName = operation === "append" || args.heading !== "" || args.path.startsWith("[[");
      const named = byName ? await locateByName(parts, call, args) : undefined;
      const location = named?.location ?? vault.locate(args, call.access);
      const heading = args.heading || named?.heading;
      const { path, label } = location;
      const content = args.content.replace(/^\uFEFF/, "");
      const updated = { summary: `Updated ${label} (${operation}).`, subject: `update ${label}` };

      return editNote(parts, call, location, args, async (note) => {
        if (!note) {
          if (heading) throw await vault.notFound(location, call.access);
          requirePlainName(path);
          const { text, type } = composeNew(path, content, args.doc_type, settings.maxFrontmatterBytes);
          const created = { summary: `Created ${label} (type: ${type}).`, subject: `create ${label}` };
          const warnings = [...checkNewName(vault.root, path), ...(await shadowWarnings(parts, call, path))];
          return { text, remarks: warnings, ...(args.path || operation === "create" ? created : updated) };
        }
        if (operation === "create") {
          throw new HiveError(
            "ALREADY_EXISTS",
            `${label} already exists. Use operation append or replace, or vault_patch.`,
          );
        }
        if (heading) {
          const place = operation === "append" ? appendUnderHeading : replaceUnderHeading;
          const remarks = hasFooter(note.text, heading) ? [FOOTER_KEPT] : [];
          return { ...updated, remarks, text: place(note.text, heading, content) };
        }
        if (operation === "append") return { ...updated, text: appendToNote(note.text, content) };
        // A version stands for a read, but not for one that is known to have been cut.
        if (!expectedVersion(args) || wasCut(readTracker, call, note)) readTracker.requireKnown(call.caller.id, note);
        const text = content === note.text ? content : withLineEnding(content, lineEnding(note.text));
        requireKeptFrontmatter(path, note.text, text, settings.maxFrontmatterBytes);
        return { ...updated, text, whole: true };
      });
    },
  });
}
