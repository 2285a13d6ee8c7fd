/** The dialog in which a lesson is written, edited, merged or approved. */
import { useState } from "preact/hooks";
import { LESSON_KINDS, type LessonText } from "../../../common/protocol/lesson.ts";
import type { Outcome, Remembered } from "../../../common/protocol/memory.ts";
import { Choice, FormDialog, projectLabel } from "./controls.tsx";
import { useAnswer } from "./daemon.ts";

const FIELDS = [
  ["lead", "Text"],
  ["context", "Context"],
  ["problem", "Problem"],
  ["solution", "Solution"],
  ["why", "Why"],
] as const;

export const KIND_OPTIONS = LESSON_KINDS.map(
  (kind) => [kind, kind.replace(/^./, (first) => first.toUpperCase())] as const,
);

export interface LessonForm {
  title: string;
  action: string;
  initial: LessonText;
  /** Lets the person pick the project. The first choice is `folder`, or else the conversation's own. */
  place?: { conversation?: string; folder?: string | undefined };
  save(lesson: LessonText, project: string | undefined): Promise<Outcome | Remembered>;
}

function ProjectField(props: { conversation?: string; value: string | undefined; onChange(folder: string): void }) {
  const { data = [] } = useAnswer("listProjects", { conversation: props.conversation });
  const options = data.map((project) => [project.folder, projectLabel(project)] as const);
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: Choice is a select.
    <label>
      Project
      <Choice
        label="Project"
        value={props.value ?? data[0]?.folder ?? ""}
        options={options}
        onChange={props.onChange}
      />
    </label>
  );
}

export function LessonDialog({ form, onClose }: { form: LessonForm; onClose(): void }) {
  const { title, action, initial, place, save } = form;
  const [lesson, setLesson] = useState(initial);
  const [tags, setTags] = useState(initial.tags.join(" "));
  const [folder, setFolder] = useState(place?.folder);
  const change = (part: Partial<LessonText>) => setLesson((before) => ({ ...before, ...part }));

  async function submit(): Promise<Outcome> {
    const typed = tags.split(/[\s,]+/).filter(Boolean);
    const outcome = await save({ ...lesson, tags: typed }, folder === undefined ? undefined : `./${folder}`);
    if ("saved" in outcome && !outcome.saved) throw new Error(outcome.message);
    return outcome;
  }

  return (
    <FormDialog title={title} action={action} submit={submit} onClose={onClose}>
      <label>
        Title
        <input
          required
          dir="auto"
          value={lesson.title}
          onInput={(event) => change({ title: event.currentTarget.value })}
        />
      </label>
      <div class="pair">
        {/* biome-ignore lint/a11y/noLabelWithoutControl: Choice is a select. */}
        <label>
          Kind
          <Choice label="Kind" value={lesson.kind} options={KIND_OPTIONS} onChange={(kind) => change({ kind })} />
        </label>
        {place && <ProjectField conversation={place.conversation} value={folder} onChange={setFolder} />}
      </div>
      {FIELDS.filter(([name]) => initial[name] || (name !== "lead" && name !== "why")).map(([name, label]) => (
        <label key={name}>
          {label}
          <textarea
            rows={2}
            dir="auto"
            value={lesson[name]}
            onInput={(event) => change({ [name]: event.currentTarget.value })}
          />
        </label>
      ))}
      <label>
        Tags
        <input value={tags} onInput={(event) => setTags(event.currentTarget.value)} />
      </label>
    </FormDialog>
  );
}
