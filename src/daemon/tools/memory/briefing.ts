/** The briefing, as the session_briefing tool and a host's start hook give it. */
import * as z from "zod";
import { type BriefingSources, gatherBriefing } from "../../memory/briefing.ts";
import { placeOf, type Workplace, workplaceAt } from "../../memory/project-guess.ts";
import type { Access } from "../../vault/access.ts";
import { summarizeProjects } from "../../vault/listing.ts";
import type { Project } from "../../vault/projects.ts";
import { optionalText, type Services } from "../parts.ts";
import { catchUp, pendingNotice } from "../sharing/pending-project.ts";
import { defineTool, type Tool } from "../tool.ts";
import { projectLines } from "../vault/list.ts";
import { type MemoryBlock, memoryBlocks, newsBlock, sharingBlock, stateBlocks } from "./briefing-blocks.ts";
import { clip, fitBlocks } from "./briefing-budget.ts";
import { callerWorkplace, workplaceNamed } from "./caller-project.ts";

export type BriefingParts = BriefingSources & Pick<Services, "settings" | "sharing">;

/** No tokenizer is at hand. English runs to about four bytes a token. */
const BYTES_PER_TOKEN = 4;

export interface BriefingText {
  text: string;
  project: Project | undefined;
  /** The lessons that the text tells. None of them has counted as read. */
  lessons: { path: string; heading: string; title: string }[];
  /** The id of the conversation that the text quotes. */
  conversation: string | undefined;
}

interface Terms {
  access: Access;
  signal: AbortSignal;
  bytes: number;
  focus?: string;
  exceptConversation?: string | undefined;
}

/** `asked` is false for a hook, whose text goes into every conversation and so leaves out the vault's figures. */
async function compose(
  parts: BriefingParts,
  workplace: Workplace,
  { how, asked }: { how: string; asked: boolean },
  { access, signal, bytes, focus = "", exceptConversation }: Terms,
): Promise<BriefingText> {
  const { vault, sharing } = parts;
  const { project, repository } = workplace;
  const place = placeOf(workplace);
  const briefing = await gatherBriefing(parts, { project, place, focus, access, signal, exceptConversation });
  const others = project || !asked ? [] : projectLines(await summarizeProjects(vault, access, signal));
  // A cancelled briefing must not mark the news as seen.
  signal.throwIfAborted();

  const folder = project?.folder.normalize("NFC");
  const blocks: MemoryBlock[] = [
    sharingBlock(sharing, access, folder),
    ...(folder === undefined ? [] : [newsBlock(sharing, access, folder)]),
    // With no project these are the whole vault's tasks, which do not concern work in some repository.
    ...memoryBlocks(!asked && !project && repository ? { ...briefing, due: [] } : briefing, bytes),
    ...stateBlocks(asked ? briefing : { ...briefing, commits: [], census: undefined }),
    { title: "Vault Projects", items: others, weight: 0.3 },
  ];
  const absence = [
    repository
      ? `This repository has no project yet. Its first capture_lesson creates ${vault.projects(access).planned(repository.name).folder}.`
      : "No project matches the working directory. Without one, capture_lesson saves to _meta, for every project.",
    ...(others.length > 0 ? ["For one of the vault's projects, call session_briefing(project=...)."] : []),
  ];
  const opening = project ? `# Session Briefing — ${project.name}${how}` : `# Session Briefing\n${absence.join(" ")}`;
  const { text, shown } = fitBlocks(opening, blocks, bytes);
  const told = blocks.flatMap((block) => block.lessons?.slice(0, shown.get(block)) ?? []);
  const lessons = told.map(({ path, lesson: { heading, title } }) => ({ path, heading, title }));
  return { text, project, lessons, conversation: briefing.conversation?.id };
}

/** The briefing for a conversation that starts in `cwd`. Its text takes at most `bytes`. */
export async function briefingText(parts: BriefingParts, terms: Terms & { cwd: string }): Promise<BriefingText> {
  await catchUp(parts);
  return compose(parts, workplaceAt(terms.cwd, parts.vault, terms.access), { how: "", asked: false }, terms);
}

export function briefingTool(parts: BriefingParts): Tool {
  return defineTool({
    name: "session_briefing",
    toolset: "vault",
    effect: "read",
    description:
      "Call this first in a conversation: the project's rules, preferences, open tasks, lessons, and where work stopped.",
    input: {
      project: optionalText("Omit to infer it from the working directory."),
      focus: optionalText("The task in hand, to pick the lessons and notes that bear on it."),
      max_tokens: z.int().min(50).default(1500),
    },
    aliases: { query: "focus", task: "focus" },
    async run(args, call) {
      const { access, signal } = call;
      const bytes = Math.min(call.budget, args.max_tokens * BYTES_PER_TOKEN);
      const terms = { access, signal, bytes, focus: args.focus.trim() };
      await catchUp(parts);
      const awaited = pendingNotice(parts, args.project, access);
      if (awaited) return clip(`# Session Briefing — ${args.project}\n${awaited}`, bytes);

      const own = await callerWorkplace(parts, call);
      const nowhere: Workplace = { folder: "", project: undefined, repository: undefined };
      if (!args.project || (await workplaceNamed(parts, args.project, call))) {
        const how = `\nProject inferred from ${own?.source}, ${own?.folder}.`;
        return (await compose(parts, own ?? nowhere, { how, asked: true }, terms)).text;
      }
      const project = parts.vault.project(args.project, access);
      // The repository's conversations from before it had a project belong to that project alone.
      const workplace = { ...(own?.project?.folder === project.folder ? own : nowhere), project };
      return (await compose(parts, workplace, { how: "", asked: true }, terms)).text;
    },
  });
}
