/** What waits for the person's judgement: proposed lessons, and lessons that seem to say the same. */
import type { LessonText } from "../../../common/protocol/lesson.ts";
import type { ListedLesson, Proposal } from "../../../common/protocol/memory.ts";
import { Action, Empty, projectLabel, When } from "./controls.tsx";
import { usePage } from "./daemon.ts";
import { LessonCard, lessonFacts } from "./lesson-card.tsx";
import type { LessonForm } from "./lesson-form.tsx";

type Opens = { openForm(form: LessonForm): void };

function ProposalCard({ proposal, openForm }: Opens & { proposal: Proposal }) {
  const { ask, status } = usePage();
  const { id, project, conversation } = proposal;
  const facts = [
    <b key="project">{projectLabel(project)}</b>,
    <a key="source" href={`#view=conversations&id=${conversation.id}`}>
      from a conversation in {conversation.host}
    </a>,
    <When key="time" time={conversation.updated} />,
  ];
  const edit = () =>
    openForm({
      title: "Edit the proposal",
      action: "Approve",
      initial: proposal,
      place: { conversation: conversation.id },
      save: (lesson, into) => ask("approveProposal", { id, lesson, project: into }),
    });
  return (
    <LessonCard lesson={proposal} facts={facts}>
      {!status.readOnly && (
        <>
          <Action run={() => ask("dismissProposal", { id })}>Dismiss</Action>
          <button type="button" onClick={edit}>
            Edit
          </button>
          <Action class="primary" run={() => ask("approveProposal", { id })}>
            Approve
          </Action>
        </>
      )}
    </LessonCard>
  );
}

export function Proposals({ items, openForm }: Opens & { items: Proposal[] }) {
  const { enabled, problem } = usePage().status.proposing;
  if (items.length > 0) {
    return (
      <>
        <p class="hint">
          The worker model drew these from your conversations. No assistant sees one until you approve it.
        </p>
        {items.map((proposal) => (
          <ProposalCard key={proposal.id} proposal={proposal} openForm={openForm} />
        ))}
      </>
    );
  }
  return (
    <Empty title="No lesson is proposed">
      {enabled ? (
        (problem ?? "When a conversation ends, the worker model reads it, and its proposals wait here for you.")
      ) : (
        <>
          With a worker model and <code>HIVE_PROPOSE_LESSONS=true</code>, Hive sends each conversation that ends to that
          model, and its proposals wait here for you.
        </>
      )}
    </Empty>
  );
}

/** All that either says, for the person to cut down. */
function combined(older: LessonText, newer: LessonText): LessonText {
  const both = (name: "lead" | "context" | "problem" | "solution" | "why") =>
    [...new Set([older[name], newer[name]])].filter(Boolean).join("\n");
  return {
    title: older.title,
    kind: older.kind,
    lead: both("lead"),
    context: both("context"),
    problem: both("problem"),
    solution: both("solution"),
    why: both("why"),
    tags: [...new Set([...older.tags, ...newer.tags])],
  };
}

function Pair({ pair: [older, newer], openForm }: Opens & { pair: [ListedLesson, ListedLesson] }) {
  const { ask } = usePage();
  const side = (lesson: ListedLesson, other: ListedLesson) => (
    <LessonCard lesson={lesson} facts={lessonFacts(lesson)}>
      {lesson.writable && (
        <Action run={() => ask("mergeLessons", { keep: lesson.id, drop: other.id })}>Keep only this</Action>
      )}
    </LessonCard>
  );
  const merge = () =>
    openForm({
      title: "Merge the two lessons",
      action: "Merge",
      initial: combined(older, newer),
      save: (lesson) => ask("mergeLessons", { keep: older.id, drop: newer.id, lesson }),
    });
  return (
    <div class="duplicates">
      <div class="pair">
        {side(older, newer)}
        {side(newer, older)}
      </div>
      {older.writable && (
        <footer>
          <Action run={() => ask("keepBoth", { ids: [older.id, newer.id] })}>Keep both</Action>
          <button type="button" class="primary" onClick={merge}>
            Merge
          </button>
        </footer>
      )}
    </div>
  );
}

export function Duplicates({ pairs, openForm }: Opens & { pairs: [ListedLesson, ListedLesson][] }) {
  if (pairs.length === 0) {
    return (
      <Empty title="No two lessons are alike">
        When two lessons of a project seem to say the same, they appear here side by side, for you to merge.
      </Empty>
    );
  }
  return (
    <>
      <p class="hint">These seem to say the same. The one that you do not keep is retired, and can be restored.</p>
      {pairs.map((pair) => (
        <Pair key={pair[0].id + pair[1].id} pair={pair} openForm={openForm} />
      ))}
    </>
  );
}
