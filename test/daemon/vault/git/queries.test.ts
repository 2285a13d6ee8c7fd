import { expect, it, onTestFinished } from "vitest";
import { Access } from "../../../../src/daemon/vault/access.ts";
import { Changes } from "../../../../src/daemon/vault/changes.ts";
import { CommitScheduler } from "../../../../src/daemon/vault/git/commit-scheduler.ts";
import { git, writeFiles } from "../../../support/files.ts";
import { hive, silent } from "../../../support/parts.ts";

const hiding = (...hiddenPaths) => new Access([{ readOnly: false, hiddenPaths, writablePaths: [] }]);

function historyOf(settings) {
  const history = new CommitScheduler({ settings, backlog: { owed: () => [] }, changes: new Changes(), log: silent });
  onTestFinished(() => history.close());
  return history;
}

it("lists a folder's latest commits, and gives away no hidden path", async () => {
  const { vault, settings } = await hive({ git: true, files: { "p/a.md": "a" } });
  const history = historyOf(settings);
  const commit = (subject, files) => {
    writeFiles(vault, files);
    git(vault, "add", "-A");
    git(vault, "commit", "-qm", subject);
  };
  const subjects = async (access) => (await history.queries.recent("p", 2, access)).map(({ subject }) => subject);
  expect(await subjects(hiding())).toEqual(["start"]);
  commit("a and the diary", { "p/a.md": "b", "diary.md": "x" });
  commit("elsewhere", { "q/a.md": "b" });
  commit("secret", { "p/secret.md": "b" });
  expect(await subjects(hiding())).toEqual(["secret", "a and the diary"]);
  expect(await subjects(hiding("diary", "p/secret"))).toEqual(["(subject withheld)", "start"]);
});

it("knows which files were deleted, and nothing without git", async () => {
  const { call, settings } = await hive({ git: true, files: { "a.md": "a", "b.md": "b" } });
  await call("vault_delete", { path: "a.md" });
  const answers = await Promise.all(
    ["a.md", "b.md", "c.md"].map((path) => historyOf(settings).queries.wasDeleted(path)),
  );
  expect(answers).toEqual([true, false, false]);
  expect(await historyOf((await hive()).settings).queries.recent("", 5, hiding())).toEqual([]);
});
