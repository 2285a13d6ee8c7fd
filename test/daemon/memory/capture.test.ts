import { expect, test } from "vitest";
import { hive } from "../../support/parts.ts";

test("a capture finds the lesson that it repeats among thousands", async () => {
  const lesson = (title, problem) => `\n### [2025-01-01] ${title}\n**Problem:** ${problem}\n`;
  const others = Array.from({ length: 2000 }, (_, at) => lesson(`Rule ${at}`, `Job ${at} stopped early at night`));
  const { call } = await hive({
    files: { "10_projects/api/90-lessons.md": others.join("") + lesson("Size the pool", "Connections ran out") },
  });
  const { text } = await call("capture_lesson", { project: "api", title: "Size the pools" });
  expect(text).toMatch(/possible recurrence.*Size the pool'/);
});
