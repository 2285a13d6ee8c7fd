/** The state of the index, the model, the hosts, git and sharing, and the questions that sharing has put. */
import type { ComponentChildren } from "preact";
import type { HostState } from "../../../common/protocol/conversations.ts";
import type { SharePause, ShareReport } from "../../../common/protocol/daemon.ts";
import type { MemoryStatus } from "../../../common/protocol/memory.ts";
import { firstOf, shareLines } from "../../../common/protocol/share-report.ts";
import { counted } from "../../../common/wording.ts";
import { Action, Facts, figure, When } from "./controls.tsx";
import { usePage } from "./daemon.ts";

const LISTED = 8;
const LISTED_AT_STAKE = 200;
const NOTE_CHANGES = { missing: "missing", emptied: "emptied", earlier: "older text", other: "changed" };

type Tone = "good" | "warning" | "bad" | "off";

const look = (fails: boolean, isOn: boolean, on: string, off: string): { tone: Tone; state: string } =>
  fails ? { tone: "bad", state: "problem" } : { tone: isOn ? "good" : "off", state: isOn ? on : off };

function Part({
  title,
  tone,
  state,
  children,
}: {
  title: string;
  tone: Tone;
  state: string;
  children: ComponentChildren;
}) {
  return (
    <section class="entry" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <span class={`badge ${tone}`}>{state}</span>
      </header>
      {children}
    </section>
  );
}

function Lines({ lines }: { lines: string[] }) {
  return lines.length === 0 ? null : (
    <ul class="lines">
      {lines.map((line) => (
        <li key={line}>{line}</li>
      ))}
    </ul>
  );
}

function Pause({
  folder,
  question,
  pause,
}: {
  folder: string;
  question: string;
  pause: SharePause | null | undefined;
}) {
  const { ask, status } = usePage();
  const notes = pause?.notes ?? [];
  const answer = (choice: "restore" | "accept", label: string) =>
    pause && (
      <div class="answer">
        <p>{pause.answers[choice]}</p>
        {!status.readOnly && (
          <Action
            class={choice === "restore" ? "primary" : "danger"}
            run={() => ask("answerPause", { folder, pause: pause.id, answer: choice })}
          >
            {label}
          </Action>
        )}
      </div>
    );
  return (
    <section class="entry pause" aria-label={`Sharing of ${folder} is paused`}>
      <header>
        <h2>Sharing of {folder} is paused</h2>
        <span class="badge warning">needs an answer</span>
      </header>
      <p>{question}</p>
      <div class="pair">
        {answer("restore", "Restore the notes")}
        {answer("accept", "Accept the change")}
      </div>
      <ul class="files" aria-label="Notes at stake">
        {notes.slice(0, LISTED_AT_STAKE).map(({ path, change }) => (
          <li key={path}>
            <span class="deleted">{NOTE_CHANGES[change]}</span> {path}
          </li>
        ))}
        {notes.length > LISTED_AT_STAKE && <li>and {figure(notes.length - LISTED_AT_STAKE)} more</li>}
      </ul>
    </section>
  );
}

/** A hook that has worked since then shows that a problem is over. */
const problemOf = ({ problem, lastHook }: HostState) =>
  problem && (!lastHook || problem.time > lastHook.time) ? problem : undefined;

function Host(state: HostState) {
  const { host, connected, lastHook } = state;
  const problem = problemOf(state);
  const hooks = connected?.hooks ? `hooks, ${connected.recording ? "recording" : "not recording"}` : "tools only";
  const last = lastHook && ["last hook ", <When key="time" time={lastHook.time} />];
  return (
    <div>
      <Facts items={[<b key="host">{host}</b>, connected && hooks, last]} />
      {problem && (
        <p class="problem">
          Its {problem.event} hook failed <When time={problem.time} />: {problem.message}
        </p>
      )}
    </div>
  );
}

