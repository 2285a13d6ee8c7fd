import { cpSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DEFAULT_MODEL } from "../../../../src/common/model/model-files.ts";
import { RELEVANCE } from "../../../../src/daemon/search/retrieval.ts";
import { tempFolder } from "../../../support/files.ts";
import { hive } from "../../../support/parts.ts";
import { modelEnv } from "../../../support/with-model.ts";
import { hiding, indexed, numbered } from "../fixture.ts";

const API = "10_projects/api/90-lessons.md";
const lesson = (title, problem) => `\n### [2026-01-01] ${title}\n${problem ? `**Problem:** ${problem}\n` : ""}`;
const FILES = {
  [API]:
    lesson("Raise the health check grace period before a rollout", "") +
    lesson("Store UTC", "Reports moved by an hour when daylight saving began") +
    lesson("Size the pool", "Database connections ran out under load") +
    lesson("Timestamps shift with summer time", "DST moved reports one hour"),
  "home/garage.md": "The automobile needs new tyres before winter.\n",
  "home/cellar.md": "Snow chains and winter wheels are in the cellar, for the car.\n",
  "home/soup.md": "Simmer the lentils with cumin and an onion.\n",
};
const { signal } = new AbortController();
const WEIGHTS = join(DEFAULT_MODEL, "onnx/model_quantized.onnx");
const embedded = (index) => expect.poll(() => index.sources.embedding, { timeout: 50_000 }).toBe(false);

/** A loaded machine may take longer to start the model than a search waits for it. */
async function withModel(files = FILES, env = {}) {
  const vault = await indexed(files, { ...modelEnv(), ...env });
  await embedded(vault.index);
  vault.retrieve = async (text, filter = {}, options = {}) =>
    (
      await vault.index.retrieve(
        text,
        { access: hiding(), ...filter },
        { limit: 3, signal, waitMs: 50_000, ...options },
      )
    ).hits;
  return vault;
}

function ownCopy() {
  const HIVE_MODEL_DIR = tempFolder();
  const mend = () => cpSync(modelEnv().HIVE_MODEL_DIR, HIVE_MODEL_DIR, { recursive: true });
  mend();
  return { env: { HIVE_MODEL_DIR }, folder: HIVE_MODEL_DIR, mend };
}

