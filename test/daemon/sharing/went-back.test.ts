import { renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { ChangeLog } from "../../../src/daemon/vault/versions/change-log.ts";
import { tempFolder } from "../../support/files.ts";
import { backUp, machine, pair, sync } from "./machines.ts";

const NOTES = { "a.md": "- [ ] a\n", "b.md": "- [ ] b\n", "c.md": "c\n" };
const TICKED = { ...NOTES, "a.md": "- [x] a\n", "b.md": "- [x] b\n" };
const atStake = (one) => one.share().pause?.notes.map(({ path, change }) => `${path.slice("team/".length)} ${change}`);

async function expectEverywhere(files, ...team) {
  await sync(...team, ...team);
  for (const one of team) expect([one.share().state, one.files()]).toEqual(["in step", files]);
}

describe("a vault", () => {
  async function ticked() {
    const { ann, bob } = await pair(NOTES);
    const putBack = backUp(ann.root);
    bob.save(TICKED);
    await sync(bob, ann);
    return { ann, bob, putBack };
  }

  test.each(["restore", "accept"])("whose backup is put back asks, and %s keeps every text", async (choice) => {
    const { ann, bob, putBack } = await ticked();
    ann.save({ "typed.md": "typed\n" });
    rmSync(ann.path("c.md"));
    await sync(ann, bob);
    const [before, latest] = [NOTES, ann.files()];
    await ann.restart(putBack);
    await sync(ann, bob);
    expect(atStake(ann)).toEqual(["a.md earlier", "b.md earlier", "c.md earlier", "typed.md missing"]);
    expect(bob.files()).toEqual(latest);
    await ann.answer(choice);
    await expectEverywhere(choice === "restore" ? latest : before, ann, bob);
    const findable = [...Object.values(ann.files()), ...ann.history()];
    expect(findable).toEqual(expect.arrayContaining([...Object.values(before), ...Object.values(latest)]));
  });

  test("keeps what Hive added to a note that went back, before or during the pause", async () => {
    const { ann, bob, putBack } = await ticked();
    putBack();
    await ann.change(["a.md"], ([text]) => [`${text}\nbefore\n`]);
    await ann.sync();
    await ann.change(["b.md"], ([text]) => [`${text}\nduring\n`]);
    await ann.restart();
    await ann.sync();
    await ann.answer("restore");
    await expectEverywhere({ ...NOTES, "a.md": "- [x] a\n\nbefore\n", "b.md": "- [x] b\n\nduring\n" }, ann, bob);
  });

  test("asks about one earlier text at start, and about several at any time", async () => {
    const { ann } = await ticked();
    await ann.restart(() => ann.save({ "a.md": NOTES["a.md"] }));
    await ann.sync();
    expect(atStake(ann)).toEqual(["a.md earlier"]);
    await ann.answer("restore");
    ann.save({ "a.md": NOTES["a.md"], "b.md": NOTES["b.md"] });
    await ann.sync();
    expect(atStake(ann)).toEqual(["a.md earlier", "b.md earlier"]);
  });

  test("does not ask about tasks that are unticked one by one, though they wait for the store over a restart", async () => {
    const { ann, bob } = await ticked();
    ann.store.crashed = true;
    for (const name of ["a.md", "b.md"]) {
      ann.save({ [name]: NOTES[name] });
      await ann.sync();
    }
    await ann.restart();
    await expectEverywhere(NOTES, ann, bob);
  });

  test("does not ask when Hive takes notes back, even just before it stops", async () => {
    const { ann, bob } = await ticked();
    await ann.change(["a.md", "b.md"], () => [NOTES["a.md"], NOTES["b.md"]]);
    await ann.restart();
    await expectEverywhere(NOTES, ann, bob);
  });

  test("does not ask when Hive takes notes back, though a later change ends first", async () => {
    const { ann, bob } = await ticked();
    const { draft } = ChangeLog.prototype;
    const spy = vi.spyOn(ChangeLog.prototype, "draft").mockImplementationOnce(async function (...args) {
      const drafted = await draft.apply(this, args);
      await ann.change(["c.md"], () => ["later\n"]);
      await ann.sync();
      return drafted;
    });
    onTestFinished(() => spy.mockRestore());
    await ann.change(["a.md", "b.md"], () => [NOTES["a.md"], NOTES["b.md"]]);
    await expectEverywhere({ ...NOTES, "c.md": "later\n" }, ann, bob);
  });

  test("does not ask about tasks that are unticked one by one while the store keeps a pass waiting", async () => {
    const { ann, bob } = await ticked();
    let answer;
    onTestFinished(() => answer?.());
    ann.store.next("get", () => new Promise((resolve) => (answer = resolve)));
    void ann.sync();
    await expect.poll(() => answer).toBeDefined();
    for (const [earlier, name] of ["a.md", "b.md"].entries()) {
      ann.save({ [name]: NOTES[name] });
      void ann.sync();
      await expect.poll(() => ann.share().pending).toBe(earlier + 1);
    }
    answer();
    await expectEverywhere(NOTES, ann, bob);
  });

  test("does not ask about a task that is unticked just as a teammate's change to the only other note arrives", async () => {
    const { ann, bob } = await pair({ "a.md": NOTES["a.md"], "c.md": "c\n" });
    bob.save({ "a.md": TICKED["a.md"] });
    await sync(bob, ann);
    // File times move in ticks.
    await expect.poll(() => Date.now() - statSync(ann.path("a.md")).ctimeMs).toBeGreaterThan(20);
    bob.save({ "c.md": "later\n" });
    await bob.sync();
    ann.store.next("get", () => ann.save({ "a.md": NOTES["a.md"] }));
    await expectEverywhere({ "a.md": NOTES["a.md"], "c.md": "later\n" }, ann, bob);
  });

  test("does not take a return to the text that Hive last wrote for Hive's own change", async () => {
    const { ann, bob } = await ticked();
    ann.save({ "a.md": "- [x] a\ntyped\n" });
    await sync(ann, bob);
    await ann.restart(() => ann.save({ "a.md": TICKED["a.md"] }));
    await ann.sync();
    expect(atStake(ann)).toEqual(["a.md earlier"]);
  });

  test("does not ask about edits, a deletion and a move back that were made while Hive was stopped", async () => {
    const { ann, bob } = await pair({ ...NOTES, "d.md": "d\n" });
    renameSync(ann.path("c.md"), ann.path("moved.md"));
    await sync(ann, bob);
    await ann.restart(() => {
      renameSync(ann.path("moved.md"), ann.path("c.md"));
      rmSync(ann.path("b.md"));
      ann.save({ "a.md": "reworded\n" });
    });
    await expectEverywhere({ "a.md": "reworded\n", "c.md": "c\n", "d.md": "d\n" }, ann, bob);
  });

  test("asks about a copy that takes the folder's place with a text that Hive never saw, and restore keeps both", async () => {
    const { ann, bob } = await ticked();
    const copy = tempFolder({ ...TICKED, "c.md": "from long ago\n" });
    rmSync(ann.path(""), { recursive: true });
    renameSync(copy, ann.path(""));
    await ann.sync();
    expect(atStake(ann)).toEqual(["c.md other"]);
    await ann.answer("restore");
    await bob.sync();
    expect(Object.values(bob.files()).sort()).toEqual([...Object.values(TICKED), "from long ago\n"].sort());
  });

  test("asks about a copy that is laid over its notes and lacks a teammate's new one", async () => {
    const { ann, bob } = await pair(NOTES);
    bob.save({ "new.md": "new\n" });
    await sync(bob, ann);
    // File times move in ticks.
    await expect.poll(() => Date.now() - statSync(ann.path("new.md")).ctimeMs).toBeGreaterThan(20);
    rmSync(ann.path("new.md"));
    ann.save(NOTES);
    await ann.sync();
    expect(atStake(ann)).toEqual(["new.md missing"]);
  });

  test.each([
    ["alone", {}, ["new.md missing"]],
    ["with other notes", TICKED, ["a.md earlier", "b.md earlier", "new.md missing"]],
  ])("asks about a backup that takes away a moved note before the move is sent (%s)", async (_, later, asked) => {
    const { ann, bob } = await pair(NOTES);
    const putBack = backUp(ann.root);
    bob.save({ ...later, "new.md": "new\n" });
    await sync(bob, ann);
    ann.store.crashed = true;
    await ann.change(["moved.md", "new.md"], ([, text]) => [text, undefined]);
    await ann.sync();
    await ann.restart(putBack);
    await ann.sync();
    expect(atStake(ann)).toEqual(asked);
    await ann.answer("restore");
    await expectEverywhere({ ...NOTES, ...later, "new.md": "new\n" }, ann, bob);
  });

  test("asks about a backup that undoes a publication whose answer was lost", async () => {
    const { ann, bob } = await pair(NOTES);
    const putBack = backUp(ann.root);
    ann.store.next("swap", "crash-after");
    ann.save(TICKED);
    await sync(ann, bob);
    await ann.restart(putBack);
    await sync(ann, bob);
    expect([atStake(ann), bob.files()]).toEqual([["a.md earlier", "b.md earlier"], TICKED]);
  });
});

describe("a store", () => {
  const COMPACTING = { HIVE_NOTEBOOK_CHECKPOINT_PACKS: "2", HIVE_NOTEBOOK_RETAINED_CHECKPOINTS: "0" };

  async function team(env) {
    const store = tempFolder();
    const [ann, bob] = [machine(store, "ann", { files: NOTES, env }), machine(store, "bob", { env })];
    await sync(ann, bob);
    return { ann, bob, store };
  }

  async function writeOften(one) {
    for (const count of [1, 2, 3, 4, 5, 6, 7]) {
      await one.change(["count.md"], () => [`${count}\n`]);
      await one.sync();
      await expect.poll(() => one.remote().busy(), { interval: 2 }).toBe(false);
    }
  }

  test("that was wiped deletes nothing, and one answer fills it again", async () => {
    const { ann, bob, store } = await team();
    rmSync(store, { recursive: true });
    await sync(ann, bob);
    expect(ann.share()).toMatchObject({ state: "paused", question: expect.stringContaining("wiped") });
    expect(await ann.answer("restore")).toMatchObject({ state: "in step" });
    await expectEverywhere(NOTES, ann, bob);
  });

  test("that was away for a moment asks nothing once it is back", async () => {
    const { ann, bob, store } = await team();
    const putBack = backUp(store);
    rmSync(store, { recursive: true });
    await ann.sync();
    putBack();
    await expectEverywhere(NOTES, ann, bob);
  });

  const CASES = ["wiped", "rolled back"].flatMap((fate) =>
    ["grown", "compacted", "compacted without a record"].map((since) => [fate, since]),
  );

  test.each(CASES)("that was %s and has %s since asks the machine that had more", async (fate, since) => {
    const { ann, bob, store } = await team(since === "grown" ? {} : COMPACTING);
    const putBack = backUp(store);
    const typed = { "a.md": "- [x] a\n", "typed.md": "typed\n" };
    bob.save(typed);
    await bob.sync();
    if (fate === "wiped") rmSync(store, { recursive: true });
    else putBack();
    await ann.sync();
    await ann.answer("restore");
    await writeOften(ann);
    if (since.endsWith("record")) rmSync(join(store, "packs/ancestry"), { recursive: true });
    await bob.restart(() => rmSync(join(bob.stateDir, "notebook"), { recursive: true }));
    await bob.sync();
    expect([bob.share().pause.reason, atStake(bob)]).toEqual(["store-went-back", ["a.md earlier", "typed.md missing"]]);
    await bob.answer("restore");
    await expectEverywhere({ ...NOTES, ...typed, "count.md": "7\n" }, ann, bob);
  });

  test("that is accepted as it went back leaves the later texts in history", async () => {
    const { ann, bob, store } = await team();
    const putBack = backUp(store);
    bob.save({ ...TICKED, "typed.md": "typed\n" });
    await bob.sync();
    putBack();
    await bob.sync();
    await bob.answer("accept");
    await expectEverywhere(NOTES, ann, bob);
    expect(bob.history()).toEqual(expect.arrayContaining(["- [x] a\n", "typed\n"]));
  });

  test.each(["restore", "accept"])(
    "that went back together with the vault asks, and %s keeps every text",
    async (choice) => {
      const { ann, bob, store } = await team();
      const backups = [backUp(store), backUp(ann.root)];
      const later = { ...TICKED, "typed.md": "typed\n" };
      ann.save(later);
      await ann.sync();
      await ann.restart(() => backups.map((putBack) => putBack()));
      await ann.sync();
      expect(atStake(ann)).toEqual(["a.md earlier", "b.md earlier", "typed.md missing"]);
      for (const _ of backups) await ann.answer(choice);
      await expectEverywhere(choice === "restore" ? later : NOTES, ann, bob);
      expect(ann.history()).toEqual(expect.arrayContaining(["- [x] a\n", "typed\n"]));
    },
  );

  test("that was only compacted while a machine was away asks nothing", async () => {
    const { ann, bob } = await team(COMPACTING);
    rmSync(ann.path("c.md"));
    ann.save({ "a.md": "reworded\n" });
    await writeOften(ann);
    await expectEverywhere({ "a.md": "reworded\n", "b.md": NOTES["b.md"], "count.md": "7\n" }, ann, bob);
  });
});
