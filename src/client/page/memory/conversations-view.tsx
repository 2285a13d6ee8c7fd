/** The recorded conversations, and one of them to read. */
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Conversation, ConversationSummary, Turn } from "../../../common/protocol/conversations.ts";
import { lessonFromText } from "../../../common/protocol/memory.ts";
import { counted } from "../../../common/wording.ts";
import { Answer, Empty, Facts, FormDialog, lastName, More, PAGE_SIZE, SearchBox, When } from "./controls.tsx";
import { useAnswer, usePage, useSettled } from "./daemon.ts";
import { LessonDialog, type LessonForm } from "./lesson-form.tsx";

const LIST = "#view=conversations";

function ConversationFacts({ host, project, repository, updated, turns }: Omit<ConversationSummary, "id">) {
  const place = lastName(project || repository);
  return <Facts items={[place && <b>{place}</b>, host, counted(turns, "turn"), <When key="time" time={updated} />]} />;
}

/** `makeLesson` gets what is selected in the turn, or else its answer. */
function TurnText({ turn, host, makeLesson }: { turn: Turn; host: string; makeLesson?(passage: string): void }) {
  const own = useRef<HTMLDivElement>(null);
  function passage(): string {
    const selection = getSelection();
    const selected = own.current?.contains(selection?.anchorNode ?? null) && selection?.toString().trim();
    return selected || turn.answer || turn.prompt;
  }
  return (
    <div class="turn" ref={own}>
      <h3>You</h3>
      <p class="text prompt" dir="auto">
        {turn.prompt}
      </p>
      <h3>{host}</h3>
      <p class={turn.answer ? "text" : "hint"} dir="auto">
        {turn.answer || "This turn was not finished."}
      </p>
      <footer>
        <Facts
          items={[<When key="time" time={turn.time} />, turn.files.length > 0 && `changed ${turn.files.join(", ")}`]}
        />
        <div class="actions">
          {makeLesson && (
            <button
              type="button"
              title="From the text that you select, or else the answer"
              onClick={() => makeLesson(passage())}
            >
              Make a lesson
            </button>
          )}
        </div>
      </footer>
    </div>
  );
}

function Transcript({ conversation }: { conversation: Conversation }) {
  const { ask, status } = usePage();
  const { id, title, host, turns } = conversation;
  const [form, openForm] = useState<LessonForm>();
  const [forgetting, setForgetting] = useState(false);
  const heading = useRef<HTMLHeadingElement>(null);
  // Otherwise the keyboard would have to pass the rest of the list.
  useLayoutEffect(() => heading.current?.focus({ preventScroll: true }), []);

  const makeLesson = (passage: string) =>
    openForm({
      title: "Make a lesson",
      action: "Remember",
      initial: lessonFromText(passage),
      place: { conversation: id },
      save: (lesson, project) => ask("remember", { lesson, project, conversation: id }),
    });
  async function forget() {
    const outcome = await ask("forgetConversation", { id });
    location.replace(LIST);
    return outcome;
  }

  return (
    <article class="entry transcript" aria-label={title}>
      <header>
        <div>
          <h2 ref={heading} tabIndex={-1} dir="auto">
            {title || "Untitled"}
          </h2>
          <ConversationFacts {...conversation} turns={turns.length} />
        </div>
        {!status.readOnly && (
          <button type="button" class="danger" onClick={() => setForgetting(true)}>
            Forget
          </button>
        )}
      </header>
      {turns.map((turn, at) => (
        <TurnText key={at} turn={turn} host={host} makeLesson={status.readOnly ? undefined : makeLesson} />
      ))}
      {form && <LessonDialog form={form} onClose={() => openForm(undefined)} />}
      {forgetting && (
        <FormDialog
          title="Forget this conversation?"
          action="Forget for good"
          submit={forget}
          onClose={() => setForgetting(false)}
        >
          <p>
            It leaves the files, the index, the record of what was recalled, and the proposals. This cannot be undone.
          </p>
          <p class="hint">Lessons that were made from it stay.</p>
        </FormDialog>
      )}
    </article>
  );
}

function Reader({ id }: { id: string }) {
  const loaded = useAnswer("readConversation", { id }, "conversations");
  return (
    <div class="reader">
      <a class="back" href={LIST}>
        ← All conversations
      </a>
      <Answer of={loaded}>
        {(conversation) =>
          conversation ? (
            <Transcript conversation={conversation} />
          ) : (
            <Empty title="This conversation is forgotten">Pick another from the list.</Empty>
          )
        }
      </Answer>
    </div>
  );
}

export function ConversationsView({ id }: { id: string }) {
  const [typed, setTyped] = useState("");
  const [limit, setLimit] = useState(PAGE_SIZE);
  const query = useSettled(typed);
  const loaded = useAnswer("listConversations", { query, limit }, "conversations");
  const [hadQuery, setHadQuery] = useState(false);
  function search(text: string): void {
    setTyped(text);
    setHadQuery(true);
  }
  return (
    <Answer of={loaded}>
      {({ items, total }) =>
        total === 0 && !hadQuery ? (
          <Empty title="No conversation is recorded">
            Run <code>hive connect claude-code --hooks</code>, or the same for your host, to record new ones.{" "}
            <code>hive import</code> brings in those that you already have. They stay on this machine.
          </Empty>
        ) : (
          <div class={id ? "split reading" : "split"}>
            <nav aria-label="Conversations">
              <SearchBox label="Search conversations" value={typed} onInput={search} />
              {total === 0 && <p class="hint">No conversation matches.</p>}
              {items.map((item) => (
                <a key={item.id} href={`${LIST}&id=${item.id}`} aria-current={item.id === id ? "true" : undefined}>
                  <span class="subject" dir="auto">
                    {item.title || "Untitled"}
                  </span>
                  <ConversationFacts {...item} />
                </a>
              ))}
              <More when={total > items.length} onClick={() => setLimit(limit + PAGE_SIZE)} />
            </nav>
            {id ? (
              <Reader key={id} id={id} />
            ) : (
              <Empty title="Pick a conversation">Read it, select a passage to make a lesson of it, or forget it.</Empty>
            )}
          </div>
        )
      }
    </Answer>
  );
}
