/** Gathers what an assistant should know of a project when a conversation starts. */
import { HiveError } from "../../common/errors.ts";
import type { SearchIndex } from "../search/search-index.ts";
import { openTaskLines } from "../text/markdown/tasks.ts";
import type { Access } from "../vault/access.ts";
import type { CommitScheduler } from "../vault/git/commit-scheduler.ts";
import { LESSONS_FILE } from "../vault/paths.ts";
import type { Project } from "../vault/projects.ts";
import type { Vault } from "../vault/vault.ts";
import type { Lessons } from "./lessons.ts";
import type { SectionUsage } from "./section-usage.ts";

const COMMITS = 5;
const RELATED_NOTES = 5;

interface Sources {
  vault: Vault;
  index: SearchIndex;
  commits: CommitScheduler;
  lessons: Lessons;
  sectionUsage: SectionUsage;
}

export interface BriefingRequest {
  project: Project;
  focus: string;
  access: Access;
  signal: AbortSignal;
}

export async function gatherBriefing(
  { vault, index, commits, lessons, sectionUsage }: Sources,
  request: BriefingRequest,
) {
  const { project, focus, access, signal } = request;
  const { folder } = project;
  const problems: string[] = [];

  /** A source that cannot be read loses only its own block, and the rest of the briefing is still made. */
  async function orNothing<T>(gather: () => Promise<T>): Promise<T | undefined> {
    try {
      return await gather();
    } catch (error) {
      if (!(error instanceof HiveError) || signal.aborted) throw error;
      problems.push(error.message);
      return undefined;
    }
  }

  async function tasks(): Promise<string[]> {
    const { kind, path } = vault.locate({ project: `./${folder}`, path: "", section: "tasks" }, access);
    const note = kind === "file" ? await vault.read(path) : undefined;
    return note ? openTaskLines(note.text) : [];
  }

  async function related() {
    if (!focus) return [];
    const search = { text: focus, filter: { folders: [folder] }, access, limit: RELATED_NOTES + 1, signal };
    const { hits } = await index.search({ ...search, mode: "ranked" });
    return hits.filter(({ path }) => path !== `${folder}/${LESSONS_FILE}`).slice(0, RELATED_NOTES);
  }

  const [recent = [], openTasks = [], best = [], notes = [], census] = await Promise.all([
    orNothing(() => commits.queries.recent(folder, COMMITS, access)),
    orNothing(tasks),
    orNothing(() => lessons.best(folder, { focus, access })),
    orNothing(related),
    orNothing(() => index.census(folder, access, signal)),
  ]);
  if (index.status().indexing) problems.push("The vault is still being indexed, so these counts are partial.");
  if (commits.status().problem) problems.push("Commits are held up; vault_health says why.");
  const scores = sectionUsage.forBriefing(folder);
  const lessonsFirst = (scores.get("lessons") ?? 0) > (scores.get("tasks") ?? 0);
  return {
    tasks: openTasks,
    lessons: best,
    lessonsFirst,
    notes,
    commits: recent,
    census,
    problems: [...new Set(problems)],
  };
}

export type Briefing = Awaited<ReturnType<typeof gatherBriefing>>;
