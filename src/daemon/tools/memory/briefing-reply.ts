/** Shares a briefing's room among its blocks. */
import type { Briefing } from "../../memory/briefing.ts";
import { splitLines } from "../../text/lines.ts";
import { oneLine } from "../../text/markdown/lessons.ts";
import { fittingLength } from "../pipeline/reply-budget.ts";

const MAX_TASK_LINES = 50;
const MAX_LESSONS = 30;
const LESSON_LINES = 5;
const FIELD = /^\*\*(?:Context|Problem|Solution|Why|Tags):/;
const FIELD_START = new RegExp(`(?=${FIELD.source})`, "m");
const MAX_LINE_BYTES = 320;
/** Kept free in each block, for the line that says how much was left out. */
const MORE_BYTES = 16;

export interface Block {
  title: string;
  /** Best first. */
  items: string[];
  /** How many there are in all. */
  total?: number;
  /** The part of the room that it may take before the others have had theirs. */
  share: number;
}

export function clip(line: string, bytes = MAX_LINE_BYTES): string {
  return fittingLength(line, bytes) === line.length ? line : `${line.slice(0, fittingLength(line, bytes - 3))}…`;
}

/** A field takes one line, so that a long context or problem cannot crowd out the solution. */
function lessonItem({ heading, text }: Briefing["lessons"][number]): string {
  const pieces = text.split(FIELD_START);
  const lead = splitLines(pieces.find((piece) => !FIELD.test(piece)) ?? "").filter(
    (line) => line.trim() !== "" && !line.startsWith("### ["),
  );
  const fields = pieces
    .filter((piece) => FIELD.test(piece) && !piece.startsWith("**Tags:"))
    .slice(0, LESSON_LINES)
    .map(oneLine);
  return [`### ${heading}`, ...lead.slice(0, LESSON_LINES - fields.length), ...fields]
    .map((line) => clip(line))
    .join("\n");
}

export function briefingBlocks({ tasks, lessons, lessonsFirst, notes, commits, census, problems }: Briefing): Block[] {
  // A heading of the task list must not pass for one of the briefing's own.
  const taskLines = tasks.slice(0, MAX_TASK_LINES).map((line) => clip(line.replace(/^#{1,6}\s+(.*)/, "**$1**")));
  const memory = [
    { title: "Active Tasks", items: taskLines, total: tasks.length, share: 0.25 },
    {
      title: "Recent Lessons",
      items: lessons.slice(0, MAX_LESSONS).map(lessonItem),
      total: lessons.length,
      share: 0.35,
    },
  ];
  const counts = census ? [`- Files: ${census.notes}\n- Stale: ${census.stale}`] : [];
  return [
    ...(lessonsFirst ? memory.reverse() : memory),
    {
      title: "Related Notes",
      items: notes.map(({ path, lines: [first] }) => `- ${path}${first ? `: ${first.text}` : ""}`),
      share: 0.15,
    },
    {
      title: "Recent Vault Activity",
      items: commits.map(({ hash, date, subject }) => clip(`- ${hash} ${date} ${subject}`, 140)),
      share: 0.1,
    },
    { title: "Project Health", items: [...counts, ...problems.map((problem) => clip(`- ${problem}`))], share: 0.15 },
  ];
}

/** Each block first gets its share; what they leave goes to whichever has more, in order. */
export function fitBlocks(opening: string, blocks: readonly Block[], bytes: number): string {
  const head = clip(opening, bytes);
  const room = bytes - Buffer.byteLength(head);
  const fits = blocks.map((block) => ({ block, count: 0, used: 0 }));
  let left = room;
  for (const withinShare of [true, false]) {
    for (const fit of fits) {
      const { title, items, share } = fit.block;
      for (const item of items.slice(fit.count)) {
        const cost = Buffer.byteLength(`\n${item}`) + (fit.count === 0 ? `\n\n## ${title}`.length + MORE_BYTES : 0);
        if (cost > left || (withinShare && fit.used + cost > room * share)) break;
        left -= cost;
        fit.used += cost;
        fit.count++;
      }
    }
  }
  const shown = fits
    .filter(({ count }) => count > 0)
    .map(({ block: { title, items, total = items.length }, count }) =>
      [`## ${title}`, ...items.slice(0, count), ...(total > count ? [`(${total - count} more)`] : [])].join("\n"),
    );
  return [head, ...shown].join("\n\n");
}
