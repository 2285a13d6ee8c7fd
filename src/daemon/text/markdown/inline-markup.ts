/** Keeps emphasis, code and links whole when a replacement crosses their edge. */
import { parser, Strikethrough } from "@lezer/markdown";
import type { TextChange } from "../diff/words.ts";

/** Formatted text, with its markers from `from` to `inner`, and from `innerEnd` to `to`. */
interface Span {
  from: number;
  inner: number;
  innerEnd: number;
  to: number;
}

/** Indentation is no sign of code in a paragraph that is parsed apart from its list. */
const INLINE = parser.configure([Strikethrough, { remove: ["IndentedCode"] }]);
const FORMATTED = /^(?:Emphasis|StrongEmphasis|Strikethrough|InlineCode|Link)$/;
/** How far from an edge of the change a span's other marker is looked for. */
const REACH = 4000;

/**
 * A span that the change enters or leaves keeps the rest of its text, and the new text stands outside it. A span whose
 * text is all replaced goes with it. Where the new text brings the missing marker itself, nothing is added.
 */
export function balanced(text: string, change: TextChange): TextChange {
  const { insert } = change;
  let { from, to } = change;
  let closers = "";
  let openers = "";
  const spans = new Map([...spansAround(text, from), ...spansAround(text, to)].map((span) => [span.from, span]));
  for (const span of [...spans.values()].sort((a, b) => a.to - a.from - (b.to - b.from))) {
    if (span.to <= from || span.from >= to || (span.from >= from && span.to <= to)) continue;
    const opener = text.slice(span.from, span.inner);
    const closer = text.slice(span.innerEnd, span.to);
    const [keepsHead, keepsTail] = [span.inner < from, span.innerEnd > to];
    const [losesOpener, losesCloser] = [span.inner > from, span.innerEnd < to];
    if (losesOpener || losesCloser) {
      // A change that ends within a link's address is about that address.
      if (leavesOpen(insert, opener) || (opener === "[" && (from > span.innerEnd || (losesCloser && to < span.to))))
        continue;
    } else if (keepsHead || keepsTail || !(insert === "" || insert.startsWith(opener.charAt(0)))) continue;

    if (keepsHead) closers += closer;
    else from = Math.min(from, span.from);
    if (keepsTail) openers = opener + openers;
    else to = Math.max(to, span.to);
  }

  // A marker counts only where it touches a word, so it moves past the spaces.
  let [start, end] = [from, to];
  while (closers && /\s/.test(text.charAt(start - 1))) start--;
  while (openers && /\s/.test(text.charAt(end))) end++;
  const between = text.slice(start, from) + insert + text.slice(to, end);
  return { from: start, to: end, insert: between === "" && closers === openers ? "" : closers + between + openers };
}

function leavesOpen(insert: string, opener: string): boolean {
  const count = (mark: string) => insert.split(mark).length - 1;
  if (opener === "[") return count("[") !== count("]");
  return count(opener) % 2 === 1 && !new RegExp(`(?:^|\\s)\\${opener.charAt(0)}\\s|\\w_\\w`).test(insert);
}

function spansAround(text: string, offset: number): Span[] {
  const floor = Math.max(0, offset - REACH);
  const base = floor + Math.max(0, text.slice(floor, offset).lastIndexOf("\n\n"));
  const [rest = ""] = text.slice(offset, offset + REACH).split("\n\n", 1);
  const spans: Span[] = [];
  INLINE.parse(text.slice(base, offset) + rest).iterate({
    from: offset - base,
    to: offset - base,
    enter({ name, node }) {
      if (!FORMATTED.test(name)) return;
      const [first, last] = name === "Link" ? node.getChildren("LinkMark") : [node.firstChild, node.lastChild];
      if (!first || !last) return;
      spans.push({ from: base + node.from, inner: base + first.to, innerEnd: base + last.from, to: base + node.to });
    },
  });
  return spans;
}
