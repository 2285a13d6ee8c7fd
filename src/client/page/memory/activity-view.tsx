/** The change log: who changed what, with diffs and Undo. */
import { useState } from "preact/hooks";
import { type ActivityEntry, type Obstacle, retentionText, type Via } from "../../../common/protocol/activity.ts";
import { Action, Answer, Choice, Empty, Facts, More, PAGE_SIZE, When } from "./controls.tsx";
import { useAnswer, usePage } from "./daemon.ts";

const WHO: Record<Via, string> = { tool: "assistant", editor: "editor", teammate: "teammate", command: "you" };
const LINE_CLASSES: Record<string, string> = { "+": "added", "-": "removed", "@": "place" };

function Diffs({ id }: { id: string }) {
  return (
    <Answer of={useAnswer("readChange", { id })}>
      {({ diffs }) =>
        diffs.map(({ path, diff }) => (
          <figure class="changes" key={path}>
            <figcaption>{path}</figcaption>
            <pre>
              {diff.split("\n").map((line, at) => (
                <span key={at} class={LINE_CLASSES[line.charAt(0)]}>
                  {line}
                </span>
              ))}
            </pre>
          </figure>
        ))
      }
    </Answer>
  );
}

function Obstacles({ obstacles }: { obstacles: Obstacle[] }) {
  return (
    <div class="callout" role="alert">
      <p>
        <b>Nothing was undone.</b> Later changes stand in the way. Undo those first, or edit the note.
      </p>
      {obstacles.map(({ path, reason, lines }) => (
        <figure class="changes" key={path}>
          <figcaption>
            {path}: {reason}
          </figcaption>
          {lines.length > 0 && (
            <pre>
              {lines.map(({ line, text }) => (
                <span key={line}>{`${line}: ${text}`}</span>
              ))}
            </pre>
          )}
        </figure>
      ))}
    </div>
  );
}

function Change({ entry }: { entry: ActivityEntry }) {
  const { ask, status } = usePage();
  const { id, at, author, via, summary, files, fileCount, undoneBy } = entry;
  const [open, setOpen] = useState(false);
  const [obstacles, setObstacles] = useState<Obstacle[]>([]);

  async function undo() {
    const outcome = await ask("undoChange", { id });
    setObstacles(outcome.undone ? [] : outcome.obstacles);
    if (!outcome.undone) return undefined;
    return { message: outcome.change ? `Undid ${id}. Later changes are kept.` : "The notes already were as before." };
  }

  return (
    <article class="entry change" aria-label={`${id}: ${summary}`}>
      <header>
        <h2 dir="auto">{summary}</h2>
        <span class={`badge ${via}`}>{WHO[via]}</span>
        {undoneBy && <span class="badge">undone</span>}
      </header>
      <ul class="files">
        {files.map(({ path, action, from }) => (
          <li key={path}>
            <span class={action}>{action}</span> {from ? `${from} → ${path}` : path}
          </li>
        ))}
        {fileCount > files.length && <li>and {fileCount - files.length} more</li>}
      </ul>
      <footer>
        <Facts items={[<b key="author">{author}</b>, <When key="time" time={at} />, id]} />
        <div class="actions">
          <button type="button" aria-expanded={open} onClick={() => setOpen(!open)}>
            {open ? "Hide diff" : "Show diff"}
          </button>
          {!status.readOnly && !undoneBy && <Action run={undo}>Undo</Action>}
        </div>
      </footer>
      {obstacles.length > 0 && <Obstacles obstacles={obstacles} />}
      {open && <Diffs id={id} />}
    </article>
  );
}

export function ActivityView() {
  const [via, setVia] = useState<Via>();
  const [limit, setLimit] = useState(PAGE_SIZE);
  const loaded = useAnswer("listActivity", { via, limit }, "activity");
  return (
    <>
      <div class="bar">
        <p class="hint">Every change that Hive made to your notes. Undo takes one back and keeps later ones.</p>
        <Choice<Via | undefined>
          label="Changed by"
          value={via}
          options={[
            [undefined, "By anyone"],
            ["tool", "By assistants"],
            ["teammate", "By teammates"],
            ["editor", "In the editor"],
            ["command", "By you, here or by command"],
          ]}
          onChange={setVia}
        />
      </div>
      <Answer of={loaded}>
        {({ changes, next, retention }) => (
          <>
            {changes.length === 0 && (
              <Empty title="No change is recorded">
                When an assistant, a teammate or the editor changes a note, it appears here. Ask your assistant to write
                a note, or run <code>hive edit</code>.
              </Empty>
            )}
            {changes.map((entry) => (
              <Change key={entry.id} entry={entry} />
            ))}
            <More when={next !== null} onClick={() => setLimit(limit + PAGE_SIZE)} />
            <p class="hint footnote">{retentionText(retention)}</p>
          </>
        )}
      </Answer>
    </>
  );
}
