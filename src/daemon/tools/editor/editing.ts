import * as z from "zod";
import type { LiveDocument } from "../../editor/documents/live-document.ts";
import { EditorError } from "../../editor/errors.ts";
import { wordChanges } from "../../text/diff/words.ts";
import { matchText, replacement } from "../../text/matching/fuzzy-match.ts";
import type { Tool } from "../tool.ts";
import { change, plain, requireKnown, reviewParameters } from "./apply-edit.ts";
import { type EditorParts, editorCall, editorTool, findSection } from "./editor-call.ts";

const section = z.string().min(1);

export function editingTools(parts: EditorParts): Tool[] {
  return [
    editorTool({
      name: "replace_section",
      effect: "write",
      description:
        "Replace an editor section, heading included unless keep_heading. Refused if the person changed it since you read it.",
      input: { section, content: z.string(), keep_heading: z.boolean().default(false), ...reviewParameters },
      async run(args, call, handle) {
        const at = await editorCall(parts, call, handle, "edit");
        const { editor, agent, document } = at;
        return change(
          at,
          (text) => {
            const started = performance.now();
            const old = findSection(document, args.section);
            requireKnown(at, old);
            const content = plain(args.content);
            const keep = args.keep_heading && old.heading !== null;
            const from = keep ? old.bodyFrom : old.from;
            // Content is whole lines, as get_section gives them: the line break before the next section is not part of it.
            const lead = content && keep && text.sliceString(from - 1, from) !== "\n" ? "\n" : "";
            const insert = lead + content + (content && old.to < text.length ? "\n" : "");
            const changes = wordChanges(text.sliceString(from, old.to), insert).map((step) => ({
              ...step,
              from: step.from + from,
              to: step.to + from,
            }));
            const reply = (added: string[]) => {
              const end = from + insert.length;
              const written = document.sections.all().filter((now) => now.from >= old.from && now.from < end);
              editor.dirty.mark(
                agent,
                document,
                written.filter(({ to }) => to <= end),
                { clean: true, known: true },
              );
              const now = written.find(({ id }) => id === old.id) ?? written[0];
              return {
                id: now?.id ?? null,
                heading: now?.heading ?? null,
                lines_before: old.lineEnd - old.lineStart + 1,
                lines_after: old.lineEnd - old.lineStart + 1 + document.text.lines - text.lines,
                new_section_ids: added,
                lock_held_ms: Math.round(performance.now() - started),
              };
            };
            return { changes, touches: [old], reply };
          },
          args,
        );
      },
    }),
    editorTool({
      name: "insert_after",
      effect: "add",
      description: "Insert lines after an editor section, before any subheading.",
      input: { section, text: z.string().min(1), ...reviewParameters },
      aliases: { content: "text" },
      async run(args, call, handle) {
        const at = await editorCall(parts, call, handle, "edit");
        return change(
          at,
          (text) => {
            const after = findSection(at.document, args.section);
            const lines = plain(args.text);
            return {
              changes: { from: after.to, insert: after.to < text.length ? `${lines}\n` : `\n${lines}` },
              touches: [after],
              reply: (added) => ({ inserted_at_line: after.lineEnd + 1, new_section_ids: added }),
            };
          },
          args,
        );
      },
    }),
    editorTool({
      name: "append",
      effect: "add",
      description: "Add lines at the end of the editor document.",
      input: { text: z.string().min(1), ...reviewParameters },
      aliases: { content: "text" },
      async run(args, call, handle) {
        const at = await editorCall(parts, call, handle, "edit");
        return change(
          at,
          ({ length, lines }) => ({
            changes: { from: length, insert: (length > 0 ? "\n" : "") + plain(args.text) },
            touches: [],
            reply: (added) => ({ inserted_at_line: length > 0 ? lines + 1 : 1, new_section_ids: added }),
          }),
          args,
        );
      },
    }),
  ];
}

const MAX_MATCHES = 20;
const CONTEXT_CHARACTERS = 30;

interface Range {
  from: number;
  to: number;
}

/** The text of a range and around it, without half a character at either end. */
export function around({ text }: LiveDocument, { from, to }: Range, characters: number): string {
  return text
    .sliceString(Math.max(0, from - characters), to + characters)
    .replace(/^[\uDC00-\uDFFF]|[\uD800-\uDBFF]$/g, "");
}

function placeOf({ text, sections }: LiveDocument, { from, to }: Range) {
  return {
    text: text.sliceString(from, to),
    section_id: sections.at(from)?.id ?? null,
    line: text.lineAt(from).number,
  };
}

function pick(document: LiveDocument, match: ReturnType<typeof matchText>, occurrence: number | undefined) {
  if (match.level === 0) {
    const candidates = match.candidates.map((near) => ({ ...placeOf(document, near), distance: near.distance }));
    throw new EditorError("FUZZY_MATCH_FAILED", "The text was not found. Read it again, or use a candidate.", {
      candidates,
    });
  }
  const { hits, level } = match;
  if (occurrence === undefined && hits.length > 1) {
    const matches = hits
      .slice(0, MAX_MATCHES)
      .map((hit) => ({ ...placeOf(document, hit), context: around(document, hit, CONTEXT_CHARACTERS) }));
    const message = `The text occurs ${hits.length} times. Pass options.occurrence or options.section, or search for more of it.`;
    throw new EditorError("FUZZY_MATCH_AMBIGUOUS", message, { matches });
  }
  const hit = hits[(occurrence ?? 1) - 1];
  if (hit) return { hit, level };
  const candidates = hits.slice(0, 3).map((other) => ({ ...placeOf(document, other), distance: 0 }));
  throw new EditorError("FUZZY_MATCH_FAILED", `occurrence must be from 1 to ${hits.length}.`, { candidates });
}

export function replaceTextTool(parts: EditorParts): Tool {
  return editorTool({
    name: "replace_text",
    effect: "write",
    description:
      "Replace one passage in the editor document. Tolerates differences in whitespace, markup and spelling.",
    input: {
      search: z.string().refine((text) => text.trim() !== "", "must not be blank"),
      replace: z.string(),
      options: z
        .object({
          fuzzy: z.boolean().default(true),
          markdown_aware: z.boolean().default(true),
          section: z.string().default(""),
          occurrence: z.int().optional(),
        })
        .optional(),
      suggest: reviewParameters.suggest.describe("Only propose it, for the person to accept."),
      reason: reviewParameters.reason.describe("Shown to the person."),
    },
    aliases: { find: "search", old_text: "search", old_string: "search" },
    async run(args, call, handle) {
      const at = await editorCall(parts, call, handle, "edit");
      const { document } = at;
      const { fuzzy = true, markdown_aware: markdownAware = true, section, occurrence } = args.options ?? {};
      return change(
        at,
        (text) => {
          const { from, to } = section ? findSection(document, section) : { from: 0, to: text.length };
          const source = text.toString();
          const { hit, level } = pick(
            document,
            matchText(source, plain(args.search), { fuzzy, markdownAware, from, to }),
            occurrence,
          );
          const touches = document.sections.all().filter((other) => other.from < hit.to && other.to > hit.from);
          // What a near match differs by may be just what the person typed.
          if (level === 4) for (const other of touches) requireKnown(at, other);
          const { text: matched, ...place } = placeOf(document, hit);
          const reply = {
            matched,
            matched_plain: hit.plain,
            ...place,
            fuzzy_applied: level === 4,
            markdown_stripped: level === 3,
          };
          return { changes: replacement(source, hit, level, plain(args.replace)), touches, reply: () => reply };
        },
        args,
      );
    },
  });
}
