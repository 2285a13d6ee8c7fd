/** Find and replace in the note. Its bar stands above both panes, counts the matches, and marks them in the preview too. */
import { getSearchQuery, openSearchPanel, type SearchQuery, search, searchPanelOpen } from "@codemirror/search";
import type { EditorState, Extension } from "@codemirror/state";
import { panels } from "@codemirror/view";
import { counted } from "../../../common/wording.ts";
import type { PageContext } from "../context.ts";
import { element, part } from "../ui/dom.ts";

const MOST_COUNTED = 10_000;
const QUIET_MS = 80;

function tally(query: SearchQuery, state: EditorState): string {
  const { from, to } = state.selection.main;
  const cursor = query.getCursor(state);
  let [count, current] = [0, 0];
  for (let match = cursor.next(); !match.done; match = cursor.next()) {
    if (++count > MOST_COUNTED) return `Over ${MOST_COUNTED} matches`;
    if (match.value.from === from && match.value.to === to) current = count;
  }
  return current > 0 ? `${current} of ${count}` : counted(count, "match", "matches");
}

function rangesIn(pane: HTMLElement, query: SearchQuery, state: EditorState): Range[] {
  const ranges: Range[] = [];
  const walker = document.createTreeWalker(pane, NodeFilter.SHOW_TEXT);
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    const cursor = query.getCursor(state.toText(node.textContent ?? ""));
    for (let match = cursor.next(); !match.done; match = cursor.next()) {
      const range = new Range();
      range.setStart(node, match.value.from);
      range.setEnd(node, match.value.to);
      ranges.push(range);
    }
  }
  return ranges;
}

export function createFind(host: PageContext): { extension: Extension; open(): void } {
  const [bar, preview] = [part("find"), part("preview")];
  const count = element("span", { id: "find-count", role: "status" });
  let timer: number | undefined;
  let marked = false;

  function render(): void {
    const { state } = host.view;
    const query = getSearchQuery(state);
    const active = searchPanelOpen(state) && query.valid;
    const text = active ? tally(query, state) : "";
    marked = active;
    if (count.textContent !== text) count.textContent = text;
    if (!count.isConnected) bar.querySelector("[name=search]")?.after(count);
    CSS.highlights?.set("found", new Highlight(...(active ? rangesIn(preview, query, state) : [])));
  }

  function schedule(): void {
    clearTimeout(timer);
    if (marked || searchPanelOpen(host.view.state)) timer = setTimeout(render, QUIET_MS);
  }

  host.onUpdate(schedule);
  // The preview draws its blocks as they scroll into view.
  new MutationObserver(schedule).observe(preview, { childList: true, subtree: true });
  return { extension: [search({ top: true }), panels({ topContainer: bar })], open: () => openSearchPanel(host.view) };
}
