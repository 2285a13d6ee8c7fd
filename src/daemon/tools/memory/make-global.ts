/** Takes a lesson from its project to `_meta`, in one change that one undo takes back. */
import { HiveError } from "../../../common/errors.ts";
import type { ListedLesson } from "../../../common/protocol/memory.ts";
import { appendLessons, titleKey } from "../../memory/capture.ts";
import { lessonWithId } from "../../memory/lesson-list.ts";
import { encodeNote, PLAIN_FORM } from "../../text/encoding.ts";
import { formatLesson, lessonText, markSuperseded, parseLessons } from "../../text/markdown/lessons.ts";
import { asNote } from "../../vault/note.ts";
import type { Call } from "../tool.ts";
import { originOf, requireChangeable } from "../vault/edit-note.ts";
import { emptyLessonsFile, type LessonParts } from "./lesson-changes.ts";

/** The lesson keeps its date and its author. Unless `keepOriginal` is set, the project's own is retired. */
export async function makeGlobal(
  parts: LessonParts,
  call: Call,
  listed: ListedLesson,
  { keepOriginal }: { keepOriginal: boolean },
): Promise<void> {
  const { vault, lessons, writer, sharing } = parts;
  const meta = vault.projects(call.access).meta();
  const target = lessons.locate(meta.folder, call.access);
  if (target.path === listed.path) throw new HiveError("INVALID_REQUEST", "It already holds in every project.");
  requireChangeable(target, call);

  await writer.change([target.path, listed.path], originOf(call), async ([targetFile, sourceFile]) => {
    const [into, from] = [targetFile && asNote(targetFile), sourceFile && asNote(sourceFile)];
    const lesson = lessonWithId(parseLessons(from?.text ?? ""), listed);
    if (!from || lesson.superseded) throw new HiveError("STALE", "That lesson is retired. Restore it first.");
    const before = into?.text ?? (await emptyLessonsFile(parts, target.path));
    if (parseLessons(before).some((other) => !other.superseded && titleKey(other.title) === titleKey(lesson.title))) {
      throw new HiveError("INVALID_REQUEST", "A lesson for every project has that title. Edit or retire one of them.");
    }
    const formatted = formatLesson({ ...lessonText(lesson), author: lesson.author }, lesson.date);
    sharing.refuseSecrets(target.path, formatted);
    const added = encodeNote(appendLessons(before, [formatted]).text, into?.form ?? PLAIN_FORM);
    const left = keepOriginal ? from.text : markSuperseded(from.text, lesson, `${lesson.heading} in ${meta.name}`);
    return {
      files: [
        { path: target.path, before: targetFile, after: added },
        { path: listed.path, before: sourceFile, after: encodeNote(left, from.form) },
      ],
      subject: `capture_lesson ${meta.name} — make global ${lesson.heading}`,
      reply: `'${lesson.title}' now holds in every project.`,
    };
  });
}
