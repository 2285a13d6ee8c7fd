/** What Obsidian adds to Markdown, as markdown-it rules: wikilinks, highlights, maths, footnotes, callouts and tasks. */
import type { MarkdownIt, StateCore, StateInline, Token } from "markdown-it";

export const TASK = /^((?:[ \t]*(?:>|[-+*][ \t]|\d{1,9}[.)][ \t]))+[ \t]*\[)(.)\]/u;
/** Stands before each line that the scanner reads as maths, so that the line cannot start a heading or end a paragraph. */
export const MATH_LINE = "\uFDD0";
/** No space just inside the marks and no digit after them, so that "$5 and $10" stays text. */
export const INLINE_MATH = /\$(?!\s)((?:\\.|[^\\$`\n\uFFFC]){1,2000})(?<!\s)\$(?!\d)/y;
/** A `$$` that ends a line opens a formula only where the scanner says so. */
const DISPLAY_MATH = /\$\$(?![ \t]*\n[ \t]*[^ \t\uFDD0])((?:\\.|[^\\`])+?)\$\$/sy;
/** `[^label]`, or `^[words]`, in which links may stand. */
export const FOOTNOTE = /\[\^[^[\]\n]{1,1000}\]|\^\[(?:[^[\]\n]|\[(?:[^[\]\n]|\[[^[\]\n]*\])*\]){1,5000}\]/y;
/** The HTML that notes use for want of Markdown. With an attribute, a tag stays text, but a span gives its words. */
const LINE_BREAK = /<br ?\/?>/iy;
const PLAIN_TAG = /<(kbd|mark|sub|sup|u|span)(?:(?<=span) [^<>\n]{1,300})?>(.{1,2000}?)<\/\1>/y;
const WIKILINK = /(!?)\[\[([^[\]\n]{1,1000})\]\](?!\()/y;
const HIGHLIGHT = /==(?=[^\s=])(.{0,2000}?[^\s=])==/sy;
const CALLOUT = /^\[!([\w-]{1,40})(?:\|[^\]\n]*)?\]([+-]?)[ \t]*(.*)\n?/;

function matchHere(pattern: RegExp, state: StateInline): RegExpExecArray | undefined {
  pattern.lastIndex = state.pos;
  const match = pattern.exec(state.src);
  return match && pattern.lastIndex <= state.posMax ? match : undefined;
}

function wikilink(state: StateInline, silent: boolean): boolean {
  const match = matchHere(WIKILINK, state);
  if (!match) return false;
  if (!silent) {
    const token = state.push("wikilink", "", 0);
    token.markup = match[1] ?? "";
    token.content = match[2] ?? "";
  }
  state.pos += match[0].length;
  return true;
}

function math(state: StateInline, silent: boolean): boolean {
  const display = matchHere(DISPLAY_MATH, state);
  const match = display ?? (state.src[state.pos - 1] === "$" ? undefined : matchHere(INLINE_MATH, state));
  if (!match) return false;
  if (!silent) Object.assign(state.push("math", "", 0), { content: match[1], markup: display ? "$$" : "$" });
  state.pos += match[0].length;
  return true;
}

/** A label matches in any letter case. */
export function footnoteKey(written: string): string {
  return written.startsWith("^") ? written : written.toLowerCase();
}

function footnote(state: StateInline, silent: boolean): boolean {
  const [written] = matchHere(FOOTNOTE, state) ?? [];
  const { footnotes } = state.env;
  const number = written && footnotes instanceof Map ? footnotes.get(footnoteKey(written)) : undefined;
  // While it looks for the end of a link's words, markdown-it would take a match for a link within the link.
  if (!written || !number || silent) return false;
  state.push("footnote", "", 0).content = String(number);
  state.pos += written.length;
  return true;
}

function lineBreak(state: StateInline, silent: boolean): boolean {
  const match = matchHere(LINE_BREAK, state);
  if (!match) return false;
  if (!silent) state.push("hardbreak", "br", 0);
  state.pos += match[0].length;
  return true;
}

