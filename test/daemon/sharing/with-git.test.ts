import { renameSync, rmSync, writeFileSync } from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { LocalFolder } from "../../../src/daemon/sharing/local-folder.ts";
import { RemoteHistory } from "../../../src/daemon/sharing/remote-history.ts";
import { git, initRepository } from "../../support/files.ts";
import { backUp, pair, REF_FORMATS, sync, useRefFormat } from "./machines.ts";

const NOTES = { "a.md": "a\n", "b.md": "b\n", "c.md": "c\n" };

function commit({ root }, message) {
  git(root, "add", "-A");
  git(root, "commit", "-q", "--allow-empty", "-m", message);
}

/** Bob pulls from Ann's repository. */
async function clones() {
  const { ann, bob } = await pair(NOTES);
  initRepository(ann.root);
  git(bob.root, "init", "-q", "-b", "main");
  git(bob.root, "fetch", "-q", ann.root, "main");
  git(bob.root, "reset", "-q", "FETCH_HEAD");
  await sync(ann, bob);
  return { ann, bob, pull: (...how) => git(bob.root, "pull", "-q", "--no-edit", ...how, ann.root, "main") };
}

/** Bob's pull has brought these notes back, which he does not want. */
async function dropAgain(bob, ...names) {
  await bob.sync();
  expect(bob.share().pause.notes).toEqual(names.map((name) => ({ path: `team/${name}`, change: "earlier" })));
  await bob.answer("restore");
}

async function expectEverywhere(files, ann, bob) {
  await sync(bob, ann);
  for (const one of [ann, bob]) expect([one.share().state, one.files()]).toEqual(["in step", files]);
}

test.each([true, false])(
  "a rebase that begins and ends within one scan is not published (reflog: %s)",
  async (logs) => {
    const { ann, bob } = await clones();
    if (!logs) {
      git(bob.root, "config", "core.logAllRefUpdates", "false");
      rmSync(`${bob.root}/.git/logs`, { recursive: true });
    }
    bob.save({ "a.md": "newer\n", "new.md": "new\n" });
    commit(bob, "work");
    await sync(bob, ann);
    const { swap } = bob.store.requests;
    const { scan } = LocalFolder.prototype;
    const spy = vi.spyOn(LocalFolder.prototype, "scan").mockImplementationOnce(async function (...args) {
      git(bob.root, "-c", "sequence.editor=sed -i.old 1s/^/break\\\\n/", "rebase", "-qi", "HEAD~");
      const halfDone = await scan.apply(this, args);
      git(bob.root, "rebase", "--continue");
      return halfDone;
    });
    onTestFinished(() => spy.mockRestore());
    await expectEverywhere({ ...NOTES, "a.md": "newer\n", "new.md": "new\n" }, ann, bob);
    expect(bob.store.requests.swap).toBe(swap);
  },
);

test("a late pull of notes that were deleted or renamed asks, though the notebook's log has moved on", async () => {
  const { ann, bob, pull } = await clones();
  ann.save({ "gone.md": "first\n", "old.md": "moved\n" });
  await sync(ann, bob);
  ann.save({ "gone.md": "second\n" });
  commit(ann, "add");
  await sync(ann, bob);
  ann.save({ "gone.md": "third\n" });
  await sync(ann, bob);
  commit(bob, "arrived");
  rmSync(ann.path("gone.md"));
  renameSync(ann.path("old.md"), ann.path("new.md"));
  await sync(ann, bob);
  commit(bob, "left");
  const forgotten = vi.spyOn(RemoteHistory.prototype, "everHad").mockReturnValue(false);
  onTestFinished(() => forgotten.mockRestore());
  await bob.restart(() => pull("--no-rebase"));
  await dropAgain(bob, "gone.md", "old.md");
  await expectEverywhere({ ...NOTES, "new.md": "moved\n" }, ann, bob);
});

