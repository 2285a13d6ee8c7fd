import { isolateHistory } from "@codemirror/commands";
import { keeping, wordsOf } from "../../../common/editing/overlap.ts";
import type { Answer, Question } from "../../../common/protocol/editor.ts";
import type { PageContext } from "../context.ts";
import { dropOverlap, ownOverlaps } from "../editor/overlaps.ts";
import { DiffView } from "./diff-view.ts";
import { button, card, element, openDialog, toastFailure } from "./dom.ts";

type Kind<Name> = Extract<Question, { kind: Name }>;

interface Shown {
  remove(): void;
  /** The question has come again, for a text that has changed. */
  update?(question: Question): void;
}

function countdown(expires: number): HTMLElement {
  const label = element("span", { className: "countdown", role: "timer" });
  const tick = () => {
    label.textContent = `Declines in ${Math.max(0, Math.ceil((expires - Date.now()) / 1000))} s`;
  };
  const timer = setInterval(() => (label.isConnected ? tick() : clearInterval(timer)), 250);
  tick();
  return label;
}

/** Puts the questions about the open document to the person: the daemon's, and those about the tab's own overlaps. */
export class Questions {
  private readonly waiting = new Map<string, Question>();
  private readonly shown = new Map<string, Shown & { question: Question }>();

  /** `pause` resolves once the person has stopped typing. */
  constructor(
    private readonly host: PageContext,
    private readonly pause: () => Promise<void>,
  ) {
    host.connection.onMessage((message) => {
      if (message.type === "question") this.waiting.set(message.question.id, message.question);
      else if (message.type === "settled") this.waiting.delete(message.id);
      else return;
      this.render();
    });
    // The daemon sends the questions that are still open again at the next join.
    host.connection.onState((state) => {
      for (const { id, kind } of this.waiting.values())
        if (state === "connected" || kind !== "overlap") this.waiting.delete(id);
      this.render();
    });
    host.onUpdate(({ startState, state }) => {
      if (startState.field(ownOverlaps, false) !== state.field(ownOverlaps)) this.render();
    });
  }

  render(): void {
    const open = new Map(this.open().map((question) => [question.id, question]));
    for (const [id, shown] of this.shown) {
      if (open.has(id)) continue;
      this.shown.delete(id);
      shown.remove();
    }
    for (const [id, question] of open) {
      const shown = this.shown.get(id) ?? { ...this.show(question), question };
      if (shown.question !== question) shown.update?.(question);
      this.shown.set(id, { ...shown, question });
    }
  }

  private open(): Question[] {
    const document = this.host.info()?.id ?? "";
    const { state } = this.host.view;
    const own = (state.field(ownOverlaps, false) ?? []).map(({ id, mine, theirs }): Question => {
      return { kind: "overlap", id, document, mine: wordsOf(mine, state.doc), theirs: wordsOf(theirs, state.doc) };
    });
    return [...this.waiting.values(), ...own].filter((question) => question.document === document);
  }

  private show(question: Question): Shown {
    if (question.kind === "replace") return this.replacement(question);
    return question.kind === "lock" ? this.lock(question) : this.overlap(question);
  }

  /** The question stays until the daemon has settled it. `version` is that of the replacement that was shown. */
  private answer(id: string, answer: Answer, version?: number): void {
    const { view, connection } = this.host;
    const own = view.state.field(ownOverlaps).find((overlap) => overlap.id === id);
    if (own) {
      const changes = answer === "mine" || answer === "theirs" ? keeping(answer, own, view.state.doc) : [];
      view.dispatch({ changes, effects: dropOverlap.of(id), annotations: isolateHistory.of("full") });
    } else {
      const ready = answer === "reject" ? Promise.resolve() : this.host.confirmed();
      ready.then(() => connection.send({ type: "answer", id, answer, version }), toastFailure);
    }
    view.focus();
  }

  private choice({ id }: Question, label: string, answer: Answer): HTMLElement {
    return button(label, () => this.answer(id, answer), answer === "accept" ? "primary" : "");
  }

  /** A dialog takes the focus and would swallow the rest of a sentence, so it waits for a pause. */
  private replacement(first: Kind<"replace">): Shown {
    const { view } = this.host;
    const diff = new DiffView("Now", "Proposed");
    let question = first;
    let dialog: HTMLDialogElement | undefined;
    let removed = false;
    void this.pause().then(() => {
      if (removed) return;
      const accept = button("Accept", () => this.answer(question.id, "accept", question.version), "primary");
      const footer = element(
        "footer",
        {},
        countdown(question.expires),
        this.choice(question, "Reject", "reject"),
        accept,
      );
      const reason = element("p", { className: "hint" }, question.reason);
      dialog = openDialog(`${question.agent} wants to replace the whole text`, "wide", reason, diff.dom, footer);
      dialog.addEventListener("cancel", () => this.answer(question.id, "reject"));
      diff.show(view.state.doc, question.proposed);
    });
    return {
      update(next) {
        if (next.kind === "replace") question = next;
        if (dialog) diff.show(view.state.doc, question.proposed);
      },
      remove() {
        removed = true;
        diff.clear();
        dialog?.close();
        if (dialog) view.focus();
      },
    };
  }

  private lock(question: Kind<"lock">): Shown {
    const section = question.heading === null ? "this paragraph" : `“${question.heading}”`;
    const choices = [this.choice(question, "Keep writing", "reject"), this.choice(question, "Allow", "accept")];
    const shown = card(
      `${question.agent} wants to work on ${section}, where your caret is.`,
      element("footer", {}, countdown(question.expires), ...choices),
    );
    return { remove: () => shown.remove() };
  }

  private overlap(question: Kind<"overlap">): Shown {
    const [mine, theirs] = [element("blockquote", { tabIndex: 0 }), element("blockquote", { tabIndex: 0 })];
    const side = (label: string, quote: HTMLElement) =>
      element("div", {}, element("span", { className: "hint" }, label), quote);
    const shown = card(
      "Another change met the words that you were typing. The text holds both for now.",
      element("div", { className: "sides" }, side("Yours", mine), side("Theirs", theirs)),
      element(
        "footer",
        {},
        this.choice(question, "Keep mine", "mine"),
        this.choice(question, "Keep theirs", "theirs"),
        this.choice(question, "Keep both", "both"),
      ),
    );
    const update = (next: Question) => {
      if (next.kind !== "overlap") return;
      mine.textContent = next.mine || "(deleted)";
      theirs.textContent = next.theirs || "(deleted)";
    };
    update(question);
    return { update, remove: () => shown.remove() };
  }
}
