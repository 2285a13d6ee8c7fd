/** Routes messages between the person's tabs and the agents, and tracks which document each has open. */
import type { Logger } from "pino";
import { errorMessage, HiveError } from "../../common/errors.ts";
import type { AccessRules } from "../../common/protocol/daemon.ts";
import type { DaemonMessage, DocumentInfo, Push, TabMessage } from "../../common/protocol/editor.ts";
import type { Settings } from "../../common/settings/load.ts";
import { Access } from "../vault/access.ts";
import { changeableDocument, infoFor, mayChange, maySee, visibleDocument } from "./access.ts";
import { Agents, editorEvent } from "./agents/agents.ts";
import { AgentDatabase } from "./agents/database.ts";
import { DirtySections } from "./agents/dirty-sections.ts";
import { Locks } from "./agents/locks.ts";
import { Suggestions } from "./agents/suggestions.ts";
import { UserRequests } from "./agents/user-requests.ts";
import type { Documents } from "./documents/documents.ts";
import type { LiveDocument } from "./documents/live-document.ts";
import { EditorError, noTab } from "./errors.ts";
import { DocumentTabs } from "./tabs/document-tabs.ts";
import { envelopeOf, parseMessage } from "./tabs/messages.ts";
import type { TabRequests } from "./tabs/requests.ts";
import { offsetNow, Tab } from "./tabs/tab.ts";

type Message<Type> = Extract<TabMessage, { type: Type }>;

export class Editor {
  readonly agents: Agents;
  readonly userRequests: UserRequests;
  readonly suggestions: Suggestions;
  readonly documents: Documents;
  readonly dirty: DirtySections;
  readonly locks: Locks;
  private readonly parts: { settings: Settings; log: Logger; documents: Documents; requests: TabRequests };
  private readonly database: AgentDatabase;
  private readonly tabsByDocument = new Map<string, DocumentTabs>();
  private readonly working = new Set<Promise<void>>();
  /** The tab in front comes last. */
  private stack: Tab[] = [];
  private closed = false;

  constructor(parts: Editor["parts"]) {
    const placeOf = (id: string) => parts.documents.entry(id);
    this.parts = parts;
    this.database = new AgentDatabase(parts.settings.stateDir, parts.log);
    this.dirty = new DirtySections(this.database);
    this.agents = new Agents(this.database, placeOf, () => this.tell({ type: "agents", agents: this.agents.list() }));
    this.locks = new Locks({ database: this.database, agents: this.agents }, (id) =>
      this.tabsByDocument.get(id)?.tellLocks(),
    );
    this.documents = parts.documents;
    this.suggestions = new Suggestions(parts.documents, this.agents);
    this.userRequests = new UserRequests(this.database, this.agents, placeOf, (id, agent) =>
      this.tell({ type: "delivered", id, agent }),
    );
  }

  get tabs(): number {
    return this.stack.filter((tab) => tab.document).length;
  }

  /** A tab has proved its key. `receive` takes unchecked JSON, and acts on messages in their order. */
  attach(send: (message: DaemonMessage) => void, access: readonly AccessRules[]) {
    const tab: Tab = new Tab((message) => this.stack.includes(tab) && send(message), this.policy(access));
    this.stack.unshift(tab);
    let line = this.attempt(tab, undefined, async () => tab.send({ type: "agents", agents: this.agents.list() }));
    return {
      receive: (sent: unknown): void => {
        const ahead = line;
        if (!this.closed) line = this.attempt(tab, sent, () => ahead.then(() => this.act(tab, parseMessage(sent))));
      },
      close: (): void => {
        this.stack = this.stack.filter((other) => other !== tab);
        this.leave(tab);
      },
    };
  }

  /** The document in front, whoever may see it. */
  front(): LiveDocument | undefined {
    return this.stack.findLast((tab) => tab.document)?.document;
  }

  /** The foremost tab that shows this document. */
  tabOn(document: LiveDocument): Tab | undefined {
    return this.stack.findLast((tab) => tab.document?.id === document.id);
  }

  /** The vault note at this path, if a tab shows it. */
  shown(path: string): LiveDocument | undefined {
    return this.stack.find(({ document }) => document?.info().kind === "vault" && document.info().path === path)
      ?.document;
  }

