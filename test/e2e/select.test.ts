import { expect, test } from "vitest";
import { localDate } from "../../src/common/time.ts";
import { sandbox } from "../support/sandbox.ts";

test("hive select, tasks and today print tables and JSON", async () => {
  const today = localDate();
  const files = {
    "Dune.md": `---\nrating: 7\n---\n- [ ] Return \u001b[2J it #library 📅 ${today}\n- [ ] Reread\n- [x] Read\n`,
  };
  const box = await sandbox({ files });
  await box.serve();
  const json = async (...args) => JSON.parse((await box.run([...args, "--json"])).stdout);

  expect((await box.run(["select", "rating > 4"])).stdout).toBe("path     rating\nDune.md  7\n1 note\n");
  expect(await json("select", "-c", "max(rating, 9) as top")).toMatchObject({
    total: 1,
    rows: [{ path: "Dune.md", top: 9 }],
  });
  expect(await box.run(["select", "ratng > 4"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Did you mean rating?"),
  });

  expect((await box.run(["tasks"])).stdout).toMatch(/^Dune.md:4 +Return \uFFFD[\s\S]*Reread[\s\S]*2 tasks\n$/m);
  expect((await json("tasks", "--due", "week", "--tag", "#library")).rows).toMatchObject([
    { line: 4, due: today, done: false },
  ]);

  expect(await json("today")).toMatchObject({ path: `${today}.md`, exists: false, tasks: [{ line: 4 }] });
  expect(await json("today", "--heading", "Log", "Met", "Ann")).toMatchObject({ text: "## Log\nMet Ann\n" });
});
