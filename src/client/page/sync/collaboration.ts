import { collab } from "@codemirror/collab";
import { Compartment, EditorState, type Extension, Text } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import type { DaemonMessage, DocumentInfo } from "../../../common/protocol/editor.ts";
import { showLocks } from "../editor/agent-marks.ts";
import { messageOf, toast, toastFailure } from "../ui/dom.ts";
import type { PageConnection } from "./connection.ts";
import { SharedText } from "./shared-text.ts";

const RETRY_MS = 4000;

type Message<Type> = Extract<DaemonMessage, { type: Type }>;

interface Surroundings {
  view: EditorView;
  connection: PageConnection;
  extensions(): Extension;
  /** Another document is in the view. */
  opened(info: DocumentInfo): void;
  /** Something that the status bar shows may have changed. */
  changed(): void;
}

/** Keeps the view and the daemon in step. The view leaves a document only once the daemon has all of its typing. */
export class Collaboration {
  info: DocumentInfo | undefined;
  text: SharedText | undefined;
  /** Why the daemon does not take the typing. */
  refusal: string | undefined;
  private wanted: string | undefined;
  /** The document whose join is not answered yet. Nothing is pushed meanwhile. */
  private joining: string | undefined;
  private inFlight = 0;
  private locks: Message<"locks"> | undefined;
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
      if (this.text) this.join(this.text.id, this.text.version);
      this.advance();
    });
    // CodeMirror reads the composed text after these events.
    for (const event of ["compositionend", "blur"])
      page.view.contentDOM.addEventListener(event, () => setTimeout(() => this.advance(), 20));
  }

  open(document: string): void {
    this.wanted = document;
    if (this.refusal && this.text?.unconfirmed && document !== this.text.id) void this.leaveRefused();
    else if (this.page.connection.state !== "connected") toast("It opens when Hive is connected again.");
    this.advance();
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
      if (this.wanted === this.text?.id && !this.joining) this.wanted = undefined;
      if (this.wanted && !this.joining && !this.text?.unconfirmed) this.join(this.wanted);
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

  private join(document: string, version?: number): void {
    this.inFlight = 0;
    if (this.page.connection.send({ type: "join", document, version })) this.joining = document;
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
    else if (message.type === "locks") this.locks = message;
    else if (message.type === "refused") this.refused(message);
    this.placeLocks();
  }

  private receiveDocument({ info, version, text }: Message<"document">): void {
    const { view } = this.page;
    const doc = Text.of(text.split("\n"));
    if (info.id === this.text?.id) {
      const mine = view.state.doc;
      this.info = info;
      this.inFlight = 0;
      if (!this.text.restart(version, doc)) void this.keepCopy(mine);
      if (!this.text.unconfirmed) this.refusal = undefined;
    } else if (info.id === this.joining) {
      const pushTyping = EditorView.updateListener.of((update) => {
        if (update.docChanged) queueMicrotask(() => this.advance());
      });
      const extensions = [collab(), this.writable.of([]), pushTyping, this.page.extensions()];
      this.info = info;
      this.refusal = undefined;
      this.text = new SharedText(view, info.id, version, doc);
      if (this.wanted === info.id) this.wanted = undefined;
      view.setState(EditorState.create({ doc, extensions }));
      this.page.opened(info);
    }
    if (this.joining === info.id) this.joining = undefined;
  }

  private receiveUpdates({ document, version, updates }: Message<"updates">): void {
    const { text } = this;
    if (document !== text?.id) return;
    if (version > text.version) {
      if (!this.joining) this.join(document, text.version);
      return;
    }
    if (this.joining === document) this.joining = undefined;
    for (const update of updates.slice(text.version - version)) {
      if (text.receive(update)) {
        this.inFlight = Math.max(0, this.inFlight - 1);
        this.refusal = undefined;
      }
      this.placeLocks();
    }
  }

  private placeLocks(): void {
    const { locks, text } = this;
    if (!locks || locks.document !== text?.id || locks.version > text.version) return;
    this.locks = undefined;
    const placed = locks.locks.map((lock) => ({
      ...lock,
      from: text.fromConfirmed(lock.from),
      to: text.fromConfirmed(lock.to),
    }));
    this.page.view.dispatch({ effects: showLocks.of(placed) });
  }

  private refused({ what, message }: Message<"refused">): void {
    const { text, joining } = this;
    if (what === "cursor" || what === "front") return;
    if (message !== this.refusal) toast(message);
    if (what !== "join" && what !== "push") return;
    if (what === "join") this.joining = undefined;
    if (what === "join" && joining !== text?.id) {
      if (this.wanted === joining) this.wanted = undefined;
      if (text) this.join(text.id, text.version);
      else void this.openDefault(joining);
      return;
    }
    this.refusal = message;
    this.inFlight = Number.POSITIVE_INFINITY;
    setTimeout(() => {
      if (text && text === this.text && this.refusal && !this.joining) this.join(text.id);
    }, RETRY_MS);
  }

  /** Shows the document that was last in front, unless that is the one that just failed to open. */
  async openDefault(failed?: string): Promise<void> {
    try {
      const { id } = await this.page.connection.request("openDefault", {});
      if (id !== failed) this.open(id);
    } catch (error) {
      toastFailure(error);
    }
  }

  /** Typing that the daemon refuses would hold the tab for ever, so it moves to a scratch document. */
  private async leaveRefused(): Promise<void> {
    const { doc } = this.page.view.state;
    const kept = await this.keepCopy(doc);
    if (kept && this.wanted && doc === this.page.view.state.doc) this.join(this.wanted);
    else this.wanted = undefined;
    this.advance();
  }

  private async keepCopy(text: Text): Promise<boolean> {
    const title = `${this.info?.title} (as you typed it)`;
    try {
      await this.page.connection.request("newScratch", { title, text: text.toString() });
      toast(`Your version is kept as the scratch document “${title}”.`);
      return true;
    } catch (error) {
      toast(`No copy of your version could be kept: ${messageOf(error)} Download it from the menu.`);
      return false;
    }
  }
}
