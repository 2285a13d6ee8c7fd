/** How Markdown looks in the editor, and the keys that write it. */
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { markdown, markdownLanguage } from "@codemirror/lang-markdown";
import { foldGutter, foldKeymap, foldNodeProp, HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { searchKeymap } from "@codemirror/search";
import { EditorSelection, EditorState, type Extension } from "@codemirror/state";
import {
  type Command,
  drawSelection,
  dropCursor,
  EditorView,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
  placeholder,
} from "@codemirror/view";
import { styleTags, tags } from "@lezer/highlight";
import type { MarkdownConfig } from "@lezer/markdown";

const OPEN_BRACKET = "[".charCodeAt(0);
const LONGEST_LINK = 1000;

/** Without this, the closing dashes would turn the properties into a heading. */
const frontmatter: MarkdownConfig = {
  defineNodes: [{ name: "Frontmatter", block: true, style: tags.documentMeta }],
  props: [foldNodeProp.add({ Frontmatter: (node) => ({ from: node.from + 3, to: node.to }) })],
  parseBlock: [
    {
      name: "Frontmatter",
      before: "HorizontalRule",
      parse(context, line) {
        if (context.lineStart > 0 || line.text.trimEnd() !== "---" || !/:|^#|^---/.test(context.peekLine()))
          return false;
        let closed = false;
        while (!closed && context.nextLine()) closed = /^(---|\.\.\.)\s*$/.test(line.text);
        if (closed) context.nextLine();
        context.addElement(context.elt("Frontmatter", 0, context.prevLineEnd()));
        return true;
      },
    },
  ],
};

const wikilink: MarkdownConfig = {
  defineNodes: [{ name: "Wikilink", style: tags.link }],
  parseInline: [
    {
      name: "Wikilink",
      before: "Link",
      parse(context, next, from) {
        const found = next === OPEN_BRACKET && /^\[\[[^[\]\n]+\]\]/.exec(context.slice(from, from + LONGEST_LINK));
        if (!found) return -1;
        const to = from + found[0].length;
        const marks = [context.elt("LinkMark", from, from + 2), context.elt("LinkMark", to - 2, to)];
        return context.addElement(context.elt("Wikilink", from, to, marks));
      },
    },
  ],
};

/** In a fixed-width font, the columns of a table line up. */
const tables: MarkdownConfig = { props: [styleTags({ "Table/...": tags.monospace })] };

const highlighting = HighlightStyle.define([
  { tag: tags.heading1, class: "md-heading md-h1" },
  { tag: tags.heading2, class: "md-heading md-h2" },
  { tag: tags.heading3, class: "md-heading md-h3" },
  { tag: [tags.heading, tags.strong], class: "md-heading" },
  { tag: tags.emphasis, class: "md-emphasis" },
  { tag: tags.strikethrough, class: "md-struck" },
  { tag: [tags.link, tags.url], class: "md-link" },
  { tag: tags.monospace, class: "md-code" },
  { tag: tags.documentMeta, class: "md-code md-quiet" },
  { tag: [tags.quote, tags.comment, tags.labelName, tags.contentSeparator], class: "md-quiet" },
  { tag: tags.processingInstruction, class: "md-mark" },
]);

/** Stars, since underscores do not count inside a word, as in Japanese. Spaces at the selection's ends stay outside. */
function toggle(size: 1 | 2): Command {
  return ({ state, dispatch }) => {
    if (state.readOnly) return false;
    const change = state.changeByRange((range) => {
      const selected = state.sliceDoc(range.from, range.to);
      const to = range.from + selected.trimEnd().length;
      const from = to - selected.trim().length;
      const before = /(?:\*+|_*)$/.exec(state.sliceDoc(Math.max(0, from - 3), from))?.[0] ?? "";
      const after = /^(?:\*+|_*)/.exec(state.sliceDoc(to, to + 3))?.[0] ?? "";
      const marks = before[0] === after[0] ? Math.min(before.length, after.length) : 0;
      if (size === 1 ? marks % 2 === 1 : marks >= 2) {
        const changes = [
          { from: from - size, to: from },
          { from: to, to: to + size },
        ];
        return { changes, range: EditorSelection.range(from - size, to - size) };
      }
      const changes = [from, to].map((at) => ({ from: at, insert: "*".repeat(size) }));
      return { changes, range: EditorSelection.range(from + size, to + size) };
    });
    dispatch(state.update(change, { userEvent: "input" }));
    return true;
  };
}

/** What every view of a text needs, the two sides of a diff included. */
export function reading(label: string): Extension {
  return [
    EditorView.cspNonce.of(document.querySelector<HTMLMetaElement>("meta[name=csp-nonce]")?.content ?? ""),
    EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
    EditorView.lineWrapping,
    lineNumbers(),
    highlightSpecialChars(),
  ];
}

export function writing(): Extension {
  return [
    reading("Note"),
    markdown({ base: markdownLanguage, extensions: [frontmatter, wikilink, tables], completeHTMLTags: false }),
    syntaxHighlighting(highlighting),
    history(),
    foldGutter({ openText: "▾", closedText: "▸" }),
    drawSelection(),
    dropCursor(),
    highlightActiveLineGutter(),
    placeholder("Start writing. Select a passage and press “Send to AI” to ask about it."),
    EditorState.allowMultipleSelections.of(true),
    EditorView.contentAttributes.of({ spellcheck: "true" }),
    keymap.of([
      { key: "Mod-b", run: toggle(2) },
      { key: "Mod-i", run: toggle(1) },
      // These two are the browser's Back and Forward.
      ...defaultKeymap.filter(({ key }) => key !== "Alt-ArrowLeft" && key !== "Alt-ArrowRight"),
      ...searchKeymap,
      ...historyKeymap,
      ...foldKeymap,
      indentWithTab,
    ]),
  ];
}
