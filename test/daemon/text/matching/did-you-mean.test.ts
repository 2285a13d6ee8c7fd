import { expect, test } from "vitest";
import { didYouMean, nearest } from "../../../../src/daemon/text/matching/did-you-mean.ts";

const names = ["context", "tasks", "roadmap", "path", "10_projects/hive", "会議の記録", "a"];

test.each([
  ["CONTXT", ["context"]],
  ["ptah", ["path"]],
  ["hive", ["10_projects/hive"]],
  ["会議", ["会議の記録"]],
  ["banana", []],
  ["", []],
])("%j is near %j", (given, expected) => expect(nearest(given, names)).toEqual(expected));

test("the likeliest come first, up to the count", () => {
  expect(nearest("note", ["notebooks", "notes", "Note", "notes"], 2)).toEqual(["Note", "notes"]);
});

test("the suggestion is a sentence, or nothing", () => {
  expect(didYouMean("task", ["tasks", "tusk"])).toBe(" Did you mean tasks, tusk?");
  expect(didYouMean("zebra", names)).toBe("");
});
