/** The format of a lessons file. A lesson starts at `### [YYYY-MM-DD] Title` and ends at the next heading of its level or above. */
import {
  authorText,
  LESSON_KINDS,
  type LessonAuthor,
  type LessonKind,
  type LessonText,
} from "../../../common/protocol/lesson.ts";
import { appendText, eachLine, endsWithLineBreak, lineEnding, splitLines, withLineEnding } from "../lines.ts";
import { proseLines } from "./prose.ts";

export interface Lesson {
  /** `[date] Title`. It identifies the lesson. */
  heading: string;
  date: string;
  title: string;
  /** What stands below the heading, trimmed, with LF line endings. */
  body: string;
  kind: LessonKind;
  author: LessonAuthor | undefined;
  /** Without `#`. */
  tags: string[];
  /** It is retired, with or without a successor. */
  superseded: boolean;
  /** The words of the line that retires it, such as "by [date] Title"; "" for a live lesson. */
  retirement: string;
  /** The heading's line, counted from 1. */
  line: number;
  /** The offset of the heading's line. */
  start: number;
  /** The offset just after the heading's line. */
  bodyStart: number;
  /** The offset of the heading that ends it, or the length of the text. */
  end: number;
}

export interface LessonDraft extends Partial<Omit<LessonText, "kind">> {
  title: string;
  kind?: LessonKind | undefined;
  author?: LessonAuthor | undefined;
}

const LESSON_HEADING = /^###[ \t]+(\[(\d{4}-\d\d-\d\d)\][ \t]+(\S.*))$/s;
const SECTION_HEADING = /^ {0,3}#{1,3}(?:[ \t]|$)/;
/**
 * A line that says something about a lesson, and is no part of its text. A lesson without a successor is retired by
 * a `Superseded` line too, because every release leaves out a lesson that has one.
 */
const MARK = /^\*\*(Superseded|Kind|Author):\*\*(.*)/s;
const FIELD_LABEL = /^\*\*(Context|Problem|Solution|Why|Tags):\*\*/gm;
const LEAKED_XML =
  /<\/?(?:[\w-]+:)?(?:parameter|invoke|function_calls)\b|<\/(?:title|context|problem|solution|tags)>\s*(?:$|<(?:context|problem|solution|tags)>)/;
