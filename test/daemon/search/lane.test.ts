import { expect, test } from "vitest";
import { Lane } from "../../../src/daemon/search/indexing/lane.ts";

test("earlier paths count as finished although later ones keep the lane busy", () => {
  const lane = new Lane(function* () {
    yield;
  });
  for (const [number, path] of ["a", "b", "a"].entries()) lane.add(path, number);
  lane.step();
  lane.add("a", 3);
  const oldest = Array.from({ length: 5 }, () => {
    const before = lane.oldest;
    lane.step();
    return before;
  });
  expect(oldest).toEqual([0, 1, 1, 3, 3]);
  expect(lane.oldest).toBeUndefined();
});
