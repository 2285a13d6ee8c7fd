import { join } from "node:path";
import { expect, test } from "vitest";
import { initRepository, tempFolder } from "../support/files.ts";
import { storeMemories } from "../support/memories.ts";
import { sandbox } from "../support/sandbox.ts";

test("a person remembers, lists, finds, retires, restores and approves lessons by command", async () => {
  const box = await sandbox({ files: { "Idea.md": "x\n" }, env: { HIVE_NOTEBOOK_AUTHOR: "laptop" } });
  const cwd = join(tempFolder({ "garden/a.ts": "" }), "garden");
  initRepository(cwd);
  await storeMemories(box.env);
  await box.serve();
  const said = async (...args) => (await box.run(args, { cwd })).stdout;
  expect(await said("memory")).toMatch(/^Nothing is remembered yet.*\n.*3 proposed lessons/);

  expect(await said("remember", "Water", "the", "tomatoes", "--solution", "At \x1b[31mdusk")).toMatch(
    /^Remembered 'Water the tomatoes' in 10_projects\/garden\/90-lessons.md. Created project/,
  );
  expect(await box.run(["remember", "water the tomatoes"], { cwd })).toMatchObject({ code: 1 });
  const piped = await box.run(["remember", "-", "-g", "--kind", "preference", "--json"], {
    input: "Be brief\nAlways\n",
  });
  expect(JSON.parse(piped.stdout).lesson).toMatchObject({
    title: "Be brief",
    lead: "Always",
    project: { name: "_meta" },
  });

  const found = await said("memory", "tomato");
  expect(found).toMatch(
    /^\w{10} {2}Water the tomatoes\n {2}lesson, in garden, by laptop via hive-cli, \d{4}-.*not read/,
  );
  expect(found).not.toContain("\x1b");
  const id = found.slice(0, 10);
  expect(await said("memory", "--retire", id)).toBe("Retired 'Water the tomatoes'.\n");
  expect(JSON.parse(await said("memory", "--retired", "--json")).items).toMatchObject([{ id }]);
  expect(await said("memory", "--restore", id)).toMatch(/^Restored/);

  expect(await said("memory", "--proposed")).toMatch(/^1 {2}CI runs in UTC\n {2}lesson, for shop/m);
  expect(await said("memory", "--approve", "1")).toContain("10_projects/shop/90-lessons.md");

  expect(await box.run(["memory", "--retire", "nothing"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/No lesson/),
  });
  for (const wrong of [
    ["--since", "2026-02-30"],
    ["--retire", id, "tomato"],
  ]) {
    expect((await box.run(["memory", ...wrong])).code).toBe(2);
  }
});
