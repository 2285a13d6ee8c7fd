import * as z from "zod";
import { wordChanges } from "../../text/diff/words.ts";
import type { Tool } from "../tool.ts";
import { change, plain, requireKnown } from "./apply-edit.ts";
import { type EditorParts, editorTool, findSection, visit } from "./editor-call.ts";

const section = z.string().min(1);

export function editingTools(parts: EditorParts): Tool[] {
  return [
    editorTool(parts, {
      name: "replace_section",
      effect: "write",
      description:
        "Replace an editor section, heading included unless keep_heading. Refused if the person changed it since you read it.",
      input: { section, content: z.string(), keep_heading: z.boolean().default(false) },
      async run(args, call, handle) {
        const at = await visit(parts, call, handle, "edit");
        const { desk, agent, document } = at;
        return change(at, (text) => {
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
            desk.dirty.mark(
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
        });
      },
    }),
    editorTool(parts, {
      name: "insert_after",
      effect: "write",
      description: "Insert lines after an editor section, before any subheading.",
      input: { section, text: z.string().min(1) },
      aliases: { content: "text" },
      async run(args, call, handle) {
        const at = await visit(parts, call, handle, "edit");
        return change(at, (text) => {
          const after = findSection(at.document, args.section);
          const lines = plain(args.text);
          return {
            changes: { from: after.to, insert: after.to < text.length ? `${lines}\n` : `\n${lines}` },
            touches: [after],
            reply: (added) => ({ inserted_at_line: after.lineEnd + 1, new_section_ids: added }),
          };
        });
      },
    }),
    editorTool(parts, {
      name: "append",
      effect: "write",
      description: "Add lines at the end of the editor document.",
      input: { text: z.string().min(1) },
      aliases: { content: "text" },
      async run(args, call, handle) {
        const at = await visit(parts, call, handle, "edit");
        return change(at, ({ length, lines }) => ({
          changes: { from: length, insert: (length > 0 ? "\n" : "") + plain(args.text) },
          touches: [],
          reply: (added) => ({ inserted_at_line: length > 0 ? lines + 1 : 1, new_section_ids: added }),
        }));
      },
    }),
  ];
}
