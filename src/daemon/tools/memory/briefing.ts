import * as z from "zod";
import { gatherBriefing } from "../../memory/briefing.ts";
import { guessProject } from "../../memory/project-guess.ts";
import { summarizeProjects } from "../../vault/listing.ts";
import type { Project } from "../../vault/projects.ts";
import { newsBlock, sharingBlock } from "../sharing/briefing-blocks.ts";
import { catchUp, notArrived } from "../sharing/pending-project.ts";
import { type Call, defineTool, type Tool } from "../tool.ts";
import { projectLines } from "../vault/list.ts";
import { optionalText, type VaultParts } from "../vault/parts.ts";
import { briefingBlocks, fitBlocks } from "./briefing-reply.ts";

/** No tokenizer is at hand. English runs to about four bytes a token. */
const BYTES_PER_TOKEN = 4;

export function briefingTool(parts: VaultParts): Tool {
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
      const awaited = notArrived(parts, args.project, access);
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
      // A briefing that nobody awaits must not use up the news.
      signal.throwIfAborted();
      const folder = project.folder.normalize("NFC");
      const shared = [sharingBlock(sharing, access, folder), newsBlock(sharing, access, folder)];
      return fitBlocks(`# Session Briefing — ${project.name}${how}`, [...shared, ...briefingBlocks(briefing)], bytes);
    },
  });
}
