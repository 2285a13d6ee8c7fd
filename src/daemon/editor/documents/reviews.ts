/** One document's suggestions and reviewable edits, and the person's decisions on them. */
import { randomBytes } from "node:crypto";
import { ChangeSet, type Text } from "@codemirror/state";
import { hasChanged, isTakenBack, mapReview, partsByLine } from "../../../common/editing/review.ts";
import { HiveError } from "../../../common/errors.ts";
import type { Review, ReviewPart } from "../../../common/protocol/editor.ts";
import { type TextChange, wordChanges } from "../../text/diff/words.ts";
import type { UpdateStep } from "./updates.ts";

export interface OpenReview extends Review {
  /** The key of the agent that learns a suggestion's outcome. */
  agent?: string;
  /** The tab whose undo holds an edit. */
  undoIn?: string | undefined;
}

/** Of each kind. Further suggestions are refused, and further edits dismiss the oldest. */
const MAX_OPEN = 500;

/** An assistant's step adds its own reviews. They follow from the step alone, so a replay of the log makes the same. */
export function reviewsAfter(open: readonly OpenReview[], step: UpdateStep, version: number, before: Text, text: Text) {
  const { changes, by, undoIn } = step;
  const kept = open
    .filter((review) => review.kind === "suggestion" || !isTakenBack(review, changes, text))
    .map((review) => mapReview(review, changes, text));
  if (by?.kind !== "agent") return kept;
  for (const [index, parts] of partsByLine("edit", changes, before).entries()) {
    kept.push({ id: `edit_${version}_${index}`, kind: "edit", author: by.name, reason: by.reason, undoIn, parts });
  }
  const oldest = new Set(kept.filter(({ kind }) => kind === "edit").slice(0, -MAX_OPEN));
  return kept.filter((review) => !oldest.has(review));
}

const effectOf = (parts: readonly ReviewPart[]) =>
  JSON.stringify(parts.map(({ from, to, other }) => [from, to, other]));

/**
 * One suggestion for each line that `changes` would alter, reduced to the words that differ.
 * An agent that finds the text unchanged may try again, and then gets its open suggestion back.
 */
export function suggestionsFor(
  changes: ChangeSet,
  text: Text,
  open: readonly OpenReview[],
  from: Required<Pick<OpenReview, "author" | "agent">> & Pick<OpenReview, "reason">,
): OpenReview[] {
  const words: TextChange[] = [];
  changes.iterChanges((start, end, _from, _to, inserted) => {
    for (const { from, to, insert } of wordChanges(text.sliceString(start, end), inserted.toString()))
      words.push({ from: start + from, to: start + to, insert });
  });
  const waiting = open.filter(({ kind }) => kind === "suggestion");
  const own = waiting.filter((review) => review.agent === from.agent && !hasChanged(review));
  const byEffect = new Map(own.map((review) => [effectOf(review.parts), review]));
  const made = partsByLine("suggestion", ChangeSet.of(words, text.length), text).map((parts): OpenReview => {
    const id = `sug_${randomBytes(6).toString("hex")}`;
    return byEffect.get(effectOf(parts)) ?? { id, kind: "suggestion", ...from, parts };
  });
  if (new Set([...waiting, ...made]).size > MAX_OPEN) {
    throw new HiveError(
      "BUSY",
      `Nothing was suggested: a document holds at most ${MAX_OPEN} open suggestions. Wait for the person to decide on some.`,
    );
  }
  return made;
}

/** Applies as many of the reviews as do not touch the same words. The others stay open. What two propose is done once. */
export function applying(reviews: readonly OpenReview[], length: number): { taken: OpenReview[]; changes: ChangeSet } {
  const taken: OpenReview[] = [];
  const changes: TextChange[] = [];
  for (const review of reviews) {
    const parts = review.parts.filter(
      (part) => !changes.some(({ from, to, insert }) => part.from === from && part.to === to && part.other === insert),
    );
    if (parts.some((part) => changes.some(({ from, to }) => part.from < to && from < part.to))) continue;
    taken.push(review);
    for (const { from, to, other } of parts) changes.push({ from, to, insert: other });
  }
  changes.sort((a, b) => a.from - b.from || a.to - b.to);
  return { taken, changes: ChangeSet.of(changes, length) };
}
