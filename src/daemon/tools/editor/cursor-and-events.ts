/** What the person is doing: their caret, and the events that they raised. */
import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import type { Agent, EditorEvent } from "../../editor/agents/agents.ts";
import type { Editor } from "../../editor/editor.ts";
import { noTab } from "../../editor/errors.ts";
import type { Tool } from "../tool.ts";
import { around } from "./editing.ts";
import {
  agentOf,
  type EditorCall,
  type EditorParts,
  editorCall,
  editorTool,
  handleFor,
  splitHandle,
} from "./editor-call.ts";
import { dirtySections } from "./reading.ts";
import { pageOfList } from "./replies.ts";

/** Hosts give up on a call after 60 s. */
const MAX_WAIT_S = 50;
const NEARBY_CHARACTERS = 100;

function cursorOf({ editor, document }: EditorCall) {
  const tab = editor.tabOn(document);
  if (!tab) return undefined;
  const { anchor, head } = tab.caret();
  const section = document.sections.at(head);
  const line = document.text.lineAt(head);
  return {
    section_id: section?.id ?? null,
    section_heading: section?.heading ?? null,
    line: line.number,
    column: head - line.from + 1,
    nearby_text: around(document, { from: head, to: head }, NEARBY_CHARACTERS),
    selection: document.text.sliceString(Math.min(anchor, head), Math.max(anchor, head)) || null,
    idle_seconds: Math.floor((Date.now() - tab.typedAt) / 1000),
  };
}

function hasNews(editor: Editor, agent: Agent): boolean {
  return (
    editor.agents.eventsFor(agent).some(({ event }) => event !== "cursor_moved") ||
    editor.userRequests.waitingFor(agent).length > 0 ||
    editor.suggestions.waitingFor(agent).length > 0
  );
}

/** Takes as many events as fit, oldest first. The rest wait for the next poll. */
function takeEvents(editor: Editor, agent: Agent, token: string, budget: number) {
  const userRequests = editor.userRequests.waitingFor(agent);
  const events = editor.agents.eventsFor(agent);
  const outcomes = editor.suggestions.waitingFor(agent);
  const all = [...events, ...[...userRequests, ...outcomes].map(({ event }) => event)].sort((a, b) =>
    a.timestamp.localeCompare(b.timestamp),
  );
  const show = (event: EditorEvent) => {
    const { document } = event.data;
    const elsewhere = event.event === "user_selection" && (agent.document ?? document) !== document;
    const note = elsewhere ? "This is not your current document. Pass its handle as document." : undefined;
    return { ...event, data: { ...event.data, document: handleFor(document, token), note } };
  };
  const { shown, next_offset } = pageOfList(all, 0, budget, show);
  const taken = new Set(all.slice(0, shown.length));
  for (const ask of userRequests.filter(({ event }) => taken.has(event))) {
    agent.document ??= ask.event.data.document;
    editor.userRequests.hand(ask, agent);
  }
  editor.suggestions.learnt(outcomes.filter(({ event }) => taken.has(event)).map(({ id }) => id));
  agent.events = events.filter((event) => !taken.has(event));
  editor.agents.save(agent);
  return { events: shown, ...(next_offset && { more: true }) };
}

export function contextTools(parts: EditorParts): Tool[] {
  const { settings, editor } = parts;
  return [
    editorTool({
      name: "get_cursor_context",
      effect: "read",
      description: "The person's caret and selection in the editor.",
      input: {},
      async run(_args, call, handle) {
        if (editor.tabs === 0) throw noTab();
        const at = await editorCall(parts, call, handle, "read");
        const cursor = cursorOf(at);
        if (!cursor) throw noTab();
        return { ...cursor, document: at.handle };
      },
    }),
    editorTool({
      name: "poll_context",
      effect: "read",
      description:
        'What the person did in the editor, sent you with "Send to AI" (user_selection), or decided on your suggestions.',
      input: { wait: z.number().default(0).describe(`Seconds to wait for an event, up to ${MAX_WAIT_S}.`) },
      aliases: { timeout: "wait", wait_seconds: "wait" },
      deadlineS: () => MAX_WAIT_S + settings.toolTimeoutS,
      async run({ wait }, call, handle) {
        const { token } = splitHandle(handle);
        const look = () =>
          editorCall(parts, call, handle, "look").catch((error) => {
            if (error instanceof HiveError) return undefined;
            throw error;
          });
        const until = Date.now() + Math.min(wait, MAX_WAIT_S) * 1000;
        const agent = agentOf(editor, call, token);
        let at = await look();
        if (wait > 0) {
          while (Date.now() < until && !call.signal.aborted && !hasNews(editor, agent)) {
            await editor.agents.wait(agent, until - Date.now(), call.signal);
          }
          call.signal.throwIfAborted();
          at = await look();
        }
        // Events stay queued for a caller that has cancelled, since it would never see them.
        call.signal.throwIfAborted();
        const cursor = at && cursorOf(at);
        return {
          ...takeEvents(editor, agent, token, call.budget),
          cursor: cursor
            ? { section_id: cursor.section_id, line: cursor.line, idle_seconds: cursor.idle_seconds }
            : null,
          dirty_count: at && cursor ? dirtySections(at).length : null,
        };
      },
    }),
  ];
}
