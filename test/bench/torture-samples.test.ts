import { expect, it } from "vitest";
import { judge } from "../../bench/torture/samples.ts";

const STEADY = { megabytes: 200, handles: 80 };

it.each([
  ["passes a daemon that warms up", (at) => ({ megabytes: Math.min(200, 100 + at * 10) }), []],
  ["passes one peak", (at) => (at === 39 ? { megabytes: 400, handles: 120 } : {}), []],
  ["fails memory that keeps rising", (at) => ({ megabytes: 200 + at * 2 }), ["megabytes"]],
  ["fails handles that keep rising", (at) => ({ handles: 80 + at / 3 }), ["handles"]],
])("the soak %s", (_, figures, problems) => {
  const samples = Array.from({ length: 40 }, (_, at) => ({ ...STEADY, minute: at, ...figures(at) }));
  expect(judge(samples).problems).toEqual(problems.map((problem) => expect.stringContaining(problem)));
});

it("the soak fails when it is too short to tell", () => {
  expect(judge([{ ...STEADY, minute: 0 }]).problems).toHaveLength(1);
});
