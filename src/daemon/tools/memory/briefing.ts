import * as z from "zod";
import type { ShareReport } from "../../../common/protocol/daemon.ts";
import { shareItems } from "../../../common/protocol/share-report.ts";
import { type Briefing, gatherBriefing } from "../../memory/briefing.ts";
import { guessProject } from "../../memory/project-guess.ts";
import type { Sharing } from "../../sharing/sharing.ts";
import { splitLines } from "../../text/lines.ts";
import { oneLine } from "../../text/markdown/lessons.ts";
import type { Access } from "../../vault/access.ts";
import { summarizeProjects } from "../../vault/listing.ts";
import type { Project } from "../../vault/projects.ts";
import { optionalText, type Services } from "../parts.ts";
import { fittingLength } from "../pipeline/reply-budget.ts";
import { catchUp, pendingNotice } from "../sharing/pending-project.ts";
import { shareReports } from "../sharing/reports.ts";
import { type Call, defineTool, type Tool } from "../tool.ts";
import { withoutControls } from "../vault/health/format.ts";
import { projectLines } from "../vault/list.ts";

const LISTED = 3;
const AUTHOR_BYTES = 80;

type Source = Pick<Sharing, "list" | "takeNews">;

/** Folders that wait for an answer come first, then the project's own. */
function sharingBlock(sharing: Source, access: Access, project = ""): BriefingBlock {
  const isOwn = (folder: string) => `${folder}/`.startsWith(`${project}/`) || project.startsWith(`${folder}/`);
  const urgency = ({ question, folder }: ShareReport) => (question ? 2 : 0) + (isOwn(folder) ? 1 : 0);
  const items = shareReports(sharing, access)
    .sort((a, b) => urgency(b) - urgency(a))
    .flatMap((share) => shareItems(share, isOwn(share.folder) ? LISTED : 1));
  return { title: "Sharing", items: items.map((item) => clip(item, 500)), share: 0.15 };
}

/** Reading the news marks it as seen, so the first line sums up all of it in case the rest is cut to fit. */
function newsBlock(sharing: Source, access: Access, project: string): BriefingBlock {
  const news = sharing.takeNews(project, access).sort((a, b) => Date.parse(b.time) - Date.parse(a.time));
  const authors = [...new Set(news.map(({ author }) => clip(author, AUTHOR_BYTES)))].join(", ");
  const summary = `${news.length} since this machine's last briefing, by ${authors}:`;
  const lines = news.map(
    ({ path, kind, author, time }) =>
      `- ${path} ${kind} by ${clip(author, AUTHOR_BYTES)}, ${time.slice(0, 16).replace("T", " ")} UTC`,
  );
  const items = news.length > 0 ? [summary, ...lines].map((line) => clip(withoutControls(line))) : [];
  return { title: "Changes From Other Machines", items, share: 0.15 };
}

const MAX_TASK_LINES = 50;
const MAX_LESSONS = 30;
const LESSON_LINES = 5;
const FIELD = /^\*\*(?:Context|Problem|Solution|Why|Tags):/;
const FIELD_START = new RegExp(`(?=${FIELD.source})`, "m");
const MAX_LINE_BYTES = 320;
/** Kept free in each block, for the line that says how much was left out. */
const MORE_BYTES = 16;

export interface BriefingBlock {
  title: string;
  /** Best first. */
  items: string[];
  /** How many there are in all. */
  total?: number;
  /** The share of the reply's budget that this block may take before every other block has had its own. */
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

function briefingBlocks({ tasks, lessons, lessonsFirst, notes, commits, census, problems }: Briefing): BriefingBlock[] {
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
function fitBlocks(opening: string, blocks: readonly BriefingBlock[], bytes: number): string {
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

/** No tokenizer is at hand. English runs to about four bytes a token. */
const BYTES_PER_TOKEN = 4;

export function briefingTool(
  parts: Pick<Services, "settings" | "vault" | "index" | "commits" | "lessons" | "sectionUsage" | "sharing">,
): Tool {
  const { vault, sharing } = parts;

  async function infer({ caller, access }: Call): Promise<{ project: Project; how: string } | undefined> {
    const projects = vault.projects(access);
    const clues = ((await caller.roots?.()) ?? []).map((folder) => ({ folder, source: "the host's root" }));
    if (caller.cwd) clues.push({ folder: caller.cwd, source: "the working directory" });
    for (const { folder, source } of clues) {
      const project = guessProject(folder, vault.require(), projects);
      if (project) return { project, how: `\nProject inferred from ${source}, ${folder}.` };
    }
    return undefined;
  }

  return defineTool({
    name: "session_briefing",
    toolset: "vault",
    effect: "read",
    description: "Call this first in a conversation: a project's open tasks, best lessons, recent changes and health.",
    input: {
      project: optionalText("Omit to infer it from the working directory."),
      focus: optionalText("The task in hand, to pick the lessons and notes that bear on it."),
      max_tokens: z.int().min(50).default(1500),
    },
    aliases: { query: "focus", task: "focus" },
    async run(args, call) {
      const { access, signal } = call;
      const bytes = Math.min(call.budget, args.max_tokens * BYTES_PER_TOKEN);
      await catchUp(parts);
      const awaited = pendingNotice(parts, args.project, access);
      if (awaited) return fitBlocks(`# Session Briefing — ${args.project}\n${awaited}`, [], bytes);
      const chosen = args.project ? { project: vault.project(args.project, access), how: "" } : await infer(call);
      if (!chosen) {
        const items = projectLines(await summarizeProjects(vault, access, signal));
        const hint = "No project matches the working directory. Call session_briefing(project=...) with one of these.";
        const blocks = [sharingBlock(sharing, access), { title: "Vault Projects", items, share: 1 }];
        return fitBlocks(`# Session Briefing\n${hint}`, blocks, bytes);
      }
      const { project, how } = chosen;
      const briefing = await gatherBriefing(parts, { project, focus: args.focus.trim(), access, signal });
      // A cancelled briefing must not mark the news as seen.
      signal.throwIfAborted();
      const folder = project.folder.normalize("NFC");
      const shared = [sharingBlock(sharing, access, folder), newsBlock(sharing, access, folder)];
      return fitBlocks(`# Session Briefing — ${project.name}${how}`, [...shared, ...briefingBlocks(briefing)], bytes);
    },
  });
}
