/** The memory page's frame: the toolbar, the view in front, and what the last action did. */
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import type { ConnectionState, PageConnection } from "../sync/connection.ts";
import { ActivityView } from "./activity-view.tsx";
import { Action, Empty } from "./controls.tsx";
import { ConversationsView } from "./conversations-view.tsx";
import { type Notice, PageContext, useDaemon } from "./daemon.ts";
import { MemoryView } from "./memory-view.tsx";
import { RecalledView } from "./recalled-view.tsx";
import { StatusView } from "./status-view.tsx";

const MEMORY = { name: "memory", title: "Memory", View: MemoryView, isPrivate: false };
const VIEWS = [
  MEMORY,
  { name: "conversations", title: "Conversations", View: ConversationsView, isPrivate: true },
  { name: "activity", title: "Activity", View: ActivityView, isPrivate: false },
  { name: "recalled", title: "Recalled", View: RecalledView, isPrivate: true },
  { name: "status", title: "Status", View: StatusView, isPrivate: false },
];

const NOTICE_MS = 10_000;

/** The address's fragment says which view is in front, so that Back and reloading work. */
function usePlace(start: Record<string, string>): URLSearchParams {
  const [place, setPlace] = useState(new URLSearchParams({ view: start.view ?? MEMORY.name, id: start.id ?? "" }));
  useLayoutEffect(() => {
    if (start.view) history.replaceState(null, "", `#${place}`);
    addEventListener("hashchange", () => setPlace(new URLSearchParams(location.hash.slice(1))));
  }, []);
  return place;
}

/** Switching back to the system's theme follows the system again. The editor reads the same choice. */
function switchTheme(): void {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (dataset.theme || system) === "dark" ? "light" : "dark";
  dataset.theme = other === system ? "" : other;
  localStorage.setItem("theme", dataset.theme);
}

function Toolbar(props: { front: string; state: ConnectionState; readOnly: boolean; paused: boolean }) {
  return (
    <header class="toolbar">
      <span class="brand">
        <svg viewBox="0 0 20 20" aria-hidden="true">
          <path d="M10 1l8 4.5v9L10 19l-8-4.5v-9z" />
        </svg>
        Hive
      </span>
      <nav aria-label="Views">
        {VIEWS.map(({ name, title }) => (
          <a key={name} href={`#view=${name}`} aria-current={name === props.front ? "page" : undefined}>
            {title}
            {name === "status" && props.paused && <span class="dot" role="img" aria-label="needs an answer" />}
          </a>
        ))}
      </nav>
      <span role="status">{props.state === "reconnecting" && <span class="badge warning">Reconnecting…</span>}</span>
      {props.readOnly && <span class="badge">Read-only</span>}
      <a href="/">Editor</a>
      <button type="button" aria-label="Switch light and dark" title="Switch light and dark" onClick={switchTheme}>
        <svg viewBox="0 0 20 20" aria-hidden="true">
          <path d="M16.5 12A7 7 0 1 1 8 3.5a6.2 6.2 0 0 0 8.5 8.5" />
        </svg>
      </button>
    </header>
  );
}

/** A failure stays until it is closed. */
function Toast({ notice, onClose }: { notice: Notice; onClose(): void }) {
  useEffect(() => {
    const timer = notice.failed ? undefined : setTimeout(onClose, NOTICE_MS);
    return () => clearTimeout(timer);
  }, [notice]);
  return (
    <div class={notice.failed ? "toast failed" : "toast"}>
      <p>{notice.message}</p>
      {notice.undo && <Action run={notice.undo}>Undo</Action>}
      <button type="button" aria-label="Close" onClick={onClose}>
        ×
      </button>
    </div>
  );
}

export function App({ connection }: { connection: PageConnection }) {
  const { state, status, revisions } = useDaemon(connection);
  const [notice, notify] = useState<Notice>();
  const place = usePlace(connection.start);
  const { name, title, View, isPrivate } = VIEWS.find((view) => view.name === place.get("view")) ?? MEMORY;
  useEffect(() => {
    document.title = `${title} · Hive`;
  }, [title]);

  const page = status && revisions && { ask: connection.request.bind(connection), status, revisions, notify };
  const paused = status?.shares.some(({ question }) => question) ?? false;
  return (
    <PageContext.Provider value={page}>
      <Toolbar front={name} state={state} readOnly={status?.readOnly ?? false} paused={paused} />
      <main key={name}>
        <div class={`view ${name}`}>
          <h1>{title}</h1>
          {state === "closed" && (
            <Empty title="This tab is not connected">
              A link works once, and a tab lasts until it is reloaded after a restart of Hive. Run{" "}
              <code>hive memory --open</code> to open the page again.
            </Empty>
          )}
          {page &&
            (isPrivate && !page.status.showsConversations ? (
              <Empty title="Not shown in this tab">
                Some notes are hidden from it, and a conversation may quote them. Open the page without{" "}
                <code>--hidden</code> or <code>HIVE_HIDDEN_PATHS</code> to see this view.
              </Empty>
            ) : (
              <View id={place.get("id") ?? ""} />
            ))}
        </div>
      </main>
      <div class="toasts" role="status">
        {notice && <Toast notice={notice} onClose={() => notify(undefined)} />}
      </div>
    </PageContext.Provider>
  );
}