/** `==words==`, and words between a pair of plain tags. */
function styledWords(state: StateInline, silent: boolean): boolean {
  const tagged = matchHere(PLAIN_TAG, state);
  const match = tagged ?? matchHere(HIGHLIGHT, state);
  if (!match) return false;
  const tag = tagged?.[1] ?? "mark";
  const { posMax } = state;
  const end = state.pos + match[0].length;
  if (!silent) {
    state.push(`${tag}_open`, tag, 1);
    state.posMax = end - (tagged ? `</${tag}>` : "==").length;
    state.pos = state.posMax - (match.at(-1)?.length ?? 0);
    state.md.inline.tokenize(state);
    state.posMax = posMax;
    state.push(`${tag}_close`, tag, -1);
  }
  state.pos = end;
  return true;
}

function callouts({ tokens, Token }: StateCore): void {
  for (const [at, open] of tokens.entries()) {
    const [paragraph, inline] = [tokens[at + 1], tokens[at + 2]];
    if (open.type !== "blockquote_open" || paragraph?.type !== "paragraph_open" || !inline) continue;
    const [head, kind = "", fold, title] = CALLOUT.exec(inline.content) ?? [];
    if (!head) continue;
    const close = tokens.find((token, i) => i > at && token.type === "blockquote_close" && token.level === open.level);
    if (fold && close) open.tag = close.tag = "details";
    if (fold) open.attrSet("data-fold", fold);
    if (fold === "+") open.attrSet("open", "");
    open.attrSet("class", "callout");
    open.attrSet("data-callout", kind.toLowerCase());

    const tag = fold ? "summary" : "div";
    const titleOpen = new Token("callout_title_open", tag, 1);
    titleOpen.attrSet("class", "callout-title");
    const words = new Token("inline", "", 0);
    words.content = title || kind.charAt(0).toUpperCase() + kind.slice(1).toLowerCase();
    words.children = [];
    inline.content = inline.content.slice(head.length);
    if (paragraph.map) paragraph.map = [paragraph.map[0] + 1, paragraph.map[1]];
    tokens.splice(at + 1, inline.content ? 0 : 3, titleOpen, words, new Token("callout_title_close", tag, -1));
  }
}

function markTask(item: Token, inline: Token, state: StateCore): void {
  const [box, mark = ""] = /^\[([^\]\n])\](?:[ \t]+|$)/u.exec(inline.content) ?? [];
  if (!box) return;
  const done = mark.toLowerCase() === "x";
  inline.content = inline.content.slice(box.length);
  item.attrSet("class", done || mark === "-" ? "task done" : "task");
  const checkbox = new state.Token("checkbox", "input", 0);
  checkbox.attrSet("type", "checkbox");
  checkbox.attrSet("aria-label", inline.content.slice(0, 200));
  if (done) checkbox.attrSet("checked", "");
  else if (mark !== " ") checkbox.attrSet("data-mark", mark);
  inline.children = [checkbox];
}

function tasksAndBlockIds(state: StateCore): void {
  for (const [at, token] of state.tokens.entries()) {
    if (token.type !== "inline" || state.tokens[at - 1]?.type !== "paragraph_open") continue;
    token.content = token.content.replace(/(?:^|\s)\^[a-z\d-]+$/i, "");
    const item = state.tokens[at - 2];
    if (item?.type === "list_item_open") markTask(item, token, state);
  }
}

export function obsidianSyntax(markdown: MarkdownIt): void {
  markdown.inline.ruler.before("link", "wikilink", wikilink);
  markdown.inline.ruler.before("link", "footnote", footnote);
  markdown.inline.ruler.before("emphasis", "math", math);
  markdown.inline.ruler.before("emphasis", "line_break", lineBreak);
  markdown.inline.ruler.before("emphasis", "styled_words", styledWords);
  markdown.core.ruler.before("inline", "callouts", callouts);
  markdown.core.ruler.before("inline", "tasks", tasksAndBlockIds);
}
