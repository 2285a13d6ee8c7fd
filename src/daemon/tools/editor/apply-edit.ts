/** The steps that all tools that edit a document share, before and after the change itself. */

import { ChangeSet, type ChangeSpec, type Text } from "@codemirror/state";
import * as z from "zod";
import { startOf } from "../../../common/wording.ts";
import { requireMayChange } from "../../editor/access.ts";
import { lineHashes } from "../../editor/agents/dirty-sections.ts";
import { EditorError } from "../../editor/errors.ts";
import { withLineEnding } from "../../text/lines.ts";
import type { Section } from "../../text/sections/section-map.ts";
import { type EditorCall, requireVisible } from "./editor-call.ts";
import { requireUnlocked } from "./locks.ts";

interface Planned {
  changes: ChangeSpec;
  /** The sections that the edit touches. Another agent's lock on any of them refuses it. */
  touches: readonly Section[];
  /** Runs on the changed document. `added` are the ids of sections that it did not have before. */
  reply(added: string[], changes: ChangeSet): object;
}

export interface EditTerms {
  suggest?: boolean | undefined;
  reason?: string | undefined;
  /** The edit issues fresh section ids. */
  whole?: boolean;
}

const MAX_LISTED_IDS = 50;
const MAX_REASON = 500;

/** `replace_text` describes them for all the tools. */
export const reviewParameters = { suggest: z.boolean().optional(), reason: z.string().optional() };

export const suggests = ({ document }: EditorCall, { suggest }: EditTerms) =>
  suggest === true || document.info().suggestionsOnly;

function suggested(ids: string[]): object {
  const note =
    ids.length > 0
      ? "The text is unchanged until the person accepts. poll_context tells each outcome."
      : "Nothing was suggested: the text reads so already.";
  return { suggested: true, suggestion_ids: ids.slice(0, MAX_LISTED_IDS), suggestion_count: ids.length, note };
}

/** An edit that cannot reach the file must not read as a plain success. */
function unsavedWarning({ document }: EditorCall): object {
  const { save, path, problem } = document.info();
  if (save === "failed") return { warning: `The editor holds the change, but cannot save it: ${problem}` };
  if (save !== "deleted") return {};
  return { warning: `${path} was deleted, so the change is only in the editor. Ask the person to save it there.` };
}

/** Text as a document holds it. */
export function plain(text: string): string {
  return withLineEnding(text.replace(/^\uFEFF/, ""), "\n");
}

export function requireKnown({ editor, agent, document }: EditorCall, section: Section): void {
  if (editor.dirty.knows(agent, document, section)) return;
  throw new EditorError(
    "SECTION_CHANGED",
    `Nothing was changed: the person edited '${section.heading ?? section.id}' since you read it. Call get_section, then redo your change.`,
  );
}

/** `plan` runs on the current text, and its change follows with nothing in between. A resend gets the first reply. */
export function change(at: EditorCall, plan: (text: Text) => Planned, terms: EditTerms = {}): Promise<object> {
  const { editor, call, agent, document } = at;
  const { whole = false } = terms;
  const suggestAs = suggests(at, terms) ? agent.key : undefined;
  const reason = startOf((terms.reason ?? "").trim(), MAX_REASON);
  const key = call.receipt?.keys[0]?.key;
  // The note may have moved while the person was being asked.
  requireVisible(call, document);
  requireMayChange(call.access, document.info());
  let finish: (changes: ChangeSet) => object = () => ({});

  function prepare(text: Text): ChangeSet {
    call.signal.throwIfAborted();
    const editEvents = editor.documentTabs(document)?.editEvents;
    editEvents?.report();
    const planned = plan(text);
    requireUnlocked(at, planned.touches);
    const before = new Map(document.sections.all().map((section) => [section.id, section]));
    finish = (changes) => {
      editEvents?.accept();
      if (whole) {
        editor.dirty.forget(document.id);
        editor.dirty.meet(agent, document);
        editor.locks.release(agent, document.id);
        return planned.reply([], changes);
      }
      const added: string[] = [];
      for (const section of document.sections.all()) {
        const old = before.get(section.id);
        if (!old) added.push(section.id);
        else if (old.to - old.from === section.to - section.from && !changes.touchesRange(old.from, old.to)) continue;
        editor.dirty.carry(document.id, section.id, old && lineHashes(text, old), lineHashes(document.text, section));
      }
      return planned.reply(added.slice(0, MAX_LISTED_IDS), changes);
    };
    return ChangeSet.of(planned.changes, text.length);
  }

  return document.edit({ kind: "agent", name: agent.name, ...(reason && { reason }) }, prepare, {
    key,
    whole,
    suggestAs,
    result: (changes, ids) => ({ ...(suggestAs ? suggested(ids) : finish(changes)), ...unsavedWarning(at) }),
  });
}
