/** The lessons of every project, with what waits for review beside them. */

import { useState } from "preact/hooks";
import { META_PROJECT } from "../../../common/protocol/lesson.ts";
import {
  BLANK_LESSON,
  type LessonFilter,
  type LessonList,
  type ListedLesson,
} from "../../../common/protocol/memory.ts";
import { Action, Answer, Choice, Empty, figure, More, PAGE_SIZE, projectLabel, SearchBox } from "./controls.tsx";
import { useAnswer, usePage, useSettled } from "./daemon.ts";
import { LessonCard, lessonFacts } from "./lesson-card.tsx";
import { KIND_OPTIONS, LessonDialog, type LessonForm } from "./lesson-form.tsx";
import { Duplicates, Proposals } from "./review.tsx";

function LessonActions({ lesson, openForm }: { lesson: ListedLesson; openForm(form: LessonForm): void }) {
  const { ask } = usePage();
  const { id } = lesson;
  const restore = () => ask("restoreLesson", { id });
  if (lesson.retired !== null) return <Action run={restore}>Restore</Action>;
  const edit = () =>
    openForm({
      title: "Edit the lesson",
      action: "Save",
      initial: lesson,
      save: (changed) => ask("editLesson", { id, lesson: changed }),
    });
  return (
    <>
      <button type="button" onClick={edit}>
        Edit
      </button>
      {lesson.project.name !== META_PROJECT && <Action run={() => ask("makeGlobal", { id })}>Make global</Action>}
      <Action class="danger" run={async () => ({ ...(await ask("retireLesson", { id })), undo: restore })}>
        Retire
      </Action>
    </>
  );
}

function Filters({
  list,
  filter,
  change,
}: {
  list: LessonList;
  filter: LessonFilter;
  change(part: LessonFilter): void;
}) {
  const projects = list.projects.map((project) => [project.folder, projectLabel(project)] as const);
  return (
    <div class="filters">
      <Choice
        label="Project"
        value={filter.project}
        options={[[undefined, "All projects"], ...projects]}
        onChange={(project) => change({ project })}
      />
      <Choice
        label="Author"
        value={filter.author}
        options={[[undefined, "All authors"], ...list.machines.map((machine) => [machine, machine] as const)]}
        onChange={(author) => change({ author })}
      />
      <Choice
        label="Kind"
        value={filter.kind}
        options={[[undefined, "All kinds"], ...KIND_OPTIONS]}
        onChange={(kind) => change({ kind })}
      />
      <Choice<LessonFilter["state"]>
        label="State"
        value={filter.state}
        options={[
          [undefined, "In force"],
          ["retired", "Retired"],
          ["all", "In force and retired"],
        ]}
        onChange={(state) => change({ state })}
      />
      <Choice<LessonFilter["sort"]>
        label="Order"
        value={filter.sort}
        options={[
          [undefined, filter.query ? "Best match" : "Newest first"],
          ["oldest", "Oldest first"],
          ["reads", "Most read"],
        ]}
        onChange={(sort) => change({ sort })}
      />
      <span class="hint" role="status">
        {figure(list.total)} of {figure(list.stored)}
      </span>
    </div>
  );
}

export function MemoryView() {
  const { ask, status } = usePage();
  const [section, setSection] = useState("Lessons");
  const [typed, setTyped] = useState("");
  const [chosen, setChosen] = useState<LessonFilter>({});
  const [limit, setLimit] = useState(PAGE_SIZE);
  const [form, openForm] = useState<LessonForm>();
  const filter = { ...chosen, query: useSettled(typed) };
  const lessons = useAnswer("listLessons", { ...filter, limit }, "lessons");
  const proposals = useAnswer("listProposals", {}, "lessons");
  // Comparing lessons is the slowest of the three, so it waits until the list is shown.
  const duplicates = useAnswer("listDuplicates", lessons.data && {}, "lessons");
  const counts = { Lessons: 0, Proposed: proposals.data?.total, "Near-duplicates": duplicates.data?.total };

  const add = () =>
    openForm({
      title: "New lesson",
      action: "Remember",
      initial: BLANK_LESSON,
      place: { folder: chosen.project },
      save: (lesson, project) => ask("remember", { lesson, project }),
    });

  const showList = (list: LessonList) =>
    list.stored === 0 && list.notices.length === 0 ? (
      <Empty title="Nothing is remembered yet">
        Tell your assistant to remember something, or run <code>hive remember "Never push to main"</code>. Lessons from
        every project, and from teammates, appear here.
      </Empty>
    ) : (
      <>
        <SearchBox label="Search lessons, in your own words" value={typed} onInput={setTyped} />
        <Filters list={list} filter={filter} change={(part) => setChosen({ ...chosen, ...part })} />
        {list.notices.map((notice) => (
          <p class="hint" key={notice}>
            {notice}
          </p>
        ))}
        {list.total === 0 && <Empty title="No lesson matches">Try other words, or widen the filters above.</Empty>}
        {list.items.map((lesson) => (
          <LessonCard key={lesson.id} lesson={lesson} facts={lessonFacts(lesson)}>
            {lesson.writable && <LessonActions lesson={lesson} openForm={openForm} />}
          </LessonCard>
        ))}
        <More when={list.total > list.items.length} onClick={() => setLimit(limit + PAGE_SIZE)} />
      </>
    );

  return (
    <>
      <div class="bar">
        <fieldset class="segments" aria-label="Show">
          {Object.entries(counts).map(([name, count]) => (
            <button type="button" key={name} aria-pressed={name === section} onClick={() => setSection(name)}>
              {name} {count ? <span class="count">{figure(count)}</span> : null}
            </button>
          ))}
        </fieldset>
        {!status.readOnly && (
          <button type="button" class="primary" onClick={add}>
            New lesson
          </button>
        )}
      </div>
      {section === "Lessons" && <Answer of={lessons}>{showList}</Answer>}
      {section === "Proposed" && (
        <Answer of={proposals}>{({ items }) => <Proposals items={items} openForm={openForm} />}</Answer>
      )}
      {section === "Near-duplicates" && (
        <Answer of={duplicates}>{({ items }) => <Duplicates pairs={items} openForm={openForm} />}</Answer>
      )}
      {form && <LessonDialog form={form} onClose={() => openForm(undefined)} />}
    </>
  );
}
