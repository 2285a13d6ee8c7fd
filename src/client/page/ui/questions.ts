import type { Extension } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import type { Answer, Question } from "../../../common/protocol/editor.ts";
import type { PageContext } from "../context.ts";
import { heldLocks, showLocks } from "../editor/agent-marks.ts";
import { DiffView } from "./diff-view.ts";
import { button, element, openDialog, part } from "./dom.ts";

type Kind<Name> = Extract<Question, { kind: Name }>;

interface Shown {
  remove(): void;
  refresh?(): void;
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

/** A question above the text. It leaves the focus alone, so the person can finish a sentence. */
function card(text: string, ...content: Node[]): Shown {
  const shown = element("section", { className: "card", role: "alert" }, element("p", {}, text), ...content);
  part("cards").append(shown);
  return shown;
}

/** Puts the daemon's questions about the open document to the person. */
export class Questions {
  private readonly waiting = new Map<string, Question>();
  private readonly shown = new Map<string, Shown>();
  /** The agent that was just allowed to lock the caret's section. */
  private yieldingTo: string | undefined;

  readonly extension: Extension = EditorView.updateListener.of((update) => {
    if (update.docChanged) for (const shown of this.shown.values()) shown.refresh?.();
    const locked = update.transactions.some(({ effects }) => effects.some((effect) => effect.is(showLocks)));
    if (locked && this.yieldingTo !== undefined) queueMicrotask(() => this.leaveLock());
  });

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
    host.connection.onState(() => {
      this.waiting.clear();
      this.render();
    });
  }

  render(): void {
    const document = this.host.info()?.id;
    for (const [id, shown] of this.shown) {
      if (this.waiting.get(id)?.document === document) continue;
      this.shown.delete(id);
      shown.remove();
    }
    for (const question of this.waiting.values()) {
      if (question.document !== document || this.shown.has(question.id)) continue;
      if (question.kind === "replace")
        this.shown.set(
          question.id,
          this.atPause(() => this.replacement(question)),
        );
      else this.shown.set(question.id, question.kind === "lock" ? this.lock(question) : this.overlap(question));
    }
  }

  private answer(question: Question, answer: Answer): void {
    if (!this.waiting.delete(question.id)) return;
    this.host.connection.send({ type: "answer", id: question.id, answer });
    if (question.kind === "lock" && answer === "accept") this.yieldingTo = question.agent;
    this.render();
    this.host.view.focus();
  }

  private choice(question: Question, label: string, answer: Answer): HTMLElement {
    return button(label, () => this.answer(question, answer), answer === "accept" ? "primary" : "");
  }

  /** A dialog takes the focus, and would swallow the rest of a sentence. */
  private atPause(show: () => Shown): Shown {
    let shown: Shown | undefined;
    let removed = false;
    void this.pause().then(() => {
      if (!removed) shown = show();
    });
    return {
      refresh: () => shown?.refresh?.(),
      remove() {
        removed = true;
        shown?.remove();
      },
    };
  }

  private replacement(question: Kind<"replace">): Shown {
    const diff = new DiffView("Now", "Proposed");
    const choices = [this.choice(question, "Reject", "reject"), this.choice(question, "Accept", "accept")];
    const dialog = openDialog(
      `${question.agent} wants to replace the whole text`,
      "wide",
      element("p", { className: "hint" }, question.reason),
      diff.dom,
      element("footer", {}, countdown(question.expires), ...choices),
    );
    dialog.addEventListener("cancel", () => this.answer(question, "reject"));
    const compare = () => diff.show(this.host.view.state.doc, question.proposed);
    let timer: number | undefined;
    compare();
    return {
      refresh() {
        clearTimeout(timer);
        timer = setTimeout(compare, 150);
      },
      remove() {
        clearTimeout(timer);
        diff.clear();
        dialog.close();
      },
    };
  }

  private lock(question: Kind<"lock">): Shown {
    const section = question.heading === null ? "this paragraph" : `“${question.heading}”`;
    const choices = [this.choice(question, "Keep writing", "reject"), this.choice(question, "Allow", "accept")];
    return card(
      `${question.agent} wants to work on ${section}, where your caret is.`,
      element("footer", {}, countdown(question.expires), ...choices),
    );
  }

  private overlap(question: Kind<"overlap">): Shown {
    const side = (label: string, text: string) =>
      element("div", {}, element("span", { className: "hint" }, label), element("blockquote", {}, text || "(deleted)"));
    return card(
      "A save on disk changed the words that you were typing. The text holds both for now.",
      element("div", { className: "sides" }, side("Yours", question.mine), side("On disk", question.theirs)),
      element(
        "footer",
        {},
        this.choice(question, "Keep mine", "mine"),
        this.choice(question, "Keep the disk’s", "theirs"),
        this.choice(question, "Keep both", "both"),
      ),
    );
  }

  private leaveLock(): void {
    const { view } = this.host;
    const { head } = view.state.selection.main;
    const lock = view.state
      .field(heldLocks)
      .find(({ agent, from, to }) => agent === this.yieldingTo && from <= head && head <= to);
    this.yieldingTo = undefined;
    if (!lock) return;
    const anchor = lock.to < view.state.doc.length || lock.from === 0 ? lock.to : lock.from - 1;
    view.dispatch({ selection: { anchor }, scrollIntoView: true });
  }
}
