import { renameSync, rmSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { LocalFolder } from "../../../src/daemon/sharing/local-folder.ts";
import { RemoteHistory } from "../../../src/daemon/sharing/remote-history.ts";
import { git, initRepository } from "../../support/files.ts";
import { pair, sync } from "./machines.ts";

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

test("a late pull brings back no note that was deleted or renamed, though the notebook's log has moved on", async () => {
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
  await expectEverywhere({ ...NOTES, "new.md": "moved\n" }, ann, bob);
});

test.each(["--ff-only", "--rebase"])("nor does pull %s bring back texts that this machine never saw", async (how) => {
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
  await expectEverywhere({ "b.md": "b\n", "c.md": "c\n" }, ann, bob);
});

test("a deleted note comes back if it is restored by hand or in git, or pulled with a new text", async () => {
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
  await expectEverywhere({ "b.md": "b\n", "c.md": "c\n" }, ann, bob);
});
