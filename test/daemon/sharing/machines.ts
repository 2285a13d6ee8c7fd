/** Machines with real vaults and writers around one folder store. No watcher runs, so a test decides when passes do. */
import { cpSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { delimiter, dirname, join, relative } from "node:path";
import { onTestFinished, vi } from "vitest";
import { Notebook } from "../../../src/daemon/notebook/notebook.ts";
import { FolderStore } from "../../../src/daemon/notebook/store/folder.ts";
import { Sharing } from "../../../src/daemon/sharing/sharing.ts";
import { Access } from "../../../src/daemon/vault/access.ts";
import { Vault } from "../../../src/daemon/vault/vault.ts";
import { Journal } from "../../../src/daemon/vault/write/journal.ts";
import { Writer } from "../../../src/daemon/vault/write/writer.ts";
import { FaultyStore } from "../../support/faulty-store.ts";
import { tempFolder, writeFiles } from "../../support/files.ts";
import { silent as log, testSettings } from "../../support/parts.ts";

export const signal = new AbortController().signal;
export const everything = new Access([]);

const inTeam = (files) => Object.fromEntries(Object.entries(files).map(([name, text]) => [`team/${name}`, text]));

export function machine(storeFolder, name, { files = {}, env = {}, faults = {} } = {}) {
  const root = tempFolder(inTeam(files));
  const settings = testSettings(root, {
    HIVE_NOTEBOOK_STORE: storeFolder,
    HIVE_NOTEBOOK_AUTHOR: name,
    HIVE_SHARED: "team",
    HIVE_SHARE_IDLE_POLL_S: "3600",
    ...env,
  });
  const inner = new FolderStore(storeFolder);
  const store = new FaultyStore(inner, faults);
  let parts;
  function start() {
    const vault = new Vault(settings);
    const journal = new Journal(settings.stateDir, root, log);
    const writer = new Writer({ settings, vault, journal, log });
    const notebook = new Notebook({ settings, log, open: async () => store });
    parts = { journal, writer, notebook, sharing: new Sharing({ settings, log, vault, writer, notebook }) };
    parts.sharing.start();
  }
  async function stop() {
    for (const part of ["sharing", "notebook", "writer", "journal"]) await parts[part].close();
  }
  start();
  onTestFinished(async () => {
    await stop();
    inner.close();
  });
  return {
    root,
    stateDir: settings.stateDir,
    store,
    path: (file) => join(root, "team", file),
    sharing: () => parts.sharing,
    share: () => parts.sharing.list()[0],
    sync: () => parts.sharing.refresh(20_000),
    /** As another program does. */
    save: (more) => writeFiles(root, inTeam(more)),
    /** As a tool does: `edit` maps the files' texts to their new ones, with undefined for no file. */
    change: (names, edit) =>
      parts.writer.change(
        names.map((file) => `team/${file}`),
        { author: name, via: "tool", access: everything },
        (current) => ({
          subject: "edit",
          reply: "",
          files: edit(current.map((file) => file?.bytes.toString()))
            .map((text, at) => ({ path: `team/${names[at]}`, before: current[at], after: text && Buffer.from(text) }))
            .filter(({ before, after }) => before || after),
        }),
      ),
    files() {
      const top = join(root, "team");
      const entries = existsSync(top) ? readdirSync(top, { recursive: true, withFileTypes: true }) : [];
      const paths = entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
      return Object.fromEntries(paths.map((path) => [relative(top, path), readFileSync(path, "utf8")]));
    },
    published: async () => (await parts.notebook.remote.load({ signal })).tree.files().map(([path]) => path),
    remote: () => parts.notebook.remote,
    answer: (choice, id) => parts.sharing.resume("team", choice, signal, id),
    /** Every text that the change log holds of a note, or of all. */
    history: (file) =>
      parts.writer.changeLog.read((reader) => {
        const last = reader.idRange()?.[1] ?? 0;
        const rows = Array.from({ length: last }, (_, at) => reader.ofChange(at + 1)).flat();
        const texts = rows
          .filter(({ path }) => !file || path === `team/${file}`)
          .flatMap((row) => [row.before, row.after]);
        return [...new Set(texts)].filter((text) => text !== null).map((text) => `${reader.text(text)}`);
      }),
    async restart(meanwhile = () => {}) {
      await stop();
      await meanwhile();
      store.revive();
      start();
    },
  };
}

/** Copies a folder now, and gives the way to put that copy in its place. */
export function backUp(folder) {
  const copy = tempFolder();
  cpSync(folder, copy, { recursive: true });
  return () => {
    rmSync(folder, { recursive: true, force: true });
    cpSync(copy, folder, { recursive: true });
  };
}

/** Git's formats for refs. `.ci/tools.sh` installs a git that knows the second. */
export const REF_FORMATS = process.env.REFTABLE_GIT ? ["files", "reftable"] : ["files"];
if (!process.env.REFTABLE_GIT) console.warn("Without REFTABLE_GIT, sharing is not tested on a reftable repository.");

/** The repositories that the test makes from here on keep their refs in this format. */
export function useRefFormat(format) {
  if (format === "files") return;
  vi.stubEnv("PATH", dirname(process.env.REFTABLE_GIT) + delimiter + process.env.PATH);
  vi.stubEnv("GIT_DEFAULT_REF_FORMAT", format);
  onTestFinished(() => vi.unstubAllEnvs());
}

export async function sync(...machines) {
  for (const one of machines) await one.sync();
}

/** Two machines that are in step. */
export async function pair(files = {}, second = {}) {
  const store = tempFolder();
  const ann = machine(store, "ann", { files });
  await ann.sync();
  const bob = machine(store, "bob", second);
  await sync(bob, ann);
  return { ann, bob, store };
}
