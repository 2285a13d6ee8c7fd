/** Finds a note's links to other files of the vault. */
import { locateFrontmatter } from "../frontmatter/read.ts";
import { eachLine, type Line } from "../lines.ts";
import { type ProseLine, proseLines } from "./prose.ts";

export interface Link {
  style: "wiki" | "markdown";
  embed: boolean;
  /** Decoded, without the anchor. "" is the note itself. */
  target: string;
  /** What follows the `#`, such as "Heading" or "^block", or "". */
  anchor: string;
  /** Counted from 1. */
  line: number;
  /** The offsets of the target as written, so that it alone can be replaced. */
  start: number;
  end: number;
}

// Every repetition is bounded, so that a long line of brackets takes linear time.
const WIKILINK = /\[\[(?!\[)((?:[^[\]]|\[(?!\[)|\](?!\])){1,1000})\]\]/y;
const TITLE = String.raw`(?:[ \t]+(?:"[^"]{0,1000}"|'[^']{0,1000}'|\([^()]{0,1000}\)))?[ \t]*`;
const DESTINATION = new RegExp(
  String.raw`(\([ \t]{0,9})(?:<([^<>]{1,1000})>|((?:\\.|[^\s()\\]|\([^\s()]{0,200}\)){1,1000}))${TITLE}\)`,
  "y",
);
const DEFINITION = new RegExp(
  String.raw`^( {0,3}\[(?!\^)[^[\]]{1,1000}\]:[ \t]*)(?:<([^<>]+)>|([^\s<[\uFFFC]\S*))${TITLE}$`,
);
/** A scheme, a host without one, or a URL with stray punctuation before it. */
const URL_LIKE = /^(?:[a-z][a-z\d+.-]*:|\/\/|www\.)|:\/\//i;
/** `[[1, 2], [3, 4]]` is a list of lists. */
const NESTED_LIST = /^[^[]*\],\s*\[/;
const CHARACTER_CLASS = /^:\^?[a-z]+:/;
/** In `[[1]](https://example.org)` the inner brackets are the text of a Markdown link. */
const CITATION = /\((?:[a-z]+:\/\/|#|[^\s()]{1,1000}\.md[)#])/y;

/** In text order. `prose` spares a caller that has the note's prose lines a second pass. */
export function scanLinks(text: string, prose?: Iterable<ProseLine>): Link[] {
  const links: Link[] = [];
  for (const _ of collectLinks(text, links, prose));
  return links;
}

const LINES_PER_STEP = 100;

/** `scanLinks` in steps, between which the caller may pause. */
export function* collectLinks(
  text: string,
  links: Link[],
  prose: Iterable<ProseLine> = proseLines(text),
): Generator<void, void> {
  if (!text.includes("[")) return;
  propertyLinks(text, links);
  /** For each open bracket of the paragraph, whether a `!` leads it. */
  const open: boolean[] = [];
  for (const line of prose) {
    if (line.visible === "") open.length = 0;
    else if (line.visible.includes("[") || (open.length > 0 && line.visible.includes("]"))) scanLine(line, open, links);
    if (line.line % LINES_PER_STEP === 0) yield;
  }
}

function propertyLinks(text: string, links: Link[]): void {
  const header = locateFrontmatter(text);
  if (!header || text.lastIndexOf("[", header.closing.start) < 0) return;
  for (const line of eachLine(text, header.opening.next, header.opening.line + 1)) {
    if (line.start >= header.closing.start) break;
    if (line.text.trimStart().startsWith("#")) continue;
    for (const { 0: mark, index: at } of line.text.matchAll(/\[(?=\[)|\](?=\()/g)) {
      const link = mark === "[" ? wikilinkAt(line, at) : destinationAt(line, at + 1);
      if (!link) continue;
      // YAML doubles an apostrophe between single quotes.
      const quoted = mark === "[" ? line.text[at - 1] === "'" : link.target.includes("''");
      if (quoted) link.target = link.target.replaceAll("''", "'");
      links.push(link);
    }
  }
}

function wikilinkAt(line: Line, at: number): Link | undefined {
  const inner = matchAt(WIKILINK, line.text, at)?.[1];
  return inner === undefined ? undefined : wikilink(line, at, inner.length);
}

function destinationAt(line: Line, at: number): Link | undefined {
  const destination = matchAt(DESTINATION, line.text, at);
  return destination ? markdownLink(line, destination, false) : undefined;
}

function matchAt(sticky: RegExp, text: string, at: number): RegExpExecArray | null {
  sticky.lastIndex = at;
  return sticky.exec(text);
}

function scanLine(line: ProseLine, open: boolean[], links: Link[]): void {
  const { visible } = line;
  const add = (link: Link | undefined) => link && links.push(link);
  const definition = visible.includes("]:") && DEFINITION.exec(visible);
  if (definition) {
    add(markdownLink(line, definition, false));
    return;
  }
  const marks = /\\.|[[\]]/g;
  for (let mark = marks.exec(visible); mark; mark = marks.exec(visible)) {
    const at = mark.index;
    if (mark[0] === "[") {
      const inner = visible[at + 1] === "[" ? matchAt(WIKILINK, visible, at)?.[1] : undefined;
      if (inner === undefined || matchAt(CITATION, visible, at + inner.length + 4)) open.push(visible[at - 1] === "!");
      else {
        add(wikilink(line, at, inner.length));
        marks.lastIndex = at + inner.length + 4;
      }
    } else if (mark[0] === "]") {
      const embed = open.pop();
      if (embed === undefined || visible.startsWith("(http://", at + 1) || visible.startsWith("(https://", at + 1))
        continue;
      const destination = matchAt(DESTINATION, visible, at + 1);
      if (!destination) continue;
      add(markdownLink(line, destination, embed));
      marks.lastIndex = destination.index + destination[0].length;
    }
  }
}

/** `at` is the column of the opening brackets, and `length` that of what stands between the pairs. */
function wikilink({ text, line, start }: Line, at: number, length: number): Link | undefined {
  const inner = text.slice(at + 2, at + 2 + length);
  const pipe = inner.indexOf("|");
  const [written, fragment] = splitAnchor(pipe < 0 ? inner : inner.slice(0, pipe).replace(/\\$/, ""));
  const [target, anchor] = [written.trim(), fragment.trim()];
  if (
    (target === "" && anchor === "") ||
    CHARACTER_CLASS.test(target) ||
    NESTED_LIST.test(target) ||
    target.includes("://")
  )
    return undefined;
  const from = start + at + 2 + written.indexOf(target);
  return { style: "wiki", embed: text[at - 1] === "!", target, anchor, line, start: from, end: from + target.length };
}

function markdownLink({ text, line, start }: Line, match: RegExpExecArray, embed: boolean): Link | undefined {
  const [, lead = "", angled, bare = ""] = match;
  const column = match.index + lead.length + (angled === undefined ? 0 : 1);
  const destination = text.slice(column, column + (angled ?? bare).length);
  if (URL_LIKE.test(destination) || destination === "#") return undefined;
  const [written, fragment] = splitAnchor(destination);
  const [target, anchor] = [decode(written), decode(fragment)];
  return {
    style: "markdown",
    embed,
    target,
    anchor,
    line,
    start: start + column,
    end: start + column + written.length,
  };
}

function splitAnchor(reference: string): [target: string, anchor: string] {
  const hash = reference.indexOf("#");
  return hash < 0 ? [reference, ""] : [reference.slice(0, hash), reference.slice(hash + 1)];
}

/** A `%` that starts no valid escape stands for itself. */
function decode(written: string): string {
  return written.replace(/\\([!-/:-@[-`{-~])|(?:%[\da-f]{2})+/gi, (sequence, punctuation?: string) => {
    try {
      return punctuation ?? decodeURIComponent(sequence);
    } catch {
      return sequence;
    }
  });
}