test.each(["--ff-only", "--rebase"])("so does a pull %s of texts that this machine never saw", async (how) => {
  const { ann, bob, pull } = await clones();
  ann.save({ "brief.md": "brief\n", "a.md": "last words\n" });
  await ann.sync();
  commit(ann, "add");
  for (const name of ["brief.md", "a.md"]) rmSync(ann.path(name));
  await ann.sync();
  if (how === "--rebase") commit(bob, "own");
  pull(how);
  bob.store.crashed = true;
  await bob.sync();
  bob.store.revive();
  await dropAgain(bob, "a.md", "brief.md");
  await expectEverywhere({ "b.md": "b\n", "c.md": "c\n" }, ann, bob);
});

test("a deleted note that is restored by hand or in git comes back once that is accepted", async () => {
  const { ann, bob, pull } = await clones();
  const more = { "d.md": "d\n", "e.md": "e\n", "f.md": "f\n" };
  bob.save(more);
  await sync(bob, ann);
  await ann.sharing().remove("team");
  git(ann.root, "rm", "-q", "team/b.md");
  git(ann.root, "commit", "-qm", "delete");
  pull("--ff-only");
  for (const name of ["a.md", "c.md"]) rmSync(bob.path(name));
  await bob.sync();
  expect(await bob.published()).toHaveLength(3);

  ann.save({ "b.md": "b\n", "c.md": "unseen\n" });
  git(ann.root, "add", "team/b.md", "team/c.md");
  git(ann.root, "commit", "-qm", "bring back");
  bob.save({ "a.md": "a\n" });
  pull("--ff-only");
  await bob.sync();
  expect(bob.share().pause.notes.map(({ path }) => path)).toEqual(["team/a.md", "team/b.md"]);
  await bob.answer("accept");
  expect(bob.files()).toEqual({ ...NOTES, ...more, "c.md": "unseen\n" });
  expect(await bob.published()).toHaveLength(6);
});

test("a pull that renames a note back to a name that only sharing knew keeps the note", async () => {
  const { ann, bob, pull } = await clones();
  await ann.sharing().remove("team");
  bob.save({ "first.md": "words\n" });
  await bob.sync();
  renameSync(bob.path("first.md"), bob.path("second.md"));
  await bob.sync();
  commit(bob, "add");
  git(ann.root, "pull", "-q", "--ff-only", bob.root, "main");
  git(ann.root, "mv", "team/second.md", "team/first.md");
  commit(ann, "rename");
  pull("--ff-only");
  await bob.sync();
  await bob.answer("accept");
  expect(bob.files()).toEqual({ ...NOTES, "first.md": "words\n" });
  expect(await bob.published()).toContain("team/first.md");
});

test("a late pull that renames a note which sharing has deleted since does not bring it back", async () => {
  const { ann, bob, pull } = await clones();
  renameSync(ann.path("a.md"), ann.path("moved.md"));
  commit(ann, "rename");
  await ann.sync();
  rmSync(ann.path("moved.md"));
  await ann.sync();
  await bob.restart(() => pull("--ff-only"));
  await dropAgain(bob, "moved.md");
  await expectEverywhere({ "b.md": "b\n", "c.md": "c\n" }, ann, bob);
});

test("an edit that was undone through sharing does not return with a late pull", async () => {
  const { ann, bob, pull } = await clones();
  ann.save({ "a.md": "a\nwrong\n" });
  commit(ann, "edit");
  await sync(ann, bob);
  await ann.change(["a.md"], () => ["a\n"]);
  await sync(ann, bob);
  pull("--ff-only");
  await dropAgain(bob, "a.md");
  await expectEverywhere(NOTES, ann, bob);
});

test.each(["--no-rebase", "--rebase"])("what pull %s newly changes or deletes is an edit", async (how) => {
  const { ann, bob, pull } = await clones();
  await ann.sharing().remove("team");
  bob.save({ "own.md": "own\n" });
  commit(bob, "own");
  await bob.sync();
  ann.save({ "a.md": "reworded\n" });
  rmSync(ann.path("b.md"));
  commit(ann, "tidy");
  pull(how);
  await bob.sync();
  expect(bob.share().state).toBe("in step");
  expect(await bob.published()).toEqual(["team/a.md", "team/c.md", "team/own.md"]);
});

