import "./page.css";
import { EditorState, type Extension } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import type { PageContext } from "./context.ts";
import { agentMarks } from "./editor/agent-marks.ts";
import { reading, writing } from "./editor/markdown-mode.ts";
import { goTo, type Place } from "./editor/navigation.ts";
import { createOutline } from "./finder/outline.ts";
import { createPalette } from "./finder/palette.ts";
import { wikilinks } from "./finder/wikilinks.ts";
import { createPreview } from "./preview/preview.ts";
import { Collaboration } from "./sync/collaboration.ts";
import { connect } from "./sync/connection.ts";
import { createPresence } from "./sync/presence.ts";
import { bindCommands, fileCommands } from "./ui/commands.ts";
import { part } from "./ui/dom.ts";
import { openHistory } from "./ui/history-panel.ts";
import { createLayout } from "./ui/layout.ts";
import { Questions } from "./ui/questions.ts";
import { createSendToAi } from "./ui/send-to-ai.ts";
import { activity, showStatus } from "./ui/status.ts";

async function start(): Promise<void> {
  const view = new EditorView({ parent: part("editor"), extensions: [reading("Note"), EditorState.readOnly.of(true)] });
  /** Where the caret goes when each document is next shown. */
  const places = new Map<string, Place>();

  const connection = await connect();
  const layout = createLayout();
  const shared = () => collaboration.text;

  function show(document: string, place?: Place): void {
    const current = collaboration.info?.id;
    if (current) places.set(current, { offset: view.state.selection.main.head });
    if (place) places.set(document, place);
    if (document === current) goTo(view, place ?? {});
    collaboration.open(document);
  }

  const collaboration: Collaboration = new Collaboration({
    view,
    connection,
    extensions: () => extensions,
    changed: () => showStatus(collaboration, connection),
    opened({ id }) {
      connection.remember(id);
      part("activity").textContent = "";
      goTo(view, places.get(id) ?? { offset: 0 });
      questions.render();
      presence.report();
    },
  });
  const host: PageContext = {
    view,
    connection,
    info: () => collaboration.info,
    show: ({ id }, place) => show(id, place),
  };
  const presence = createPresence(host, shared);
  const questions = new Questions(host, presence.pause);
  const preview = createPreview(part("preview"), host);
  const palette = createPalette(host);
  const extensions: Extension = [
    wikilinks(host),
    writing(),
    agentMarks,
    activity(view),
    presence.extension,
    questions.extension,
    preview.extension,
    createOutline(part("outline"), host).extension,
  ];

  bindCommands({
    ...layout.commands,
    ...fileCommands(host, preview.html, () => collaboration.confirmed()),
    notes: () => palette.open("notes"),
    search: () => palette.open("search"),
    history: () => openHistory(host),
    sendToAi: createSendToAi(host, shared),
  });
  // Typing that is under way must not continue in a document that an agent asks to show.
  connection.onMessage((message) => {
    if (message.type === "show") void presence.pause().then(() => show(message.document));
  });
  addEventListener("beforeunload", (event) => {
    if (shared()?.unconfirmed) event.preventDefault();
  });

  showStatus(collaboration, connection);
  const { document, caret } = connection.start;
  if (connection.state === "closed") return;
  if (document) show(document, { offset: Number(caret) || 0 });
  else await collaboration.openDefault();
}

void start();
