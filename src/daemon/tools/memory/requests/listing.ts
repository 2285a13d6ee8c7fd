/** Lists, finds and compares lessons for a person. */
import * as z from "zod";
import { LESSON_KINDS, META_PROJECT } from "../../../../common/protocol/lesson.ts";
import {
  LESSON_SORTS,
  LESSON_STATES,
  type ListedLesson,
  type ProjectChoice,
} from "../../../../common/protocol/memory.ts";
import { looseName } from "../../../../common/wording.ts";
import { mayReadConversations } from "../../../conversations/conversations.ts";
import { LESSON_COMPARERS, meetsFilter, noSuchProject, projectChoice } from "../../../memory/lesson-list.ts";
import type { LessonFiles } from "../../../memory/lessons.ts";
import { folderForPlace } from "../../../memory/proposer.ts";
import { RELEVANCE } from "../../../search/retrieval.ts";
import type { SimilarLessons } from "../../../search/similar.ts";
import type { Call } from "../../tool.ts";
import { id, paging, query, type RequestParts, type RequestTable, request } from "./request.ts";

/** A query is answered from this many of the best passages. */
export const MAX_MATCHES = 200;
/** How long a person's search waits for a model that is not loaded, before words answer alone. */
export const MODEL_WAIT_MS = 5000;
const SHOWN_PAIRS = 20;

const filter = {
  query,
  project: z.string().max(4096).optional(),
  kind: z.enum(LESSON_KINDS).optional(),
  author: z.string().max(500).optional(),
  since: z.iso.date().optional(),
  until: z.iso.date().optional(),
  used: z.boolean().optional(),
  state: z.enum(LESSON_STATES).optional(),
  sort: z.enum(LESSON_SORTS).optional(),
};

function projectsOf(lessons: readonly ListedLesson[]): ProjectChoice[] {
  const byFolder = new Map(lessons.map(({ project }) => [project.folder, project]));
  return [...byFolder.values()].sort((a, b) => a.name.localeCompare(b.name));
}

/** The index names a lesson by its file and the line of its heading. */
function finderOf(lessons: readonly ListedLesson[]) {
  const byPlace = new Map(lessons.map((lesson) => [`${lesson.line} ${lesson.path}`, lesson]));
  return (path: string, line: number) => byPlace.get(`${line} ${path}`);
}

export function listingRequests({ vault, index, lister, review, conversations }: RequestParts) {
  function folderNamed(name: string, withLessons: readonly ProjectChoice[], { access }: Call): string {
    if (name === META_PROJECT) return vault.projects(access).meta().folder;
    const exact = withLessons.find(({ folder }) => folder === name)?.folder ?? vault.projects(access).find(name);
    const folder = exact ?? withLessons.find((project) => looseName(project.name) === looseName(name))?.folder;
    if (folder !== undefined) return folder;
    throw noSuchProject(name, withLessons);
  }

  /** Those of `lessons` that bear on the text, the best first. */
  async function matching(text: string, lessons: readonly ListedLesson[], { access, signal }: Call) {
    if (lessons.length === 0) return [];
    const paths = [...new Set(lessons.map(({ path }) => path))];
    const kinds = [...new Set(lessons.map(({ kind }) => kind))];
    const live = lessons.every(({ retired }) => retired === null) || undefined;
    const { hits } = await index.retrieve(
      text,
      { access, paths, kinds, live },
      { limit: MAX_MATCHES, minRelevance: RELEVANCE.recall, waitMs: MODEL_WAIT_MS, signal },
    );
    const lessonAt = finderOf(lessons);
    return hits.flatMap(({ path, firstLine }) => lessonAt(path, firstLine) ?? []);
  }

  let compared: { state: string; pairs: Promise<SimilarLessons[]> } | undefined;

  /** Comparing reads every lesson, so the result is kept until a file, the index or a vector changes. */
  function similarAmong({ notes }: LessonFiles, { access, signal }: Call): Promise<SimilarLessons[]> {
    const files = notes.map(({ path, version }) => [path, version]);
    const state = JSON.stringify([files, index.sources.vault.index.progress?.edits, index.sources.status().embedded]);
    if (compared?.state !== state) {
      compared = { state, pairs: index.similarLessons("", access, signal) };
      compared.pairs.catch(() => {
        compared = undefined;
      });
    }
    return compared.pairs;
  }

  return {
    listLessons: request("read", { ...filter, ...paging }, async (asked, call) => {
      const { listed, files } = await lister.all(call.access, call.signal);
      const projects = projectsOf(listed);
      const project = asked.project ? folderNamed(asked.project, projects, call) : undefined;
      const passing = listed.filter(meetsFilter({ ...asked, project }));
      const found = asked.query ? await matching(asked.query, passing, call) : passing;
      if (asked.sort || !asked.query) found.sort(LESSON_COMPARERS[asked.sort ?? "newest"]);
      return {
        items: found.slice(asked.offset, asked.offset + asked.limit),
        total: found.length,
        stored: listed.length,
        projects,
        machines: [...new Set(listed.flatMap(({ author }) => author?.machine ?? []))].sort(),
        notices: [
          ...files.unreadable.map((path) => `${path} cannot be read, so its lessons are missing.`),
          ...(files.partial ? ["The vault is still being indexed, so some lessons may be missing."] : []),
        ],
      };
    }),

    listDuplicates: request("read", {}, async (_params, call) => {
      const { listed, files } = await lister.all(call.access, call.signal);
      const lessonAt = finderOf(listed.filter(({ retired }) => retired === null));
      const pairs: [ListedLesson, ListedLesson][] = [];
      for (const { path, lines } of await similarAmong(files, call)) {
        const [a, b] = lines.map((line) => lessonAt(path, line));
        if (!a || !b || review.areDistinct([a.id, b.id])) continue;
        pairs.push(LESSON_COMPARERS.oldest(a, b) < 0 ? [a, b] : [b, a]);
      }
      return { items: pairs.slice(0, SHOWN_PAIRS), total: pairs.length };
    }),

    listProjects: request("read", { conversation: id.optional() }, ({ conversation }, { access }) => {
      const projects = vault.projects(access);
      const meta = projects.meta().folder;
      const place = conversation && mayReadConversations(access) ? conversations.summary(conversation) : undefined;
      const first = place ? [folderForPlace(place, vault, access)] : [];
      const folders = new Set([...first, meta, ...projects.all().map(({ folder }) => folder)]);
      return [...folders].map((folder) => projectChoice(folder, meta));
    }),
  } satisfies Partial<RequestTable>;
}