  /** Asks a tab to show the document. False if there is none that may. One without a document is another page. */
  show(document: LiveDocument): boolean {
    const tab =
      this.tabOn(document) ?? this.stack.findLast((other) => other.document && maySee(other.access, document.info()));
    tab?.send({ type: "show", document: document.id });
    return tab !== undefined;
  }

  documentTabs(document: LiveDocument): DocumentTabs | undefined {
    return this.tabsByDocument.get(document.id);
  }

  /** The caller must add a tab or a question to the result, which keeps the document open. */
  tabsFor(document: LiveDocument): DocumentTabs {
    const open = this.tabsByDocument.get(document.id);
    if (open) return open;
    const { agents, dirty, locks } = this;
    const documentTabs = new DocumentTabs(document, { agents, dirty, locks, log: this.parts.log }, () => {
      if (this.tabsByDocument.get(document.id) === documentTabs && this.tabsByDocument.delete(document.id))
        documentTabs.close();
    });
    this.tabsByDocument.set(document.id, documentTabs);
    return documentTabs;
  }

  /** Resolves once the person has accepted that what `propose` gives replaces the whole text. A snapshot is kept either way. */
  async confirm(
    document: LiveDocument,
    prompt: { agent: string; reason: string; propose(): string },
    signal: AbortSignal,
  ) {
    const documentTabs = this.documentTabs(document);
    if (!documentTabs?.tabs.size) throw noTab();
    if (!documentTabs.canConfirm) {
      throw new EditorError(
        "NO_EDITOR_CONNECTED",
        "Nothing was changed: only a read-only tab shows this document, and it cannot confirm a replacement. Ask the person to open it with `hive edit`, or change a part.",
      );
    }
    const seconds = this.parts.settings.editorConfirmS;
    document.snapshots.take(`Before a replacement by ${prompt.agent}`, true);
    const outcome = await documentTabs.ask({ kind: "replace", ...prompt }, seconds, signal);
    if (outcome === "gone") throw noTab();
    if (outcome === "reject") {
      throw new EditorError(
        "CONFIRMATION_DENIED",
        "Nothing was changed: the person rejected the replacement. Ask what they want.",
      );
    }
    if (outcome === "silence") {
      throw new EditorError(
        "CONFIRMATION_TIMEOUT",
        `Nothing was changed: the person did not confirm the replacement in the editor within ${seconds} s (HIVE_EDITOR_CONFIRM_S). Ask them, or change a part.`,
      );
    }
  }

  left(callerId: string): void {
    try {
      const agent = this.closed ? undefined : this.agents.leave(callerId);
      if (agent) this.locks.release(agent);
    } catch (error) {
      this.parts.log.warn({ err: error }, "a caller's leaving cannot be recorded");
    }
  }

  hasTabs(): boolean {
    return this.stack.length > 0;
  }

  busy(): boolean {
    return this.hasTabs() || this.working.size > 0;
  }

  async close(): Promise<void> {
    this.closed = true;
    while (this.working.size > 0) await Promise.all(this.working);
    for (const documentTabs of [...this.tabsByDocument.values()]) documentTabs.close();
    this.tabsByDocument.clear();
    this.locks.close();
    this.stack = [];
    this.database.close();
  }

  private policy(layers: readonly AccessRules[]): Access {
    return new Access([this.parts.settings, ...layers]);
  }

  private tell(message: DaemonMessage): void {
    for (const tab of this.stack) tab.send(message);
  }

  private tabsOf({ document }: Tab): DocumentTabs | undefined {
    return document && this.documentTabs(document);
  }

  /** Never rejects: a failure goes to the tab, as the answer to `sent`. */
  private attempt(tab: Tab, sent: unknown, work: () => Promise<void>): Promise<void> {
    const done = work()
      .catch((error) => {
        const { type, id } = envelopeOf(sent);
        const message = errorMessage(error);
        if (!(error instanceof HiveError)) this.parts.log.error({ err: error, type }, "a tab's message failed");
        tab.send(
          type === "request" && id !== undefined
            ? { type: "reply", id, error: message }
            : { type: "refused", what: type, message },
        );
      })
      .finally(() => this.working.delete(done));
    this.working.add(done);
    return done;
  }

