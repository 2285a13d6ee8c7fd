import "./page.css";
import { EditorState, type Extension } from "@codemirror/state";
import { EditorView, type ViewUpdate } from "@codemirror/view";
import type { PageContext } from "./context.ts";
import { agentMarks } from "./editor/agent-marks.ts";
import { createFind } from "./editor/find.ts";
import { reading, writing } from "./editor/markdown-mode.ts";
import { Places } from "./editor/navigation.ts";
import { ownOverlaps } from "./editor/overlaps.ts";
import { pastedPictures } from "./editor/pictures.ts";
import { createBacklinks } from "./finder/backlinks.ts";
import { createOutline } from "./finder/outline.ts";
import { createPalette } from "./finder/palette.ts";
import { Trail } from "./finder/trail.ts";
import { wikilinks } from "./finder/wikilinks.ts";
import { createPreview } from "./preview/preview.ts";
import { Collaboration } from "./sync/collaboration.ts";
import { connect } from "./sync/connection.ts";
import { createPresence } from "./sync/presence.ts";
import { bindCommands, bindUndo } from "./ui/commands.ts";
import { part, toastFailure } from "./ui/dom.ts";
import { fileCommands } from "./ui/file-commands.ts";
import { openHistory } from "./ui/history-panel.ts";
import { createLayout } from "./ui/layout.ts";
import { Questions } from "./ui/questions.ts";
import { createReviewBar } from "./ui/review-bar.ts";
import { createSendToAi } from "./ui/send-to-ai.ts";
import { activity, showStatus } from "./ui/status.ts";

async function start(): Promise<void> {
  const view = new EditorView({ parent: part("editor"), extensions: [reading("Note"), EditorState.readOnly.of(true)] });
  const connection = await connect();
  const listeners = new Set<(update: ViewUpdate) => void>();
  const shared = () => collaboration.text;

  const collaboration: Collaboration = new Collaboration({
    view,
    connection,
    extensions: () => extensions,
    changed() {
      showStatus(collaboration, connection);
      reviewBar.render();
    },
  });
  const host: PageContext = {
    view,
    connection,
    info: () => collaboration.info,
    show: (document, place) => trail.go(document, place),
    confirmed: () => collaboration.confirmed(),
    onUpdate(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
  const preview = createPreview(part("preview"), host);
  const places = new Places(view, preview);
  const layout = createLayout((change) => places.keepThrough(change));
  const presence = createPresence(host, shared);
  const questions = new Questions(host, presence.pause);
  const palette = createPalette(host);
  const backlinks = createBacklinks(part("backlinks"), host);
  const reviewBar = createReviewBar(host, layout.showText);
  const find = createFind(host);
  const trail = new Trail(host, places, async (id) => {
    if (!(await collaboration.open(id))) return false;
    part("activity").textContent = "";
    questions.render();
    presence.report();
    backlinks.refresh();
    return true;
  });
  const extensions: Extension = [
    wikilinks(host),
    reviewBar.extension,
    pastedPictures(host),
    find.extension,
    writing(),
    agentMarks,
    ownOverlaps,
    activity(view),
    presence.extension,
    preview.extension,
    createOutline(part("outline"), host).extension,
    EditorView.updateListener.of((update) => {
      for (const listener of listeners) listener(update);
    }),
  ];

  bindUndo(view);
  bindCommands({
    ...layout.commands,
    ...reviewBar.commands,
    ...fileCommands(host, preview.html, () => palette.open("notes")),
    notes: () => palette.open("notes"),
    search: () => palette.open("search"),
    find: find.open,
    history: () => openHistory(host),
    sendToAi: createSendToAi(host, shared),
  });
  // Typing that is under way must not continue in a document that an agent asks to show.
  connection.onMessage((message) => {
    if (message.type === "show") void presence.pause().then(() => trail.go({ id: message.document }));
  });
  addEventListener("beforeunload", (event) => {
    if (shared()?.unconfirmed) event.preventDefault();
  });

  showStatus(collaboration, connection);
  if (connection.state !== "closed") await trail.begin(connection.start).catch(toastFailure);
}

void start();
