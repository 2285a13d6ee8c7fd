/** One lesson, or one proposal, as the lists show it. */
import type { ComponentChildren } from "preact";
import type { LessonText } from "../../../common/protocol/lesson.ts";
import { type ListedLesson, labelledTexts, provenance } from "../../../common/protocol/memory.ts";
import { Facts, projectLabel } from "./controls.tsx";

/** Only code spans are set apart. No link, picture or HTML of a lesson is ever rendered. */
function WithCode({ text }: { text: string }) {
  return <>{text.split(/(?<!`)`([^`\n]+)`(?!`)/).map((part, at) => (at % 2 === 1 ? <code>{part}</code> : part))}</>;
}

export function lessonFacts(lesson: ListedLesson): ComponentChildren[] {
  return [<b key="project">{projectLabel(lesson.project)}</b>, ...provenance(lesson)];
}

interface Props {
  lesson: LessonText & { retired?: string | null };
  facts: ComponentChildren[];
  /** Its buttons. */
  children?: ComponentChildren;
}

export function LessonCard({ lesson, facts, children }: Props) {
  const { title, kind, tags, retired } = lesson;
  const isRetired = typeof retired === "string";
  return (
    <article class={isRetired ? "entry lesson retired" : "entry lesson"} aria-label={title}>
      <header>
        <h2 dir="auto">
          <WithCode text={title} />
        </h2>
        {kind !== "lesson" && <span class={`badge ${kind}`}>{kind}</span>}
        {isRetired && <span class="badge">retired</span>}
      </header>
      {labelledTexts(lesson).map(([label, text]) => (
        <div class="field" key={label}>
          {label && <span>{label}</span>}
          <p class="text" dir="auto">
            <WithCode text={text} />
          </p>
        </div>
      ))}
      {retired && <p class="hint">{retired.replace(/^by /, "Replaced by ").replace(/^retired/, "Retired")}</p>}
      <footer>
        <Facts items={[...facts, tags.map((tag) => `#${tag}`).join(" ")]} />
        <div class="actions">{children}</div>
      </footer>
    </article>
  );
}
