/** The project that a call means when it names none, or names a repository that has no project yet. */

import { HiveError } from "../../../common/errors.ts";
import { META_PROJECT } from "../../../common/protocol/lesson.ts";
import { looseName } from "../../../common/wording.ts";
import { projectToWrite, type Workplace, workplaceAt } from "../../memory/project-guess.ts";
import type { Project } from "../../vault/projects.ts";
import { SECTIONS } from "../../vault/vault.ts";
import type { Services } from "../parts.ts";
import type { Call, Reply, Tool } from "../tool.ts";

type Parts = Pick<Services, "vault">;

/** `source` says where the folder came from, such as "the working directory". */
export type CallerWorkplace = Workplace & { source: string };

/** Of the host's roots and then its working directory, the first with a project, or else the first in a repository. */
export async function callerWorkplace(
  { vault }: Parts,
  { caller, access }: Pick<Call, "caller" | "access">,
): Promise<CallerWorkplace | undefined> {
  const clues = ((await caller.roots?.()) ?? []).map((folder) => ({ folder, source: "the host's root" }));
  if (caller.cwd) clues.push({ folder: caller.cwd, source: "the working directory" });
  const places = clues.map(({ folder, source }) => ({ ...workplaceAt(folder, vault, access), source }));
  return places.find(({ project }) => project) ?? places.find(({ repository }) => repository) ?? places[0];
}

/** The caller's workplace, if `name` is no project but is what the caller's repository is called. */
export async function workplaceNamed(parts: Parts, name: string, call: Call): Promise<CallerWorkplace | undefined> {
  if (name === META_PROJECT || parts.vault.projects(call.access).find(name) !== undefined) return undefined;
  const workplace = await callerWorkplace(parts, call);
  const wanted = looseName(name.split(/[:/\\]/).at(-1) ?? "");
  return workplace?.repository?.names.some((own) => looseName(own) === wanted) ? workplace : undefined;
}

export interface ChosenProject extends Project {
  /** Its folder does not exist yet. */
  isNew: boolean;
  /** What to tell the caller once something was written there, or "" if the caller named it. */
  remark: string;
}

/** A name that is neither a project nor the caller's repository is refused, since it is most likely misspelt. */
export async function chooseProject(parts: Parts, name: string, call: Call): Promise<ChosenProject> {
  const projects = parts.vault.projects(call.access);
  const workplace = name ? await workplaceNamed(parts, name, call) : await callerWorkplace(parts, call);
  if (name && !workplace) return { ...projects.get(name), isNew: false, remark: "" };
  const project = projectToWrite(workplace, projects);
  if (project.isNew) {
    return { ...project, remark: `Created project '${project.name}' for this repository, in ${project.folder}/.` };
  }
  const remark = workplace?.project
    ? `Project '${project.name}' was inferred from ${workplace.source}.`
    : `No project matches the working directory, so this is in ${META_PROJECT}, and holds in every project.`;
  return { ...project, remark };
}

/** A read keeps its first text for the note alone. */
export function withRemark(reply: Reply, remark: string, apart = false): Reply {
  if (!remark) return reply;
  if (typeof reply === "string") return `${reply}\n${remark}`;
  const [first, ...rest] = reply.texts;
  return { ...reply, texts: apart ? [...reply.texts, remark] : [`${first}\n${remark}`, ...rest] };
}

/**
 * Lets a tool that takes `project`, `path` and `section` work without set-up. The tool itself says when it lacks a
 * project, by refusing the call, so every call that works without one keeps its meaning.
 */
export function inferringProject(parts: Parts, tool: Tool): Tool {
  return {
    ...tool,
    async run(args, call) {
      try {
        return await tool.run(args, call);
      } catch (refusal) {
        const [name = "", path = "", section = ""] = [args.project, args.path, args.section].map((value) =>
          typeof value === "string" ? value : "",
        );
        const code = refusal instanceof HiveError && refusal.code;
        const lacksProject = name
          ? code === "NOT_FOUND" && (await workplaceNamed(parts, name, call)) !== undefined
          : code === "INVALID_REQUEST" && path === "" && section !== "";
        if (!lacksProject) throw refusal;
        const project = await chooseProject(parts, name, call);
        if (project.name === META_PROJECT) throw refusal;
        const reads = tool.effect === "read";
        if (!project.isNew) {
          return withRemark(await tool.run({ ...args, project: project.name }, call), project.remark, reads);
        }
        if (reads) {
          const cure = "The first capture_lesson, or vault_write with a section, creates it.";
          throw new HiveError("NOT_FOUND", `This repository has no project yet. ${cure}`);
        }
        const file = path || SECTIONS.get(section.toLowerCase());
        if (!file) throw refusal;
        const spelt = file.startsWith(`${project.folder}/`) ? file : `${project.folder}/${SECTIONS.get(file) ?? file}`;
        return withRemark(await tool.run({ ...args, project: "", path: `./${spelt}` }, call), project.remark);
      }
    },
  };
}
