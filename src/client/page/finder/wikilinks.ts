/** Wikilinks in the editor: completion after `[[`, and Ctrl-click to follow one. */
import {
  autocompletion,
  type Completion,
  type CompletionContext,
  type CompletionResult,
  pickedCompletion,
} from "@codemirror/autocomplete";
import type { Extension } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import type { PageContext } from "../context.ts";
import { layOut } from "../preview/blocks.ts";
import { followLink } from "../preview/links.ts";
import { wikiTarget } from "../preview/targets.ts";
import { toastFailure } from "../ui/dom.ts";

/** Replaces the whole target, keeps a heading or label after it, and closes the link if it is open. */
function apply(view: EditorView, completion: Completion, from: number, to: number): void {
  const after = view.state.sliceDoc(to, to + 1000);
  const [closed, rest = "", kept = ""] = /^([^[\]|#\n]*)((?:[|#][^[\]\n]*)?\]\])/.exec(after) ?? [];
  const insert = closed ? completion.label : `${completion.label}]]`;
  view.dispatch({
    changes: { from, to: to + rest.length, insert },
    selection: { anchor: from + insert.length + kept.length },
    annotations: pickedCompletion.of(completion),
    userEvent: "input.complete",
  });
}

async function complete(host: PageContext, context: CompletionContext): Promise<CompletionResult | null> {
  const typed = context.matchBefore(/\[\[#?[^[\]|#]*/);
  if (!typed) return null;
  const query = typed.text.slice(2);
  if (query.startsWith("#")) {
    const titles = layOut(context.state.doc).headings.map(({ text }) => text.replace(/[[\]|#]/g, ""));
    return { from: typed.from + 3, options: titles.map((label) => ({ label, apply })), validFor: /^[^[\]|#]*$/ };
  }
  // Without the daemon there is nothing to offer, and the page already says that it is away.
  const notes = await host.connection.request("findNotes", { query }).catch(() => []);
  const options = notes.map(({ path, link }) => ({ label: link, detail: path.replace(/\/?[^/]*$/, ""), apply }));
  return { from: typed.from + 2, options, filter: false };
}

export function wikilinks(host: PageContext): Extension {
  const follow = EditorView.domEventHandlers({
    mousedown(event, view) {
      const at = event.button === 0 && (event.ctrlKey || event.metaKey) ? view.posAtCoords(event) : null;
      if (at === null) return false;
      const line = view.state.doc.lineAt(at);
      const column = at - line.from;
      const link = [...line.text.matchAll(/\[\[([^[\]]{1,1000})\]\]/g)].find(
        (match) => match.index <= column && column < match.index + match[0].length,
      );
      if (link?.[1]) followLink(host, wikiTarget(link[1])).catch(toastFailure);
      return link !== undefined;
    },
  });
  return [autocompletion({ override: [(context) => complete(host, context)], icons: false }), follow];
}
