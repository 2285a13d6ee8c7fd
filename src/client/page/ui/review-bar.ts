/** The bar that counts what waits for review, and the keys and buttons that decide on it. */
import type { Extension } from "@codemirror/state";
import { type Command, EditorView, keymap } from "@codemirror/view";
import { hasChanged } from "../../../common/editing/review.ts";
import type { Review } from "../../../common/protocol/editor.ts";
import { counted } from "../../../common/wording.ts";
import type { PageContext } from "../context.ts";
import { type Decide, openReviews, reviewAtCaret, reviewMarks, reviewStart, VERDICTS } from "../editor/reviews.ts";
import { part, toast, toastFailure } from "./dom.ts";

/** `showText` leaves Read, where reviews do not show. */
export function createReviewBar(host: PageContext, showText: () => void) {
  const { view, connection } = host;
  const all = () => view.state.field(openReviews, false) ?? [];
  const ofKind = (kind: Review["kind"]) => all().filter((review) => review.kind === kind);
  let rendered = "";

  /** The daemon decides on the text that the person sees, so it must have their typing first. */
  const decide: Decide = (reviews, decision) => {
    const document = host.info()?.id;
    if (!document || reviews.length === 0) return;
    const ids = reviews.map(({ id }) => id);
    host.confirmed().then(() => connection.send({ type: "decide", document, ids, decision }), toastFailure);
  };

  function step(direction: 1 | -1): void {
    const { head } = view.state.selection.main;
    const starts = all().map(reviewStart);
    const anchor =
      direction > 0
        ? (starts.find((at) => at > head) ?? starts[0])
        : (starts.findLast((at) => at < head) ?? starts.at(-1));
    if (anchor === undefined) return;
    showText();
    view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "center" }) });
    view.focus();
  }

  const atCaret =
    (verdict: "yes" | "no"): Command =>
    ({ state }) => {
      const review = reviewAtCaret(state);
      if (review) decide([review], VERDICTS[review.kind][verdict].decision);
      return review !== undefined;
    };

  const commands = {
    nextReview: () => step(1),
    previousReview: () => step(-1),
    /** One whose text has changed would overwrite words that its author never saw, so it needs a look of its own. */
    acceptAll() {
      const suggestions = ofKind("suggestion");
      const changed = suggestions.filter(hasChanged);
      decide(
        suggestions.filter((review) => !changed.includes(review)),
        "apply",
      );
      if (changed.length > 0)
        toast(`Left open, as the text has changed since: ${counted(changed.length, "suggestion")}.`);
      view.focus();
    },
    rejectAll() {
      decide(ofKind("suggestion"), "drop");
      view.focus();
    },
    dismissAll() {
      decide(ofKind("edit"), "drop");
      view.focus();
    },
    async suggestionsOnly() {
      const info = host.info();
      if (info) await connection.request("setSuggestionsOnly", { document: info.id, on: !info.suggestionsOnly });
      view.focus();
    },
  };

  function render(): void {
    const [suggestions, edits] = [ofKind("suggestion").length, ofKind("edit").length];
    const { suggestionsOnly = false, readOnly = true } = host.info() ?? {};
    const state = [suggestions, edits, suggestionsOnly, readOnly].join();
    if (state === rendered) return;
    rendered = state;
    const counts = [suggestions > 0 && counted(suggestions, "suggestion"), edits > 0 && counted(edits, "edit")];
    part("reviews").hidden = suggestions + edits === 0;
    part("review-count").textContent = `${counts.filter(Boolean).join(" and ")} to review`;
    for (const id of ["accept-all", "reject-all"]) part(id).hidden = suggestions === 0 || readOnly;
    part("dismiss-all").hidden = edits === 0 || readOnly;
    part("suggestions-only").ariaPressed = String(suggestionsOnly);
    part("mode").textContent = suggestionsOnly ? "Suggestions only" : "";
  }

  const always = (command: () => void) => () => {
    command();
    return true;
  };
  const extension: Extension = [
    reviewMarks(decide),
    keymap.of([
      { key: "F8", run: always(commands.nextReview), shift: always(commands.previousReview) },
      { key: "Alt-Enter", run: atCaret("yes"), shift: atCaret("no") },
      { key: "Mod-Alt-Enter", run: always(commands.acceptAll), shift: always(commands.rejectAll) },
    ]),
  ];
  return { extension, commands, render };
}
