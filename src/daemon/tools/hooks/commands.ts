/** The daemon's side of `hive import` and `hive forget`. */
import { isAbsolute } from "node:path";
import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import { parseJson } from "../../../common/json.ts";
import type { ConversationFilter } from "../../../common/protocol/conversations.ts";
import { isUnrecorded } from "../../../common/protocol/hook.ts";
import {
  type ContextOutcome,
  type ContextRefusal,
  FORGET_TOOL,
  type ForgetOutcome,
  IMPORT_CONTEXT_TOOL,
  IMPORT_TOOL,
  type ImportTally,
} from "../../../common/protocol/import.ts";
import { maskSecrets } from "../../../common/secrets.ts";
import { conversationId, mayReadConversations } from "../../conversations/conversations.ts";
import { placeOf, projectToWrite, workplaceAt } from "../../memory/project-guess.ts";
import { withImportedText } from "../../text/imported-text.ts";
import { SECTIONS } from "../../vault/vault.ts";
import { composeNew } from "../../vault/write/frontmatter-rules.ts";
import { optionalText, type Services } from "../parts.ts";
import { type Call, defineTool, type Tool } from "../tool.ts";
import { editNote } from "../vault/edit-note.ts";

const LISTED = 20;
const DEADLINE_S = 600;

const FOR_COMMANDS = { toolset: "vault", effect: "write", commandOnly: true, keepsBudget: true } as const;
const preview = z.boolean().default(false);

const turn = z.object({ time: z.iso.datetime(), prompt: z.string(), answer: z.string(), files: z.array(z.string()) });
const imported = z.array(
  z.object({ host: z.string(), session: z.string(), cwd: z.string(), title: z.string(), turns: z.array(turn) }),
);

function requireConversations({ access }: Call): void {
  if (mayReadConversations(access)) return;
  throw new HiveError("FORBIDDEN", "Conversations may quote hidden notes. Run this without HIVE_HIDDEN_PATHS.");
}

function importTool({ settings, vault, conversations, recorder }: Services): Tool {
  return defineTool({
    ...FOR_COMMANDS,
    name: IMPORT_TOOL,
    description: "Add the turns of these conversations that are not yet there.",
    input: { conversations: z.string(), project: optionalText("Where they all belong."), preview },
    onlyReads: (args) => args.preview,
    deadlineS: () => DEADLINE_S,
    async run(args, call) {
      const offered = imported.safeParse(parseJson(args.conversations)).data;
      if (!offered) throw new HiveError("INVALID_REQUEST", "The conversations are malformed. Run `hive stop`.");
      const named = args.project ? { project: vault.project(args.project, call.access).folder } : {};
      const isOff = isUnrecorded(settings.noRecordIn, [named.project ?? ""], settings.home);
      const tally: ImportTally = { conversations: 0, turns: 0, known: 0, unrecorded: 0 };
      for (const { host, session, cwd, title, turns } of offered) {
        call.signal.throwIfAborted();
        const place = recorder.recordedPlace(cwd);
        if (!place || isOff) {
          tally.unrecorded++;
          continue;
        }
        const origin = { id: conversationId(host, session), host, title, ...place, ...named };
        const added = await conversations.merge(origin, turns, { dryRun: args.preview });
        tally[added > 0 ? "conversations" : "known"]++;
        tally.turns += added;
      }
      return JSON.stringify(tally);
    },
  });
}

function importContextTool(parts: Services): Tool {
  const { vault, settings, recorder } = parts;
  const refusal = (skipped: string) => JSON.stringify({ skipped } satisfies ContextRefusal);
  return defineTool({
    ...FOR_COMMANDS,
    name: IMPORT_CONTEXT_TOOL,
    description: "Put a file's text into the context note of the project that its folder belongs to.",
    input: {
      name: z.string(),
      text: z.string(),
      cwd: z.string(),
      memory: z.boolean(),
      project: optionalText("In place of cwd."),
      preview,
    },
    onlyReads: (args) => args.preview,
    async run(args, call) {
      const { access } = call;
      const workplace = workplaceAt(args.cwd, vault, access);
      const { repository } = workplace;
      if (args.memory && !recorder.recordedPlace(args.cwd)) return refusal("recording is off in its project");
      // `_meta` would tell it in every project.
      if (args.memory && !args.project && !workplace.project && !repository) {
        const cause = args.cwd ? `it belongs to ${args.cwd}, which is no repository` : "its project is unknown";
        return refusal(`${cause}, so name a project with --project`);
      }
      const own = projectToWrite(workplace, vault.projects(access));
      const project = args.project ? { ...vault.project(args.project, access), isNew: false } : own;
      // Another repository's file must not take the place of the project's own of that name.
      const name = repository && project.folder !== own.folder ? `${repository.name}/${args.name}` : args.name;
      const location = project.isNew
        ? vault.locate({ project: "", path: `./${project.folder}/${SECTIONS.get("context")}` }, access)
        : vault.locate({ project: `./${project.folder}`, path: "", section: "context" }, access);
      const { path, label } = location;
      const merge = (text = composeNew(path, "", "", settings.maxFrontmatterBytes).text) =>
        withImportedText(text, name, maskSecrets(args.text));
      const { change } = merge((await vault.read(path))?.text);
      if (!args.preview && change !== "none") {
        const subject = `import ${name} into ${label}`;
        await editNote(parts, call, location, {}, (note) => ({ text: merge(note?.text).text, summary: "", subject }));
      }
      return JSON.stringify({ note: path, change } satisfies ContextOutcome);
    },
  });
}

/** A project is named as in any tool, by a repository's name, or by the full path of a folder that one works in. */
function projectFilter({ vault }: Services, name: string | undefined, { access }: Call): ConversationFilter {
  if (!name || !/[/:\\]/.test(name) || !vault.exists()) return { project: name };
  if (isAbsolute(name)) return { place: placeOf(workplaceAt(name, vault, access)) };
  return { project: vault.projects(access).find(name) ?? name };
}

function forgetTool(parts: Services): Tool {
  const { conversations, recorder, sessions } = parts;
  const time = z.iso.datetime().optional();
  return defineTool({
    ...FOR_COMMANDS,
    name: FORGET_TOOL,
    description: "Remove the conversations that meet every condition, for good.",
    input: {
      ids: z.array(z.string()).optional(),
      project: z.string().min(1).optional(),
      since: time,
      until: time,
      preview,
    },
    onlyReads: (args) => args.preview,
    deadlineS: () => DEADLINE_S,
    async run({ preview: dryRun, project, ...rest }, call) {
      requireConversations(call);
      const ids = await recorder.forget({ ...rest, ...projectFilter(parts, project, call) }, { dryRun });
      // The reply to a write is kept in the journal, where no title may stay behind.
      const listed = dryRun ? ids : [];
      const latest = listed
        .flatMap((id) => conversations.summary(id) ?? sessions.summary(id) ?? [])
        .sort((a, b) => b.updated.localeCompare(a.updated))
        .slice(0, LISTED);
      return JSON.stringify({ ids, latest } satisfies ForgetOutcome);
    },
  });
}

export function conversationCommands(parts: Services): Tool[] {
  return [importTool(parts), importContextTool(parts), forgetTool(parts)];
}
