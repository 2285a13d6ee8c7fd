/** What the sentence model costs: the time to embed, and a search's time and the daemon's memory with it. */
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { indexFile, openForReading } from "../../src/daemon/search/schema.ts";
import { Vectors } from "../../src/daemon/search/semantic/vectors.ts";
import type { Instance } from "../harness/instance.ts";
import { median, processorMs, residentMegabytes, timed } from "../harness/measure.ts";
import { modelSettings, untilEmbedded } from "../harness/model.ts";
import { drawQueries, searchTen } from "../harness/queries.ts";
import { Random } from "../harness/random.ts";
import type { Bench, Figure, Scenario } from "../harness/scenario.ts";
import { copyVault } from "../harness/vaults.ts";
import coding from "./coding-prompts.json" with { type: "json" };

const LESSONS = 1000;
const QUERIES = 200;
const DIMENSIONS = 384;
/** So many passages get real vectors before the rest are filled in. */
const REALLY_EMBEDDED = 100;
const IDLE_S = 5;
const POLL_MS = 100;
const GIVE_UP_MS = 600_000;
/** Each shares no word with its question. */
const FRESH = [
  ["Compress photos before the upload", "shrink big JPEG pictures"],
  ["Feed the puppy twice a day", "how often should my dog eat"],
  ["Winter tyres need less pressure", "inflating car wheels for snow"],
];

async function until(holds: () => Promise<boolean>): Promise<void> {
  for (const end = performance.now() + GIVE_UP_MS; !(await holds()); await sleep(POLL_MS)) {
    if (performance.now() > end) throw new Error(`Waited ${GIVE_UP_MS / 1000} s in vain.`);
  }
}

/** Each is longer than the part of a lesson that the model reads. */
function writeLessons(vault: string): void {
  const random = new Random(1);
  const sentences = coding.prompts.filter((prompt) => /^[\w ,'?]{25,}$/.test(prompt));
  const text = (count: number) => Array.from({ length: count }, () => random.pick(sentences)).join(". ");
  const lesson = (at: number) =>
    `### [2026-01-01] ${text(1)} ${at}\n**Problem:** ${text(5)}\n**Solution:** ${text(6)}\n`;
  mkdirSync(join(vault, "10_projects/api"), { recursive: true });
  const all = Array.from({ length: LESSONS }, (_, at) => lesson(at));
  writeFileSync(join(vault, "10_projects/api/90-lessons.md"), all.join("\n"));
}

export const embedding: Scenario = {
  name: "embedding",
  async run({ separate }) {
    const hive = await separate(writeLessons, await modelSettings());
    await hive.start();
    const allMs = await timed(() => untilEmbedded(hive));
    const baseline = process.platform === "linux" && {
      name: "processor time",
      value: processorMs(hive.daemonPid) / 1000,
    };
    const client = await hive.connect();
    const fresh: number[] = [];
    for (const [title = "", query] of FRESH) {
      await client.call("capture_lesson", { project: "api", title });
      const isFound = async () => (await client.call("recall", { project: "api", query })).includes(title);
      fresh.push(await timed(() => until(isFound)));
    }
    await hive.close();
    return [
      {
        name: "Embedding 1,000 lessons",
        value: allMs / 1000,
        unit: "s",
        target: { atMost: 30 },
        ...(baseline && { baseline }),
      },
      { name: "A new lesson is found by meaning, p50", value: median(fresh), unit: "ms", target: { atMost: 1000 } },
    ];
  },
};

/** Embedding a large vault takes an hour, and a search takes as long whatever the vectors hold, so they are random. */
async function fillVectors({ env: { HIVE_CACHE_DIR: cache = "" }, vault }: Instance, copies: number) {
  const index = openForReading(indexFile(cache, vault), 2048);
  const keys = index.prepare<[], number>("SELECT DISTINCT vectorKey FROM passages WHERE english").pluck().all();
  index.close();
  // Copies of a note share their vectors, so others stand in for those that different notes would have.
  const spares = (copies - 1) * keys.length;
  for (let key = 1; key <= spares; key++) keys.push(key);
  const [name = ""] = readdirSync(join(cache, "vectors")).filter((file) => file.endsWith(".sqlite"));
  const vectors = new Vectors(join(cache, "vectors", name));
  const random = new Random(1);
  const invent = () => Int8Array.from({ length: DIMENSIONS }, () => random.between(-127, 127));
  while (keys.length > 0)
    vectors.put(keys.splice(-10_000).flatMap((key) => (vectors.has(key) ? [] : [[key, invent()]])));
  // Or the daemon would mark them as unused while it is timed.
  await vectors.sweep((key) => key > spares, Number.POSITIVE_INFINITY);
  vectors.close();
}

async function measure(bench: Bench, copies: number) {
  const original = await bench.main();
  await original.stop();
  const queries = drawQueries(original.vault, QUERIES, 2);
  const fill = (vault: string) => {
    for (let copy = 0; copy < copies; copy++) copyVault(original.vault, join(vault, "10_projects", `copy-${copy}`));
  };
  const hive = await bench.separate(fill, { ...(await modelSettings()), HIVE_MODEL_IDLE_S: String(IDLE_S) });
  const { indexedMs } = await hive.start();
  await until(async () => {
    const { embedding, embeddings } = await hive.status();
    return !embedding || embeddings.embedded >= REALLY_EMBEDDED;
  });
  const building = residentMegabytes(hive.daemonPid);
  await hive.stop();
  await fillVectors(hive, copies);
  const client = await hive.connect();
  await untilEmbedded(hive);
  const times: number[] = [];
  for (const query of queries) times.push(await timed(() => searchTen(client, query)));
  const searching = residentMegabytes(hive.daemonPid);
  await until(async () => !(await hive.status()).embeddings.loaded);
  await sleep(IDLE_S * 1000);
  const idle = residentMegabytes(hive.daemonPid);
  await hive.close();
  return { indexed: indexedMs / 1000, search: median(times), building, searching, idle };
}

export const meaning: Scenario = {
  name: "meaning",
  async run(bench) {
    const { indexedMs } = await (await bench.main()).start({ withoutIndex: true });
    const { indexed, search, building, searching, idle } = await measure(bench, 1);
    const baseline = { name: "without it", value: indexedMs / 1000 };
    const memory = (when: string, value: number, atMost: number): Figure => ({
      name: `With the model: daemon memory ${when}`,
      value,
      unit: "MB",
      target: { atMost },
    });
    return [
      { name: "With the model: first index of words", value: indexed, unit: "s", baseline },
      { name: "With the model: search, p50", value: search, unit: "ms", target: { atMost: 25 } },
      memory("while it embeds", building, 400),
      memory("after searches", searching, 400),
      memory("after idling", idle, 180),
    ];
  },
};

export const meaningTenfold: Scenario = {
  name: "meaning-tenfold",
  async run(bench) {
    const { search } = await measure(bench, 10);
    return [
      { name: "With the model, ten times the notes: search, p50", value: search, unit: "ms", target: { atMost: 60 } },
    ];
  },
};
