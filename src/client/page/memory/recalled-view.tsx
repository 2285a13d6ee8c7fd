/** What each hook told which host, and what that cost. */
import { useState } from "preact/hooks";
import type { RecalledDay, RecalledEntry } from "../../../common/protocol/conversations.ts";
import { counted } from "../../../common/wording.ts";
import { Action, Answer, Empty, Facts, figure, lastName, More, PAGE_SIZE, When } from "./controls.tsx";
import { useAnswer, usePage } from "./daemon.ts";

const EVENTS = { start: "briefing", prompt: "prompt", failure: "failed command" };

const shortDate = (date = "") =>
  new Date(date).toLocaleDateString("en", { month: "short", day: "numeric", timeZone: "UTC" });

function Chart({ days }: { days: RecalledDay[] }) {
  const sum = (name: "tokens" | "entries") => days.reduce((total, day) => total + day[name], 0);
  const most = Math.max(...days.map(({ tokens }) => tokens));
  return (
    <figure class="entry chart">
      <figcaption>
        <b>{figure(sum("tokens"))} tokens</b> in the last {days.length} days, told {counted(sum("entries"), "time")}
      </figcaption>
      <div class="bars" role="img" aria-label={`Tokens told each day, at most ${figure(most)}`}>
        {days.map(({ date, tokens }) => (
          <span key={date} title={`${shortDate(date)}: ${figure(tokens)} tokens`}>
            {tokens > 0 && <i style={{ height: `${(100 * tokens) / most}%` }} />}
          </span>
        ))}
      </div>
      <p class="hint">
        <span>{shortDate(days[0]?.date)}</span>
        <span>at most {figure(most)} a day</span>
        <span>Today</span>
      </p>
    </figure>
  );
}

function Telling({ entry }: { entry: RecalledEntry }) {
  const { ask, status } = usePage();
  const { id, time, host, event, project, prompt, text, tokens, memories } = entry;
  const [open, setOpen] = useState(false);
  const title = prompt || "A conversation started";
  // A briefing answers no prompt, so there is none that a memory could be kept from.
  const canMark = !status.readOnly && prompt !== "";
  return (
    <article class="entry telling" aria-label={title}>
      <header>
        <h2 dir="auto">{title}</h2>
        <span class={`badge ${event}`}>{EVENTS[event]}</span>
      </header>
      <ul>
        {(event === "start" && !open ? [] : memories).map(({ key, kind, title: named, source, irrelevant }) => (
          <li key={key} class={irrelevant ? "irrelevant" : undefined}>
            <span class="hint">{kind}</span>
            {kind === "conversation" ? (
              <a dir="auto" href={`#view=conversations&id=${encodeURIComponent(source)}`}>
                {named}
              </a>
            ) : (
              <span dir="auto">{named}</span>
            )}
            <div class="actions">
              {canMark && (
                <Action run={() => ask("markIrrelevant", { entry: id, key, irrelevant: !irrelevant })}>
                  {irrelevant ? "Relevant after all" : "Not relevant"}
                </Action>
              )}
            </div>
          </li>
        ))}
      </ul>
      <footer>
        <Facts
          items={[
            project && <b>{lastName(project)}</b>,
            `told ${host}`,
            `${figure(tokens)} tokens`,
            <When key="time" time={time} />,
          ]}
        />
        <div class="actions">
          <button type="button" aria-expanded={open} onClick={() => setOpen(!open)}>
            {open ? "Hide text" : "Show text"}
          </button>
        </div>
      </footer>
      {open && <pre class="told">{text}</pre>}
    </article>
  );
}

export function RecalledView() {
  const [limit, setLimit] = useState(PAGE_SIZE);
  return (
    <Answer of={useAnswer("listRecalled", { limit }, "recalled")}>
      {({ items, total, days }) =>
        total === 0 ? (
          <Empty title="Nothing has been recalled">
            With hooks, Hive tells an assistant what bears on your prompt, and lists it here. Run{" "}
            <code>hive connect claude-code --hooks</code>, or the same for your host. Nothing is listed where recording
            is off.
          </Empty>
        ) : (
          <>
            <p class="hint">
              What Hive told your assistants without being asked, and what that added to their context.
            </p>
            <Chart days={days} />
            {items.map((entry) => (
              <Telling key={entry.id} entry={entry} />
            ))}
            <More when={total > items.length} onClick={() => setLimit(limit + PAGE_SIZE)} />
          </>
        )
      }
    </Answer>
  );
}
