import { renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { git, initRepository } from "../../support/files.ts";
import { pair, sync } from "./machines.ts";

const SIX = Object.fromEntries([..."abcdef"].map((name) => [`${name}.md`, `note ${name}\n`]));
const answer = (one, choice) => one.answer(choice);

test("a folder that vanishes pauses, also across a restart, and restore brings it back", async () => {
  const { ann } = await pair(SIX);
  rmSync(ann.path(""), { recursive: true });
  await ann.sync();
  await ann.restart();
  expect(ann.share()).toMatchObject({ state: "paused", question: expect.stringContaining("6 of the 6") });
  await ann.sync();
  expect(await ann.published()).toHaveLength(6);
  expect(await answer(ann, "restore")).toMatchObject({ state: "in step", question: null });
  expect(ann.files()).toEqual(SIX);
});

test("a pause ends by itself when the folder comes back", async () => {
  const { ann } = await pair(SIX);
  renameSync(ann.path(""), join(ann.root, "away"));
  await ann.sync();
  expect(ann.share().state).toBe("paused");
  renameSync(join(ann.root, "away"), join(ann.root, "team"));
  await ann.sync();
  expect(ann.share().state).toBe("in step");
});

test.each([
  ["restore", SIX],
  ["accept", {}],
])("an accepted wipe asks on the other machine too, which may %s", async (choice, outcome) => {
  const { ann, bob } = await pair(SIX);
  rmSync(ann.path(""), { recursive: true });
  await ann.sync();
  await answer(ann, "accept");
  await bob.sync();
  expect(bob.share().question).toContain("gone from the notebook");
  expect(bob.files()).toEqual(SIX);
  await answer(bob, choice);
  await ann.sync();
  expect([ann.files(), bob.files()]).toEqual([outcome, outcome]);
});

test("a wipe in instalments pauses, and restore brings back the first ones too", async () => {
  const { ann, bob } = await pair(SIX);
  for (const name of "abcd") {
    rmSync(ann.path(`${name}.md`));
    await sync(ann, bob);
  }
  expect(ann.share().question).toContain("4 of the 6");
  await answer(ann, "restore");
  await bob.sync();
  expect([ann.files(), bob.files()]).toEqual([SIX, SIX]);
});

test.each(["restore", "accept"])("emptying most notes pauses on both sides, and %s decides", async (choice) => {
  const files = { ...SIX, "data.json": "{}\n" };
  const emptied = Object.fromEntries(Object.keys(files).map((name) => [name, ""]));
  const { ann, bob } = await pair(files);
  ann.save(emptied);
  await sync(ann, bob);
  expect(ann.share().question).toContain("7 of the 7");
  await answer(ann, "restore");
  expect([ann.files(), bob.files()]).toEqual([files, files]);

  ann.save(emptied);
  await ann.sync();
  await answer(ann, "accept");
  await bob.sync();
  expect([bob.share().state, bob.files()]).toEqual(["paused", files]);
  await answer(bob, choice);
  await ann.sync();
  for (const one of [ann, bob]) expect(one.files()).toEqual(choice === "restore" ? files : emptied);
});

test("notes that are emptied and then deleted count once, and restore brings back their text", async () => {
  const { ann, bob } = await pair(SIX);
  ann.save({ "a.md": "", "b.md": "", "c.md": "" });
  await sync(ann, bob);
  rmSync(ann.path("a.md"));
  await sync(ann, bob);
  expect(bob.files()).toEqual({ ...SIX, "a.md": undefined, "b.md": "", "c.md": "" });
  rmSync(ann.path("d.md"));
  await ann.sync();
  expect(ann.share().question).toContain("4 of the 6");
  await answer(ann, "restore");
  await bob.sync();
  expect([ann.files(), bob.files()]).toEqual([SIX, SIX]);
});

test.each(["ann", "bob"])(
  "a note that was emptied before the folder vanished gets its text back from %s",
  async (who) => {
    const files = { ...SIX, "data.json": "{}\n" };
    const team = await pair(files);
    const { ann, bob } = team;
    ann.save({ "data.json": "" });
    await sync(ann, bob);
    rmSync(ann.path(""), { recursive: true });
    await ann.sync();
    if (who === "bob") {
      await answer(ann, "accept");
      await bob.sync();
    }
    await answer(team[who], "restore");
    await sync(ann, bob);
    expect([ann.files(), bob.files()]).toEqual([files, files]);
  },
);

function hoursPass(hours) {
  vi.setSystemTime(Date.now() + hours * 3_600_000);
  onTestFinished(() => vi.useRealTimers());
}

test("a folder that drains over hours pauses, and waiting is no answer", async () => {
  const { ann } = await pair(SIX);
  for (const name of "abcd") {
    hoursPass(5);
    await ann.restart(() => rmSync(ann.path(`${name}.md`)));
    await ann.sync();
  }
  hoursPass(100);
  await ann.sync();
  expect(ann.share().question).toContain("4 of the 6");
  await answer(ann, "restore");
  expect(ann.files()).toEqual(SIX);
});

test("tidying over days, and drafts that come and go, are no drain", async () => {
  const { ann } = await pair(SIX);
  for (const name of "abcd") {
    hoursPass(25);
    rmSync(ann.path(`${name}.md`));
    await ann.sync();
  }
  for (const name of "wxyz") {
    ann.save({ [`${name}.md`]: `draft ${name}\n` });
    await ann.sync();
    rmSync(ann.path(`${name}.md`));
    await ann.sync();
  }
  expect(await ann.published()).toEqual(["team/e.md", "team/f.md"]);
});

test("deleting one blank note from a folder of blank notes is no wipe", async () => {
  const { ann, bob } = await pair({ "Untitled.md": "", "Untitled 1.md": "" });
  rmSync(ann.path("Untitled 1.md"));
  await sync(ann, bob);
  for (const one of [ann, bob]) expect([one.share().question, one.files()]).toEqual([null, { "Untitled.md": "" }]);
});

test("deleting the last note that has text asks, though a blank one stays", async () => {
  const { ann } = await pair({ "Untitled.md": "", "plan.md": "plan\n" });
  rmSync(ann.path("plan.md"));
  await ann.sync();
  expect(ann.share().question).toContain("1 of the 2");
});

test("moving every file is no loss", async () => {
  const { ann, bob } = await pair(SIX);
  for (const name of Object.keys(SIX)) renameSync(ann.path(name), ann.path(`old-${name}`));
  await sync(ann, bob);
  expect(Object.keys(bob.files())).toEqual(Object.keys(SIX).map((name) => `old-${name}`));
});

test("sharing waits while git merges, and goes on by itself", async () => {
  const { ann } = await pair(SIX);
  initRepository(ann.root);
  writeFileSync(join(ann.root, ".git/MERGE_HEAD"), git(ann.root, "rev-parse", "HEAD"));
  ann.save({ "new.md": "new\n" });
  await ann.sync();
  expect(ann.share()).toMatchObject({ state: "paused", question: null, problem: expect.stringContaining("merge") });
  expect(await ann.published()).toHaveLength(6);
  rmSync(join(ann.root, ".git/MERGE_HEAD"));
  await expect.poll(ann.published, { timeout: 10_000 }).toHaveLength(7);
});

test("a note that is written to an empty mount point does not end the pause", async () => {
  const two = { "a.md": "a\n", "b.md": "b\n" };
  const { ann, bob } = await pair(two);
  for (const name of Object.keys(two)) rmSync(ann.path(name));
  await ann.sync();
  await ann.change(["new.md"], () => ["new\n"]);
  await sync(ann, bob);
  expect([ann.share().pause.reason, bob.files()]).toEqual(["lost-in-vault", two]);
  await answer(ann, "restore");
  await bob.sync();
  for (const one of [ann, bob]) expect(one.files()).toEqual({ ...two, "new.md": "new\n" });
});

test.each([
  ["after the pause began", true],
  ["before Hive saw the loss", false],
])("an append to a vanished note %s does not replace the note", async (_, isSeen) => {
  const { ann, bob } = await pair(SIX);
  rmSync(ann.path(""), { recursive: true });
  if (isSeen) await ann.sync();
  await ann.change(["a.md"], () => ["appended\n"]);
  await ann.restart();
  await ann.sync();
  await answer(ann, "restore");
  await bob.sync();
  expect(bob.files()).toEqual(ann.files());
  expect(bob.files()).toMatchObject(SIX);
  expect(Object.values(bob.files())).toContain("appended\n");
});

test("what is deleted through Hive is no accident on that machine, and the teammate still decides", async () => {
  const { ann, bob } = await pair(SIX);
  await ann.change(Object.keys(SIX), () => Object.keys(SIX).map(() => undefined));
  await sync(ann, bob);
  expect([ann.share().state, bob.share().pause.reason]).toEqual(["in step", "lost-in-notebook"]);
  await ann.change(["new.md"], () => ["new\n"]);
  await sync(ann, bob);
  expect(bob.files()).toEqual(SIX);
});

test("without git, what a teammate empties, cuts short or removes stays in history", async () => {
  const { ann, bob } = await pair({}, { files: { ...SIX, "b.md": "one\ntwo\n" } });
  ann.save({ "a.md": "", "b.md": "one\n" });
  rmSync(ann.path("c.md"));
  await sync(ann, bob);
  expect(bob.files()).toEqual(ann.files());
  expect(bob.history()).toEqual(expect.arrayContaining(["note a\n", "one\ntwo\n", "note c\n"]));
});

test("an answer with an id holds only for the notes that were shown", async () => {
  const { ann } = await pair(SIX);
  for (const name of "abcd") rmSync(ann.path(`${name}.md`));
  await ann.sync();
  const { id } = ann.share().pause;
  rmSync(ann.path("e.md"));
  expect((await ann.answer("accept", id)).pause.notes).toHaveLength(5);
  await expect(ann.answer("accept", id)).rejects.toMatchObject({ code: "STALE" });
  expect(await ann.published()).toHaveLength(6);
  expect(await ann.answer("accept", ann.share().pause.id)).toMatchObject({ state: "in step", pause: null });
  expect(await ann.published()).toEqual(["team/f.md"]);
});
