/** Gathers what an assistant should know when a conversation starts. */
import { HiveError } from "../../common/errors.ts";
import type { Place } from "../../common/protocol/conversations.ts";
import { localDate } from "../../common/time.ts";
import { type Conversations, mayReadConversations } from "../conversations/conversations.ts";
import type { SearchIndex } from "../search/search-index.ts";
import type { Selects } from "../search/structured/selects.ts";
import { openTaskLines } from "../text/markdown/tasks.ts";
import type { Access } from "../vault/access.ts";
import type { CommitScheduler } from "../vault/git/commit-scheduler.ts";
import { LESSONS_FILE } from "../vault/paths.ts";
import type { Project } from "../vault/projects.ts";
import type { Vault } from "../vault/vault.ts";
import { titleKey } from "./capture.ts";
import type { BestLesson, Lessons } from "./lessons.ts";
import type { SectionUsage } from "./section-usage.ts";

const COMMITS = 5;
const RELATED_NOTES = 5;

export interface BriefingSources {
  conversations: Conversations;
  vault: Vault;
  index: SearchIndex;
  selects: Selects;
  commits: CommitScheduler;
  lessons: Lessons;
  sectionUsage: SectionUsage;
}

export interface BriefingRequest {
  /** Without one, the briefing holds what is true everywhere, and the conversations of the place. */
  project: Project | undefined;
  place: Place;
  /** The conversation that the briefing is for. */
  exceptConversation?: string | undefined;
  focus: string;
  access: Access;
  signal: AbortSignal;
}

/** A project's lesson beats `_meta`'s of the same title, and comes first unless the other fits the focus better. */
function joined(own: readonly BestLesson[], everywhere: readonly BestLesson[]) {
  const titles = new Set(own.map(({ lesson }) => titleKey(lesson.title)));
  const added = everywhere.filter(({ lesson }) => !titles.has(titleKey(lesson.title)));
  return [
    ...own.map((found) => ({ ...found, everywhere: false })),
    ...added.map((found) => ({ ...found, everywhere: true })),
  ].sort((a, b) => b.fit - a.fit);
}

export async function gatherBriefing(
  { vault, index, selects, commits, lessons, sectionUsage, conversations }: BriefingSources,
  request: BriefingRequest,
) {
  const { project, place, focus, access, signal } = request;
  const meta = vault.projects(access).meta().folder;
  const folder = project?.folder ?? meta;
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

  async function sectionOf(projectFolder: string, section: string) {
    const name = `./${projectFolder}`;
    if (vault.projects(access).find(name) === undefined) return undefined;
    const { kind, path } = vault.locate({ project: name, path: "", section }, access);
    return kind === "file" ? vault.read(path) : undefined;
  }

  async function related() {
    if (!focus) return [];
    const search = {
      text: focus,
      filter: { folders: [project?.folder ?? ""] },
      access,
      limit: RELATED_NOTES + 1,
      signal,
    };
    const { hits } = await index.search({ ...search, mode: "ranked" });
    return hits.filter(({ path }) => path !== `${folder}/${LESSONS_FILE}`).slice(0, RELATED_NOTES);
  }

  const [recent = [], context, metaContext, tasks, own = [], everywhere = [], notes = [], census, due = []] =
    await Promise.all([
      project && orNothing(() => commits.queries.recent(folder, COMMITS, access)),
      folder === meta ? undefined : orNothing(() => sectionOf(folder, "context")),
      orNothing(() => sectionOf(meta, "context")),
      orNothing(() => sectionOf(folder, "tasks")),
      folder === meta ? undefined : orNothing(() => lessons.best(folder, { focus, access, signal })),
      orNothing(() => lessons.best(meta, { focus, access, signal })),
      orNothing(related),
      project && orNothing(() => index.census(folder, access, signal)),
      orNothing(() => selects.dueTasks({ folder: project?.folder ?? "", until: localDate() }, access, signal)),
    ]);
  if (commits.status().problem) problems.push("Commits are held up; vault_health says why.");
  const scores = sectionUsage.forBriefing(folder);
  const lessonsFirst = (scores.get("lessons") ?? 0) > (scores.get("tasks") ?? 0);
  return {
    context,
    metaContext,
    conversation: mayReadConversations(access) ? conversations.last(place, request.exceptConversation) : undefined,
    tasks: tasks ? openTaskLines(tasks.text) : [],
    due,
    lessons: joined(own, everywhere),
    lessonsFirst,
    notes,
    commits: recent,
    census: census && { ...census, partial: index.status().indexing },
    problems: [...new Set(problems)],
  };
}

export type Briefing = Awaited<ReturnType<typeof gatherBriefing>>;
