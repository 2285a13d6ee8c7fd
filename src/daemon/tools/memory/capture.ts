import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import { LESSON_KINDS } from "../../../common/protocol/lesson.ts";
import { isNamed, liveNamed, retiredNamed } from "../../memory/capture.ts";
import { EXTRACTED_CHARACTERS, extractionRequest, readExtraction } from "../../memory/extraction.ts";
import { LESSON_ORDERS } from "../../memory/lesson-search.ts";
import { INITIAL_CONFIDENCE } from "../../memory/lesson-usage.ts";
import { oneLine, parseLessons } from "../../text/markdown/lessons.ts";
import type { Project } from "../../vault/projects.ts";
import { optionalText, type Services } from "../parts.ts";
import { type Call, defineTool, type Reply, type Tool } from "../tool.ts";
import { requireChangeable } from "../vault/edit-note.ts";
import { type ChosenProject, chooseProject, withRemark } from "./caller-project.ts";
import { lookUp } from "./find.ts";
import { captureLessons, type LessonParts, restoreLesson, retireLessons } from "./lesson-changes.ts";

const ALL_PROJECTS = "*";

const input = {
  project: optionalText("Omit to infer it. _meta holds everywhere. With find, * means all."),
  title: z.string().default(""),
  context: z.string().default(""),
  problem: z.string().default(""),
  solution: z.string().default(""),
  tags: z.array(z.string()).default([]),
  kind: z.enum(LESSON_KINDS).optional(),
  supersedes: optionalText("Title of a lesson that this one replaces or corrects."),
  retire: optionalText("Title of a lesson to withdraw."),
  restore: optionalText("Title of a retired one to bring back."),
  text: optionalText("Have the worker model extract lessons from this."),
  min_confidence: z.number().min(0).max(1).default(0.7),
  max_lessons: z.int().min(1).default(5),
  find: optionalText("Only look lessons up, as recall does."),
  rank_by: z.enum(LESSON_ORDERS).optional(),
};

type Arguments = z.output<z.ZodObject<typeof input>>;

function isLookup({ find }: Arguments): boolean {
  return find.trim() !== "";
}

/** The worker's lessons that are confident enough, and what to say of the rest. */
async function extract({ worker }: Pick<Services, "worker">, args: Arguments, signal: AbortSignal) {
  try {
    const request = extractionRequest(args.text, args.max_lessons);
    const { output } = await worker.chat({ ...request, task: "capture_lesson", signal });
    const { candidates, untitled } = readExtraction(output, args.max_lessons);
    const remarks = candidates
      .filter(({ confidence }) => confidence < args.min_confidence)
      .map(({ title, confidence }) => `Skipped: '${title}' has confidence ${confidence}, below min_confidence.`);
    if (untitled > 0) remarks.push(`Skipped: ${untitled} without a title.`);
    if (args.text.length > EXTRACTED_CHARACTERS) {
      remarks.push(`Only the first ${EXTRACTED_CHARACTERS} characters were read. Send the rest in another call.`);
    }
    return { candidates: candidates.filter(({ confidence }) => confidence >= args.min_confidence), remarks };
  } catch (error) {
    if (!(error instanceof HiveError && error.code.startsWith("MODEL_"))) throw error;
    const cure = "Nothing was written. Capture each lesson yourself, with title, context, problem and solution.";
    throw new HiveError(error.code, `${error.message} ${cure}`, { cause: error });
  }
}

type Parts = LessonParts & Pick<Services, "worker">;

async function capture(parts: Parts, args: Arguments, project: ChosenProject, call: Call): Promise<Reply> {
  if (args.text.trim() === "") {
    if (oneLine(args.title) === "") {
      throw new HiveError("INVALID_REQUEST", "A lesson needs a title. Give title, or else text or find.");
    }
    const candidates = [{ ...args, confidence: INITIAL_CONFIDENCE }];
    const { reply } = await captureLessons(parts, call, project, { candidates, supersedes: args.supersedes });
    return withRemark(reply, project.remark);
  }
  if (args.supersedes.trim() !== "") {
    throw new HiveError("INVALID_REQUEST", "supersedes needs one new lesson. Give title in place of text.");
  }
  // The text leaves the machine only if its lessons can be written.
  const location = parts.lessons.locate(project.folder, call.access);
  requireChangeable(location, call);
  await parts.lessons.requireNeverDeleted(location.path);
  const { candidates, remarks } = await extract(parts, args, call.signal);
  if (candidates.length === 0) return ["No lessons were extracted.", ...remarks].join("\n");
  const ofKind = candidates.map((candidate) => ({ ...candidate, kind: args.kind }));
  const { reply } = await captureLessons(parts, call, project, { candidates: ofKind, remarks });
  return withRemark(reply, project.remark);
}

/** A caller that named no project was told `_meta`'s lessons too, and may mean one of those. */
async function holderOf(parts: Parts, reference: string, project: Project, { access }: Call): Promise<Project> {
  for (const candidate of [project, parts.vault.projects(access).meta()]) {
    const note = await parts.lessons.read(candidate.folder, access);
    if (note && parseLessons(note.text).some((lesson) => isNamed(lesson, reference))) return candidate;
  }
  return project;
}

export function captureTool(parts: Parts): Tool {
  return defineTool({
    name: "capture_lesson",
    toolset: "vault",
    effect: "write",
    description:
      "Remember a lesson, decision or user preference for later conversations. A title is enough; add problem and solution if there are any. With find, look lessons up instead.",
    input,
    onlyReads: isLookup,
    async run(args, call) {
      const meta = parts.vault.projects(call.access).meta();
      const name = args.project.trim();
      if (name === ALL_PROJECTS) {
        if (isLookup(args)) return lookUp(parts, args, undefined, call);
        throw new HiveError("INVALID_REQUEST", "* works only with find. Leave project out, or use _meta for all.");
      }
      let project = await chooseProject(parts, name, call);
      if (isLookup(args)) {
        if (name) return lookUp(parts, args, [project.folder], call);
        return lookUp(parts, args, project.name === meta.name ? undefined : [project.folder, meta.folder], call);
      }

      const modes = [args.retire, args.restore, args.title + args.text + args.supersedes];
      if (modes.filter((given) => given.trim() !== "").length > 1) {
        const cure = "To replace a lesson, give title and supersedes.";
        throw new HiveError("INVALID_REQUEST", `Give only one of retire, restore and a new lesson. ${cure}`);
      }
      const earlier = args.retire.trim() || args.restore.trim() || args.supersedes.trim();
      if (earlier && !name && (await holderOf(parts, earlier, project, call)).folder !== project.folder) {
        project = { ...meta, isNew: false, remark: "" };
      }
      if (args.retire.trim()) return retireLessons(parts, call, project, (all) => liveNamed(all, earlier, "retire"));
      if (args.restore.trim()) return restoreLesson(parts, call, project, (all) => retiredNamed(all, earlier));
      return capture(parts, args, project, call);
    },
  });
}
