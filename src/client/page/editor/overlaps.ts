/** The places where a change met typing that had not reached the daemon yet. The text holds both until the person picks. */
import { StateEffect, StateField } from "@codemirror/state";
import { mapOverlap, type Overlap } from "../../../common/editing/overlap.ts";

export const addOverlaps = StateEffect.define<Overlap[]>();
export const dropOverlap = StateEffect.define<string>();

export const ownOverlaps = StateField.define<Overlap[]>({
  create: () => [],
  update(before, { changes, effects, newDoc }) {
    let overlaps =
      changes.empty || before.length === 0 ? before : before.map((one) => mapOverlap(one, changes, newDoc));
    for (const effect of effects) {
      if (effect.is(addOverlaps) && effect.value.length > 0) overlaps = [...overlaps, ...effect.value];
      if (effect.is(dropOverlap)) overlaps = overlaps.filter(({ id }) => id !== effect.value);
    }
    return overlaps;
  },
});