test("recall finds a lesson in other words, also one just captured, and says when nothing is relevant", async () => {
  const { call, parts } = await hive({ files: FILES, env: modelEnv() });
  await expect.poll(() => parts().status().embedding, { timeout: 50_000 }).toBe(false);
  const recall = async (query) => (await call("recall", { project: "api", query })).text;
  expect(await recall("the deploy keeps timing out")).toContain("### [2026-01-01] Raise the health check");
  expect(await recall("what should I cook tonight")).toMatch(/^Nothing is relevant/);

  await call("capture_lesson", { project: "api", title: "Compress photos before the upload" });
  await expect.poll(() => recall("shrink big JPEG files")).toContain("Compress photos");
  const repeat = { project: "api", title: "Shrink pictures prior to uploading them" };
  expect((await call("capture_lesson", repeat)).text).toMatch(/possible recurrence.*Compress photos/);

  const { content } = await call("vault_query", { path: "home/garage.md", include_links: true });
  expect(content.at(-1).text).toMatch(/## Related notes\n- home\/cellar.md\s*$/);
});

test("a short note that says it in other words beats one that shares a word, unless that has them all", async () => {
  const { retrieve } = await withModel({
    "home/pet.md": "Feed the puppy twice a day.\n",
    "home/bins.md": "The bins go out as often as the neighbours' do.\n",
    "home/firmware.md":
      "Flash the new firmware on the router over SSH. Old kernels often reboot, logs eat the disk, and the watch dog timer is off.\n",
  });
  const order = async (text) => (await retrieve(text)).map(({ path }) => path);
  expect((await order("how often does a hound need its meals"))[0]).toBe("home/pet.md");
  expect((await order("dog eat often"))[0]).toBe("home/firmware.md");
});

test("a query in another language that has no function words goes by its words", async () => {
  const { retrieve } = await withModel({
    "tr/1.md": "Bu yıl kedi için bir aşı gerekli ve bu çok önemli.\n",
    "tr/2.md": "Bu kedi ve bir köpek için ne kadar çok yer var.\n",
    "tr/3.md": "Bu kedi ile bir kuş daha sonra ve çok hızlı geldi.\n",
    "tr/4.md": "Kediler mama yerken saatleri kacirdi.\n",
    "tr/5.md": "Bu kedi bir veteriner ile ve çok daha sonra geldi.\n",
  });
  expect((await retrieve("kedi veteriner mamalar saatlerce kacirmak yedirdi"))[0].path).toBe("tr/5.md");
});

test("meaning respects the access policy, yields to an identifier, and pairs lessons that repeat", async () => {
  const vault = await withModel({ ...FILES, "ops/errno.md": "Soup recipes. Also seen: ECONNRESET.\n" });
  expect((await vault.retrieve("car"))[0].path).toMatch(/garage|cellar/);
  const narrow = await vault.retrieve("car", { access: hiding("home") });
  expect(narrow.filter(({ path }) => path.startsWith("home"))).toEqual([]);
  expect((await vault.retrieve("database connections dropped with ECONNRESET"))[0].path).toBe("ops/errno.md");
  expect(await vault.index.similarLessons("", hiding(), signal)).toMatchObject([
    { path: API, a: "[2026-01-01] Store UTC", b: "[2026-01-01] Timestamps shift with summer time" },
  ]);

  const told = (text) => vault.retrieve(text, { kinds: ["lesson"] }, { minRelevance: RELEVANCE.tell });
  expect((await told("the database has no connections left when we are under load")).length).toBeGreaterThan(0);
  for (const prompt of ["yes", "run the tests", "check it", "store", "write a poem about a swimming pool"]) {
    expect(await told(prompt), prompt).toEqual([]);
  }
});

test("the model leaves memory when it is idle, and comes back for a query", async () => {
  const vault = await withModel({ "a.md": "The automobile needs new tyres." }, { HIVE_MODEL_IDLE_S: "0.5" });
  await expect.poll(() => vault.index.sources.status().loaded).toBe(false);
  expect(await vault.retrieve("car")).toMatchObject([{ path: "a.md" }]);
});

test.each([
  ["cut short", (folder) => truncateSync(join(folder, WEIGHTS), 1000), /damaged.*hive model get/],
  ["half downloaded", (folder) => rmSync(join(folder, DEFAULT_MODEL, "checksums.json")), /not there.*hive model get/],
])("with a model that is %s, words answer, and meaning returns once it is mended", async (_name, damage, why) => {
  const { env, folder, mend } = ownCopy();
  damage(folder);
  const vault = await withModel({ "a.md": "The automobile needs new tyres." }, env);
  expect(vault.index.sources.status().problem).toMatch(why);
  expect(await vault.ranked("tyre")).toEqual(["a.md"]);
  expect(await vault.retrieve("car")).toEqual([]);
  mend();
  await embedded(vault.index);
  expect(await vault.retrieve("car")).toMatchObject([{ path: "a.md" }]);
});

test("a folder whose model is no model leaves words working, and says why", async () => {
  const { folder } = ownCopy();
  writeFileSync(join(folder, WEIGHTS), "not ONNX");
  const vault = await withModel({ "a.md": "tyres" }, { HIVE_LOCAL_MODEL: join(folder, DEFAULT_MODEL) });
  expect(vault.index.sources.status()).toMatchObject({ state: "failed", problem: expect.stringMatching(/cannot run/) });
  expect(await vault.ranked("tyre")).toEqual(["a.md"]);
});

test("while no vector can be stored search works, and the build ends once there is room", async () => {
  const vault = await withModel({ "a.md": "The automobile needs new tyres." });
  // SQLite answers a file at its page limit exactly as it does a full disk.
  const { db } = vault.index.sources.vault.meaning.vectors.opened;
  db.pragma("max_page_count = 1");
  for (const [path, text] of Object.entries(numbered(20, (n) => [`${n}.md`, `Otter ${n}`]))) vault.write(path, text);
  await expect.poll(() => vault.index.sources.status().problem).toMatch(/full/);
  expect(await vault.ranked("otter", { limit: 20 })).toHaveLength(20);
  expect((await vault.retrieve("car"))[0].path).toBe("a.md");
  db.pragma("max_page_count = 100000");
  await embedded(vault.index);
  expect(vault.index.sources.status()).toMatchObject({ embedded: 21, total: 21, problem: null });
});
