import { expect, test } from "vitest";
import { localDate } from "../../../src/common/time.ts";
import { parseLessons } from "../../../src/daemon/text/markdown/lessons.ts";
import { hive } from "../../support/parts.ts";

const API = "10_projects/api/90-lessons.md";
const files = { [API]: "# Lessons\n\n### [2025-01-01] Store UTC\n**Solution:** Convert at the edge\n" };

async function started() {
  const h = await hive({ files, env: { HIVE_NOTEBOOK_AUTHOR: "ana" } });
  const capture = async (args) => (await h.call("capture_lesson", { project: "api", ...args })).text;
  const live = () => parseLessons(h.read(API)).filter(({ superseded }) => !superseded);
  return { h, capture, live };
}

test("a lesson is retired without a successor, and restored to the byte", async () => {
  const { h, capture } = await started();
  expect(await capture({ retire: "store utc" })).toMatch(/^Retired '\[2025-01-01\] Store UTC'/);
  expect(h.read(API)).toContain(`**Superseded:** retired on ${localDate()} by ana via test-host\n`);
  expect(await capture({ find: "UTC" })).toMatch(/^No lessons/);
  expect(await capture({ retire: "Store UTC" })).toMatch(/already retired/);
  expect(await capture({ restore: "Store UTC" })).toMatch(/^Restored/);
  expect(await capture({ restore: "Store UTC" })).toMatch(/not retired/);
  expect(h.read(API)).toBe(files[API]);
});

test("repeating a retired lesson does not bring it back, but its title is free for another text", async () => {
  const { capture, live } = await started();
  await capture({ retire: "Store UTC" });
  expect(await capture({ title: "Store UTC", solution: "Convert at the edge" })).toMatch(/^Skipped.*was retired/);
  expect(await capture({ title: "Store UTC", solution: "Keep the zone too" })).toMatch(/^Captured/);
  expect(live()).toHaveLength(1);
});

test("a lesson is corrected under its own title on its own day, and keeps its kind", async () => {
  const { capture, live } = await started();
  await capture({ title: "Indent", kind: "preference", solution: "Tabs" });
  expect(await capture({ title: "Indent", solution: "Spaces" })).toMatch(/^Skipped.*supersedes/);
  const correction = { title: "Indent", solution: "Spaces", supersedes: "Indent" };
  expect(await capture(correction)).toMatch(/^Captured.*\nSuperseded/);
  expect(await capture(correction)).toMatch(/^Skipped.*unchanged/);
  expect(live().slice(1)).toMatchObject([{ kind: "preference", body: expect.stringContaining("Spaces") }]);
  expect(await capture({ find: "indent" })).not.toContain("Tabs");
});

test("restoring a corrected lesson by its heading retires the correction", async () => {
  const { capture, live } = await started();
  await capture({ title: "Store UTC", solution: "Local time", supersedes: "Store UTC" });
  expect(await capture({ restore: "[2025-01-01] Store UTC" })).toMatch(/^Restored.*\nSuperseded/);
  expect(live()).toMatchObject([{ date: "2025-01-01" }]);
});
