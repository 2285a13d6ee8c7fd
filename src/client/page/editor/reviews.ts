/** Shows assistants' suggestions and edits in the text, each with what it removes and adds. */
import { type EditorState, type Extension, type Range, StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, type EditorView, ViewPlugin, WidgetType } from "@codemirror/view";
import { hasChanged, mapReview } from "../../../common/editing/review.ts";
import type { Decision, Review } from "../../../common/protocol/editor.ts";
import { element } from "../ui/dom.ts";

export type Decide = (reviews: Review[], decision: Decision) => void;

/** To say yes is to apply a suggestion, or to leave an edit as it is. */
export const VERDICTS = {
  suggestion: { yes: { label: "Accept", decision: "apply" }, no: { label: "Reject", decision: "drop" } },
  edit: { yes: { label: "Dismiss", decision: "drop" }, no: { label: "Revert", decision: "apply" } },
} as const;

/** `ids` are all that are open. Those not `added` keep the places that they have here. */
export const showReviews = StateEffect.define<{ ids: string[]; added: Review[] }>();

export const reviewStart = ({ parts }: Review) => parts[0]?.from ?? 0;
const reviewEnd = ({ parts }: Review) => parts.at(-1)?.to ?? 0;

/** In the order of the text. */
export const openReviews = StateField.define<Review[]>({
  create: () => [],
  update(before, { changes, effects, newDoc }) {
    let reviews = changes.empty || before.length === 0 ? before : before.map((one) => mapReview(one, changes, newDoc));
    for (const effect of effects) {
      if (!effect.is(showReviews)) continue;
      const byId = new Map([...reviews, ...effect.value.added].map((review) => [review.id, review]));
      reviews = effect.value.ids.flatMap((id) => byId.get(id) ?? []).sort((a, b) => reviewStart(a) - reviewStart(b));
    }
    return reviews;
  },
});

/** The nearest review on the caret's line. */
export function reviewAtCaret(state: EditorState): Review | undefined {
  const { head } = state.selection.main;
  const line = state.doc.lineAt(head);
  const distance = (review: Review) => Math.max(reviewStart(review) - head, head - reviewEnd(review), 0);
  const near = state
    .field(openReviews)
    .filter((review) => reviewStart(review) <= line.to && reviewEnd(review) >= line.from);
  return near.sort((a, b) => distance(a) - distance(b))[0];
}

/** CSS draws the words from an attribute, so that nothing which reads the page's text takes them for the note's. */
function drawn<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, className: string, text: string) {
  const made = element(tag);
  made.className = className;
  made.dataset.text = text;
  return made;
}

/** The words that are not in the text: what a suggestion would add, or what an edit removed. */
class OtherWords extends WidgetType {
  constructor(
    private readonly tag: "ins" | "del",
    private readonly text: string,
  ) {
    super();
  }

  override eq(other: OtherWords): boolean {
    return other.tag === this.tag && other.text === this.text;
  }

  toDOM(): HTMLElement {
    return drawn(this.tag, "review-words", /^\n+$/.test(this.text) ? this.text.replaceAll("\n", "¶") : this.text);
  }
}

class Label extends WidgetType {
  constructor(
    private readonly review: Review,
    private readonly state: { current: boolean; changed: boolean; readOnly: boolean },
    private readonly decide: Decide,
  ) {
    super();
  }

  override eq(other: Label): boolean {
    return other.review.id === this.review.id && JSON.stringify(other.state) === JSON.stringify(this.state);
  }

  toDOM(): HTMLElement {
    const { review, state } = this;
    const { kind, author, reason } = review;
    const label = element("span", { className: "review-label", role: "group", ariaLabel: `${author}’s ${kind}` });
    label.classList.toggle("current", state.current);
    label.append(drawn("b", "", author));
    if (reason) label.append(Object.assign(drawn("span", "review-reason", reason), { title: reason }));
    if (state.changed) label.append(drawn("span", "review-changed", "text has changed since"));
    for (const { label: name, decision } of state.readOnly ? [] : Object.values(VERDICTS[kind])) {
      const choice = Object.assign(drawn("button", "", name), { type: "button", ariaLabel: name, tabIndex: -1 });
      // The caret and the focus stay in the text.
      choice.onmousedown = (event) => event.preventDefault();
      choice.onclick = () => this.decide([review], decision);
      label.append(choice);
    }
    return label;
  }
}

const STRUCK = Decoration.mark({ tagName: "del", class: "review-words" });
const WRITTEN = Decoration.mark({ tagName: "ins", class: "review-words agent-edit" });

/** Only those in view, since a note may hold hundreds. */
function decorate({ state, viewport }: EditorView, decide: Decide): DecorationSet {
  const ranges: Range<Decoration>[] = [];
  const current = reviewAtCaret(state);
  const inView = (from: number, to: number) => from <= viewport.to && to >= viewport.from;
  for (const review of state.field(openReviews)) {
    if (!inView(reviewStart(review), reviewEnd(review))) continue;
    const suggested = review.kind === "suggestion";
    for (const { from, to, other } of review.parts) {
      if (!inView(from, to)) continue;
      if (from < to) ranges.push((suggested ? STRUCK : WRITTEN).range(from, to));
      if (other === "") continue;
      const widget = new OtherWords(suggested ? "ins" : "del", other);
      ranges.push(Decoration.widget({ widget, side: 1 }).range(suggested ? to : from));
    }
    const shown = { current: review === current, changed: hasChanged(review), readOnly: state.readOnly };
    const last = review.parts.at(-1);
    // The label ends the line, out of the way of the sentence. Whole lines end before the start of the next.
    const { to } = state.doc.lineAt(reviewEnd(review) - (last && last.from < last.to ? 1 : 0));
    ranges.push(Decoration.widget({ widget: new Label(review, shown, decide), side: 2 }).range(to));
  }
  return Decoration.set(ranges, true);
}

export function reviewMarks(decide: Decide): Extension {
  const plugin = ViewPlugin.define(
    (view) => ({
      marks: decorate(view, decide),
      update() {
        this.marks = decorate(view, decide);
      },
    }),
    { decorations: ({ marks }) => marks },
  );
  return [openReviews, plugin];
}