function Share(share: ShareReport) {
  const { folder, state, files, pending, lastSync } = share;
  const last = lastSync && ["last in step ", <When key="time" time={lastSync} />];
  // The question has a place of its own, and the first line is told as facts.
  const problem = share.problem === share.question ? null : share.problem;
  const [, ...lines] = shareLines({ ...share, problem, question: null, pause: null }, LISTED);
  return (
    <div>
      <Facts
        items={[
          <b key="folder">{folder}</b>,
          state,
          files !== null && counted(files, "file"),
          pending ? `${pending} to send` : "",
          state !== "in step" && last,
        ]}
      />
      <Lines lines={lines} />
    </div>
  );
}

function Model({ state, name, passages, problem }: MemoryStatus["model"]) {
  const works = state === "ready" || state === "endpoint";
  return (
    <Part title="Model" {...look(problem !== null, works, "by meaning", "words only")}>
      {works && (
        <p>
          <code>{name}</code> {state === "ready" ? "runs on this machine." : "answers at the embeddings endpoint."}
        </p>
      )}
      {state === "off" && (
        <p>
          <code>HIVE_LOCAL_MODEL</code> has turned it off, so a lesson is found only by its own words.
        </p>
      )}
      {state === "missing" && (
        <p>
          Run <code>hive model get</code> to find lessons in other words than their own.
        </p>
      )}
      {passages && (
        <p class="hint">
          {figure(passages.embedded)} of {figure(passages.total)} passages are embedded
          {passages.embedded < passages.total && (
            <progress aria-label="Embedded" value={passages.embedded} max={passages.total} />
          )}
        </p>
      )}
      {problem && <p class="problem">{problem}</p>}
    </Part>
  );
}

export function StatusView() {
  const { vault, index, model, proposing, hosts, git, shares } = usePage().status;
  const hostFails = hosts.some(problemOf);
  const unsettled = shares.find(({ state }) => state === "paused" || state === "offline");
  const skipped = index.skipped.map(({ path, reason }) => (path ? `Skipped ${path}: ${reason}` : reason));
  return (
    <>
      {shares.map(
        ({ folder, question, pause }) =>
          question && <Pause key={folder} folder={folder} question={question} pause={pause} />,
      )}
      <div class="pair">
        <Part
          title="Index"
          {...look(
            index.skipped.some(({ path }) => !path),
            !index.indexing,
            "ready",
            "indexing",
          )}
        >
          <p>
            {index.notes === null ? "The notes" : `${figure(index.notes)} ${index.notes === 1 ? "note" : "notes"}`} in{" "}
            <code>{vault}</code>
          </p>
          <Lines lines={firstOf(skipped, LISTED, "skipped files")} />
        </Part>
        <Model {...model} />
        <Part title="Hosts" {...look(hostFails, hosts.length > 0, "connected", "none")}>
          {hosts.map((state) => (
            <Host key={state.host} {...state} />
          ))}
          {hosts.length === 0 && (
            <p>
              Run <code>hive connect</code> to see the hosts on this machine, and to connect one.
            </p>
          )}
        </Part>
        <Part title="Git" {...look(git.problem !== null, git.repository, "committing", "off")}>
          {git.repository ? (
            <p>
              {git.waiting
                ? `Changes to ${counted(git.waiting, "note")} wait for a commit.`
                : "Hive commits each change that it makes."}
            </p>
          ) : (
            <p>
              The vault is no repository. Run <code>git init</code> in it to keep its history for good.
            </p>
          )}
          {git.problem && <p class="problem">{git.problem}</p>}
        </Part>
        <Part
          title="Sharing"
          {...(unsettled ? { tone: "warning", state: unsettled.state } : look(false, shares.length > 0, "on", "off"))}
        >
          {shares.map((share) => (
            <Share key={share.folder} {...share} />
          ))}
          {shares.length === 0 && (
            <p>
              Run <code>hive share &lt;project&gt;</code> to keep a folder in step with teammates.
            </p>
          )}
        </Part>
        <Part title="Proposals" {...look(proposing.problem !== null, proposing.enabled, "on", "off")}>
          {proposing.enabled ? (
            <p>The worker model reads each conversation that ends, and proposes lessons.</p>
          ) : (
            <p>
              Set <code>HIVE_PROPOSE_LESSONS=true</code> to have the worker model propose lessons from conversations.
            </p>
          )}
          {proposing.problem && <p class="problem">{proposing.problem}</p>}
        </Part>
      </div>
    </>
  );
}
