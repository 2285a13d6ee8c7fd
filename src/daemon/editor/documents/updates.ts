/** Updates with their changes parsed, and how a tab's are brought up to date. */
import { ChangeSet, Text } from "@codemirror/state";
import { merge } from "../../../common/editing/merge.ts";
import { rebaseTyping } from "../../../common/editing/rebase.ts";
import { HiveError } from "../../../common/errors.ts";
import type { WireUpdate } from "../../../common/protocol/editor.ts";
import { lineChanges, wordChanges } from "../../text/diff/words.ts";

export interface UpdateStep extends WireUpdate {
  changes: ChangeSet;
}

export function toWire(step: UpdateStep): WireUpdate {
  return { ...step, changes: step.changes.toJSON() };
}

export function fromWire(update: WireUpdate): UpdateStep {
  return { ...update, changes: ChangeSet.fromJSON(update.changes) };
}

/** A tab's updates, unchecked. They are the person's, whatever they claim. */
export function parsePush(updates: readonly WireUpdate[]): UpdateStep[] {
  const steps: UpdateStep[] = [];
  for (const { clientID, changes } of updates) {
    const step = Array.isArray(changes) && changes.every(isPart) ? fromWire({ clientID, changes }) : undefined;
    const before = steps.at(-1)?.changes.newLength;
    if (!step || (before !== undefined && before !== step.changes.length)) {
      throw new HiveError("INVALID_REQUEST", "The page sent a malformed change. Copy your text, then reload the page.");
    }
    steps.push(step);
  }
  return steps;
}

function isPart(part: unknown): boolean {
  const [length, ...lines]: unknown[] = Array.isArray(part) ? part : [part];
  const isLine = (line: unknown) => typeof line === "string" && !/[\r\n]/.test(line);
  return typeof length === "number" && Number.isSafeInteger(length) && length >= 0 && lines.every(isLine);
}

/**
 * Drops the steps that `over` holds already and maps the rest. Undefined if they were made on another text.
 * It goes one update at a time, as a tab must: mapping over a composition can order two insertions otherwise.
 */
export function rebase(
  steps: readonly UpdateStep[],
  over: readonly UpdateStep[],
  length: number,
  keepsWords: boolean,
): UpdateStep[] | undefined {
  if (steps.length > 0 && steps[0]?.changes.length !== (over[0]?.changes.length ?? length)) return undefined;
  let pending = [...steps];
  for (const accepted of over) {
    const [first] = pending;
    if (!first) break;
    if (first.clientID === accepted.clientID) {
      if (first.changes.newLength !== accepted.changes.newLength) return undefined;
      pending.shift();
      continue;
    }
    const steps = pending.map(({ changes }) => changes);
    const { typing } = rebaseTyping(steps, accepted.changes, keepsWords);
    pending = pending.map((step, index) => ({ ...step, changes: typing[index] ?? step.changes }));
  }
  return pending;
}

/** One or more steps as one change. */
export function composed(steps: readonly UpdateStep[]): ChangeSet {
  return steps.map((step) => step.changes).reduce((a, b) => a.compose(b));
}

/** What `steps` insert, a passage a paragraph. */
export function insertedText(steps: readonly UpdateStep[]): string {
  const passages: string[] = [];
  composed(steps).iterChanges((_a, _b, _c, _d, inserted) => passages.push(inserted.toString()));
  return passages.filter(Boolean).join("\n\n");
}

/** The word changes from one text to another. */
export function changesTo(before: Text, after: string): ChangeSet {
  return ChangeSet.of(wordChanges(before.toString(), after), before.length);
}

/**
 * Applies to `current` what turns `base` into `proposed`. What was written since `base` stays. Where both changed the
 * same words, the lines that were written in stay whole, beside the proposed ones.
 */
export function changesOnTop(base: Text, proposed: string, current: Text): ChangeSet {
  const byWords = merge(base, changesTo(base, current.toString()), changesTo(base, proposed));
  if (byWords.overlaps.length === 0) return byWords.changes;
  const ended = base.append(Text.of(["", ""]));
  const written = lineChangesTo(ended, `${current}\n`);
  const merged = lineChangesTo(ended, `${proposed}\n`).map(written, true).apply(written.apply(ended));
  return changesTo(current, merged.sliceString(0, merged.length - 1));
}

function lineChangesTo(before: Text, after: string): ChangeSet {
  return ChangeSet.of(lineChanges(before.toString(), after), before.length);
}

/** By how many UTF-8 bytes `changes` makes `text` grow. */
export function byteGrowth(text: Text, changes: ChangeSet): number {
  let growth = 0;
  changes.iterChanges((from, to, _from, _to, inserted) => {
    growth += Buffer.byteLength(inserted.toString()) - Buffer.byteLength(text.sliceString(from, to));
  });
  return growth;
}
