/** Every lesson of the vault as a person sees it, retired ones included. Looking at one here is no read. */

import { createHash } from "node:crypto";
import { posix } from "node:path";
import { HiveError } from "../../common/errors.ts";
import { authorText, type LessonText, META_PROJECT } from "../../common/protocol/lesson.ts";
import type { LessonFilter, ListedLesson, ProjectChoice } from "../../common/protocol/memory.ts";
import { inSlices } from "../async/slices.ts";
import { foldName } from "../text/characters.ts";
import { type Lesson, lessonText, parseLessons } from "../text/markdown/lessons.ts";
import { didYouMean } from "../text/matching/did-you-mean.ts";
import type { Access } from "../vault/access.ts";
import type { Note } from "../vault/note.ts";
import { parentOf } from "../vault/paths.ts";
import type { Vault } from "../vault/vault.ts";
import type { LessonFiles, Lessons } from "./lessons.ts";

const ID_LENGTH = 10;

interface Identified {
  id: string;
  lesson: Lesson;
  text: LessonText;
}

/** An id survives retiring, restoring and changes to other lessons. Lessons with one text differ by their order. */
function identify(path: string, lessons: readonly Lesson[]): Identified[] {
  const seen = new Map<string, number>();
  return lessons.map((lesson) => {
    const text = lessonText(lesson);
    const content = JSON.stringify([path, lesson.date, lesson.author, text]);
    const earlier = seen.get(content) ?? 0;
    seen.set(content, earlier + 1);
    const id = createHash("sha256").update(`${earlier}${content}`).digest("hex").slice(0, ID_LENGTH);
    return { id, lesson, text };
  });
}

function noSuchLesson(): HiveError {
  return new HiveError("NOT_FOUND", "No lesson has that id. It may have been edited since: look at the list again.");
}

/** The lesson with this id among those that its file has now. */
export function lessonWithId(lessons: readonly Lesson[], { id, path }: Pick<ListedLesson, "id" | "path">): Lesson {
  const found = identify(path, lessons).find((each) => each.id === id);
  if (!found) throw noSuchLesson();
  return found.lesson;
}

export function projectChoice(folder: string, metaFolder: string): ProjectChoice {
  return { folder, name: folder === metaFolder ? META_PROJECT : posix.basename(folder) || "." };
}

export function noSuchProject(name: string, known: readonly Pick<ProjectChoice, "folder">[]): HiveError {
  const names = known.map(({ folder }) => posix.basename(folder));
  const hint = didYouMean(name, names) || (names.length > 0 ? ` Try ${names.slice(0, 20).join(", ")}.` : "");
  return new HiveError("NOT_FOUND", `There is no project '${name}'.${hint}`);
}

const newestFirst = (a: ListedLesson, b: ListedLesson) =>
  Number(a.date < b.date) - Number(a.date > b.date) || b.line - a.line;

export const LESSON_COMPARERS = {
  newest: newestFirst,
  oldest: (a: ListedLesson, b: ListedLesson) => newestFirst(b, a),
  reads: (a: ListedLesson, b: ListedLesson) => b.reads - a.reads || newestFirst(a, b),
};

/** Applies all of the filter but its query. Its `project` must be a folder. */
export function meetsFilter({ project, kind, author, since, until, used, state = "live" }: LessonFilter) {
  const wanted = author && foldName(author);
  const isBy = (by: ListedLesson["author"]) =>
    by !== null && [by.machine, by.host, authorText(by)].some((name) => foldName(name) === wanted);
  return (lesson: ListedLesson): boolean =>
    (state === "all" || (state === "retired") === (lesson.retired !== null)) &&
    (project === undefined || lesson.project.folder === project) &&
    (!kind || lesson.kind === kind) &&
    (!since || lesson.date >= since) &&
    (!until || lesson.date <= until) &&
    (used === undefined || used === lesson.reads > 0) &&
    (!wanted || isBy(lesson.author));
}

export class LessonLister {
  /** By path, for the version of each file that was last listed. */
  private readonly identified = new Map<string, { version: string; lessons: Identified[] }>();

  constructor(private readonly parts: { vault: Vault; lessons: Lessons }) {}

  async all(access: Access, signal: AbortSignal): Promise<{ listed: ListedLesson[]; files: LessonFiles }> {
    const files = await this.parts.lessons.files(access, signal);
    const metaFolder = this.parts.vault.projects(access).meta().folder;
    const byFile: ListedLesson[][] = [];
    await inSlices(files.notes, (note) => byFile.push(this.inNote(note, access, metaFolder)));
    return { listed: byFile.flat(), files };
  }

  async get(id: string, access: Access, signal: AbortSignal): Promise<ListedLesson> {
    const found = (await this.all(access, signal)).listed.find((lesson) => lesson.id === id);
    if (!found) throw noSuchLesson();
    return found;
  }

  async inProject(folder: string, access: Access): Promise<ListedLesson[]> {
    const note = await this.parts.lessons.read(folder, access);
    return note ? this.inNote(note, access, this.parts.vault.projects(access).meta().folder) : [];
  }

  private inNote(note: Note, access: Access, metaFolder: string): ListedLesson[] {
    const { path, version } = note;
    const cached = this.identified.get(path);
    const identified = cached?.version === version ? cached.lessons : identify(path, parseLessons(note.text));
    this.identified.set(path, { version, lessons: identified });
    const project = projectChoice(parentOf(path), metaFolder);
    const usage = this.parts.lessons.usage.of(project.folder);
    const writable = access.canWrite(path);
    return identified.map(({ id, lesson, text }) => {
      const use = usage.get(lesson.heading);
      return {
        id,
        ...text,
        path,
        line: lesson.line,
        project,
        date: lesson.date,
        author: lesson.author ?? null,
        retired: lesson.superseded ? lesson.retirement : null,
        reads: use?.reinforcements ?? 0,
        lastRead: use?.reinforcements ? use.lastUsed : null,
        writable,
      };
    });
  }
}
