import { Compartment, EditorState, type Extension, Text } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { mapReview } from "../../../common/editing/review.ts";
import { errorMessage } from "../../../common/errors.ts";
import type { DaemonMessage, DocumentInfo } from "../../../common/protocol/editor.ts";
import { showLocks } from "../editor/agent-marks.ts";
import { showReviews } from "../editor/reviews.ts";
import { toast } from "../ui/dom.ts";
import type { PageConnection } from "./connection.ts";
import { SharedText, unconfirmedTyping } from "./shared-text.ts";

const OLDER_COPY =
  "Another program saved a copy without your latest typing. Your words are kept, and History has that copy.";
const RETRY_MS = 4000;
/** How many documents keep their undo history while another is shown. */
const KEPT_DOCUMENTS = 30;

type Message<Type> = Extract<DaemonMessage, { type: Type }>;

interface Surroundings {
  view: EditorView;
  connection: PageConnection;
  extensions(): Extension;
  /** Something that the status bar shows may have changed. */
  changed(): void;
}

interface Opened {
  info: DocumentInfo;
  text: SharedText;
  state: EditorState;
}

/** Keeps the view and the daemon in step. The view leaves a document only once the daemon has all of its typing. */
export class Collaboration {
  info: DocumentInfo | undefined;
  text: SharedText | undefined;
  /** Why the daemon does not take the typing. */
  refusal: string | undefined;
  private wanted: { id: string; settle(shown: boolean): void } | undefined;
  /** The documents that were shown before, the latest last. */
  private readonly kept = new Map<string, Opened>();
  /** The document whose join is not answered yet. Nothing is pushed meanwhile. */
  private joining: string | undefined;
  private inFlight = 0;
  private readonly clientID = crypto.randomUUID();
  /** What the daemon says about places in a version that has yet to arrive. */
  private marks: Message<"locks" | "reviews">[] = [];
  private readonly inbox: DaemonMessage[] = [];
  private readonly awaiting: { resolve(): void; reject(error: Error): void }[] = [];
  private readonly writable = new Compartment();

  constructor(private readonly page: Surroundings) {
    page.connection.onMessage((message) => {
      this.inbox.push(message);
      this.advance();
    });
    page.connection.onState(() => {
      this.joining = undefined;
      if (this.text) this.join(this.text.id);
      this.advance();
    });
    // CodeMirror reads the composed text after these events.
    for (const event of ["compositionend", "blur"])
      page.view.contentDOM.addEventListener(event, () => setTimeout(() => this.advance(), 20));
  }

  /** Resolves to whether the view shows the document now. */
  open(id: string): Promise<boolean> {
    this.settleWanted(false);
    return new Promise((settle) => {
      this.wanted = { id, settle };
      if (this.refusal && this.text?.unconfirmed && id !== this.text.id) void this.leaveRefused();
      else if (this.page.connection.state !== "connected") toast("It opens when Hive is connected again.");
      this.advance();
    });
  }

  /** Resolves once the daemon has everything that was typed. */
  confirmed(): Promise<void> {
    return new Promise((resolve, reject) => {
      this.awaiting.push({ resolve, reject });
      this.advance();
    });
  }

  private advance(): void {
    const { view } = this.page;
    // A change to the text under an input method misplaces what is being composed.
    if (!(view.compositionStarted && view.hasFocus)) {
      for (const message of this.inbox.splice(0)) this.handle(message);
      if (this.wanted?.id === this.text?.id && !this.joining) this.settleWanted(true);
      if (this.wanted && !this.joining && !this.text?.unconfirmed) this.join(this.wanted.id);
    }
    this.guardInput();
    this.push();
    this.settleAwaiting();
    this.page.changed();
  }

  private settleAwaiting(): void {
    const problem =
      this.page.connection.state === "connected" ? this.refusal : "Hive is not connected. Keep this tab open.";
    if (problem) for (const { reject } of this.awaiting.splice(0)) reject(new Error(problem));
    else if (!this.text?.unconfirmed) for (const { resolve } of this.awaiting.splice(0)) resolve();
  }

  private settleWanted(shown: boolean): void {
    this.wanted?.settle(shown);
    this.wanted = undefined;
  }

  /** Asks for the updates that the tab lacks, or for the `whole` text. */
  private join(document: string, whole = false): void {
    const known = document === this.text?.id ? this.text : this.kept.get(document)?.text;
    const version = whole ? undefined : known?.version;
    this.inFlight = 0;
    if (this.page.connection.send({ type: "join", document, version, clientID: this.clientID }))
      this.joining = document;
  }

  /** One push at a time: the daemon tells a resend from new typing by counting from the push's version. */
  private push(): void {
    if (this.joining || this.inFlight > 0) return;
    const push = this.text?.unsent();
    if (push && this.page.connection.send({ type: "push", ...push })) this.inFlight = push.updates.length;
  }

  private guardInput(): void {
    const { view } = this.page;
    const leaving = this.joining !== undefined && this.joining !== this.text?.id;
    const readOnly = leaving || (this.info?.readOnly ?? true);
    if (this.text && readOnly !== view.state.readOnly)
      view.dispatch({ effects: this.writable.reconfigure(EditorState.readOnly.of(readOnly)) });
  }

