import { rmSync } from "node:fs";
import { join } from "node:path";
import pino from "pino";
import { expect, onTestFinished } from "vitest";
import { loadSettings } from "../../../src/common/settings/load.ts";
import { indexFile } from "../../../src/daemon/search/schema.ts";
import { SearchIndex } from "../../../src/daemon/search/search-index.ts";
import { Access } from "../../../src/daemon/vault/access.ts";
import { Changes } from "../../../src/daemon/vault/changes.ts";
import { tempFolder, writeFiles } from "../../support/files.ts";

export const hiding = (...hiddenPaths) => new Access([{ readOnly: false, hiddenPaths, writablePaths: [] }]);

export const numbered = (count, entry) => Object.fromEntries(Array.from({ length: count }, (_, n) => entry(n)));

/** A vault with its index, once the first scan is done. */
export async function indexed(files, env = {}) {
  const home = tempFolder();
  const root = join(home, "vault");
  writeFiles(root, files);
  const settings = loadSettings({ HOME: home, HIVE_VAULT_PATH: root, ...env });
  const changes = new Changes();
  const vault = {
    root,
    home,
    file: indexFile(settings.cacheDir, root),
    index: undefined,
    open(more = {}) {
      vault.index = new SearchIndex({ settings: { ...settings, ...more }, changes, log: pino({ enabled: false }) });
    },
    settled: () => expect.poll(() => vault.index.status().indexing, { interval: 10 }).toBe(false),
    async restart(whileDown = () => {}, more = {}) {
      await vault.index.close();
      whileDown();
      vault.open(more);
      await vault.settled();
    },
    announce: (path, origin = "writer") => changes.announce({ path, origin }),
    write(path, text) {
      writeFiles(root, { [path]: text });
      vault.announce(path);
    },
    remove(path) {
      rmSync(join(root, path), { recursive: true });
      vault.announce(path);
    },
    search: (text, more = {}) =>
      vault.index.search({
        text,
        mode: "ranked",
        filter: {},
        access: hiding(),
        limit: 10,
        signal: new AbortController().signal,
        ...more,
      }),
    paths: async (text, more = {}) => (await vault.search(text, more)).hits.map((hit) => hit.path),
    /** The paths found as words, without the fall-back to a literal scan. */
    async ranked(text, more = {}) {
      const { mode, hits } = await vault.search(text, more);
      return mode === "ranked" ? hits.map((hit) => hit.path) : [];
    },
  };
  vault.open();
  onTestFinished(() => vault.index.close());
  await vault.settled();
  return vault;
}
