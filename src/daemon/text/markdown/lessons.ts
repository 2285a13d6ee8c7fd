/** The format of a lessons file. A lesson starts at `### [YYYY-MM-DD] Title` and ends at the next heading of its level or above. */
import { appendText, eachLine, endsWithLineBreak, lineEnding, splitLines } from "../lines.ts";
import { proseLines } from "./prose.ts";

export interface Lesson {
  /** `[date] Title`. It identifies the lesson. */
  heading: string;
  date: string;
  title: string;
  /** What stands below the heading, trimmed, with LF line endings. */
  body: string;
  superseded: boolean;
  /** The heading's line, counted from 1. */
  line: number;
  /** The offset of the heading's line. */
  start: number;
  /** The offset just after the heading's line. */
  bodyStart: number;
  /** The offset of the heading that ends it, or the length of the text. */
  end: number;
}

export interface LessonDraft {
  title: string;
  context: string;
  problem: string;
  solution: string;
  tags: readonly string[];
}

const LESSON_HEADING = /^###[ \t]+(\[(\d{4}-\d\d-\d\d)\][ \t]+(\S.*))$/s;
const SECTION_HEADING = /^ {0,3}#{1,3}(?:[ \t]|$)/;
const SUPERSEDED = "**Superseded:**";
const FIELD_LABEL = /^\*\*(Context|Problem|Solution|Why|Tags):\*\*/gm;
const LEAKED_XML =
  /<\/?(?:[\w-]+:)?(?:parameter|invoke|function_calls)\b|<\/(?:title|context|problem|solution|tags)>\s*(?:$|<(?:context|problem|solution|tags)>)/;
const CORRUPTION_MARK = "<!-- POSSIBLE_CORRUPTION: this lesson seems to hold leaked tool-call XML. Check it. -->";
/** The start of a prose line that would be read as a heading, a heading's underline or the superseded mark. */
const STRUCTURE = /^( {0,3})(?=#{1,6}(?:[ \t]|$)|[-=]+[ \t]*$|\*\*Superseded:)/;
/** The start of a fence, a math block or a comment, also in a quote or a list item. */
const OPENER = /^([\s>]*(?:(?:[-*+]|\d{1,9}[.)])[ \t]{1,4})?)(?=```|~~~|\$\$|%%|<!--)/;
/** A heading that anything left open would hide, since every closer follows it. */
const PROBE = "\n\n### [2000-01-01] Probe\n\n%% --> $$\n";

/** The lessons in file order. Headings in frontmatter, code and comments do not count. */
export function parseLessons(text: string): Lesson[] {
  const lessons: Lesson[] = [];
  let open: Lesson | undefined;
  for (const { text: source, visible, line, start, next } of proseLines(text)) {
    if (open && visible.startsWith(SUPERSEDED)) open.superseded = true;
    if (!SECTION_HEADING.test(visible)) continue;
    if (open) open.end = start;
    open = undefined;
    const [, heading, date = "", title = ""] = LESSON_HEADING.exec(source.trim()) ?? [];
    if (heading === undefined) continue;
    // A comment that opens in the title would hide the mark on the next line.
    const superseded = text.startsWith(SUPERSEDED, next);
    open = { heading, date, title, body: "", superseded, line, start, bodyStart: next, end: text.length };
    lessons.push(open);
  }
  for (const lesson of lessons) lesson.body = text.slice(lesson.bodyStart, lesson.end).replace(/\r\n?/g, "\n").trim();
  return lessons;
}

/** The text after a label such as `**Problem:**`, up to the next label; "" where the lesson has none. */
export function lessonField({ body }: Lesson, name: "Problem" | "Solution"): string {
  const parts = body.split(FIELD_LABEL);
  const at = parts.findIndex((part, index) => index % 2 === 1 && part === name);
  return at < 0 ? "" : (parts[at + 1] ?? "").trim();
}

/** A lesson's heading and body without the labels, which every lesson shares. */
export function lessonContent({ heading, body }: Lesson): string {
  return `${heading}\n${body.replace(FIELD_LABEL, "")}`;
}

export function oneLine(text: string): string {
  return text.replace(/[\s\p{Cc}]+/gu, " ").trim();
}

/** True when a host seems to have leaked its tool-call markup into an argument. */
export function looksCorrupted({ title, context, problem, solution, tags }: LessonDraft): boolean {
  return [title, context, problem, solution, ...tags].some((field) => LEAKED_XML.test(field));
}

/** One lesson, with LF line endings. Whatever the draft holds, it parses as one live lesson and hides no later one. */
export function formatLesson(draft: LessonDraft, date: string): string {
  const tags = draft.tags
    .map((tag) => oneLine(tag.replaceAll("`", "")).replace(/^#+ ?/, "").replaceAll(" ", "-"))
    .filter(Boolean);
  const lines = [
    `### [${date}] ${oneLine(draft.title)}`,
    looksCorrupted(draft) ? CORRUPTION_MARK : "",
    field("Context", draft.context),
    field("Problem", draft.problem),
    field("Solution", draft.solution),
    tags.length > 0 ? `**Tags:** ${[...new Set(tags)].map((tag) => `\`#${tag}\``).join(" ")}` : "",
  ];
  const raw = `${lines.filter(Boolean).join("\n")}\n`;

  // Code in a closed fence stays as it was typed. Only a draft that leaves something open has its openers escaped.
  const prose = new Set(Array.from(proseLines(raw), ({ line }) => line));
  const gentle = rewriteBody(raw, (text, line) => (prose.has(line) ? text.replace(STRUCTURE, "$1\\") : text));
  const [own, probe, ...more] = parseLessons(gentle + PROBE);
  if (!own?.superseded && probe?.start === gentle.length + 2 && more.length === 0) return gentle;
  return rewriteBody(raw, (text) =>
    text === CORRUPTION_MARK ? text : text.replace(STRUCTURE, "$1\\").replace(OPENER, "$1\\"),
  );
}

function field(label: string, value: string): string {
  const text = splitLines(value.trim()).join("\n");
  // A fence opens only at the start of a line.
  return `**${label}:**${/^(```|~~~).*\n/.test(text) ? "\n" : " "}${text}`.trimEnd();
}

function rewriteBody(lesson: string, rewrite: (text: string, line: number) => string): string {
  return Array.from(eachLine(lesson), ({ text, line }) => `${line === 1 ? text : rewrite(text, line)}\n`).join("");
}

/** Adds a formatted lesson after one extra line break, in the file's line endings. */
export function appendLesson(text: string, formatted: string): string {
  return appendText(text, `\n${formatted}`);
}

/** Adds a line below the lesson's heading that names its successor. Every other byte stays. */
export function markSuperseded(text: string, lesson: Lesson, successor: string): string {
  const eol = lineEnding(text);
  const head = text.slice(0, lesson.bodyStart);
  // Escaped, so that no comment opens or closes here.
  const mark = `${SUPERSEDED} by ${oneLine(successor).replace(/%(?=%)|<(?=!--)|--(?=>)/g, "$&\\")}`;
  return head + (endsWithLineBreak(head) ? "" : eol) + mark + eol + text.slice(lesson.bodyStart);
}
