/** Words each part of a briefing. Text from a note or a conversation never passes for one of its headings. */
import { scanLines, withoutComments } from "../../../common/markdown/scanner.ts";
import type { Conversation, Turn } from "../../../common/protocol/conversations.ts";
import type { ShareReport } from "../../../common/protocol/daemon.ts";
import type { LessonKind } from "../../../common/protocol/lesson.ts";
import { shareItems } from "../../../common/protocol/share-report.ts";
import { counted } from "../../../common/wording.ts";
import type { Briefing } from "../../memory/briefing.ts";
import type { Sharing } from "../../sharing/sharing.ts";
import { splitLines } from "../../text/lines.ts";
import { lessonText, oneLine } from "../../text/markdown/lessons.ts";
import type { Access } from "../../vault/access.ts";
import type { Note } from "../../vault/note.ts";
import { shareReports } from "../sharing/reports.ts";
import { withoutControls } from "../vault/health/format.ts";
import { type BriefingBlock, clip } from "./briefing-budget.ts";

const LISTED = 3;
const AUTHOR_BYTES = 80;

type Source = Pick<Sharing, "list" | "takeNews">;

/** Folders that wait for an answer come first, then the project's own. */
export function sharingBlock(sharing: Source, access: Access, project = ""): BriefingBlock {
  const isOwn = (folder: string) => `${folder}/`.startsWith(`${project}/`) || project.startsWith(`${folder}/`);
  const urgency = ({ question, folder }: ShareReport) => (question ? 2 : 0) + (isOwn(folder) ? 1 : 0);
  const items = shareReports(sharing, access)
    .sort((a, b) => urgency(b) - urgency(a))
    .flatMap((share) => shareItems(share, isOwn(share.folder) ? LISTED : 1));
  return { title: "Sharing", items: items.map((item) => clip(item, 500)), weight: 0.3 };
}

/** Reading the news marks it as seen, so the first line sums up all of it in case the rest is cut to fit. */
export function newsBlock(sharing: Source, access: Access, project: string): BriefingBlock {
  const news = sharing.takeNews(project, access).sort((a, b) => Date.parse(b.time) - Date.parse(a.time));
  const authors = [...new Set(news.map(({ author }) => clip(author, AUTHOR_BYTES)))].join(", ");
  const summary = `${news.length} since this machine's last briefing, by ${authors}:`;
  const lines = news.map(
    ({ path, kind, author, time }) =>
      `- ${path} ${kind} by ${clip(author, AUTHOR_BYTES)}, ${time.slice(0, 16).replace("T", " ")} UTC`,
  );
  const items = news.length > 0 ? [summary, ...lines].map((line) => clip(withoutControls(line))) : [];
  return { title: "Changes From Other Machines", items, weight: 0.3 };
}

const MAX_TASK_LINES = 50;
const MAX_DUE_TASKS = 10;
const MAX_CONTEXT_LINES = 400;
const MAX_LESSONS = 30;
const MAX_DECISIONS = 8;
const MAX_PREFERENCES = 400;
const LESSON_LINES = 5;
const SENTENCE_BYTES = 600;
const LISTED_FILES = 12;
/** Past this share of the briefing, preferences are told by their titles alone, so that all of them are. */
const PREFERENCES_SHARE = 0.3;

type Remembered = Briefing["lessons"][number];

/** A block of lessons also knows which lesson each item tells. */
export type MemoryBlock = BriefingBlock & { lessons?: Remembered[] };