const CORRUPTION_MARK = "<!-- POSSIBLE_CORRUPTION: this lesson seems to hold leaked tool-call XML. Check it. -->";
/** The start of a prose line that would be read as a heading, a heading's underline or a mark. */
const STRUCTURE = /^( {0,3})(?=#{1,6}(?:[ \t]|$)|[-=]+[ \t]*$|\*\*(?:Superseded|Kind|Author):)/;
/** The start of a fence, a math block or a comment, also in a quote or a list item. */
const OPENER = /^([\s>]*(?:(?:[-*+]|\d{1,9}[.)])[ \t]{1,4})?)(?=```|~~~|\$\$|%%|<!--)/;
/** A heading that anything left open would hide, since every closer follows it. */
const PROBE = "\n\n### [2000-01-01] Probe\n\n%% --> $$\n";

/** The lessons in file order. Headings in frontmatter, code and comments do not count. */
export function parseLessons(text: string): Lesson[] {
  const spans: Pick<Lesson, "heading" | "date" | "title" | "line" | "start" | "bodyStart" | "end">[] = [];
  let open: (typeof spans)[number] | undefined;
  for (const { text: source, visible, line, start, next } of proseLines(text)) {
    if (!SECTION_HEADING.test(visible)) continue;
    if (open) open.end = start;
    open = undefined;
    const [, heading, date = "", title = ""] = LESSON_HEADING.exec(source.trim()) ?? [];
    if (heading === undefined) continue;
    open = { heading, date, title, line, start, bodyStart: next, end: text.length };
    spans.push(open);
  }
  return spans.map((span) => {
    const body = text.slice(span.bodyStart, span.end).replace(/\r\n?/g, "\n");
    const marks = marksIn(body);
    const mark = (name: string) => marks.find((found) => found.name === name)?.value;
    const [, machine = mark("Author"), host = ""] = /^(.*) via (.*)$/s.exec(mark("Author") ?? "") ?? [];
    return {
      ...span,
      body: body.trim(),
      kind: LESSON_KINDS.find((kind) => kind === mark("Kind")?.toLowerCase()) ?? "lesson",
      author: machine ? { machine, host } : undefined,
      tags: tagsIn(/^\*\*Tags:\*\*(.*)/m.exec(body)?.[1] ?? ""),
      superseded: mark("Superseded") !== undefined,
      retirement: mark("Superseded") ?? "",
    };
  });
}

/** The marks in what stands below a lesson's heading, with their offsets there. One in code or a comment is none. */
function marksIn(body: string): { name: string; value: string; start: number; next: number }[] {
  const lines: { text: string; start: number; next: number }[] = [];
  // Hive writes marks directly below the heading, so most lessons need no scan for code.
  let rest = 0;
  for (const line of eachLine(body)) {
    if (!MARK.test(line.text)) break;
    lines.push(line);
    rest = line.next;
  }
  if (/^\*\*(?:Superseded|Kind|Author):/m.test(body.slice(rest))) {
    // The heading in front keeps a rule from being read as frontmatter.
    for (const { text, visible, start, next } of proseLines(`#\n${body.slice(rest)}`)) {
      if (MARK.test(visible)) lines.push({ text, start: rest + start - 2, next: rest + next - 2 });
    }
  }
  return lines.map(({ text, start, next }) => {
    const [, name = "", value = ""] = MARK.exec(text) ?? [];
    return {
      name,
      value: value.trim().replace(/(?<=%)\\(?=%)|(?<=\$)\\(?=\$)|(?<=<)\\(?=!--)|(?<=--)\\(?=>)/g, ""),
      start,
      next,
    };
  });
}

function withoutMarks(body: string, name?: string): string {
  return marksIn(body)
    .filter((mark) => name === undefined || mark.name === name)
    .reduceRight((rest, { start, next }) => rest.slice(0, start) + rest.slice(next), body);
}

/** The value is escaped, so that no comment or math block opens or closes in it. */
function markLine(name: string, value: string): string {
  return `**${name}:** ${oneLine(value).replace(/%(?=%)|\$(?=\$)|<(?=!--)|--(?=>)/g, "$&\\")}`;
}

