/** One document while a tab shows it or a question about it is open: its tabs, and what they are told and asked. */
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Logger } from "pino";
import type { Answer, DaemonMessage, Question } from "../../../common/protocol/editor.ts";
import { infoFor, mayChange, maySee, requireMayChange } from "../access.ts";
import type { Agents } from "../agents/agents.ts";
import type { DirtySections } from "../agents/dirty-sections.ts";
import { EditEvents } from "../agents/edit-events.ts";
import type { Locks } from "../agents/locks.ts";
import type { LiveDocument } from "../documents/live-document.ts";
import type { Tab } from "./tab.ts";

/** A question outlasts the last tab by the time that a reload takes. */
const RELOAD_MS = 2000;
/** A replacement is shown afresh this long after the text has changed under it. */
const REFRESH_MS = 200;

export type QuestionOutcome = "accept" | "reject" | "silence" | "gone";

/** `propose` gives what the present text would become. */
type Prompt = { agent: string } & (
  | { kind: "replace"; reason: string; propose(): string }
  | { kind: "lock"; heading: string | null }
);

interface OpenQuestion {
  question: Question;
  /** The question as it stands for the present text. */
  pose(): Question;
  settle(outcome: QuestionOutcome): void;
}

export class DocumentTabs {
  readonly document: LiveDocument;
  readonly tabs = new Set<Tab>();
  readonly editEvents: EditEvents;
  /** The section that the person last refused to give up. */
  keptByPerson: string | undefined;
  private readonly locks: Locks;
  private readonly questions = new Map<string, OpenQuestion>();
  private readonly vacated: () => void;
  private readonly stopListening: () => void;
  private overlaps: Question[] = [];
  private deserted: NodeJS.Timeout | undefined;
  private refreshing: NodeJS.Timeout | undefined;

  constructor(
    document: LiveDocument,
    parts: { agents: Agents; dirty: DirtySections; locks: Locks; log: Logger },
    vacated: () => void,
  ) {
    this.document = document;
    this.locks = parts.locks;
    this.vacated = vacated;
    this.editEvents = new EditEvents(document, parts);
    this.tellOverlaps();
    this.stopListening = document.listen((event) => {
      if (event.type === "info") return this.tellInfo();
      if (event.type === "overlaps") return this.tellOverlaps();
      if (event.type === "olderCopy") return this.tell({ type: "olderCopy", document: document.id });
      if (event.type !== "updates") return this.tellReviews();
      if (this.questions.size > 0) this.refreshing ??= setTimeout(() => this.refresh(), REFRESH_MS);
      for (const tab of this.tabs) tab.update(document.id, event.version, event.updates);
      const byAgent = event.updates.every(({ by }) => by?.kind === "agent");
      this.editEvents.changed(event.changes, byAgent);
      if (event.updates.some(({ by }) => by) && this.locks.holders(document.id).size > 0) this.tellLocks();
    });
  }

  enter(tab: Tab, version: number | undefined): void {
    clearTimeout(this.deserted);
    this.tabs.add(tab);
    tab.show(this.document, version);
    tab.send(this.locksMessage());
    tab.tellReviews(this.document);
    for (const question of this.overlaps) this.put(question, tab);
    for (const { question } of this.questions.values()) this.put(question, tab);
  }

  leave(tab: Tab): void {
    this.tabs.delete(tab);
    tab.document = undefined;
    for (const id of [...this.questions.keys(), ...this.overlaps.map(({ id }) => id)])
      tab.send({ type: "settled", id });
    if (this.tabs.size === 0 && this.questions.size > 0) this.deserted = setTimeout(() => this.dismiss(), RELOAD_MS);
    this.vacateIfUnused();
  }

  /** Whether a tab here could accept a replacement. */
  get canConfirm(): boolean {
    return [...this.tabs].some((tab) => this.mayAnswer(tab, "replace"));
  }