  private handle(message: DaemonMessage): void {
    if (message.type === "document") this.receiveDocument(message);
    else if (message.type === "updates") this.receiveUpdates(message);
    else if (message.type === "info" && message.info.id === this.info?.id) this.info = message.info;
    else if (message.type === "locks" || message.type === "reviews") this.marks.push(message);
    else if (message.type === "olderCopy") toast(OLDER_COPY);
    else if (message.type === "refused") this.refused(message);
    this.placeMarks();
  }

  private receiveDocument({ info, version, text }: Message<"document">): void {
    const { view } = this.page;
    const doc = Text.of(text.split("\n"));
    if (info.id === this.joining && info.id !== this.text?.id)
      this.show(this.kept.get(info.id) ?? this.create(info, version, doc));
    if (info.id !== this.text?.id) return;
    const mine = view.state.doc;
    this.info = info;
    this.inFlight = 0;
    if (!this.text.restart(version, doc)) void this.keepCopy(mine);
    if (!this.text.unconfirmed) this.refusal = undefined;
    if (this.joining === info.id) this.joining = undefined;
  }

  private create(info: DocumentInfo, version: number, doc: Text): Opened {
    const pushTyping = EditorView.updateListener.of((update) => {
      if (update.docChanged) queueMicrotask(() => this.advance());
    });
    const extensions = [unconfirmedTyping, this.writable.of([]), pushTyping, this.page.extensions()];
    const text = new SharedText(this.page.view, this.clientID, info.id, version, doc);
    return { info, text, state: EditorState.create({ doc, extensions }) };
  }

  private show(next: Opened): void {
    const { info, text, kept } = this;
    const { view } = this.page;
    kept.delete(next.info.id);
    // Typing that is still unconfirmed here was refused, and has gone to a scratch document.
    if (info && text && !text.unconfirmed) kept.set(info.id, { info, text, state: view.state });
    for (const id of [...kept.keys()].slice(0, -KEPT_DOCUMENTS)) kept.delete(id);
    this.info = next.info;
    this.text = next.text;
    this.refusal = undefined;
    this.marks = [];
    view.setState(next.state);
  }

  private receiveUpdates({ document, version, updates }: Message<"updates">): void {
    const kept = document === this.joining && this.kept.get(document);
    if (kept) this.show(kept);
    const { text } = this;
    if (document !== text?.id) return;
    if (version > text.version) {
      if (!this.joining) this.join(document);
      return;
    }
    if (this.joining === document) this.joining = undefined;
    for (const update of updates.slice(text.version - version)) {
      if (text.receive(update)) {
        this.inFlight = Math.max(0, this.inFlight - 1);
        this.refusal = undefined;
      }
      this.placeMarks();
    }
  }

  private placeMarks(): void {
    const { text } = this;
    const { view } = this.page;
    if (!text) return;
    const due = this.marks.filter(({ document, version }) => document === text.id && version === text.version);
    this.marks = this.marks.filter(({ document, version }) => document === text.id && version > text.version);
    for (const marks of due) {
      if (marks.type === "locks") {
        const locks = marks.locks.map((lock) => ({
          ...lock,
          from: text.fromConfirmed(lock.from),
          to: text.fromConfirmed(lock.to),
        }));
        view.dispatch({ effects: showLocks.of(locks) });
      } else {
        const typing = text.typing();
        const added = marks.added.map((review) => mapReview(review, typing, view.state.doc));
        view.dispatch({ effects: showReviews.of({ ids: marks.ids, added }) });
      }
    }
  }

  private refused({ what, message }: Message<"refused">): void {
    const { text, joining } = this;
    if (what === "cursor" || what === "front" || what === "ask") return;
    if (message !== this.refusal) toast(message);
    if (what !== "join" && what !== "push") return;
    if (what === "join") this.joining = undefined;
    if (what === "join" && joining !== text?.id) {
      if (this.wanted?.id === joining) this.settleWanted(false);
      if (text) this.join(text.id);
      return;
    }
    this.refusal = message;
    this.inFlight = Number.POSITIVE_INFINITY;
    setTimeout(() => {
      if (text && text === this.text && this.refusal && !this.joining) this.join(text.id, true);
    }, RETRY_MS);
  }

  /** Typing that the daemon refuses would hold the tab for ever, so it moves to a scratch document. */
  private async leaveRefused(): Promise<void> {
    const { doc } = this.page.view.state;
    const kept = await this.keepCopy(doc);
    if (kept && this.wanted && doc === this.page.view.state.doc) this.join(this.wanted.id);
    else this.settleWanted(false);
    this.advance();
  }

  private async keepCopy(text: Text): Promise<boolean> {
    const title = `${this.info?.title} (as you typed it)`;
    try {
      await this.page.connection.request("newScratch", { title, text: text.toString() });
      toast(`Your version is kept as the scratch document “${title}”.`);
      return true;
    } catch (error) {
      toast(`No copy of your version could be kept: ${errorMessage(error)} Download it from the menu.`);
      return false;
    }
  }
}
