import { chmodSync, rmSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { loadSettings } from "../../../../src/common/settings/load.ts";
import { Changes } from "../../../../src/daemon/vault/changes.ts";
import { CommitScheduler } from "../../../../src/daemon/vault/git/commit-scheduler.ts";
import { git, initRepository, tempFolder, writeFiles } from "../../../support/files.ts";

export const NO_TIMER = { HIVE_COMMIT_TICK_S: "301" };

export function repository(files = { "a.md": "a\n", "b.md": "b\n" }) {
  const root = tempFolder(files);
  initRepository(root);
  return root;
}

/** The paths that a commit changed. */
export function changedIn(root, commit = "HEAD") {
  return git(root, "show", "--format=", "--name-only", "--no-renames", "-z", commit).split("\0").filter(Boolean);
}

export function hook(root, name, script) {
  writeFiles(root, { [`.git/hooks/${name}`]: `#!/bin/sh\n${script}\n` });
  chmodSync(join(root, ".git/hooks", name), 0o755);
}

export function stubEnv(name, value) {
  vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** A History over this folder, and a `write` that does what the writer does. Pass `owed` again to restart. */
export function open(root, env = {}, owed = new Map()) {
  const settings = loadSettings({ HOME: process.env.HOME, HIVE_VAULT_PATH: root, HIVE_COMMIT_TICK_S: "0.02", ...env });
  const backlog = {
    owed: () => [...owed.values()],
    settle(ids) {
      for (const id of ids) owed.delete(id);
    },
  };
  const changes = new Changes();
  const history = new CommitScheduler({ settings, backlog, changes, log: { warn() {}, info() {} } });
  onTestFinished(() => history.close());
  let id = Math.max(0, ...owed.keys());
  function write(path, text, { held = false, author = "host" } = {}) {
    if (text === null) rmSync(join(root, path));
    else writeFiles(root, { [path]: text });
    owed.set(++id, { id, path, subject: `update ${path}`, author, held, since: Date.now() });
    changes.announce({ path, origin: "writer" });
  }
  const now = (...paths) => history.commitNow(paths, new AbortController().signal);
  return { history, owed, write, now };
}