  /** Asks in every tab that may answer. The first answer counts. */
  async ask(prompt: Prompt, seconds: number, signal: AbortSignal): Promise<QuestionOutcome> {
    signal.throwIfAborted();
    const id = randomUUID();
    const common = { id, document: this.document.id, agent: prompt.agent, expires: Date.now() + seconds * 1000 };
    const pose = (): Question =>
      prompt.kind === "lock"
        ? { ...prompt, ...common }
        : {
            ...common,
            kind: "replace",
            reason: prompt.reason,
            proposed: prompt.propose(),
            version: this.document.version,
          };
    const question = pose();
    const outcome = await new Promise<QuestionOutcome>((resolve) => {
      const withdraw = () => settle("silence");
      const timer = setTimeout(withdraw, seconds * 1000);
      const settle = (outcome: QuestionOutcome) => {
        clearTimeout(timer);
        signal.removeEventListener("abort", withdraw);
        this.questions.delete(id);
        this.tell({ type: "settled", id });
        this.vacateIfUnused();
        resolve(outcome);
      };
      signal.addEventListener("abort", withdraw);
      this.questions.set(id, { question, pose, settle });
      for (const tab of this.tabs) this.put(question, tab);
    });
    signal.throwIfAborted();
    return outcome;
  }

  /** A replacement is accepted only as it was shown: for the text at `version`. */
  async answer(tab: Tab, id: string, answer: Answer, version = this.document.version): Promise<void> {
    if (answer === "accept" || answer === "reject") {
      const open = this.questions.get(id);
      if (!open || !this.mayAnswer(tab, open.question.kind)) return;
      return answer === "accept" && version !== this.document.version ? this.refresh() : open.settle(answer);
    }
    if (!this.overlaps.some((overlap) => overlap.id === id)) return;
    requireMayChange(tab.access, this.document.info());
    await this.document.settleOverlap(id, answer);
  }

  tellLocks(): void {
    this.tell(this.locksMessage());
  }

  close(): void {
    clearTimeout(this.deserted);
    clearTimeout(this.refreshing);
    this.dismiss();
    this.editEvents.close();
    this.stopListening();
  }

  /** To accept a replacement is to change the document. To give way to a lock is not. */
  private mayAnswer(tab: Tab, kind: Question["kind"]): boolean {
    return kind === "lock" || mayChange(tab.access, this.document.info());
  }

  private put(question: Question, tab: Tab): void {
    if (this.mayAnswer(tab, question.kind)) tab.send({ type: "question", question });
  }

  private refresh(): void {
    clearTimeout(this.refreshing);
    this.refreshing = undefined;
    for (const open of this.questions.values()) {
      if (open.question.kind !== "replace") continue;
      open.question = open.pose();
      for (const tab of this.tabs) this.put(open.question, tab);
    }
  }

  private tellReviews(): void {
    for (const tab of this.tabs) tab.tellReviews(this.document);
  }

  private dismiss(): void {
    for (const { settle } of [...this.questions.values()]) settle("gone");
  }

  private vacateIfUnused(): void {
    if (this.tabs.size + this.questions.size === 0) this.vacated();
  }

  private tell(message: DaemonMessage): void {
    for (const tab of this.tabs) tab.send(message);
  }

  private tellInfo(): void {
    const info = this.document.info();
    for (const tab of [...this.tabs]) {
      if (maySee(tab.access, info)) {
        tab.send({ type: "info", info: infoFor(tab.access, info) });
        continue;
      }
      this.leave(tab);
      tab.send({ type: "refused", what: "join", message: "This note moved to where this tab may not see it." });
    }
  }

  private tellOverlaps(): void {
    const before = this.overlaps;
    const document = this.document.id;
    this.overlaps = this.document
      .overlaps()
      .map(({ id, mine, theirs }) => ({ kind: "overlap", id, document, mine, theirs }));
    for (const { id } of before) if (!this.overlaps.some((open) => open.id === id)) this.tell({ type: "settled", id });
    // The person's side grows while they finish its word, and the question then comes again.
    const changed = this.overlaps.filter((question) => !before.some((old) => isDeepStrictEqual(old, question)));
    for (const question of changed) for (const tab of this.tabs) this.put(question, tab);
  }

  private locksMessage(): DaemonMessage {
    const { id: document, version } = this.document;
    const holders = this.locks.holders(document);
    const locks = (holders.size > 0 ? this.document.sections.all() : []).flatMap(({ id, heading, from, to }) => {
      const agent = holders.get(id);
      return agent ? [{ agent: agent.name, heading, from, to }] : [];
    });
    return { type: "locks", document, version, locks };
  }
}
