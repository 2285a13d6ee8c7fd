import * as z from "zod";
import { requireMayChange } from "../../editor/access.ts";
import { EditorError, noTab } from "../../editor/errors.ts";
import type { Section } from "../../text/sections/section-map.ts";
import type { Tool } from "../tool.ts";
import {
  agentOf,
  type EditorCall,
  type EditorParts,
  editorCall,
  editorTool,
  findSection,
  requireVisible,
  splitHandle,
} from "./editor-call.ts";

const DEFAULT_TTL_S = 30;
const MAX_TTL_S = 120;

export function requireUnlocked({ editor, agent, document }: EditorCall, sections: readonly Section[]): void {
  const holders = editor.locks.holders(document.id);
  for (const { id, heading } of sections) {
    const holder = holders.get(id);
    if (holder && holder !== agent) {
      throw new EditorError("SECTION_LOCKED", `${holder.name} holds a lock on '${heading ?? id}'. Try again later.`);
    }
  }
}

/** The id of the section that the person has put their caret in. */
export function caretSection({ editor, document }: EditorCall): string | undefined {
  const tab = editor.tabOn(document);
  return tab?.selection && document.sections.at(tab.caret().head)?.id;
}

async function askForSection({ editor, call, agent, document }: EditorCall, { id, heading }: Section, seconds: number) {
  const documentTabs = editor.tabsFor(document);
  const outcome = await documentTabs.ask({ kind: "lock", agent: agent.name, heading }, seconds, call.signal);
  if (outcome === "gone") throw noTab();
  documentTabs.keptByPerson = outcome === "accept" ? undefined : id;
  if (outcome === "accept") return;
  const what = outcome === "reject" ? "keeps it" : `did not answer within ${seconds} s`;
  throw new EditorError(
    "SECTION_LOCKED_BY_USER",
    `The person is in '${heading ?? id}' and ${what}. Work elsewhere for now.`,
  );
}

export function lockTools(parts: EditorParts): Tool[] {
  const { settings, editor } = parts;
  return [
    editorTool({
      name: "request_edit_lock",
      effect: "add",
      description: "Reserve an editor section for ttl seconds (up to 120). Asks the person if their caret is in it.",
      input: { section: z.string().min(1), ttl: z.number().default(DEFAULT_TTL_S) },
      deadlineS: () => settings.editorLockPromptS + settings.toolTimeoutS,
      async run(args, call, handle) {
        const at = await editorCall(parts, call, handle, "edit");
        const { agent, document } = at;
        requireMayChange(call.access, document.info());
        const wanted = findSection(document, args.section);
        requireUnlocked(at, [wanted]);
        const user_cursor_in_section = caretSection(at) === wanted.id;
        const renewal = editor.locks.holders(document.id).get(wanted.id) === agent;
        if (user_cursor_in_section && !renewal) await askForSection(at, wanted, settings.editorLockPromptS);
        // While the question was open, the section may have been renamed, deleted or locked, and the note moved.
        requireVisible(call, document);
        requireMayChange(call.access, document.info());
        const section = findSection(document, wanted.id);
        requireUnlocked(at, [section]);
        const ttl = Math.min(MAX_TTL_S, Math.max(1, args.ttl || DEFAULT_TTL_S));
        editor.locks.take(document.id, section.id, agent, ttl);
        return { id: section.id, heading: section.heading, locked: true, ttl, user_cursor_in_section };
      },
    }),
    editorTool({
      name: "release_lock",
      effect: "add",
      description: 'Release your lock on an editor section, or "all".',
      input: { section: z.string().min(1) },
      async run({ section }, call, handle) {
        if (section === "all")
          return { released: editor.locks.release(agentOf(editor, call, splitHandle(handle).token)) };
        const { agent, document } = await editorCall(parts, call, handle, "edit");
        const id = editor.locks.holders(document.id).has(section) ? section : findSection(document, section).id;
        const released = editor.locks.release(agent, document.id, id);
        if (released.length > 0) return { released };
        throw new EditorError(
          "LOCK_NOT_HELD",
          `You hold no lock on '${section}', or it has lapsed. Nothing more is needed.`,
        );
      },
    }),
  ];
}
