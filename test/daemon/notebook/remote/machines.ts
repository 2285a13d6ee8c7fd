/** Machines that share one folder store, and a writer that builds buckets by hand. */
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { v7 as uuid } from "uuid";
import { expect, onTestFinished } from "vitest";
import { encodeCommit, encodeEntries, makeEntry, makeObject } from "../../../../src/daemon/notebook/git/objects.ts";
import { writePack } from "../../../../src/daemon/notebook/git/pack.ts";
import { encodeManifest, packKey, parseManifest } from "../../../../src/daemon/notebook/manifest.ts";
import { Remote } from "../../../../src/daemon/notebook/remote/remote.ts";
import { FolderStore } from "../../../../src/daemon/notebook/store/folder.ts";
import { FaultyStore } from "../../../support/faulty-store.ts";
import { tempFolder, writeFiles } from "../../../support/files.ts";
import { silent, testSettings } from "../../../support/parts.ts";

export const never = () => new AbortController().signal;

export function machine(bucket, env = {}, faults = {}) {
  const inner = new FolderStore(bucket);
  const store = new FaultyStore(inner, faults);
  const options = {
    settings: testSettings(tempFolder(), env),
    log: silent,
    folder: tempFolder(),
    open: async () => store,
  };
  const self = {
    store,
    folder: options.folder,
    remote: new Remote(options),
    load: (more = {}) => self.remote.load({ signal: never(), ...more }),
    /** `null` removes a file. */
    change(tree, files) {
      const id = (text) => (text === null ? undefined : self.remote.objects.addBlob(Buffer.from(text)));
      return tree.with(new Map(Object.entries(files).map(([path, text]) => [path, id(text)])));
    },
    commit(files, more = {}) {
      const propose = ({ tree }) => self.change(tree, files);
      return self.remote.publish({ message: "m", author: "a", signal: never(), propose, record() {}, ...more });
    },
    texts: (tree) =>
      Object.fromEntries([...tree.files()].map(([path, id]) => [path, self.remote.objects.blob(id)?.toString()])),
    files: async () => self.texts((await self.load()).tree),
    settled: () => expect.poll(() => self.remote.busy(), { interval: 5, timeout: 20_000 }).toBe(false),
    async restart(meanwhile = () => {}) {
      await self.remote.close();
      meanwhile();
      store.revive();
      self.remote = new Remote(options);
    },
  };
  onTestFinished(async () => {
    await self.remote.close();
    inner.close();
  });
  return self;
}

export const manifestOf = (bucket) => parseManifest(readFileSync(join(bucket, "current")));

export const packsIn = (bucket) =>
  readdirSync(join(bucket, "packs"), { recursive: true }).filter((name) => name.endsWith(".pack"));

/** A commit of top-level files, with any names and bytes. */
function foreignCommit(files, parent) {
  const blobs = Object.values(files).map((text) => makeObject("blob", Buffer.from(text)));
  const tree = makeObject(
    "tree",
    encodeEntries(Object.keys(files).map((name, index) => makeEntry(name, blobs[index].id, false))),
  );
  const commit = encodeCommit({ tree: tree.id, parent, author: "other", time: 1, message: "foreign" });
  return { commit, objects: [commit, tree, ...blobs] };
}

/** Publishes an increment without any check. With `bare`, its pack holds the commit alone. */
export async function appendForeign(bucket, files, { bare = false } = {}) {
  const manifest = manifestOf(bucket);
  const { commit, objects } = foreignCommit(files, manifest.head);
  const bytes = await writePack(bare ? [commit] : objects);
  const generation = manifest.checkpoint.throughGeneration + manifest.increments.length + 1;
  const publication = uuid();
  const key = packKey("increment", generation, publication);
  const sha256 = createHash("sha256").update(bytes).digest("hex");
  const increment = {
    generation,
    publication,
    parent: manifest.head,
    head: commit.id,
    key,
    sha256,
    size: bytes.length,
  };
  const increments = [...manifest.increments, increment];
  const current = encodeManifest({ ...manifest, generation: manifest.generation + 1, head: commit.id, increments });
  writeFiles(bucket, { [key]: bytes, current });
}
