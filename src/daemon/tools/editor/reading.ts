import * as z from "zod";
import { lineHashes } from "../../editor/agents/dirty-sections.ts";
import type { Section } from "../../text/sections/section-map.ts";
import type { Tool } from "../tool.ts";
import {
  type EditorCall,
  type EditorParts,
  editorCall,
  editorTool,
  findSection,
  offsetParameter,
  totals,
} from "./editor-call.ts";
import { caretSection } from "./locks.ts";
import { pageOfList, pageOfText } from "./replies.ts";

function entry(at: EditorCall, section: Section) {
  const { editor, agent, document } = at;
  const { id, heading, level, lineStart: line_start, lineEnd: line_end } = section;
  const documentTabs = editor.documentTabs(document);
  const person = documentTabs?.keptByPerson === id && caretSection(at) === id ? "user" : null;
  const locked_by = editor.locks.holders(document.id).has(id) ? "agent" : person;
  const dirty = editor.dirty.linesChanged(agent, document, section) > 0;
  return { id, heading, level, line_start, line_end, locked: locked_by !== null, locked_by, dirty };
}

export function dirtySections({ editor, agent, document }: EditorCall) {
  return document.sections.all().flatMap((section) => {
    const lines_changed = editor.dirty.linesChanged(agent, document, section);
    return lines_changed > 0 ? [{ id: section.id, heading: section.heading, lines_changed }] : [];
  });
}

/** A section counts as read once every page of one and the same text was served. */
function noteReading(
  { editor, agent, document }: EditorCall,
  section: Section,
  offset: number,
  next: number | undefined,
): void {
  const { reading } = agent;
  const print = lineHashes(document.text, section);
  const unbroken =
    offset === 0 || (reading?.section === section.id && reading.print === print && reading.next === offset);
  agent.reading = unbroken && next !== undefined ? { section: section.id, print, next } : undefined;
  if (unbroken && next === undefined) editor.dirty.mark(agent, document, [section], { clean: true, known: true });
}

export function readingTools(parts: EditorParts): Tool[] {
  return [
    editorTool({
      name: "read_document",
      effect: "read",
      description: "Read the editor document that you opened, else the one the person has in front.",
      input: { offset: offsetParameter.describe("A reply's next_offset.") },
      async run({ offset }, call, handle) {
        // Later pages belong to the document that the first came from.
        const at = await editorCall(parts, call, handle, offset > 0 ? "look" : "read");
        const { editor, agent, document } = at;
        const page = pageOfText(document.text.toString(), offset, call.budget);
        const served = document.sections
          .all()
          .filter(({ from, to }) => from >= offset && to <= offset + page.content.length);
        editor.dirty.mark(agent, document, served, { known: true });
        const { save, title } = document.info();
        return { ...page, ...totals(document), has_unsaved_changes: save !== "saved", title, document: at.handle };
      },
    }),
    editorTool({
      name: "get_structure",
      effect: "read",
      description: "The editor document's sections. Each ends at the next heading of any level.",
      input: { offset: offsetParameter },
      async run({ offset }, call, handle) {
        const at = await editorCall(parts, call, handle, offset > 0 ? "look" : "read");
        const { shown, next_offset } = pageOfList(at.document.sections.all(), offset, call.budget, (section) =>
          entry(at, section),
        );
        return { sections: shown, next_offset, document: at.handle };
      },
    }),
    editorTool({
      name: "get_section",
      effect: "read",
      description: "Read an editor section, by id or heading. Clears its dirty flag.",
      input: { section: z.string().min(1), offset: offsetParameter },
      async run({ section: reference, offset }, call, handle) {
        const at = await editorCall(parts, call, handle, offset > 0 ? "look" : "read");
        const { text } = at.document;
        const section = findSection(at.document, reference);
        const fields = entry(at, section);
        const page = pageOfText(text.sliceString(section.from, text.line(section.lineEnd).to), offset, call.budget);
        noteReading(at, section, offset, page.next_offset);
        return { ...fields, ...page, document: at.handle };
      },
    }),
    editorTool({
      name: "get_dirty_regions",
      effect: "read",
      description: "Editor sections that the person changed since you read them.",
      input: {},
      async run(_args, call, handle) {
        const at = await editorCall(parts, call, handle, "look");
        const dirty = dirtySections(at);
        const { shown, next_offset } = pageOfList(dirty, 0, call.budget, (section) => ({
          ...section,
          last_edited: at.editor.dirty.lastEdited(at.document.id, section.id),
        }));
        const clean_sections = at.document.sections.all().length - dirty.length;
        return { dirty_sections: shown, clean_sections, ...(next_offset && { omitted: dirty.length - next_offset }) };
      },
    }),
  ];
}
