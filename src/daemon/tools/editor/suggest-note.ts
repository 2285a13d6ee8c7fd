/** A vault tool's change to a note that the person has set to suggestions only. */
import { counted } from "../../../common/wording.ts";
import { fileText } from "../../editor/documents/document-state.ts";
import { changesOnTop } from "../../editor/documents/updates.ts";
import type { Editor } from "../../editor/editor.ts";
import type { Call } from "../tool.ts";
import { plain } from "./apply-edit.ts";
import { agentOf } from "./editor-call.ts";

/** Suggests what turns the note's text `before` into `after`, and gives the tool's reply. */
export async function suggestToNote(editor: Editor, call: Call, path: string, before: string, after: string) {
  const document = await editor.documents.openNote(path);
  const { key, name } = agentOf(editor, call, "");
  const base = fileText(before).text;
  return document.edit({ kind: "agent", name }, (text) => changesOnTop(base, plain(after), text), {
    key: call.receipt?.keys[0]?.key,
    suggestAs: key,
    result: (_changes, ids) =>
      `${path} is unchanged: the person set it to suggestions only. Made ${counted(ids.length, "suggestion")} for them to accept in the editor. poll_context tells each outcome.`,
  });
}