  private async act(tab: Tab, message: TabMessage): Promise<void> {
    switch (message.type) {
      case "join":
        return this.join(tab, message);
      case "push":
        tab.typedAt = Date.now();
        return this.push(message, tab.access);
      case "front":
        return this.raise(tab);
      case "cursor":
        return this.moveCaret(tab, message);
      case "ask":
        return this.ask(tab, message);
      case "answer":
        return this.tabsOf(tab)?.answer(tab, message.id, message.answer, message.version);
      case "withdraw":
        return this.userRequests.withdraw(message.id);
      case "decide":
        return this.decide(tab, message);
      case "request":
        // A request starts after earlier pushes, but is not awaited, so a slow search delays no later message.
        void this.attempt(tab, message, () => this.request(tab, message));
    }
  }

  private async join(tab: Tab, { document: id, version, clientID }: Message<"join">): Promise<void> {
    const document = await visibleDocument(this.documents, id, tab.access);
    if (!this.stack.includes(tab)) return;
    const switched = tab.document !== undefined && tab.document.id !== id;
    if (switched) this.leave(tab);
    tab.clientID = clientID;
    this.tabsFor(document).enter(tab, version);
    // A tab that only reconnects was not touched by the person.
    if (version !== undefined && !switched) return this.assignUndo(document);
    this.raise(tab);
    this.documents.markOpened(document);
  }

  private leave(tab: Tab): void {
    const { document } = tab;
    this.tabsOf(tab)?.leave(tab);
    if (document) this.assignUndo(document);
  }

  private assignUndo(document: LiveDocument): void {
    const writing = (tab: Tab) => tab.document?.id === document.id && mayChange(tab.access, document.info());
    document.undoIn(this.stack.findLast(writing)?.clientID);
  }

  private async decide({ access }: Tab, { document: id, ids, decision }: Message<"decide">): Promise<void> {
    const document = await changeableDocument(this.documents, id, access);
    const tabs = this.stack.map(({ clientID }) => clientID);
    this.suggestions.decide(document, ids, decision, tabs);
  }

  private async push({ document: id, version, updates, keepsWords }: Push, access: Access): Promise<void> {
    const document = await changeableDocument(this.documents, id, access);
    await document.push(version, updates, keepsWords);
  }

  private raise(tab: Tab): void {
    if (!this.stack.includes(tab)) return;
    this.stack = [...this.stack.filter((other) => other !== tab), tab];
    if (!tab.document) return;
    this.assignUndo(tab.document);
    this.database.run("INSERT OR REPLACE INTO facts VALUES ('front', ?)", tab.document.id);
  }

  private moveCaret(tab: Tab, { document, version, anchor, head, typed }: Message<"cursor">): void {
    if (tab.document?.id !== document) return;
    tab.selection = { version, anchor, head };
    if (typed) tab.typedAt = Date.now();
    if (typed && this.stack.at(-1) !== tab) this.raise(tab);
    this.tabsOf(tab)?.editEvents.caretMoved(() => (tab.document?.id === document ? tab.caret().head : undefined));
  }

  private async ask(tab: Tab, { id, text, instruction, agent, ...where }: Message<"ask">): Promise<void> {
    const document = await visibleDocument(this.documents, where.document, tab.access);
    const { kind, path, title } = document.info();
    const from = offsetNow(document, where.version, where.from);
    const event = editorEvent("user_selection", document.id, {
      section_id: document.sections.at(from)?.id ?? null,
      line: document.text.lineAt(from).number,
      selected_text: text,
      ...(instruction && { instruction }),
      title,
    });
    this.userRequests.add({ id, place: { kind, path }, event }, agent);
  }

  private async request(tab: Tab, { id, method, params }: Message<"request">): Promise<void> {
    const { access } = tab;
    const result =
      method === "openDefault"
        ? infoFor(access, await this.openDefault(access))
        : await this.parts.requests.answer(method, params, access);
    tab.send({ type: "reply", id, result });
  }

  private async openDefault(access: Access): Promise<DocumentInfo> {
    const { documents } = this.parts;
    const last = this.database.get<{ value: string }>("SELECT value FROM facts WHERE name = 'front'");
    // A note that can no longer be read must not keep the editor from opening.
    const info = last && (await documents.get(last.value).catch(() => undefined))?.info();
    if (info && info.save !== "deleted" && maySee(access, info)) return info;
    const [scratch] = documents.scratches();
    if (scratch) return scratch;
    if (access.readOnly) throw new HiveError("NOT_FOUND", "No document is open. Choose a note from the menu.");
    return (await documents.newScratch({})).info();
  }
}
