/** Wikilinks in the editor: completion after `[[`, and Ctrl-click to follow one. */
import {
  autocompletion,
  type Completion,
  type CompletionContext,
  type CompletionResult,
  pickedCompletion,
} from "@codemirror/autocomplete";
import type { Extension, Text } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { markdownLink, UNFIT_FOR_WIKILINK } from "../../../common/editing/link-text.ts";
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

/** A name that no wikilink can hold gets a Markdown link in the wikilink's place. */
function applyMarkdown(path: string): typeof apply {
  return (view, completion, from, to) => {
    const rest = /^[^[\]\n]*\]\]/.exec(view.state.sliceDoc(to, to + 1000))?.[0] ?? "";
    const insert = markdownLink(completion.label.replace(/^.*\//, ""), path);
    view.dispatch({
      changes: { from: from - 2, to: to + rest.length, insert },
      selection: { anchor: from - 2 + insert.length },
      annotations: pickedCompletion.of(completion),
      userEvent: "input.complete",
    });
  };
}

async function headingsOf({ connection, info }: PageContext, target: string, doc: Text): Promise<string[]> {
  if (target === "") return layOut(doc).headings.map(({ text }) => text);
  return connection.request("headings", { document: info()?.id ?? "", target });
}

/** Without the daemon there is nothing to offer, and the page already says that it is away. */
async function complete(host: PageContext, context: CompletionContext): Promise<CompletionResult | null> {
  const typed = context.matchBefore(/\[\[(?!\[)(?:(?!\[\[|\]\])[^|])*/);
  if (!typed) return null;
  const query = typed.text.slice(2);
  const hash = query.indexOf("#");
  const headings = hash < 0 ? [] : await headingsOf(host, query.slice(0, hash), context.state.doc).catch(() => []);
  if (headings.length > 0) {
    const options = headings.map((text) => ({ label: text.replace(/[[\]|#^]/g, ""), apply }));
    return { from: typed.from + 3 + hash, options, validFor: /^[^[\]|#]*$/ };
  }
  const notes = await host.connection.request("findNotes", { query }).catch(() => []);
  const options = notes.map(({ path, link, alias }): Completion => {
    const detail = path.replace(/\/?[^/]*$/, "");
    if (UNFIT_FOR_WIKILINK.test(link)) return { label: link, detail, apply: applyMarkdown(path) };
    return { label: alias && !UNFIT_FOR_WIKILINK.test(alias) ? `${link}|${alias}` : link, detail, apply };
  });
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
