import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import { lineEnding, withLineEnding } from "../../text/lines.ts";
import { appendToNote, appendUnderHeading, hasFooter, replaceUnderHeading } from "../../text/sections/under-heading.ts";
import { checkNewName } from "../../vault/new-name.ts";
import { composeNew, requireKeptFrontmatter, requirePlainName } from "../../vault/write/frontmatter-rules.ts";
import { changeParameters, optionalText, projectParameter, type Services } from "../parts.ts";
import { defineTool, type Tool } from "../tool.ts";
import { dailyParameter, locateDaily, startingText, withHeading, withProperties } from "./daily.ts";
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
      "Append to, replace or create a note. A missing one is created. To replace a whole note, read all of it first or pass if_version.",
    input: {
      project: projectParameter,
      content: z.string().optional().describe("Markdown text."),
      operation: z.enum(["append", "replace", "create"]).default("append").describe("create refuses an existing note."),
      section: optionalText("context, tasks, roadmap or lessons; instead of path."),
      path: z.string().default(""),
      daily: dailyParameter,
      template: optionalText("For a new note."),
      heading: optionalText("Append or replace only under this heading."),
      doc_type: optionalText("A new note's type. Default: note."),
      ...changeParameters,
    },
    aliases: { mode: "operation", type: "doc_type" },
    async run(args, call) {
      const { operation } = args;
      if (args.content === undefined && (operation === "replace" || !(args.daily || args.template))) {
        throw new HiveError("INVALID_REQUEST", "content is required. Give the Markdown text to write.");
      }
      if (!args.path && !args.daily && !(args.section && args.project)) {
        throw new HiveError("INVALID_REQUEST", "Say where to write: give path, daily, or project and section.");
      }
      const day = args.daily ? locateDaily(vault, args, call) : undefined;
      // A bare name never leads a create or a replace to a note elsewhere.
      const byName = operation === "append" || args.heading !== "" || args.path.startsWith("[[");
      const named = byName && !day && !args.template ? await locateByName(parts, call, args) : undefined;
      const location = (day ?? named)?.location ?? vault.locate(args, call.access);
      const heading = args.heading || named?.heading;
      const { path, label } = location;
      const content = (args.content ?? "").replace(/^\uFEFF/, "");
      const place = operation === "replace" ? replaceUnderHeading : appendUnderHeading;
      const updated = { summary: `Updated ${label} (${operation}).`, subject: `update ${label}` };

      return editNote(parts, call, location, args, async (note) => {
        if (!note && (day || args.template)) {
          requirePlainName(path);
          const start = await startingText(parts, call, path, args.template, day?.daily);
          const { text, body } = withProperties(path, start.text, content, settings.maxFrontmatterBytes);
          const remarks = [
            ...start.remarks,
            ...checkNewName(vault.root, path),
            ...(await shadowWarnings(parts, call, path)),
          ];
          const placed = heading ? place(withHeading(text, heading), heading, body) : appendToNote(text, body);
          return { text: placed, remarks, summary: `Created ${label}.`, subject: `create ${label}` };
        }
        if (!note) {
          if (heading) throw await vault.notFound(location, call.access);
          requirePlainName(path);
          const { text, type } = composeNew(path, content, args.doc_type, settings.maxFrontmatterBytes);
          const created = { summary: `Created ${label} (type: ${type}).`, subject: `create ${label}` };
          const warnings = [...checkNewName(vault.root, path), ...(await shadowWarnings(parts, call, path))];
          return { text, remarks: warnings, ...(args.path || operation === "create" ? created : updated) };
        }
        if (operation === "create" || (args.template && !day)) {
          throw new HiveError(
            "ALREADY_EXISTS",
            `${label} already exists. Use operation append or replace${args.template && " without template"}, or vault_patch.`,
          );
        }
        if (heading) {
          const text = day ? withHeading(note.text, heading) : note.text;
          const remarks = hasFooter(text, heading) ? [FOOTER_KEPT] : [];
          return { ...updated, remarks, text: place(text, heading, content) };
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