test("a checkout that is still writing files is not taken for edits", async () => {
  const { ann, bob } = await pair(NOTES);
  initRepository(ann.root);
  git(ann.root, "branch", "other");
  await ann.sync();
  const lock = `${ann.root}/.git/index.lock`;
  writeFileSync(lock, "");
  rmSync(ann.path("a.md"));
  const { scan } = LocalFolder.prototype;
  const spy = vi.spyOn(LocalFolder.prototype, "scan").mockImplementationOnce(function (...args) {
    return scan.apply(this, args).finally(() =>
      setImmediate(() => {
        rmSync(lock);
        git(ann.root, "switch", "-q", "other");
      }),
    );
  });
  onTestFinished(() => spy.mockRestore());
  await sync(ann, bob);
  expect([ann.share().state, bob.files()]).toEqual(["paused", NOTES]);
});

describe.each(REF_FORMATS)("with refs kept as %s", (format) => {
  const LATER = { ...NOTES, "a.md": "a\nfrom bob\n" };

  /** The branch `old` is from before the folder was shared, so Hive has never seen its text of b.md. */
  async function team(later = LATER) {
    useRefFormat(format);
    const { ann, bob } = await pair();
    await ann.restart(() => {
      ann.save({ ...NOTES, "b.md": "ancient\n" });
      initRepository(ann.root);
      git(ann.root, "branch", "old");
      ann.save(NOTES);
      commit(ann, "shared");
    });
    await sync(ann, bob);
    const putBack = backUp(ann.root);
    bob.save(later);
    await sync(bob, ann);
    commit(ann, "arrived");
    return { ann, bob, putBack };
  }

  test.each([
    ["switch -q old", ["a.md", "b.md"]],
    ["checkout -q --detach old", ["a.md", "b.md"]],
    ["checkout old -- .", ["a.md", "b.md"]],
    ["checkout old -- team/b.md", ["b.md"]],
    ["checkout HEAD~ -- team/a.md", ["a.md"]],
    ["reset -q --hard HEAD~", ["a.md"]],
    ["revert --no-edit HEAD", ["a.md"]],
  ])("git %s asks, and restore brings the team's text back", async (command, names) => {
    const { ann, bob } = await team();
    await ann.sync();
    git(ann.root, ...command.split(" "));
    await sync(ann, bob);
    expect(ann.share().pause.notes.map(({ path }) => path)).toEqual(names.map((name) => `team/${name}`));
    expect(bob.files()).toEqual(LATER);
    await ann.answer("restore");
    await expectEverywhere(LATER, ann, bob);
  });

  test.each(["reset", "backup"])("a %s that only takes a teammate's new note away asks", async (how) => {
    const { ann, putBack } = await team({ "new.md": "new\n" });
    await ann.restart(how === "backup" ? putBack : () => git(ann.root, "reset", "-q", "--hard", "HEAD~"));
    await ann.sync();
    expect(ann.share().pause.notes).toEqual([{ path: "team/new.md", change: "missing" }]);
  });

  test("a note that is edited between a switch and the next scan is asked about too", async () => {
    const { ann, bob } = await team();
    await ann.restart(() => {
      git(ann.root, "switch", "-q", "old");
      ann.save({ "a.md": "a\ntyped\n" });
    });
    await sync(ann, bob);
    expect(ann.share().pause.notes.map(({ path }) => path)).toEqual(["team/a.md", "team/b.md"]);
    await ann.answer("restore");
    await bob.sync();
    for (const line of ["from bob", "typed"]) expect(Object.values(bob.files()).join("")).toContain(line);
  });

  test("switching back ends the pause, and a new branch with the same notes begins none", async () => {
    const { ann, bob } = await team();
    git(ann.root, "switch", "-q", "old");
    await ann.sync();
    expect(ann.share().state).toBe("paused");
    git(ann.root, "switch", "-q", "main");
    await expectEverywhere(LATER, ann, bob);
    git(ann.root, "switch", "-qc", "topic");
    await expectEverywhere(LATER, ann, bob);
  });

  test("a note that an editor takes back to a committed text is an edit, also if it is committed at once", async () => {
    const { ann, bob } = await team();
    ann.save({ "a.md": NOTES["a.md"] });
    commit(ann, "untick");
    await ann.sync();
    await expectEverywhere(NOTES, ann, bob);
  });
});