const unheaded = (line: string) => line.replace(/^ {0,3}#{1,6}\s+(.*)/, "**$1**");

/** Code is indented in place of its fences, one of which a cut could leave open. */
function contextBlock(title: string, note: Note | undefined, weight: number): BriefingBlock {
  const items: string[] = [];
  let saysSomething = false;
  for (const line of scanLines(note?.text ?? "")) {
    if (["frontmatter", "fence", "comment", "underline", "rule"].includes(line.kind)) continue;
    const text = withoutComments(line).trimEnd();
    if (text.trim() === "") continue;
    saysSomething ||= line.kind !== "heading";
    if (line.kind === "code" || line.kind === "math") items.push(`    ${text}`);
    // A long paragraph is many items, so that as much of it is told as there is room for.
    else items.push(...(text.length > SENTENCE_BYTES / 2 ? text.split(/(?<=[.!?]) +|(?<=。)/) : [text]).map(unheaded));
  }
  const shown = saysSomething ? items.slice(0, MAX_CONTEXT_LINES).map((item) => clip(item, SENTENCE_BYTES)) : [];
  return { title, items: shown, total: items.length, rest: note?.path ?? "", weight };
}

function origin({ lesson: { author }, everywhere }: Remembered): string[] {
  return [author && `by ${clip(author.machine, AUTHOR_BYTES)}`, everywhere && "for every project"].flatMap(
    (part) => part || [],
  );
}

/** A field takes one line, so that a long context or problem cannot crowd out the solution. */
function lessonItem(found: Remembered): string {
  const { lead, context, problem, solution, why } = lessonText(found.lesson);
  const fields = Object.entries({ Context: context, Problem: problem, Solution: solution, Why: why })
    .filter(([, text]) => text)
    .map(([label, text]) => `**${label}:** ${oneLine(text)}`);
  const loose = splitLines(lead).filter((line) => line.trim() !== "" && !/^\s*(```|~~~)/.test(line));
  const from = origin(found);
  return [
    `### ${found.heading}`,
    ...loose.slice(0, LESSON_LINES - fields.length).map(unheaded),
    ...fields,
    ...(from.length > 0 ? [`(${from.join(", ")})`] : []),
  ]
    .map((line) => clip(line))
    .join("\n");
}

/** A preference or a decision, in one line. */
function ruleItem(found: Remembered): string {
  const { title, lead, context, problem, solution, why } = lessonText(found.lesson);
  const detail = oneLine([solution, lead, why, problem, context].filter(Boolean).join(" — "));
  return `- ${clip(title)}${detail && `: ${clip(detail)}`} (${[found.lesson.date, ...origin(found)].join(", ")})`;
}

function preferencesBlock(all: Remembered[], bytes: number): MemoryBlock {
  const lessons = all.slice(0, MAX_PREFERENCES);
  const whole = lessons.map(ruleItem);
  const fits = Buffer.byteLength(whole.join("\n")) <= bytes * PREFERENCES_SHARE;
  const items = fits ? whole : lessons.map(({ lesson }) => `- ${clip(lesson.title)}`);
  return { title: "Preferences", items, lessons, total: all.length, weight: 2 };
}

/** An answer says what was done at its start, and what remains at its end. */
function bothEnds(text: string, bytes: number): string {
  const line = oneLine(text);
  if (clip(line, bytes) === line) return line;
  const reversed = (part: string) => [...part].reverse().join("");
  return `${clip(line, bytes / 2)} ${reversed(clip(reversed(line.slice(-bytes)), bytes / 2))}`;
}

function turnItem(label: string, { prompt, answer }: Turn, bytes: number): string {
  const answered = answer ? `The assistant answered: ${bothEnds(answer, bytes)}` : "That turn was not finished.";
  return `- ${label}: ${bothEnds(prompt, bytes / 2)}\n  ${answered}`;
}

function conversationBlock(conversation: Conversation | undefined, bytes: number): BriefingBlock {
  const block = { title: "Where the Last Conversation Stopped", items: [], weight: 0.3 };
  const [last, before] = conversation?.turns.slice(-2).reverse() ?? [];
  if (!conversation || !last) return block;
  const { host, updated, turns, title } = conversation;
  const room = 4 * Math.round(Math.min(200, Math.max(20, bytes / 40)));
  const about = turns.length > 1 ? `, starting with "${title}"` : "";
  const opening = `In ${host}, ${updated.slice(0, 16).replace("T", " ")} UTC, ${counted(turns.length, "turn")}${about}.`;
  const files = [...new Set(turns.toReversed().flatMap((turn) => turn.files))].slice(0, LISTED_FILES);
  const items = [
    `${clip(oneLine(opening))}\n${turnItem("The user last asked", last, room)}`,
    files.length > 0 && clip(oneLine(`- Files changed: ${files.join(", ")}`)),
    before && turnItem("Before that, the user asked", before, room / 2),
  ];
  return { ...block, items: items.flatMap((item) => item || []) };
}

function dueBlock(due: Briefing["due"]): BriefingBlock {
  const items = due
    .slice(0, MAX_DUE_TASKS)
    .map((task) => withoutControls(`- ${task.due} ${clip(task.text, 200)} (${clip(task.path)}:${task.line})`));
  return { title: "Due or Overdue", items, total: due.length, rest: 'vault_select(from="tasks")', weight: 0.2 };
}

/** What was remembered, and what is to be done. `bytes` is the size of the whole briefing. */
export function memoryBlocks(briefing: Briefing, bytes: number): MemoryBlock[] {
  const { tasks, notes } = briefing;
  const ofKind = (kind: LessonKind) => briefing.lessons.filter(({ lesson }) => lesson.kind === kind);
  const [allLessons, allDecisions] = [ofKind("lesson"), ofKind("decision")];
  const lessons = allLessons.slice(0, MAX_LESSONS);
  const decisions = allDecisions
    .sort((a, b) => b.fit - a.fit || b.lesson.date.localeCompare(a.lesson.date) || b.lesson.line - a.lesson.line)
    .slice(0, MAX_DECISIONS);
  const taskLines = tasks.slice(0, MAX_TASK_LINES).map((line) => clip(unheaded(line)));
  const byUse = [
    { title: "Active Tasks", items: taskLines, total: tasks.length, weight: 0.2 },
    { title: "Recent Lessons", items: lessons.map(lessonItem), lessons, total: allLessons.length, weight: 0.3 },
  ];
  return [
    contextBlock("Context", briefing.context, 0.6),
    contextBlock("Context for Every Project", briefing.metaContext, 0.25),
    preferencesBlock(ofKind("preference"), bytes),
    conversationBlock(briefing.conversation, bytes),
    {
      title: "Recent Decisions",
      items: decisions.map(ruleItem),
      lessons: decisions,
      total: allDecisions.length,
      weight: 0.15,
    },
    dueBlock(briefing.due),
    ...(briefing.lessonsFirst ? byUse.reverse() : byUse),
    {
      title: "Related Notes",
      items: notes.map(({ path, lines: [first] }) => clip(`- ${path}${first ? `: ${first.text}` : ""}`)),
      weight: 0.15,
    },
  ];
}

export function stateBlocks({ commits, census, problems }: Briefing): BriefingBlock[] {
  const partial = census?.partial ? "\n- The vault is still being indexed, so these counts are partial." : "";
  const counts = census ? [`- Files: ${census.notes}\n- Stale: ${census.stale}${partial}`] : [];
  return [
    {
      title: "Recent Vault Activity",
      items: commits.map(({ hash, date, subject }) => clip(`- ${hash} ${date} ${subject}`, 140)),
      weight: 0.05,
    },
    { title: "Project Health", items: [...counts, ...problems.map((problem) => clip(`- ${problem}`))], weight: 0.1 },
  ];
}
