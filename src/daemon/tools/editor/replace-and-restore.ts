/** Snapshots, and the two tools that replace a whole document once the person agrees. */
import type { Text } from "@codemirror/state";
import * as z from "zod";
import { requireMayChange } from "../../editor/access.ts";
import { changesOnTop } from "../../editor/documents/updates.ts";
import { EditorError } from "../../editor/errors.ts";
import { countLineChanges } from "../../text/diff/lines.ts";
import { requireNoteSize } from "../../vault/note.ts";
import type { Tool } from "../tool.ts";
import { change, type EditTerms, plain, reviewParameters, suggests } from "./apply-edit.ts";
import { type EditorCall, type EditorParts, editorCall, editorTool, offsetParameter } from "./editor-call.ts";
import { requireUnlocked } from "./locks.ts";
import { pageOfList } from "./replies.ts";

class NotYetMade extends Error {}

/** The stored reply, if an earlier daemon carried out this call before it died. The person is then not asked twice. */
function earlierReply(at: EditorCall): Promise<object | undefined> {
  return change(at, () => {
    throw new NotYetMade();
  }).catch((error) => {
    if (error instanceof NotYetMade) return undefined;
    throw error;
  });
}

/** `what` tells the person what is asked of them. A suggestion asks nothing at once, as it changes nothing. */
async function replaceWhole(
  at: EditorCall,
  proposed: string,
  { what, ...terms }: EditTerms & { what: string },
  describe: (before: string, lines: number) => object,
) {
  const { editor, call, agent, document } = at;
  requireUnlocked(at, document.sections.all());
  const asked = document.text;
  // What is written while the question is open stays, and the question shows it so.
  const changesFor = (text: Text) => changesOnTop(asked, proposed, text);
  if (!suggests(at, terms)) {
    const propose = () => changesFor(document.text).apply(document.text).toString();
    await editor.confirm(document, { agent: agent.name, reason: terms.reason || what, propose }, call.signal);
  }
  return change(
    at,
    (text) => {
      const merged = !text.eq(asked);
      if (merged) document.snapshots.take(`Before a replacement by ${agent.name}`, true);
      return {
        changes: changesFor(text),
        touches: document.sections.all(),
        reply: () => ({
          accepted: true,
          ...describe(text.toString(), text.lines),
          ...(merged && { kept_concurrent_edits: true }),
        }),
      };
    },
    terms,
  );
}

export function wholeTools(parts: EditorParts): Tool[] {
  const { settings } = parts;
  const deadlineS = () => settings.editorConfirmS + settings.toolTimeoutS;
  return [
    editorTool({
      name: "write_document",
      effect: "write",
      description: "Replace the whole editor document, if the person accepts.",
      input: { content: z.string(), ...reviewParameters },
      deadlineS,
      async run({ content, suggest, reason }, call, handle) {
        requireNoteSize("The content", Buffer.byteLength(content), settings.maxNoteBytes);
        const at = await editorCall(parts, call, handle, "edit");
        const describe = (before: string, lines_before: number) => {
          const { text } = at.document;
          const { insertions, deletions } = countLineChanges(before, text.toString());
          return {
            lines_before,
            lines_after: text.lines,
            diff_summary: `${insertions} lines added, ${deletions} removed`,
          };
        };
        const terms = { what: "replace the whole document", whole: true, suggest, reason };
        return (await earlierReply(at)) ?? replaceWhole(at, plain(content), terms, describe);
      },
    }),
    editorTool({
      name: "snapshot",
      effect: "add",
      description: "Save a snapshot of the editor document.",
      input: { label: z.string().min(1).max(200) },
      async run({ label }, call, handle) {
        const { document } = await editorCall(parts, call, handle, "edit");
        requireMayChange(call.access, document.info());
        const { id, timestamp, lines } = document.snapshots.take(label);
        return { storage: "local", snapshot_id: id, timestamp, lines };
      },
    }),
    editorTool({
      name: "get_revision_history",
      effect: "read",
      description: "The editor document's snapshots, oldest first.",
      input: { offset: offsetParameter },
      async run({ offset }, call, handle) {
        const { document } = await editorCall(parts, call, handle, "look");
        const all = document.snapshots.list().toSorted((a, b) => a.timestamp.localeCompare(b.timestamp));
        const page = pageOfList(all, offset, call.budget, ({ id, label, timestamp, lines }) => ({
          id,
          label,
          source: "local",
          timestamp,
          lines,
        }));
        return { revisions: page.shown, next_offset: page.next_offset };
      },
    }),
    editorTool({
      name: "restore_snapshot",
      effect: "write",
      description: "Restore an editor snapshot, if the person accepts.",
      input: { snapshot_id: z.string().min(1) },
      aliases: { id: "snapshot_id" },
      deadlineS,
      async run({ snapshot_id: id }, call, handle) {
        const at = await editorCall(parts, call, handle, "edit");
        const earlier = await earlierReply(at);
        if (earlier) return earlier;
        const { snapshots } = at.document;
        const [snapshot, text] = [snapshots.list().find((other) => other.id === id), snapshots.text(id)];
        if (!snapshot || text === undefined) {
          throw new EditorError(
            "SNAPSHOT_NOT_FOUND",
            `This document has no snapshot '${id}'. get_revision_history lists them.`,
          );
        }
        const { label, lines, timestamp } = snapshot;
        const describe = () => ({ lines_restored: lines, label, snapshot_timestamp: timestamp });
        return replaceWhole(at, text, { what: `restore the snapshot “${label}”` }, describe);
      },
    }),
  ];
}
