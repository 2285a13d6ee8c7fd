/** The changes to lessons files that capture_lesson, the commands and the memory page share. */
import { HiveError } from "../../../common/errors.ts";
import type { LessonAuthor, LessonText } from "../../../common/protocol/lesson.ts";
import type { ListedLesson } from "../../../common/protocol/memory.ts";
import { localDate } from "../../../common/time.ts";
import {
  type Added,
  type Candidate,
  type Capture,
  planCapture,
  planRestore,
  planRetire,
  planRewrite,
} from "../../memory/capture.ts";
import { lessonWithId } from "../../memory/lesson-list.ts";
import { findRecurrences } from "../../memory/recurrence.ts";
import { thisMachine } from "../../notebook/author.ts";
import { formatLesson, type Lesson, parseLessons } from "../../text/markdown/lessons.ts";
import type { Project } from "../../vault/projects.ts";
import { composeNew } from "../../vault/write/frontmatter-rules.ts";
import type { Services } from "../parts.ts";
import type { Call, Reply } from "../tool.ts";
import { editNote } from "../vault/edit-note.ts";

export type LessonParts = Parameters<typeof editNote>[0] & Pick<Services, "vault" | "index" | "lessons" | "sharing">;

function authorOf({ settings }: LessonParts, { caller }: Call): LessonAuthor {
  return { machine: settings.notebookAuthor || thisMachine(), host: caller.name };
}

function warnings({ heading, corrupted, resembles }: Added): string[] {
  return [
    corrupted &&
      `Warning: '${heading}' seems to hold leaked tool-call XML, and is marked POSSIBLE_CORRUPTION. Check it, and mend it with vault_patch.`,
    resembles &&
      `Warning: possible recurrence. '${heading}' is similar to '${resembles.heading}' (${Math.round(resembles.similarity * 100)}% alike). If it replaces that lesson, call again with this title and supersedes set to that heading.`,
  ].flatMap((warning) => warning || []);
}

/** `remarks` say what was left out before the file was looked at. */
function formatCapture({ added, existing, retired }: Capture, path: string, remarks: readonly string[]): string {
  const titles = added.map(({ title }) => `'${title}'`).join(", ");
  return [
    added.length > 0 && `Captured ${added.length === 1 ? "lesson" : `${added.length} lessons:`} ${titles} in ${path}.`,
    ...existing.map(({ heading, superseded }) =>
      superseded
        ? `Skipped: the lesson '${heading}' says the same, and was retired. If the user wants it back, use restore.`
        : `Skipped: the lesson '${heading}' already exists. To correct it, send the new text with supersedes.`,
    ),
    retired && `Superseded '${retired}'.`,
    ...remarks,
    ...added.flatMap(warnings),
  ]
    .filter(Boolean)
    .join("\n");
}

/** What a lessons file starts with, where none was ever deleted. */
export async function emptyLessonsFile({ settings, lessons }: LessonParts, path: string): Promise<string> {
  await lessons.requireNeverDeleted(path);
  return composeNew(path, "\n# Lessons\n", "lesson", settings.maxFrontmatterBytes).text;
}

export async function captureLessons(
  parts: LessonParts,
  call: Call,
  project: Project,
  { candidates, supersedes = "", remarks = [] }: { candidates: Candidate[]; supersedes?: string; remarks?: string[] },
): Promise<Pick<Capture, "added" | "existing"> & { reply: Reply }> {
  const { lessons } = parts;
  const location = lessons.locate(project.folder, call.access);
  const { path } = location;
  parts.sharing.refuseSecrets(path, candidates.map((candidate) => formatLesson(candidate, localDate())).join("\n"));
  const alike = await findRecurrences(parts.index, candidates, { ...call, path, date: localDate() });
  const signed = candidates.map((candidate, at) => ({
    ...candidate,
    author: authorOf(parts, call),
    resembles: alike[at],
  }));
  let added: Added[] = [];
  let existing: Capture["existing"] = [];
  const reply = await editNote(parts, call, location, { commit: true }, async (note) => {
    const before = note?.text ?? (await emptyLessonsFile(parts, path));
    const capture = planCapture(before, signed, localDate(), supersedes);
    const summary = formatCapture(capture, path, remarks);
    ({ added, existing } = capture);
    const single = added.length === 1 ? added[0]?.title : undefined;
    const what = single ?? (capture.retired ? `supersede ${capture.retired}` : `${added.length} lessons`);
    return { text: capture.text, summary, subject: `capture_lesson ${project.name} — ${what}` };
  });
  lessons.captured(path, added);
  return { reply, added, existing };
}

/** Applies `change` to a lessons file that exists. `what` ends the commit's subject. */
function changeLessons(
  parts: LessonParts,
  call: Call,
  project: Project,
  change: (text: string, lessons: Lesson[]) => { text: string; summary: string; what: string },
): Promise<Reply> {
  return editNote(parts, call, parts.lessons.locate(project.folder, call.access), { commit: true }, (note) => {
    if (!note) throw new HiveError("NOT_FOUND", `Nothing was written: project '${project.name}' has no lessons.`);
    const { text, summary, what } = change(note.text, parseLessons(note.text));
    return { text, summary, subject: `capture_lesson ${project.name} — ${what}` };
  });
}

/** `pick` chooses among the file's lessons as they are when it is this change's turn. */
export function retireLessons(
  parts: LessonParts,
  call: Call,
  project: Project,
  pick: (lessons: Lesson[]) => Lesson[],
): Promise<Reply> {
  return changeLessons(parts, call, project, (text, lessons) => {
    const picked = pick(lessons).filter(({ superseded }) => !superseded);
    const heading = picked[0]?.heading;
    return {
      text: planRetire(text, picked, localDate(), authorOf(parts, call)),
      summary: heading
        ? `Retired '${heading}'. It stays in the file, and can be restored.`
        : "That lesson is already retired.",
      what: `retire ${heading}`,
    };
  });
}

export function restoreLesson(
  parts: LessonParts,
  call: Call,
  project: Project,
  pick: (lessons: Lesson[]) => Lesson | undefined,
): Promise<Reply> {
  return changeLessons(parts, call, project, (before, lessons) => {
    const lesson = pick(lessons);
    if (!lesson?.superseded) return { text: before, summary: "That lesson is not retired.", what: "" };
    const { text, displaced } = planRestore(before, lesson);
    const summary = [`Restored '${lesson.heading}'.`, ...displaced.map((heading) => `Superseded '${heading}'.`)];
    return { text, summary: summary.join("\n"), what: `restore ${lesson.heading}` };
  });
}

/** Gives `keep` the text `changed`, retires `drop` in its favour, or both. The two are lessons of one file. */
export function rewriteLessons(
  parts: LessonParts,
  call: Call,
  { keep, drop, changed }: { keep: ListedLesson; drop?: ListedLesson; changed: LessonText | undefined },
): Promise<Reply> {
  if (changed) parts.sharing.refuseSecrets(keep.path, formatLesson(changed, keep.date));
  return changeLessons(parts, call, keep.project, (before, lessons) => {
    const kept = lessonWithId(lessons, keep);
    const text = planRewrite(before, kept, changed, drop && lessonWithId(lessons, drop));
    return { text, summary: `Saved '${kept.heading}'.`, what: `${drop ? "merge into" : "edit"} ${kept.heading}` };
  });
}