function tagsIn(line: string): string[] {
  return line.split(/[\s,`]+/).flatMap((tag) => tag.replace(/^#+/, "") || []);
}

/** A lesson's text by label. A label that comes twice gives both texts, and a missing one gives "". */
export function lessonText({ title, kind, tags, body }: Lesson): LessonText {
  const [lead = "", ...parts] = withoutMarks(body).replace(CORRUPTION_MARK, "").split(FIELD_LABEL);
  const texts = (label: string) => parts.filter((_, at) => at % 2 === 1 && parts[at - 1] === label);
  const field = (label: string) =>
    texts(label)
      .map((text) => text.trim())
      .join("\n");
  // Tags take one line, and what follows them belongs to no label.
  const loose = texts("Tags").map((text, at) => (at === 0 ? text.replace(/^.*/, "") : text).trim());
  return {
    title,
    kind,
    lead: [lead.trim(), ...loose].filter(Boolean).join("\n\n"),
    context: field("Context"),
    problem: field("Problem"),
    solution: field("Solution"),
    why: field("Why"),
    tags,
  };
}

export function oneLine(text: string): string {
  return text.replace(/[\s\p{Cc}]+/gu, " ").trim();
}

/** True when a host seems to have leaked its tool-call markup into an argument. */
export function looksCorrupted({ title, context, problem, solution, tags = [] }: LessonDraft): boolean {
  return [title, context, problem, solution, ...tags].some((field = "") => LEAKED_XML.test(field));
}

/** One lesson, with LF line endings. Whatever the draft holds, it parses as one live lesson and hides no later one. */
export function formatLesson(draft: LessonDraft, date: string): string {
  const { kind = "lesson", author, lead = "" } = draft;
  const tags = (draft.tags ?? [])
    .map((tag) => oneLine(tag.replaceAll("`", "")).replace(/^#+ ?/, "").replaceAll(" ", "-"))
    .filter(Boolean);
  const head = [
    `### [${date}] ${oneLine(draft.title)}`,
    kind !== "lesson" && markLine("Kind", kind),
    author && markLine("Author", authorText({ ...author, host: author.host.replaceAll(" via ", " ") })),
    looksCorrupted(draft) && CORRUPTION_MARK,
  ].filter(Boolean);
  const lines = [
    ...head,
    splitLines(lead.trim()).join("\n"),
    field("Context", draft.context),
    field("Problem", draft.problem),
    field("Solution", draft.solution),
    field("Why", draft.why),
    tags.length > 0 ? `**Tags:** ${[...new Set(tags)].map((tag) => `\`#${tag}\``).join(" ")}` : "",
  ];
  const raw = `${lines.filter(Boolean).join("\n")}\n`;

  // Code in a closed fence stays as it was typed. Only a draft that leaves something open has its openers escaped.
  const prose = new Set(Array.from(proseLines(raw), ({ line }) => line));
  const gentle = rewriteBody(raw, head.length, (text, line) =>
    prose.has(line) ? text.replace(STRUCTURE, "$1\\") : text,
  );
  const [own, probe, ...more] = parseLessons(gentle + PROBE);
  const sound = own?.kind === kind && !own.superseded && Boolean(own.author) === Boolean(author);
  if (sound && probe?.start === gentle.length + 2 && more.length === 0) return gentle;
  return rewriteBody(raw, head.length, (text) => text.replace(STRUCTURE, "$1\\").replace(OPENER, "$1\\"));
}

function field(label: string, value = ""): string {
  const text = splitLines(value.trim()).join("\n");
  // A fence opens only at the start of a line.
  return text && `**${label}:**${/^(```|~~~).*\n/.test(text) ? "\n" : " "}${text}`;
}

function rewriteBody(lesson: string, headLines: number, rewrite: (text: string, line: number) => string): string {
  return Array.from(eachLine(lesson), ({ text, line }) => `${line <= headLines ? text : rewrite(text, line)}\n`).join(
    "",
  );
}

/** Adds a formatted lesson after one extra line break, in the file's line endings. */
export function appendLesson(text: string, formatted: string): string {
  return appendText(text, `\n${formatted}`);
}

/** Retires a lesson in favour of the one with the heading `successor`. Every other byte stays. */
export function markSuperseded(text: string, lesson: Lesson, successor: string): string {
  return addMark(text, lesson, `by ${successor}`);
}

/** Retires a lesson that has no successor. Every other byte stays. */
export function markRetired(text: string, lesson: Lesson, date: string, by: LessonAuthor): string {
  return addMark(text, lesson, `retired on ${date} by ${authorText(by)}`);
}

function addMark(text: string, { bodyStart }: Lesson, words: string): string {
  const eol = lineEnding(text);
  const head = text.slice(0, bodyStart);
  return head + (endsWithLineBreak(head) ? "" : eol) + markLine("Superseded", words) + eol + text.slice(bodyStart);
}

/** Removes every line that retires the lesson: two machines that both retired it have left one each. */
export function unmarkRetired(text: string, { bodyStart, end }: Lesson): string {
  return text.slice(0, bodyStart) + withoutMarks(text.slice(bodyStart, end), "Superseded") + text.slice(end);
}

/** Gives a lesson another text. Its date, its author, its retirement and the blank lines below it stay. */
export function rewriteLesson(text: string, lesson: Lesson, changed: LessonText): string {
  const { date, author, start, end, superseded, retirement } = lesson;
  const formatted = formatLesson({ ...changed, author }, date);
  const marked = superseded ? formatted.replace("\n", () => `\n${markLine("Superseded", retirement)}\n`) : formatted;
  const filled = start + text.slice(start, end).trimEnd().length;
  return text.slice(0, start) + withLineEnding(marked.trimEnd(), lineEnding(text)) + text.slice(filled);
}
